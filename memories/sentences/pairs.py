"""Judging two texts together: whether a statement bears on a prompt, or replaces an earlier one."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import repeat
from typing import Any

import numpy as np

from memories.chunking.spans import size
from memories.sentences.classifier import Floats, is_fitted_for, sigmoid, weights
from memories.text.terms import UNSPACED, terms_of

USUAL_COSINE = 0.15  # between unrelated texts
UNKNOWN_SUBJECTS = 0.15  # stands in for their overlap, with a model that they were not learnt for
COMPARED_CHARACTERS = 500
USUAL_TERMS = 24
LEAST_CHANGE = 0.08
REPLACES = 0.5
# Most statements on one subject only add to each other. Likeness alone gives at most this chance.
BY_LIKENESS = 0.15
USUAL_BYTES = 110  # a longer statement says several things, and a change is to only one of them

# A number, with the sign before it or else the word after it.
_AMOUNT = re.compile(
    rf"([$£€¥￥]?)(\d+(?:[.,:]\d+)*) ?([%{UNSPACED}]|[a-z]{{3,}}?(?=s(?![a-z]))|[a-z]*)"
)


@dataclass(frozen=True)
class Said:
    """A statement with the rest of its exchange, which often names what it is about."""

    text: str
    vectors: Sequence[Floats] = ()  # the statement's own comes first
    context: Sequence[str] = ()
    change: float = 0
    edited_files: Collection[str] = ()

    @cached_property
    def terms(self) -> set[str]:
        return set(terms_of(self.text[:COMPARED_CHARACTERS]))

    @cached_property
    def all_terms(self) -> set[str]:
        return self.terms.union(*(terms_of(each[:COMPARED_CHARACTERS]) for each in self.context))

    @cached_property
    def amounts(self) -> dict[str, str]:
        """Each number in the statement, with its unit if it has one."""
        found = _AMOUNT.findall(self.text[:COMPARED_CHARACTERS].lower())
        return {number: sign or unit for sign, number, unit in found}


def aim_at_statements(prompt: Floats, model: str) -> tuple[Floats, float]:
    """Turn a prompt's vector towards the statements that bear on it, as from dinner to an allergy.

    A statement's bearing is its vector's product with the one returned, plus the number returned.
    It is about 0 for an unrelated statement, and below 1.
    """
    if not is_fitted_for(model):
        return prompt, -USUAL_COSINE
    aim = np.einsum("i,io->o", np.append(prompt, 1), weights()["bearing"])
    return aim[:-1], float(aim[-1])


def shared_subjects(prompt: Floats, statements: Sequence[Any], model: str) -> Floats:
    """Tell how far each statement bears on the prompt's subject, such as eating out, from 0 to 1.

    The subjects are learnt from the examples in benchmarks/sentences/subjects.
    """
    if not is_fitted_for(model):
        return np.full(len(statements), UNKNOWN_SUBJECTS)
    fitted = weights()
    logits = np.einsum("ti,is->ts", np.array([prompt, *statements]), fitted["subjects"])
    odds = np.exp(logits + fitted["subjects_bias"])
    roots = np.sqrt(odds / odds.sum(axis=1, keepdims=True))[:, 1:]  # the first is no subject
    return np.einsum("ts,s->t", roots[1:], roots[0])


def replacement_chance(earlier: Said, later: Said, least: float = 0) -> float:
    """Return the chance that the later statement changes, withdraws or finishes the earlier.

    A pair that cannot reach `least` gets 0, and is spared the comparison.
    """
    if later.change < LEAST_CHANGE and not _new_amounts(earlier, later):
        return 0  # however alike they are, nothing suggests that they disagree
    focus = min(USUAL_BYTES / max(size(earlier.text), size(later.text)), 1)
    if (most := BY_LIKENESS + focus * later.change) < least:
        return 0
    chance = sigmoid(np.dot([*pair_features(earlier, later), 1], weights()["replacement"]))
    return min(float(chance), most)


def pair_features(
    earlier: Said, later: Said, rarity: Mapping[str, float] | None = None
) -> list[float]:
    """Describe how alike two statements are, and whether the later one announces a change."""
    rarity = rarity or _rarity()

    def overlap(one: set[str], other: set[str]) -> float:
        if not (common := one & other):
            return 0
        shared, *sizes = (sum(map(rarity.get, terms, repeat(1))) for terms in (common, one, other))
        # Two long texts share many words by chance.
        return shared / (min(sizes) + 2) ** 0.5 * min(USUAL_TERMS / max(*sizes, 1), 1)

    own, wide = overlap(earlier.terms, later.terms), overlap(earlier.all_terms, later.all_terms)
    cosines = [float(one.dot(other)) for one in earlier.vectors for other in later.vectors]
    cosines = cosines or [USUAL_COSINE + 0.4 * min(own, 2)]
    # The examples have no tool calls, so a file that both edited counts as words that they share.
    wide += 0.5 * any(file in later.edited_files for file in earlier.edited_files)
    new_amounts = _new_amounts(earlier, later)
    return [
        cosines[0],
        max(cosines),
        own**0.5,
        wide**0.5,
        later.change,
        later.change**0.3,
        bool(new_amounts),
        any(unit and unit in earlier.amounts.values() for unit in new_amounts),
    ]


def _new_amounts(earlier: Said, later: Said) -> list[str]:
    """Return the units of the numbers that the later statement has and the earlier one lacks."""
    new = later.amounts.keys() - earlier.amounts if earlier.amounts else ()
    return [later.amounts[number] for number in new]


def shared_rarity(one: set[str], other: set[str]) -> float:
    """Count the terms that two texts share. A common term counts as less than one."""
    return sum(_rarity().get(term, 1) for term in one & other)


def rarest_shared(one: set[str], other: set[str]) -> float:
    """Return the rarity, from 0 to 1, of the rarest term that two texts share."""
    return max((_rarity().get(term, 1) for term in one & other), default=0)


@cache
def _rarity() -> dict[str, float]:
    """How little it says that two texts share a common term, from 0 to 1. Others count as 1."""
    terms = weights()["common_terms"].tobytes().decode().split("\n")
    return dict(zip(terms, weights()["rarity"].tolist(), strict=True))
