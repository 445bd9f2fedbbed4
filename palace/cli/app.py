from typing import Annotated

import typer

from palace import __version__
from palace.cli import drawers, mining, recall, server, tokens, wings

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def palace(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """One person's long-term memory for their AI agents."""


for command in (
    server.serve,
    server.stop,
    server.status,
    server.console,
    mining.init,
    mining.mine,
    mining.embed,
    recall.search,
    recall.read,
    recall.wake_up,
    recall.overview,
    recall.identity,
    drawers.add,
    drawers.export,
):
    app.command()(command)
app.add_typer(wings.app, name="wing")
app.add_typer(tokens.app, name="token")
