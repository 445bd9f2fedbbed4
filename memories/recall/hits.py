"""A search's options, its hits with the arithmetic on their scores, and its trace."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from memories.models import Drawer, Evidence, Origin
from memories.recall.sql import Candidate

# The best relevance among this many sets the scale, as the very first may owe its place to context.
ANCHORS = 5
FALL = 0.6  # how closely a score follows the signals downwards
# Scores from here up seldom occur by chance.
RELEVANT = 0.6
JUST_BELOW = 0.99  # the share of a hit's score that puts another right after it


@dataclass(slots=True)
class Hit:
    candidate: Candidate
    score: float
    relevance: float
    columns: Mapping[str, Any] = field(default_factory=dict)  # each signal, for a whole batch
    row: int = 0
    second_opinion: float = 0
    by_relation: float = 0
    by_statement: float = 0
    drawer: Drawer = field(init=False)  # set once it is read
    vector: Any = None  # of its first window, once it is read, if it has one
    statement: str = ""  # the sentence that bears on the query, if the drawer was found by one
    is_dropped: bool = False  # the owner dropped a statement of this drawer, or of its exchange
    replaced_by: Drawer | None = None  # a later drawer that seems to say otherwise

    @classmethod
    def of(cls, drawer: Drawer, score: float) -> "Hit":
        """Make a hit of a drawer that the ranking did not find."""
        hit = cls(Candidate.of(drawer), score, score)
        hit.drawer = drawer
        return hit

    @property
    def is_read(self) -> bool:
        return hasattr(self, "drawer")

    @property
    def signals(self) -> dict[str, float]:
        own = {name: float(column[self.row]) for name, column in self.columns.items()}
        later_steps = {"relation": self.by_relation, "statement": self.by_statement}
        return own | {"cross_encoder": self.second_opinion, **later_steps}


def best_first(hits: list[Hit]) -> list[Hit]:
    """Sort by score. In a tie the newer hit comes first, as it may overrule the other."""
    return sorted(hits, key=lambda x: (x.score, x.candidate.time, x.candidate.id), reverse=True)


def calibrate(hits: list[Hit]) -> None:
    """Scale the scores so that the first is its relevance. They then mean the same in any query."""
    if hits and hits[0].score > 0:
        relevance, best = max(hit.relevance for hit in hits[:ANCHORS]), hits[0].score
        for hit in hits:
            hit.score = relevance * max(hit.score / best, 0) ** FALL


def freshness(candidate: Candidate | Drawer, now: datetime, half_life_days: float | None) -> float:
    """What is left of a score at this age. Undated and pinned drawers keep all of it."""
    if not half_life_days or candidate.pinned or not candidate.occurred_at:
        return 1
    return 0.5 ** (max((now - candidate.occurred_at).total_seconds(), 0) / 86400 / half_life_days)


def below_their_evidence(hits: list[Hit]) -> list[Hit]:
    """Put the user's words above a model's inference from them. The hits must be loaded."""
    made = {
        h.candidate.id: h
        for h in hits
        if h.drawer.generated_by and h.drawer.origin == Origin.INFERENCE
    }
    said = {h.candidate.id: h for h in hits if h.drawer.origin == Origin.USER}
    if not (made and said):
        return hits
    links = Evidence.objects.in_force().filter(drawer__in=made, cited__in=said)
    pairs = [
        (made[derived], said[cited]) for derived, cited in links.values_list("drawer", "cited")
    ]
    lifted = set()
    for inference, words in sorted(pairs, key=lambda pair: -pair[1].score):
        if inference.candidate.id not in lifted:  # a summary cites many, and lifts only the best
            lifted.add(inference.candidate.id)
            words.score = max(words.score, inference.score)
            inference.score = min(inference.score, JUST_BELOW * words.score)
    return best_first(hits)


@dataclass
class Stage:
    name: str
    milliseconds: float = 0
    detail: dict[str, Any] = field(default_factory=dict)
    candidates: Iterable[tuple[Candidate, float]] = ()

    def keeps(self, hits: list[Hit]) -> list[Hit]:
        self.candidates = [(hit.candidate, hit.score) for hit in hits]
        return hits


@dataclass
class Trace:
    stages: list[Stage] = field(default_factory=list)
    dropped: dict[int, str] = field(default_factory=dict)  # a drawer's key, and why
    notes: list[str] = field(default_factory=list)  # for the caller, whether or not they ask why

    @contextmanager
    def stage(self, name: str) -> Iterator[Stage]:
        stage, started = Stage(name), time.perf_counter()
        yield stage
        stage.milliseconds = 1000 * (time.perf_counter() - started)
        self.stages.append(stage)

    def drop(self, candidates: Iterable[Candidate], reason: str) -> None:
        self.dropped |= dict.fromkeys((candidate.id for candidate in candidates), reason)

    def explain(self, hits: list[Hit]) -> dict[str, Any]:
        seen = {candidate.id for stage in self.stages for candidate, _ in stage.candidates}
        ids = dict(Drawer.objects.filter(pk__in=seen).values_list("pk", "uid"))
        kept = {hit.candidate.id for hit in hits}
        return {
            "stages": [
                {
                    "name": stage.name,
                    "milliseconds": round(stage.milliseconds, 2),
                    "detail": stage.detail,
                    "candidates": [
                        {"id": ids[candidate.id], "score": round(score, 4)}
                        for candidate, score in stage.candidates
                        if candidate.id in ids
                    ],
                }
                for stage in self.stages
            ],
            "signals": {
                hit.drawer.uid: {name: round(part, 3) for name, part in hit.signals.items() if part}
                for hit in hits
            },
            "dropped": [
                {"id": ids[key], "reason": reason}
                for key, reason in self.dropped.items()
                if key in ids and key not in kept
            ],
        }


@dataclass(frozen=True)
class Depth:
    """How much work a mode does, at the least. A higher limit widens it."""

    per_channel: int
    seeds: int
    postings: int
    reranked: int = 0
    follows_relations: bool = False
    consults: bool = False


DEPTHS = {
    "fast": Depth(per_channel=40, seeds=15, postings=30_000),
    "deep": Depth(
        per_channel=300,
        seeds=100,
        postings=300_000,
        reranked=50,
        follows_relations=True,
        consults=True,
    ),
}


@dataclass(frozen=True, kw_only=True)
class Options:
    limit: int = 10
    mode: str = "fast"
    word_weight: float = 1.0
    vector_weight: float = 1.0
    min_score: float = 0.0
    half_life_days: float | None = None
    mmr_lambda: float = 0.7
    collapse: bool = True
    consult: bool = True
    is_for_a_request: bool = False  # the query is a prompt that asks for work or advice
    # How long an embedding endpoint is waited for. The default suits a hook, which has three
    # seconds in all. With None it has the usual time of a search.
    embedding_seconds: float | None = 1.5

    @cached_property
    def depth(self) -> Depth:
        least = DEPTHS[self.mode]
        return replace(
            least,
            per_channel=max(least.per_channel, self.limit),
            seeds=least.seeds + self.limit,
        )
