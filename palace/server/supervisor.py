"""The supervisor, which keeps the database, the web process and the dispatchers running."""

import logging
import shlex
import signal
import time
from contextlib import suppress

from django.conf import settings
from django.db import Error, connection

from memories import jobs
from memories.errors import Unavailable
from memories.tasks import notice_new_model
from palace import tasks
from palace.database import readiness
from palace.database.embedded import EmbeddedDatabase
from palace.hosts import spooled
from palace.local.home import Home
from palace.local.hook import spool
from palace.server.alarm import LONGEST_SLEEP_SECONDS, TICK_SECONDS
from palace.server.children import WebProcess
from palace.server.dispatchers import JobDispatcher, ReminderDispatcher

logger = logging.getLogger(__name__)

_OTHER_CLIENTS = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"


class Supervisor:
    """The main loop of `palace serve`. While all is well, it sends no query."""

    def __init__(self, home: Home, url: str, web: WebProcess | None, *, has_workers: bool) -> None:
        self.home, self.url, self.web = home, url, web
        self.database = EmbeddedDatabase(home) if settings.PALACE_EMBEDDED_DATABASE else None
        self.dispatchers = [ReminderDispatcher(home), JobDispatcher(home)] if has_workers else []
        self.outage: Exception | None = None
        self.may_stop_at = time.time() + settings.PALACE_IDLE_SECONDS

    def run(self, *, until_idle: bool) -> None:
        try:
            self._start()
            while not (until_idle and self._is_idle()):
                connection.close()
                time.sleep(TICK_SECONDS)
                self._check()
        finally:
            for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(stop_signal, signal.SIG_IGN)
            for part in filter(None, [*self.dispatchers, self.web]):
                part.stop()
            self._release_database()

    def _start(self) -> None:
        spooled.replay(self.home)  # before new events arrive, to keep turns in order
        if self.web:
            self.web.open()
        notice_new_model()
        if self.dispatchers:
            jobs.recover()
        for dispatcher in self.dispatchers:
            dispatcher.start()
        if self.url:
            url = settings.PALACE_PUBLIC_URL or self.url
            command = "palace console"
            if self.home.path != Home.default().path:
                command = f"PALACE_HOME={shlex.quote(str(self.home.path))} {command}"
            logger.info("Palace is at %s. `%s` logs you in; Ctrl-C stops it.", url, command)
        else:
            logger.info("Palace's workers are running. Ctrl-C stops them.")

    def _check(self) -> None:
        """Restart what has stopped, and store the events that hooks have spooled."""
        if self.web and not self.web.is_healthy():
            self.web.restart()
        outage = None
        for dispatcher in self.dispatchers:
            if dispatcher.failure:
                raise dispatcher.failure
            outage = outage or dispatcher.outage
        try:
            if outage:
                readiness.start()
            if spooled.has_waiting(self.home):
                spooled.replay(self.home)
        except (Error, Unavailable) as error:
            outage = error
        if outage and not self.outage:
            logger.warning("The database has gone; waiting for it. (%s)", outage)
        self.outage = outage

    def _is_idle(self) -> bool:
        with suppress(OSError):
            unused_at = self.home.last_request.stat().st_mtime + settings.PALACE_IDLE_SECONDS
            self.may_stop_at = max(self.may_stop_at, unused_at)
        if time.time() < self.may_stop_at:
            return False
        self.may_stop_at = time.time() + min(settings.PALACE_IDLE_SECONDS, LONGEST_SLEEP_SECONDS)
        with suppress(Error):
            if tasks.needs_the_server() or spool.list_waiting(self.home):
                return False
        logger.info("Palace is idle, so it stops. The next hook or MCP call starts it again.")
        return True

    def _release_database(self) -> None:
        """Stop the embedded database, unless another command is still using it."""
        if not self.database:
            return
        others = 0
        with suppress(Error), connection.cursor() as cursor:
            for _ in range(10):  # the children's connections take a moment to close
                cursor.execute(_OTHER_CLIENTS)
                if not (others := cursor.fetchone()[0]):
                    break
                time.sleep(0.05)
        connection.close()
        if not others:
            self.database.stop()
