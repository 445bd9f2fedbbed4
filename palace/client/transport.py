"""The part of the Python client that is not generated: sending requests and reading replies."""

import http.client
import json
import re
import secrets
import urllib.error
import urllib.request
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlencode, urlsplit

BLOCK_BYTES = 2**16
_THIS_MACHINE = re.compile(r"localhost|::1|127(\.\d+){3}")


class ApiError(Exception):
    """The server refused a request, with an HTTP `status` and a `code` such as `not_found`.

    If the server could not be reached, `status` is 0 and `code` is `unavailable`.
    """

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code


class Transport:
    """The base class of `Palace`, whose generated methods all use `_call`."""

    def __init__(self, url: str, token: str, *, timeout: float = 120) -> None:
        if urlsplit(url).scheme not in ("http", "https"):
            raise ValueError(f"{url!r} is not an HTTP address such as http://127.0.0.1:8319.")
        self._base, self._token, self._timeout = f"{url.rstrip('/')}/api/v1", token, timeout
        is_here = _THIS_MACHINE.fullmatch(urlsplit(url).hostname or "")
        self._opener = _build_opener(is_direct=bool(is_here))

    @classmethod
    def local(cls, role: str = "agent") -> Self:
        """Connect to the server of PALACE_HOME, and start that server if need be.

        The client needs no token, and works until the server stops.
        """
        # Imported late, so that a client of a remote Palace also runs without POSIX.
        try:
            from palace.local.home import Home
            from palace.local.server import ensure_server
        except ModuleNotFoundError as error:
            raise RuntimeError(
                "Palace.local() needs the whole application. With the client alone, run "
                "`palace serve` and `palace token create NAME --role host`, and call "
                "Palace(url, token)."
            ) from error

        server = ensure_server(Home.current(), seconds=30)
        client = cls(server.url, server.secrets[role])
        client._opener = _build_opener(is_direct=True)  # no proxy, whatever the server's address
        return client

    def every(self, page: Mapping[str, Any]) -> Iterator[Any]:
        """Yield the rows of a list's page, and then those of every following page."""
        yield from page["results"]
        while following := page["next"]:
            address = urlsplit(following)
            page = self._send("GET", f"{address.path.partition('/api/v1')[2]}?{address.query}")
            yield from page["results"]

    def _call(
        self,
        method: str,
        route: str,
        arguments: dict[str, Any],
        raw: bool = False,
        upload: bool = False,
    ) -> Any:
        """Send a method's `locals()` in the path, query or body.

        With `raw`, return bytes. With `upload`, send the content of the argument `file`.
        """
        fields = {
            name: value for name, value in arguments.items() if value is not None and name != "self"
        }
        key = fields.pop("idempotency_key", "")
        headers = {"Idempotency-Key": key} if key else {}
        in_path = {
            name: quote(fields.pop(name), safe="")
            for name in list(fields)
            if f"{{{name}}}" in route
        }
        path = route.format(**in_path)
        if upload:
            form = _UploadForm(Path(fields.pop("file")), fields)
            return self._send(method, path, form, headers | form.headers)
        if method != "GET":
            return self._send(method, path, json.dumps(fields).encode(), headers)
        flat = {
            name: ",".join(value) if isinstance(value, list) else value
            for name, value in fields.items()
        }
        return self._send(method, f"{path}?{urlencode(flat)}", raw=raw)

    def _send(
        self,
        method: str,
        path: str,
        body: Iterable[bytes] | bytes | None = None,
        headers: Mapping[str, str] | None = None,
        raw: bool = False,
    ) -> Any:
        usual = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        headers = {**usual, **(headers or {})}
        request = urllib.request.Request(self._base + path, body, headers, method=method)  # noqa: S310
        try:
            with self._opener.open(request, timeout=self._timeout) as reply:
                return reply.read() if raw else json.load(reply)
        except urllib.error.HTTPError as refusal:
            error = {"code": "failed", "message": f"The server answered {refusal.code}."}
            with refusal, suppress(ValueError, KeyError, TypeError):
                error = json.load(refusal)["error"]
            raise ApiError(refusal.code, error["code"], error["message"]) from None
        except (OSError, http.client.HTTPException) as error:
            raise ApiError(0, "unavailable", f"Cannot reach {self._base}: {error}") from error


class _UploadForm:
    """A multipart body that streams its file from disk."""

    def __init__(self, file: Path, fields: Mapping[str, object]) -> None:
        boundary = secrets.token_hex(16)
        opening = f"--{boundary}\r\nContent-Disposition: form-data; name="
        parts = [f'{opening}"{name}"\r\n\r\n{value}\r\n' for name, value in fields.items()]
        parts.append(
            f"{opening}\"file\"; filename*=UTF-8''{quote(file.name, errors='replace')}\r\n\r\n"
        )
        self._file = file
        self._head, self._tail = "".join(parts).encode(), f"\r\n--{boundary}--\r\n".encode()
        self.headers = {
            "Content-Type": f"multipart/form-data; boundary={boundary}",
            "Content-Length": str(len(self._head) + file.stat().st_size + len(self._tail)),
        }

    def __iter__(self) -> Iterator[bytes]:
        yield self._head
        with self._file.open("rb") as content:
            yield from iter(lambda: content.read(BLOCK_BYTES), b"")
        yield self._tail


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        """Follow no redirect, as it could take the token to another host."""


def _build_opener(*, is_direct: bool) -> urllib.request.OpenerDirector:
    proxies = urllib.request.ProxyHandler({} if is_direct else None)
    return urllib.request.build_opener(proxies, _NoRedirects)
