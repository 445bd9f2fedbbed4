"""Applying a new release's migrations, after backing up the database."""

import logging

from django.conf import settings
from django.db import DatabaseError

from memories import jobs
from memories.db.locks import session_lock
from memories.errors import Conflict, PalaceError, Unavailable
from memories.models import Job
from palace.backups import backup
from palace.database import readiness
from palace.local.home import Home
from palace.local.hook import spool
from palace.local.processes import end_server
from palace.local.server import find_server

logger = logging.getLogger(__name__)


def migrate() -> None:
    """Set up a new database, or back up and upgrade an older one."""
    if readiness.is_current(readiness.applied_migrations()):
        return
    with session_lock(readiness.MIGRATION_LOCK):
        readiness.refuse_newer(applied := readiness.applied_migrations(), "The database")
        if readiness.is_current(applied) or not readiness.pending_migrations():
            return
        readiness.check_server()
        if applied:
            _prepare_upgrade()
        try:
            readiness.migrate()
        except DatabaseError as error:
            raise readiness.setup_error(error) from error
    _finish_upgrade()


def _finish_upgrade() -> None:
    spool.requeue_refused(Home(settings.PALACE_HOME), after_seconds=0)  # by the older server
    # The first briefing should have the rules. What one slice leaves goes on in the background.
    for job in Job.objects.open().filter(kind="find_statements"):
        jobs.run_slice(job.pk)


def _prepare_upgrade() -> None:
    """Stop an older server that a hook started, refuse any other server, and take the backup.

    A server that is still starting is this process, or will wait for the migration lock.
    """
    if (server := find_server(Home(settings.PALACE_HOME))) and not server.is_starting:
        if not server.is_detached:
            raise Conflict(
                "The database has to be upgraded, and an older Palace is serving it. "
                "Run `palace stop`, then try again."
            )
        end_server(server)
    if not settings.PALACE_BACKUP_BEFORE_UPGRADE:
        return
    try:
        file = backup.back_up_before_upgrade()
    except PalaceError as error:
        raise Unavailable(
            f"The database has to be upgraded, and is backed up first. {error} To upgrade without "
            "a backup, set PALACE_BACKUP_BEFORE_UPGRADE=0."
        ) from None
    logger.info("Upgrading the database. It is backed up in %s.", file)
