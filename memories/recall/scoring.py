"""Scoring candidates by named signals. No candidate affects another's score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from memories.indexing import postings
from memories.indexing.postings import WEIGHT_SCALE
from memories.models import Kind, Origin
from memories.recall import code
from memories.recall.channels import Meaning
from memories.recall.hits import Options
from memories.recall.query import Question
from memories.recall.sql import Candidate, ScopeSql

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
    candidates: list[Candidate]
    cosines: Floats  # NaN for a drawer with no vector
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
    return Neighbourhood(
        candidates=[Candidate._make(row[:-3]) for row in rows],
        cosines=np.array([row[-3] for row in rows], dtype=float),
        weights=dict(zip(terms, weights, strict=True)),
    )


BY_MEANING = {
    "meaning": 1.0,  # its own cosine
    "meaning_near": 0.7,  # the best cosine within two turns, its own included
    "answers": 0.5,  # the cosine of the turn before, if that one asks something
}
BY_WORDS = {
    "words": 0.3,  # its BM25, over the question's total IDF
    "words_near": 0.6,  # the same, with each term at its best within two turns
    "words_wide": 0.5,  # the same, within four
    "conversation": 0.1,  # the same, anywhere in what was fetched of its conversation
    "repeats": 1.0,  # it holds nearly all of a long question, or of a few keywords
    "cue": 1.0,  # it holds an identifier or a quoted phrase
    "defines": 0.5,  # it defines a symbol that was asked for
}
BY_SETTING = {
    "speaker": 0.3,  # the person asked about said it, or it is a note or passage that names them
    "date": 0.7,  # it is from the time asked about
    "when": 0.3,  # the question asks when, and it says when
    "fresh": 0.4,  # it adds to the turn before, and does not just echo it
    "opens": 0.1,  # it opens its conversation, where people tell their news
    "assistant": -0.2,  # an assistant said it, which is often talk about what a person said
    "tool": -0.8,  # it is a tool's trace, and the query quotes nothing of it
}
NEAR = {0: 1.0, -1: 1.0, 1: 0.7, -2: 0.7, 2: 0.5}
WIDE = range(-4, 5)
REPEAT_TERMS = 6
# A weaker cue helps a drawer's rank, but does not make it relevant.
TELLING_CUE = 0.5
# People tell of things for a while after they happen.
TOLD_WITHIN = timedelta(days=7)
# With no vector yet, a drawer is taken to be this close for holding all of the question's words.
COSINE_OF_FULL_MATCH = 0.7


@dataclass(frozen=True)
class Scored:
    signals: dict[str, Floats]  # weighted, so they add up to the total
    total: Floats
    relevance: Floats  # from 0 to 1, and comparable between queries


def terms_needed(question: Question) -> list[str]:
    traits = [postings.ASKS, postings.SAYS_WHEN, postings.FRESH, *code.marks_needed(question)]
    asked = [*question.idf, *question.cues, *question.definitions, *question.date_terms]
    return list(dict.fromkeys(asked + question.name_terms + traits))


def by_speaker(candidate: Candidate, question: Question) -> bool:
    return question.speaker in postings.speaker_marks(candidate.speaker)


def by_date(candidate: Candidate, question: Question) -> float:
    if candidate.occurred_at:
        for start, end in reversed(question.when.periods):
            if start <= candidate.occurred_at:
                return (
                    1
                    if candidate.occurred_at < end
                    else 0.5 * (candidate.occurred_at < end + TOLD_WITHIN)
                )
    return 0


def score(
    question: Question, found: Neighbourhood, quoted: Mapping[Candidate, float], options: Options
) -> Scored:
    candidates, context = found.candidates, _Context(found.candidates)
    nothing = np.zeros(len(candidates))

    def strongest(worths: Mapping[str, float]) -> Floats:
        return np.max([nothing, *(w * (found.weights[t] > 0) for t, w in worths.items())], axis=0)

    idf = np.array(list(question.idf.values()))
    share = idf / (idf.sum() or 1)
    held = np.reshape([found.weights[term] for term in question.idf], (len(idf), len(candidates)))
    coverage = share @ (held > 0)
    unknown = np.isnan(found.cosines)
    cosine = np.where(unknown, COSINE_OF_FULL_MATCH * coverage, found.cosines).clip(0, 1)
    cosine *= code.trust_in_cosine(found.weights, coverage)
    cue = np.maximum(
        strongest(question.cues), [quoted.get(candidate, 0) for candidate in candidates]
    )

    def holds_all(terms: list[str]) -> Floats:
        return np.sign(np.min([found.weights[term] for term in terms] or [nothing], axis=0))

    origins = np.array([candidate.origin for candidate in candidates])
    values = {
        "meaning": cosine,
        "meaning_near": np.max([context.at(offset, cosine) for offset in NEAR], axis=0),
        "answers": context.at(-1, cosine * found.weights[postings.ASKS]),
        "words": share @ held,
        "words_near": share @ np.max([w * context.at(n, held) for n, w in NEAR.items()], axis=0),
        "words_wide": share @ np.max([context.at(offset, held) for offset in WIDE], axis=0),
        "conversation": share @ context.best_in_conversation(held),
        "repeats": (2 * coverage - 1).clip(0) * (len(idf) >= REPEAT_TERMS or question.is_keywords),
        "cue": cue,
        "defines": strongest({m: 1 if "." in m else 0.7 for m in question.definitions}),
        "speaker": np.maximum(
            [by_speaker(p, question) for p in candidates],
            holds_all(question.name_terms) * ~context.is_turn,
        ),
        "date": np.maximum(
            [by_date(candidate, question) for candidate in candidates],
            holds_all(question.date_terms),
        ),
        "when": found.weights[postings.SAYS_WHEN] * question.asks_when,
        "fresh": np.where(context.is_turn, found.weights[postings.FRESH], 1),
        "opens": ~context.is_turn | np.array([candidate.position == 0 for candidate in candidates]),
        "assistant": context.is_turn & (origins == Origin.ASSISTANT),
        "tool": (origins == Origin.TOOL) * (1 - np.maximum(cue, coverage**2).clip(max=1)),
    }
    weights = (
        {name: weight * options.vector_weight for name, weight in BY_MEANING.items()}
        | {name: weight * options.word_weight for name, weight in BY_WORDS.items()}
        | BY_SETTING
    )
    signals = {name: weight * values[name] for name, weight in weights.items()}
    signals["place"] = code.gain_by_place(question, found.weights) * sum(signals.values())

    # One word of a two-word prompt is less evidence than three of six, so a word is held back.
    matched = np.maximum(
        coverage * idf.sum() / (idf.sum() + question.rarest), cue.clip(max=1) * (cue >= TELLING_CUE)
    )
    closeness = np.maximum(cosine, values["answers"])
    if unknown.all():
        # By words alone. Texts that share half their words are more than half as close in meaning.
        closeness = COSINE_OF_FULL_MATCH * np.sqrt(coverage)
    relevance = 1 - (1 - closeness) * (1 - 0.75 * matched)
    return Scored(signals, np.sum(list(signals.values()), axis=0), relevance)


class _Context:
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
        return np.maximum.reduceat(values[:, self.order], starts, axis=1)[:, self.conversation]
