"""Finding and reading memory: `palace search`, `pictures`, `read`, `wake-up` and their like."""

import base64
import shutil
import sys
from collections import Counter
from pathlib import Path
from textwrap import indent
from typing import Annotated, Any

import typer

from memories.errors import InvalidInput
from memories.text.locators import describe
from palace.cli.options import (
    DATES,
    AsJson,
    AsOf,
    Budget,
    DrawerId,
    KnownAt,
    OnlyWing,
    Persona,
    World,
    operation_fields,
    text_or_stdin,
)
from palace.cli.output import format_time, say, show, show_json, show_table
from palace.cli.run_operation import call
from palace.cli.shell import working_folder

OnlyRoom = Annotated[str | None, typer.Option(help="Look only in this room.")]
ResultLimit = Annotated[int, typer.Option("--limit", "-n", help="How many results to show.")]


def search(
    query: Annotated[
        list[str], typer.Argument(help="A question, a few words, or a name from code.")
    ],
    wing: OnlyWing = None,
    room: OnlyRoom = None,
    kind: Annotated[
        str | None, typer.Option(help="Find only these kinds or tags, such as note,decision.")
    ] = None,
    origin: Annotated[
        str | None, typer.Option(help="Find only these origins, such as `user` for your own words.")
    ] = None,
    speaker: Annotated[str | None, typer.Option(help="Find only what this speaker said.")] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="DATE", help=f"Find only what was said from this date on, {DATES}."),
    ] = None,
    before: Annotated[
        str | None, typer.Option(metavar="DATE", help="Find only what was said before this date.")
    ] = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    persona: Persona = None,
    world: World = None,
    limit: ResultLimit = 10,
    mode: Annotated[str, typer.Option(help="Use `deep` for a wider and slower search.")] = "fast",
    word_weight: Annotated[
        float | None, typer.Option(help="How much matching words count; 1 by default, 0 for off.")
    ] = None,
    vector_weight: Annotated[
        float | None, typer.Option(help="How much similar meaning counts; 1 by default, 0 for off.")
    ] = None,
    min_score: Annotated[
        float | None,
        typer.Option(help="Drop results that score less. A score from 0.6 up is seldom chance."),
    ] = None,
    half_life_days: Annotated[
        float | None,
        typer.Option(help="Favour recent results, by halving a score at this age in days."),
    ] = None,
    mmr_lambda: Annotated[
        float | None,
        typer.Option(help="Lower values give more varied results; 0.7 by default, 1 for off."),
    ] = None,
    collapse: Annotated[
        bool, typer.Option(help="Show only one of several results that are nearly the same.")
    ] = True,
    consult: Annotated[
        bool, typer.Option(help="In deep mode, also ask the `summary` model, if you have set one.")
    ] = True,
    budget: Budget = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show how the results were found and scored.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Search your memory, by words and by meaning.

    Each result shows its id, which `palace read` and `palace correct` take.

    Examples:
        palace search "why did we drop the retry queue?"
        palace search invoice --wing shop --since 2026-03
    """
    fields = operation_fields(locals()) | {"query": " ".join(query)}
    reply = call("search", **fields)
    if as_json or budget:
        _show_text(reply, as_json)
    else:
        _show_hits(reply)
    if explain and not as_json:
        _show_explanation(reply["explain"])


def pictures(
    query: Annotated[list[str] | None, typer.Argument(help="What the picture shows.")] = None,
    like: Annotated[
        str | None,
        typer.Option(
            metavar="FILE_OR_ID", help="Find pictures like this file, or like this drawer's."
        ),
    ] = None,
    wing: OnlyWing = None,
    persona: Persona = None,
    world: World = None,
    limit: ResultLimit = 10,
    as_json: AsJson = False,
) -> None:
    """Find stored pictures by a description, or by another picture."""
    fields = operation_fields(locals()) | {"query": " ".join(query or ()) or None}
    if like and (file := working_folder() / like).is_file():
        fields |= {"like": None, "picture": base64.b64encode(file.read_bytes()).decode()}
    reply = call("search_pictures", **fields)
    (show_json if as_json else _show_hits)(reply)


def read(
    drawer: DrawerId,
    span: Annotated[
        str | None,
        typer.Option(
            help="How much to show: `exchange` for a question with its answer, `section`, or "
            "`source` for the whole file or chat."
        ),
    ] = None,
    cursor: Annotated[
        str | None, typer.Option(help="Continue a long text. The page before gives the value.")
    ] = None,
    budget: Budget = None,
    as_json: AsJson = False,
) -> None:
    """Show a search result together with the text around it."""
    reply = call("read_on", id=drawer, span=span, cursor=cursor, budget=budget)
    _show_text(reply, as_json)
    if reply["next"]:
        say(f"There is more: add --cursor {reply['next']}.")


def lines(
    path: Annotated[
        str, typer.Argument(help="The path of a mined file, or the last part of that path.")
    ],
    first: Annotated[int, typer.Option("--from", help="The number of the first line.")] = 1,
    count: Annotated[int, typer.Option("--count", "-n", help="How many lines to show.")] = 120,
    wing: OnlyWing = None,
    persona: Persona = None,
    world: World = None,
    as_json: AsJson = False,
) -> None:
    """Show lines of a file as Palace has stored them.

    The file itself is not opened, and need not exist any more.

    Examples:
        palace lines docs/returns.md --from 40 -n 20
    """
    reply = call("read_lines", **operation_fields(locals()))
    _show_text(reply, as_json)
    if reply["next_line"] and not as_json:
        say(f"There is more: add --from {reply['next_line']}.")


def original(
    id: Annotated[str, typer.Argument(help="The id of a drawer, or of the file it came from.")],
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Where to save it, or - for standard output. By default, in the current folder.",
        ),
    ] = None,
) -> None:
    """Save a copy of the document that a search result came from.

    An existing file is never overwritten.
    """
    source = call("get_original", id=id)["source"]
    from memories.db import originals

    with originals.open_original(source) as stored:
        if output == "-":
            shutil.copyfileobj(stored, sys.stdout.buffer)
            return
        target = Path(output or Path(source.title).name)
        try:
            with target.open("xb") as file:
                shutil.copyfileobj(stored, file)
        except OSError as error:
            raise InvalidInput(
                f"Cannot write {target}: {error.strerror}. Name another with --output."
            ) from None
    show(f"Wrote {target}")


def wake_up(
    wing: Annotated[
        str | None, typer.Option(help="Draw only on this wing and the shared wings.")
    ] = None,
    persona: Persona = None,
    world: World = None,
    budget: Budget = None,
    as_json: AsJson = False,
) -> None:
    """Show what an agent is told at the start of a session.

    That is your text from `palace identity`, where the work stands, and the memories that matter
    most.
    """
    _show_text(call("wake_up", **operation_fields(locals())), as_json)


def overview(
    wing: OnlyWing = None,
    room: OnlyRoom = None,
    persona: Persona = None,
    world: World = None,
    budget: Budget = None,
    as_json: AsJson = False,
) -> None:
    """Show the memories that matter most in a wing or room."""
    _show_text(call("overview", **operation_fields(locals())), as_json)


def identity(
    text: Annotated[
        str | None,
        typer.Argument(
            help="The new text, or - to read standard input. Leave it out to show the text."
        ),
    ] = None,
) -> None:
    """Show or set your own text that agents are given first in every session.

    It is the file identity.txt in the home, which you can also edit.

    Examples:
        palace identity "I am Ana. I run an orchard, and I like short answers."
    """
    if text is None:
        _show_text(call("get_identity"), as_json=False)
    else:
        reply = call("set_identity", text=text_or_stdin(text))
        say(f"Saved. It has {reply['tokens']:,} tokens; wake-up shows up to 1,000.")


def _show_text(reply: dict[str, Any], as_json: bool) -> None:
    """Show a reply whose `text` is written for an agent."""
    for note in reply.get("notes", ()):
        say(note)
    if as_json:
        show_json(reply)
    elif reply["text"]:
        show(reply["text"])
    else:
        say("Nothing fits this budget." if reply.get("omitted") else "There is nothing to show.")


def _show_hits(reply: dict[str, Any]) -> None:
    for note in reply["notes"]:
        say(note)
    if not reply["results"]:
        say("Nothing was found.")
    for rank, hit in enumerate(reply["results"], 1):
        _show_hit(rank, hit)


def _show_hit(rank: int, hit: dict[str, Any]) -> None:
    source, title = hit["source"] or "", hit["source_title"] or ""
    place = ", ".join(
        filter(None, [source, "" if title in source else title, describe(hit["locator"])])
    )
    speaker = hit["speaker"] if hit["speaker"].casefold() != hit["origin"] else ""
    details = [
        f"{hit['wing']}/{hit['room']}",
        f"{speaker} ({hit['origin']})" if speaker else hit["origin"],
        format_time(hit["occurred_at"])[:10],
        *hit["tags"],
        hit["generated_by"] and f"generated by {hit['generated_by']}",
        "corrected" * hit["corrected"],
        f"score {hit['score']:.2f}",
        hit["id"],
    ]
    show(f"{rank}. {place or hit['kind']}")
    show(f"   {' · '.join(filter(None, details))}\n")
    show(indent(hit["text"].strip("\n"), "    ") + "\n")


def _show_explanation(explanation: dict[str, Any]) -> None:
    rows = [("STAGE", "MS", "DRAWERS", "DETAIL")]
    for stage in explanation["stages"]:
        detail = "; ".join(f"{name}: {value}" for name, value in stage["detail"].items() if value)
        count = str(len(stage["candidates"]) or "")
        rows.append((stage["name"], f"{stage['milliseconds']:.1f}", count, detail))
    show_table(rows)
    show()
    for drawer, signals in explanation["signals"].items():
        show(f"{drawer}: {', '.join(f'{name} {part:.2f}' for name, part in signals.items())}")
    for reason, drawers in Counter(each["reason"] for each in explanation["dropped"]).items():
        show(f"Dropped {drawers}: {reason}")
