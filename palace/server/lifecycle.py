"""`palace serve` and `palace stop`: starting and stopping all the processes of a home."""

import errno
import os
import secrets
import signal
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from memories.errors import InvalidInput, Unavailable
from palace import startup
from palace.local import processes
from palace.local.config import Config
from palace.local.home import Home, ensure_private_folder
from palace.local.server import ServerRecord, find_server, hold_server_lock, publish_record
from palace.server.children import WebProcess


def serve(
    home: Home, host: str, port: int, *, only: str | None = None, detached: bool = False
) -> None:
    """Run the server until it is stopped. A detached server also stops when it has been idle."""
    if only and not Config(home).get("PALACE_DATABASE_URL"):
        raise InvalidInput(
            "--only is for processes that share a database. Set PALACE_DATABASE_URL, "
            "or leave --only out."
        )
    for stop_signal in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop_signal) != signal.SIG_IGN:  # nohup ignores SIGHUP on purpose
            signal.signal(stop_signal, signal.default_int_handler)
    if other := find_server(home):
        if other.is_outdated or (other.is_detached and not detached):
            processes.end_server(other)
        elif detached:
            return
    with hold_server_lock(home), suppress(KeyboardInterrupt), ExitStack() as stack:
        processes.end_spawned(home)  # a killed server's children may still hold the port
        url, web = "", None
        if only != "workers":
            http = stack.enter_context(_listen(host, port, or_any_port=detached))
            web = WebProcess(home, [http, stack.enter_context(_listen_on_model_socket(home))])
            stack.callback(web.stop)
            web.start()
            url = _local_url(*http.getsockname()[:2])
        role_secrets = {role: secrets.token_hex(32) for role in ("owner", "host", "agent")}
        record = partial(ServerRecord, os.getpid(), url, role_secrets, is_detached=detached)
        publish_record(home, record(is_starting=True))
        startup.prepare()
        publish_record(home, record(is_starting=False))
        if detached and (trouble := startup.unfinished_restore()):
            # Without a server, hooks keep their events, and the home stays empty for a restore.
            raise Unavailable(" ".join(trouble))
        from palace.server.supervisor import Supervisor

        Supervisor(home, url, web, has_workers=only != "web").run(until_idle=detached)


def serve_detached() -> None:
    """Run the server that a hook or `palace mcp` starts."""
    home = Home.current().create()
    serve(home, "127.0.0.1", Config(home).port, detached=True)


def stop(home: Home) -> bool:
    """Stop the server, its children and the database. Return whether anything was running."""
    from palace.database.embedded import EmbeddedDatabase  # late, so that `serve` starts sooner

    if server := find_server(home):
        processes.end_server(server)
    home.last_start.unlink(missing_ok=True)  # so that a hook may start the next one at once
    return any([server, processes.end_spawned(home), EmbeddedDatabase(home).stop()])


def _listen(host: str, port: int, *, or_any_port: bool = False) -> socket.socket:
    """Open the HTTP port here, so that requests wait while the web process restarts."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=512)
    except OSError as error:
        if error.errno == errno.EADDRINUSE and or_any_port:  # clients read it from server.json
            return _listen(host, 0)
        if error.errno == errno.EADDRINUSE:
            cause = (
                f"Port {port} is already in use, perhaps by a palace in another home. "
                "Stop what uses it, or choose another with --port."
            )
        else:
            cause = f"Cannot listen on {host}:{port}: {error.strerror}. Check --host and --port."
        raise Unavailable(cause) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _listen_on_model_socket(home: Home) -> Iterator[socket.socket]:
    ensure_private_folder(home.model_socket.parent)
    home.model_socket.unlink(missing_ok=True)
    with socket.create_server(str(home.model_socket), family=socket.AF_UNIX) as listener:
        try:
            yield listener
        finally:
            home.model_socket.unlink(missing_ok=True)
            with suppress(OSError):  # fails for the home's own folder, which must stay
                home.model_socket.parent.rmdir()


def _local_url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)  # noqa: S104
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
