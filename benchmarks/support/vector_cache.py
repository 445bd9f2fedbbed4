"""The real model's vectors for a large corpus, kept in PALACE_CACHE between runs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from django.conf import settings

from memories.providers.base import Embedder, Vectors
from memories.text.storable import digest

BLOCK = 2000


class CachedEmbedder:
    def __init__(self, model: Embedder, texts: Sequence[str]) -> None:
        self.name, self.dimensions, self.fingerprint = (
            model.name,
            model.dimensions,
            model.fingerprint,
        )
        self.embed_query, self._model = model.embed_query, model
        self._vectors: dict[str, Vectors] = {}
        folder = Path(settings.PALACE_CACHE, "benchmark-vectors")
        folder.mkdir(exist_ok=True)
        for start in range(0, len(texts), BLOCK):
            block = texts[start : start + BLOCK]
            file = folder / f"{digest(model.fingerprint, *block)}.npz"
            if not file.exists():
                made = model.embed_passages(block)
                draft = file.with_suffix(".draft.npz")
                np.savez(draft, rows=np.vstack(made), ends=np.cumsum([len(each) for each in made]))
                draft.rename(file)
            with np.load(file) as saved:
                self._vectors.update(
                    zip(block, np.split(saved["rows"], saved["ends"][:-1]), strict=True)
                )

    def embed_passages(self, texts: Sequence[str]) -> list[Vectors]:
        # Indexing also embeds the texts that find the centre, and the sentences of statements.
        if others := [text for text in texts if text not in self._vectors]:
            self._vectors.update(zip(others, self._model.embed_passages(others), strict=True))
        return [self._vectors[text] for text in texts]
