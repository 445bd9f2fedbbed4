"""When Palace takes and deletes backups by itself, and the job that does both."""

import logging
import shutil
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from memories import jobs
from memories.callers import Caller
from memories.db import audit
from memories.db.locks import lock_until_commit
from memories.erasure.erase import BACKUP_DAYS
from memories.errors import Unavailable
from memories.models import AuditEntry, Job
from memories.models.jobs import JobQuerySet
from palace.backups import archive, backup
from palace.backups.backup import AFTER_ERASURE, BEFORE_UPGRADE, MANUAL, SCHEDULED, Backup
from palace.backups.contents import what_is_stored
from palace.database.embedded import EmbeddedDatabase
from palace.local.home import Home

logger = logging.getLogger(__name__)
BACKUP_JOB = "backup"
# An erasure is dated before it commits, so a backup taken just after that date may have the words.
COMMIT_TIME = timedelta(minutes=1)


@transaction.atomic
def request_backup(*, caller: Caller) -> Job:
    """Queue a backup into the server's backup folder."""
    audit.note(job := _get_or_start_job(MANUAL))
    return job


def is_due(lateness: float = 1) -> bool:
    """Whether the last scheduled backup is older than the period, multiplied by `lateness`."""
    if not settings.PALACE_BACKUP_HOURS:
        return False
    period = lateness * timedelta(hours=settings.PALACE_BACKUP_HOURS)
    if any(abs(timezone.now() - each.taken_at) < period for each in backup.list_backups(SCHEDULED)):
        return False
    # Backups of a new, empty home would push out the backups of the palace that it replaces.
    return bool(what_is_stored())


def start_if_due() -> Job | None:
    """Start the backup job if there is a backup to take or delete, and return the job."""
    for folder in backup.list_backup_folders():
        archive.delete_abandoned_drafts(folder)
    unfinished = _jobs_for(SCHEDULED).exclude(state=Job.State.DONE)
    if not (is_due() or list_expired() or unfinished.exists()) or jobs.failed_lately(BACKUP_JOB):
        return None
    with transaction.atomic():
        # Retry the same job, so that a lasting fault is reported once and clears when it is fixed.
        jobs.retry(unfinished.filter(state=Job.State.FAILED))
        return _get_or_start_job(SCHEDULED)


def run(job: Job, deadline: float) -> bool:
    """Run the backup job. It takes one slice however long, since a snapshot cannot be resumed."""
    if job.payload["occasion"] == MANUAL:
        backup.write_backup_to_folder(MANUAL)
        return True
    try:
        if is_due() or needs_replacement():
            summary = backup.back_up_automatically(
                SCHEDULED if settings.PALACE_BACKUP_HOURS else AFTER_ERASURE
            )
            for warning in summary.warnings:
                logger.warning("%s See `palace doctor`.", warning)
    finally:
        delete_expired()
    return True


def list_expired() -> list[Path]:
    """Return the backups and old data folders that may hold erased words, and are due to go."""
    cutoff = timezone.now() - timedelta(days=BACKUP_DAYS)
    old = [each for each in _list_automatic_copies() if each.taken_at <= cutoff]
    if not (old and (erased_at := _time_of_last_erasure())):
        return []
    return [each.path for each in old if each.taken_at < erased_at + COMMIT_TIME]


def needs_replacement() -> bool:
    """Whether deleting the expired copies would delete the newest backup, or the only copy."""
    expired, backups = list_expired(), backup.list_backups()
    return bool(expired) and (not backups or backups[0].path in expired)


def delete_expired() -> None:
    """Delete the expired copies, but keep the newest until another backup replaces it."""
    expired = list_expired()
    if needs_replacement():
        newest = backup.list_backups()[:1] or [max(_list_automatic_copies())]
        expired = [path for path in expired if path != newest[0].path]
    for path in expired:
        try:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        except OSError as error:
            raise Unavailable(
                f"Cannot delete {path}, a backup that may hold erased words: {error.strerror}."
            ) from None


def _time_of_last_erasure() -> datetime | None:
    return AuditEntry.objects.erasures().aggregate(at=Max("at"))["at"]


def _list_automatic_copies() -> Iterator[Backup]:
    for folder in backup.list_backup_folders():
        yield from (each for each in backup.list_backups(folder=folder) if each.is_automatic)
    database = EmbeddedDatabase(Home(settings.PALACE_HOME))
    for data in database.folder.glob("data-*"):  # the old data that `palace upgrade` kept
        major = data.name.removeprefix("data-")
        if major.isdecimal() and database.data.exists() and int(major) < int(database.major):
            stopped_at = datetime.fromtimestamp(data.stat().st_mtime, UTC)
            yield Backup(stopped_at, BEFORE_UPGRADE, data)


def _jobs_for(occasion: str) -> JobQuerySet:
    return Job.objects.filter(kind=BACKUP_JOB, payload={"occasion": occasion})


def _get_or_start_job(occasion: str) -> Job:
    lock_until_commit("backup job")
    waiting = _jobs_for(occasion).open().first()
    return waiting or jobs.start(BACKUP_JOB, payload={"occasion": occasion})
