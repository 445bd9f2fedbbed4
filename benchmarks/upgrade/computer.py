"""A user's folders and palace, whose hooks and tools are run as the hosts' settings name them."""

import json
import os
import subprocess
import time
import tomllib
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import platformdirs
import psutil
import psycopg

from benchmarks.support import stdio
from benchmarks.support.driver import Palace
from palace.database.location import embedded_parameters
from palace.local import processes, server

HOOK_FILES = {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json"}
PATIENCE_SECONDS = 300
_PASSED_ON = ("PATH", "HF_", "SSL_", "REQUESTS_", "ORT_", "OPENBLAS_", "PALACE_MODEL_MIRROR")


def wait_for(condition: Callable[[], Any], what: str) -> Any:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise SystemExit(f"Gave up waiting for {what}.")
        time.sleep(0.2)
    return result


class Computer(Palace):
    """Everything is in `folder`: the palace, the user's HOME and a project called orchard."""

    def __init__(self, folder: Path, command: str) -> None:
        super().__init__(folder / "palace", command)
        self.folder, self.user, self.project = folder, folder / "ana", folder / "ana/orchard"
        self.project.mkdir(parents=True, exist_ok=True)
        self.env = {
            **{name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)},
            "HOME": str(self.user),
            "PALACE_HOME": str(self.home.path),
            "PALACE_CACHE": os.environ.get("PALACE_CACHE") or platformdirs.user_cache_dir("palace"),
            "PALACE_TIME_ZONE": "UTC",
            "PALACE_PORT": "0",
        }

    def hook(self, host: str, event: str, session: str, **fields: str) -> str:
        """Run the host's hook for an event, and return what it hands to the model."""
        settings = json.loads((self.user / HOOK_FILES[host]).read_text())
        ((hook,),) = (group["hooks"] for group in settings["hooks"][event])
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(self.project)}
        output = subprocess.check_output(
            ["sh", "-c", hook["command"]],
            input=json.dumps(payload | fields),
            # A host does not pass on the shell's PALACE_HOME.
            env={name: value for name, value in self.env.items() if name != "PALACE_HOME"},
            text=True,
        )
        return json.loads(output or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")

    def tools(self, host: str) -> AbstractContextManager[stdio.Connection]:
        """Start the MCP server that the host's settings name."""
        if host == "codex":
            servers = tomllib.loads((self.user / ".codex/config.toml").read_text())["mcp_servers"]
        else:
            servers = json.loads((self.user / ".claude.json").read_text())["mcpServers"]
        command = [servers["palace"]["command"], *servers["palace"]["args"]]
        return stdio.connect(command, self.env, self.project)

    def wait_for_server(self, version: str) -> None:
        """Wait until a server of this version answers, and send later requests to it."""

        def answers() -> bool:
            record = server.find_web_server(self.home)
            self.address = record.url.removeprefix("http://") if record else ""
            return bool(record and record.version == version and self.is_healthy())

        wait_for(answers, f"the server of Palace {version}")

    def wait_for_jobs(self) -> None:
        """Wait until nothing is left to do, except what needs a language model."""

        def is_done() -> bool:
            status = self.api("GET", "/status")
            is_busy = status["unembedded"] or {"pending", "running"} & set(status["jobs"])
            return not is_busy and not self.spooled()

        wait_for(is_done, "the background work")

    def spooled(self) -> list[Path]:
        return list((self.home.path / "spool").glob("*.json"))

    def database(self) -> psycopg.Connection[Any]:
        return psycopg.connect(**embedded_parameters(self.home))

    def server_processes(self) -> list[psutil.Process]:
        """Return the supervisor, and then its children."""
        record = server.find_server(self.home)
        return [
            *([psutil.Process(record.pid)] if record else []),
            *processes.list_spawned(self.home),
        ]

    def signal(self, chosen: list[psutil.Process], number: int) -> None:
        for process in chosen:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
