"""The hosts that are connected, and whether they really run Palace."""

from datetime import UTC, datetime
from typing import NamedTuple

from django.conf import settings
from django.utils.translation import gettext as _

from memories.errors import InvalidInput
from palace.hosts.install import survey
from palace.local.heard import read_heard
from palace.local.home import Home
from palace.local.hosts import CODEX, GEMINI, HOSTS, Host


class ConnectedHost(NamedTuple):
    name: str
    title: str
    last_heard_at: datetime | None
    advice: str  # empty unless the host was never heard from


def list_connected_hosts() -> list[ConnectedHost]:
    """Return the hosts whose user settings name this palace, and any other that was heard from,
    such as one that is connected for a single project."""
    home, connected = Home(settings.PALACE_HOME), []
    for host in HOSTS.values():
        if seconds := read_heard(home, host.name):
            heard_at = datetime.fromtimestamp(seconds, UTC)
            connected.append(ConnectedHost(host.name, host.title, heard_at, ""))
        elif is_in_user_settings(host):
            connected.append(ConnectedHost(host.name, host.title, None, advice_for(host)))
    return connected


def advice_for(host: Host) -> str:
    """Say what to do about a host that does not run Palace."""
    if host is CODEX:
        return _("Start Codex, and trust Palace's hooks in /hooks. Until then it skips them.")
    if host is GEMINI:
        return _("Start Gemini CLI in a folder that it trusts.")
    advice = _("Restart %(host)s and start a session. If that fails, run `%(command)s` again.")
    return advice % {"host": host.title, "command": f"palace install {host.name}"}


def is_in_user_settings(host: Host) -> bool:
    try:
        return survey.is_connected(host, Home(settings.PALACE_HOME))
    except (InvalidInput, ValueError, OSError):  # the doctor reports settings that are broken
        return False
