"""The outline of `palace setup`: ask everything first, then do the work, then show a briefing."""

import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from memories.errors import InvalidInput, PalaceError
from palace import startup
from palace.cli.hosts import HostName
from palace.cli.output import pluralise, say, show
from palace.local.hosts import HOSTS


def setup(
    host: Annotated[
        list[HostName] | None,
        typer.Option(metavar="NAME", help="Set up only this host. Repeat for several."),
    ] = None,
    mine: Annotated[
        bool, typer.Option(help="Offer to store past sessions and to watch memory folders.")
    ] = True,
    service: Annotated[
        bool, typer.Option(help="Offer to keep Palace running whenever you are logged in.")
    ] = True,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Say yes to every offer.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show each offer and each edit, and change nothing.")
    ] = False,
) -> None:
    """Find your agents, connect them, and store their past sessions. Start here.

    It shows what it will change, and asks before it changes anything. Run it again to connect a
    new agent, or to go on after Ctrl-C.

    Examples:
        palace setup
        palace setup --yes --no-service
    """
    from palace.cli.setup import offers

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # or a pipe would show nothing until the end
    can_ask = sys.stdin.isatty() and not (yes or dry_run)
    ask: Callable[[str, bool], bool] = _ask if can_ask else lambda question, usual: True
    named = [HOSTS[name] for name in dict.fromkeys(host or ())]
    try:
        plan = offers.make_plan(named, ask, mine=mine, service=service, with_edits=dry_run)
    except (typer.Abort, KeyboardInterrupt):
        say("\nStopped. Nothing was changed.")
        raise typer.Exit(130) from None
    if dry_run:
        show("Dry run: nothing was changed.")
        return
    if plan.has_work and not (yes or can_ask):
        raise InvalidInput("Nothing was changed. There is no terminal to ask at, so add --yes.")

    try:
        startup.prepare()
        from palace.cli.setup import ending, work

        failures = plan.failures + work.carry_out(plan)
        ending.show_briefing()
        ending.show_next_steps(failures)
    except KeyboardInterrupt:
        say("\nStopped. What is done is kept. Run `palace setup` again to go on.")
        raise
    if failures:
        raise PalaceError(
            f"{pluralise(len(failures), 'step')} failed. Run `palace setup` again once that is "
            "put right, or choose the hosts with --host."
        )


def _ask(question: str, usual: bool) -> bool:
    return typer.confirm(question, default=usual, err=True)
