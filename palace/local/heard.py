"""When each host last ran Palace. It is the time of an empty file, so it needs no server."""

from contextlib import suppress

from palace.local.home import Home
from palace.local.hosts import HOSTS


def note_heard(home: Home, host: str) -> None:
    if host in HOSTS:
        with suppress(OSError):  # a full disk must not cost the host its memories
            (home.path / "heard").mkdir(exist_ok=True)
            (home.path / "heard" / host).touch()


def read_heard(home: Home, host: str) -> float | None:
    """Return the time in seconds since the epoch, or None if the host was never heard from."""
    with suppress(FileNotFoundError):
        return (home.path / "heard" / host).stat().st_mtime
    return None


def forget_heard(home: Home, host: str) -> None:
    (home.path / "heard" / host).unlink(missing_ok=True)
