"""The supervisor's two threads, which queue due work and run a django-q2 cluster for it."""

import logging
import signal
import subprocess
import threading
import time
from contextlib import suppress
from datetime import datetime
from typing import Any

import psutil
import psycopg
from django.conf import settings
from django.db import Error, close_old_connections, connection

from contacts import sending as contacts
from memories import jobs
from memories.mining.listener import Listener
from memories.tasks import next_due
from palace import tasks
from palace.local import processes
from palace.local.home import Home
from palace.server.alarm import LONGEST_SLEEP_SECONDS, Alarm
from palace.server.children import Child

logger = logging.getLogger(__name__)

PAUSE_SECONDS = 0.5  # after each round, so that a stream of writes cannot keep a dispatcher busy
LINGER_SECONDS = 15  # a cluster waits this long for more work
RETIRE_SECONDS = 30  # longer than a slice of a job, or the sending of a message
DATABASE_ERRORS = (Error, psycopg.Error)


class Cluster(Child):
    """A django-q2 cluster, which runs only while it has work.

    It is restarted whole if any of its processes dies. django-q2 replaces a killed worker, but may
    never run a task again, because the dead worker can still hold the queue's lock.
    """

    module = "palace.server.cluster"
    stop_signals = (signal.SIGKILL,)  # a clean shutdown can hang, and every job survives a kill
    name = ""
    lead_seconds = 0  # it starts this long before its work is due

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        options: Any = settings.Q_CLUSTER
        # Under its first process are a guard, a pusher and a monitor besides the workers.
        self.size = 3 + options["ALT_CLUSTERS"].get(self.name, options)["workers"]
        self.members: set[psutil.Process] = set()
        self.needed_at = 0.0

    def tend(self, due_at: datetime | None) -> None:
        """Start, restart or retire the cluster, given when its next work is due."""
        if due_at and due_at.timestamp() - self.lead_seconds <= time.time():
            self.needed_at = time.monotonic()
            if not self.process:
                self.start()
        if self.process and not self.is_healthy():
            self.restart()
        elif self._is_whole() and time.monotonic() - self.needed_at > LINGER_SECONDS:
            self._retire()

    def spawn(self) -> subprocess.Popen[bytes]:
        self.members = set()
        return processes.spawn(self.home, self.module, *filter(None, [self.name]))

    def is_healthy(self) -> bool:
        if not (self.process and super().is_healthy()):
            return False
        if not self._is_whole():
            with suppress(psutil.Error):
                self.members.update(psutil.Process(self.process.pid).children(recursive=True))
        return all(map(processes.is_alive, self.members))

    def _is_whole(self) -> bool:
        return self.process is not None and len(self.members) >= self.size

    def _retire(self) -> None:
        """Stop cleanly, so that a task that arrived at this very moment is finished."""
        if process := self.process:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(RETIRE_SECONDS)
        self.stop()


class JobCluster(Cluster):
    """The cluster for jobs. Jobs that its restart interrupts are queued again."""

    def restart(self) -> None:
        super().restart()
        jobs.recover()

    def stop(self) -> None:
        if self.process:
            with suppress(Error):
                jobs.uncount_running_attempts()
        super().stop()


class ContactCluster(Cluster):
    name = contacts.CLUSTER
    lead_seconds = 10


class Dispatcher(threading.Thread):
    """A thread that makes a round whenever its alarm rings, and sends no query in between."""

    def __init__(self, cluster: Cluster, channel: str) -> None:
        super().__init__(name=channel, daemon=True)
        self.cluster, self.alarm = cluster, Alarm(channel)
        self.outage: Exception | None = None  # why the last round could not use the database
        self.failure: Exception | None = None  # why the thread has ended
        self._due_at: datetime | None = None
        self._is_stopping = threading.Event()

    def dispatch(self) -> datetime | None:
        """Queue the work that is due. Return when the earliest unfinished work is, or was, due."""
        raise NotImplementedError

    def run(self) -> None:
        try:
            while not self._is_stopping.is_set():
                self._step()
        except Exception as error:
            self.failure = error
        finally:
            self._disconnect()

    def stop(self) -> None:
        self._is_stopping.set()
        self.alarm.ring()
        if self.is_alive():
            self.join(5)
        self.cluster.stop()

    def _step(self) -> None:
        try:
            if has_rung := self.alarm.wait():
                self._make_round()
            if not self._is_stopping.is_set():
                self.cluster.tend(self._due_at)
        except DATABASE_ERRORS as error:
            self.outage, has_rung = error, True
            self._disconnect()
        if has_rung:
            self._is_stopping.wait(PAUSE_SECONDS)

    def _make_round(self) -> None:
        self.alarm.listen()
        close_old_connections()
        self._due_at, self.outage = self.dispatch(), None
        self.alarm.set(self._due_at)

    def _disconnect(self) -> None:
        self.alarm.disconnect()
        connection.close()


class JobDispatcher(Dispatcher):
    def __init__(self, home: Home) -> None:
        super().__init__(JobCluster(home), "palace_jobs")
        self._listener = Listener(on_change=self.alarm.ring)
        self._tidied_at = 0.0

    def dispatch(self) -> datetime | None:
        self._listener.update_watches()
        tasks.sweep()
        if abs(time.time() - self._tidied_at) >= LONGEST_SLEEP_SECONDS:
            tasks.tidy()
            if self._tidied_at:  # at a start, the first answer comes before that
                self._organise()
            self._tidied_at = time.time()
        return next_due()

    def _organise(self) -> None:
        try:
            tasks.organise()
        except Exception:  # all other jobs must still run
            logger.exception("Palace could not look for what to organise.")

    def stop(self) -> None:
        super().stop()
        self._listener.stop()


class ReminderDispatcher(Dispatcher):
    """Reminders have a thread and a cluster of their own, so that no job ever delays one."""

    def __init__(self, home: Home) -> None:
        super().__init__(ContactCluster(home), "palace_contacts")

    def dispatch(self) -> datetime | None:
        contacts.dispatch_due()
        return contacts.next_due()
