"""Widening a drawer to its exchange, its section or its whole source."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import Max, Min, Q

from memories.callers import Caller
from memories.models import Drawer, DrawerQuerySet, Kind, Origin, Relation, Status
from memories.scope import Scope
from memories.text.locators import COMMIT
from memories.text.wrappers import PASTED

# An exchange among people other than the user has no edges, so it is this many drawers each way.
OPEN_EXCHANGE = 4


def anchor_of(caller: Caller, drawer: Drawer) -> Drawer:
    """Return the drawer that has a position in a source. For a correction, that is the original."""
    visible = Drawer.objects.visible_to(caller)
    place: Drawer | None = drawer
    while place and not place.source_id:
        place = visible.filter(
            citations__drawer=place, citations__relation=Relation.CORRECTS
        ).first()
    return place or drawer


def surroundings(drawer: Drawer, *, whole_source: bool) -> DrawerQuerySet:
    """Return the positions around a drawer, in order. `in_place` reads what is at them."""
    drawers = Drawer.objects.order_by("position", "pk")
    if not drawer.source_id:
        return drawers.filter(pk=drawer.pk)
    # Whatever their status: a turn that was withdrawn still marks where an exchange begins.
    drawers = drawers.filter(
        Q(left_source=False) | Q(status=Status.ACTIVE),
        source=drawer.source_id,
        wing=drawer.wing_id,
        world=drawer.world,
    )
    if whole_source:
        return drawers
    return _exchange(drawers, drawer) if drawer.kind == Kind.TURN else _section(drawers, drawer)


def in_place(places: Sequence[Drawer], scope: Scope) -> Iterator[tuple[int, Drawer]]:
    """Return each position with its drawer, or with the one that replaced it."""
    successors = {place.pk: _successor_id(place) for place in places}
    while unknown := set(filter(None, successors.values())) - successors.keys():
        later = Drawer.objects.filter(pk__in=unknown).only("status", "superseded_by")
        successors |= dict.fromkeys(unknown) | {each.pk: _successor_id(each) for each in later}
    recallable = Drawer.objects.recallable(scope).with_places().in_bulk(successors)

    for place in places:
        holder, passed = place.pk, set()
        while (successor := successors[holder]) and successor not in passed:
            passed.add(holder := successor)
        drawer = recallable.get(holder)
        # A successor from the same source is shown where it stands.
        if drawer and (drawer == place or drawer.source_id != place.source_id):
            yield place.position, recallable.pop(holder)


def _successor_id(drawer: Drawer) -> int | None:
    return drawer.superseded_by_id if drawer.status == Status.SUPERSEDED else None


def _exchange(drawers: DrawerQuerySet, turn: Drawer) -> DrawerQuerySet:
    """Return the range from a prompt of the user's up to their next one."""
    is_prompt = Q(origin=Origin.USER) | Q(locator__has_key=PASTED)
    prompts, replies = drawers.filter(is_prompt), drawers.exclude(is_prompt)
    asked = _last(prompts, before=turn.position + 1)
    if asked is None:
        reach = (turn.position - OPEN_EXCHANGE, turn.position + OPEN_EXCHANGE)
        return _between(drawers, None, _first(prompts, after=turn.position)).filter(
            position__range=reach
        )
    answered = _first(replies, after=asked)
    end = None if answered is None else _first(prompts, after=answered)
    return _between(drawers, _last(replies, before=asked), end)


def _section(drawers: DrawerQuerySet, passage: Drawer) -> DrawerQuerySet:
    """Return the range of passages under the same heading, or in the same definition."""
    path = _path(passage.locator)
    outside = [
        position
        for position, locator in drawers.values_list("position", "locator")
        if _path(locator)[: len(path) or None] != path
    ]
    start = max((position for position in outside if position < passage.position), default=None)
    end = min((position for position in outside if position > passage.position), default=None)
    return _between(drawers, start, end)


def _path(locator: dict[str, Any]) -> list[Any]:
    if whole := locator.get("sheet") or locator.get("slide") or locator.get(COMMIT):
        return [whole]
    symbol = locator.get("symbol", "")
    return symbol.split(".") if symbol else list(locator.get("headings", []))


def _last(drawers: DrawerQuerySet, *, before: int) -> int | None:
    return drawers.filter(position__lt=before).aggregate(last=Max("position"))["last"]


def _first(drawers: DrawerQuerySet, *, after: int) -> int | None:
    return drawers.filter(position__gt=after).aggregate(first=Min("position"))["first"]


def _between(drawers: DrawerQuerySet, after: int | None, before: int | None) -> DrawerQuerySet:
    bounds = {"position__gt": after, "position__lt": before}
    return drawers.filter(**{name: value for name, value in bounds.items() if value is not None})
