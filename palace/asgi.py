"""The ASGI application: console, REST API and MCP."""

# ruff: noqa: E402
from palace import startup

startup.load_django()

import asyncio
import time
from concurrent.futures import Executor
from contextlib import suppress
from typing import Any

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.utils.module_loading import import_string

from memories.providers import embedders
from palace.api.middleware import limit_body
from palace.local.home import Home

embedders.warm_up()


class _McpOnDemand:
    """The /mcp endpoint, loaded at its first request. A hook need not wait a second for its SDK."""

    def __init__(self, threads: Executor) -> None:
        self._threads = threads
        self._running: asyncio.Task[None] | None = None

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if not self._running:
            self._endpoint = asyncio.get_running_loop().create_future()
            self._running = asyncio.create_task(self._run())
        if not self._endpoint.done():
            await asyncio.wait([self._endpoint, self._running], return_when=asyncio.FIRST_COMPLETED)
        if self._running.done():
            self._running.result()  # raises the reason why it could not be loaded
        await self._endpoint.result()(scope, receive, send)

    async def _run(self) -> None:
        build = await asyncio.to_thread(import_string, "palace.mcp.server.Endpoint")
        endpoint = build(self._threads)
        async with endpoint.lifespan(None):
            self._endpoint.set_result(endpoint)
            await asyncio.Event().wait()  # until the server stops


class _Application:
    def __init__(self) -> None:
        # Every view is synchronous. Django's own ASGI handler would give each request a new thread,
        # and so a new connection. These threads stay, and keep their prepared statements.
        self._django: Any = WSGIMiddleware(get_wsgi_application(), workers=16)  # type: ignore[arg-type]
        self._mcp = _McpOnDemand(self._django.executor)
        self._last_touched = 0.0

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        # The supervisor tells from this file's time whether the server is idle.
        if scope["path"] != "/healthz" and abs(time.time() - self._last_touched) > 1:
            self._last_touched = time.time()
            with suppress(OSError):
                Home(settings.PALACE_HOME).last_request.touch()
        is_mcp = scope["type"] == "http" and scope["path"] in ("/mcp", "/mcp/")
        await (self._mcp if is_mcp else self._django)(scope, receive, send)


application = limit_body(_Application())
