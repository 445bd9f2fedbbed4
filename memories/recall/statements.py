"""Reading lasting statements: the newest ones, and those that bear on a query."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from memories.db.prepared import fetch
from memories.drawers.duplicates import UNDATED
from memories.models import Drawer, Kind, Origin, VectorSpace
from memories.models.statements import CHANGES, OF_THE_USER
from memories.providers.base import Vectors
from memories.recall import statement_scans
from memories.recall.channels import Meaning, vector_literal
from memories.recall.hits import JUST_BELOW, RELEVANT, Hit, best_first
from memories.recall.loading import DRAWER_COLUMNS, DRAWER_JOINS, build_drawers, parse_vector
from memories.recall.readings import asks_of_the_past
from memories.recall.sql import ScopeSql
from memories.scope import Scope
from memories.sentences.classifier import CERTAIN, SentenceKind
from memories.sentences.pairs import aim_at_statements, shared_rarity, shared_subjects
from memories.text.terms import terms_of

# From this bearing up, a statement is handed over with a prompt.
BEARS = 0.44
# What a shared rare word and a shared subject add to it, and what doubt takes.
SHARED_WORD, SHARED_SUBJECT, DOUBT = 0.1, 0.25, 0.6
# To miss what the user rules out costs more than to miss a liking, so its subject counts for more.
RESTRICTS = 0.4
LEAST_RESTRICTS = {SentenceKind.RULE: 0.5, SentenceKind.PREFERENCE: 0.3}
# The more statements there are, the nearer some come by chance. The fourth nearest shows how near.
BY_CHANCE, MOST_BY_CHANCE = 4, 0.3
MOST_BEARING = 12
SLOPE = 0.9  # from bearing to a hit's score
WORTH_SHOWING = 0.48
CLOSE_MATCHES = 3
STAYS_AHEAD = 0.5  # the relevance from which a hit is not overtaken by a statement
OPENING_CHARACTERS = 30

_READ = f"""
SELECT wanted.start, wanted."end", wanted.kind, wanted.certainty, wanted.change, wanted.restricts,
    wanted.everywhere, wanted.choice, wanted.score,
    CASE WHEN wanted.space_id = %(space)s THEN halfvec_send(wanted.vector) END, {DRAWER_COLUMNS}
FROM (FOUND ORDER BY score DESC, id DESC LIMIT %(limit)s * 3) wanted {DRAWER_JOINS}
LIMIT %(limit)s
"""  # noqa: S608
_DROPPED_OPENINGS = """
SELECT drawer_id, substr(text, start + 1, least("end" - start, %(most)s))
FROM memories_statement JOIN memories_drawer ON memories_drawer.id = drawer_id
WHERE drawer_id = ANY(%(ids)s::bigint[]) AND choice = 'nowhere'
"""


@dataclass(eq=False)
class Stated:
    """A statement that may be recalled, with its words."""

    drawer: Drawer
    start: int
    text: str
    kind: SentenceKind
    certainty: float = 1
    change: float = 0
    restricts: float = 0
    everywhere: bool = False
    choice: str = ""
    score: float = 0
    vector: Vectors | None = None

    def __hash__(self) -> int:
        return hash((self.drawer.id, self.start))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Stated):
            return False
        return (other.drawer.id, other.start) == (self.drawer.id, self.start)

    @cached_property
    def order(self) -> tuple[datetime, int, int, int]:
        """Sorts statements by when they were made."""
        drawer = self.drawer
        return drawer.occurred_at or UNDATED, drawer.source_id or 0, drawer.position, self.start

    @cached_property
    def terms(self) -> set[str]:
        return set(terms_of(self.text))

    @property
    def is_from_a_reply(self) -> bool:
        return (self.drawer.kind, self.drawer.origin) == (Kind.TURN, Origin.ASSISTANT)


def read_newest(
    scope: Scope,
    space: VectorSpace | None,
    kind: SentenceKind,
    limit: int,
    *,
    from_replies: bool = False,
) -> list[Stated]:
    """Return certain statements of this kind, first those the owner chose, then the newest."""
    certain = f"kind = '{kind}' AND is_reply = {from_replies} AND certainty >= {CERTAIN}"
    return _read(scope, space, statement_scans.newest(certain), limit=limit)


def read_changes(scope: Scope, space: VectorSpace | None, limit: int) -> list[Stated]:
    """Return the newest statements that may replace an earlier one."""
    return _read(scope, space, statement_scans.newest(CHANGES), limit=limit)


def read_dropped(scope: Scope, limit: int) -> list[Stated]:
    return _read(scope, None, statement_scans.DROPPED, limit=limit)


def dropped_openings(drawers: Sequence[Drawer]) -> dict[int, list[str]]:
    """Return how the drawers' dropped statements begin, which is enough to spot a shortened one."""
    openings, keys = defaultdict(list), [each.pk for each in drawers]
    for pk, text in fetch(_DROPPED_OPENINGS, ids=keys, most=OPENING_CHARACTERS) if keys else ():
        openings[pk].append(" ".join(text.split()))
    return openings


