"""Having the running server run an everyday command, which saves loading typer and Django.

The server runs the same code as this process would, and sends back what it printed.
`palace/cli/served.py` is the other end.
"""

from __future__ import annotations

import io
import json
import os
import sys
import time
import zlib
from contextlib import suppress

import palace
from memories.errors import PalaceError, Unavailable
from palace.local.config import Config
from palace.local.home import Home
from palace.local.hosts import HOSTS
from palace.local.server import ServerRecord, find_web_server, send_request

TYPE_CHECKING = False  # a command should not wait for `typing` to load
if TYPE_CHECKING:
    from typing import Any

# These are over in a moment, ask no questions, and reach the shell only through `cli/shell.py`.
EVERYDAY = {
    *"add audit checkpoint commitment contact correct diary drawer entity fact family".split(),
    *"identity jobs lines overview pictures read remind retract review room rules".split(),
    *"search self sessions status volume wake-up".split(),
    *("wing list", "wing rename", "wing sharing"),
    *("proposal list", "proposal accept", "proposal reject"),
    *("channel list", "model list", "model usage", "narrative list", "token list"),
}
# The starts of the names of the settings that concern only the server, hooks or other clients.
_OTHERS_SETTINGS = tuple(
    f"PALACE_{name}"
    for name in "ALLOWED_HOSTS CONVERSATION DISABLE HOME HOOK_ IDLE_ PORT PROCESS_OF PUBLIC_URL "
    "RECALL START_ TOKEN TRUSTED_ORIGINS URL WATCH_".split()
)
ROUTE = "api/command"
GREETING_SECONDS = 3
COMMAND_SECONDS = 600  # the first search may wait for a model to be downloaded


def is_everyday(arguments: list[str]) -> bool:
    return any(" ".join(arguments[:words]) in EVERYDAY for words in (1, 2))


def describe_setup(config: Config) -> dict[str, str]:
    """Return what a command's result depends on, besides the shell and what is stored."""
    settings = {
        name: str(zlib.crc32(os.fsencode(config.get(name))))  # a value may be a key or a password
        for name in config.names()
        if name.startswith("PALACE_") and not name.startswith(_OTHERS_SETTINGS)
    }
    return settings | {
        # An upgrade from git keeps the version's number, but writes the files anew.
        "program": f"{palace.__version__} {os.stat(palace.__file__).st_mtime}",
        # The machine's zone changes when its owner travels.
        "PALACE_TIME_ZONE": config.get("PALACE_TIME_ZONE", f"{time.tzname} {time.timezone}"),
        "user": os.path.expanduser("~"),
    }


def list_host_folders() -> list[str]:
    return [str(host.folder) for host in HOSTS.values()]


def run_in_server(arguments: list[str]) -> int | None:
    """Return the command's exit code, or None if nothing was done and it must run here."""
    if not (is_everyday(arguments) and (server := _find_matching_server(arguments[0]))):
        return None
    try:
        request = {"arguments": arguments, "folder": os.getcwd()}
    except OSError:  # the folder was deleted
        return None
    reply = _send_command(server, request)
    if reply.get("needs_input"):
        from palace.local.standard_input import read_text

        text = read_text()
        sys.stdin = io.TextIOWrapper(io.BytesIO(f"{text}\n".encode()))  # if it runs here after all
        reply = _send_command(server, request | {"input": text})
    try:
        for stream, line in reply.get("printed", ()):
            print(line, file=getattr(sys, stream))
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`; Python would complain of it again at its exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return reply.get("exit_code")


def _find_matching_server(command: str) -> ServerRecord | None:
    """Return the server if it answers now, and would give the same result as this process."""
    home = Home.current()
    if not (server := find_web_server(home)) or home.restore_marker.exists():
        return None
    with suppress(OSError, ValueError, PalaceError):
        config = Config(home)
        status, body = _request(server, "GET", b"", GREETING_SECONDS)
        if status == 200 and not config.debug:  # a traceback must reach this terminal
            theirs = json.loads(body)
            sees_same_hosts = command != "status" or theirs["host_folders"] == list_host_folders()
            if sees_same_hosts and theirs["setup"] == describe_setup(config):
                return server
    return None


def _send_command(server: ServerRecord, request: dict[str, Any]) -> dict[str, Any]:
    """Return the reply, which is empty if the command was not begun. It never runs twice."""
    try:
        status, body = _request(server, "POST", json.dumps(request).encode(), COMMAND_SECONDS)
        if status < 500:
            return json.loads(body) if status == 200 else {}
    except ConnectionRefusedError:
        return {}
    except (OSError, ValueError):
        pass
    raise Unavailable(
        "Palace's server stopped before it answered. The command may or may not have taken effect."
    )


def _request(server: ServerRecord, method: str, body: bytes, seconds: float) -> tuple[int, bytes]:
    headers = {"Authorization": f"Bearer {server.secrets['owner']}"}
    return send_request(server.url, method, f"/{ROUTE}", body, headers, seconds)
