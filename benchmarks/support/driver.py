"""Driving a real palace in a home of its own, through its command and its API."""

import http.client
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from palace.client import Palace as Client
from palace.local import server
from palace.local.home import Home

COMMAND = str(Path(sys.executable).with_name("palace"))
MCP_HEADERS = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
SCHEDULER_ROUND_SECONDS = 70  # the server looks for what to organise once a minute


def mcp_search(query: str) -> str:
    """Return the JSON-RPC request that calls the `search` tool."""
    call = {"name": "search", "arguments": {"query": query}}
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})


@contextmanager
def workspace(kept: Path | None = None) -> Iterator[Path]:
    """Yield `kept` or a temporary folder, which the database's user can enter even under root."""
    with tempfile.TemporaryDirectory(prefix="palace-benchmark-", dir="/tmp") as scratch:
        folder = kept or Path(scratch)
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
        yield folder.resolve()


class Palace:
    def __init__(self, home: Path, command: str = COMMAND, **settings: str) -> None:
        self.home, self.command = Home(home), command
        self.env = {**os.environ, "PALACE_HOME": str(home), "PALACE_TIME_ZONE": "UTC"}
        self.env.pop("PALACE_DATABASE_URL", None)
        self.env |= {"PALACE_BACKUP_HOURS": "0", **settings}  # a backup would disturb the timings
        self.token = ""
        self.server: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.run("stop")
        if self.server:
            self.server.wait()

    def use_in_this_process(self) -> None:
        """Point this process's environment at the palace, before Django is loaded here."""
        os.environ.clear()
        os.environ.update(self.env)

    def run(self, *arguments: str, stdin: str = "") -> str:
        done = subprocess.run(
            [self.command, *arguments], input=stdin, env=self.env, capture_output=True, text=True
        )
        if done.returncode:
            raise SystemExit(done.stderr)
        return done.stdout

    def serve(self, *options: str) -> "Palace":
        if not self.token:
            self.token = self.run("token", "create", str(time.time_ns()), "--role", "owner").strip()
        command = [self.command, "serve", "--port", "0", *options]
        self.server = subprocess.Popen(command, env=self.env)
        while self.server.poll() is None:
            if (running := server.find_server(self.home)) and running.pid == self.server.pid:
                self.address = running.url.removeprefix("http://")
                if not running.url or self.is_healthy():
                    return self
            time.sleep(0.2)
        raise SystemExit("palace serve exited")

    def new_agent_client(self, *wings: str) -> Client:
        """Return a client with a new agent token, limited to `wings` if any are given."""
        limits = (f"--wing={wing}" for wing in wings)
        token = self.run("token", "create", str(time.time_ns()), "--role", "agent", *limits)
        return Client(f"http://{self.address}", token.strip())

    def is_healthy(self) -> bool:
        with suppress(OSError, http.client.HTTPException):
            return self.request("GET", "/healthz")[0] == 200
        return False

    def api(self, method: str, path: str, body: Any = None) -> Any:
        status, reply = self.request(method, f"/api/v1{path}", body and json.dumps(body))
        if status >= 300:
            raise SystemExit(f"{method} {path}: {reply}")
        return reply

    def timed_search(self, query: str, wing: str | None = None, limit: int | None = None) -> float:
        """Return the seconds that a search takes, including a new connection."""
        started = time.perf_counter()
        self.api("POST", "/search", {"query": query, "wing": wing, "limit": limit})
        return time.perf_counter() - started

    def wait_until_embedded(self) -> None:
        while self.api("GET", "/status")["unembedded"]:
            time.sleep(0.5)

    def wait_until_quiet(self) -> None:
        """Wait until the jobs that the server starts by itself, such as organising, are over."""
        busy_at = time.monotonic()
        while time.monotonic() - busy_at < SCHEDULER_ROUND_SECONDS:
            status = self.api("GET", "/status")
            if "failed" in status["jobs"]:
                raise SystemExit(f"A job failed: {status['notes']}")
            if status["jobs"]:
                busy_at = time.monotonic()
            time.sleep(1)

    def request(
        self, method: str, path: str, body: str | None = None, **headers: str
    ) -> tuple[int, Any]:
        link = http.client.HTTPConnection(self.address, timeout=600)
        headers |= {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        try:
            link.request(method, path, body, headers)
            reply = link.getresponse()
            return reply.status, json.load(reply)
        finally:
            link.close()


def exit_with_verdict(broken: Mapping[str, int]) -> None:
    """Print how often each promise was broken, and fail if any was."""
    print(broken)
    raise SystemExit("A promise was broken." if any(broken.values()) else 0)