def read_nearest(
    scope: Scope, space: VectorSpace, aim: Vectors, limit: int, *, changes: bool = False
) -> list[Stated]:
    """Return the statements whose vectors have the largest product with `aim`, as their score.

    They are the user's statements, or with `changes` anyone's that may replace an earlier one.
    """
    found = statement_scans.nearest(scope, space, CHANGES if changes else OF_THE_USER, 3 * limit)
    return _read(scope, space, found, aim=vector_literal(aim), limit=limit)


def bearing_on(query: str, meaning: Meaning, scope: Scope, limit: int) -> list[Stated]:
    """Return the user's statements that bear most on a query, scored on the scale of hits.

    Statements are few, so the nearest is useful at a distance that would be noise among all turns.
    """
    aim, offset = aim_at_statements(meaning.vector, meaning.space.model)
    found = read_nearest(scope, meaning.space, aim, max(2 * min(limit, MOST_BEARING), BY_CHANCE))
    terms, wants_advice = set(terms_of(query)), not asks_of_the_past(query)
    subjects = shared_subjects(meaning.vector, [x.vector for x in found], meaning.space.model)
    by_chance = found[BY_CHANCE - 1].score + offset if len(found) >= BY_CHANCE else 0
    by_chance = min(max(by_chance, 0), MOST_BY_CHANCE)
    for each, subject in zip(found, subjects.tolist(), strict=True):
        shared = shared_rarity(terms, each.terms) ** 0.5
        restricts = max(each.restricts, LEAST_RESTRICTS.get(each.kind, 0))
        bearing = each.score + offset - by_chance + SHARED_WORD * shared
        stake = SHARED_SUBJECT + wants_advice * RESTRICTS * restricts * each.certainty
        bearing += subject * stake - DOUBT * (1 - each.certainty)
        each.score = min(max(RELEVANT + SLOPE * (bearing - BEARS), 0), 1)
    return sorted(found, key=lambda each: -each.score)[:MOST_BEARING]


def merge_into(hits: list[Hit], found: list[Stated]) -> list[Hit]:
    """Raise each statement's drawer to the statement's score, adding it if it is no hit yet.

    A hit that matches the query itself stays ahead, so the ranking decides among good matches.
    """
    by_id = {hit.candidate.id: hit for hit in hits}
    close = [hit.score for hit in hits[:CLOSE_MATCHES] if hit.relevance >= STAYS_AHEAD]
    scale = min(JUST_BELOW * min(close) / found[0].score, 1) if close and found else 1
    for each in reversed(found):
        hit = by_id.setdefault(each.drawer.pk, Hit.of(each.drawer, 0))
        score = max(scale * each.score, min(each.score, RELEVANT))
        hit.by_statement += max(score - hit.score, 0)
        hit.score, hit.statement = max(hit.score, score), each.text
        hit.vector = each.vector if hit.vector is None else hit.vector
    return best_first(list(by_id.values()))


def _read(scope: Scope, space: VectorSpace | None, found: str, **values: Any) -> list[Stated]:
    if scope.known_at or not scope.wing_ids + scope.other_wing_ids or scope.rooms == ():
        return []  # the index knows only today's wording
    wider = replace(scope, wing_ids=scope.wing_ids + scope.other_wing_ids, other_wing_ids=())
    rows = ScopeSql(wider).rows(
        _READ.replace("FOUND", found),
        own=list(scope.wing_ids),
        others=list(scope.other_wing_ids),
        space=space and space.pk,
        **values,
    )
    drawers = build_drawers(row[10:] for row in rows)
    return [_build(row[:10], drawer, scope) for row, drawer in zip(rows, drawers, strict=True)]


def _build(row: tuple[Any, ...], drawer: Drawer, scope: Scope) -> Stated:
    start, end, kind, certainty, change, restricts, everywhere, choice, score, vector = row
    text = drawer.text[start:end]
    if drawer.wing_id not in scope.wing_ids:
        drawer.text = text  # the rest of its drawer stays in the other wing
    return Stated(
        drawer=drawer,
        start=start,
        text=text,
        kind=SentenceKind(kind),
        certainty=certainty,
        change=change,
        restricts=restricts,
        everywhere=everywhere,
        choice=choice,
        score=score,
        vector=parse_vector(vector),
    )
