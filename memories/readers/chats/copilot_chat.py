"""Copilot's chats in VS Code: `workspaceStorage/<id>/chatSessions/*`, or a chat exported as JSON.

An older file is one object. A newer one is that object followed by changes to it, one to a line,
so a chat is put together in memory.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any

from memories.paths import posix_path
from memories.readers.chats.copilot_cli import FORMAT
from memories.readers.chats.project_folders import workspace_folder
from memories.readers.chats.records import Record, record_in, records_in, text_in
from memories.readers.chats.sessions import Session, lasting_id
from memories.readers.chats.turns import Conversation, Log, Turn, has_ended
from memories.text.storable import digest

_WHOLE, _SET, _APPEND = 0, 1, 2


def recognises(record: Record) -> bool:
    chat = record_in(record, "v") if record.get("kind") == _WHOLE else record
    is_named = "responderUsername" in chat or {"sessionId", "creationDate"} <= chat.keys()
    return is_named and isinstance(chat.get("requests"), list)


def read(log: Log) -> Iterator[Conversation]:
    chat = _replay(log)
    requests = records_in(chat, "requests")
    first = next(iter(requests), {})
    id = text_in(chat, "sessionId") or text_in(first, "requestId") or digest(str(first))
    folder = workspace_folder(log.file.beside(log.file.path.parent.parent))
    session = Session(FORMAT, id, "Copilot", folder=folder, time=log.file.modified)
    session.advance(chat.get("creationDate"))
    yield session.conversation(_turns(session, requests), text_in(chat, "customTitle"))


def _replay(log: Log) -> Record:
    chat: Record = {}
    for position, record in log.records():
        if recognises(record):
            chat = record_in(record, "v") or record
        elif record.get("kind") in (_SET, _APPEND):
            try:
                _apply(record, chat)
            except (LookupError, TypeError, ValueError):
                log.warn(f"line {position.line} changes a part of the chat that is missing")
    return chat


def _apply(change: Record, holder: Any) -> None:
    *path, last = change["k"]
    for key in path:
        holder = holder[key]
    if change["kind"] == _SET:
        # A result repeats the whole prompt and all tool output, which would fill the memory.
        holder[last] = True if last == "result" else change.get("v")
        return
    items = []
    with suppress(KeyError):
        items = holder[last][: change.get("i")]
    holder[last] = [*items, *change.get("v", [])]


def _turns(session: Session, requests: list[Record]) -> Iterator[Turn]:
    for request in requests:
        session.advance(request.get("timestamp"))
        id = text_in(request, "requestId")
        text = text_in(record_in(request, "message"), "text") or text_in(request, "message")
        # A click on a button such as "Continue" is logged as a request too.
        if not (request.get("confirmation") or request.get("isSystemInitiated")):
            yield session.prompt(text, id and lasting_id(id, text))
        if request is not requests[-1] or "result" in request or has_ended(session.time):
            yield from _response(session, id, records_in(request, "response"))


def _response(session: Session, id: str, parts: list[Record]) -> Iterator[Turn]:
    runs = groupby(parts, lambda part: part.get("kind") == "toolInvocationSerialized")
    for number, (is_tool, run) in enumerate(runs):
        if not is_tool:
            text = "".join(map(_text_of, run)).replace("\n```\n\n```\n", "\n").strip()
            # An edit leaves an empty code block behind.
            yield session.reply(
                text if text.strip("`\n") else "", id and lasting_id(id, number, text)
            )
            continue
        for part in run:
            call = text_in(part, "toolCallId")
            yield from _tool_use(session, part, call and lasting_id(id, call))


def _text_of(part: Record) -> str:
    match part.get("kind"):
        case None:
            return text_in(part, "value")
        case "markdownContent" | "markdownVuln":
            return text_in(record_in(part, "content"), "value")
        case "inlineReference":
            target = record_in(part, "inlineReference")
            path = text_in(record_in(target, "uri") or target, "path")
            return text_in(part, "name") or text_in(target, "name") or PurePosixPath(path).name
    return ""


def _tool_use(session: Session, part: Record, id: str) -> list[Turn]:
    data, message = record_in(part, "toolSpecificData"), record_in(part, "invocationMessage")
    arguments = data | {
        "command": text_in(record_in(data, "commandLine"), "userEdited", "original")
        or text_in(data, "command"),
        "description": text_in(message, "value") or text_in(part, "invocationMessage"),
        "file_path": ", ".join(map(posix_path, record_in(message, "uris"))),
    }
    code = record_in(data, "terminalCommandState").get("exitCode")
    failed = record_in(part, "resultDetails").get("isError") if code is None else code
    output = text_in(record_in(data, "terminalCommandOutput"), "text")
    name = text_in(part, "toolId")
    return session.tool_use(
        name, arguments, output, None if failed is None else bool(failed), id=id
    )
