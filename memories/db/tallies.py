"""Counting drawers without reading them: most are tallied, and only the rest are counted."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from django.db import connection
from django.db.models import BigIntegerField, Count, Expression, F, Func, OuterRef, Subquery, Sum

from memories.models import Drawer, DrawerQuerySet, Tally
from memories.models.drawers import UNTALLIED
from memories.scope import REAL_WORLD, Scope, Tense

_ADD_UP = """
WITH parts AS (
    DELETE FROM memories_tally WHERE (wing, room) IN (
        SELECT wing, room FROM memories_tally GROUP BY wing, room HAVING count(*) > 1
    ) RETURNING *
)
INSERT INTO memories_tally (wing, room, drawers)
SELECT wing, room, sum(drawers) FROM parts GROUP BY wing, room HAVING sum(drawers) <> 0
"""


def count_active(drawers: DrawerQuerySet, wing_ids: Collection[int] | None) -> int:
    """Count the active drawers of these wings, or of all. `drawers` may leave out personas."""
    tallies, others = Tally.objects.all(), drawers.filter(UNTALLIED)
    if wing_ids is not None:
        tallies, others = tallies.filter(wing__in=wing_ids), others.filter(wing__in=wing_ids)
    return int(tallies.aggregate(sum=Sum("drawers", default=0))["sum"]) + others.count()


def active_in_each_wing(drawers: DrawerQuerySet) -> Expression:
    """Return the same count as an annotation for wings."""
    total = Func(F("drawers"), template="coalesce(sum(%(expressions)s), 0)::bigint")
    count = Func(template="count(*)", output_field=BigIntegerField())
    tallied = Tally.objects.filter(wing=OuterRef("pk")).values(count=total)
    others = drawers.filter(UNTALLIED, wing=OuterRef("pk")).order_by().values(count=count)
    return Subquery(tallied) + Subquery(others)


def count_by_room(scope: Scope) -> Counter[tuple[int, tuple[str, ...]]]:
    """Count what may be recalled, by its room's key and the names of its further rooms."""
    drawers, counts = Drawer.objects.recallable(scope), Counter[tuple[int, tuple[str, ...]]]()
    if scope.tense == Tense.PRESENT and not replace(scope, world=REAL_WORLD).is_narrowed:
        drawers = drawers.filter(UNTALLIED)
        tallies = Tally.objects.filter(wing__in=scope.wing_ids if scope.world == REAL_WORLD else ())
        for room, count in tallies.values_list("room").annotate(Sum("drawers")):
            counts[room, ()] += count
    for room, further, count in drawers.values_list("room", "also_in").annotate(Count("pk")):
        counts[room, tuple(further)] += count
    return +counts


def add_up() -> None:
    """Replace each room's changes with their sum."""
    with connection.cursor() as cursor:
        cursor.execute(_ADD_UP)
