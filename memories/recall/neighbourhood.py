"""The best candidates with the turns around them, and exactly what each holds of the question."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memories.indexing.postings import WEIGHT_SCALE
from memories.models import Kind
from memories.recall.channels.meaning import Meaning
from memories.recall.reach import Place, Reach

Floats = NDArray[np.float64]

TURNS_AROUND = 2

_NEIGHBOURHOOD = """
SELECT drawer.*, (
    SELECT -min(vector <#> %(query)s::halfvec) FROM memories_embedding
    WHERE drawer_id = drawer.id AND space_id = %(space)s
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
    places: list[Place]
    cosines: Floats  # NaN for a drawer with no vector
    weights: dict[str, Floats]  # for each term or mark that was asked for, 0 where it is not held


def around(
    seeds: Sequence[Place], terms: Sequence[str], meaning: Meaning | None, reach: Reach
) -> Neighbourhood:
    """Only turns get neighbours: a passage says what it is about, and an answer often does not."""
    offsets = range(-TURNS_AROUND, TURNS_AROUND + 1)
    turns = [seed for seed in seeds if seed.kind == Kind.TURN and seed.source_id]
    spots = {(turn.source_id, turn.position + offset) for turn in turns for offset in offsets}
    rows = reach.rows(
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
    return Neighbourhood(
        places=[Place._make(row[:-3]) for row in rows],
        cosines=np.array([row[-3] for row in rows], dtype=float),
        weights=dict(zip(terms, weights, strict=True)),
    )
