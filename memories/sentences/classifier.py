"""A small neural network that says what kind of sentence a text is.

It judges by words alone, which needs no model. The sentence's vector then refines that judgement,
if it comes from the embedder that the weights were fitted for. `python -m benchmarks.fit_sentences`
fits the weights from the examples in benchmarks/sentences.
"""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memories.text.terms import UNSPACED

WEIGHTS = Path(__file__).with_name("weights.npz")
# From the first chance of lasting up, a statement is listed unasked. From the second, a query that
# it bears on brings it.
CERTAIN, LIKELY = 0.5, 0.15
JUDGED_CHARACTERS = 600
HAS_VECTOR = 0.3  # appended to a vector, so that the network can tell it from none

Floats = NDArray[np.floating[Any]]


class SentenceKind(StrEnum):
    RULE = auto()  # Never push to main.
    PREFERENCE = auto()  # I like quiet restaurants.
    FACT = auto()  # I am allergic to peanuts.
    DECISION = auto()  # We will use SQLite.
    TODO = auto()  # We still have to tell Priya.
    MILESTONE = auto()  # The tests pass now.
    PROBLEM = auto()  # The build is broken.
    EMOTIONAL = auto()  # I am worried about her.
    REQUEST = auto()  # Add a column for the date.
    ROUTINE = auto()  # Commit this.
    QUESTION = auto()  # Which port does it use?
    RECAP = auto()  # Where did we stop?
    PROFILE = auto()  # What are my rules?
    CHATTER = auto()  # Thanks, see you.
    REMARK = auto()  # The second column has the dates.
    SCOPE = auto()  # That goes for all my projects.
    QUOTE = auto()  # Dana sent this:
    ACK = auto()  # Understood, I will not push to main.
    UNKNOWN = auto()  # I have no record of that.


KINDS = list(SentenceKind)
LASTING = KINDS[: KINDS.index(SentenceKind.TODO) + 1]
ONLY_IN_REPLIES = slice(KINDS.index(SentenceKind.ACK), len(KINDS))
FLAGS = 3  # the outputs after the kinds: `everywhere`, `change` and `restricts`

_WORD = re.compile(rf"[{UNSPACED}]|[^\W\d{UNSPACED}]+|\d+|[?!:=\"`,(){{}}]")


@dataclass(frozen=True)
class Label:
    """What the classifier makes of one sentence."""

    logits: Floats  # one for each kind, then one for each flag

    @cached_property
    def chances(self) -> dict[SentenceKind, float]:
        odds = np.exp(self.logits[:-FLAGS] - self.logits[:-FLAGS].max())
        return dict(zip(KINDS, (odds / odds.sum()).tolist(), strict=True))

    @property
    def kind(self) -> SentenceKind:
        return self.likeliest(KINDS)

    @property
    def everywhere(self) -> float:
        """The chance that the statement holds in every project, or is about the person."""
        return float(sigmoid(self.logits[-3]))

    @property
    def change(self) -> float:
        """The chance that the statement changes, withdraws or finishes an earlier one."""
        return float(sigmoid(self.logits[-2]))

    @property
    def restricts(self) -> float:
        """The chance that the statement rules something out, as a ban or an allergy does."""
        return float(sigmoid(self.logits[-1]))

    def chance(self, *kinds: SentenceKind) -> float:
        return sum(self.chances[kind] for kind in kinds)

    def likeliest(self, kinds: Collection[SentenceKind]) -> SentenceKind:
        return max(kinds, key=self.chances.__getitem__)


def classify(
    text: str, vector: Floats | None = None, model: str = "", *, is_reply: bool = False
) -> Label:
    """Label a sentence. `vector` is its embedding, and `model` names the embedder that made it.

    `is_reply` says that an assistant may have written it.
    """
    rows, fitted = _feature_rows(), weights()
    features = features_of(text)
    known = fitted["words"][[rows[each] for each in features if each in rows]]
    words = known.sum(axis=0, dtype=np.float32) / len(features) ** 0.5
    summed = np.einsum("i,io->o", words, fitted["spread"]) + fitted["hidden_bias"]
    if vector is not None and is_fitted_for(model):
        summed += np.einsum("i,io->o", np.append(vector, np.float32(HAS_VECTOR)), fitted["vector"])
    logits = np.einsum("i,io->o", np.maximum(summed, 0), fitted["output"])
    if not is_reply:  # or the user's "from now on" could pass for an assistant's promise
        logits[ONLY_IN_REPLIES] = -np.inf
    return Label(logits + fitted["output_bias"])


def features_of(text: str) -> set[str]:
    """Return the words, pairs of words, word endings, opening and rough length of a text."""
    plain = re.sub("['’]", "", unicodedata.normalize("NFKC", text[:JUDGED_CHARACTERS]).casefold())
    words = ["^", *("0" if each.isdigit() else each for each in _WORD.findall(plain)), "$"]
    return {
        *words,
        *map(" ".join, pairwise(words)),
        *(f"~{word[-2:]}" for word in words if len(word) > 4),
        " ".join(words[:3]),
        f"#{len(words).bit_length()}",
    }


def is_fitted_for(model: str) -> bool:
    return model == str(weights()["model"])


def sigmoid(logits: Any) -> Any:
    return 1 / (1 + np.exp(-np.maximum(logits, -30)))


@cache
def weights() -> dict[str, Any]:
    with np.load(WEIGHTS) as stored:
        return dict(stored)


@cache
def _feature_rows() -> dict[str, int]:
    features = weights()["features"].tobytes().decode().split("\n")
    return {feature: row for row, feature in enumerate(features)}
