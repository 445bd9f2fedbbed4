"""The meaning channel: the nearest vectors, by exact scan in a small scope and HNSW in a large."""

from collections.abc import Collection
from typing import Any

from django.db import connection, transaction
from pgvector import HalfVector

from memories.models import VectorSpace
from memories.providers.base import Vectors
from memories.recall.scoping import recallable_sql
from memories.scope import Scope

EXACT_SCAN_DRAWERS = 5000

_EXACT = """
SELECT drawer_id, -min(vector <#> %s::halfvec) AS similarity FROM memories_embedding
WHERE space_id = %s AND drawer_id IN ({drawers})
GROUP BY drawer_id ORDER BY similarity DESC LIMIT %s
"""
_APPROXIMATE = """
SELECT drawer_id, -min(distance) FROM (
    SELECT drawer_id, vector::halfvec({space.dimensions}) <#> %s::halfvec AS distance
    FROM memories_embedding,
    LATERAL (SELECT FROM ({drawers}) drawer WHERE drawer.id = drawer_id LIMIT 1) allowed
    WHERE space_id = {space.pk} AND wing_id = ANY(%s)
    ORDER BY distance LIMIT %s
) nearest GROUP BY drawer_id
"""


class Meaning:
    def __init__(self, space: VectorSpace, query: Vectors) -> None:
        self.space = space
        self.query = HalfVector(query).to_text()

    def best(self, scope: Scope, size: int, limit: int) -> dict[int, float]:
        """Drawer ids, each with the cosine of its nearest window."""
        recallable, parameters = recallable_sql(scope)
        if size > EXACT_SCAN_DRAWERS and not scope.is_narrowed:
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute("SET LOCAL hnsw.iterative_scan = relaxed_order")
                cursor.execute("SET LOCAL hnsw.ef_search = %s", [limit])
                cursor.execute(
                    _APPROXIMATE.format(space=self.space, drawers=recallable),
                    [self.query, *parameters, list(scope.wing_ids), limit],
                )
                found = dict(cursor.fetchall())
            if len(found) >= limit / 2:  # else the scan gave up before it found the scope
                return found
        return self._exact(recallable, parameters, limit)

    def of(self, drawer_ids: Collection[int]) -> dict[int, float]:
        return self._exact("SELECT unnest(%s::bigint[])", [list(drawer_ids)], len(drawer_ids))

    def _exact(self, drawers: str, parameters: Collection[Any], limit: int) -> dict[int, float]:
        with connection.cursor() as cursor:
            cursor.execute(
                _EXACT.format(drawers=drawers), [self.query, self.space.pk, *parameters, limit]
            )
            return dict(cursor.fetchall())
