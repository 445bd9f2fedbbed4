"""OpenCode's sessions as JSON: what `opencode export` prints, and the files that it kept in
`storage/` before version 1.2."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from memories.readers.chats.files import ChatFile
from memories.readers.chats.records import (
    Record,
    Warn,
    record_in,
    records,
    records_in,
    text_in,
    words_of,
)
from memories.readers.chats.sessions import Session, lasting_id
from memories.readers.chats.turns import Conversation, Log, Turn, has_ended

FORMAT = "opencode"

# What OpenCode puts around a subagent's report.
_REPORT_FRAME = re.compile(
    r"\A(?:<task |task_id: )[^\n]*\n+<task_result>\n|\n</task_result>(?:\n</task>)?\Z"
)

Message = tuple[Record, list[Record]]  # a message and its parts


def recognises(record: Record) -> bool:
    info = record_in(record, "info") if "messages" in record else record
    return text_in(info, "id").startswith("ses_") and ("time" in info or "messages" in record)


def read(log: Log) -> Iterator[Conversation]:
    for _, record in log.records():
        if "messages" in record:
            listed = records_in(record, "messages")
            messages = ((record_in(each, "info"), records_in(each, "parts")) for each in listed)
            yield conversation(record_in(record, "info"), messages)
        elif recognises(record):
            yield conversation(record, _stored_messages(log, record["id"]))


def conversation(info: Record, messages: Iterable[Message]) -> Conversation:
    parent, folder = text_in(info, "parentID", "parent_id"), text_in(info, "directory")
    session = Session(FORMAT, text_in(info, "id"), "OpenCode", parent, folder)
    session.advance(record_in(info, "time").get("created") or info.get("time_created"))
    turns = (turn for message in messages for turn in _turns_of(session, *message))
    return session.conversation(turns, text_in(info, "title"))


def _stored_messages(log: Log, session: str) -> Iterator[Message]:
    """Read `storage/message/<session>/*.json`, and `storage/part/<message>/*.json` for each."""
    if not log.file.is_on_disk:
        log.warn("its messages are in other files. Unpack the ZIP, and mine the folder")
        return
    storage = Path(log.file.path).parent.parent.parent
    for message in _records_in_folder(storage / "message", session, log.warn):
        yield message, list(_records_in_folder(storage / "part", text_in(message, "id"), log.warn))


def _records_in_folder(parent: Path, name: str, warn: Warn) -> Iterator[Record]:
    for path in sorted((parent / name).glob("*.json")) if name.isidentifier() else ():
        found = records(ChatFile(path), lambda fault: warn(f"{path.name}: {fault}"))  # noqa: B023
        yield from (record for _, record in found)


def _turns_of(session: Session, message: Record, parts: list[Record]) -> Iterator[Turn]:
    times = record_in(message, "time")
    session.advance(times.get("created"))

    def id_of(*facts: object) -> str:
        """A fork gives its copies new ids, but keeps their times."""
        return lasting_id(times["created"], *facts) if times.get("created") else ""

    spoken = [part for part in parts if not (part.get("synthetic") or part.get("ignored"))]
    if message.get("role") == "user":
        yield session.prompt(text := words_of(spoken), id_of("user", text))
        return
    if not (times.get("completed") or message.get("error") or has_ended(session.time)):
        return  # it is still being written
    for part in spoken:
        if part.get("type") == "text":
            say = session.summary if message.get("summary") is True else session.reply
            yield say(text := text_in(part, "text"), id_of(text))
        elif part.get("type") == "tool":
            state = record_in(part, "state")
            details = record_in(state, "metadata") or record_in(state, "structured")
            yield from session.tool_use(
                text_in(part, "tool", "name"),
                state.get("input"),
                _REPORT_FRAME.sub("", text_in(state, "output", "error"))
                or words_of(state.get("content"))
                or text_in(record_in(state, "error"), "message"),
                state.get("status") == "error" or bool(details.get("exit")),
                id=id_of(text_in(part, "callID", "id")),
                details=details,
            )
