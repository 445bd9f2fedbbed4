"""From what a caller asks for to the scope of a read."""

from typing import Any

from django.core.cache import cache
from django.utils import timezone

from memories.callers import Caller
from memories.models import Drawer, Wing
from memories.scope import Scope
from memories.text import digest

# Counts above this change slowly in proportion, and cost enough to be worth remembering.
LARGE_COUNT = 2000
LARGE_COUNT_SECONDS = 300


def scope_for(caller: Caller, *, wing: str, **filters: Any) -> Scope:
    """The named wing, or with no name every wing the caller may see that is not private."""
    visible = Wing.objects.visible_to(caller)
    if wing:
        wing_ids = [found.pk] if (found := visible.named(wing)) else []
    else:
        open_wings = visible.exclude(sharing=Wing.Sharing.PRIVATE).order_by("pk")
        wing_ids = list(open_wings.values_list("pk", flat=True))
    return Scope(wing_ids=tuple(wing_ids), at=timezone.now(), **filters)


def recallable_sql(scope: Scope) -> tuple[str, tuple[Any, ...]]:
    """The ids of what may be recalled, as a subquery for the index scans."""
    return Drawer.objects.recallable(scope).values("id").query.sql_with_params()


def wings_key(scope: Scope) -> str:
    return digest(*map(str, scope.wing_ids))


def size_of(scope: Scope) -> int:
    """How many drawers the scope's wings hold."""
    key = f"drawers:{wings_key(scope)}"
    if size := cache.get(key):
        return size
    size = Drawer.objects.filter(wing__in=scope.wing_ids).count()
    if size > LARGE_COUNT:
        cache.set(key, size, LARGE_COUNT_SECONDS)
    return size
