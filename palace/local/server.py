"""Finding a home's server, starting it in the background, and sending it a request."""

import _socket  # importing the `socket` wrapper would take a twentieth of a hook's time
import fcntl
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import TextIOBase

from memories.errors import Conflict, Unavailable
from palace import __version__
from palace.local.home import Home, write_private

SECONDS_BETWEEN_STARTS = 5  # if the last one has failed
# A new server publishes its record, and then starts the database and loads its code. Requests wait
# in its socket meanwhile.
WARMING_UP_SECONDS = 60
FAILING_SECONDS = 600  # for this long, a start that failed is expected to fail again
# A host such as Copilot CLI kills all descendants of `palace mcp` when it ends. So the server is
# started by this program, which prints the server's process id and leaves it an orphan.
_LAUNCHER = """
import subprocess, sys
print(subprocess.Popen(sys.argv[1:], stdout=sys.stderr, start_new_session=True).pid)
"""


class ServerRecord:
    """What a running server publishes in `run/server.json`.

    Other versions of Palace read that file too, so a field may be added but never changed.
    """

    def __init__(
        self,
        pid: int,
        url: str,
        secrets: dict[str, str],
        version: str = __version__,
        is_detached: bool = False,
        is_starting: bool = False,
        **newer_fields: object,
    ) -> None:
        self.pid, self.version = pid, version
        self.url = url  # empty if the server runs only workers
        self.secrets = secrets  # a token for each role, valid until this server stops
        self.is_detached = is_detached  # true if a hook or `palace mcp` started the server
        self.is_starting = is_starting  # true until it has checked or upgraded the database

    @property
    def is_outdated(self) -> bool:
        """Whether to replace the server with this newer Palace. A foreground one is left alone."""
        return self.is_detached and _parse_version(self.version) < _parse_version(__version__)


def find_server(home: Home) -> ServerRecord | None:
    """Return the record of the home's server, even of a server that runs only workers.

    The record counts only while its lock is held, as the kernel frees a lock even after a SIGKILL.
    """
    with suppress(OSError, ValueError, TypeError), (home.run / "serve.lock").open() as lock:
        if not _try_lock(lock, fcntl.LOCK_SH):
            fields = json.loads((home.run / "server.json").read_bytes())
            return ServerRecord(**fields)
    return None


def find_web_server(home: Home) -> ServerRecord | None:
    """Return the record of the home's server, if that server takes HTTP requests."""
    server = find_server(home)
    return server if server and server.url else None


def find_up_to_date_server(home: Home) -> ServerRecord | None:
    """Return the server that takes HTTP requests, unless this Palace should replace it."""
    server = find_web_server(home)
    return None if server and server.is_outdated else server


def ensure_server(home: Home, seconds: float) -> ServerRecord:
    """Return the home's server. If there is none, start one and wait up to `seconds` for it."""
    deadline = time.monotonic() + seconds
    while not (server := find_up_to_date_server(home)):
        if time.monotonic() > deadline:
            raise Unavailable(f"Palace's server did not start. {read_last_error(home)}".strip())
        start_in_background(home)
        time.sleep(0.05)
    return server


def wait_for_record(home: Home) -> ServerRecord | None:
    """Wait for the server that was last started in the background. Return None if it gave up."""
    while not (server := find_up_to_date_server(home)):
        with home.last_start.open("a+") as last_start:
            # The launcher holds the lock until it has written the process id.
            if _try_lock(last_start, fcntl.LOCK_SH) and not _is_running(last_start):
                return find_up_to_date_server(home)
        time.sleep(0.05)
    return server


def is_warming_up(home: Home) -> bool:
    return _was_written_within(home.run / "server.json", WARMING_UP_SECONDS)


def has_just_failed(home: Home) -> bool:
    return _was_written_within(home.failed_start, FAILING_SECONDS)


