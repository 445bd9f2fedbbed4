"""Running an operation for the command line, which is the owner."""

import http.client
import json
from typing import Any
from urllib.parse import urlencode

from memories.errors import PalaceError
from palace import startup
from palace.home import Home
from palace.server import record

TIMEOUT_SECONDS = 120


def call(operation: str, **arguments: Any) -> dict[str, Any]:
    """In this process."""
    startup.prepare()
    from memories.callers import COMMAND_LINE
    from palace.invoke import invoke

    return invoke(operation, COMMAND_LINE, arguments)


def call_for_all(operation: str) -> list[dict[str, Any]]:
    page = call(operation)
    rows = list(page["results"])
    while page["next"]:
        page = call(operation, cursor=page["next"])
        rows += page["results"]
    return sorted(rows, key=lambda row: row["name"].casefold())


def ask(operation: str, route: str, **arguments: Any) -> dict[str, Any]:
    """Through the server if it is running, which saves loading Django and the model."""
    given = {name: value for name, value in arguments.items() if value is not None}
    method, path = route.split()
    return _from_server(method, path, given) or call(operation, **given)


def _from_server(method: str, path: str, arguments: dict[str, Any]) -> dict[str, Any] | None:
    if not (server := record.running(Home.current())):
        return None
    # http.client, unlike urllib, never goes through a proxy.
    link = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=TIMEOUT_SECONDS)
    headers = {
        "Host": "localhost",
        "Authorization": f"Bearer {server.secret}",
        "Content-Type": "application/json",
    }
    try:
        if method == "GET":
            link.request(
                method, f"/api/v1{path}?{urlencode(arguments, errors='replace')}", None, headers
            )
        else:
            link.request(method, f"/api/v1{path}", json.dumps(arguments), headers)
        reply = json.load(link.getresponse())
    except (OSError, http.client.HTTPException):  # it is just stopping
        return None
    finally:
        link.close()
    if "error" in reply:
        raise PalaceError(reply["error"]["message"])
    return reply
