"""The embedder that runs in this process, on onnxruntime."""

import contextlib
import math
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from memories.providers import model_files
from memories.providers.base import Vectors

WINDOW_OVERLAP = 12
BATCH_TOKENS = 512
MAX_BULK_THREADS = 8


class LocalEmbedder:
    """Each run takes one thread. A query runs in its caller's and waits for nothing, while
    passages share a pool of low-priority threads."""

    def __init__(self, folder: Path) -> None:
        self.card = model_files.read_card(folder)
        self.name = self.card.name
        self.dimensions = self.card.dimensions
        self.fingerprint = self.card.fingerprint

        self._words = np.load(folder / model_files.WORDS, mmap_mode="r")
        self._scales = np.load(folder / model_files.WORD_SCALES)
        self._tokenizer = Tokenizer.from_file(str(folder / model_files.TOKENIZER))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            folder / model_files.ENCODER, options, providers=["CPUExecutionProvider"]
        )
        self._bulk = ThreadPoolExecutor(
            min(os.cpu_count() or 1, MAX_BULK_THREADS), "embed", initializer=_yield_to_queries
        )

    def embed_query(self, text: str) -> Vectors:
        return self._encode(self._windows(text)[:1])[0]

    def embed_passages(self, texts: Sequence[str]) -> list[Vectors]:
        per_text = [self._windows(text) for text in texts]
        windows = [window for each in per_text for window in each]
        batches = list(_batches([len(window) for window in windows]))
        results = self._bulk.map(self._encode, ([windows[i] for i in batch] for batch in batches))
        vectors = np.empty((len(windows), self.dimensions), dtype=np.float32)
        for batch, result in zip(batches, results, strict=True):
            vectors[batch] = result
        return np.split(vectors, np.cumsum([len(each) for each in per_text]))[:-1]

    def _windows(self, text: str) -> list[list[int]]:
        """Equal, slightly overlapping windows no longer than the model was trained on."""
        opening, *tokens, closing = self._tokenizer.encode(text).ids
        fresh = max(len(tokens) - WINDOW_OVERLAP, 1)
        count = math.ceil(fresh / (self.card.max_tokens - 2 - WINDOW_OVERLAP))
        step = math.ceil(fresh / count)
        return [
            [opening, *tokens[start : start + step + WINDOW_OVERLAP], closing]
            for start in range(0, fresh, step)
        ]

    def _encode(self, windows: list[list[int]]) -> Vectors:
        lengths = np.array([len(window) for window in windows], dtype=np.int32)
        positions = np.arange(lengths.max(), dtype=np.int64)
        real = positions < lengths[:, None]
        ids = np.zeros(real.shape, dtype=np.int64)
        ids[real] = np.concatenate(windows)
        words = np.asarray(self._words[ids]) * self._scales[ids]
        (tokens,) = self._session.run(
            None, {"words": words, "positions": positions, "lengths": lengths}
        )
        pooled = (
            tokens[:, 0] if self.card.first_token_pooling else (tokens * real[..., None]).sum(1)
        )
        return pooled / np.linalg.norm(pooled, axis=1, keepdims=True)


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Group indexes by length, longest first, so that little is spent on padding."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    start = 0
    while start < len(order):
        size = max(BATCH_TOKENS // lengths[order[start]], 1)
        yield order[start : start + size]
        start += size


def _yield_to_queries() -> None:
    if sys.platform == "linux":  # elsewhere, priority belongs to the whole process
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 10)
