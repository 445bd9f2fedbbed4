"""The three ways to find candidates: by words, by meaning and by exact cues."""

import math
import re
from collections.abc import Mapping

from memories.db.prepared import fetch, restore
from memories.indexing.postings import WEIGHT_SCALE
from memories.models import DrawerQuerySet, VectorSpace
from memories.providers.base import Vectors
from memories.recall.query import Question
from memories.recall.sql import Candidate, Candidates, ScopeSql, estimated_rows
from memories.text.terms import terms_of

CHECKED, CHECKED_IF_NARROWED = 2, 25  # of the best matches, for each one that is wanted

_SCORES = """
SELECT posting.drawer_id, sum(asked.worth * posting.weight) AS score
FROM unnest(%(terms)s::text[], %(worths)s::float8[]) AS asked (term, worth),
LATERAL (
    SELECT drawer_id, weight FROM memories_posting WHERE term = asked.term AND {wings} CUT
) posting
GROUP BY posting.drawer_id
"""
# Where nearly all may be recalled, it is cheapest to rank first and then check the best.
_RANK_THEN_CHECK = f"""
SELECT drawer.*, ranked.score
FROM ({_SCORES} ORDER BY score DESC, posting.drawer_id DESC LIMIT %(checked)s) ranked,
LATERAL (SELECT * FROM ({{recallable}}) allowed WHERE allowed.id = ranked.drawer_id LIMIT 1) drawer
LIMIT %(limit)s
"""
_JOIN_THEN_RANK = f"""
SELECT drawer.*, scored.score
FROM ({_SCORES}) scored JOIN ({{recallable}}) drawer ON drawer.id = scored.drawer_id
ORDER BY scored.score DESC, drawer.id DESC LIMIT %(limit)s
"""


def by_terms(
    scope_sql: ScopeSql,
    worths: Mapping[str, float],
    counts: Mapping[str, int],
    *,
    limit: int,
    effort: int,
) -> Candidates:
    """Return the drawers that best match the terms. A match is a term's worth times its weight.

    `effort` is how many postings may be read. Beyond that, only the heaviest postings of common
    terms are read, unless too few of those pass the scope's filters.
    """
    terms = [term for term in worths if counts.get(term)]
    if not terms:
        return {}
    asked = {"terms": terms, "worths": [worths[t] / WEIGHT_SCALE for t in terms], "limit": limit}
    sizes = [counts[term] for term in terms]
    most, is_narrowed = _most_for_each(sizes, effort), scope_sql.scope.is_narrowed
    if most or not is_narrowed:
        cut = "ORDER BY weight DESC LIMIT %(most)s" if most else "OFFSET 0"
        checked = limit * (CHECKED_IF_NARROWED if is_narrowed else CHECKED)
        sql = _RANK_THEN_CHECK.replace("CUT", cut)
        found = scope_sql.candidates(sql, most=most, checked=checked, **asked)
        if len(found) == limit or (not most and sum(sizes) <= checked):
            return found
    return scope_sql.candidates(_JOIN_THEN_RANK.replace("CUT", "OFFSET 0"), prepare=False, **asked)


def _most_for_each(sizes: list[int], effort: int) -> int | None:
    """Return how many postings of each term fit in the effort, or None if all of them do."""
    for taken, size in enumerate(sorted(sizes)):
        share = effort // (len(sizes) - taken)
        if size > share:
            return share
        effort -= size
    return None


EXACT_SCAN_DRAWERS = 5000
LARGEST_EXACT_SHARE, LARGEST_EXACT_SCAN = 1 / 6, 150_000
ROUGH_EXACT_SCAN = 2500
MOST_VISITS, ROUGH_VISITS = 50_000, 6000  # to the nodes of the graph
USUAL_WIDTH = 120
DRAWERS_PER_WIDTH = 250

_SPACE = [field.attname for field in VectorSpace._meta.concrete_fields]
_ALLOWED = "LATERAL (SELECT * FROM ({recallable}) allowed WHERE allowed.id = drawer_id LIMIT 1)"
_SCAN_THEN_CHECK = f"""
SELECT drawer.*, -distance FROM (
    SELECT drawer_id, vector <#> %(query)s::halfvec AS distance FROM memories_embedding
    WHERE space_id = %(space)s AND {{wings}} ORDER BY distance LIMIT 2 * %(limit)s
) nearest, {_ALLOWED} drawer
LIMIT %(limit)s
"""
_JOIN_THEN_SCAN = """
SELECT drawer.*, nearest.cosine FROM (
    SELECT drawer_id, -min(vector <#> %(query)s::halfvec) AS cosine FROM memories_embedding
    WHERE space_id = %(space)s AND drawer_id IN (SELECT id FROM ({recallable}) allowed)
    GROUP BY drawer_id ORDER BY cosine DESC LIMIT %(limit)s
) nearest JOIN ({recallable}) drawer ON drawer.id = drawer_id
ORDER BY cosine DESC
"""
# By the connection's options, the scan goes on until enough rows have passed the filters.
_HNSW = f"""
SELECT drawer.*, -(vector::halfvec(DIMENSIONS) <#> %(query)s::halfvec)
FROM memories_embedding, {_ALLOWED} drawer
WHERE space_id = SPACE AND {{wings}} AND REACH
ORDER BY vector::halfvec(DIMENSIONS) <#> %(query)s::halfvec LIMIT MOST
"""


