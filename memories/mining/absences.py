"""Sources whose file is no longer where it was: moved, deleted, or now excluded."""

import os
from pathlib import Path

from django.db.models import Count, Q

from memories.chunking import Chunk
from memories.mining.skips import EXCLUSIONS, Reason, Skip
from memories.mining.walk import Survey
from memories.models import Drawer, Source, Wing
from memories.projects.resolver import Project
from memories.text import digest, path_text


def absent_files(survey: Survey, skips: list[Skip], project: Project, wing: Wing) -> list[Source]:
    """The project's files under the surveyed folder that should no longer be recalled."""
    if not (top := survey.projects.get(project)):
        return []
    prefix = os.path.join(project.key_of(top), "")
    skipped = {path_text(skip.path): skip.reason for skip in skips}
    present = {path_text(found.path) for found in survey.files} - skipped.keys()

    absent = []
    for source in wing.sources.filter(
        kind=Source.Kind.FILE, archived_at=None, key__startswith=prefix
    ):
        path = top / source.key.removeprefix(prefix)
        if path_text(path) in present:
            continue
        cause = next((p for p in map(path_text, (path, *path.parents)) if p in skipped), None)
        if cause and skipped[cause] == Reason.UNREADABLE:
            continue
        # What the owner named outright is wanted, although a wider walk passes it by.
        wanted = cause and Path(source.mined_from).is_relative_to(cause)
        if not os.path.lexists(path) or (cause and skipped[cause] in EXCLUSIONS and not wanted):
            absent.append(source)
    return absent


def take_moved(wing: Wing, sha256: str, chunks: list[Chunk], absent: set[int]) -> Source | None:
    """The source that a file at a new path used to be, taken out of the `absent`."""
    twins = wing.sources.filter(content_hash=sha256).exclude(path="")
    source = next((s for s in twins if s.pk in absent or not os.path.lexists(s.path)), None)
    if source := source or _moved_and_edited(chunks, absent):
        absent.discard(source.pk)
    return source


def _moved_and_edited(chunks: list[Chunk], absent: set[int]) -> Source | None:
    """The absent file that shares at least half of its passages with this one."""
    if not (chunks and absent):
        return None
    same = Q(mined_hash__in=[digest(chunk.text) for chunk in chunks])
    best = (
        Drawer.objects.filter(source__in=absent, left_source=False)
        .values("source")
        .annotate(shared=Count("pk", filter=same), total=Count("pk"))
        .order_by("-shared")
        .first()
    )
    if best and 2 * best["shared"] >= max(best["total"], len(chunks)):
        return Source.objects.get(pk=best["source"])
    return None
