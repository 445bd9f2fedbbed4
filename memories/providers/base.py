from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    """Turns text into unit vectors."""

    name: str
    # Two embedders may share an index only when their fingerprints are equal.
    fingerprint: str

    @property
    def dimensions(self) -> int: ...

    def embed_query(self, text: str) -> Vectors:
        """One vector, as soon as possible."""

    def embed_passages(self, texts: Sequence[str]) -> list[Vectors]:
        """For each text, a row per window, so that a long text's end can be found too."""
