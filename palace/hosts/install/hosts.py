"""The edits that connect Claude Code, Codex and Claude Desktop to Palace, or disconnect them."""

import os
import re
import shlex
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from memories.errors import InvalidInput
from memories.readers.decoding import decode
from palace.hosts.install.files import TOML, Edit, Settings, ensure_nested, plan_edit, read_setting
from palace.local.home import Home
from palace.local.hosts import CLAUDE_CODE, CLAUDE_DESKTOP, CODEX, HOSTS, Host, choose_path

NAME = "palace"
# The events that get a hook, with the seconds that the host allows each. The hook's own limits
# are shorter. Codex allows no more than 3 seconds for a session's end.
HOOK_TIMEOUTS = {
    "SessionStart": 10,
    "UserPromptSubmit": 10,
    "Stop": 10,
    "PostToolUseFailure": 10,
    "PreCompact": 10,
    "SessionEnd": 3,
}
_PALACE_HOOK = re.compile(r"""(?:^|/)palace['"]? hook(?: |$)""")
_CODEX_SERVER_SETTING = re.compile(
    r"command|args|cwd|env|env_vars|enabled|required|\w+_timeout_\w+|\w+_tools|tools|\w+_tools?_\w+"
)
_SETTING_NAME = re.compile(r"^[ \t]*(?:export\s+)?(\w+)\s*=", re.MULTILINE)
# These do not belong in settings.env: the home is passed as a flag, and the others are meant for
# one session's hooks.
_NOT_FOR_THE_FILE = {"PALACE_HOME", "PALACE_CONVERSATION", "PALACE_DISABLE", "PALACE_RECALL"}
# The tools of each set that only read or add a memory. Claude Code may use these without asking.
ALLOWED_TOOLS = {
    "palace": """search read read_file wake_up history facts rooms diary_read list_contact_tasks
    read_self_knowledge remember add_fact link_rooms diary_write checkpoint record_self_claim
    predict""".split(),
    "core": "search read wake_up remember describe_tool".split(),
    "mempalace": [
        f"mempalace_{name}"
        for name in """status list_wings list_rooms get_taxonomy search check_duplicate get_drawer
        list_drawers diary_read kg_query kg_timeline kg_stats traverse find_tunnels graph_stats
        list_tunnels follow_tunnels add_drawer diary_write kg_add create_tunnel""".split()
    ],
}


@dataclass(frozen=True, kw_only=True)
class Connection:
    """How a host is to be connected. With `remove`, a plan takes out what it would put in."""

    project: Path | None = None
    wing: str = ""
    persona: str = ""
    tools: str = ""
    remove: bool = False

    @property
    def program(self) -> str:
        """The absolute path of `palace`, since a host does not have the shell's PATH.

        A symbolic link is not resolved, because an upgrade may point it elsewhere.
        """
        started_as = Path(sys.argv[0])
        return os.path.abspath(
            started_as if started_as.name == NAME else Path(sys.executable).with_name(NAME)
        )

    @property
    def flags(self) -> list[str]:
        home = str(Home.current().path) if os.environ.get("PALACE_HOME") else ""
        named = {"--home": home, "--wing": self.wing, "--persona": self.persona}
        return [word for flag, value in named.items() if value for word in (flag, value)]

    @property
    def mcp_server(self) -> dict[str, Any]:
        tools = ["--tools", self.tools] if self.tools else []
        return {"command": self.program, "args": ["mcp", "--results", "text", *tools, *self.flags]}


def list_user_hook_files() -> dict[str, Path]:
    """Return the user's own file of hooks for each host that has one, by the host's name."""
    return {name: host.user_hooks_file() for name, host in HOSTS.items() if host.user_hooks}


def list_installed_hooks(file: Path) -> dict[str, str]:
    """Return the command line of Palace's hook in this file, for each event that has one."""
    return {
        event: hook["command"]
        for event in HOOK_TIMEOUTS
        for group in _dicts_in(read_setting(file, "hooks", event))
        for hook in _dicts_in(group.get("hooks"))
        if _PALACE_HOOK.search(str(hook.get("command")))
    }


