"""Running an operation for the command line, which is the owner."""

import http.client
import json
from typing import Any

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


def post_to_server(path: str, body: dict[str, Any]) -> dict[str, Any] | None:
    """Through the running server, which saves loading Django and the model. None without one."""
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
        link.request("POST", f"/api/v1{path}", json.dumps(body), headers)
        reply = json.load(link.getresponse())
    except (OSError, http.client.HTTPException):  # it is just stopping
        return None
    finally:
        link.close()
    if "error" in reply:
        raise PalaceError(reply["error"]["message"])
    return reply
