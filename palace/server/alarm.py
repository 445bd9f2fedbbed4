"""Sleeping until the database announces a change, or until something is due."""

import os
import select
import socket
import time
from contextlib import suppress
from datetime import datetime

import psycopg
from django.db import connection
from psycopg.sql import SQL, Identifier

from palace.local.processes import WORKER_CONNECTION_NAME

TICK_SECONDS = 1
LONGEST_SLEEP_SECONDS = 60


class Alarm:
    """It rings at a set time, at a NOTIFY on its channel, and in any case once a minute.

    The notifications come from triggers on the tables of work, so no writer on any machine can
    forget one. See the migration `announce_work`.
    """

    def __init__(self, channel: str) -> None:
        self._listen = SQL("LISTEN {}").format(Identifier(channel))
        self._link: psycopg.Connection | None = None
        self._bell, self._button = socket.socketpair()
        self._button.setblocking(False)
        self._set_at = self._rings_at = 0.0

    def listen(self) -> None:
        """Call this before looking for work, so that no change is missed in between."""
        if not self._link:
            parameters = connection.get_connection_params()
            # `palace doctor` finds the workers of any machine by this name.
            parameters["application_name"] = f"{WORKER_CONNECTION_NAME} {os.getpid()}"
            self._link = psycopg.connect(**parameters, autocommit=True)
        # Repeating this also finds out if the connection was lost while the machine slept.
        self._link.execute(self._listen)
        list(self._link.notifies(timeout=0))

    def set(self, moment: datetime | None) -> None:
        self._set_at = time.time()
        latest = self._set_at + LONGEST_SLEEP_SECONDS
        self._rings_at = min(moment.timestamp(), latest) if moment else latest

    def ring(self) -> None:
        """Wake the thread that waits. Any thread may call this."""
        with suppress(BlockingIOError):  # the bell is full of rings that are still to be heard
            self._button.send(b"!")

    def wait(self) -> bool:
        """Sleep for a tick at most, and return whether the alarm has rung.

        A timer stands still while the machine sleeps, so the clock is read again after each tick.
        """
        if not self._link or not self._set_at <= (now := time.time()) < self._rings_at:
            return True
        seconds = min(self._rings_at - now, TICK_SECONDS)
        ready, _, _ = select.select([self._link.fileno(), self._bell.fileno()], [], [], seconds)
        if self._bell.fileno() in ready:
            self._bell.recv(4096)
        return bool(ready)

    def disconnect(self) -> None:
        if self._link:
            self._link.close()
        self._link = None
