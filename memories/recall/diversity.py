"""Maximal marginal relevance: a hit that repeats a better one gives way to one that does not."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from rapidfuzz import fuzz, process

from memories.drawers.duplicates import DuplicateIndex, differ_in_a_detail
from memories.models import Drawer, VectorSpace
from memories.recall.code import repetition_of_files
from memories.recall.hits import Hit, Trace, best_first
from memories.recall.loading import load
from memories.recall.neighbourhood import Floats
from memories.recall.sql import ScopeSql

# Evidence for one question is alike by nature, so only likeness beyond this counts as repetition.
REPETITION_FROM = 0.75
VARIANTS_TRIED, VARIANTS_SPARED = 5, 2


def diversify(hits: list[Hit], likeness: Floats, balance: float) -> list[Hit]:
    """Reorder the hits, and lower the score of each that repeats a better one. `balance` is λ."""
    repetition = ((likeness - REPETITION_FROM) / (1 - REPETITION_FROM)).clip(0, 1)
    repetition = np.maximum(repetition, repetition_of_files(hits))
    scores = np.array([hit.score for hit in hits])
    # Scores are scaled by the first one's relevance, so the penalty is too.
    cost = (1 - balance) / balance * scores.max(initial=0) / 2
    penalties, chosen = np.zeros(len(hits)), []
    for _ in hits:
        index = int(np.argmax(scores - penalties))
        hits[index].score = max(float(scores[index] - penalties[index]), 0)
        chosen.append(hits[index])
        scores[index] = -np.inf
        penalties = np.maximum(penalties, cost * repetition[index])
    return chosen


def spare_variants(hits: Sequence[Hit], likeness: Floats) -> None:
    """Mark two hits as unlike if they differ in one detail, since that is a contradiction.

    Only each hit's newest variants are spared, so that a long series cannot fill the page.
    """
    newest_first = sorted(range(len(hits)), key=lambda i: hits[i].candidate.time, reverse=True)
    texts = [hit.drawer.words for hit in hits]
    for row, text in enumerate(texts):
        alike = (i for i in newest_first if i != row and likeness[row, i] > REPETITION_FROM)
        variants = (i for i in islice(alike, VARIANTS_TRIED) if differ_in_a_detail(text, texts[i]))
        likeness[row, list(islice(variants, VARIANTS_SPARED))] = 0


def likeness_of(hits: Sequence[Hit], space: VectorSpace | None) -> Floats:
    """Return the cosine of each pair of hits, or with no model the share of words in common."""
    if not space:
        texts = [hit.drawer.text[:500] for hit in hits]
        return process.cdist(texts, texts, scorer=fuzz.token_sort_ratio, dtype=np.float64) / 100
    none = np.zeros(space.dimensions)
    vectors = np.array([none if hit.vector is None else hit.vector for hit in hits], dtype=float)
    # Not `@`, whose threads would go on spinning beside the next query's embedding.
    return np.einsum("ik,jk->ij", vectors, vectors)


# Copies score alike for their own words, whatever their neighbours and dates add.
OWN_SIGNALS, ALIKE_WITHIN = ("meaning", "words"), 0.05
# An older copy that leads by more than this in a signal was asked for in its own right: by its
# date, by its file's name, or as the answer to a question before it.
ASKED_FOR_BY = {"date": 0.0, "cue": 0.0, "words": 0.03, "answers": 0.1}


class Repeats:
    """Groups the hits that say the same thing. It is given loaded hits, best first."""

    def __init__(self) -> None:
        self._firsts = DuplicateIndex()
        self._groups: dict[Drawer, list[Hit]] = {}

    def admit(self, hit: Hit) -> bool:
        """Add a hit, and return whether it says something new."""
        first = self._firsts.admit(hit.drawer)
        self._groups.setdefault(first or hit.drawer, []).append(hit)
        return not first

    def look_further(
        self, unread: list[Hit], scope_sql: ScopeSql, space: VectorSpace | None
    ) -> None:
        """Look for newer copies among the hits that ranked below the limit."""
        newest = [(_own_score(group[0]), _newest(group)) for group in self._groups.values()]
        likely = [
            hit
            for hit, score in zip(unread, map(_own_score, unread), strict=True)
            if any(abs(score - own) < ALIKE_WITHIN and _follows(hit, each) for own, each in newest)
        ]
        for hit in load(likely, scope_sql, space) if likely else ():
            if firsts := self._firsts.of(hit.drawer):
                self._groups[firsts[0]].append(hit)

    def collapse(self, trace: Trace) -> list[Hit]:
        kept = []
        for group in self._groups.values():
            best, newest = group[0], _newest(group)
            if best is not newest and _was_asked_for(best, newest):
                kept.append(best)
            else:
                newest.score = best.score
            kept.append(newest)
            others = (hit.candidate for hit in group if hit is not newest)
            trace.drop(others, f"near-duplicate of {newest.drawer.uid}")
        return best_first(kept)


def _newest(group: list[Hit]) -> Hit:
    return max(group, key=lambda hit: hit.candidate.time)


def _follows(hit: Hit, other: Hit) -> bool:
    is_later = hit.candidate.time > other.candidate.time
    return is_later and hit.candidate.speaker == other.candidate.speaker


def _own_score(hit: Hit) -> float:
    return sum(float(hit.columns[name][hit.row]) for name in OWN_SIGNALS if hit.columns)


def _was_asked_for(older: Hit, newer: Hit) -> bool:
    ours, theirs = older.signals, newer.signals
    return any(
        ours.get(name, 0) - theirs.get(name, 0) > lead for name, lead in ASKED_FOR_BY.items()
    )
