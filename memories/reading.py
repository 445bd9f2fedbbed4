"""Reading drawers by id and in lists, and counting them."""

from datetime import datetime
from typing import Any

from django.db.models import Count, QuerySet

from memories import jobs
from memories.callers import Caller
from memories.errors import NotFound
from memories.indexing import vectors
from memories.models import REAL_WORLD, Drawer, Job, Status, VectorSpace
from memories.recall.scoping import scope_for


def get_drawer(*, caller: Caller, id: str) -> Drawer:
    """One drawer, whatever its status."""
    if drawer := Drawer.objects.visible_to(caller).with_places().filter(uid=id).first():
        return drawer
    raise NotFound(f"No drawer has the id {id!r}. Ids come from search results.")


def list_drawers(
    *,
    caller: Caller,
    wing: str = "",
    room: str = "",
    persona: str = "",
    world: str = REAL_WORLD,
    since: datetime | None = None,
    before: datetime | None = None,
) -> QuerySet[Drawer]:
    """The drawers that can be recalled, last stored first."""
    scope = scope_for(
        caller, wing=wing, room=room, persona=persona, world=world, since=since, before=before
    )
    return Drawer.objects.recallable(scope).with_places()


def status(*, caller: Caller) -> dict[str, Any]:
    """How much is stored, and what is still to be done."""
    unfinished = jobs.list_jobs(caller=caller).exclude(state=Job.State.DONE)
    stuck = unfinished.exclude(message="").values_list("message", flat=True).distinct()
    space = VectorSpace.objects.filter(serving=True).first()
    return {
        "drawers": Drawer.objects.visible_to(caller).filter(status=Status.ACTIVE).count(),
        "unembedded": vectors.backlog(caller.wing_ids),
        "embedding_model": space.model if space else None,
        "jobs": dict(unfinished.values_list("state").annotate(Count("pk"))),
        "notes": list(stuck[:5]),
    }
