"""The operations that erase a drawer, a source or a wing, and that preview such an erasure."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q

from memories.callers import Caller
from memories.erasure import plan
from memories.erasure.delete import execute_plan
from memories.errors import NotFound
from memories.models import Drawer, Source, Wing
from memories.recall.lookup import get_drawer
from memories.recall.similar import Likeness
from memories.wings.manage import wing_to_erase

PREVIEW_DRAWERS = 20
BACKUP_DAYS = 7  # how long an automatic backup may keep erased words
TRACES_NOTE = (
    f"The older backups that Palace took by itself are deleted within {BACKUP_DAYS} days, or when "
    "it next runs after that. Your own backups, exports and mined files are left as they are. "
    "PostgreSQL's data folder may keep traces until it reuses the space."
)


@dataclass(frozen=True)
class ErasureCounts:
    drawers: int
    derived: int
    revisions: int
    sources: int
    originals: int
    notes: list[str]


@dataclass(frozen=True)
class ErasurePreview(ErasureCounts):
    first_drawers: list[Drawer]
    first_derived: list[Drawer]
    similar: list[Drawer]


def preview_drawer(*, caller: Caller, id: str) -> ErasurePreview:
    """Show what erasing this drawer would remove, and the similar drawers that would stay."""
    drawer = get_drawer(caller=caller, id=id)
    similar = dict.fromkeys([*_find_overlapping(drawer), *Likeness([drawer]).still_active(caller)])
    return _preview(plan.for_drawer(drawer, lock=False), list(similar))


def preview_source(*, caller: Caller, id: str) -> ErasurePreview:
    """Show what erasing this file or conversation would remove."""
    return _preview(plan.for_source(_get_source(id), lock=False))


def preview_wing(*, caller: Caller, wing: str) -> ErasurePreview:
    """Show what erasing this wing would remove."""
    return _preview(plan.for_wing(wing_to_erase(caller, wing, lock=False), lock=False))


@transaction.atomic
def erase_drawer(*, caller: Caller, id: str) -> ErasureCounts:
    """Erase a drawer for good, with its revisions and everything that was derived from it.

    The stored original of the drawer's source is deleted too. The source's other drawers stay.
    """
    return _erase(plan.for_drawer(get_drawer(caller=caller, id=id), lock=True))


@transaction.atomic
def erase_source(*, caller: Caller, id: str) -> ErasureCounts:
    """Erase a file or conversation for good, with everything that was derived from it."""
    return _erase(plan.for_source(_get_source(id), lock=True))


@transaction.atomic
def erase_wing(*, caller: Caller, wing: str) -> ErasureCounts:
    """Erase a wing for good, with everything that was derived from it in any wing."""
    return _erase(plan.for_wing(wing_to_erase(caller, wing, lock=True), lock=True))


def _find_overlapping(drawer: Drawer) -> list[Drawer]:
    """Find the neighbours that share text with a passage, as the passages of a memory file do."""
    siblings = Drawer.objects.filter(source=drawer.source_id, left_source=False).with_places()
    repeating = Q(position=drawer.position + 1, locator__overlap__gt=0)
    repeated = Q(position=drawer.position - 1) if drawer.locator.get("overlap") else Q()
    return list(siblings.filter(repeating | repeated)) if drawer.source_id else []


def _get_source(id: str) -> Source:
    if source := Source.objects.filter(uid=id).first():
        return source
    raise NotFound(f"No source has the id {id!r}. Use a drawer's `source_id`.")


def _erase(planned: plan.Plan) -> ErasureCounts:
    counts = _count(planned)
    execute_plan(planned)
    return counts


def _preview(planned: plan.Plan, similar: Sequence[Drawer] = ()) -> ErasurePreview:
    drawers = Drawer.objects.with_places().order_by("pk")
    return ErasurePreview(
        **vars(_count(planned)),
        first_drawers=list(drawers.filter(pk__in=sorted(planned.named)[:PREVIEW_DRAWERS])),
        first_derived=list(drawers.filter(pk__in=sorted(planned.derived)[:PREVIEW_DRAWERS])),
        similar=[drawer for drawer in similar if drawer.pk not in planned.derived],
    )


def _count(planned: plan.Plan) -> ErasureCounts:
    return ErasureCounts(
        drawers=len(planned.named),
        derived=len(planned.derived),
        revisions=Drawer.history.filter(id__in=planned.drawer_ids).count(),
        sources=len(planned.sources),
        originals=len(planned.originals),
        notes=[TRACES_NOTE, *_overlap_notes(planned), *_notes_on_wings_beside(planned.wing)],
    )


def _notes_on_wings_beside(wing: Wing | None) -> list[str]:
    """A program keeps its users and its items in private wings that are named after its own."""
    private = Wing.objects.filter(sharing=Wing.Sharing.PRIVATE)
    beside = private.filter(name__istartswith=f"{wing.name}/") if wing else private.none()
    if not (first := beside.first()):
        return []
    return [
        f"The private wings that are named after it stay: {beside.count()} in all, such as "
        f"{first.name}. Erase each by its name."
    ]


def _overlap_notes(planned: plan.Plan) -> list[str]:
    cut = {pk for words in planned.partly_erased.values() for pk in words.shared_with}
    ids = Drawer.objects.filter(pk__in=cut - planned.drawer_ids).order_by("pk")
    named = ", ".join(ids.values_list("uid", flat=True))
    return [f"These passages overlap it, and lose the sentences they share: {named}."] * bool(named)