class Meaning:
    """A query's vector, in the vector space that searches use."""

    def __init__(self, space: VectorSpace, vector: Vectors) -> None:
        self.space = space
        self.vector = vector
        self.literal = vector_literal(vector)

    def best(self, scope_sql: ScopeSql, limit: int, *, roughly: bool = False) -> Candidates:
        """Return the nearest drawers, each with the cosine of its nearest window.

        `roughly` is for a secondary search. Its work has a bound, so it may return fewer.
        """
        asked = {"query": self.literal, "space": self.space.pk, "limit": limit}
        if _needs_the_index(scope_sql, roughly):
            sql = _HNSW.replace("REACH", _reach(scope_sql, roughly))
            found = scope_sql.candidates(_written_out(sql, self.space, limit), query=self.literal)
            if roughly:
                return found
        elif not scope_sql.scope.is_narrowed:
            found = scope_sql.candidates(_SCAN_THEN_CHECK, **asked)
        else:
            return scope_sql.candidates(_JOIN_THEN_SCAN, prepare=False, **asked)
        # Few passed the check: the scope is sparse, or one long drawer's windows took the places.
        if len(found) < min(limit / 2, scope_sql.size):
            return scope_sql.candidates(_JOIN_THEN_SCAN, prepare=False, **asked)
        return found


def vector_literal(vector: Vectors) -> str:
    return f"[{('%.5f,' * len(vector) % tuple(vector.tolist()))[:-1]}]"


def serving_space() -> VectorSpace | None:
    rows = fetch(f"SELECT {', '.join(_SPACE)} FROM memories_vectorspace WHERE serving")
    return restore(VectorSpace, zip(_SPACE, rows[0], strict=True)) if rows else None


def _written_out(sql: str, space: VectorSpace, limit: int) -> str:
    """Put the space's values into the SQL, so that a prepared plan can use its partial index."""
    for name, number in {"DIMENSIONS": space.dimensions, "SPACE": space.pk, "MOST": limit}.items():
        sql = sql.replace(name, str(number))
    return sql


def _needs_the_index(scope_sql: ScopeSql, roughly: bool) -> bool:
    """An exact scan's cost grows with the scope, and HNSW's as the scope's share shrinks.
    They meet at the geometric mean of EXACT_SCAN_DRAWERS and the whole palace."""
    if scope_sql.size <= EXACT_SCAN_DRAWERS:
        return False
    whole = _palace_size(scope_sql)
    # In a very large graph even the widest search misses neighbours of so small a share.
    sparse = min(LARGEST_EXACT_SHARE * whole, LARGEST_EXACT_SCAN)
    even = int(max(math.sqrt(EXACT_SCAN_DRAWERS * whole), sparse))
    even = ROUGH_EXACT_SCAN if roughly else even
    if scope_sql.size <= even:
        return False
    return not scope_sql.scope.is_narrowed or scope_sql.drawers[even : even + 1].exists()


def searched_within(width: int, visits: int = MOST_VISITS) -> str:
    """Return a condition that is always true, and sets how far its query searches an HNSW graph."""
    settings = {"ef_search": width, "max_scan_tuples": visits}
    calls = (f"set_config('hnsw.{name}', '{value}', true)" for name, value in settings.items())
    return f"(SELECT {' || '.join(calls)}) IS NOT NULL"


def _reach(scope_sql: ScopeSql, roughly: bool) -> str:
    """A larger graph needs a wider search to find the same share of the true neighbours."""
    if roughly:
        return searched_within(USUAL_WIDTH, ROUGH_VISITS)
    width = min(_palace_size(scope_sql) // DRAWERS_PER_WIDTH, 1000)
    return searched_within(max(width, USUAL_WIDTH))


def _palace_size(scope_sql: ScopeSql) -> int:
    return max(estimated_rows("memories_drawer"), scope_sql.size)


PER_CUE = 30  # candidates
CUE_EFFORT = 10_000  # postings
# A phrase of stop words alone has no postings, so only this many drawers are scanned for it.
SCAN_DRAWERS = 50_000


def by_identifier(scope_sql: ScopeSql, question: Question) -> Candidates:
    worths = question.cues | dict.fromkeys(question.definitions, 1.0)
    return by_terms(scope_sql, worths, question.counts, limit=PER_CUE, effort=CUE_EFFORT)


def by_quotation(scope_sql: ScopeSql, question: Question) -> Candidates:
    """Return the drawers that contain a quoted phrase or are named by id, with a score each."""
    found: Candidates = {}
    for phrase, trust in question.phrases.items():
        holders = candidates(_holding(scope_sql, phrase), PER_CUE)
        score = trust * (1 - 0.5 * len(holders) / PER_CUE)
        for candidate in holders:
            found[candidate] = max(found.get(candidate, 0), score)
    if question.drawer_ids:
        named = scope_sql.drawers.filter(uid__in=question.drawer_ids)
        found |= dict.fromkeys(candidates(named, PER_CUE), 2.0)
    return found


def candidates(drawers: DrawerQuerySet, limit: int) -> list[Candidate]:
    return [Candidate(*row) for row in drawers.values_list(*Candidate._fields)[:limit]]


def _holding(scope_sql: ScopeSql, phrase: str) -> DrawerQuerySet:
    counts = scope_sql.count(terms_of(phrase), exist=())
    if not all(counts.values()) or (not counts and scope_sql.size > SCAN_DRAWERS):
        return scope_sql.drawers.none()
    drawers = scope_sql.drawers
    for term in sorted(counts, key=counts.__getitem__)[:2]:
        drawers = drawers.filter(postings__term=term)
    spaced_anyhow = r"\s+".join(map(re.escape, phrase.split()))
    # "no" must not match "north".
    start, end = (edge.isascii() and edge.isalnum() for edge in (phrase[0], phrase[-1]))
    whole = "(?<![a-z0-9])" * start + spaced_anyhow + "(?![a-z0-9])" * end
    return drawers.filter(text__iregex=re.sub("['’]", "['’]", whole))
