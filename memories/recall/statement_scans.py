"""SQL that finds the nearest or the newest statements of a scope, without reading them all.

Each query selects statements with a `score`. It takes the keys of the scope's wings as `own` and
`others`, and the number that is wanted as `limit`.
"""

# ruff: noqa: S608
import math
from functools import partial

from django.core.cache import cache

from memories.db.prepared import fetch
from memories.models import VectorSpace
from memories.recall.channels import searched_within
from memories.recall.sql import LARGE_COUNT_SECONDS, estimated_rows
from memories.scope import Scope
from memories.text.storable import digest

EXACT_SCAN = 1000  # statements
# The index costs as much as an exact scan of so many, over the scope's share of all statements.
INDEX_COSTS = 100
# A larger graph needs a wider search to find the same share of the true neighbours.
LEAST_WIDTH, MOST_WIDTH, STATEMENTS_PER_WIDTH = 150, 500, 100

_IN_SCOPE = "(wing_id = ANY(%(own)s) OR (everywhere AND wing_id = ANY(%(others)s)))"
_CHOSEN_THEN_NEWEST = """1e11::float8 * (choice <> '')::int + coalesce(
    (SELECT date_part('epoch', occurred_at) FROM memories_drawer WHERE id = drawer_id), 0
)"""
_CHOSEN = f"""
SELECT *, {_CHOSEN_THEN_NEWEST} AS score FROM memories_statement
WHERE {_IN_SCOPE} AND choice <> '' AND CONDITION
"""
# An index has each wing's statements in order, those that hold everywhere apart from the others.
_NEWEST = f"""
SELECT newest.*, {_CHOSEN_THEN_NEWEST} AS score FROM (
    SELECT each.* FROM (
        SELECT unnest(%(own)s::int[]), false
        UNION ALL SELECT unnest(%(own)s::int[] || %(others)s::int[]), true
    ) AS run (wing, is_general), LATERAL (
        SELECT * FROM memories_statement
        WHERE wing_id = run.wing AND everywhere = run.is_general AND choice = '' AND CONDITION
        ORDER BY occurred_at DESC NULLS LAST, id DESC LIMIT %(limit)s * 3
    ) each
    ORDER BY occurred_at DESC NULLS LAST, id DESC LIMIT %(limit)s * 3
) newest
"""
DROPPED = _CHOSEN.replace("CONDITION", "choice = 'nowhere'")


def newest(condition: str) -> str:
    """Find the statements that meet a condition: first those the owner chose, then the newest."""
    return f"{_CHOSEN} UNION ALL {_NEWEST}".replace("CONDITION", condition)


def nearest(scope: Scope, space: VectorSpace, condition: str, most: int) -> str:
    """Score the statements by their product with `aim`. The condition must have an HNSW index."""
    rows = f"memories_statement WHERE space_id = {space.pk} AND {condition} AND {_IN_SCOPE}"
    scored = f"SELECT *, -(vector <#> %(aim)s::halfvec) AS score FROM {rows}"
    whole = estimated_rows("memories_statement")
    if not _has_over(int(max(math.sqrt(INDEX_COSTS * whole), EXACT_SCAN)), rows, scope):
        return scored
    width = min(max(whole // STATEMENTS_PER_WIDTH, LEAST_WIDTH), MOST_WIDTH)
    # The planner takes sorting vectors to be cheap, so the sum hides the indexes of wings from it.
    return f"""SELECT * FROM (
        {scored.replace("wing_id", "wing_id + 0")} AND {searched_within(width)}
        ORDER BY vector::halfvec({space.dimensions}) <#> %(aim)s::halfvec LIMIT {most}
    ) nearest"""


def _has_over(count: int, rows: str, scope: Scope) -> bool:
    wings = {"own": list(scope.wing_ids), "others": list(scope.other_wing_ids)}
    sql = f"SELECT 1 FROM {rows} OFFSET {count} LIMIT 1"
    look = partial(fetch, sql, prepare=False, **wings)
    return bool(cache.get_or_set(digest(sql, str(wings)), look, LARGE_COUNT_SECONDS))
