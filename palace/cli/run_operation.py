"""Running an operation as the owner."""

from collections.abc import Iterator
from typing import Any

from memories.errors import NotFound
from palace import startup
from palace.cli.shell import working_folder


def call(operation: str, **fields: Any) -> dict[str, Any]:
    """Run an operation in this process, starting the database if need be."""
    startup.prepare()
    from memories.callers import COMMAND_LINE
    from palace.operations.invoke import invoke

    return invoke(operation, COMMAND_LINE, fields)


def call_in_wing(operation: str, wing: str | None, **fields: Any) -> dict[str, Any]:
    """Run a write in the named wing, or else in the current folder's, which is made if need be."""
    if wing is not None:
        return call(operation, wing=wing, **fields)
    startup.prepare()
    from django.db import transaction

    from memories.wings.projects import wing_of_folder

    with transaction.atomic():  # so that a refusal leaves no new wing behind
        return call(operation, wing=wing_of_folder(working_folder()).name, **fields)


def fetch_rows(operation: str, **filters: Any) -> Iterator[dict[str, Any]]:
    """Yield every row of a list operation, fetching a page at a time."""
    page = call(operation, **filters)
    yield from page["results"]
    while page["next"]:
        page = call(operation, **filters, cursor=page["next"])
        yield from page["results"]


def fetch_rows_by_name(operation: str, **filters: Any) -> list[dict[str, Any]]:
    return sorted(fetch_rows(operation, **filters), key=lambda row: row["name"].casefold())


def resolve_wing(wing: str | None) -> str:
    """Return the named wing, or else the current folder's, which must exist already."""
    if wing:
        return wing
    startup.prepare()
    from memories.wings.projects import known_wing, project_of

    if not (known := known_wing(project_of(working_folder()))):
        raise NotFound(
            "This folder has no wing yet. Run `palace mine .` first, or name one with --wing."
        )
    return known.name
