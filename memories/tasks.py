"""Job handlers, and the sweep that finds work which has no job."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from django.conf import settings
from django.db import Error, connection
from django.db.models import Case, Min, When
from django.utils import timezone

from memories import jobs
from memories.errors import ModelMissing, Unavailable
from memories.indexing import vectors
from memories.mining import watches
from memories.models import Job, ModelRole, Purpose, VectorSpace, Watch
from memories.providers import embedders
from memories.providers.local import model_cache

LOOK_AGAIN_SECONDS = 0.5


def embed(job: Job, deadline: float) -> bool:
    try:
        embedder = embedders.configured()
    except ModelMissing:
        if any(time.monotonic() > deadline for _ in _embed_with_old_model()):
            return False
        raise
    while count := vectors.embed_next(embedder):
        job.done += count
        if time.monotonic() > deadline:
            break
    remaining = vectors.backlog()
    job.total = job.done + remaining
    if not remaining:
        jobs.finish(vectors.EMBED_JOB)
    return not remaining


def embed_now(wing_ids: vectors.WingIds = None) -> Iterator[int]:
    """Do the embedding job's work in this process, giving the size of each finished batch."""
    try:
        embedder = embedders.configured()
    except ModelMissing as error:
        jobs.mark_awaiting_model(vectors.EMBED_JOB, error)
        yield from _embed_with_old_model(wing_ids)
        raise
    while count := vectors.embed_next(embedder, wing_ids):
        if not vectors.has_backlog():
            jobs.finish(vectors.EMBED_JOB)
        yield count


@contextmanager
def embedding_meanwhile(wing_ids: Callable[[], vectors.WingIds]) -> Iterator[None]:
    """Embed in a thread while the caller stores drawers, which keeps only one core busy.

    The caller embeds the rest afterwards, and so learns of any failure.
    """
    is_over = threading.Event()

    def work() -> None:
        with suppress(Unavailable, Error):
            # With no space yet, the model may need a download, which the caller should show.
            while not is_over.wait(LOOK_AGAIN_SECONDS) and VectorSpace.objects.exists():
                for _ in embed_now(wing_ids()):
                    if is_over.is_set():
                        break
        connection.close()

    (thread := threading.Thread(target=work, name="embed-meanwhile", daemon=True)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def _embed_with_old_model(wing_ids: vectors.WingIds = None) -> Iterator[int]:
    """Keep search by meaning whole on a machine that cannot download a new model."""
    embedder = vectors.stand_in()
    while embedder and (count := vectors.embed_next(embedder, wing_ids)):
        yield count


def notice_new_model() -> None:
    """Start the embedding job, unless the vectors are plainly those of the model that is set."""
    made_by = list(VectorSpace.objects.values_list("fingerprint", flat=True))
    is_local = not ModelRole.objects.filter(role=Purpose.EMBEDDING).exists()
    local = model_cache.fingerprint_of(settings.PALACE_EMBEDDING_MODEL)
    if made_by and not (is_local and made_by == [local]):
        jobs.request(vectors.EMBED_JOB)


def sweep() -> None:
    if vectors.has_backlog() and not jobs.failed_lately(vectors.EMBED_JOB):
        jobs.request(vectors.EMBED_JOB)
    watches.start_due_syncs()
    jobs.take_over_abandoned(Job.objects.all())
    jobs.dispatch_due()
    jobs.forget_finished()


def next_due() -> datetime | None:
    """Return when a job or a watch is next due. That time is past for as long as a job runs."""
    open_jobs = Job.objects.open()
    starts = Case(When(state=Job.State.RUNNING, then=timezone.now()), default="due_at")
    waiting = Watch.objects.exclude(pk__in=open_jobs.exclude(watch=None).values("watch"))
    times = [open_jobs.aggregate(at=Min(starts))["at"], waiting.aggregate(at=Min("due_at"))["at"]]
    return min(filter(None, times), default=None)
