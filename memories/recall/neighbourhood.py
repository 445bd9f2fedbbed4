"""Fetching candidates with the turns around them, and what the indexes hold about each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memories.indexing.postings import WEIGHT_SCALE
from memories.models import Kind
from memories.recall.channels import Meaning
from memories.recall.sql import Candidate, ScopeSql

Floats = NDArray[np.float64]

WIDE = range(-4, 5)
TURNS_AROUND = 2

_NEIGHBOURHOOD = """
SELECT drawer.*, (
    SELECT -min(vector <#> %(query)s::halfvec) FROM memories_embedding
    WHERE drawer_id = drawer.id AND space_id = %(space)s
), (SELECT octet_length(text) FROM memories_drawer WHERE id = drawer.id), (
    SELECT coalesce(max(certainty), 0) FROM memories_statement
    WHERE drawer_id = drawer.id AND NOT is_reply
), held.terms, held.weights
FROM (
    SELECT one.* FROM unnest(%(ids)s::bigint[]) AS wanted (id),
    LATERAL (SELECT * FROM ({recallable}) allowed WHERE allowed.id = wanted.id LIMIT 1) one
    UNION ALL
    SELECT one.* FROM unnest(%(sources)s::bigint[], %(positions)s::int[]) AS wanted (source, place),
    LATERAL (
        SELECT * FROM ({recallable}) allowed
        WHERE allowed.source_id = wanted.source AND allowed.position = wanted.place OFFSET 0
    ) one
) drawer,
LATERAL (
    SELECT array_agg(array_position(%(terms)s::text[], term)) AS terms, array_agg(weight) AS weights
    FROM memories_posting
    WHERE drawer_id = drawer.id AND array_position(%(terms)s::text[], term) IS NOT NULL
) held
"""


@dataclass(frozen=True)
class Neighbourhood:
    candidates: list[Candidate]
    cosines: Floats  # NaN for a drawer with no vector
    sizes: Floats  # in bytes
    lasting: Floats  # the chance that it holds a lasting statement
    weights: dict[str, Floats]  # for each term or mark that was asked for, 0 where it is not held


def around(
    seeds: Sequence[Candidate], terms: Sequence[str], meaning: Meaning | None, scope_sql: ScopeSql
) -> Neighbourhood:
    """Fetch the candidates, with the turns around each turn.

    A passage needs no neighbours: it says what it is about, and an answer often does not.
    """
    offsets = range(-TURNS_AROUND, TURNS_AROUND + 1)
    turns = [seed for seed in seeds if seed.kind == Kind.TURN and seed.source_id]
    spots = {(turn.source_id, turn.position + offset) for turn in turns for offset in offsets}
    rows = scope_sql.rows(
        _NEIGHBOURHOOD,
        ids=[seed.id for seed in seeds if (seed.source_id, seed.position) not in spots],
        sources=[source for source, _ in spots],
        positions=[position for _, position in spots],
        terms=list(terms),
        query=meaning and meaning.literal,
        space=meaning and meaning.space.pk,
    )
    rows.sort(key=lambda row: row[0])
    weights = np.zeros((len(terms), len(rows)))
    for column, (*_, numbers, values) in enumerate(rows):
        for number, value in zip(numbers or (), values or (), strict=True):
            weights[number - 1, column] = value / WEIGHT_SCALE
    cosines, sizes, lasting = np.array([row[-5:-2] for row in rows], dtype=float).reshape(-1, 3).T
    return Neighbourhood(
        candidates=[Candidate._make(row[:-5]) for row in rows],
        cosines=cosines,
        sizes=sizes,
        lasting=lasting,
        weights=dict(zip(terms, weights, strict=True)),
    )


class Context:
    """Finds each row's neighbours among the rows. What is not a turn has none."""

    def __init__(self, candidates: list[Candidate]) -> None:
        self.is_turn = np.array(
            [candidate.kind == Kind.TURN and bool(candidate.source_id) for candidate in candidates]
        )
        owners = np.where(
            self.is_turn, [p.source_id or 0 for p in candidates], [-p.id for p in candidates]
        )
        self.conversation = np.unique(owners, return_inverse=True)[1]
        spots = self.conversation * 2**32 + [candidate.position for candidate in candidates]
        self.order = np.argsort(spots)
        wanted = spots + np.array(WIDE)[:, None]
        self.rows = self.order[np.searchsorted(spots[self.order], wanted).clip(max=len(spots) - 1)]
        self.exists = spots[self.rows] == wanted

    def at(self, offset: int, values: Floats) -> Floats:
        """Each row's neighbour's value, or 0 where there is none or it was not fetched."""
        return values[..., self.rows[offset - WIDE.start]] * self.exists[offset - WIDE.start]

    def best_in_conversation(self, values: Floats) -> Floats:
        starts = np.flatnonzero(np.diff(self.conversation[self.order], prepend=-1))
        return np.maximum.reduceat(values[self.order], starts)[self.conversation]
