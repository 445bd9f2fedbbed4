"""Running an everyday command in the web process. `palace/local/commands.py` is the other end."""

import json
from functools import cache
from pathlib import Path
from secrets import compare_digest
from typing import Any

from django.conf import settings
from django.db import Error, connection
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt

from palace import startup
from palace.api.errors import error_response, no_such_route
from palace.cli import shell
from palace.cli.entry import report_error
from palace.local.commands import is_everyday, list_host_folders
from palace.local.home import Home
from palace.local.server import find_web_server


@csrf_exempt
def serve_command(request: HttpRequest) -> JsonResponse:
    """GET tells how this server is set up, and POST runs a command."""
    if not _comes_from_this_home(request):
        return no_such_route(request)
    if request.method == "POST":
        return JsonResponse(_run(**json.loads(request.body)))
    try:
        connection.cursor().close()  # this checks that the connection is alive
    except Error:  # a command's own process can start the database, or say why it cannot
        return error_response(503, "unavailable", "The database is down.")
    return JsonResponse({"setup": settings.PALACE_SETUP, "host_folders": list_host_folders()})


def _comes_from_this_home(request: HttpRequest) -> bool:
    """Only the secret in the home counts, and no token, since a command may read files here."""
    server = find_web_server(Home(settings.PALACE_HOME))
    given = request.headers.get("Authorization", "").removeprefix("Bearer ")
    return bool(server and compare_digest(given.encode(), server.secrets["owner"].encode()))


def _run(arguments: list[str], folder: str, input: str | None = None) -> dict[str, Any]:
    """Return what the command printed, or nothing if it must run in its own process."""
    import typer

    if not is_everyday(arguments):
        return {}
    startup.is_prepared = True  # the database was started and migrated before this process
    remote = shell.RemoteShell(Path(folder), input)
    before = shell.remote.set(remote)
    try:
        exit_code = _load_commands().main(arguments, "palace", standalone_mode=False) or 0
    except shell.NeedsInput:
        return {"needs_input": True}
    except (shell.NeedsTerminal, typer.TyperException):  # help and usage fit the terminal's width
        return {}
    except Exception as error:
        exit_code = report_error(error)
    finally:
        shell.remote.reset(before)
    return {"printed": remote.printed, "exit_code": exit_code}


@cache
def _load_commands() -> Any:
    """Load them at the first command, as a server that only agents use has no need of them."""
    from typer.main import get_command

    from palace.cli.app import app

    return get_command(app)
