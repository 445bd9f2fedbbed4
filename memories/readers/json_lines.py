"""Streaming JSON Lines, where a bad line costs that line."""

import json
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import IO, Any

from memories import limits
from memories.readers.decoding import unicode_encoding

Warn = Callable[[str], None]


def records(path: Path, warn: Warn) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line number."""
    with path.open("rb") as raw:
        encoding = unicode_encoding(raw.read(256)) or "utf-8"
    # A text file splits on \n and \r only, and never on a U+2028 inside a string.
    with path.open(encoding=encoding, errors="replace") as file:
        for number in count(1):
            line = file.readline(limits.CHAT_LINE_BYTES)
            if not line:
                return
            finished = line.endswith("\n")
            if not finished and len(line) == limits.CHAT_LINE_BYTES:
                _skip_line(file)
                warn(f"line {number} is over {limits.CHAT_LINE_BYTES // limits.MEGABYTE} MB")
            elif line := line.strip("\ufeff\0\x1a \t\n"):
                try:
                    record = json.loads(line, strict=False)
                except (ValueError, RecursionError):
                    fault = "not valid JSON" if finished else "unfinished; mine again to read it"
                    warn(f"line {number} is {fault}")
                    continue
                if isinstance(record, dict):
                    yield number, record


def _skip_line(file: IO[str]) -> None:
    while (rest := file.readline(limits.MEGABYTE)) and not rest.endswith("\n"):
        pass
