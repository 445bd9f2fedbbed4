"""Calling the tools of an MCP server on its standard input and output, as a host does."""

import json
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

GREETING = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "benchmark", "version": "1"},
}


class Connection:
    def __init__(self, server: "subprocess.Popen[str]") -> None:
        self._server = server

    def call(self, method: str, **parameters: Any) -> Any:
        assert self._server.stdin and self._server.stdout  # noqa: S101, PT018
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
        print(json.dumps(request), file=self._server.stdin, flush=True)
        reply = json.loads(self._server.stdout.readline())
        if "error" in reply or reply["result"].get("isError"):
            raise SystemExit(f"{method} failed: {reply}")
        return reply["result"]

    def tool(self, name: str, **arguments: Any) -> str:
        """Return the text that a model would be given."""
        return self.call("tools/call", name=name, arguments=arguments)["content"][0]["text"]


@contextmanager
def connect(command: list[str], env: Mapping[str, str], folder: Path) -> Iterator[Connection]:
    with subprocess.Popen(
        command,
        env=env,
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as server:
        connection = Connection(server)
        connection.call("initialize", **GREETING)
        yield connection
