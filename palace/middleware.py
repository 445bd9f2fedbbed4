from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.middleware.locale import LocaleMiddleware
from django.utils import translation

from palace.api.errors import error_response

Handler = Callable[[HttpRequest], HttpResponse]
# The admin's theme and the graphs compile expressions and set styles. No inline script may run.
CONTENT_POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)


def check_host_and_origin(get_response: Handler) -> Handler:
    """Listening on loopback does not keep out a web page that the owner's browser is showing."""

    def middleware(request: HttpRequest) -> HttpResponse:
        try:
            own = f"{request.scheme}://{request.get_host()}"
        except DisallowedHost:
            message = "This Host is not allowed. Use 127.0.0.1, or add it to PALACE_ALLOWED_HOSTS."
            return error_response(400, "bad_host", message)
        if request.headers.get("Origin", own) not in (own, *settings.CSRF_TRUSTED_ORIGINS):
            message = "This Origin is not allowed. Add it to PALACE_TRUSTED_ORIGINS if it is yours."
            return error_response(403, "bad_origin", message)
        return get_response(request)

    return middleware


def console_only(get_response: Handler) -> Handler:
    """The console follows the browser's language, and has a content policy. The API has neither."""
    localised = LocaleMiddleware(get_response)

    def middleware(request: HttpRequest) -> Any:
        if not request.path.startswith("/admin/"):
            return get_response(request)
        with translation.override(settings.LANGUAGE_CODE):  # as this thread will serve agents too
            response: Any = localised(request)
        response.headers.setdefault("Content-Security-Policy", CONTENT_POLICY)
        return response

    return middleware
