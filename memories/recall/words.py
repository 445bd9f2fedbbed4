"""The word channel: BM25 over the postings table."""

import math

from django.db import connection

from memories.indexing.postings import WEIGHT_SCALE
from memories.indexing.terms import terms_of
from memories.recall.scoping import recallable_sql
from memories.scope import Scope

MAX_TERMS = 64

_FREQUENCIES = """
SELECT term, count(*) FROM memories_posting
WHERE term = ANY(%s) AND wing_id = ANY(%s) GROUP BY term
"""
_BEST = """
SELECT ranked.drawer_id, ranked.score
FROM (
    SELECT posting.drawer_id, sum(asked.idf * posting.weight) AS score
    FROM unnest(%s::text[], %s::float8[]) AS asked (term, idf)
    JOIN memories_posting posting ON posting.term = asked.term AND posting.wing_id = ANY(%s)
    GROUP BY posting.drawer_id
    ORDER BY score DESC, posting.drawer_id DESC
) ranked,
LATERAL (SELECT FROM ({recallable}) drawer WHERE drawer.id = ranked.drawer_id LIMIT 1) allowed
LIMIT %s
"""


def best_by_words(query: str, scope: Scope, size: int, limit: int) -> dict[int, float]:
    """Drawer ids, each with its BM25 score over the score of matching every term once."""
    terms, wing_ids = list(set(terms_of(query))), list(scope.wing_ids)
    recallable, parameters = recallable_sql(scope)
    with connection.cursor() as cursor:
        cursor.execute(_FREQUENCIES, [terms, wing_ids])
        rarest = sorted(cursor.fetchall(), key=lambda row: row[1])[:MAX_TERMS]
        if not rarest:
            return {}
        idf = {term: _idf(count, size) for term, count in rarest}
        cursor.execute(
            _BEST.format(recallable=recallable),
            [list(idf), list(idf.values()), wing_ids, *parameters, limit],
        )
        unmatched = min(len(terms), MAX_TERMS) - len(idf)
        ideal = WEIGHT_SCALE * (sum(idf.values()) + unmatched * _idf(1, size))
        return {drawer_id: score / ideal for drawer_id, score in cursor}


def _idf(count: int, size: int) -> float:
    return math.log(1 + (max(size - count, 0) + 0.5) / (count + 0.5))
