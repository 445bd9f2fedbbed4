"""Creating, starting and stopping the embedded PostgreSQL. It listens on a private socket only."""

import shutil
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg
from filelock import BaseFileLock, FileLock

from memories import disk
from memories.errors import Unavailable
from palace.database.location import EMBEDDED_NAME, EMBEDDED_PORT, SOCKETS, embedded_parameters
from palace.database.programs import USE_ANOTHER_SERVER, Programs
from palace.local.home import Home, ensure_private_folder
from palace.local.processes import end_processes, is_alive

START_SECONDS = 300  # recovery after a crash can take a while
STOP_SECONDS = 60
MIN_BUFFER_MEGABYTES = 256

_SETTINGS_TEMPLATE = """\
# Palace writes this file at every start. Put your own settings at the end of postgresql.conf.
listen_addresses = ''
port = {port}
unix_socket_directories = '{sockets}'
shared_buffers = {buffers}MB
work_mem = 16MB
maintenance_work_mem = 256MB
random_page_cost = 1.1
jit = off
timezone = 'UTC'
# Index-only scans need freshly vacuumed tables.
autovacuum_naptime = 15s
autovacuum_vacuum_insert_scale_factor = 0.02
# Stored text stays out of the log.
log_min_error_statement = panic
log_error_verbosity = terse
log_checkpoints = off
"""


def full_disk_error(home: Path) -> Unavailable:
    return Unavailable(
        f"The disk of {home} is full, so PostgreSQL cannot work. Free some space, and try again."
    )


