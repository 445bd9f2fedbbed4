"""Refusing a request that is too large, before Django spools all of it to disk."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from memories import limits
from memories.errors import TooLarge

Application = Callable[[Any, Any, Any], Awaitable[None]]
LINGER_SECONDS = 2


def limit_body(application: Application) -> Application:
    async def limited(scope: Any, receive: Any, send: Any) -> None:
        received = 0

        async def counted() -> Any:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limits.REQUEST_BYTES:
                raise TooLarge
            return message

        declared = int(dict(scope.get("headers", ())).get(b"content-length", 0))
        if declared <= limits.REQUEST_BYTES:
            with suppress(TooLarge):
                return await application(scope, counted, send)
        return await _refuse(receive, send)

    return limited


async def _refuse(receive: Any, send: Any) -> None:
    megabytes = limits.REQUEST_BYTES // limits.MEGABYTE
    message = f"A request may have at most {megabytes} MB. Send it in several parts."
    body = json.dumps({"error": {"code": TooLarge.code, "message": message}}).encode()
    headers = [
        (b"content-type", b"application/json"),
        (b"content-length", b"%d" % len(body)),
        (b"connection", b"close"),
    ]
    await send({"type": "http.response.start", "status": TooLarge.status, "headers": headers})
    await send({"type": "http.response.body", "body": body, "more_body": True})
    # A client that is cut off while it is still sending never reads the reply.
    with suppress(TimeoutError):
        async with asyncio.timeout(LINGER_SECONDS):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})
