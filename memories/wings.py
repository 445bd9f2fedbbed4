"""Finding, creating and renaming wings and their rooms."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import (
    Exists,
    Func,
    IntegerField,
    OuterRef,
    Prefetch,
    QuerySet,
    Subquery,
)

from memories import audit
from memories.callers import Caller
from memories.errors import Conflict, Forbidden, NotFound
from memories.locks import lock_until_commit
from memories.models import Drawer, Room, Status, Wing, WingAlias
from memories.text import checked_name


def find_wing(caller: Caller, name: str) -> Wing:
    if wing := Wing.objects.visible_to(caller).named(name):
        return wing
    raise NotFound(f"No wing is named {name!r}. `palace status` lists the wings.")


def wing_for_writing(caller: Caller, name: str, kind: str = Wing.Kind.PROJECT) -> Wing:
    """The wing of this name, created if there is none."""
    name = checked_name(name)
    if wing := Wing.objects.visible_to(caller).named(name):
        return wing
    if caller.wing_ids is not None:
        raise Forbidden(f"This token is limited to other wings than {name!r}.")
    with transaction.atomic():
        lock_until_commit(f"wing {name.upper()}")
        return Wing.objects.named(name) or Wing.objects.create(name=name, kind=kind)


def room_named(wing: Wing, name: str, description: str = "", keywords: Sequence[str] = ()) -> Room:
    defaults = {"name": name, "description": description, "keywords": list(keywords)}
    return Room.objects.get_or_create(wing=wing, name__iexact=name, defaults=defaults)[0]


def with_drawer_counts(wings: QuerySet[Wing], drawers: QuerySet[Drawer]) -> QuerySet[Wing]:
    active = drawers.filter(wing=OuterRef("pk"), status=Status.ACTIVE)
    return wings.annotate(drawer_count=count_of(active))


def count_of(rows: QuerySet[Any]) -> Subquery:
    """Unlike a join, this is worked out only for the rows that are shown."""
    return Subquery(
        rows.order_by().values(count=Func(template="count(*)", output_field=IntegerField()))
    )


def list_wings(*, caller: Caller) -> QuerySet[Wing]:
    """The wings that this token may see, with their rooms."""
    wings = with_drawer_counts(Wing.objects.visible_to(caller), Drawer.objects.visible_to(caller))
    return wings.prefetch_related(Prefetch("rooms", rooms_seen_by(caller)))


def rooms_seen_by(caller: Caller) -> QuerySet[Room]:
    """A room that only another persona uses would tell of that persona by its name."""
    seen = Drawer.objects.visible_to(caller).filter(room=OuterRef("pk"))
    return Room.objects.filter(Exists(seen)) if caller.persona else Room.objects.all()


@transaction.atomic
def update_wing(
    *,
    caller: Caller,
    wing: str,
    name: str | None = None,
    **changes: str | bool,
) -> Wing:
    """Rename or describe a wing, or change who reads it. A former name keeps leading to it."""
    found = find_wing(caller, wing)
    if name is not None:
        _rename(found, checked_name(name))
    for field, value in changes.items():
        setattr(found, field, value)
    found.save()
    audit.note(found)
    return list_wings(caller=caller).get(pk=found.pk)


def _rename(wing: Wing, name: str) -> None:
    lock_until_commit(f"wing {name.upper()}")
    if Wing.objects.exclude(pk=wing.pk).filter(name__iexact=name).exists():
        raise Conflict(f"Another wing is named {name!r}. Merge the two, or choose another name.")
    WingAlias.objects.create(wing=wing, name=wing.name)
    WingAlias.objects.filter(name__iexact=name).delete()
    wing.name = name
