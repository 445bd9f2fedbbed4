"""Tracking which drawers each step of organising has processed, and batching the rest."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Exists, F, Max, Min, OuterRef, QuerySet
from django.db.models.expressions import RawSQL

from knowledge.models import Progress, Visit
from memories.db.locks import lock_until_commit
from memories.db.prepared import fetch
from memories.errors import BadReply
from memories.jobs import MAX_ATTEMPTS
from memories.models import Drawer, Job, Kind, Status, Wing
from memories.models.drawers import SELF_KINDS
from memories.providers.endpoints.endpoint import Failed
from memories.text.storable import digest

Step = Visit.Step

# After this many failed batches the model is at fault, and going on would only cost more.
FAULTS_IN_A_ROW = 3

# Through an array, so that the planner starts from these few whatever it expects of their number.
_REVISED_SINCE = """SELECT unnest(ARRAY(
    SELECT id FROM memories_historicaldrawer WHERE wing_id = %s AND history_id > %s
))"""
_OTHER_WRITERS = """
SELECT 1 FROM pg_locks JOIN pg_database ON database = pg_database.oid
WHERE datname = current_database() AND relation = 'memories_historicaldrawer'::regclass
    AND mode = 'RowExclusiveLock' AND pid <> pg_backend_pid()
"""


def organisable_drawers(wing_id: int | None) -> QuerySet[Drawer]:
    """Return the wing's drawers that are organised: all but self-knowledge and narratives."""
    active = Drawer.objects.filter(wing=wing_id, status=Status.ACTIVE)
    return active.exclude(kind__in=[*SELF_KINDS, Kind.NARRATIVE])


def unvisited(drawers: QuerySet[Drawer], step: Step) -> QuerySet[Drawer]:
    """Keep the drawers whose current revision this step has not visited."""
    seen = Visit.objects.filter(drawer=OuterRef("pk"), step=step, revision=OuterRef("revision"))
    return drawers.filter(~Exists(seen))


def due(drawers: QuerySet[Drawer], wing_id: int | None, step: Step) -> QuerySet[Drawer]:
    """Keep the unvisited among a wing's drawers, reading only those that were revised lately."""
    return unvisited(revised_lately(drawers, wing_id, step), step)


def revised_lately(drawers: QuerySet[Drawer], wing_id: int | None, step: Step) -> QuerySet[Drawer]:
    """Keep the drawers that were stored or changed since the step's progress was last noted."""
    if reached := _reached(wing_id, step):
        return drawers.filter(pk__in=RawSQL(_REVISED_SINCE, [wing_id, reached]))  # noqa: S611
    return drawers


@transaction.atomic
def note_progress(drawers: QuerySet[Drawer], wing_id: int | None, step: Step) -> None:
    """Remember up to which revision nothing is due. `drawers` must be all that the step reads."""
    lock_until_commit(f"progress of wing {wing_id}")
    revisions = Drawer.history.order_by()
    newest = revisions.aggregate(last=Max("pk", default=0))["last"]
    # An open transaction may yet commit an earlier revision than the newest that can be seen.
    if fetch(_OTHER_WRITERS):
        return
    later = revisions.filter(wing=wing_id, pk__gt=_reached(wing_id, step))
    waiting = later.filter(id__in=due(drawers, wing_id, step).values("pk"))
    # With a sum, the planner cannot choose to walk all revisions in the order of their keys.
    before_first = waiting.aggregate(last=Min(F("pk") - 1, default=newest))["last"]
    if wing := Wing.objects.filter(pk=wing_id or 0).first():
        reached = {"history_id": min(before_first, newest)}
        Progress.objects.update_or_create(wing=wing, step=step, defaults=reached)


def forget_progress(wing_id: int | None, steps: Iterable[Step] = Step) -> None:
    """Have the whole wing looked through again, as drawers became due without a revision."""
    with transaction.atomic():
        lock_until_commit(f"progress of wing {wing_id}")
        Progress.objects.filter(wing=wing_id, step__in=steps).delete()


def _reached(wing_id: int | None, step: Step) -> int:
    progress = Progress.objects.filter(wing=wing_id, step=step)
    return progress.values_list("history_id", flat=True).first() or 0


def due_batches(
    drawers: QuerySet[Drawer], wing_id: int | None, step: Step, size: int
) -> Iterator[tuple[list[Drawer], int]]:
    """Yield batches of due drawers, oldest first, each with the number of drawers left after it."""
    ids = sorted(due(drawers, wing_id, step).values_list("pk", flat=True))
    for start in range(0, len(ids), size):
        some = drawers.filter(pk__in=ids[start : start + size])
        batch = list(some.select_related("wing").order_by("pk"))
        yield skip_unchanged(batch, step), max(len(ids) - start - size, 0)


def skip_unchanged(drawers: Sequence[Drawer], step: Step) -> list[Drawer]:
    """Return the drawers whose text or place has changed, and mark the others as visited."""
    earlier = {each.drawer_id: each for each in Visit.objects.filter(drawer__in=drawers, step=step)}
    same = [d for d in drawers if d.pk in earlier and earlier[d.pk].substance == _content_hash(d)]
    for drawer in same:
        earlier[drawer.pk].revision = drawer.revision
    save(earlier[drawer.pk] for drawer in same)
    skipped = {drawer.pk for drawer in same}
    return [drawer for drawer in drawers if drawer.pk not in skipped]


