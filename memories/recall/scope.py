"""Turning a caller's filters into the scope of a read."""

from collections.abc import Sequence
from datetime import datetime
from typing import TypedDict, Unpack

from django.db.models import Q
from django.utils import timezone

from memories.callers import Caller
from memories.db.prepared import fetch
from memories.models import Drawer, Kind, Room, Wing
from memories.scope import REAL_WORLD, Scope, Tense
from memories.text.periods import Period

_WINGS = "SELECT id, sharing, upper(name) = upper(%(name)s) FROM memories_wing"
# The last condition lets PostgreSQL use the index of rare kinds.
_ANY_OF_A_KIND = """
SELECT 1 FROM memories_drawer
WHERE kind = %(kind)s AND wing_id = ANY(%(wings)s) AND kind NOT IN ('turn', 'passage') LIMIT 1
"""


class Filters(TypedDict, total=False):
    """The keywords of `scope_for`, for functions that pass them on."""

    wing: str
    shared: bool
    room: str
    persona: str
    world: str
    as_of: datetime | None
    known_at: datetime | None
    kind: Sequence[str]
    origin: Sequence[str]
    speaker: str
    since: datetime | None
    before: datetime | None


def scope_for(
    caller: Caller,
    *,
    wing: str = "",
    shared: bool = False,
    room: str = "",
    persona: str = "",
    world: str = REAL_WORLD,
    as_of: datetime | None = None,
    known_at: datetime | None = None,
    kind: Sequence[str] = (),
    origin: Sequence[str] = (),
    speaker: str = "",
    since: datetime | None = None,
    before: datetime | None = None,
    during: tuple[Period, ...] = (),
    tense: Tense = Tense.PRESENT,
    is_introspective: bool = False,
) -> Scope:
    """Return the scope of the named wing, or with no name of every wing that is not private.

    `shared` adds the shared wings, and the statements of other wings that hold everywhere. A scope
    never has a wing that the caller may not see.
    """
    wings = [
        row
        for row in fetch(_WINGS, name=wing)
        if caller.wing_ids is None or row[0] in caller.wing_ids
    ]
    sharing = {
        pk: each for pk, each, _ in wings if each != Wing.Sharing.PRIVATE and (shared or not wing)
    }
    wing_ids, notes = set(sharing), []
    if wing:
        wing_ids = {pk for pk in sharing if sharing[pk] == Wing.Sharing.SHARED}
        if found := [pk for pk, _, is_named in wings if is_named]:
            wing_ids.update(found)
        elif renamed := Wing.objects.visible_to(caller).named(wing):
            wing_ids.add(renamed.pk)
        else:
            notes.append(f"No wing is named {wing!r}.")
    rooms = None
    if room:
        named = Room.objects.filter(wing__in=wing_ids, name__iexact=room)
        if not (rooms := tuple(named.values_list("pk", "name"))):
            notes.append(f"No room is named {room!r}.")
    return Scope(
        wing_ids=tuple(sorted(wing_ids)),
        other_wing_ids=tuple(sorted(sharing.keys() - wing_ids)),
        at=as_of or known_at or timezone.now(),
        tense=Tense.PAST if as_of else tense,
        known_at=known_at,
        still_in=caller.wing_ids if known_at else None,
        world=world,
        persona=caller.persona_for(persona),
        rooms=rooms,
        kind=tuple(kind),
        origin=tuple(origin),
        speaker=speaker,
        since=since,
        before=before,
        during=during,
        is_introspective=is_introspective,
        notes=tuple(notes),
    )


def scope_around(caller: Caller, drawer: Drawer) -> Scope:
    """Return the scope of the drawer's world and persona, in its wing and all that are not
    private."""
    wings = Wing.objects.visible_to(caller).filter(
        Q(pk=drawer.wing_id) | ~Q(sharing=Wing.Sharing.PRIVATE)
    )
    return Scope(
        wing_ids=tuple(wings.order_by("pk").values_list("pk", flat=True)),
        at=timezone.now(),
        world=drawer.world,
        persona=drawer.persona or caller.persona,
    )


def may_hold(scope: Scope, rare_kind: Kind) -> bool:
    """Tell whether a query for this kind is worth building, which takes Django milliseconds."""
    if scope.known_at:  # a drawer may have been in these wings then
        return True
    return bool(fetch(_ANY_OF_A_KIND, kind=rare_kind.value, wings=list(scope.wing_ids)))


def place_for(caller: Caller, **where: Unpack[Filters]) -> Q:
    """Return a filter for maintenance lists. The owner sees everything that they do not rule
    out."""
    scope = scope_for(caller, **where)
    limits = {
        "wing": Q(wing__in=scope.wing_ids),
        "world": Q(world=scope.world),
        "persona": Q(persona__in=["", scope.persona]),
    }
    return Q(*(limit for name, limit in limits.items() if where.get(name) or not caller.is_owner))
