"""`palace mcp`: relay MCP messages between standard input and output and the server's /mcp.

The server is started if need be. Since it does the work, a session is ready at once, and all
sessions share one copy of the embedding model.
"""

import json
import os
import sys
import threading
import time
from typing import Any
from urllib.parse import quote, urlencode

from memories.errors import InvalidInput, PalaceError, Unavailable
from palace.local.config import Config, parse_flags
from palace.local.home import Home
from palace.local.server import ensure_server, read_last_error, send_request

TOOL_SETS = ("palace", "core", "mempalace")
RESULTS = ("both", "text")  # whether a tool's result comes as text and data, or as text alone
START_SECONDS = 30
CALL_SECONDS = 600  # the first search may wait for a model to be downloaded
PARSE_ERROR, INVALID_REQUEST, INTERNAL_ERROR = -32700, -32600, -32603
_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"


def serve_mcp(arguments: list[str]) -> None:
    """Answer each line of standard input in a thread of its own, until the input ends."""
    query = parse_flags(arguments, "tools", "results", "wing", "persona")
    if query.setdefault("tools", TOOL_SETS[0]) not in TOOL_SETS:
        raise InvalidInput(f"--tools is {query['tools']!r}. Use one of {', '.join(TOOL_SETS)}.")
    if query.get("results", RESULTS[0]) not in RESULTS:
        raise InvalidInput(f"--results is {query['results']!r}. Use {' or '.join(RESULTS)}.")
    query.pop("home", None)
    config = Config(Home.current().create())
    if config.is_disabled:
        query["disabled"] = "1"
    if not config.wants_recall:
        query["no_recall"] = "1"
    relay = _Relay(Home.current(), urlencode({**query, "folder": os.getcwd()}, errors="replace"))
    calls: list[threading.Thread] = []
    for line in sys.stdin.buffer:
        if line.strip():
            calls = [
                *filter(threading.Thread.is_alive, calls),
                threading.Thread(target=relay.answer, args=[line], daemon=True),
            ]
            calls[-1].start()
    for call in calls:
        call.join()


class _Relay:
    def __init__(self, home: Home, query: str) -> None:
        self._home, self._path = home, f"/mcp?{query}"
        self._protocol_version = ""
        self._writing = threading.Lock()

    def answer(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            return self._write_error(None, PARSE_ERROR, "This line is not JSON.")
        if not isinstance(message, dict):
            return self._write_error(None, INVALID_REQUEST, "Send one JSON object a line.")
        # The server keeps no sessions, so it has no use for notifications or replies.
        if "id" not in message or "method" not in message:
            return None
        try:
            reply = json.loads(self._post(message, line))
        except (PalaceError, OSError, ValueError) as error:
            return self._write_error(message["id"], INTERNAL_ERROR, str(error))
        if "jsonrpc" not in reply:  # the server refused the request before it reached MCP
            return self._write_error(message["id"], INTERNAL_ERROR, reply["error"]["message"])
        if message["method"] == "initialize":
            self._protocol_version = reply.get("result", {}).get("protocolVersion", "")
        return self._write(reply | {"id": message["id"]})

    def _post(self, message: dict[str, Any], body: bytes) -> bytes:
        deadline = time.monotonic() + START_SECONDS
        while True:
            server = ensure_server(self._home, deadline - time.monotonic())
            secret = Config(self._home).get("PALACE_TOKEN") or server.secrets["agent"]
            headers = {"Authorization": f"Bearer {secret}", **self._build_headers(message)}
            try:
                return send_request(server.url, "POST", self._path, body, headers, CALL_SECONDS)[1]
            except ConnectionRefusedError:  # the server is stopping; nothing was sent, so retry
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
            except OSError:
                cause = read_last_error(self._home) or "The call may or may not have taken effect."
                raise Unavailable(f"Palace's server stopped before it answered. {cause}") from None

    def _build_headers(self, message: dict[str, Any]) -> dict[str, str]:
        """Repeat the version, method and tool name in headers, as newer MCP over HTTP demands."""
        parameters = message["params"] if isinstance(message.get("params"), dict) else {}
        meta = parameters["_meta"] if isinstance(parameters.get("_meta"), dict) else {}
        headers = {
            "MCP-Protocol-Version": meta.get(_VERSION_KEY, self._protocol_version),
            "Mcp-Method": message["method"],
            "Mcp-Name": parameters.get("name"),
        }
        plain = {
            name: quote(str(value), errors="replace") for name, value in headers.items() if value
        }
        return {"Accept": "application/json, text/event-stream", **plain}

    def _write_error(self, id: Any, code: int, message: str) -> None:
        self._write({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})

    def _write(self, message: dict[str, Any]) -> None:
        with self._writing:
            print(json.dumps(message), flush=True)
