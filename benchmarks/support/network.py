"""Training the sentence classifier's network, which has one hidden layer, by gradient descent.

scikit-learn's would update the row of every word at every step, and cannot leave inputs out.
"""

from collections import defaultdict
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import softmax

from memories.sentences.classifier import FLAGS, Floats, sigmoid

HIDDEN, PASSES, BATCH = 32, 12, 128
# The shares left out at each step, so that the network leans on no one input and needs no vector.
WORDS_DROPPED, VECTORS_DROPPED, HIDDEN_DROPPED = 0.45, 0.4, 0.15
SPEEDS = {"words": 0.15, "vector": 0.1, "hidden_bias": 0.05, "output": 0.05, "output_bias": 0.05}
WORD_INERTIA = 1  # without it, a word's first example would move its row by a whole step

Layers = dict[str, Floats]


def predict(layers: Layers, words: Any, vectors: Floats) -> Floats:
    summed = words @ layers["words"] + vectors @ layers["vector"] + layers["hidden_bias"]
    return np.maximum(summed, 0) @ layers["output"] + layers["output_bias"]


def average(networks: list[Layers]) -> Layers:
    """Join networks into one that gives their mean, which depends far less on chance.

    They learn much the same of each word, so HIDDEN numbers a word still say nearly all of it.
    """
    words, vector, hidden_bias = (
        np.hstack([each[name] for each in networks]) for name in ("words", "vector", "hidden_bias")
    )
    main_directions = np.linalg.eigh(words.T @ words).eigenvectors[:, -HIDDEN:]
    return {
        "words": words @ main_directions,
        "spread": main_directions.T,
        "vector": vector,
        "hidden_bias": hidden_bias,
        "output": np.vstack([each["output"] for each in networks]) / len(networks),
        "output_bias": np.mean([each["output_bias"] for each in networks], axis=0),
    }


def train(words: Any, vectors: Floats, answers: Floats, counts: Floats, seed: int = 0) -> Layers:
    """`counts` says how much each of the `answers` counts, which is 0 where it is not known."""
    rng = np.random.default_rng(seed)
    layers = {
        "words": rng.normal(0, 0.01, (words.shape[1], HIDDEN)),
        "vector": rng.normal(0, 0.05, (vectors.shape[1], HIDDEN)),
        "hidden_bias": np.full(HIDDEN, 0.05),
        "output": rng.normal(0, 0.15, (HIDDEN, answers.shape[1])),
        "output_bias": np.zeros(answers.shape[1]),
    }
    # A weight moves more slowly the more it has moved already, as in AdaGrad.
    moved: dict[str, Any] = defaultdict(lambda: 1e-6)
    moved_words = np.full((words.shape[1], 1), float(WORD_INERTIA))

    def kept(dropped: float, *shape: int) -> Floats:
        return (rng.random(shape) > dropped) / (1 - dropped)

    for _ in range(PASSES):
        for batch in np.array_split(rng.permutation(len(answers)), len(answers) // BATCH):
            some = words[batch]
            rows, columns = np.unique(some.indices, return_inverse=True)
            some = csr_matrix((some.data * kept(WORDS_DROPPED, some.nnz), columns, some.indptr))
            seen = vectors[batch] * (kept(VECTORS_DROPPED, len(batch), 1) > 0)
            summed = some @ layers["words"][rows] + seen @ layers["vector"] + layers["hidden_bias"]
            gate = (summed > 0) * kept(HIDDEN_DROPPED, *summed.shape)
            logits = summed * gate @ layers["output"] + layers["output_bias"]
            chances = np.hstack([softmax(logits[:, :-FLAGS], axis=1), sigmoid(logits[:, -FLAGS:])])

            error = (chances - answers[batch]) * counts[batch]
            hidden_error = error @ layers["output"].T * gate
            slope = some.T @ hidden_error
            moved_words[rows] += (slope**2).mean(axis=1, keepdims=True)
            layers["words"][rows] -= SPEEDS["words"] * slope / np.sqrt(moved_words[rows])
            for name, slope in {
                "vector": seen.T @ hidden_error,
                "hidden_bias": hidden_error.sum(axis=0),
                "output": (summed * gate).T @ error,
                "output_bias": error.sum(axis=0),
            }.items():
                moved[name] += slope**2
                layers[name] -= SPEEDS[name] * slope / np.sqrt(moved[name])
    return layers
