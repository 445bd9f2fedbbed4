"""Options and arguments that several commands share, and turning them into operations' fields."""

from typing import Annotated, Any

import typer

from palace.cli.shell import read_input

DATES = "such as 2026, 2026-03, 2026-03-14 or '2026-03-14 09:30'"

DrawerId = Annotated[str, typer.Argument(help="A drawer's id, as `palace search` shows it.")]
DrawerIds = Annotated[list[str], typer.Argument(help="The ids of one or more drawers.")]

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")]
Limit = Annotated[int, typer.Option(help="How many to show.")]
Budget = Annotated[
    int | None, typer.Option(help="Print what an agent would get, in at most this many tokens.")
]
OnlyWing = Annotated[str | None, typer.Option(help="Look only in this wing.")]
WingOrCurrent = Annotated[
    str | None, typer.Option(help="The wing to use. By default, that of the current folder.")
]
Persona = Annotated[str | None, typer.Option(help="Use this persona's memory.")]
World = Annotated[str | None, typer.Option(help="Use this world in place of the real one.")]
AsOf = Annotated[
    str | None, typer.Option(metavar="DATE", help=f"Show what was true at this date, {DATES}.")
]
KnownAt = Annotated[
    str | None,
    typer.Option(
        metavar="DATE", help="Show what Palace believed at this date, before later changes."
    ),
]
_REASON = "Why you make this change. It is kept in the history."
Reason = Annotated[str, typer.Option("--reason", "-r", help=_REASON)]
OptionalReason = Annotated[str | None, typer.Option("--reason", "-r", help=_REASON)]
Evidence = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ID[:QUOTE]",
        help="A drawer that supports this, with a quote from it if you like. Repeat for several.",
    ),
]
EvenErased = Annotated[
    bool, typer.Option("--even-erased", help="Also store text that you once erased from Palace.")
]
WaitForVectors = Annotated[
    bool, typer.Option(help="Wait until the text is embedded, or leave that to the background.")
]


def operation_fields(parameters: dict[str, Any]) -> dict[str, Any]:
    """Turn a command's `locals()` into the fields of an operation that has the same names."""
    return {name: value for name, value in parameters.items() if name != "as_json"}


def evidence_fields(evidence: list[str] | None) -> dict[str, Any]:
    """Turn the values of `--evidence` into an operation's `evidence` and `quotes`."""
    parts = [each.partition(":") for each in evidence or ()]
    return {
        "evidence": [id for id, _, _ in parts],
        "quotes": {id: quote for id, _, quote in parts if quote},
    }


def text_or_stdin(text: str) -> str:
    """Return the text, or standard input if the text is `-`."""
    return read_input() if text == "-" else text
