"""A typed client for Palace's REST API. It needs only the standard library.

palace = Palace("http://127.0.0.1:8319", token)
memory = Memory(palace, wing="shop")
memory.add("We release on Tuesdays.")
print(memory.context("When do we release?"))

This folder is also built by itself, as `palace_memory_client`, so its imports are relative.
"""

from .memory import Memory
from .operations import Palace
from .transport import ApiError

__all__ = ["ApiError", "Memory", "Palace"]
