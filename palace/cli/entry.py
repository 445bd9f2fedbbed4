"""The `palace` program: it runs a command, and turns a failure into a message and an exit code."""

import gc
import io
import os
import sys


def main() -> None:
    # `hook` runs at every prompt and `mcp` at every session. Both bypass typer, which would
    # treble the time that they take to start.
    command, *arguments = sys.argv[1:] or [""]
    wants_help = "--help" in arguments or "-h" in arguments
    if command == "hook" and not wants_help:
        gc.disable()  # a hook ends before it has any garbage worth collecting
        from palace.local.hook.command import run_hook

        run_hook(arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        if command == "mcp" and not wants_help:
            from palace.local.mcp_stdio import serve_mcp

            serve_mcp(arguments)
        elif sys.argv[1:] == ["serve", "--detached"]:  # a hook waits for this one
            from palace.server.lifecycle import serve_detached

            serve_detached()
        else:
            _run_command()
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        sys.exit(report_error(error))


def report_error(error: Exception) -> int:
    """Tell the user why the command failed, and return its exit code."""
    from palace.cli.output import say

    say(f"palace: {_explain_error(error)}")
    return 1


def _run_command() -> None:
    from palace.local.commands import run_in_server

    if (exit_code := run_in_server(sys.argv[1:])) is not None:
        sys.exit(exit_code)
    from palace.cli.app import app

    app(prog_name="palace")


def _explain_error(error: Exception) -> str:
    """Return the message for the user. With PALACE_DEBUG, an unexpected error is raised again."""
    from memories.errors import PalaceError
    from palace.local.config import ON

    if os.environ.get("PALACE_DEBUG", "").lower() in ON and not isinstance(error, PalaceError):
        raise error
    if "palace.database.readiness" in sys.modules:  # or else the database cannot be the cause
        from django.db import InterfaceError, OperationalError

        from palace.database import readiness

        if isinstance(error, OperationalError | InterfaceError):
            error = readiness.unreachable_error(error)
    if isinstance(error, PalaceError | OSError):
        return str(error)
    return f"{type(error).__name__}: {error}. This is a bug; PALACE_DEBUG=1 shows where."
