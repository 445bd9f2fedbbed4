"""Connecting OpenCode: Palace's MCP server, and a plugin that takes its options from there."""

from pathlib import Path

from palace.hosts.install.files import (
    JSON5,
    Edit,
    Settings,
    ensure_nested,
    plan_edit,
    plan_own_file,
    read_setting,
)
from palace.hosts.install.hosts import NAME, Connection, find_integration
from palace.local.hosts import OPENCODE

START_MILLISECONDS = 60_000  # a first start sets up the database


def plan_opencode(connection: Connection) -> list[Edit]:
    def connect(settings: Settings) -> None:
        servers, ours = ensure_nested(settings, "mcp"), connection.mcp_server
        if connection.remove:
            servers.pop(NAME, None)
        else:
            server = ensure_nested(servers, NAME)
            server |= {"type": "local", "command": [ours["command"], *ours["args"]]}
            server.setdefault("timeout", START_MILLISECONDS)

    folder = connection.project / ".opencode" if connection.project else OPENCODE.folder
    edits = plan_edit(_settings_file(connection.project or folder), connect, JSON5)
    return edits + plan_plugin(folder, remove=connection.remove)


def plan_plugin(folder: Path, *, remove: bool = False) -> list[Edit]:
    plugin = None if remove else (find_integration("opencode") / "palace.js").read_bytes()
    return plan_own_file(folder / "plugins/palace.js", plugin)


def read_command() -> list[str]:
    """Return the command of Palace's MCP server in the user's settings, or [] if it has none."""
    command = read_setting(_settings_file(OPENCODE.folder), "mcp", NAME, "command", format=JSON5)
    return list(map(str, command)) if isinstance(command, list) else []


def _settings_file(folder: Path) -> Path:
    """OpenCode reads both files. Palace's entry stays in the one that has it."""
    found = [
        each for each in (folder / "opencode.jsonc", folder / "opencode.json") if each.exists()
    ]
    with_palace = [each for each in found if read_setting(each, "mcp", NAME, format=JSON5)]
    return [*with_palace, *found, folder / "opencode.json"][0]
