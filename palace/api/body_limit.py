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
UPLOAD_PATHS = ("/api/v1/documents", "/admin/memories/source/add/")
UPLOAD_BYTES = limits.RECORDING_BYTES + limits.MEGABYTE  # with the form around it

_MOST = f"at most {limits.REQUEST_BYTES // limits.MEGABYTE} MB"
_LARGE_REQUEST = f"A request may have {_MOST}. Send it in several parts."
_UNSIZED_UPLOAD = f"An upload with no Content-Length may have {_MOST}. Send that header."
_LARGE_UPLOAD = (
    f"An upload may have at most {limits.RECORDING_BYTES // limits.MEGABYTE:,} MB. Split it."
)


def limit_body(application: Application) -> Application:
    async def limited(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            return await application(scope, receive, send)
        headers = scope["headers"]
        length = int(dict(headers).get(b"content-length", 0))
        is_upload = scope["path"] in UPLOAD_PATHS
        if length > (UPLOAD_BYTES if is_upload else limits.REQUEST_BYTES):
            return await _refuse(receive, send, _LARGE_UPLOAD if is_upload else _LARGE_REQUEST)
        if is_upload and length > limits.REQUEST_BYTES:  # Django writes it to disk as it comes
            return await application(scope, receive, send)

        body, more = bytearray(), True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > limits.REQUEST_BYTES:
                cause = _UNSIZED_UPLOAD if is_upload else _LARGE_REQUEST
                return await _refuse(receive, send, cause, unread=more)

        async def whole() -> Any:
            return {"type": "http.request", "body": bytes(body)}

        # A chunked request names no length, and Django would take it for empty.
        others = [header for header in headers if header[0] != b"content-length"]
        sized = {**scope, "headers": [*others, (b"content-length", b"%d" % len(body))]}
        return await application(sized, whole, send)

    return limited


async def _refuse(receive: Any, send: Any, message: str, *, unread: bool = True) -> None:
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
