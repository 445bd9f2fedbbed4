"""Receiving a request whole before it takes a thread, and refusing one that is too large."""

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
        if scope["type"] != "http":
            return await application(scope, receive, send)
        headers = scope["headers"]
        if int(dict(headers).get(b"content-length", 0)) > limits.REQUEST_BYTES:
            return await _refuse(receive, send)

        body, more = bytearray(), True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > limits.REQUEST_BYTES:
                return await _refuse(receive, send, unread=more)

        async def whole() -> Any:
            return {"type": "http.request", "body": bytes(body)}

        # A chunked request names no length, and Django would take it for empty.
        others = [header for header in headers if header[0] != b"content-length"]
        sized = {**scope, "headers": [*others, (b"content-length", b"%d" % len(body))]}
        return await application(sized, whole, send)

    return limited


async def _refuse(receive: Any, send: Any, *, unread: bool = True) -> None:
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
            while unread:
                unread = (await receive()).get("more_body", False)
    await send({"type": "http.response.body"})
