"""Driving the installed `palace` command and its server from outside."""

import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg
import pytest
from filelock import FileLock

from palace import tokens
from palace.database.location import embedded_parameters
from palace.local.home import Home
from palace.server import lifecycle
from tests.settings import SCRATCH, SHARED
from tests.support.commands import Commands


def wait_for(condition, seconds=90):
    deadline = (asked_at := time.monotonic()) + seconds
    while not (result := condition()):
        now = time.monotonic()
        assert now < deadline, "timed out waiting for the condition"
        time.sleep(min(0.05 + 3 * (now - asked_at), 0.25))  # poll a slow condition less often
        asked_at = time.monotonic()
    return result


def copy_empty_database(home):
    """Give a home a copy of a new, migrated database, which is made once for all test workers."""
    empty = SHARED / "empty-database"
    with FileLock(SHARED / "empty-database.lock"):
        if not empty.exists():
            with Palace(is_new=True) as first:
                first.run("status")
                first.run("stop")
                with (first.home / "postgres/data/postgresql.conf").open("a") as settings:
                    settings.write("fsync = off\n")  # tests kill processes, never the machine
                (first.home / "postgres").rename(empty)
    folder = Home(home).create().path / "postgres"
    subprocess.run(["cp", "-Rp", empty, folder], check=True)


class Palace(Commands):
    def __init__(self, command=None, home="home", is_new=False, **as_user):
        """Unless `is_new` is set, the home gets a copy of an empty database, to save time."""
        self.command = str(command or Path(sys.executable).with_name("palace"))
        self.folder = Path(tempfile.mkdtemp(dir=SCRATCH))
        self.folder.chmod(0o755)
        self.home = self.folder / home
        self.env = {**os.environ, "PALACE_HOME": str(self.home)}
        self.options = {"cwd": self.folder, "encoding": "utf-8", **as_user}
        self.started = []
        self.is_copy = not (is_new or command or home != "home")
        if self.is_copy:
            copy_empty_database(self.home)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.is_copy:
            lifecycle.stop(Home(self.home))
        else:
            self.attempt("stop")
        for process in self.started:
            process.kill()
            process.communicate()
        shutil.rmtree(self.folder)

    def attempt(self, *arguments, stdin="", **env):
        command = [self.command, *map(str, arguments)]
        done = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            env=self.env | env,
            timeout=600,
            **self.options,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **self.options, **options}
        self.started.append(
            subprocess.Popen([self.command, *map(str, arguments)], env=self.env, **options)
        )
        return self.started[-1]

    def serve(self, port=0, *options):
        with (self.folder / "serve.log").open("a") as log:
            self.server = self.start("serve", "--port", port, *options, stdout=log, stderr=log)
        wait_for(self.is_healthy, 300)
        self.token = self._new_token(str(time.time_ns()))
        return self

    def _new_token(self, name):
        """Create an owner token. Where possible, write it directly, which saves a process."""
        may_be_elsewhere = (
            "PALACE_DATABASE_URL" in self.env or Home(self.home).settings_file.exists()
        )
        if may_be_elsewhere or not self.is_copy:
            return self.run("token", "create", name, "--role", "owner").strip()
        with self.connect() as database:
            database.execute(
                "INSERT INTO palace_token (name, digest, role, all_wings, persona, created_at)"
                " VALUES (%s, %s, 'owner', true, '', now())",
                [name, tokens.hash_secret(tokens.PREFIX + name)],
            )
        return tokens.PREFIX + name

    def connect(self):
        return psycopg.connect(**embedded_parameters(Home(self.home)))

    def is_healthy(self):
        assert self.server.poll() is None, (self.folder / "serve.log").read_text()
        with suppress(OSError):
            record = json.loads((self.home / "run" / "server.json").read_text())
            self.address = record["url"].removeprefix("http://")
            return record["pid"] == self.server.pid and self.fetch("GET", "/healthz").status == 200
        return False

    def fetch(self, method, path, body=None, **headers):
        link = http.client.HTTPConnection(self.address, timeout=60)
        try:
            link.request(method, path, body, headers)
            reply = link.getresponse()
            reply.text = reply.read().decode(errors="replace")
        finally:
            link.close()
        return reply

    def api(self, method, path, body=None, **headers):
        headers |= {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        reply = self.fetch(method, f"/api/v1{path}", body and json.dumps(body), **headers)
        assert reply.status < 300, reply.text
        return json.loads(reply.text)

    def settle(self):
        """Wait until every drawer is embedded."""
        wait_for(lambda: not self.api("GET", "/status")["unembedded"])

    def processes(self, containing=""):
        """Return this home's processes, found by working folder rather than by Palace's records."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                ours = Path(process.cwd()).is_relative_to(self.folder)
                if ours and containing in " ".join(process.cmdline()):
                    found.append(process)
        return sorted(found, key=lambda process: (process.create_time(), process.pid))


def assert_console_is_whole(palace):
    """Log in by link, and fetch every script and style of the console and the API reference."""
    link = palace.run("console", "--print-link").strip()
    cookies = palace.fetch("GET", link.removeprefix(f"http://{palace.address}")).headers
    session = "; ".join(cookie.partition(";")[0] for cookie in cookies.get_all("Set-Cookie"))
    assert "palace console" in palace.fetch("GET", "/admin/login/").text

    for path in ("/admin/memories/drawer/", "/api/v1/docs"):
        page = palace.fetch("GET", path, Cookie=session)
        assets = re.findall(r'<(?:script|link)\b[^>]*\b(?:src|href)="([^"]+)"', page.text)
        assert page.status == 200
        assert len(assets) > 3
        for asset in assets:
            assert re.match("/[a-z]", asset), asset
            assert palace.fetch("GET", asset, Cookie=session).status == 200, asset


def program(name):
    return shutil.which(name) or lacking(f"{name} is not on the PATH")


def lacking(reason):
    """Skip a test that this machine cannot run. In CI, where nothing may be lacking, fail it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