def build_visit(
    drawer: Drawer,
    step: Step,
    *,
    has_failed: bool = False,
    opening: str = "",
    tags: Sequence[str] = (),
) -> Visit:
    """Return an unsaved visit to the drawer's current revision."""
    return Visit(
        drawer=drawer,
        step=step,
        revision=drawer.revision,
        substance=_content_hash(drawer),
        has_failed=has_failed,
        opening=opening,
        tags=list(tags),
    )


def record_visits(drawers: Iterable[Drawer], step: Step, *, has_failed: bool = False) -> None:
    save(build_visit(drawer, step, has_failed=has_failed) for drawer in drawers)


def mark_for_comparing(absorbed: Wing, target: Wing, **signal: Any) -> None:
    """Make a merged wing's drawers due for comparing with those of their new wing.

    A merge writes no revisions, so the drawers would not become due by themselves.
    """
    Visit.objects.filter(drawer__wing=absorbed, step=Step.COMPARE).update(revision=0)
    for wing in (absorbed, target):
        forget_progress(wing.pk)


def save(visits: Iterable[Visit]) -> None:
    fields = ["revision", "substance", "has_failed", "opening", "tags"]
    Visit.objects.bulk_create(
        visits, update_conflicts=True, unique_fields=["drawer", "step"], update_fields=fields
    )


def hash_in_scope(words: str, drawer: Drawer) -> str:
    """Hash the words together with the drawer's wing, world and persona.

    The wing is identified by its creation time, because an import changes its primary key and a
    rename changes its name.
    """
    wing = str(drawer.wing.created_at.timestamp())
    return digest(words, wing, drawer.world, drawer.persona)[:16]


def run_model_batches(
    job: Job,
    deadline: float,
    step: Step,
    get_batches: Callable[[], Iterable[list[Drawer]]],
    handle: Callable[[list[Drawer]], None],
) -> bool:
    """Run one slice of a job that sends batches to a model. Returns whether the job is finished.

    `handle` must commit a batch together with its visits. A batch that gets a bad reply is marked
    as failed until the job is retried, and the other batches go on.
    """
    if job.payload.pop("retries_failures", False):
        _clear_failures(job.wing_id, step)
        job.done = 0
    for number, batch in enumerate(get_batches()):
        # The wing may have been made private since the scheduler queued this job.
        if not job.payload.get("by_owner") and _is_private(job.wing_id):
            return True
        try:
            handle(batch)
            job.payload["in_a_row"] = 0
        except (BadReply, Failed) as error:
            # An endpoint's failure is left to the job's retries. On the last attempt the batch is
            # marked as failed instead, or every later job would pay for it again.
            if isinstance(error, Failed) and (number or job.attempts < MAX_ATTEMPTS):
                raise
            _mark_failed(batch, step)
            job.payload["faults"] = job.payload.get("faults", 0) + 1
            job.payload |= {"cause": str(error), "in_a_row": job.payload.get("in_a_row", 0) + 1}
        job.done += len(batch)
        if job.payload["in_a_row"] >= FAULTS_IN_A_ROW:
            break
        if time.monotonic() > deadline:
            return False
    if faults := job.payload.pop("faults", 0):
        job.payload |= {"retries_failures": True, "in_a_row": 0}
        # Retrying this job covers the batches of earlier failed jobs, so those jobs can go.
        earlier = Job.objects.filter(kind=job.kind, wing=job.wing_id, state=Job.State.FAILED)
        earlier.exclude(payload__contains={"documents": True}).delete()
        count = "A batch" if faults == 1 else f"{faults:,} batches"
        raise BadReply(f"{count} failed, and nothing was lost. {job.payload.pop('cause')}")
    return True


def lock_unchanged(drawers: list[Drawer]) -> list[Drawer]:
    """Lock the drawers, and return those that have not been revised since they were loaded."""
    locked = Drawer.objects.filter(pk__in=[each.pk for each in drawers]).select_for_update(
        no_key=True
    )
    now = set(locked.order_by("pk").values_list("pk", "revision"))
    return [each for each in drawers if (each.pk, each.revision) in now]


def _content_hash(drawer: Drawer) -> str:
    return hash_in_scope(drawer.text, drawer)


@transaction.atomic
def _clear_failures(wing_id: int | None, step: Step) -> None:
    if Visit.objects.filter(drawer__wing=wing_id, step=step, has_failed=True).delete()[0]:
        forget_progress(wing_id, [step])


def _is_private(wing_id: int | None) -> bool:
    return Wing.objects.filter(pk=wing_id or 0, sharing=Wing.Sharing.PRIVATE).exists()


@transaction.atomic
def _mark_failed(batch: list[Drawer], step: Step) -> None:
    record_visits(lock_unchanged(batch), step, has_failed=True)
