"""Bookmarks, which let mining resume a chat file where it stopped."""

import hashlib
from pathlib import Path

from memories.mining.options import Options
from memories.models import Bookmark, Wing
from memories.readers.chats.files import ChatFile
from memories.readers.chats.records import START, Position
from memories.text.storable import digest, path_text

# Raise this number when a reader learns to find more in a file, so that files are read again.
VERSION = "3"
HASHED_BYTES = 64 * 1024


def load_bookmark(path: Path, options: Options, *, purpose: str = "") -> Bookmark:
    """Return the file's bookmark, or a new one if the file must be read from its start."""
    fresh = Bookmark(key=_key(path, options, purpose), stamp=ChatFile(path).stamp)
    known = Bookmark.objects.filter(key=fresh.key).first()
    if not known or options.rereads_unchanged_files or options.even_erased:
        return fresh
    if Wing.objects.filter(pk__in=known.wing_ids).count() < len(known.wing_ids):
        return fresh
    if known.stamp == fresh.stamp:
        return known
    # The file has only grown if the part that was read is still the same.
    if known.offset and known.witness == _hash_of_ends(path, known.offset):
        fresh.wing_ids = known.wing_ids
        fresh.line, fresh.offset, fresh.witness = known.line, known.offset, known.witness
    return fresh


def has_bookmark(path: Path, options: Options) -> bool:
    return Bookmark.objects.filter(key=_key(path, options)).exists()


def start_position(bookmark: Bookmark) -> Position:
    return Position(bookmark.line, bookmark.offset) if bookmark.offset else START


def save_bookmark(bookmark: Bookmark, path: Path, position: Position) -> None:
    """Save the bookmark at a new position."""
    if position.offset != bookmark.offset:
        bookmark.line, bookmark.offset = position.line, position.offset
        bookmark.witness = _hash_of_ends(path, position.offset)
    bookmark.save()


def _key(path: Path, options: Options, purpose: str = "") -> str:
    settings = (options.wing.casefold(), options.extract, options.persona, options.world)
    return digest(VERSION, purpose + options.session, path_text(path), *settings)


def _hash_of_ends(path: Path, offset: int) -> str:
    """Hash both ends of the part that was read. A rewritten file differs in at least one."""
    length = min(offset, HASHED_BYTES)
    with path.open("rb") as file:
        start = file.read(length)
        file.seek(offset - length)
        return hashlib.sha256(start + file.read(length)).hexdigest()
