"""What this machine has of each host, and the edits that would connect it."""

import shlex
import shutil
from itertools import pairwise
from pathlib import Path

from palace.hosts.install import hosts, openclaw
from palace.hosts.install.files import Edit, read_setting
from palace.local.home import Home
from palace.local.hosts import CLAUDE_CODE, CLAUDE_DESKTOP, CODEX, OPENCLAW, Host

_PLANS = {
    CLAUDE_CODE: hosts.plan_claude_code,
    CODEX: hosts.plan_codex,
    CLAUDE_DESKTOP: hosts.plan_claude_desktop,
    OPENCLAW: openclaw.plan_openclaw,
}


def plan(host: Host, connection: hosts.Connection) -> list[Edit]:
    """Return the edits that connect or disconnect the host. Nothing is changed yet."""
    return _PLANS[host](connection)


def is_present(host: Host) -> bool:
    return host.folder.is_dir() or bool(host.program and shutil.which(host.program))


def is_connected(host: Host, home: Home) -> bool:
    """Whether the user's own settings lead to this home. Raises InvalidInput if they are broken."""
    if host is OPENCLAW:
        return openclaw.is_installed(home)
    if host is CLAUDE_DESKTOP:
        server = read_setting(hosts.claude_desktop_file(), "mcpServers", hosts.NAME)
        return isinstance(server, dict) and is_for_home(home, server.get("args") or [])
    commands = hosts.list_installed_hooks(host.user_hooks_file()).values()
    return any(is_for_home(home, shlex.split(line)) for line in commands)


def is_for_home(home: Home, words: list[str]) -> bool:
    """Whether a command line with these words uses this home."""
    named = dict(pairwise(words)).get("--home")
    return (Home.at(named) if named else Home.default()).path == home.path


def list_session_folders(host: Host) -> list[Path]:
    """Return the folders of the host's past sessions, for mining."""
    return [folder] if (folder := host.sessions_folder) and folder.is_dir() else []


def list_memory_folders(host: Host) -> list[Path]:
    """Return the folders of the host's own notes. OpenClaw's are watched by its installer."""
    return sorted(filter(Path.is_dir, host.folder.glob(host.memories))) if host.memories else []
