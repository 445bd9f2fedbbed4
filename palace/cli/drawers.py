"""Adding a drawer and tracing its past: `palace add`, `drawer show`, `drawer history`, `audit`."""

from itertools import islice
from textwrap import indent
from typing import Annotated

import typer

from palace.cli import corrections
from palace.cli.help import CommandGroup
from palace.cli.options import (
    AsJson,
    DrawerId,
    Evidence,
    Persona,
    WingOrCurrent,
    World,
    evidence_fields,
    text_or_stdin,
)
from palace.cli.output import format_time, say, shorten, show, show_drawers, show_json, show_table
from palace.cli.progress import embed_new_drawers
from palace.cli.run_operation import call, call_in_wing, fetch_rows

drawer = CommandGroup(
    """Inspect one memory, see its history, or change it.

    Every change is kept as a revision, so it can be undone.

    Examples:
        palace drawer history k3v9w2m7q1xa
        palace drawer roll-back k3v9w2m7q1xa 1 --reason "It was right before"
    """
)


def add(
    text: Annotated[str, typer.Argument(help="The words to keep, or - to read standard input.")],
    wing: WingOrCurrent = None,
    room: Annotated[
        str | None, typer.Option(help="The room to file it in; `general` by default.")
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(
            help="What it is: note (the default), procedure, experience, relationship or "
            "commitment."
        ),
    ] = None,
    origin: Annotated[
        str | None, typer.Option(help="The origin of the words; `user` by default.")
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="DATE", help="When the words were said; now by default.")
    ] = None,
    evidence: Evidence = None,
    persona: Persona = None,
    world: World = None,
    as_json: AsJson = False,
) -> None:
    """Remember a note, word for word.

    It prints the note's id. A note in the wing `preferences` is recalled in every project.

    Examples:
        palace add "We release on Tuesdays."
        palace add "I prefer short answers." --wing preferences
    """
    added = call_in_wing(
        "add_drawer",
        wing,
        text=text_or_stdin(text),
        room=room,
        kind=kind,
        origin=origin,
        occurred_at=at,
        persona=persona,
        world=world,
        **evidence_fields(evidence),
    )
    if as_json:
        show_json(added)
    else:
        show(added["id"])
        say(f"Added to {added['wing']}/{added['room']}.")
    embed_new_drawers()


@drawer.command("show")
def show_drawer(drawer: DrawerId, as_json: AsJson = False) -> None:
    """Show a drawer, its evidence, and what was derived from it."""
    reply = call("provenance", id=drawer)
    if as_json:
        show_json(reply)
        return
    found = reply["drawer"]
    flags = [flag for flag in ("corrected", "confirmed", "unreviewed") if found[flag]]
    place, revision = f"{found['wing']}/{found['room']}", f"revision {found['revision']}"
    show(" · ".join([place, found["origin"], found["status"], *flags, revision]))
    show(f"\n{indent(found['text'], '    ')}\n")
    if reply["evidence"]:
        show(f"Rests on (independent sources: {reply['independent_sources']}):")
        rows = [
            (
                link["drawer"]["id"],
                f"revision {link['revision']}",
                "holds" if link["holds"] else "has changed",
                shorten(link["quote"] or link["drawer"]["text"]),
            )
            for link in reply["evidence"]
        ]
        show_table(rows, "  ")
    for name in ("corrects", "superseded_by", "requested_in"):
        heading = f"{name.replace('_', ' ').capitalize()}:"
        show_drawers(heading, [reply[name]] if reply[name] else [])
    show_drawers(f"Resting on it ({reply['all_dependants']:,} in all):", reply["dependants"])


@drawer.command()
def history(drawer: DrawerId, as_json: AsJson = False) -> None:
    """Show every revision of a drawer, with who made it and why."""
    revisions = list(fetch_rows("history", id=drawer))
    if as_json:
        show_json({"results": revisions})
        return
    last_text = None
    for each in reversed(revisions):
        when = format_time(each["revised_at"])
        show(f"{each['revision']}. {when} · {each['actor']} · {each['status']} · {each['reason']}")
        if each["text"] != last_text:
            show(indent(last_text := each["text"], "    "))


for command in corrections.DRAWER_COMMANDS:
    drawer.command()(command)


def audit(
    drawer: Annotated[
        str | None, typer.Option(metavar="ID", help="Show only the changes to this drawer.")
    ] = None,
    actor: Annotated[
        str | None, typer.Option(help="Show only this actor's changes, such as token:NAME.")
    ] = None,
    action: Annotated[
        str | None, typer.Option(help="Show only this kind of change, such as erase_drawer.")
    ] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many to show.")] = 30,
    as_json: AsJson = False,
) -> None:
    """Show who changed what and when, newest first."""
    trail = fetch_rows("audit_trail", drawer=drawer, actor=actor, action=action)
    entries = list(islice(trail, limit))
    if as_json:
        show_json({"results": entries})
        return
    rows = [("WHEN", "WHO", "WHAT", "TOUCHED", "WHY")]
    for entry in entries:
        counts = ", ".join(f"{model} ×{count:,}" for model, count in entry["counts"].items())
        touched = entry["subjects"][0] if len(entry["subjects"]) == 1 else counts
        when = format_time(entry["at"])
        rows.append((when, entry["actor"], entry["action"], touched, shorten(entry["reason"], 40)))
    show_table(rows)
