"""HTTP requests to the addresses that the owner has configured."""

import ipaddress
import urllib.request
from contextlib import suppress
from datetime import UTC, timedelta
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from django.utils import timezone

if TYPE_CHECKING:
    import httpx2

CONNECT_SECONDS = 3
SHORTEST_DELAY, LONGEST_DELAY = timedelta(seconds=1), timedelta(days=1)


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def client_for(url: str, seconds: float) -> "httpx2.Client":
    """It follows no redirect, and uses no proxy for loopback."""
    import httpx2

    # From the environment alone: asking macOS for its proxies crashes a forked worker.
    proxies, parts = urllib.request.getproxies_environment(), urlsplit(url)
    is_direct = is_loopback(url) or urllib.request.proxy_bypass_environment(parts.netloc, proxies)  # type: ignore[attr-defined]
    return httpx2.Client(
        proxy=None if is_direct else proxies.get(parts.scheme) or proxies.get("all"),
        verify=httpx2.create_ssl_context() if parts.scheme == "https" else True,
        timeout=httpx2.Timeout(seconds, connect=CONNECT_SECONDS),
        trust_env=False,
    )


def retry_after(header: str) -> timedelta | None:
    """Retry-After holds seconds, or a date."""
    delay = None
    with suppress(ValueError, OverflowError):
        if header.strip().replace(".", "", 1).isdecimal():
            delay = timedelta(seconds=min(float(header), LONGEST_DELAY.total_seconds()))
        else:
            until = parsedate_to_datetime(header)
            delay = until.replace(tzinfo=until.tzinfo or UTC) - timezone.now()
    return None if delay is None else min(max(delay, SHORTEST_DELAY), LONGEST_DELAY)
