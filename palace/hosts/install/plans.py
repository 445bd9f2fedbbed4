"""The edits that connect or disconnect each host that needs only entries in its settings."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from memories.errors import InvalidInput
from palace.hosts.install.files import (
    JSON5,
    TOML,
    Edit,
    Settings,
    plan_edit,
    plan_own_file,
    read_setting,
)
from palace.hosts.install.hosts import (
    ALLOWED_TOOLS,
    NAME,
    Connection,
    set_hooks,
    set_member,
    set_server,
)
from palace.local.hosts import (
    CLAUDE_CODE,
    CLAUDE_DESKTOP,
    CODEX,
    COPILOT,
    CURSOR,
    GEMINI,
    Host,
    choose_path,
)

_VERSION = {"version": 1}
_CODEX_SERVER_SETTING = re.compile(
    r"command|args|cwd|env|env_vars|enabled|required|\w+_timeout_\w+|\w+_tools|tools|\w+_tools?_\w+"
)


def plan_claude_code(connection: Connection) -> list[Edit]:
    def set_own_settings(settings: Settings) -> None:
        # A project's settings.local.json is not committed.
        set_hooks(replace(connection, portable_for=""), CLAUDE_CODE, settings)
        # The user's own `ask` and `deny` rules still hold, as Claude Code puts those first.
        for tool in (tool for tools in ALLOWED_TOOLS.values() for tool in tools):
            rule, is_allowed = f"mcp__{NAME}__{tool}", tool in connection.allowed_tools
            set_member(settings, ["permissions", "allow"], rule, present=is_allowed)
        if connection.project:
            set_member(settings, ["enabledMcpjsonServers"], NAME, present=not connection.remove)

    users = choose_path("$CLAUDE_CONFIG_DIR", "~") / ".claude.json"
    servers = connection.project / ".mcp.json" if connection.project else users
    edits = plan_edit(_hooks_file(CLAUDE_CODE, connection), set_own_settings)
    return edits + plan_edit(servers, partial(set_server, connection, "mcpServers", {}))


def plan_codex(connection: Connection) -> list[Edit]:
    hooks_file = _hooks_file(CODEX, connection)
    config_file = hooks_file.with_name("config.toml")
    edits = plan_edit(hooks_file, partial(set_hooks, connection, CODEX))

    def connect(settings: Settings) -> None:
        # A first start sets up the database, which takes longer than Codex would wait.
        set_server(connection, "mcp_servers", {"startup_timeout_sec": 60}, settings)
        # Codex passes on only the variables that are named.
        for name in () if connection.remove else ("PALACE_DISABLE", "PALACE_RECALL"):
            set_member(settings, ["mcp_servers", NAME, "env_vars"], name, present=True)

    if connection.remove:
        _refuse_stray_settings(config_file)
    return edits + plan_edit(config_file, connect, TOML)


def _refuse_stray_settings(file: Path) -> None:
    """Refuse to remove Palace's table if it holds settings that the user meant for Codex itself.

    In TOML, a line that is added at the end of a file lands in the last table, often Palace's.
    """
    server = read_setting(file, "mcp_servers", NAME, format=TOML)
    keys = server if isinstance(server, dict) else {}
    if stray := [key for key in keys if not _CODEX_SERVER_SETTING.fullmatch(key)]:
        raise InvalidInput(
            f"Removing [mcp_servers.palace] from {file} would also remove {', '.join(stray)}, "
            "which Palace does not use. Move what you need above the file's first table, delete "
            "the rest, and try again. Nothing was changed."
        )


def plan_gemini(connection: Connection) -> list[Edit]:
    def connect(settings: Settings) -> None:
        set_hooks(connection, GEMINI, settings)
        set_server(connection, "mcpServers", {}, settings)

    edits = plan_edit(_hooks_file(GEMINI, connection), connect, JSON5)
    if connection.project:  # Gemini CLI reads no policies from a project
        return edits
    # The lowest priority, so that any rule of the user's comes first.
    policy = "".join(
        f'[[rule]]\nmcpName = "{NAME}"\ntoolName = "{tool}"\ndecision = "allow"\npriority = 0\n\n'
        for tool in connection.allowed_tools
    )
    return edits + plan_own_file(GEMINI.folder / "policies/palace.toml", policy.encode() or None)


def plan_copilot(connection: Connection) -> list[Edit]:
    project = connection.project
    servers = project / ".github/mcp.json" if project else COPILOT.folder / "mcp-config.json"
    hooks = partial(set_hooks, connection, COPILOT)
    server = partial(set_server, connection, "mcpServers", {"type": "local", "tools": ["*"]})
    edits = plan_edit(_hooks_file(COPILOT, connection), hooks, header=_VERSION)
    return edits + plan_edit(servers, server)


def plan_cursor(connection: Connection) -> list[Edit]:
    hooks_file = _hooks_file(CURSOR, connection)
    # Cursor does not start a server in the project's folder.
    defaults = {"type": "stdio", "env": {"CLAUDE_PROJECT_DIR": "${workspaceFolder}"}}
    server = partial(set_server, connection, "mcpServers", defaults)
    edits = plan_edit(hooks_file, partial(set_hooks, connection, CURSOR), JSON5, header=_VERSION)
    return edits + plan_edit(hooks_file.with_name("mcp.json"), server, JSON5)


def plan_claude_desktop(connection: Connection) -> list[Edit]:
    if connection.project:
        raise InvalidInput("Claude Desktop has no settings for one project. Use --wing instead.")
    return plan_edit(claude_desktop_file(), partial(set_server, connection, "mcpServers", {}))


def claude_desktop_file() -> Path:
    return CLAUDE_DESKTOP.folder / "claude_desktop_config.json"


def _hooks_file(host: Host, connection: Connection) -> Path:
    return connection.project / host.project_hooks if connection.project else host.user_hooks_file()
