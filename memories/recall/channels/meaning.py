"""The meaning channel: the nearest vectors, by exact scan in a small scope and HNSW in a large."""

import math

from django.core.cache import cache

from memories.models import VectorSpace
from memories.providers.base import Vectors
from memories.recall.reach import LARGE_COUNT_SECONDS, Candidates, Reach

EXACT_SCAN_DRAWERS = 5000
SEARCH_WIDTH = 200

_ALLOWED = "LATERAL (SELECT * FROM ({recallable}) allowed WHERE allowed.id = drawer_id LIMIT 1)"
_SCAN_THEN_CHECK = f"""
SELECT drawer.*, -distance FROM (
    SELECT drawer_id, vector <#> %(query)s::halfvec AS distance FROM memories_embedding
    WHERE space_id = %(space)s AND {{wings}} ORDER BY distance LIMIT 2 * %(limit)s
) nearest, {_ALLOWED} drawer
LIMIT %(limit)s
"""
_JOIN_THEN_SCAN = """
SELECT drawer.*, -(vector <#> %(query)s::halfvec) AS cosine
FROM ({recallable}) drawer JOIN memories_embedding ON drawer_id = drawer.id
WHERE space_id = %(space)s ORDER BY cosine DESC LIMIT %(limit)s
"""
# The scan goes on until enough rows have passed the filters. Without a sort, only it can serve.
_HNSW = f"""
SET LOCAL hnsw.iterative_scan = relaxed_order;
SET LOCAL hnsw.ef_search = %(width)s;
SET LOCAL hnsw.max_scan_tuples = 50000;
SET LOCAL hnsw.scan_mem_multiplier = 2;
SET LOCAL enable_sort = off;
SELECT drawer.*, -(vector::halfvec(%(dimensions)s) <#> %(query)s::halfvec)
FROM memories_embedding, {_ALLOWED} drawer
WHERE space_id = %(space)s AND {{wings}}
ORDER BY vector::halfvec(%(dimensions)s) <#> %(query)s::halfvec LIMIT %(limit)s
"""


class Meaning:
    """A query's vector, in the space that serves."""

    def __init__(self, space: VectorSpace, vector: Vectors) -> None:
        self.space = space
        self.vector = vector
        self.literal = f"[{','.join(map('{:.5f}'.format, vector.tolist()))}]"

    def best(self, reach: Reach, limit: int) -> Candidates:
        """Each drawer with the cosine of its nearest window."""
        asked = {"query": self.literal, "space": self.space.pk, "limit": limit}
        if _needs_the_index(reach):
            width, dimensions = min(max(SEARCH_WIDTH, limit), 1000), self.space.dimensions
            found = reach.candidates(_HNSW, width=width, dimensions=dimensions, **asked)
        elif not reach.scope.is_narrowed:
            found = reach.candidates(_SCAN_THEN_CHECK, **asked)
        else:
            return reach.candidates(_JOIN_THEN_SCAN, **asked)
        # Few passed the check: the scope is sparser than its wings' size suggested.
        if len(found) < limit / 2 < reach.size / 4:
            return reach.candidates(_JOIN_THEN_SCAN, **asked)
        return found


def _needs_the_index(reach: Reach) -> bool:
    """An exact scan's cost grows with the scope, and HNSW's as the scope's share shrinks.
    They meet at the geometric mean of EXACT_SCAN_DRAWERS and the whole palace."""
    if reach.size <= EXACT_SCAN_DRAWERS:
        return False
    estimate = "SELECT reltuples FROM pg_class WHERE oid = 'memories_drawer'::regclass"
    total = cache.get_or_set("drawers", lambda: reach.rows(estimate)[0][0], LARGE_COUNT_SECONDS)
    even = int(math.sqrt(EXACT_SCAN_DRAWERS * max(total or 0, reach.size)))
    if reach.size <= even:
        return False
    return not reach.scope.is_narrowed or reach.drawers[even : even + 1].exists()