def plan_claude_code(connection: Connection) -> list[Edit]:
    def set_hooks_and_permissions(settings: Settings) -> None:
        _set_hooks(connection, CLAUDE_CODE, settings)
        _allow_tools(connection, settings)

    set_server = partial(_set_server, connection, "mcpServers", {})
    if not connection.project:
        edits = plan_edit(CLAUDE_CODE.user_hooks_file(), set_hooks_and_permissions)
        return edits + plan_edit(
            choose_path("$CLAUDE_CONFIG_DIR", "~") / ".claude.json", set_server
        )

    def set_hooks_and_approve_server(settings: Settings) -> None:
        set_hooks_and_permissions(settings)
        set_member(settings, ["enabledMcpjsonServers"], NAME, present=not connection.remove)

    edits = plan_edit(connection.project / CLAUDE_CODE.project_hooks, set_hooks_and_approve_server)
    return edits + plan_edit(connection.project / ".mcp.json", set_server)


def plan_codex(connection: Connection) -> list[Edit]:
    project = connection.project
    hooks_file = project / CODEX.project_hooks if project else CODEX.user_hooks_file()
    config_file = hooks_file.with_name("config.toml")
    edits = plan_edit(hooks_file, partial(_set_hooks, connection, CODEX))
    defaults = {
        "startup_timeout_sec": 60,  # a first start sets up the database
        # Codex passes on only the variables that are named.
        "env_vars": ["PALACE_DISABLE", "PALACE_RECALL"],
    }
    set_server = partial(_set_server, connection, "mcp_servers", defaults)
    if connection.remove:
        _refuse_stray_settings(config_file)
    return edits + plan_edit(config_file, set_server, TOML)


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


def plan_claude_desktop(connection: Connection) -> list[Edit]:
    if connection.project:
        raise InvalidInput("Claude Desktop has no settings for one project. Use --wing instead.")
    return plan_edit(claude_desktop_file(), partial(_set_server, connection, "mcpServers", {}))


def claude_desktop_file() -> Path:
    return CLAUDE_DESKTOP.folder / "claude_desktop_config.json"


def list_settings_only_in_environment() -> list[str]:
    """Name the settings that a server would lack if it were started outside this shell."""
    file = Home.current().settings_file
    in_file = _SETTING_NAME.findall(decode(file.read_bytes()).text) if file.exists() else []
    named = {name for name, value in os.environ.items() if name.startswith("PALACE_") and value}
    return sorted(named - _NOT_FOR_THE_FILE - set(in_file))


def set_member(settings: Settings, keys: list[str], member: str, *, present: bool) -> None:
    """Add a member to the list under these keys, or remove it."""
    members = ensure_nested(settings, *keys, of=list)
    if not present:
        members[:] = [each for each in members if each != member]
    elif member not in members:
        members.append(member)


def _allow_tools(connection: Connection, settings: Settings) -> None:
    """The user's own `ask` and `deny` rules still hold, as Claude Code puts those first."""
    used = [] if connection.remove else ALLOWED_TOOLS[connection.tools or NAME]
    for tools in ALLOWED_TOOLS.values():
        for tool in tools:
            set_member(
                settings, ["permissions", "allow"], f"mcp__{NAME}__{tool}", present=tool in used
            )


def _set_server(connection: Connection, key: str, defaults: Settings, settings: Settings) -> None:
    """Add or remove Palace's MCP server. A default never replaces a value that the user set."""
    servers = ensure_nested(settings, key)
    if connection.remove:
        servers.pop(NAME, None)
    else:
        server = ensure_nested(servers, NAME)
        server |= connection.mcp_server | {
            key: defaults[key] for key in defaults if key not in server
        }


def _set_hooks(connection: Connection, host: Host, settings: Settings) -> None:
    command = shlex.join([connection.program, "hook", "--host", host.name, *connection.flags])
    for event in host.events:
        timeout = HOOK_TIMEOUTS[event]
        groups = ensure_nested(settings, "hooks", event, of=list)
        wanted: dict[str, Any] = {
            "hooks": [{"type": "command", "command": command, "timeout": timeout}]
        }
        wanted |= {"matcher": "Bash"} if event == "PostToolUseFailure" else {}
        # Codex's trust in a hook depends on its position, so a correct hook stays where it is.
        kept = [
            group if group == wanted and not connection.remove else _without_palace_hooks(group)
            for group in groups
        ]
        groups[:] = [group for group in kept if group is not None]
        if not connection.remove and wanted not in groups:
            groups.append(wanted)


def _without_palace_hooks(group: Any) -> Any:
    """Return a group of hooks without Palace's, or None if it held no others."""
    if not (isinstance(group, dict) and isinstance(hooks := group.get("hooks"), list)):
        return group
    others = [
        each
        for each in hooks
        if not (isinstance(each, dict) and _PALACE_HOOK.search(str(each.get("command"))))
    ]
    if others == hooks:
        return group
    return {**group, "hooks": others} if others else None


def _dicts_in(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