class EmbeddedDatabase:
    """The PostgreSQL server whose data is in a home's `postgres/` folder."""

    def __init__(self, home: Home, name: str = "data", port: int = EMBEDDED_PORT) -> None:
        self.home, self.port = home, port
        self.folder = home.path / "postgres"
        self.data = self.folder / name
        # A complete upgraded database that is about to be renamed to `data`.
        self.upgraded = self.folder / "data-upgraded"
        self.log = self.data / "server.log"

    def locked(self) -> BaseFileLock:
        return FileLock(self.home.run / "postgres.lock")

    @property
    def major(self) -> str:
        return (self.data / "PG_VERSION").read_text().strip()

    def ensure_running(self, meanwhile: Callable[[], None] | None = None) -> None:
        """If the server has to be started, call `meanwhile` rather than only wait for it."""
        if self._accepts_connections():
            return
        with self.locked():
            # Wait for a server that is still starting, or recovering from a crash.
            deadline = time.monotonic() + START_SECONDS
            while self.postmaster() and not self._accepts_connections():
                self._refuse_if_full()
                if time.monotonic() > deadline:
                    raise Unavailable(
                        f"PostgreSQL does not answer. Run `palace stop`. See {self.log}."
                    )
                time.sleep(0.1)
            if not self.postmaster():
                self.start(meanwhile=meanwhile)

    def stop(self) -> bool:
        """Stop the server, and return whether it was running."""
        if not self.data.exists():
            return False
        with self.locked():
            return self.stop_unlocked()

    def start(
        self, other_programs: Path | None = None, meanwhile: Callable[[], None] | None = None
    ) -> None:
        """Start the server, creating the database if need be. The caller must hold `locked()`."""
        try:
            self._start(other_programs, meanwhile)
        except OSError as error:
            if disk.ran_out_of_space(error):
                raise full_disk_error(self.home.path) from None
            raise Unavailable(f"Cannot start PostgreSQL: {error}. {USE_ANOTHER_SERVER}") from None

    def stop_unlocked(self) -> bool:
        """Do the work of `stop`, for a caller that already holds `locked()`."""
        if postmaster := self.postmaster():
            end_processes([postmaster], signal.SIGINT, STOP_SECONDS)  # PostgreSQL's "fast" shutdown
        self._clean_up_after_kill()
        return postmaster is not None

    def postmaster(self) -> psutil.Process | None:
        """Return the server's main process. Unlike pg_ctl, this is not fooled by a reused pid."""
        with suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(int((self.data / "postmaster.pid").read_text().split("\n")[0]))
            if self._is_ours(process):
                return process
        return None

    def _is_ours(self, process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            named = process.name().startswith("postgres")
            return named and is_alive(process) and process.cwd() == str(self.data)
        return False

    def _accepts_connections(self) -> bool:
        try:
            psycopg.connect(**embedded_parameters(self.home), connect_timeout=5).close()
        except psycopg.OperationalError as error:
            return "too many clients" in str(error)
        return True

    def _start(self, other_programs: Path | None, meanwhile: Callable[[], None] | None) -> None:
        ensure_private_folder(self.folder)
        if self.upgraded.exists() and not self.data.exists():
            self.upgraded.rename(self.data)
        programs = Programs(self.home, self.folder, other_programs)
        if not self.data.exists():
            self._refuse_if_lost()
            if self.data.name == "data":  # so that a mistyped PALACE_HOME is noticed
                print(f"Making a new palace in {self.home.path}.", file=sys.stderr)
            self._create(programs)
        self.home.database_marker.touch()
        if self.major != programs.major and not other_programs:
            is_older = int(self.major) < int(programs.major)
            raise Unavailable(
                f"{self.data} is for PostgreSQL {self.major}, and this Palace has "
                f"{programs.major}. "
                + ("Run `palace upgrade` to convert it." if is_older else "Upgrade Palace.")
            )
        self._clean_up_after_kill()
        sockets = self.home.socket_folder(SOCKETS)
        ensure_private_folder(sockets, owner=programs.uid)
        settings = self.folder / "palace.conf"
        settings.write_text(
            _SETTINGS_TEMPLATE.format(
                port=self.port, sockets=sockets, buffers=self._buffer_megabytes()
            )
        )
        settings.chmod(0o644)

        # pg_ctl passes its arguments through a shell, so no path is among them.
        options = ["--wait", f"--timeout={START_SECONDS}", f"--log={self.log.name}"]
        with ThreadPoolExecutor(1) as pool:
            starting = pool.submit(programs.run, "pg_ctl", "start", *options, data=self.data)
            if meanwhile:
                meanwhile()
        started, output = starting.result()
        if not started:
            logged = self.log.read_text(errors="replace") if self.log.exists() else output
            last = " ".join(logged.splitlines()[-3:])
            self._refuse_if_full(last)
            raise Unavailable(f"PostgreSQL did not start: {last} See {self.log}.")

    def _buffer_megabytes(self) -> int:
        """Size the buffers at a third of the data, which is enough to hold the vector index."""
        stored = sum(file.stat().st_size for file in self.data.glob("base/*/*") if file.is_file())
        wanted = min(stored // 3, psutil.virtual_memory().total // 8)
        return max(wanted >> 20, MIN_BUFFER_MEGABYTES)

    def _refuse_if_full(self, output: str = "") -> None:
        """A program that fails may delete what it wrote, so its output is a clue too."""
        if disk.is_full(self.home.path) or "No space left on device" in output:
            raise full_disk_error(self.home.path)

    def _refuse_if_lost(self) -> None:
        if self.data.name == "data" and (marker := self.home.database_marker).exists():
            raise Unavailable(
                f"This palace's database, {self.data}, is gone. Put the folder back, or run "
                f"`palace restore` with a backup. To start afresh here, delete {marker}."
            )

    def _create(self, programs: Programs) -> None:
        """Create the database in a draft folder, so that an interruption leaves nothing broken."""
        draft = self.folder / "data-draft"
        shutil.rmtree(draft, ignore_errors=True)
        ensure_private_folder(draft, owner=programs.uid)
        options = [
            f"--username={EMBEDDED_NAME}",
            "--encoding=UTF8",
            "--auth-local=trust",
            "--auth-host=reject",
            "--locale=C",
            "--locale-provider=builtin",
            "--builtin-locale=C.UTF-8",
        ]
        for ctype in ("C.UTF-8", "en_US.UTF-8", "C"):  # macOS lacks the first
            done, output = programs.run("initdb", *options, f"--lc-ctype={ctype}", data=draft)
            if done:
                create = f"CREATE DATABASE {EMBEDDED_NAME}\n"
                done, output = programs.run(
                    "postgres", "--single", "postgres", data=draft, stdin=create
                )
                break
        if not done:
            self._refuse_if_full(output)
            raise Unavailable(f"Cannot create the database: {output[-500:]} {USE_ANOTHER_SERVER}")
        with (draft / "postgresql.conf").open("a") as settings:
            settings.write("include = '../palace.conf'\n")
        draft.rename(self.data)

    def _clean_up_after_kill(self) -> None:
        """Remove the processes and files of a killed server, which would block the next start."""
        if (self.data / "postmaster.pid").exists():
            end_processes(list(filter(self._is_ours, psutil.process_iter())), signal.SIGQUIT, 10)
            (self.data / "postmaster.pid").unlink(missing_ok=True)
        shutil.rmtree(self.home.socket_folder(SOCKETS), ignore_errors=True)
