"""Commands that find, add and export drawers."""

import sys
from datetime import datetime
from pathlib import Path
from textwrap import indent
from typing import Annotated, Any

import typer

from memories import limits
from memories.errors import ModelMissing, TooLarge
from memories.locators import describe
from palace import startup
from palace.cli.calling import call, post_to_server
from palace.cli.output import say, show, show_json

Text = str | None
AsJson = Annotated[bool, typer.Option("--json", help="Print the API's reply.")]
Persona = Annotated[Text, typer.Option(help="The persona whose memory this is.")]
World = Annotated[Text, typer.Option(help="The name of a fiction; `real` by default.")]


def search(
    query: Annotated[list[str], typer.Argument(help="A question, some words or a symbol.")],
    wing: Annotated[Text, typer.Option(help="Only this wing.")] = None,
    room: Annotated[Text, typer.Option(help="Only this room.")] = None,
    since: Annotated[Text, typer.Option(help="From 2026, 2026-03, a day or a time on.")] = None,
    before: Annotated[Text, typer.Option(help="Up to, and not including, this date.")] = None,
    persona: Persona = None,
    world: World = None,
    limit: Annotated[int, typer.Option("--limit", "-n", help="How many results.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Find drawers by their words and their meaning."""
    request = {
        "query": " ".join(query),
        "wing": wing,
        "room": room,
        "since": since,
        "before": before,
        "persona": persona,
        "world": world,
        "limit": limit,
    }
    reply = post_to_server("/search", request) or call("search", **request)
    for note in reply["notes"]:
        say(note)
    if as_json:
        show_json(reply)
    elif not reply["results"]:
        say("Nothing was found.")
    else:
        for rank, hit in enumerate(reply["results"], 1):
            _show_hit(rank, hit)


def _show_hit(rank: int, hit: dict[str, Any]) -> None:
    place = ", ".join(filter(None, [hit["source"], describe(hit["locator"])]))
    day = hit["occurred_at"] and str(datetime.fromisoformat(hit["occurred_at"]).astimezone().date())
    speaker = hit["speaker"] if hit["speaker"].casefold() != hit["origin"] else ""
    who = f"{speaker} ({hit['origin']})" if speaker else hit["origin"]
    facts = [f"{hit['wing']}/{hit['room']}", who, day, f"score {hit['score']:.2f}", hit["id"]]
    show(f"{rank}. {place or hit['kind']}")
    show(f"   {' · '.join(filter(None, facts))}\n")
    show(indent(hit["text"].strip("\n"), "    ") + "\n")


def add(
    text: Annotated[str, typer.Argument(help="The words to keep, or - to read standard input.")],
    wing: Annotated[Text, typer.Option(help="By default, the current folder's wing.")] = None,
    room: Annotated[Text, typer.Option(help="`general` by default.")] = None,
    origin: Annotated[Text, typer.Option(help="Whose words they are; `user` by default.")] = None,
    at: Annotated[Text, typer.Option(help="When they were said; now by default.")] = None,
    persona: Persona = None,
    world: World = None,
    as_json: AsJson = False,
) -> None:
    """Keep one text, word for word, and print its id."""
    startup.prepare()
    from memories.projects.resolver import wing_of_folder
    from memories.tasks import embed_now

    drawer = call(
        "add_drawer",
        text=_standard_input() if text == "-" else text,
        wing=wing_of_folder(Path.cwd()).name if wing is None else wing,
        room=room,
        origin=origin,
        occurred_at=at,
        persona=persona,
        world=world,
    )
    if as_json:
        show_json(drawer)
    else:
        show(drawer["id"])
        say(f"Added to {drawer['wing']}/{drawer['room']}.")
    try:
        next(embed_now(), None)  # the first batch has it, as it is live
    except ModelMissing as error:
        say(f"It can be found by its words only. {error}")


def _standard_input() -> str:
    from memories.readers.decoding import decode

    most = 4 * limits.DRAWER_CHARACTERS
    data = sys.stdin.buffer.read(most + 1)
    if len(data) > most:
        raise TooLarge(
            f"A drawer holds {limits.DRAWER_CHARACTERS:,} characters at most. "
            "Save the text in a file, and mine that."
        )
    decoded = decode(data)
    if decoded.damage:
        say(f"In the text, {decoded.damage}.")
    return decoded.text.removesuffix("\n")


def export(wing: Annotated[Text, typer.Option(help="Only this wing.")] = None) -> None:
    """Print every wing, source and drawer as JSON Lines."""
    startup.prepare()
    from palace.export import records

    for record in records(wing or ""):
        show_json(record, indent=None)
