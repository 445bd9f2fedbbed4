"""Doing background work in the command's own process: jobs, reading media and embedding."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import chain
from typing import TYPE_CHECKING, Any

from memories.errors import PalaceError, Unavailable
from palace.cli.output import say
from palace.cli.run_operation import call
from palace.local import server
from palace.local.home import Home

if TYPE_CHECKING:
    from memories.models.jobs import JobQuerySet


def make_searchable(wing_ids: Collection[int], wait: bool) -> str:
    """Read the wings' new media and embed their new drawers. Return a sentence on how that went.

    Without `wait`, the work is left to the server or to a background process.
    """
    from memories.indexing import vectors

    if not wing_ids:
        return "There was nothing to store."
    if wait:
        _read_media(wing_ids)
    elif _unfinished_media_jobs(wing_ids).exists():
        say("Pictures and sound are read while `palace serve` runs; see `palace jobs`.")
    if not wait and vectors.backlog(wing_ids):
        _embed_in_background()
        return "Searchable by words now. Vectors follow in the background; see `palace status`."
    try:
        embed_backlog(wing_ids)
    except Unavailable as error:
        if vectors.backlog(wing_ids):
            return f"Searchable by words only. {error}"
        say(f"The earlier model was used. {error}")
    return "Searchable by words and meaning."


def embed_backlog(wing_ids: Collection[int] | None = None) -> int:
    """Embed the drawers that have no vector yet, and return how many there were."""
    from memories.indexing import vectors
    from memories.tasks import embed_now

    if wing_ids is not None and not vectors.backlog(wing_ids):
        return 0
    batches = embed_now(wing_ids)
    first = next(batches, 0)  # before the bar starts, since a download shows its own progress
    return show_progress("Embedding", chain([first], batches), first + vectors.backlog(wing_ids))


def embed_new_drawers() -> None:
    """Embed what a command has just stored. New drawers go first, so one batch is enough."""
    from memories.tasks import embed_now

    try:
        next(embed_now(), None)
    except Unavailable as error:
        say(f"It can be found by its words only. {error}")


def run_job(job: dict[str, Any], *, wait: bool = True) -> dict[str, Any]:
    """Run a queued job in this process, beside any workers of the server. Return its new state."""
    from memories.jobs import run_here
    from memories.models import Job

    if wait:
        list(run_here(Job.objects.filter(uid=job["id"])))
        return call("get_job", id=job["id"])
    say("The work is queued, and goes on while `palace serve` runs. See `palace jobs`.")
    return job


def run_job_or_fail(job: dict[str, Any], *, wait: bool = True) -> None:
    if message := run_job(job, wait=wait)["message"]:
        raise PalaceError(message)


def show_progress(label: str, steps: Iterable[int], total: int) -> int:
    """Go through the steps under a progress bar, and return the sum of their sizes."""
    from rich import progress
    from rich.console import Console

    terminal = Console(stderr=True)
    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    done = 0
    with progress.Progress(
        *columns, console=terminal, transient=True, disable=not terminal.is_terminal
    ) as bar:
        task = bar.add_task(label, total=total)
        for step in steps:
            done += step
            bar.update(task, completed=done)
    return done


def _unfinished_media_jobs(wing_ids: Collection[int]) -> "JobQuerySet":
    from memories.documents.media import READ_JOB
    from memories.models import Job

    return Job.objects.filter(kind=READ_JOB, wing__in=wing_ids).exclude(state=Job.State.DONE)


def _read_media(wing_ids: Collection[int]) -> None:
    from memories import jobs

    unfinished = _unfinished_media_jobs(wing_ids)
    jobs.retry_waiting(unfinished)
    if count := unfinished.open().count():
        show_progress("Reading pictures and sound", jobs.run_here(unfinished), count)
    titles_by_cause: dict[str, list[str]] = defaultdict(list)
    for message, title in unfinished.values_list("message", "source__title"):
        titles_by_cause[message].append(title)
    for message, (first, *others) in titles_by_cause.items():
        more = f" and {len(others):,} more" if others else ""
        say(f"Stored, but not yet read in full: {first}{more}. {message}")


def _embed_in_background() -> None:
    from palace.local import processes

    home = Home.current()
    if not server.find_server(home):  # a running server embeds the backlog by itself
        with (home.logs / "embed.log").open("w") as log:
            processes.spawn(home, "palace", "embed", log=log)
