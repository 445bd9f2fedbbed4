"""Commands that add and export drawers."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from memories import limits
from memories.errors import ModelMissing, TooLarge
from palace import startup
from palace.cli.calling import call
from palace.cli.options import AsJson, Persona, Text, World
from palace.cli.output import say, show, show_json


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
    from django.db import transaction

    from memories.projects.resolver import wing_of_folder
    from memories.tasks import embed_now

    text = standard_input() if text == "-" else text
    with transaction.atomic():  # so that a refused text leaves no new wing behind
        drawer = call(
            "add_drawer",
            text=text,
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


def standard_input() -> str:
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
