"""`palace mcp`: relay MCP messages between standard input and output and the server's /mcp.

The server is started if need be. Since it does the work, a session is ready at once, and all
sessions share one copy of the embedding model.
"""

import json
import sys
import threading
import time
from typing import Any
from urllib.parse import quote, urlencode

from memories.errors import InvalidInput, PalaceError, Unavailable
from palace.local.config import Config, parse_flags
from palace.local.heard import note_heard
from palace.local.home import Home
from palace.local.hosts import CODEX, Host
from palace.local.mcp_client import (
    CODEX_STATE,
    Message,
    choose_folder,
    dig,
    find_host,
    find_named_folder,
    stated_in,
)
from palace.local.server import ensure_server, read_last_error, send_request

TOOL_SETS = ("palace", "core", "mempalace")
RESULTS = ("both", "text")  # whether a tool's result comes as text and data, or as text alone
START_SECONDS = 30
CALL_SECONDS = 600  # the first search may wait for a model to be downloaded
ROOTS_SECONDS = 5
PARSE_ERROR, INVALID_REQUEST, INTERNAL_ERROR = -32700, -32600, -32603
_ROOTS, _LIST_ROOTS = "palace-roots", {"method": "roots/list"}


def serve_mcp(arguments: list[str]) -> None:
    """Answer the lines of standard input until the input ends."""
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
    relay = _Relay(Home.current(), query)
    for line in sys.stdin.buffer:
        if line.strip():
            relay.receive(line)
    relay.finish()


class _Relay:
    """Messages are received in order, and each request is answered in a thread of its own."""

    def __init__(self, home: Home, query: dict[str, str]) -> None:
        self._home, self._query = home, query
        self._host: Host | None = None
        self._protocol_version = ""
        self._calls: dict[threading.Thread, Any] = {}  # the id of each that awaits its answer
        self._offers_roots = False
        self._roots: Any = None
        self._has_roots = threading.Event()
        self._writing = threading.Lock()

    def receive(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            return self._write(None, _error(PARSE_ERROR, "This line is not JSON."))
        if not isinstance(message, dict):
            return self._write(None, _error(INVALID_REQUEST, "Send one JSON object a line."))
        # The server keeps no sessions, so notifications and replies end here.
        match message:
            case {"method": _, "id": id}:
                self._learn_from(message)
                call = threading.Thread(target=self._answer, args=[message, line], daemon=True)
                self._calls[call] = id
                call.start()
            case {"method": "notifications/cancelled", "params": {"requestId": id}}:
                self._cancel(id)
            case {"method": "notifications/roots/list_changed"}:
                self._has_roots.clear()
            case {"id": str(id)} if id.startswith(_ROOTS):
                self._keep_roots(message.get("result"))
        return None

    def finish(self) -> None:
        self._has_roots.set()  # no answer can come any more
        for call in list(self._calls):
            call.join()

    def _cancel(self, id: Any) -> None:
        for call, own_id in self._calls.copy().items():
            if own_id == id:
                self._calls.pop(call, None)

    def _learn_from(self, request: Message) -> None:
        if request["method"] == "initialize":
            self._offers_roots = dig(request, "params", "capabilities", "roots") is not None
        if (answer := dig(request, "params", "inputResponses", _ROOTS)) is not None:
            self._keep_roots(answer)
        introduction = dig(request, "params", "clientInfo") or stated_in(request, "clientInfo")
        self._host = host = find_host(introduction) or self._host
        if host:
            self._query.setdefault("results", "text")  # or its model might be given the data
            if not host.user_hooks:  # or this would hide that the hooks do not run
                note_heard(self._home, host.name)

    def _keep_roots(self, answer: Any) -> None:
        self._roots = dig(answer, "roots")
        self._has_roots.set()

    def _answer(self, request: Message, body: bytes) -> None:
        try:
            reply = self._work_out_reply(request, body)
        except (PalaceError, OSError, ValueError) as error:
            reply = _error(INTERNAL_ERROR, str(error))
        if self._is_wanted():
            self._write(request["id"], reply)
            self._calls.pop(threading.current_thread(), None)

    def _is_wanted(self) -> bool:
        return threading.current_thread() in self._calls

    def _work_out_reply(self, request: Message, body: bytes) -> Message:
        folder = find_named_folder(request)
        if request["method"] == "tools/call" and not (folder or self._has_roots.is_set()):
            # In newer versions of MCP, a server asks in its reply, and the client calls again.
            if dig(stated_in(request, "clientCapabilities"), "roots") is not None:
                asking = {"resultType": "input_required", "inputRequests": {_ROOTS: _LIST_ROOTS}}
                return {"result": asking}
            if self._offers_roots:
                self._write(f"{_ROOTS}-{json.dumps(request['id'])}", _LIST_ROOTS)
                self._has_roots.wait(ROOTS_SECONDS)
                self._has_roots.set()
        query = self._query | {"folder": folder or choose_folder(self._roots)}
        reply = json.loads(self._post(request, body, f"/mcp?{urlencode(query, errors='replace')}"))
        if "jsonrpc" not in reply:  # the server refused the request before it reached MCP
            return _error(INTERNAL_ERROR, reply["error"]["message"])
        if request["method"] == "initialize":
            self._protocol_version = dig(reply, "result", "protocolVersion") or ""
        if self._host is CODEX and (capabilities := dig(reply, "result", "capabilities")):
            capabilities["experimental"] = {CODEX_STATE: {}}
        return reply

    def _post(self, request: Message, body: bytes, path: str) -> bytes:
        deadline = time.monotonic() + START_SECONDS
        while True:
            server = ensure_server(self._home, deadline - time.monotonic())
            if not self._is_wanted():
                raise Unavailable("The call was cancelled while the server started.")
            secret = Config(self._home).get("PALACE_TOKEN") or server.secrets["agent"]
            headers = {"Authorization": f"Bearer {secret}", **self._build_headers(request)}
            try:
                return send_request(server.url, "POST", path, body, headers, CALL_SECONDS)[1]
            except ConnectionRefusedError:  # the server is stopping; nothing was sent, so retry
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
            except OSError:
                cause = read_last_error(self._home) or "The call may or may not have taken effect."
                raise Unavailable(f"Palace's server stopped before it answered. {cause}") from None

    def _build_headers(self, request: Message) -> dict[str, str]:
        """Repeat the version, method and tool name in headers, as newer MCP over HTTP demands."""
        headers = {
            "MCP-Protocol-Version": stated_in(request, "protocolVersion") or self._protocol_version,
            "Mcp-Method": request["method"],
            "Mcp-Name": dig(request, "params", "name"),
        }
        plain = {
            name: quote(str(value), errors="replace") for name, value in headers.items() if value
        }
        return {"Accept": "application/json, text/event-stream", **plain}

    def _write(self, id: Any, message: Message) -> None:
        with self._writing:
            print(json.dumps({**message, "jsonrpc": "2.0", "id": id}), flush=True)


def _error(code: int, message: str) -> Message:
    return {"error": {"code": code, "message": message}}
