"""Reading drawers by id and in lists, and counting them."""

from typing import Any

from django.db.models import Count, QuerySet

from memories import jobs
from memories.callers import Caller
from memories.errors import NotFound
from memories.indexing import vectors
from memories.models import Drawer, Job, Status, VectorSpace
from memories.recall.scoping import scope_for


def get_drawer(*, caller: Caller, id: str) -> Drawer:
    """One drawer, whatever its status."""
    if drawer := Drawer.objects.visible_to(caller).with_places().filter(uid=id).first():
        return drawer
    raise NotFound(f"No drawer has the id {id!r}. Ids come from search results.")


def list_drawers(*, caller: Caller, **filters: Any) -> QuerySet[Drawer]:
    """The drawers that can be recalled, last stored first."""
    return Drawer.objects.recallable(scope_for(caller, **filters)).with_places()


def status(*, caller: Caller) -> dict[str, Any]:
    """How much is stored, and what is still to be done."""
    unfinished = jobs.list_jobs(caller=caller).exclude(state=Job.State.DONE)
    stuck = unfinished.exclude(message="").values_list("message", flat=True).distinct()
    space = VectorSpace.objects.filter(serving=True).first()
    unembedded = vectors.backlog(caller.wing_ids)
    return {
        "drawers": Drawer.objects.visible_to(caller).filter(status=Status.ACTIVE).count(),
        "unembedded": unembedded,
        "embedding_seconds_left": vectors.seconds_left(unembedded),
        "embedding_model": space.model if space else None,
        "jobs": dict(unfinished.values_list("state").annotate(Count("pk"))),
        "notes": list(stuck[:5]),
    }
