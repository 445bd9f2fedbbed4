"""Finding, creating, locking and renaming wings, and creating their rooms.

Wings are changed, merged and erased one at a time. A write holds a shared lock on its wing until it
commits, so writes wait for a merge or an erasure, and the other way round.
"""

from collections.abc import Sequence
from typing import Any, NoReturn, TypedDict, Unpack

from django.db import transaction
from django.db.models import Exists, Func, IntegerField, OuterRef, Prefetch, QuerySet, Subquery

from memories.callers import Caller
from memories.changes import under_way
from memories.db import audit, tallies
from memories.db.locks import lock_until_commit, share_until_commit
from memories.errors import Conflict, Forbidden, NotFound
from memories.models import Drawer, DrawerQuerySet, Room, Source, Wing, WingAlias
from memories.text.storable import checked_name


class WingChanges(TypedDict, total=False):
    kind: str
    sharing: str
    description: str
    daily_diary: bool


def find_wing(caller: Caller, name: str) -> Wing:
    """Return the wing with this name or alias. During a write, also take its shared lock."""
    wing = _share_locked_wing(caller, name) if under_way.get() else _visible_wing(caller, name)
    return wing or _refuse_unknown(name)


def wing_to_change(caller: Caller, name: str) -> Wing:
    """Wait for other changes to wings to commit, and return the wing as it is then."""
    meant = _visible_wing(caller, name)
    lock_until_commit("changes to wings")
    wing = _visible_wing(caller, name) or _refuse_unknown(name)
    if meant and wing != meant:
        raise Conflict(
            f"The name {name!r} has just passed to the wing {wing.name!r}, so nothing was done. "
            "If you mean that wing, ask again."
        )
    return wing


def wing_to_erase(caller: Caller, name: str, *, lock: bool) -> Wing:
    """Return the wing to erase. The name of a wing that was merged away is refused, because it now
    leads to more than that wing held."""
    wing = wing_to_change(caller, name) if lock else find_wing(caller, name)
    is_alias = not Wing.objects.filter(name__iexact=name).exists()
    if is_alias and not wing.history.filter(name__iexact=name).exists():
        raise Conflict(
            f"{name!r} was merged into {wing.name!r}. To erase all of that wing, use its name."
        )
    if lock:
        stop_writes_to(wing)
    return wing


def stop_writes_to(*wings: Wing) -> None:
    """Wait for the writes under way in these wings, and block new ones until commit."""
    for wing in wings:
        lock_until_commit(f"contents of wing {wing.pk}")
    # Some writes lock a source or a drawer first and need the wing's row to commit, so the wing's
    # row is locked last.
    for model in (Source, Drawer):
        rows = model.objects.filter(wing__in=wings).order_by("pk")
        list(rows.select_for_update(no_key=True).values_list("pk", flat=True))
    list(Wing.objects.filter(pk__in=[wing.pk for wing in wings]).select_for_update())


def _visible_wing(caller: Caller, name: str) -> Wing | None:
    return Wing.objects.visible_to(caller).named(name)


def _share_locked_wing(caller: Caller, name: str) -> Wing | None:
    """Take the wing's shared lock. After any wait, look the name up again, as it may have moved."""
    wing = _visible_wing(caller, name)
    while wing and share_until_commit(f"contents of wing {wing.pk}"):
        wing = _visible_wing(caller, name)
    return wing


def _refuse_unknown(name: str) -> NoReturn:
    raise NotFound(f"No wing is named {name!r}. `palace status` lists the wings.")


def wing_for_writing(caller: Caller, name: str, kind: str = Wing.Kind.PROJECT) -> Wing:
    """Return the wing of this name with its shared lock, creating the wing if needed."""
    name = checked_name(name)
    if wing := _share_locked_wing(caller, name):
        return wing
    if caller.wing_ids is not None:
        raise Forbidden(f"This token is limited to certain wings, and {name!r} is not one of them.")
    with transaction.atomic():
        lock_until_commit(f"wing {name.upper()}")
        return Wing.objects.named(name) or Wing.objects.create(name=name, kind=kind)


def private_wing_for_writing(caller: Caller, name: str, kind: str = Wing.Kind.PROJECT) -> Wing:
    """Return a wing for other people's words, which must never be recalled as the owner's."""
    wing = wing_for_writing(caller, name := checked_name(name), kind)
    # It may be there already, as `token create` makes the wings that it names. If the owner has
    # opened it since it was private, or merged it into another, that stands.
    was_private = wing.history.filter(sharing=Wing.Sharing.PRIVATE).exists()
    if not was_private and Wing.objects.filter(pk=wing.pk, name__iexact=name).exists():
        wing.sharing = Wing.Sharing.PRIVATE
        wing.save()
    return wing


def get_or_create_room(
    wing: Wing, name: str, description: str = "", keywords: Sequence[str] = ()
) -> Room:
    defaults = {"name": name, "description": description, "keywords": list(keywords)}
    return Room.objects.get_or_create(wing=wing, name__iexact=name, defaults=defaults)[0]


def with_drawer_counts(wings: QuerySet[Wing], drawers: DrawerQuerySet) -> QuerySet[Wing]:
    return wings.annotate(drawer_count=tallies.active_in_each_wing(drawers))


def count_subquery(rows: QuerySet[Any]) -> Subquery:
    """Count rows in a subquery, which unlike a join runs only for the rows that are shown."""
    return Subquery(
        rows.order_by().values(count=Func(template="count(*)", output_field=IntegerField()))
    )


def list_wings(*, caller: Caller) -> QuerySet[Wing]:
    """List the wings that this token may see, with their rooms."""
    wings = with_drawer_counts(Wing.objects.visible_to(caller), Drawer.objects.visible_to(caller))
    return wings.prefetch_related(Prefetch("rooms", rooms_seen_by(caller)))


def rooms_seen_by(caller: Caller) -> QuerySet[Room]:
    """Hide the rooms that only another persona uses, since their names would reveal its topics."""
    seen = Drawer.objects.visible_to(caller).filter(room=OuterRef("pk"))
    return Room.objects.filter(Exists(seen)) if caller.persona else Room.objects.all()


@transaction.atomic
def update_wing(
    *,
    caller: Caller,
    wing: str,
    name: str | None = None,
    **changes: Unpack[WingChanges],
) -> Wing:
    """Rename or describe a wing, or change who may read it. Its former name keeps working."""
    found = wing_to_change(caller, wing)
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
