"""The work that the server looks for by itself."""

from contacts import clock
from contacts import sending as contacts
from diary.narratives import requests as narratives
from knowledge.organise import schedule as organising_schedule
from memories import tasks
from memories.db import tallies
from memories.models import Job, Watch
from palace import time_zone
from palace.backups import schedule
from palace.hosts import context_window
from palace.operations import idempotency


def sweep() -> None:
    """Queue the jobs that are due.

    The supervisor runs this when the jobs change or one is due, and at least once a minute.
    """
    schedule.start_if_due()
    tasks.sweep()


def tidy() -> None:
    """Follow a clock that was put back, and delete old bookkeeping. This runs once a minute."""
    clock.put_right()
    idempotency.delete_old_receipts()
    context_window.forget_old_contexts()


def organise() -> None:
    """Start the organising and the daily diaries that are due. This runs once a minute."""
    time_zone.follow()
    organising_schedule.start_due_jobs()
    narratives.start_daily_diaries()
    tallies.add_up()


def needs_the_server() -> bool:
    """Whether anything would be left undone if an idle server stopped."""
    schedule.start_if_due()  # a server that a hook started may not run again for weeks
    has_work = Job.objects.filter(state__in=[Job.State.PENDING, Job.State.RUNNING]).exists()
    return has_work or Watch.objects.exists() or contacts.has_work_ahead()
