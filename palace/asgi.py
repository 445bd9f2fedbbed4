"""The ASGI application: console, REST API and MCP."""

# ruff: noqa: E402
from palace import startup

startup.load_django()

import time
from contextlib import suppress
from typing import Any

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from starlette.routing import Router

from memories.providers import embedders
from palace.api.middleware import limit_body
from palace.local.home import Home
from palace.mcp.server import Endpoint

embedders.warm_up()


class _Application:
    def __init__(self) -> None:
        # Every view is synchronous. Django's own ASGI handler would give each request a new thread,
        # and so a new connection. These threads stay, and keep their prepared statements.
        self._django: Any = WSGIMiddleware(get_wsgi_application(), workers=16)  # type: ignore[arg-type]
        self._mcp = Endpoint(self._django.executor)
        self._lifespan = Router(lifespan=self._mcp.lifespan)
        self._last_touched = 0.0

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] == "lifespan":
            await self._lifespan(scope, receive, send)
            return
        # The supervisor tells from this file's time whether the server is idle.
        if scope["path"] != "/healthz" and abs(time.time() - self._last_touched) > 1:
            self._last_touched = time.time()
            with suppress(OSError):
                Home(settings.PALACE_HOME).last_request.touch()
        is_mcp = scope["type"] == "http" and scope["path"] in ("/mcp", "/mcp/")
        await (self._mcp if is_mcp else self._django)(scope, receive, send)


application = limit_body(_Application())
