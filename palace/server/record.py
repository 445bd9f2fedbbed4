"""How other commands find a home's running server. Standard library only."""

import fcntl
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from typing import IO

from memories.errors import Conflict
from palace.home import Home, write_private


@dataclass(frozen=True)
class Record:
    pid: int
    url: str
    secret: str  # lets the local command line in as the owner, for this run only


def running(home: Home) -> Record | None:
    """The lock says whether the record is alive: the kernel frees it even after a SIGKILL."""
    with suppress(OSError, ValueError), (home.run / "serve.lock").open() as lock:
        if not _try_lock(lock, fcntl.LOCK_SH):
            return Record(**json.loads((home.run / "server.json").read_bytes()))
    return None


@contextmanager
def exclusively(home: Home) -> Iterator[None]:
    """Be this home's one server."""
    with (home.run / "serve.lock").open("a") as lock:
        deadline = time.monotonic() + 1  # `running` holds it for an instant
        while not _try_lock(lock, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                where = f" at {other.url}" if (other := running(home)) else ""
                raise Conflict(f"Palace is already running{where}. `palace stop` stops it.")
            time.sleep(0.05)
        (home.run / "server.json").unlink(missing_ok=True)
        try:
            yield
        finally:
            (home.run / "server.json").unlink(missing_ok=True)


def publish(home: Home, record: Record) -> None:
    write_private(home.run / "server.json", json.dumps(asdict(record)))


def _try_lock(file: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
