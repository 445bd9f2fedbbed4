"""A scope as SQL for the index scans, with its size and the counts of its terms."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from django.core.cache import cache
from django.db import connection

from memories.db import tallies
from memories.db.prepared import fetch
from memories.drawers.duplicates import UNDATED
from memories.models import Drawer, DrawerQuerySet
from memories.scope import Scope
from memories.text.periods import Period
from memories.text.storable import digest

# Counts above this change slowly in proportion, and cost enough to be worth remembering.
LARGE_COUNT = 2000
LARGE_COUNT_SECONDS = 300
# Counting stops here, and a larger number is estimated.
MOST_COUNTED = 20_000

_ANY_TIME = datetime.min.replace(tzinfo=UTC)
_COUNTS = """
SELECT term, (
    SELECT count(*) FROM (
        SELECT FROM memories_posting WHERE term = asked.term AND {wings} LIMIT asked.most
    ) holders
)
FROM unnest(%(terms)s::text[], %(most)s::int[]) AS asked (term, most)
"""
_SIZE = "SELECT count(*) FROM (SELECT FROM memories_drawer WHERE {wings} LIMIT %(most)s) d"
# The share of all drawers that have each of the commonest terms, from the planner's statistics.
_SHARES = """
SELECT term, frequency * postings.reltuples / greatest(drawers.reltuples, 1)
FROM pg_stats, unnest(most_common_vals::text::text[], most_common_freqs) common (term, frequency),
    pg_class postings, pg_class drawers
WHERE tablename = 'memories_posting' AND attname = 'term' AND term = ANY(%(terms)s)
    AND postings.oid = 'memories_posting'::regclass AND drawers.oid = 'memories_drawer'::regclass
"""


class Candidate(NamedTuple):
    """What is known of a candidate before its text is read."""

    id: int
    source_id: int | None
    position: int
    kind: str
    origin: str
    speaker: str
    occurred_at: datetime | None
    pinned: bool

    @classmethod
    def of(cls, drawer: Drawer) -> "Candidate":
        return cls._make(getattr(drawer, name) for name in cls._fields)

    @property
    def time(self) -> datetime:
        """When it occurred, for sorting. One with no date is the oldest."""
        return self.occurred_at or UNDATED


Candidates = dict[Candidate, float]


class ScopeSql:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        ids = ",".join(map(str, scope.wing_ids))
        # Only plain equality lets an index give a wing's postings in order of weight.
        self._wings = f"wing_id = {ids}" if len(scope.wing_ids) == 1 else f"wing_id IN ({ids})"
        self._key = digest(ids)

    def whoever_spoke(self) -> "ScopeSql":
        wider = replace(self.scope, kind=(), origin=(), speaker="")
        return self if wider == self.scope else ScopeSql(wider)

    def during(self, periods: Sequence[Period]) -> "ScopeSql":
        return ScopeSql(replace(self.scope, during=tuple(periods)))

    @cached_property
    def drawers(self) -> DrawerQuerySet:
        return Drawer.objects.recallable(self.scope)

    def rows(self, template: str, **values: Any) -> list[tuple[Any, ...]]:
        """Fetch with SQL in which {wings} is a condition, and {recallable} a subquery."""
        sql = template.format(wings=self._wings, recallable=self._recallable)
        return fetch(sql, at=self.scope.at, **values)

    @cached_property
    def _recallable(self) -> str:
        return _recallable_sql(replace(self.scope, at=_ANY_TIME))

    def candidates(self, template: str, **values: Any) -> Candidates:
        """Run SQL that returns a candidate and a score in each row, best first."""
        found: Candidates = {}
        for row in self.rows(template, **values):
            found.setdefault(Candidate._make(row[:-1]), row[-1])
        return found

    @cached_property
    def size(self) -> int:
        """How many drawers the wings hold, whatever the filters."""
        if size := cache.get(f"{self._key}:"):
            return size
        ((size,),) = self.rows(_SIZE, most=MOST_COUNTED)
        if size == MOST_COUNTED:
            size = max(size, tallies.count_active(Drawer.objects.all(), self.scope.wing_ids))
        if size > LARGE_COUNT:
            cache.set(f"{self._key}:", size, LARGE_COUNT_SECONDS)
        return size

    def count(self, terms: Collection[str], *, exist: Collection[str]) -> dict[str, int]:
        """Count the drawers that have each term. For those in `exist`, only check that one does."""
        keys = {f"{self._key}:{term}": term for term in terms}
        counts = {keys[key]: count for key, count in cache.get_many(keys).items()}
        most = dict.fromkeys(exist, 1) | {t: MOST_COUNTED for t in terms if t not in counts}
        counted = dict(self.rows(_COUNTS, terms=list(most), most=list(most.values())))
        if common := [term for term in counted if counted[term] == MOST_COUNTED]:
            for term, share in fetch(_SHARES, terms=common):
                counted[term] = max(round(min(share, 1) * self.size), MOST_COUNTED)
        large = {
            key: counted[term] for key, term in keys.items() if counted.get(term, 0) > LARGE_COUNT
        }
        cache.set_many(large, LARGE_COUNT_SECONDS)
        return counts | counted


def estimated_rows(table: str) -> int:
    """Return the planner's idea of a table's size."""
    sql = "SELECT greatest(reltuples, 0) FROM pg_class WHERE oid = %(table)s::regclass"
    rows = cache.get_or_set(table, lambda: fetch(sql, table=table)[0][0], LARGE_COUNT_SECONDS)
    return int(rows or 0)


@lru_cache(maxsize=256)
def _recallable_sql(timeless: Scope) -> str:
    """Return `Drawer.objects.recallable` as a subquery, with the time as a parameter."""
    drawers = Drawer.objects.recallable(timeless).values(*Candidate._fields)
    compose = connection.ops.compose_sql  # type: ignore[attr-defined]
    sql, values = drawers.query.sql_with_params()
    literals = (
        "%(at)s" if value == timeless.at else compose("%s", [value]).replace("%", "%%")
        for value in values
    )
    return sql % tuple(literals)
