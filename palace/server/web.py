"""The web process. It serves HTTP and the local models, on sockets that the supervisor opened."""

import asyncio
import gc
import signal
import socket
import sys
from importlib import import_module
from ipaddress import IPv4Address, IPv6Address, ip_address

import uvicorn
from django.conf import settings

from palace import startup


class QuietServer(uvicorn.Server):
    async def main_loop(self) -> None:
        """Wait for the signal to stop. Uvicorn's own loop would wake ten times a second."""
        is_stopping = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, is_stopping.set)
        if not self.should_exit:
            await is_stopping.wait()


def main(http: str, models: str) -> None:
    try:
        startup.load_django()
        import_module(settings.ROOT_URLCONF)
        # Before any hook is answered, or Codex would begin its first turn without the tools.
        import_module("palace.mcp.server")
    finally:  # a fault in the settings is for the supervisor to report, which then ends this
        if not sys.stdin.readline():
            sys.exit("The supervisor ended before the database was ready.")
    from memories.providers import embedders

    listener = socket.socket(fileno=int(http))
    _allow_host(ip_address(listener.getsockname()[0]))
    embedders.serve_models(socket.socket(fileno=int(models)))
    config = uvicorn.Config(
        "palace.asgi:application",
        lifespan="on",
        ws="none",  # or it would load any WebSocket library that happens to be installed
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=3,
    )
    config.load()
    gc.freeze()  # otherwise the collector would scan all of Django in the middle of a search
    gc.set_threshold(20_000)
    QuietServer(config).run([listener])


def _allow_host(address: IPv4Address | IPv6Address) -> None:
    """Accept the bound address as a Host, since local commands and health checks use it."""
    if not address.is_unspecified:
        settings.ALLOWED_HOSTS.append(f"[{address}]" if address.version == 6 else str(address))


if __name__ == "__main__":
    main(*sys.argv[1:])
