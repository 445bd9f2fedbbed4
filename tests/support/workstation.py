"""A user's machine for real hosts: an empty HOME, a palace, and a network with only loopback."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from typing import NamedTuple
from unittest.mock import patch

from django.conf import settings

from palace.local.home import Home
from palace.local.hook import spool
from tests.support.helpers import git, write
from tests.support.real_hosts import URL
from tests.support.running import Palace, lacking, program, wait_for
from tests.support.scripted_model import ScriptedModel

# This keeps the namespace alive, and hands out a socket that listens inside it.
_KEEPER = """
import socket, subprocess, sys
subprocess.run([sys.argv[1], "link", "set", "lo", "up"], check=True)
parent, listener = socket.socket(fileno=0), socket.create_server(("127.0.0.1", 0))
socket.send_fds(parent, [b"."], [listener.fileno()])
parent.recv(1)
"""


class Run(NamedTuple):
    """One run of a host."""

    requests: list[dict]  # what its model was sent
    output: str  # what its user was shown

    @property
    def first(self):
        return "\n".join(texts_in(self.requests[0]))

    @property
    def last(self):
        return "\n".join(texts_in(self.requests[-1]))


def texts_in(value):
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from texts_in(each)
    elif isinstance(value, str):
        yield value


class Workstation(Palace):
    def __init__(self):
        is_root = os.geteuid() == 0
        unshare = [program("unshare"), "--net", *([] if is_root else ["-c", "--keep-caps"])]
        self._link, theirs = socket.socketpair()
        with theirs:
            keeper = [*unshare, sys.executable, "-c", _KEEPER, program("ip")]
            self._keeper = subprocess.Popen(keeper, stdin=theirs)
        if not (handed := socket.recv_fds(self._link, 1, 1)[1]):
            lacking("this machine allows no network namespace")
        self.model = ScriptedModel(socket.socket(fileno=handed[0]))
        self._enter = [program("nsenter"), "--net", f"--target={self._keeper.pid}"]
        self._enter += [] if is_root else ["--user", "--preserve-credentials"]

        super().__init__()
        self.user = write(self.folder / "user", {".profile": ""})
        self.hosts = set()
        programs = (self.command, program("node"), program("git"))
        self.env = {
            "HOME": str(self.user),
            "LANG": "C.UTF-8",
            "PATH": os.pathsep.join([*(os.path.dirname(each) for each in programs), os.defpath]),
            "PALACE_HOME": str(self.home),
        }
        lines = f"PALACE_PORT=0\nPALACE_BACKUP_HOURS=0\nPALACE_CACHE={settings.PALACE_CACHE}\n"
        write(self.home, {"settings.env": lines})

    def __exit__(self, *_):
        super().__exit__()
        self.model.shutdown()
        self.model.server_close()
        self._link.close()
        self._keeper.wait()

    def attempt(self, *arguments, stdin="", **env):
        return self.execute(self.command, *arguments, stdin=stdin, **env)

    def execute(self, *command, stdin="", **env):
        words, env = [*self._enter, *map(str, command)], self.env | env
        return subprocess.run(
            words, input=stdin, capture_output=True, env=env, timeout=600, **self.options
        )

    def open_project(self, name):
        """Make a repository, whose name is its wing's, and work in it from now on."""
        git(project := write(self.folder / name, {"src/a.py": ""}), "init")
        self.options["cwd"] = project
        return project

    def add_host(self, host):
        """Put a host on the PATH, with the settings that it needs to reach the model."""
        if host.name in self.hosts:
            return
        for needed in ("npm", "micromamba") if host.node else ("npm",):
            program(needed)
        self.env["PATH"] = os.pathsep.join([*map(str, host.install()), self.env["PATH"]])
        self.env |= self._with_url(host.variables)
        write(self.user, self._with_url(host.files))
        self.hosts.add(host.name)

    def ask(self, command, prompt, *script, **env):
        """Run a host with one prompt. Its model answers with the steps of the script."""
        with suppress(FileNotFoundError):  # hooks are more patient with a new server
            os.utime(self.home / "run/server.json")
        self.model.requests = []
        self.model.script.extend(script)
        # OpenCode would put quotation marks around an argument that has a space.
        words = prompt.split() if command.startswith("opencode") else [prompt]
        done = self.execute(*command.split(), *words, **env)
        unused, output = list(self.model.script), done.stdout + done.stderr
        self.model.script.clear()
        assert (done.returncode, unused) == (0, []), output
        return Run(self.model.requests, output)

    def stored(self, wing):
        """Wait until all logs are mined. Return each turn as (host, origin, text), in order."""
        with self.connect() as database:
            busy = "SELECT 1 FROM memories_job WHERE state IN ('pending', 'running')"
            wait_for(
                lambda: not (spool.list_waiting(Home(self.home)) or database.execute(busy).rowcount)
            )
            return database.execute(
                "SELECT source.format, origin, text FROM memories_drawer drawer"
                " JOIN memories_source source ON source.id = source_id"
                " JOIN memories_wing wing ON wing.id = drawer.wing_id"
                " WHERE wing.name = %s AND drawer.kind = 'turn' ORDER BY source.id, position",
                [wing],
            ).fetchall()

    def sessions_of(self, host):
        with patch.dict(os.environ, self.env, clear=True):
            return host.sessions_folder

    def _with_url(self, texts):
        return {name: text.replace(URL, self.model.url) for name, text in texts.items()}
