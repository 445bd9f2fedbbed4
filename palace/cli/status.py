"""How the palace is doing: `palace status`, `jobs` and `doctor`."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memories.errors import Unavailable
from palace import startup
from palace.cli.options import AsJson
from palace.cli.output import format_time, pluralise, say, show, show_json
from palace.cli.progress import embed_backlog
from palace.cli.run_operation import call, fetch_rows, fetch_rows_by_name
from palace.cli.wings import show_wings
from palace.local.home import Home
from palace.local.hook import spool
from palace.local.server import find_server, read_last_error

if TYPE_CHECKING:
    from palace.doctor.checks import CheckResult


def status(as_json: AsJson = False) -> None:
    """Show what is stored, whether the server runs, and what needs attention."""
    state, wings = call("status"), fetch_rows_by_name("list_wings")
    watches, home = list(fetch_rows("list_watches")), Home.current()
    server = find_server(home)
    spooled = len(spool.list_waiting(home))
    state["notes"] += spool.describe_recent_failures(home)
    if spool.list_refused(home) or spool.list_missed_sessions(home):
        state["notes"].append("Some messages from hooks are not stored. `palace doctor` says why.")
    state["notes"] += _list_contact_notes()
    if spooled and not server and (cause := read_last_error(home)):
        state["notes"].append(f"The server did not start: {cause}")
    if as_json:
        show_json(
            {
                **state,
                "home": str(home.path),
                "server": (server and server.url) or None,
                "wings": wings,
                "watches": watches,
                "spooled_events": spooled,
            }
        )
        return
    backlog = f", {state['unembedded']:,} not yet embedded" if state["unembedded"] else ""
    if seconds := state["embedding_seconds_left"]:
        backlog += f" (about {pluralise(math.ceil(seconds / 60), 'minute')} of work)"
    jobs = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in state["jobs"].items())
    show(f"Home:    {home.path}")
    show(f"Server:  {(server.url or 'workers only') if server else 'not running'}")
    show(f"Model:   {state['embedding_model'] or 'none yet, so search is by words only'}")
    show(f"Stored:  {pluralise(state['drawers'], 'drawer')}{backlog}")
    show(f"Jobs:    {jobs or 'none waiting'}")
    show(f"Backup:  {format_time(state['last_backup_at']) or 'none yet'}")
    for host in state["hosts"]:
        show(f"Host:    {_describe_host(host)}")
    if not state["hosts"]:
        show("Host:    none connected; `palace setup` finds your agents")
    if spooled:
        show(f"Hooks:   {pluralise(spooled, 'event')} spooled, to be stored when the server runs")
    for watch in watches:
        trouble = f", with {pluralise(len(watch['problems']), 'problem')}" * bool(watch["problems"])
        synced = format_time(watch["synced_at"]) or "never"
        show(f"Watched: {watch['path']}, synced {synced}{trouble}")
    for note in state["notes"]:
        show(f"Note:    {note}")
    show()
    show_wings(wings)


def jobs(
    retry: Annotated[
        bool, typer.Option("--retry", help="Try the jobs that are stuck or have failed again.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show unfinished background work, and what holds it up."""
    unfinished = [each for each in fetch_rows("list_jobs") if each["state"] != "done"]
    if retry:
        stuck = [each for each in unfinished if each["message"] and each["state"] != "running"]
        for job in stuck:
            call("retry_job", id=job["id"])
        show(f"{pluralise(len(stuck), 'job')} will go on while `palace serve` runs.")
    elif as_json:
        show_json({"results": unfinished})
    elif not unfinished:
        say("There is no work to do.")
    else:
        for job in unfinished:
            progress = f"{job['done']:,} of {job['total']:,}" if job["total"] else ""
            details = [job["id"], job["kind"], job["source_title"], job["state"], progress]
            show("  ".join(filter(None, details)) + (job["message"] and f"\n  {job['message']}"))


def doctor(
    fix: Annotated[
        bool,
        typer.Option(
            "--fix", help="Repair what can be rebuilt, such as indexes, and mask stored secrets."
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check Palace for problems, and say how to fix each one.

    The exit code is 1 if a fault is found.
    """
    startup.load_django()
    from memories.callers import COMMAND_LINE
    from memories.serializers.status import ConnectedHostSerializer
    from palace.doctor.checks import CHECKS, run_checks
    from palace.hosts.connected import list_connected_hosts

    results = []
    for result in run_checks(COMMAND_LINE if fix else None):
        results.append(result)
        if not as_json:
            _show_check(result)
    if len(results) < len(CHECKS):
        say("The other checks need the database.")
    elif fix:
        _embed_if_possible()
    faults = sum(finding.is_fault for result in results for finding in result.findings)
    hosts = [dict(ConnectedHostSerializer(each).data) for each in list_connected_hosts()]
    if as_json:
        checks = list(map(_check_as_json, results))
        show_json({"sound": not faults, "checks": checks, "hosts": hosts})
    else:
        _show_verdict(faults, hosts)
    raise typer.Exit(1 if faults else 0)


def _describe_host(host: dict[str, Any]) -> str:
    if host["last_heard_at"]:
        return f"{host['title']}, last heard from {format_time(host['last_heard_at'])}"
    return f"{host['title']}, not heard from yet. {host['advice']}"


def _show_verdict(faults: int, hosts: Sequence[dict[str, Any]]) -> None:
    show()
    for host in hosts:
        if host["last_heard_at"]:  # the check has named the others
            show(f"{_describe_host(host)}.")
    if faults:
        show(f"{pluralise(faults, 'fault')}.")
    elif silent := [host["title"] for host in hosts if not host["last_heard_at"]]:
        show(f"No fault was found, but Palace has yet to hear from {', '.join(silent)}.")
    else:
        show("All is sound.")


def _list_contact_notes() -> list[str]:
    tasks = list(fetch_rows("list_contact_tasks", suggested=True))
    suggested = sum(task["outlook"]["hold"] != "no_channel" for task in tasks)
    troubled = len(list(fetch_rows("list_deliveries", state="uncertain,retrying")))
    counts = [
        (suggested, "suggested reminder", "`palace contact list --suggested` shows why."),
        (troubled, "uncertain or failing message", "See `palace contact deliveries`."),
    ]
    notes = [f"{pluralise(count, noun)}. {remedy}" for count, noun, remedy in counts if count]
    if any(policy["paused"] for policy in fetch_rows("list_contact_policies")):
        notes.append("Sending is paused, until `palace contact resume-sending`.")
    return notes


def _show_check(result: "CheckResult") -> None:
    lines = [("fixed", each.problem) for each in result.fixed] + [
        ("FAULT" if each.is_fault else "note", f"{each.problem} {each.remedy}")
        for each in result.findings
    ]
    for verdict, text in lines or [("ok", "")]:
        show(f"{verdict:<6}{result.check:<12}{text}".rstrip())


def _check_as_json(result: "CheckResult") -> dict[str, Any]:
    findings = [
        {"fault": each.is_fault, "problem": each.problem, "remedy": each.remedy}
        for each in result.findings
    ]
    fixed = [each.problem for each in result.fixed]
    return {"check": result.check, "findings": findings, "fixed": fixed}


def _embed_if_possible() -> None:
    from memories.indexing import vectors

    with suppress(Unavailable):  # the doctor has already reported a missing model
        if vectors.has_backlog():
            embed_backlog()
