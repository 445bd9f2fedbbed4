"""OpenClaw's database: `~/.openclaw/agents/<agent>/agent/openclaw-agent.sqlite`."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from backports import zstd

from memories import limits
from memories.readers.chats.databases import Database, open_database
from memories.readers.chats.openclaw import conversations
from memories.readers.chats.records import Record, Warn, object_in, text_in
from memories.readers.chats.turns import Conversation, Log

_EVENTS = "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq"


def recognises(tables: set[str]) -> bool:
    return {"session_windows", "transcript_events"} <= tables


def read(log: Log) -> Iterator[Conversation]:
    with open_database(log.file) as database:
        for row in database.rows("SELECT * FROM session_windows ORDER BY created_at, session_id"):
            id, route = text_in(row, "session_id"), text_in(row, "session_key")
            entries = partial(_entries, database, id, log.warn)
            yield from conversations(log.file, id, route, "", entries)


def _entries(database: Database, session: str, warn: Warn) -> Iterator[tuple[int, Record]]:
    for row in database.rows(_EVENTS, session):
        data = row.get("event_json")
        if isinstance(packed := row.get("event_zstd"), bytes):
            with suppress(zstd.ZstdError):
                data = zstd.ZstdDecompressor().decompress(packed, limits.CHAT_LINE_BYTES)
        if entry := object_in(data):
            yield 0, entry
        else:
            warn(f"event {row.get('seq')} of the session {session} is damaged")
