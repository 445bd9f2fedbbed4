"""Turning MemPalace's rows into items: notes, diary entries, and the chunks of mined files."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cache
from pathlib import PureWindowsPath
from typing import Any

from django.conf import settings

from memories.db.ids import whole_id
from memories.mining import skips
from memories.models import DEFAULT_ROOM, Kind, Origin, Source, Wing
from memories.text.dates import first_date_in
from palace.imports.items import (
    Item,
    SourceFile,
    clean_name,
    clean_text,
    locator_for_file,
    parse_first_date,
)
from palace.imports.mempalace.home import Row
from palace.imports.report import Category, Report

FORMAT = "mempalace"
DIARY_ROOM = "diary"
# Only MemPalace's miners write these keys. `source_file` is no proof, since a note may have it too.
_MINER_KEYS = ("ingest_mode", "source_mtime", "line_start", "chunk_total", "source_session")


def rows_to_items(rows: Iterable[Row], report: Report) -> Iterator[Item]:
    file_at, positions = cache(_describe_file), Counter[str]()
    for row in _join_pieces(rows, report):
        path = row.get_text("source_file")
        if row.get_text("ingest_mode") == "registry" or row.metadata.get("is_sentinel"):
            report.leave_out(path or row.id, "MemPalace's marks of files that gave no drawer")
        elif row.get_text("type") == "diary_entry":
            yield _build_diary_entry(row)
        elif not (path and _was_mined(row)):
            yield _build_note(row)
        elif settings.PALACE_MASK_SECRETS and _holds_secrets(path):
            report.leave_out(f"{row.id} ({path})", "cut from a file of secrets", Category.DRAWERS)
        else:
            is_chat = row.get_text("ingest_mode") in ("convos", "sweep")
            yield _build_passage(row, file_at(path, is_chat), positions[path])
            positions[path] += 1


def _join_pieces(rows: Iterable[Row], report: Report) -> Iterator[Row]:
    """Join the pieces of each long text into one row. They need not be adjacent in the store."""
    pieces: dict[str, list[Row]] = defaultdict(list)
    whole_ids = set()
    for row in rows:
        parent = (
            row.get_text("parent_drawer_id") or row.get_text("parent_entry_id") or whole_id(row.id)
        )
        if parent == row.id:
            whole_ids.add(row.id)
            yield row
        else:
            pieces[parent].append(row)
    for id, parts in pieces.items():
        parts.sort(key=lambda row: (row.get_number("chunk_index") or 0, row.id))
        if id in whole_ids:
            report.leave_out(id, "pieces that an update left behind; the whole text is imported")
            continue
        if [row.get_number("chunk_index") for row in parts] != list(range(len(parts))):
            report.notes["A piece is missing in the original"].append(id)
        yield Row(id, "".join(row.text for row in parts), parts[0].metadata)


def _was_mined(row: Row) -> bool:
    return (
        not row.metadata.keys().isdisjoint(_MINER_KEYS) or row.get_text("added_by") == "mempalace"
    )


def _holds_secrets(path: str) -> bool:
    """Whether this is a file of secrets. A key that was cut across chunks cannot be masked."""
    return skips.reason_for_file(PureWindowsPath(path).name) == skips.Reason.SECRET


def _describe_file(path: str, is_chat: bool) -> SourceFile:
    return SourceFile(
        key=Source.IMPORTED + clean_text(path),
        path=clean_text(path),
        kind=Source.Kind.CONVERSATION if is_chat else Source.Kind.DOCUMENT,
        format=FORMAT,
        missing=not os.path.exists(path),
    )


def _build_note(row: Row) -> Item:
    """A note's origin is the assistant: only an agent can add one, whoever's words it copies."""
    item = _build_item(row, Category.DRAWERS, Kind.NOTE, Origin.ASSISTANT)
    item.fields["speaker"], item.follows_moves = clean_name(row.get_text("added_by"), ""), True
    item.fields["locator"] = locator_for_file(row.get_text("source_file"))
    return item


def _build_diary_entry(row: Row) -> Item:
    item = _build_item(row, Category.DIARY, Kind.DIARY, Origin.ASSISTANT)
    item.fields["speaker"] = agent = clean_name(row.get_text("agent"), "agent").lower()
    # In Palace, a diary entry's room is its topic.
    item.room = clean_name(row.get_text("topic"), DEFAULT_ROOM)
    item.fields["also_in"] = [DIARY_ROOM] * (item.room.lower() != DIARY_ROOM)
    if item.wing.lower() == f"wing_{agent}".replace(" ", "_"):
        item.wing_kind = Wing.Kind.DIARY
    return item


def _build_passage(row: Row, file: SourceFile, count_before: int) -> Item:
    """Make a chunk a passage of a document, even a chunk of a chat.

    A chat's chunk mixes the user, the assistant and tools, so it must not pass for the user's
    words.
    """
    origin = Origin.ASSISTANT if row.get_text("role") == "assistant" else Origin.DOCUMENT
    item = _build_item(row, Category.DRAWERS, Kind.PASSAGE, origin)
    index = row.get_number("chunk_index")
    lines = [row.get_number("line_start"), row.get_number("line_end")]
    item.file = file
    item.fields["position"] = count_before if index is None else min(int(index), 2**30)
    item.fields["locator"] = {"lines": [int(n or 0) for n in lines]} if all(lines) else {}
    item.fields["occurred_at"] = _written_at(row) or item.fields["occurred_at"]
    return item


def _written_at(row: Row) -> datetime | None:
    stated = row.get_text("content_date") if row.get_text("content_date_source") != "mtime" else ""
    changed = row.get_number("source_mtime")
    return (
        parse_first_date(row.get_text("authored_at"), row.get_text("timestamp"))
        or first_date_in(stated or row.get_text("date"))
        or (datetime.fromtimestamp(changed, UTC) if changed else None)
    )


def _build_item(row: Row, category: Category, kind: Kind, origin: Origin) -> Item:
    filed = parse_first_date(row.get_text("filed_at"), row.get_text("date"))
    fields: dict[str, Any] = {"kind": kind, "origin": origin, "occurred_at": filed, "locator": {}}
    if filed:
        fields["created_at"] = filed
    return Item(
        category=category,
        id=row.id,
        text=row.text,
        wing=clean_name(row.get_text("wing"), FORMAT),
        room=clean_name(row.get_text("room"), DEFAULT_ROOM),
        fields=fields,
    )
