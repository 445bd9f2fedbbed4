"""Writing and reading diary entries, and helpers for a drawer that supersedes an earlier one."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Unpack

from django.db import transaction
from django.db.models import QuerySet

from diary.models import Entry
from memories import limits
from memories.callers import Caller
from memories.corrections.correct import superseded_by
from memories.corrections.targets import lock_drawers, require_holding, revise_as
from memories.drawers.notes import add_drawer
from memories.errors import InvalidInput, NotFound
from memories.models import DEFAULT_ROOM, REAL_WORLD, Drawer, Kind, Origin, Status, Wing
from memories.recall.scope import scope_for
from memories.scope import PlaceFilter
from memories.text.periods import Period
from memories.wings.manage import wing_for_writing


def diary_wing(agent: str) -> str:
    return f"diary-{agent}"[: limits.NAME_CHARACTERS]


@transaction.atomic
def write_entry(
    *,
    caller: Caller,
    agent: str,
    text: str,
    wing: str = "",
    topic: str = DEFAULT_ROOM,
    world: str = REAL_WORLD,
    persona: str = "",
    occurred_at: datetime | None = None,
) -> Drawer:
    """Add an entry to an agent's diary. Each agent's diary has its own wing, unless `wing` names
    another."""
    home = wing_for_writing(
        caller, wing or diary_wing(agent), kind=Wing.Kind.PROJECT if wing else Wing.Kind.DIARY
    )
    drawer = add_drawer(
        caller=caller,
        wing=home.name,
        room=topic,
        text=text,
        kind=Kind.DIARY,
        origin=Origin.ASSISTANT,
        speaker=agent,
        world=world,
        persona=persona,
        occurred_at=occurred_at,
    )
    Entry.objects.create(drawer=drawer, agent=agent)
    return drawer


def read_entries(
    *,
    caller: Caller,
    agent: str = "",
    topic: str = "",
    date: Period | None = None,
    since: datetime | None = None,
    before: datetime | None = None,
    **place: Unpack[PlaceFilter],
) -> QuerySet[Drawer]:
    """Read diary entries in full, newest first."""
    scope = replace(
        scope_for(caller, since=since, before=before, **place), during=(date,) if date else ()
    )
    own = Wing.objects.visible_to(caller).named(diary_wing(agent))
    if own and not place.get("wing"):
        scope = replace(scope, wing_ids=(*scope.wing_ids, own.pk))  # even if it is private
    filters = {"kind": Kind.DIARY, "entry__agent": agent, "room__name__iexact": topic}
    entries = Drawer.objects.recallable(scope).filter(
        **{key: value for key, value in filters.items() if value}
    )
    return entries.with_places().order_by("-occurred_at", "-pk")


def lock_predecessor(caller: Caller, successor: Drawer, uid: str) -> list[Drawer]:
    """Lock the drawer that `supersedes` names, if any, and return it in a list."""
    try:
        named = lock_drawers(caller, uid) if uid else []
    except NotFound as error:
        raise InvalidInput(f"supersedes: {error}") from None
    require_holding(caller, named)
    for each in named:
        if any(getattr(each, n) != getattr(successor, n) for n in ("kind", "world", "persona")):
            raise InvalidInput(
                f"supersedes: {uid} is not a {successor.kind} of this world and persona."
            )
    return named


def supersede_earlier(caller: Caller, successor: Drawer, earlier: Sequence[Drawer]) -> None:
    """Supersede the earlier drawers. Active ones were true until now, so `as_of` finds them."""
    if link := successor.evidence.in_force().filter(cited__in=earlier).first():
        raise InvalidInput(
            f"evidence: {link.cited.uid} is being superseded, so it cannot be cited."
        )
    for each in earlier:
        held_until = successor.created_at if each.status == Status.ACTIVE else None
        reason = f"A newer {successor.kind} took its place"
        revise_as(caller, [each], reason=reason, held_until=held_until, **superseded_by(successor))
