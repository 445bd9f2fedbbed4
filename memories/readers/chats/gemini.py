"""Gemini CLI's sessions: `~/.gemini/tmp/<project>/chats/session-*.jsonl`, or `.json` before."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from memories.errors import Unreadable
from memories.readers.chats.files import ChatFile
from memories.readers.chats.records import (
    Record,
    Warn,
    blocks_of,
    object_in,
    record_in,
    records,
    records_in,
    text_in,
)
from memories.readers.chats.sessions import Session, lasting_id
from memories.readers.chats.turns import Conversation, Log, Turn, first_record
from memories.text.wrappers import Wrappers

FORMAT = "gemini"

_CONTEXT = Wrappers("hook_context", "session_context", "loaded_context")
_REFERENCED_FILES = "--- Content from referenced files ---"
_MACHINE_PROMPT = re.compile(
    r"This is the Gemini CLI\. We are setting up|System: |Please continue\.\Z"
    r"|Here is (?:the user's editor context|a summary of changes in the user's editor)"
)
_ACKNOWLEDGEMENT = re.compile(r"Got it\. Thanks for the (?:additional )?context!\Z")
_LONE_COMMAND = re.compile(r"/[\w:-]+\Z")
_REPORT_OPENING = re.compile(r"\A[^\n]* finished\.\nTermination Reason: \w+\nResult:\n")
_EXIT_CODE = re.compile(r"^Exit Code: (-?\d+)$", re.MULTILINE)
_SHELL_NOTES = re.compile(
    r"^(?:(?:Command|Directory|Exit Code|Signal|Background PIDs|Process Group PGID): .*\n?"
    r"|(?:Output|Error): \((?:empty|none)\)\n?|Output: |</?untrusted_context>\n?)",
    re.MULTILINE,
)


def recognises(record: Record) -> bool:
    return "sessionId" in record and "projectHash" in record


def read(log: Log) -> Iterator[Conversation]:
    header = next(filter(recognises, log.opening()), {})
    id, parent = text_in(header, "sessionId"), ""
    # A subagent's log is in a folder named after the session that started it.
    if log.file.path.parent.parent.name == "chats":
        parent = log.file.path.parent.name
        id = f"{parent}/{id}"
    elif header.get("kind") == "subagent":
        parent, id = id, f"{id}/{log.file.path.stem}"
    session = Session(FORMAT, id, "Gemini", parent, _project_folder(log.file, header))
    session.advance(header.get("startTime"))
    yield session.conversation(_turns(log, session), text_in(header, "summary"))


def typed_in(text: str) -> str:
    """Return the user's own words, without the context and files that Gemini CLI added."""
    own = _CONTEXT.removed_from(text.partition(_REFERENCED_FILES)[0]).strip()
    return "" if _MACHINE_PROMPT.match(own) or _LONE_COMMAND.match(own) else own


def _project_folder(file: ChatFile, header: Record) -> str:
    """Find the folder in `.project_root`, or else in `projects.json` by the hash of its path."""
    for above in file.path.parents[1:3]:
        with suppress(OSError, Unreadable), file.beside(above / ".project_root").open() as marker:
            return marker.read(4096).decode(errors="replace").strip()
    for above in file.path.parents[3:5]:
        for folder in record_in(first_record(file.beside(above / "projects.json")), "projects"):
            if hashlib.sha256(folder.encode(errors="replace")).hexdigest() == header["projectHash"]:
                return folder
    return ""


def _turns(log: Log, session: Session) -> Iterator[Turn]:
    undone = _rewound_ids(log.file)
    # A message is written again each time that it gains tool calls or token counts.
    for id, versions in groupby(_messages(log.file, log.warn), lambda each: each[1].get("id")):
        *_, (line, message) = versions
        if isinstance(id, str) and id not in undone:
            session.advance(message.get("timestamp"), line)
            yield from turns_of(session, id, message)


def _messages(file: ChatFile, warn: Warn) -> Iterator[tuple[int, Record]]:
    """Yield the messages and rewinds. A `$patch` only trims what the model sees, and is ignored."""
    for position, record in records(file, warn):
        listed = records_in(record_in(record, "$set") or record, "messages")
        for each in listed or [record]:
            if "$rewindTo" in each or ("id" in each and "type" in each):
                yield position.line, each


def _rewound_ids(file: ChatFile) -> set[str]:
    kept: dict[str, None] = {}
    undone = set()
    for _, message in _messages(file, warn=lambda _: None):
        if id := text_in(message, "id"):
            kept[id] = None
        while text_in(message, "$rewindTo") in kept:
            undone.add(kept.popitem()[0])
    return undone - kept.keys()


def turns_of(session: Session, id: str, message: Record) -> Iterator[Turn]:
    text = _text_of(message.get("displayContent") or message.get("content"))
    if message.get("type") == "user":
        if "<state_snapshot>" in text[:200]:
            yield session.summary(text, id)
        else:
            yield session.prompt(typed_in(text), id)
    elif message.get("type") == "gemini":
        if not _ACKNOWLEDGEMENT.match(text):
            yield session.reply(text, id)
        for number, call in enumerate(records_in(message, "toolCalls")):
            if call.get("status") in ("success", "error", "cancelled", None):
                yield from _tool_use(session, call, lasting_id(session.id, id, number))


def _text_of(content: Any) -> str:
    parts = (text_in(part, "text") for part in blocks_of(content) if not part.get("thought"))
    return "\n\n".join(filter(None, parts))


def _tool_use(session: Session, call: Record, id: str) -> list[Turn]:
    responses = (record_in(part, "functionResponse") for part in blocks_of(call.get("result")))
    response = record_in(next(filter(None, responses), {}), "response")
    output = text_in(response, "output", "error") or _text_of(call.get("result"))
    name, failed = text_in(call, "name"), call.get("status") in ("error", "cancelled")
    if name == "run_shell_command":
        failed = failed or _EXIT_CODE.findall(output)[-1:] not in ([], ["0"])
        output = _SHELL_NOTES.sub("", output)
    elif opening := _REPORT_OPENING.match(output):  # a subagent's
        report = output[opening.end() :]
        output = text_in(object_in(report), "response", "result") or report
    return session.tool_use(
        name, call.get("args"), output, failed, id=id, details=object_in(output)
    )
