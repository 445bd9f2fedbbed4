"""Starting a home's background processes, finding them again, and ending them."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TextIO

import psutil

from palace.local.home import Home
from palace.local.server import ServerRecord

# This environment variable names the home, and every descendant inherits it. Unlike a recorded
# process id, it can never come to mean an unrelated process.
HOME_MARK = "PALACE_PROCESS_OF"
# In pg_stat_activity, the connections that run or await jobs have this name, and a process id.
WORKER_CONNECTION_NAME = "palace worker"


def spawn(
    home: Home,
    module: str,
    *arguments: str,
    stdin: int = subprocess.DEVNULL,
    log: TextIO | None = None,
    pass_fds: Sequence[int] = (),
    env: Mapping[str, str] = os.environ,
) -> subprocess.Popen[bytes]:
    """Run a Python module in a session of its own, marked as a process of this home."""
    return subprocess.Popen(
        # With -P, Python imports nothing from the working folder.
        [sys.executable, "-P", "-m", module, *arguments],
        env={**env, "PALACE_HOME": str(home.path), HOME_MARK: str(home.path)},
        stdin=stdin,
        stdout=log,
        stderr=log,
        pass_fds=pass_fds,
        start_new_session=True,
    )


def list_spawned(home: Home) -> list[psutil.Process]:
    """Return this user's other processes that are marked as the home's."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            own = process.uids().real == os.getuid() and process.pid != os.getpid()
            if own and process.environ().get(HOME_MARK) == str(home.path):
                found.append(process)
    return found


def end_spawned(home: Home) -> bool:
    """End all of the home's background processes, and return whether there were any."""
    found = remaining = list_spawned(home)
    while remaining:  # a process may have started another meanwhile
        end_processes(remaining, signal.SIGTERM, 2)
        remaining = list_spawned(home)
    return bool(found)


def end_server(server: ServerRecord) -> None:
    with suppress(psutil.NoSuchProcess):
        end_processes([psutil.Process(server.pid)], signal.SIGTERM, 30)


def end_processes(
    processes: Sequence[psutil.Process], request: signal.Signals, patience: float
) -> None:
    """Ask the processes to stop, and kill those that take longer than `patience` seconds."""
    for sent, seconds in ((request, patience), (signal.SIGKILL, 5)):
        for process in filter(is_alive, processes):
            with suppress(psutil.NoSuchProcess):
                process.send_signal(sent)
        deadline = time.monotonic() + seconds
        while any(map(is_alive, processes)) and time.monotonic() < deadline:
            time.sleep(0.02)


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
