"""Rebuilding the indexes from the drawers, a batch at a time, while they go on serving."""

import time
from collections.abc import Callable

from django.db import transaction
from django.db.models import QuerySet

from memories import jobs
from memories.callers import Caller
from memories.db import audit
from memories.indexing import postings, statements, vectors
from memories.models import Drawer, Job

REINDEX_JOB = "reindex"
BATCH = 500


@transaction.atomic
def reindex(*, caller: Caller) -> Job:
    """Queue the rebuilding of the word index, and the embedding of whatever lacks its vectors."""
    job = Job.objects.open().filter(kind=REINDEX_JOB).first()
    audit.note(job := job or jobs.start(REINDEX_JOB, total=Drawer.objects.count()))
    return job


def rebuild(job: Job, deadline: float) -> bool:
    def index_again(drawers: list[Drawer]) -> None:
        postings.replace(drawers)
        statements.replace(drawers)
        vectors.queue(drawers, live=False)

    return _go_through(Drawer.objects.all(), job, deadline, index_again)


def find_statements(job: Job, deadline: float) -> bool:
    """Find the statements in drawers that an earlier release stored. A migration starts this."""

    def find(drawers: list[Drawer]) -> None:
        if stating := statements.replace(drawers):
            vectors.queue(stating, live=False)

    return _go_through(Drawer.objects.filter(statements.MAY_STATE), job, deadline, find)


def _go_through(
    drawers: QuerySet[Drawer], job: Job, deadline: float, handle: Callable[[list[Drawer]], None]
) -> bool:
    """Handle the drawers a batch at a time until the deadline. Return whether all are done.

    The newest go first, as a briefing needs those most.
    """
    while True:
        following = drawers.filter(pk__lt=job.payload.get("before", 2**63 - 1)).order_by("-pk")
        if not (keys := list(following.values_list("pk", flat=True)[:BATCH])):
            return True
        with transaction.atomic():
            batch = drawers.filter(pk__in=keys).order_by("pk")  # as all writers lock them
            handle(list(batch.select_for_update(no_key=True, of=["self"]).select_related("source")))
        job.payload["before"], job.done = keys[-1], job.done + len(keys)
        if time.monotonic() > deadline:
            return False
