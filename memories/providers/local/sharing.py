"""Sharing the server's local embedder with other processes over a private socket.

A loaded model takes some 130 MB, so the web process loads it, and workers and commands send it
their texts. A request is one JSON message. The reply is a JSON message followed by the vectors'
bytes.
"""

import contextlib
import json
import socket
import threading
from collections.abc import Callable, Sequence
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Any

import numpy as np

from memories.errors import ModelMissing, Unavailable
from memories.providers.base import Embedder, Vectors

# This returns the model with a given fingerprint, or the configured model for None.
EmbedderFinder = Callable[[str | None], Embedder]


class ModelServerDown(Unavailable):
    """The process that runs the model does not answer."""


class SharedEmbedder:
    """An embedder that has the server's process do the work."""

    def __init__(self, address: Path, fingerprint: str | None) -> None:
        self._address = address
        card, _ = self._ask(fingerprint=fingerprint)
        self.name: str = card["name"]
        self.dimensions: int = card["dimensions"]
        self.fingerprint: str = card["fingerprint"]

    def embed_query(self, text: str) -> Vectors:
        _, vectors = self._ask(fingerprint=self.fingerprint, query=text)
        return vectors[0]

    def embed_passages(self, texts: Sequence[str]) -> list[Vectors]:
        reply, vectors = self._ask(fingerprint=self.fingerprint, passages=list(texts))
        return np.split(vectors, np.cumsum(reply["windows"]))[:-1]

    def _ask(self, **request: str | list[str] | None) -> tuple[dict[str, Any], Vectors]:
        try:
            with Client(str(self._address), "AF_UNIX") as server:
                server.send_bytes(json.dumps(request).encode())
                reply = json.loads(server.recv_bytes())
                if "missing" in reply:
                    raise ModelMissing(reply["missing"])
                vectors = np.frombuffer(server.recv_bytes(), dtype=np.float32)
        except (OSError, EOFError) as error:
            raise ModelServerDown(
                "The server that runs the embedding model has stopped."
            ) from error
        return reply, vectors.reshape(-1, reply["dimensions"])


def serve(listener: socket.socket, find: EmbedderFinder) -> None:
    """Answer requests in background threads until the listener is closed."""

    def accept() -> None:
        with contextlib.suppress(OSError):
            while True:
                client = Connection(listener.accept()[0].detach())
                threading.Thread(target=_answer, args=(client, find), daemon=True).start()

    threading.Thread(target=accept, name="model-server", daemon=True).start()


def _answer(client: Connection, find: EmbedderFinder) -> None:
    with client, contextlib.suppress(OSError, EOFError):  # the client may have gone
        request = json.loads(client.recv_bytes())
        try:
            embedder = find(request["fingerprint"])
        except ModelMissing as error:
            client.send_bytes(json.dumps({"missing": str(error)}).encode())
            return
        if "query" in request:
            vectors = [embedder.embed_query(request["query"])]
        else:
            vectors = embedder.embed_passages(request.get("passages", []))
        reply = {
            "name": embedder.name,
            "dimensions": embedder.dimensions,
            "fingerprint": embedder.fingerprint,
            "windows": [len(rows) for rows in vectors],
        }
        client.send_bytes(json.dumps(reply).encode())
        client.send_bytes(b"".join(rows.astype(np.float32).tobytes() for rows in vectors))
