"""Queueing the jobs that work on a wing, and running the `organise` job."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import Count
from django.utils import timezone

from knowledge.extraction import job as extraction
from knowledge.families import grouping, titles
from knowledge.organise import visits
from knowledge.organise.visits import Step
from knowledge.proposals import judge, rules
from memories import jobs
from memories.callers import SCHEDULER, Caller
from memories.db import audit
from memories.db.locks import lock_until_commit, retry_on_deadlock, session_lock
from memories.errors import InvalidInput, NotFound
from memories.indexing import vectors
from memories.mining.miner import MINER, Miner
from memories.mining.options import Mode, Options
from memories.models import Drawer, Job, Source, Wing
from memories.providers import embedders
from memories.recall.channels import serving_space
from memories.wings.manage import find_wing
from memories.wings.projects import known_wing

MOST_FOLDERS = 20

ORGANISE_JOB = "organise"
_OWNER_REQUEST = {"by_owner": True, "retries_failures": True}


@transaction.atomic
def organise(*, caller: Caller, wing: str, mine: bool = False) -> Job:
    """Queue a job that groups a wing's drawers into topic families and looks for duplicates and
    conflicts. With `mine`, the folders that the wing was mined from are read again first."""
    home = find_wing(caller, wing)
    visits.forget_progress(home.pk, [Step.COMPARE, Step.GROUP])
    return request_job(ORGANISE_JOB, home.pk, folders=_mined_folders(home) if mine else [])


@transaction.atomic
def request_extraction(*, caller: Caller, wing: str, documents: bool = False) -> Job:
    """Queue a job in which the extraction model picks facts, preferences and commitments out of a
    wing, even a private one. Batches that failed before are tried again. With `documents`, the
    model also reads prose files and tools' output."""
    home = find_wing(caller, wing)
    return request_job(extraction.EXTRACT_JOB, home.pk, documents=documents, **_OWNER_REQUEST)


@transaction.atomic
def request_judgement(*, caller: Caller, wing: str) -> Job:
    """Queue a job in which the conflict model looks for contradictions among the drawers of a wing
    that it has not seen yet. This works on a private wing too."""
    return request_job(judge.JUDGE_JOB, find_wing(caller, wing).pk, **_OWNER_REQUEST)


def request_job(kind: str, wing_id: int, **payload: Any) -> Job:
    """Queue a job for the wing, or return an identical job that has not started.

    A running job is never reused, because it may already be past the drawers in question.
    """
    lock_until_commit(f"{kind} jobs of wing {wing_id}")
    own = Job.objects.filter(kind=kind, wing=wing_id)
    # Old runs would crowd everything else out of the list of jobs.
    own.filter(state=Job.State.DONE, finished_at__lt=timezone.now() - timedelta(hours=1)).delete()
    own.filter(state=Job.State.AWAITING_CONFIGURATION).delete()
    if payload:  # a caller asked for this job, and it redoes the work of the failed ones
        failed = own.filter(state=Job.State.FAILED)
        if not payload.get("documents"):
            failed = failed.exclude(payload__contains={"documents": True})
        failed.delete()
    job = own.filter(state=Job.State.PENDING, payload=payload, done=0).first()
    job = job or jobs.start(kind, wing_id=wing_id, payload=payload)
    audit.note(job)
    return job


def run(job: Job, deadline: float) -> bool:
    """Run one slice of the `organise` job. Returns whether the job is finished."""
    with session_lock(f"organising wing {job.wing_id}"):
        return all(time.monotonic() <= deadline for _ in _run_steps(job))


def _run_steps(job: Job) -> Iterator[None]:
    """Yield after each committed step, so that the next slice can resume from the database."""
    yield from _mine_again(job)
    drawers = visits.organisable_drawers(job.wing_id)
    for batch, left in visits.due_batches(drawers, job.wing_id, Step.COMPARE, rules.BATCH):
        retry_on_deadlock(partial(_compare, batch))
        job.done, job.total = job.done + len(batch), job.done + len(batch) + left
        yield

    # Grouping comes last, so that the steps above are done even without an embedding model.
    wing_ids = [job.wing_id or 0]
    while vectors.backlog(wing_ids) and vectors.embed_next(embedders.configured(), wing_ids):
        yield
    if space := serving_space():
        embedded = drawers.exclude(pk__in=space.pending.values("drawer"))
        for batch, left in visits.due_batches(
            embedded, job.wing_id, Step.GROUP, grouping.BATCH_SIZE
        ):
            grouping.group_drawers(batch, space)
            job.done, job.total = job.done + len(batch), job.done + len(batch) + left
            yield
    titler = titles.Titler(job.wing_id)
    for family in titles.families_to_retitle(job.wing_id):
        titler.retitle(family)
        yield
    for step in (Step.COMPARE, Step.GROUP):
        visits.note_progress(drawers, job.wing_id, step)


@audit.recording("organise", SCHEDULER, even_if_idle=False)
def _compare(batch: list[Drawer]) -> None:
    rules.compare(batch)


def _mined_folders(wing: Wing) -> list[dict[str, Any]]:
    """Return the folders that the wing was mined from, with the options that were used.

    An agent may ask for mining again, so nothing is included that the owner has not mined before.
    """
    files = wing.sources.filter(kind=Source.Kind.FILE, archived_at=None).exclude(mined_from="")
    ways = files.values("mined_from", "mode", "extract", "me", "persona", "world")
    folders: dict[str, dict[str, Any]] = {}
    # If a folder was mined in several ways, use the options that most of its files had.
    for way in ways.annotate(count=Count("pk")).order_by("-count"):
        options: Any = {name: value for name, value in way.items() if value and name != "count"}
        folders.setdefault(options.pop("mined_from"), {"wing": wing.name, **options})
    return [{"path": path, "options": folders[path]} for path in list(folders)[:MOST_FOLDERS]]


def _mine_again(job: Job) -> Iterator[None]:
    while folders := job.payload.get("folders"):
        folder = folders[0]
        # A folder that no longer exists is skipped, and its drawers are kept.
        with suppress(NotFound, InvalidInput):
            miner = Miner(Path(folder["path"]), Options(**folder["options"]), MINER)
            _leave_out_other_projects(miner, job.wing_id)
            if miner.files:
                miner.resume(folder)
                yield from (None for _ in miner.steps())
        del folders[0]


def _leave_out_other_projects(miner: Miner, wing_id: int | None) -> None:
    """Keep only this wing's files, when a folder holds projects that went to different wings."""
    projects = {found.project for found in miner.files}
    if len(miner.run.survey.projects) > 1 and miner.run.options.mode != Mode.MEMORY:
        held = set(Source.objects.filter(wing=wing_id).values_list("key", flat=True))
        own = {found.project for found in miner.files if found.key in held}
        own |= {each for each in projects if (wing := known_wing(each)) and wing.pk == wing_id}
        miner.files = [found for found in miner.files if found.project in own]
