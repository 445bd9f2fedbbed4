"""Widening a drawer to its exchange, its section or its whole source."""

from django.db.models import Max, Min
from django.utils import timezone

from memories.models import Drawer, DrawerQuerySet, Kind, Origin
from memories.scope import Scope

# An exchange among people other than the user has no edges, so it is this many drawers each way.
OPEN_EXCHANGE = 4


def surroundings(drawer: Drawer, *, whole_source: bool) -> DrawerQuerySet:
    """What may be recalled around the drawer, in the order of its source."""
    scope = Scope(
        wing_ids=(drawer.wing_id,), at=timezone.now(), world=drawer.world, persona=drawer.persona
    )
    drawers = Drawer.objects.recallable(scope).with_places().order_by("position", "pk")
    if not drawer.source_id:
        return drawers.filter(pk=drawer.pk)
    drawers = drawers.filter(source=drawer.source_id)
    if whole_source:
        return drawers
    return _exchange(drawers, drawer) if drawer.kind == Kind.TURN else _section(drawers, drawer)


def _exchange(drawers: DrawerQuerySet, turn: Drawer) -> DrawerQuerySet:
    """From what the user said, through every reply to it, up to when the user speaks again."""
    prompts, replies = drawers.filter(origin=Origin.USER), drawers.exclude(origin=Origin.USER)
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
    """The run of passages under the same heading or in the same definition, with their parts."""
    path = _path(passage.locator)
    outside = [
        position
        for position, locator in drawers.values_list("position", "locator")
        if _path(locator)[: len(path) or None] != path
    ]
    start = max((position for position in outside if position < passage.position), default=None)
    end = min((position for position in outside if position > passage.position), default=None)
    return _between(drawers, start, end)


def _path(locator: dict[str, list[str] | str]) -> list[str]:
    symbol = str(locator.get("symbol", ""))
    return symbol.split(".") if symbol else list(locator.get("headings", []))


def _last(drawers: DrawerQuerySet, *, before: int) -> int | None:
    return drawers.filter(position__lt=before).aggregate(last=Max("position"))["last"]


def _first(drawers: DrawerQuerySet, *, after: int) -> int | None:
    return drawers.filter(position__gt=after).aggregate(first=Min("position"))["first"]


def _between(drawers: DrawerQuerySet, after: int | None, before: int | None) -> DrawerQuerySet:
    bounds = {"position__gt": after, "position__lt": before}
    return drawers.filter(**{name: value for name, value in bounds.items() if value is not None})
