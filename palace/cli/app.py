"""The list of all commands, in the sections and the order of `palace --help`."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from palace import __version__, startup
from palace.cli import (
    backups,
    channels,
    contacts,
    corrections,
    diary,
    drawers,
    erasure,
    facts,
    hosts,
    import_export,
    mining,
    model_roles,
    organising,
    recall,
    server,
    shell,
    status,
    wings,
    working_memory,
)
from palace.cli.help import CommandGroup
from palace.cli.setup.command import setup

HELP = """Palace is your long-term memory for your AI agents. It keeps chats, code and documents
word for word, and finds them again. Add -h to any command to learn more about it.

Examples:
    palace setup                                   # let your agents remember and recall
    palace mine ~/code/shop                        # store a project, notes or a chat export
    palace search "why did we drop the retries?"   # find something again
"""

# The reference has the same sections. A group of commands is listed with its name.
SECTIONS: dict[str, list[Callable[..., None] | tuple[str, typer.Typer]]] = {
    "Everyday commands": [
        setup,
        hosts.install,
        mining.mine,
        drawers.add,
        recall.search,
        ("rules", working_memory.rules),
        working_memory.sessions,
        corrections.correct,
        contacts.remind,
        server.serve,
        server.console,
        status.status,
        server.demo,
    ],
    "Storing": [
        mining.watch,
        mining.unwatch,
        mining.sync,
        mining.init,
        mining.embed,
        hosts.exclude,
        ("import", import_export.import_),
    ],
    "Recalling": [
        recall.read,
        recall.lines,
        recall.original,
        recall.pictures,
        recall.wake_up,
        recall.overview,
        recall.identity,
    ],
    "Correcting and forgetting": [
        corrections.retract,
        drawers.audit,
        ("erase", erasure.erase),
        ("review", corrections.review),
        ("drawer", drawers.drawer),
    ],
    "Organising": [
        organising.organise,
        organising.extract,
        ("wing", wings.wing),
        ("room", wings.room),
        ("fact", facts.fact),
        ("entity", facts.entity),
        ("family", organising.family),
        ("proposal", organising.proposal),
        ("volume", organising.volume),
        ("narrative", organising.narrative),
    ],
    "Connecting agents": [
        hosts.uninstall,
        hosts.mcp,
        hosts.hook,
        ("token", hosts.token),
    ],
    "Upkeep": [
        server.stop,
        status.doctor,
        status.jobs,
        backups.backup,
        backups.restore,
        backups.upgrade,
        import_export.export,
        server.password,
        ("service", server.service),
        ("model", model_roles.model),
    ],
    "Reminders and diaries": [
        ("contact", contacts.contact),
        ("channel", channels.channel),
        channels.calendar,
        ("diary", diary.diary),
        ("checkpoint", diary.checkpoint),
        ("commitment", diary.commitment),
        ("self", diary.self_knowledge),
    ],
}


def _after_command(*_: object, **__: object) -> None:
    # When `serve` returns, it has already stopped the database.
    if startup.is_prepared and not shell.remote.get() and sys.argv[1] != "serve":
        backups.back_up_if_due()


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


app = CommandGroup(HELP, result_callback=_after_command)


@app.callback()
def palace(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


for section, members in SECTIONS.items():
    for member in members:
        if isinstance(member, tuple):
            app.add_typer(member[1], name=member[0], rich_help_panel=section)
        else:
            app.command(rich_help_panel=section)(member)