def start_in_background(home: Home) -> None:
    """Start a detached server without waiting for it, unless one was started a moment ago."""
    import subprocess

    home.create()
    with home.last_start.open("a+") as last_start:
        if not _try_lock(last_start, fcntl.LOCK_EX):
            return
        status = os.fstat(last_start.fileno())
        # On a busy machine, a second start would only hinder the first.
        is_under_way = not find_server(home) and _is_running(last_start)
        pause = WARMING_UP_SECONDS if is_under_way else SECONDS_BETWEEN_STARTS
        if status.st_size and 0 <= time.time() - status.st_mtime < pause:
            return
        last_start.truncate(0)
        with (home.logs / "serve.log").open("w") as log:
            server = [sys.executable, "-P", "-m", "palace", "serve", "--detached"]
            subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _LAUNCHER, *server],
                env={**os.environ, "PALACE_HOME": str(home.path)},
                cwd=home.path,
                stdin=subprocess.DEVNULL,
                stdout=last_start,
                stderr=log,
                start_new_session=True,
            )


def read_last_error(home: Home) -> str:
    """Return the error that ends a detached server's log, or "" if the log ends otherwise."""
    try:
        lines = (home.logs / "serve.log").read_text(errors="replace").splitlines()
    except OSError:
        return ""
    return next((line for line in lines[-1:] if line.startswith("palace: ")), "")


@contextmanager
def hold_server_lock(home: Home) -> Iterator[None]:
    """Hold the lock that only one server of a home can have, or raise Conflict."""
    with (home.run / "serve.lock").open("a") as lock:
        deadline = time.monotonic() + 1  # whoever looks for the server holds it for an instant
        while not _try_lock(lock, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                where = f" at {other.url}" if (other := find_web_server(home)) else ""
                raise Conflict(f"Palace is already running{where}. `palace stop` stops it.")
            time.sleep(0.05)
        (home.run / "server.json").unlink(missing_ok=True)
        try:
            yield
        finally:
            (home.run / "server.json").unlink(missing_ok=True)


def publish_record(home: Home, record: ServerRecord) -> None:
    write_private(home.run / "server.json", json.dumps(vars(record)))


def send_request(
    url: str, method: str, path: str, body: bytes, headers: dict[str, str], timeout: float
) -> tuple[int, bytes]:
    """Send an HTTP request, never through a proxy, and return the reply's status and body.

    Raises OSError if the connection is refused, times out or is cut off.
    """
    host, _, port = url.removeprefix("http://").rpartition(":")
    head = {"Host": "localhost", "Content-Type": "application/json", **headers}
    lines = (
        f"{name}: {value}\r\n" for name, value in {**head, "Content-Length": len(body)}.items()
    )
    # HTTP/1.0, so that the reply is not chunked and ends with the connection.
    message = f"{method} {path} HTTP/1.0\r\n{''.join(lines)}\r\n".encode() + body
    link = _socket.socket(_socket.AF_INET6 if ":" in host else _socket.AF_INET)
    try:
        link.settimeout(timeout)
        link.connect((host.strip("[]").encode(), int(port)))  # as bytes, it needs no IDNA codec
        link.sendall(message)
        reply = b"".join(iter(lambda: link.recv(1 << 16), b""))
    finally:
        link.close()
    status, _, content = reply.partition(b"\r\n\r\n")
    if not status.startswith(b"HTTP/"):
        raise ConnectionResetError(0, "The server closed the connection")
    return int(status[9:12]), content


def _was_written_within(file: "os.PathLike[str]", seconds: float) -> bool:
    with suppress(OSError):
        return time.time() - os.stat(file).st_mtime < seconds
    return False


def _is_running(last_start: TextIOBase) -> bool:
    """Whether the process lives. In a container, one that has ended may stay listed for ever."""
    import psutil

    last_start.seek(0)
    with suppress(ValueError, psutil.Error):
        return psutil.Process(int(last_start.read())).status() != psutil.STATUS_ZOMBIE
    return False


def _try_lock(file: TextIOBase, kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _parse_version(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdecimal()]
