"""How a host is to be connected, and the entries for Palace that most hosts' settings share."""

import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memories.readers.decoding import decode
from palace.hosts.install.files import (
    JSON5,
    Edit,
    Settings,
    ensure_nested,
    plan_edit,
    read_settings,
)
from palace.local.home import Home
from palace.local.hook.settings import is_palace_hook, list_palace_hooks
from palace.local.hosts import COPILOT, CURSOR, GEMINI, Host
from palace.local.project_installs import NOTED_HOME, installs_file

NAME = "palace"
WAIT_SECONDS = 25  # for a server that is starting, which a busy machine may need
SPARE_SECONDS = 5  # the host allows a hook this much more
END_SECONDS = 3  # Codex allows no more for a session's end
# Gemini CLI sends an automatic PreCompress before every request, even if it compresses nothing.
_MATCHERS = {"PostToolUseFailure": "Bash", "PreCompress": "manual"}
_SETTING_NAME = re.compile(r"^[ \t]*(?:export\s+)?(\w+)\s*=", re.MULTILINE)
# These do not belong in settings.env: the home is passed as a flag, and the others are meant for
# one session's hooks.
_NOT_FOR_THE_FILE = {"PALACE_HOME", "PALACE_CONVERSATION", "PALACE_DISABLE", "PALACE_RECALL"}
# The tools of each set that only read or add a memory. A host may use these without asking.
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
    # The host's name, if its settings may be committed. They must then name no path.
    portable_for: str = ""

    @property
    def program(self) -> str:
        """The absolute path of `palace`, since a host does not have the shell's PATH.

        A symbolic link is not resolved, because an upgrade may point it elsewhere.
        """
        if self.portable_for:
            return NAME
        started_as = Path(sys.argv[0])
        return os.path.abspath(
            started_as if started_as.name == NAME else Path(sys.executable).with_name(NAME)
        )

    @property
    def options(self) -> dict[str, str]:
        home = str(Home.current().path) if os.environ.get("PALACE_HOME") else ""
        named = {"home": home, "wing": self.wing, "persona": self.persona}
        return {name: value for name, value in named.items() if value}

    @property
    def flags(self) -> list[str]:
        options = self.options
        if self.portable_for and "home" in options:
            options["home"] = NOTED_HOME + self.portable_for
        return [word for name, value in options.items() for word in (f"--{name}", value)]

    @property
    def allowed_tools(self) -> list[str]:
        return [] if self.remove else ALLOWED_TOOLS[self.tools or NAME]

    @property
    def mcp_server(self) -> dict[str, Any]:
        tools = ["--tools", self.tools] if self.tools else []
        return {"command": self.program, "args": ["mcp", "--results", "text", *tools, *self.flags]}


def find_integration(name: str) -> Path:
    """A wheel carries the plugins inside the `palace` package. A checkout has them beside it."""
    package = Path(__file__).resolve().parents[2]
    is_checkout = (package.parent / "manage.py").exists()
    return (package.parent if is_checkout else package) / "integrations" / name


def list_installed_hooks(file: Path) -> dict[str, str]:
    """Return the command line of Palace's hook in this file, for each event that has one."""
    return dict(list_palace_hooks(read_settings(file, JSON5)))


def plan_project_record(host: Host, connection: Connection) -> list[Edit]:
    """Note on this machine what a project's own settings must not say."""

    def note(installs: Settings) -> None:
        hosts = ensure_nested(installs, str(connection.project))
        hosts.pop(host.name, None)
        if not connection.remove:
            hosts[host.name] = {"host": host.name, **connection.options}

    return plan_edit(installs_file(), note)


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


def set_server(connection: Connection, key: str, defaults: Settings, settings: Settings) -> None:
    """Add or remove Palace's MCP server. A default never replaces a value that the user set."""
    servers = ensure_nested(settings, key)
    if connection.remove:
        servers.pop(NAME, None)
    else:
        server = ensure_nested(servers, NAME)
        server |= connection.mcp_server | {
            key: defaults[key] for key in defaults if key not in server
        }


def set_hooks(connection: Connection, host: Host, settings: Settings) -> None:
    words = [connection.program, "hook", "--host", host.name, *connection.flags]
    words += ["--wait", str(_wait_seconds(host))]
    # This tells a project's hook from the user's, even if their options are the same.
    command = shlex.join([*words, *(["--scope", "project"] if connection.portable_for else [])])
    for event in host.events:
        wanted = _hook_entry(host, event, command)
        entries = ensure_nested(settings, "hooks", event, of=list)
        # Codex's trust in a hook depends on its position, so a correct hook stays where it is.
        kept = [
            each if each == wanted and not connection.remove else _without_palace_hooks(each)
            for each in entries
        ]
        entries[:] = [each for each in kept if each is not None]
        if not connection.remove and wanted not in entries:
            entries.append(wanted)


def _wait_seconds(host: Host) -> int:
    """With no hook at a session's start, the first prompt's hook must wait for both."""
    return WAIT_SECONDS if "start" in host.events.values() else 2 * WAIT_SECONDS


def _hook_entry(host: Host, event: str, command: str) -> Settings:
    seconds = END_SECONDS if host.events[event] == "end" else _wait_seconds(host) + SPARE_SECONDS
    timeout = 1000 * seconds if host is GEMINI else seconds
    hook = {"type": "command", "command": command, "timeout": timeout}
    if host in (COPILOT, CURSOR):
        return hook
    return {"hooks": [hook]} | ({"matcher": _MATCHERS[event]} if event in _MATCHERS else {})


def _without_palace_hooks(entry: Any) -> Any:
    """Return a hook or a group of hooks without Palace's, or None if nothing else is left."""
    if not (isinstance(entry, dict) and isinstance(hooks := entry.get("hooks"), list)):
        return None if is_palace_hook(entry) else entry
    if (others := [each for each in hooks if not is_palace_hook(each)]) == hooks:
        return entry
    return {**entry, "hooks": others} if others else None
