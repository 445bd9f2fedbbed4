"""Killing an upgrade in the middle of each of its steps.

A lock in the database holds the step still, so the kill does not depend on timing.
"""

import signal
from typing import LiteralString

from benchmarks.upgrade.computer import Computer, wait_for
from palace.database.embedded import EmbeddedDatabase
from palace.local import processes

# In the order in which they happen. Each statement blocks its step, and no step before it.
STEPS: dict[str, LiteralString] = {
    "the backup": "LOCK memories_posting",
    "an early migration": "LOCK memories_job IN ACCESS SHARE MODE",
    "a late migration": "LOCK memories_pendingembedding IN ACCESS SHARE MODE",
    "storing the spool": "LOCK memories_capture IN SHARE MODE",
    "indexing the words": "SELECT FROM memories_posting FOR KEY SHARE",
    "embedding": "LOCK memories_embedding IN SHARE MODE",
    "the change of model": "SELECT FROM memories_vectorspace WHERE serving FOR KEY SHARE",
}
_IS_BLOCKING = "SELECT FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"


def kill_during(computer: Computer, step: str, *, with_database: bool) -> None:
    """Have a hook set the upgrade off, or on again, and kill Palace when it is at this step."""
    (embedded := EmbeddedDatabase(computer.home)).ensure_running()
    database = computer.database()
    try:
        database.execute(STEPS[step])
        computer.hook("claude-code", "SessionEnd", f"before {step}")
        wait_for(lambda: database.execute(_IS_BLOCKING).rowcount, step)
        doomed = computer.server_processes()
        if with_database and (postmaster := embedded.postmaster()):
            doomed += [postmaster, *postmaster.children()]
        computer.signal(doomed, signal.SIGKILL)
        wait_for(lambda: not any(map(processes.is_alive, doomed)), "the killed processes to end")
        computer.home.last_start.unlink()  # or the next hook would not start a server so soon
    finally:
        database.close()
