"""Watched folders: the operations that manage them, and the job that syncs them."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from memories import jobs
from memories.callers import Caller, Role
from memories.db import audit
from memories.errors import InvalidInput, NotFound, PalaceError
from memories.mining import memory_files
from memories.mining.miner import Miner
from memories.mining.options import Extract, Mode, Options
from memories.mining.report import Report
from memories.mining.skips import FAULTS
from memories.mining.walk import resolve_existing_path
from memories.models import Job, Watch
from memories.text.masking import masked
from memories.text.storable import path_text
from memories.wings.manage import wing_for_writing

SYNC_JOB = "sync"
SYNCER = Caller("folder sync", Role.OWNER)
PROBLEMS_KEPT = 20


@transaction.atomic
def watch_folder(
    *,
    caller: Caller,
    path: str,
    wing: str = "",
    mode: str = "",
    extract: str = Extract.EXCHANGE,
    extra_paths: Sequence[str] = (),
    me: Sequence[str] = (),
    persona: str = "",
    world: str = "",
) -> Watch:
    """Keep a folder on the server's machine in sync. Watching it again replaces its options."""
    if not os.path.isabs(os.path.expanduser(path)):
        raise InvalidInput(f"path: {path!r} is relative. Give the whole path.")
    if not (folder := resolve_existing_path(Path(path))).is_dir():
        raise InvalidInput(f"path: {path} is a file. Watch its folder.")
    if not mode:
        mode = Mode.MEMORY if extra_paths or memory_files.is_memory_folder(folder) else Mode.AUTO
    if extra_paths and mode != Mode.MEMORY:
        raise InvalidInput("extra_paths: They belong to a memory folder. Use the mode `memory`.")
    watch, _ = Watch.objects.update_or_create(
        path=path_text(folder),
        defaults={
            "wing": wing_for_writing(caller, wing) if wing else None,
            "mode": mode,
            "extract": extract,
            "extra_paths": list(extra_paths),
            "me": list(me),
            "persona": persona,
            "world": world,
            "due_at": timezone.now(),
        },
    )
    audit.note(watch)
    return list_watches(caller=caller).get(pk=watch.pk)


def list_watches(*, caller: Caller) -> QuerySet[Watch]:
    """List the watched folders, each with the result of its last sync."""
    jobs = Job.objects.open().filter(kind=SYNC_JOB, watch=OuterRef("pk"))
    return Watch.objects.select_related("wing").annotate(syncing=Exists(jobs))


@transaction.atomic
def unwatch_folder(*, caller: Caller, id: str) -> dict[str, str]:
    """Stop syncing a folder. What was mined from it stays."""
    # Without this lock, a sync could start after the watch's jobs were gathered for deletion, and
    # then refer to a deleted watch.
    Watch.objects.select_for_update().filter(uid=id).first()
    watch = _get_watch(caller, id)
    audit.note(watch)
    watch.delete()
    return {"id": id}


def request_sync(*, caller: Caller, id: str, force: bool = False) -> Watch:
    """Sync a folder within seconds. With `force`, files that seem unchanged are read too."""
    watch = _get_watch(caller, id)
    watch.due_at, watch.force = timezone.now(), force or watch.force
    watch.save(update_fields=["due_at", "force"])
    audit.note(watch)
    return watch


def _get_watch(caller: Caller, id: str) -> Watch:
    if watch := list_watches(caller=caller).filter(uid=id).first():
        return watch
    raise NotFound(f"No watched folder has the id {id!r}. `palace watch` lists them.")


@transaction.atomic
def start_due_syncs() -> None:
    """Queue a job for each watch that is due. A watch that is being synced waits its turn."""
    now, busy = timezone.now(), Job.objects.open().filter(kind=SYNC_JOB).values("watch")
    due = Watch.objects.filter(due_at__lte=now).exclude(pk__in=busy)
    for watch in due.select_for_update(skip_locked=True, no_key=True):
        # Finished syncs are deleted, or they would bury all other jobs in the list.
        watch.jobs.exclude(state__in=Job.OPEN_STATES).delete()
        jobs.start(SYNC_JOB, watch=watch, payload={"force": watch.force})
        watch.due_at, watch.force = now + timedelta(seconds=settings.PALACE_WATCH_SECONDS), False
        watch.save(update_fields=["due_at", "force"])


def sync(job: Job, deadline: float) -> bool:
    """Run the sync job until the deadline, and return whether it has finished."""
    if not (watch := job.watch):
        return True
    try:
        miner = miner_for_watch(watch, SYNCER, force=job.payload["force"])
    except PalaceError as error:
        Watch.objects.filter(pk=watch.pk).update(problems=[str(error)])
        return True
    if not (miner.files or os.listdir(watch.path)):  # it may be an unmounted disk
        problem = (
            f"{watch.path} is empty, so nothing was archived. If you emptied it, run `palace sync`."
        )
        Watch.objects.filter(pk=watch.pk).update(problems=[problem])
        return True
    miner.resume(job.payload)
    job.total, finished = job.done + len(miner.files), True
    for step in miner.steps():
        job.done += step
        if time.monotonic() > deadline:
            finished = False
            break
    job.payload["counts"] = Counter(job.payload.get("counts")) + counts_of(miner.report)
    job.payload["problems"] = [*job.payload.get("problems", ()), *problems_of(miner.report)][
        :PROBLEMS_KEPT
    ]
    if finished:
        record_sync(watch, job.payload.pop("counts"), job.payload.pop("problems"))
    return finished


def miner_for_watch(watch: Watch, caller: Caller, *, force: bool) -> Miner:
    options = Options(
        wing=watch.wing.name if watch.wing else "",
        mode=watch.mode,
        extract=watch.extract,
        extra_paths=watch.extra_paths,
        me=watch.me,
        persona=watch.persona,
        world=watch.world,
        force=force,
    )
    return Miner(Path(watch.path), options, caller)


def record_sync(watch: Watch, counts: Counter[str], problems: list[str]) -> None:
    synced = {"synced_at": timezone.now(), "counts": counts, "problems": problems[:PROBLEMS_KEPT]}
    Watch.objects.filter(pk=watch.pk).update(**synced)


def counts_of(report: Report) -> Counter[str]:
    counts = {
        "files": report.files.total(),
        "added": report.drawers_added,
        "superseded": report.drawers_superseded,
        "archived": report.drawers_archived,
        "masked": report.secrets_masked,
    }
    return +Counter(counts)


def problems_of(report: Report) -> list[str]:
    skipped = [(s.path, s.detail or s.reason) for s in report.skips if s.reason in FAULTS]
    faults = [*skipped, *report.damage]
    return [masked(f"{report.name_of(path)}: {fault}") for path, fault in faults]
