"""What Gemini CLI's `/chat share` and `/chat save` write: the messages that its model was sent."""

from collections.abc import Iterator
from pathlib import Path

from memories.readers.chats import gemini
from memories.readers.chats.records import Record, record_in, records_in, text_in
from memories.readers.chats.sessions import Session
from memories.readers.chats.turns import Conversation, Log, Turn
from memories.text.storable import digest


def recognises(record: Record) -> bool:
    first = _messages(record)[0]
    return first.get("role") in ("user", "model") and bool(records_in(first, "parts"))


def read(log: Log) -> Iterator[Conversation]:
    if log.file.is_on_disk and any(Path(log.file.path.parent).glob("chats/session-*")):
        log.warn("it copies a session in the folder `chats`, so it is left out")
        return
    # The file has no ids or times, so the chat is known by how it begins.
    opening = [message for record in log.opening() for message in _messages(record)]
    id = digest(*map(str, opening[:4]))
    session = Session(gemini.FORMAT, id, "Gemini", time=log.file.modified)
    yield session.conversation(_turns(log, session), log.file.path.stem)


def _messages(record: Record) -> list[Record]:
    return records_in(record, "history") or [record]


def _turns(log: Log, session: Session) -> Iterator[Turn]:
    for message in (each for _, record in log.records() for each in _messages(record)):
        parts = records_in(message, "parts")
        kind = "user" if message.get("role") == "user" else "gemini"
        yield from gemini.turns_of(session, "", {"type": kind, "content": parts})
        for part in parts:
            if call := record_in(part, "functionCall"):
                yield from session.tool_use(text_in(call, "name"), call.get("args"))
