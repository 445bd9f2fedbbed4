"""Finding what all of a model's vectors have in common, so that it can be taken out of them.

One model gives unrelated texts a cosine of 0.1, and another 0.7. Measured from the centre, it is
near 0 for every model, so one set of thresholds suits them all.
"""

from pathlib import Path

import numpy as np

from memories.providers.base import Embedder, Vectors

# The sentence classifier is fitted on centred vectors, so fit it again after changing these.
USUAL_TEXTS = Path(__file__).with_name("usual_texts.txt")


def find_centre(embedder: Embedder) -> list[float]:
    vectors = embedder.embed_passages(USUAL_TEXTS.read_text("utf-8").splitlines())
    return np.vstack(vectors).mean(axis=0, dtype=float).round(5).tolist()


def centred(vectors: Vectors, centre: list[float]) -> Vectors:
    """Turn a model's vectors into those that are stored and searched for."""
    moved = vectors - np.array(centre or 0, np.float32)  # a space from version 0.1 has no centre
    return moved / np.linalg.norm(moved, axis=-1, keepdims=True).clip(1e-6)
