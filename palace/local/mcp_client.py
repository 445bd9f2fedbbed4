"""What `palace mcp` can learn of its client: which host it is, and which folder is open in it.

The working folder is the last resort, since desktop apps start MCP servers in / or in ~.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from palace.local.hosts import HOSTS, Host

Message = dict[str, Any]

# With each call, Codex tells a server that claims this capability where the session is held.
CODEX_STATE = "codex/sandbox-state-meta"
_STANDARD = "io.modelcontextprotocol/"


def dig(value: Any, *keys: str) -> Any:
    """Return what lies under the keys, or None if a message has another shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def stated_in(message: Message, name: str) -> Any:
    """Return what a client says of itself in each request, as it does in newer versions of MCP."""
    return dig(message, "params", "_meta", _STANDARD + name)


def find_host(introduction: Any) -> Host | None:
    name = dig(introduction, "name")
    return next((host for host in HOSTS.values() if name and host.mcp_client == name), None)


def find_named_folder(call: Message) -> str:
    """Return the folder that the host has named without being asked, or ""."""
    return (
        _as_path(dig(call, "params", "_meta", CODEX_STATE, "sandboxCwd"))
        or _as_path(os.environ.get("CLAUDE_PROJECT_DIR"))
        or _as_path(os.environ.get("WORKSPACE_FOLDER_PATHS", "").partition(",")[0])  # Cursor's
    )


def choose_folder(roots: Any) -> str:
    """Return the working folder, unless the client has roots and it lies in none of them."""
    working = ""
    with suppress(OSError):  # it may have been deleted
        working = os.getcwd()
    listed = roots if isinstance(roots, list) else []
    folders = [os.path.realpath(path) for root in listed if (path := _as_path(dig(root, "uri")))]
    is_within = any(map(Path(working).is_relative_to, folders))
    return folders[0] if folders and not is_within else working


def _as_path(place: Any) -> str:
    """Return the whole path that a path or a file: URI stands for, and "" for anything else."""
    path = place if isinstance(place, str) else ""
    if path.startswith("file:"):
        with suppress(ValueError):
            path = unquote(urlsplit(path).path)
    return path if os.path.isabs(path) and "\0" not in path else ""
