"""Deep mode's second opinion, from a model that reads the question and each hit together."""

import numpy as np

from memories.indexing.terms import tokens_of
from memories.providers import rerankers
from memories.recall.hits import Hit

# Added to the score and not used in its place: alone, it ranks worse than the signals do.
WEIGHT = 0.25
LOGIT_RANGE = 10


def can_read(text: str) -> bool:
    """The default cross-encoder knows only English."""
    letters = "".join(tokens_of(text))
    return len(letters.encode("ascii", "ignore")) >= 0.95 * len(letters)


def rerank(question: str, hits: list[Hit]) -> None:
    """Add its opinion to each hit. One that it cannot read gets the average, to hold its place."""
    readable = [hit for hit in hits if can_read(hit.drawer.text)]
    if not readable:
        return
    passages = [f"{hit.drawer.speaker}: {hit.drawer.text}".removeprefix(": ") for hit in readable]
    logits = rerankers.configured().judge(question, passages)
    gains = WEIGHT * (logits / LOGIT_RANGE + 1).clip(0, 2)
    gain_of = {hit.place: float(gain) for hit, gain in zip(readable, gains, strict=True)}
    for hit in hits:
        hit.second_opinion = gain_of.get(hit.place, float(np.mean(gains)))
        hit.score += hit.second_opinion
