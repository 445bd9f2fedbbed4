"""What this machine has of each host, and the edits that would connect it."""

import shlex
import shutil
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from palace.hosts.install import openclaw, opencode, plans
from palace.hosts.install.files import Edit, read_setting
from palace.hosts.install.hosts import NAME, Connection, list_installed_hooks, plan_project_record
from palace.local.home import Home
from palace.local.hosts import CLAUDE_DESKTOP, OPENCLAW, OPENCODE, Host

_PLANS = {
    "claude-code": plans.plan_claude_code,
    "codex": plans.plan_codex,
    "gemini": plans.plan_gemini,
    "copilot": plans.plan_copilot,
    "cursor": plans.plan_cursor,
    "opencode": opencode.plan_opencode,
    "claude-desktop": plans.plan_claude_desktop,
    "openclaw": openclaw.plan_openclaw,
}


def plan(host: Host, connection: Connection) -> list[Edit]:
    """Return the edits that connect or disconnect the host. Nothing is changed yet."""
    connection = replace(connection, tools=connection.tools or host.tools)
    if not connection.project or host is OPENCLAW:  # its project is only a folder to watch
        return _PLANS[host.name](connection)
    edits = _PLANS[host.name](replace(connection, portable_for=host.name))
    return plan_project_record(host, connection) + edits


def is_present(host: Host) -> bool:
    return host.folder.is_dir() or bool(host.program and shutil.which(host.program))


def is_connected(host: Host, home: Home) -> bool:
    """Whether the user's own settings lead to this home. Raises InvalidInput if they are broken."""
    if host is OPENCLAW:
        return openclaw.is_installed(home)
    if host is CLAUDE_DESKTOP:
        server = read_setting(plans.claude_desktop_file(), "mcpServers", NAME)
        return isinstance(server, dict) and _is_for_home(home, server.get("args") or [])
    if host is OPENCODE:
        return bool(command := opencode.read_command()) and _is_for_home(home, command)
    commands = list_installed_hooks(host.user_hooks_file()).values()
    return any(_is_for_home(home, shlex.split(line)) for line in commands)


def _is_for_home(home: Home, words: list[str]) -> bool:
    """Whether a command line with these words uses this home."""
    named = dict(pairwise(words)).get("--home")
    return (Home.at(named) if named else Home.default()).path == home.path


def list_session_folders(host: Host) -> list[Path]:
    """Return the folders of the host's past sessions, for mining."""
    return [folder] if (folder := host.sessions_folder) and folder.is_dir() else []


def list_memory_folders(host: Host) -> list[Path]:
    """Return the folders of the host's own notes. OpenClaw's are watched by its installer."""
    return sorted(filter(Path.is_dir, host.folder.glob(host.memories))) if host.memories else []
