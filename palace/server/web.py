"""The web process. It serves HTTP and the local models, on sockets that the supervisor opened."""

import gc
import socket
import sys
from ipaddress import IPv4Address, IPv6Address, ip_address

import uvicorn
from django.conf import settings

from palace import startup


def main(http: str, models: str) -> None:
    startup.load_django()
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
    uvicorn.Server(config).run([listener])


def _allow_host(address: IPv4Address | IPv6Address) -> None:
    """Accept the bound address as a Host, since local commands and health checks use it."""
    if not address.is_unspecified:
        settings.ALLOWED_HOSTS.append(f"[{address}]" if address.version == 6 else str(address))


if __name__ == "__main__":
    main(*sys.argv[1:])
