"""Doing what the user agreed to in `palace setup`. Django must be loaded first."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from memories.callers import COMMAND_LINE
from memories.errors import PalaceError, Unreadable
from memories.indexing import vectors
from memories.mining import watches
from memories.mining.host_memories import HostMemories
from memories.mining.miner import Miner
from memories.mining.options import Mode, Options
from memories.mining.report import Report
from memories.mining.walk import FoundFile
from memories.models import Watch
from memories.readers.chats.files import ChatFile
from memories.readers.chats.formats import holds_chats
from palace.cli.hosts import connect
from palace.cli.output import EXAMPLES_SHOWN, pluralise, show
from palace.cli.progress import show_progress
from palace.cli.run_operation import call
from palace.cli.server import install_service
from palace.cli.setup.offers import HostsFolders, Plan
from palace.hosts.install.hosts import Connection
from palace.local.home import Home
from palace.local.hosts import Host
from palace.local.mcp_stdio import START_SECONDS
from palace.local.server import ensure_server


def carry_out(plan: Plan) -> list[str]:
    """Take every step, even if one fails. Return a sentence for each that did."""
    failures = []

    def attempt(failure: str, step: Callable[[], object]) -> None:
        try:
            step()
        except (PalaceError, OSError) as error:
            failures.append(f"{failure} {error}")

    for host in plan.hosts:
        attempt(f"{host.title} was not connected.", partial(_connect, host))
    for host, folder in plan.session_folders:
        attempt(f"Sessions of {host.title} were not stored.", partial(_mine, host, folder))
    if plan.memory_folders:
        attempt("Not all memory folders are watched.", partial(_watch_all, plan.memory_folders))
    if plan.has_work or vectors.backlog():
        # The server fetches the model and makes the vectors, so that nobody has to wait for them.
        attempt("Search is by words only.", partial(ensure_server, Home.current(), START_SECONDS))
    if plan.service:  # last, so that it takes over from that server and does not race it
        attempt("The service was not installed.", install_service)
    return failures


def _connect(host: Host) -> None:
    connect(host, Connection(), dry_run=False)
    show(f"Connected {host.title}.")


def _mine(host: Host, folder: Path) -> None:
    miner = Miner(folder, Options(mode=Mode.CONVOS))
    miner.files = list(filter(_is_a_log, miner.files))  # logins and settings may lie among them
    show_progress(f"Reading sessions of {host.title}", miner.steps(), len(miner.files))
    report = miner.report
    if report.drawers_added:
        sessions = pluralise(report.conversations.total(), "session")
        stored = f"{pluralise(report.drawers_added, 'drawer')} in {_name_wings(report)}"
        show(f"Read {sessions} of {host.title}, and stored {stored}.")
    else:
        show(f"There was nothing new in the sessions of {host.title}.")
    _show_problems(watches.problems_of(report))


def _is_a_log(found: FoundFile) -> bool:
    try:
        return holds_chats(ChatFile(found.path))
    except (Unreadable, OSError):  # mining will name it, with the cause
        return True


def _watch_all(folders: HostsFolders) -> None:
    problems: list[str] = []

    def watch(host: Host, folder: Path) -> int:
        # Without a log that names the project, the wing would be called `memory`.
        has_project = HostMemories().projects_of(next(folder.rglob("*.md"), folder))
        wing = None if has_project else host.name
        watched = call("watch_folder", path=str(folder), mode=Mode.MEMORY, wing=wing)
        row = Watch.objects.get(uid=watched["id"])
        miner = watches.miner_for_watch(row, COMMAND_LINE, force=False)
        list(miner.steps())
        problems.extend(found := watches.problems_of(miner.report))
        watches.record_sync(row, watches.counts_of(miner.report), found)
        return 1

    show_progress("Reading memory folders", (watch(*each) for each in folders), len(folders))
    show(f"Watching {pluralise(len(folders), 'memory folder')}.")
    _show_problems(problems)


def _name_wings(report: Report) -> str:
    if len(report.wings) > EXAMPLES_SHOWN:
        return f"{len(report.wings):,} wings"
    return f"{'wing' if len(report.wings) == 1 else 'wings'} {', '.join(sorted(report.wings))}"


def _show_problems(problems: list[str]) -> None:
    for problem in problems[:EXAMPLES_SHOWN]:
        show(f"  {problem}")
    if others := problems[EXAMPLES_SHOWN:]:
        show(f"  and {pluralise(len(others), 'more problem')}, which `palace mine` would list")
