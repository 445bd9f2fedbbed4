"""Checking that the connected hosts run Palace. One that skips its hooks does not say so."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from django.utils.translation import gettext as _

from palace.doctor.findings import Finding, note
from palace.hosts.connected import advice_for, is_in_user_settings, list_connected_hosts
from palace.hosts.install import survey
from palace.local.hosts import HOSTS, Host

# A long turn goes on writing to its log, with no hook in between.
TURN_SECONDS = 24 * 3600


def check_silence() -> Iterator[Finding]:
    for each in list_connected_hosts():
        host, heard_at = HOSTS[each.name], each.last_heard_at
        if _was_used_since(host, heard_at.timestamp() + TURN_SECONDS if heard_at else 0):
            problem = _("%s has been used, but did not run Palace's hooks.")
            yield Finding(problem % host.title, advice_for(host))
        elif not heard_at:
            yield note(_("%s has not been heard from yet.") % host.title, each.advice)


def _was_used_since(host: Host, seconds: float) -> bool:
    """Sessions count only if the host's hooks and this version of Palace were in place for them."""
    if not (host.user_hooks and is_in_user_settings(host)):
        return False
    installed_at = Path(__file__).stat().st_ctime  # uv links files, which keep their older mtime
    since = max(seconds, _changed_at(host.user_hooks_file()), installed_at)
    return any(
        _changed_at(log) > since
        for folder in survey.list_session_folders(host)
        for log in folder.rglob("*.jsonl")
    )


def _changed_at(file: Path) -> float:
    with suppress(OSError):
        return file.stat().st_mtime
    return 0
