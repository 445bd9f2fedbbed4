"""The items that document readers yield, and how small pieces of text are joined into passages."""

import hashlib
import json
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from memories.chunking.markdown import MAX_HEADING_CHARACTERS
from memories.chunking.spans import MAX_BYTES, size
from memories.errors import Unreadable
from memories.readers import decoding

Locator = dict[str, Any]
LEAST_PASSAGE_BYTES = 400
PRIVATE_KEY_CHARACTERS = 10_000


class Passage(NamedTuple):
    """Text of any length. It is split only after masking, so that no split can hide a secret."""

    text: str
    locator: Locator


class Medium(NamedTuple):
    """A part of a file that only a model can read."""

    kind: str  # picture, page, frame or sound
    key: str  # a hash of the content
    locator: Locator


class Dated(NamedTuple):
    """When a photograph was taken, in ISO 8601."""

    moment: str


class Damage(NamedTuple):
    """A warning about a file that was otherwise read."""

    fault: str


class Reworded(NamedTuple):
    """Text that Palace once read differently. See `memories.documents.earlier_readings`."""

    now: str
    earlier: str


Item = Passage | Medium | Dated | Damage | Reworded


class Piece(NamedTuple):
    """A paragraph, a row or the like. Pieces with the same `setting` may share a passage."""

    text: str
    setting: Locator
    place: Any = None


class Headings:
    """Tracks the current heading and the headings above it."""

    def __init__(self) -> None:
        self._trail: list[tuple[int, str]] = []

    def enter(self, level: int, title: str) -> None:
        line = " ".join(title.split())[:MAX_HEADING_CHARACTERS]
        self._trail = [*(each for each in self._trail if each[0] < level), (level, line)]

    @property
    def setting(self) -> Locator:
        return {"headings": [title for _, title in self._trail]} if self._trail else {}


def gather(pieces: Iterable[Piece], locate: Callable[[list[Any]], Locator]) -> Iterator[Passage]:
    """Join pieces into passages. `locate` makes a passage's locator from its pieces' places.

    A hash of each piece decides whether a passage ends there, so an edit changes only the passages
    beside it.
    """
    filled = _join_private_keys(each for each in pieces if each.text.strip())
    for setting, run in groupby(filled, key=lambda each: each.setting):
        for group in _groups(run):
            text = "\n".join(each.text for each in group)
            yield Passage(text, locate([each.place for each in group]) | setting)


def key_of(*content: bytes) -> str:
    return hashlib.sha256(b"".join(content)).hexdigest()[:16]


def _join_private_keys(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """Join the pieces of a private key, which can be recognised and masked only as a whole."""
    for piece in pieces:
        if "PRIVATE KEY" in piece.text and "-----BEGIN" in piece.text:
            while "-----END" not in piece.text and len(piece.text) < PRIVATE_KEY_CHARACTERS:
                if not (following := next(pieces, None)):
                    break
                piece = piece._replace(text=f"{piece.text}\n{following.text}")
        yield piece


def _groups(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    group: list[Piece] = []
    length = 0
    for piece in pieces:
        own = size(piece.text) + 1
        # A heading stays with a long paragraph, since that will be split anyway.
        if (
            length + own > MAX_BYTES
            and group
            and (own <= MAX_BYTES or length >= LEAST_PASSAGE_BYTES)
        ):
            yield group
            group, length = [], 0
        group.append(piece)
        length += own
        chance = zlib.crc32(piece.text.encode(errors="replace")) % LEAST_PASSAGE_BYTES
        if length >= LEAST_PASSAGE_BYTES and chance < own:
            yield group
            group, length = [], 0
    if group:
        yield group


def read_text(path: Path, encoding: str) -> Generator[Damage, None, str]:
    """Yield any warnings about a text file's bytes, and return its text."""
    decoded = decoding.decode(path.read_bytes(), encoding)
    yield from map(Damage, decoded.warnings)
    return decoded.text


def read_json(path: Path, encoding: str) -> Generator[Damage, None, dict[str, Any]]:
    """Yield any warnings about a JSON file's bytes, and return the object in it."""
    text = yield from read_text(path, encoding)
    try:
        found = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise Unreadable(f"Its JSON is damaged at line {error.lineno}. Save it again.") from None
    except (RecursionError, ValueError):
        found = None
    if not isinstance(found, dict):
        raise Unreadable("Its JSON is not what its name promises. Save it again.")
    return found
