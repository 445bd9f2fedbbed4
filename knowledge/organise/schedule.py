"""Starting a wing's background jobs automatically, once enough has changed in the wing."""

import time
from datetime import timedelta

from django.core.cache import cache
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from knowledge.extraction import job as extraction
from knowledge.organise import visits
from knowledge.organise.job import ORGANISE_JOB, request_job
from knowledge.organise.visits import Step
from knowledge.proposals import judge
from memories import jobs
from memories.models import Drawer, ModelRole, Purpose, Wing

ENOUGH_CHANGES = 20
# Waiting for a pause lets a conversation be read in one go, rather than a turn at a time.
QUIET_PERIOD = timedelta(minutes=2)


def start_due_jobs() -> None:
    """Queue the jobs that the changed wings need. The supervisor calls this every minute."""
    roles = set(ModelRole.objects.values_list("role", flat=True))
    for wing in _changed_wings(roles):
        open_kinds = set(wing.jobs.open().values_list("kind", flat=True))
        drawers = visits.organisable_drawers(wing.pk)
        if ORGANISE_JOB not in open_kinds:
            for step in (Step.COMPARE, Step.GROUP):
                visits.note_progress(drawers, wing.pk, step)
        wanted = {ORGANISE_JOB: visits.due(drawers, wing.pk, Step.GROUP)[ENOUGH_CHANGES - 1 :]}
        # Nothing of a private wing goes to a language model unless the owner asks for it.
        if wing.sharing != Wing.Sharing.PRIVATE:
            if Purpose.EXTRACTION in roles and extraction.EXTRACT_JOB not in open_kinds:
                drawers = extraction.extractable_drawers(wing.pk)
                visits.note_progress(drawers, wing.pk, Step.EXTRACT)
                wanted[extraction.EXTRACT_JOB] = visits.due(drawers, wing.pk, Step.EXTRACT)
            if Purpose.CONFLICT in roles:
                wanted[judge.JUDGE_JOB] = visits.unvisited(
                    judge.drawers_to_judge(wing.pk), Step.JUDGE
                )
        for kind, drawers in wanted.items():
            if (
                kind not in open_kinds
                and not jobs.failed_lately(kind, wing.pk)
                and drawers.exists()
            ):
                with transaction.atomic():
                    request_job(kind, wing.pk)


def _changed_wings(roles: set[str]) -> list[Wing]:
    """Return the wings that changed and then went quiet.

    Every wing is returned after a restart, after a change of model roles, and once an hour, so that
    no wing is missed for long.
    """
    key, revisions = f"organised to {sorted(roles)}", Drawer.history.order_by()
    seen, began = cache.get(key) or (None, time.time())
    newest = revisions.aggregate(last=Max("pk", default=0))["last"]
    if seen is None or time.time() - began > 3600:
        cache.set(key, (newest, time.time()), None)
        return list(Wing.objects.all())
    latest = dict(revisions.filter(pk__gt=seen).values_list("wing").annotate(Max("history_date")))
    quiet = [wing for wing, at in latest.items() if at < timezone.now() - QUIET_PERIOD]
    if len(quiet) == len(latest):
        cache.set(key, (newest, began), None)
    return list(Wing.objects.filter(pk__in=quiet))
