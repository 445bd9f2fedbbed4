"""Starting, restarting and stopping the supervisor's child processes. This needs no Django."""

import logging
import os
import signal
import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress

from memories.errors import Unavailable
from palace.local import processes
from palace.local.home import Home

logger = logging.getLogger(__name__)

MAX_FAILED_STARTS = 5
# Left alone, glibc raises these limits at each large request, and then keeps that much for good.
GIVE_MEMORY_BACK = {"MALLOC_MMAP_THRESHOLD_": str(1 << 20), "MALLOC_TRIM_THRESHOLD_": str(4 << 20)}


class Child:
    """A child process and its process group, which are started and stopped together."""

    module: str
    stop_signals: Sequence[signal.Signals] = (signal.SIGTERM, signal.SIGKILL)

    def __init__(self, home: Home) -> None:
        self.home = home
        self.process: subprocess.Popen[bytes] | None = None
        self.failed_starts = 0
        self.started_at = 0.0

    def spawn(self) -> subprocess.Popen[bytes]:
        raise NotImplementedError

    def start(self) -> None:
        self.process, self.started_at = self.spawn(), time.monotonic()

    def is_healthy(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def restart(self) -> None:
        exit_code = self.process and self.process.poll()
        failed_at_start = (exit_code or 0) > 0 and time.monotonic() - self.started_at < 15
        self.failed_starts = self.failed_starts + 1 if failed_at_start else 0
        if self.failed_starts >= MAX_FAILED_STARTS:
            raise Unavailable(
                f"{self.module} keeps failing as it starts. The cause is shown above."
            )
        logger.warning("%s has stopped; starting it again.", self.module)
        self.stop()
        self.start()

    def stop(self) -> None:
        if not (process := self.process):
            return
        for sent in self.stop_signals:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, sent)
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
        self.process = None


class WebProcess(Child):
    """The web process. It loads its code while the database starts, and then waits for `open`."""

    module = "palace.server.web"

    def __init__(self, home: Home, sockets: Sequence[socket.socket]) -> None:
        super().__init__(home)
        self.descriptors = [each.fileno() for each in sockets]

    def spawn(self) -> subprocess.Popen[bytes]:
        return processes.spawn(
            self.home,
            self.module,
            *map(str, self.descriptors),
            stdin=subprocess.PIPE,
            pass_fds=self.descriptors,
            env={**GIVE_MEMORY_BACK, **os.environ},
        )

    def open(self) -> None:
        """Let it use the database and answer requests."""
        if self.process and self.process.stdin:
            with suppress(BrokenPipeError), self.process.stdin as pipe:
                pipe.write(b"ready\n")

    def restart(self) -> None:
        super().restart()
        self.open()
