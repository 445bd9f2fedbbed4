"""What HTTP requests pass through: the Host and Origin checks, console headers, size limits."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port, validate_host
from django.middleware.locale import LocaleMiddleware
from django.utils import translation

from memories import limits
from memories.errors import Forbidden, InvalidInput, PalaceError, TooLarge
from palace.api.errors import error_response

Handler = Callable[[HttpRequest], HttpResponse]
Application = Callable[[Any, Any, Any], Awaitable[None]]

# The admin's theme compiles expressions and sets styles. No inline script may run.
CONTENT_POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)

DRAIN_SECONDS = 2  # how long the rest of a refused body is read and discarded
UPLOAD_PATHS = ("/api/v1/documents", "/admin/memories/source/add/")
UPLOAD_BYTES = limits.RECORDING_BYTES + limits.MEGABYTE  # the file and its multipart form
_REQUEST_LIMIT = f"at most {limits.REQUEST_BYTES // limits.MEGABYTE} MB"
_LARGE_REQUEST = f"A request may have {_REQUEST_LIMIT}. Send it in several parts."
_UNSIZED_UPLOAD = f"An upload with no Content-Length may have {_REQUEST_LIMIT}. Send that header."
_LARGE_UPLOAD = (
    f"An upload may have at most {limits.RECORDING_BYTES // limits.MEGABYTE:,} MB. Split it."
)


class BadHost(InvalidInput):
    code = "bad_host"


class BadOrigin(Forbidden):
    code = "bad_origin"


def check_host_and_origin(scheme: str, host: str, origin: str | None) -> None:
    """Refuse a request that a web page on another site made the owner's browser send."""
    domain = split_domain_port(host)[0]
    if not (domain and validate_host(domain, settings.ALLOWED_HOSTS)):
        raise BadHost("This Host is not allowed. Use 127.0.0.1, or add it to PALACE_ALLOWED_HOSTS.")
    if origin not in (None, f"{scheme}://{host}", *settings.CSRF_TRUSTED_ORIGINS):
        raise BadOrigin(
            "This Origin is not allowed. Add it to PALACE_TRUSTED_ORIGINS if it is yours."
        )


def guard_host_and_origin(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        host = request.headers.get("Host") or request.META["SERVER_NAME"]
        try:
            check_host_and_origin(request.scheme or "", host, request.headers.get("Origin"))
        except PalaceError as error:
            return error_response(error.status, error.code, str(error))
        return get_response(request)

    return middleware


def console_only(get_response: Handler) -> Handler:
    """Give console pages the browser's language and a content policy. The API gets neither."""
    localised = LocaleMiddleware(get_response)

    def middleware(request: HttpRequest) -> Any:
        if not request.path.startswith("/admin/"):
            return get_response(request)
        # The language is reset afterwards, since this thread also serves agents.
        with translation.override(settings.LANGUAGE_CODE):
            response: Any = localised(request)
        response.headers.setdefault("Content-Security-Policy", CONTENT_POLICY)
        return response

    return middleware


def limit_body(application: Application) -> Application:
    """Wrap an ASGI application so that a body over the size limit is refused with a 413."""

    async def limited(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            return await application(scope, receive, send)
        headers = scope["headers"]
        length = int(dict(headers).get(b"content-length", 0))
        is_upload = scope["path"] in UPLOAD_PATHS
        if length > (UPLOAD_BYTES if is_upload else limits.REQUEST_BYTES):
            return await _refuse_as_too_large(
                receive, send, _LARGE_UPLOAD if is_upload else _LARGE_REQUEST
            )
        if is_upload and length > limits.REQUEST_BYTES:  # Django streams a large upload to disk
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
                return await _refuse_as_too_large(receive, send, cause, unread=more)

        async def receive_whole_body() -> Any:
            return {"type": "http.request", "body": bytes(body)}

        # A chunked request has no Content-Length, so Django would treat its body as empty.
        others = [header for header in headers if header[0] != b"content-length"]
        sized = {**scope, "headers": [*others, (b"content-length", b"%d" % len(body))]}
        return await application(sized, receive_whole_body, send)

    return limited


async def _refuse_as_too_large(
    receive: Any, send: Any, message: str, *, unread: bool = True
) -> None:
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
        async with asyncio.timeout(DRAIN_SECONDS):
            while unread:
                unread = (await receive()).get("more_body", False)
    await send({"type": "http.response.body"})
