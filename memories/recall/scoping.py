"""From what a caller asks for to the scope of a read."""

from typing import Any

from django.utils import timezone

from memories.callers import Caller
from memories.models import Room, Wing
from memories.scope import Scope


def scope_for(
    caller: Caller, *, wing: str = "", shared: bool = False, room: str = "", **filters: Any
) -> Scope:
    """The named wing, and with `shared` the wings marked so; or with no name, every wing that is
    not private. Always only those that the caller may see."""
    visible = Wing.objects.visible_to(caller)
    notes = []
    if wing:
        wing_ids = {found.pk} if (found := visible.named(wing)) else set()
        if not found:
            notes.append(f"No wing is named {wing!r}.")
        if shared:
            wing_ids |= set(
                visible.filter(sharing=Wing.Sharing.SHARED).values_list("pk", flat=True)
            )
    else:
        wing_ids = set(
            visible.exclude(sharing=Wing.Sharing.PRIVATE).order_by().values_list("pk", flat=True)
        )
    filters |= {name: tuple(filters[name]) for name in filters.keys() & {"kind", "origin"}}
    if room:
        rooms = Room.objects.filter(wing__in=wing_ids, name__iexact=room)
        filters["rooms"] = tuple(rooms.values_list("pk", "name"))
        if not filters["rooms"]:
            notes.append(f"No room is named {room!r}.")
    return Scope(wing_ids=tuple(sorted(wing_ids)), at=timezone.now(), notes=tuple(notes), **filters)
