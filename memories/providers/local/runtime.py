"""Running the converted embedder in this process, with onnxruntime."""

import contextlib
import ctypes
import math
import mmap
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from memories.providers.base import Vectors
from memories.providers.local import model_cache, vocabulary

BATCH_TOKENS = 256  # larger batches are no faster, and have more padding
WINDOW_OVERLAP = 12
THREADS = min(os.cpu_count() or 1, 8)


class Encoder:
    """A converted model. Each run uses one thread, so that runs need not wait for each other."""

    def __init__(self, folder: Path) -> None:
        self.card = model_cache.read_card(folder)
        self.tokenize = vocabulary.load(folder)
        self._words = np.load(folder / model_cache.WORDS, mmap_mode="r")
        self._scales = np.load(folder / model_cache.WORD_SCALES)

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # it would keep a plan for every shape of batch
        tuned = folder / model_cache.TUNED
        graph = (tuned if tuned.exists() else folder) / model_cache.ENCODER
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"]
        )

    def _look_up(self, rows: NDArray[np.int64]) -> Vectors:
        words = np.asarray(self._words[rows]) * self._scales[rows]
        # The system maps many pages around each row, and soon the whole table would be resident.
        self._words.base.madvise(mmap.MADV_DONTNEED)
        return words

    def encode(
        self, texts: Sequence[Sequence[int]], options: onnxruntime.RunOptions | None = None
    ) -> tuple[Vectors, NDArray[np.bool_]]:
        """Turn each text's ids into token vectors, with a mask of the real tokens."""
        lengths = np.array([len(ids) for ids in texts], dtype=np.int32)
        positions = np.arange(lengths.max(), dtype=np.int64)
        real = positions < lengths[:, None]
        words = np.zeros((*real.shape, self.card.dimensions), dtype=np.float32)
        words[real] = self._look_up(np.concatenate(texts))
        inputs = {"words": words, "positions": positions, "lengths": lengths}
        return self._session.run(None, inputs, options)[0], real

    def release_memory(self) -> None:
        """Give back the working memory of earlier runs, which onnxruntime does only after a run."""
        options = onnxruntime.RunOptions()
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        self.encode([[0]], options)
        with contextlib.suppress(AttributeError):  # only glibc has this, and holds on to the memory
            ctypes.CDLL(None).malloc_trim(0)


class LocalEmbedder:
    """An embedder that runs queries in the caller's thread, and passages in a low-priority pool."""

    def __init__(self, folder: Path) -> None:
        self._encoder = Encoder(folder)
        self.name = self._encoder.card.name
        self.dimensions = self._encoder.card.dimensions
        self.fingerprint = self._encoder.card.fingerprint
        self._bulk = ThreadPoolExecutor(THREADS, "embed", initializer=_lower_thread_priority)

    def embed_query(self, text: str) -> Vectors:
        return self._encode(self._windows(text)[:1])[0]

    def embed_passages(self, texts: Sequence[str]) -> list[Vectors]:
        per_text = [self._windows(text) for text in texts]
        windows = [window for each in per_text for window in each]
        groups = list(_batch_by_length([len(window) for window in windows]))
        results = self._bulk.map(self._encode, ([windows[i] for i in group] for group in groups))
        vectors = np.empty((len(windows), self.dimensions), dtype=np.float32)
        for group, result in zip(groups, results, strict=True):
            vectors[group] = result
        if sum(map(len, windows)) > BATCH_TOKENS:
            self._encoder.release_memory()
        return np.split(vectors, np.cumsum([len(each) for each in per_text]))[:-1]

    def _windows(self, text: str) -> list[list[int]]:
        """Cut a text into equal, slightly overlapping windows of the model's trained length."""
        opening, *tokens, closing = self._encoder.tokenize(text)
        fresh = max(len(tokens) - WINDOW_OVERLAP, 1)
        count = math.ceil(fresh / (self._encoder.card.max_tokens - 2 - WINDOW_OVERLAP))
        step = math.ceil(fresh / count)
        return [
            [opening, *tokens[start : start + step + WINDOW_OVERLAP], closing]
            for start in range(0, fresh, step)
        ]

    def _encode(self, windows: list[list[int]]) -> Vectors:
        tokens, real = self._encoder.encode(windows)
        first_only = self._encoder.card.first_token_pooling
        pooled = tokens[:, 0] if first_only else (tokens * real[..., None]).sum(axis=1)
        return pooled / np.linalg.norm(pooled, axis=1, keepdims=True)


def _batch_by_length(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Group indexes by length, longest first, so that little is spent on padding."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    start = 0
    while start < len(order):
        size = max(BATCH_TOKENS // lengths[order[start]], 1)
        yield order[start : start + size]
        start += size


def _lower_thread_priority() -> None:
    if sys.platform == "linux":  # elsewhere, priority belongs to the whole process
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)
