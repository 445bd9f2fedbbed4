"""ChatGPT's export: `conversations.json`, or `conversations-000.json` and so on."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from memories.models import Origin
from memories.readers.chats import turns
from memories.readers.chats.records import (
    Record,
    blocks_of,
    parsed,
    record_in,
    records_in,
    text_in,
    time_of,
)
from memories.readers.chats.tool_traces import PendingCalls
from memories.readers.chats.turns import Conversation, Log, Turn, locator_of_edit
from memories.text.storable import derived_name, digest

FORMAT = "chatgpt"
WING = "chatgpt-export"

_HIDDEN_CONTENT_TYPES = {
    "thoughts",
    "reasoning_recap",
    "user_editable_context",
    "model_editable_context",
    "system_error",
}
_MARKER = re.compile("( ?)\ue200([^\ue200\ue201]*)\ue201")
_LEFTOVER = re.compile(
    " ?【[\\d:]+†[^】\n]{0,200}】"
    "| ?:contentReference\\[oaicite:\\d+\\]\\{index=\\d+\\}|[\ue200-\ue206]"
)
_MARKER_CHARACTER = re.compile("[\ue200-\ue206]")
_NEEDS_NO_SPACE = " \n.,;:!?)。，；：！？\ue200"
_LINK_MARKERS = {"url", "link_title", "video"}


def recognises(record: Record) -> bool:
    first = turns.unwrap_conversations(record)[0]
    nodes = record_in(first, "mapping").values()
    has_thread = "mapping" in first and "current_node" in first
    return has_thread or any(
        isinstance(node, dict) and "message" in node and "parent" in node for node in nodes
    )


def read(log: Log) -> Iterator[Conversation]:
    for record in turns.conversation_records(log, "mapping"):
        id = text_in(record, "conversation_id", "id") or digest(
            str(record.get("create_time")), text_in(record, "title")
        )
        key = derived_name(f"{FORMAT}:{id}", FORMAT)
        yield Conversation(
            key=key,
            format=FORMAT,
            title=text_in(record, "title"),
            wing=WING,
            turns=_turns(record, key),
        )


def _turns(conversation: Record, key: str) -> Iterator[Turn]:
    time = time_of(conversation.get("create_time")) or time_of(conversation.get("update_time"))
    calls = PendingCalls()
    for id, message in _visible_thread(conversation):
        time = time_of(message.get("create_time")) or time
        role, content = text_in(record_in(message, "author"), "role"), record_in(message, "content")
        tool = text_in(message, "recipient")
        turn = Turn(
            origin=Origin.ASSISTANT,
            speaker="ChatGPT",
            text=_message_text(content),
            time=time,
            key=turns.message_key(key, text_in(message, "id") or id),
            locator=locator_of_edit(time_of(message.get("update_time"))),
        )
        is_hidden = record_in(message, "metadata").get("is_visually_hidden_from_conversation")
        if role == "tool" or text_in(content, "content_type").startswith("tether_"):
            yield from calls.finish_call("", "" if is_hidden else without_markers(turn.text))
            continue
        if is_hidden or text_in(content, "content_type") in _HIDDEN_CONTENT_TYPES:
            continue
        yield from calls.flush()
        if role == "user":
            yield replace(turn, origin=Origin.USER, speaker="User")
        elif role == "assistant" and tool in ("", "all"):
            if message.get("channel") != "analysis":
                yield replace(turn, text=without_markers(turn.text))
        elif role == "assistant":
            arguments = parsed(turn.text)
            # Text that ChatGPT wrote on a canvas is its reply, although it went through a tool.
            if tool.startswith("canmore") and (written := _canvas_text(arguments)):
                yield replace(turn, text=written)
            else:
                calls.add("", tool, arguments, turn)
    yield from calls.flush()


def _canvas_text(arguments: Any) -> str:
    edits = [arguments, *records_in(arguments, "updates")] if isinstance(arguments, dict) else []
    return "\n\n".join(filter(None, (text_in(edit, "content", "replacement") for edit in edits)))


def _visible_thread(conversation: Record) -> Iterator[tuple[str, Record]]:
    """Return the messages of the branch that the user last saw, with their ids."""
    mapping = record_in(conversation, "mapping")
    nodes = {id: record_in(mapping, id) for id in mapping}
    parents = {id: text_in(node, "parent") for id, node in nodes.items()}

    def last_heard(leaf: str) -> datetime:
        path = reversed(turns.path_to(leaf, parents))
        times = (time_of(record_in(nodes[id], "message").get("create_time")) for id in path)
        return next(filter(None, times), turns.NEVER)

    path = turns.visible_path(text_in(conversation, "current_node"), parents, last_heard)
    return ((id, record_in(nodes[id], "message")) for id in path)


def _message_text(content: Record) -> str:
    """Return a message's text. A voice chat has it in its parts, and an image has none."""
    parts = (text_in(part, "text") for part in blocks_of(content.get("parts")))
    return "\n\n".join(filter(None, parts)) or text_in(content, "text", "result")


def without_markers(text: str) -> str:
    """Remove citations and widgets, but keep the names and links that are part of a sentence."""

    def shown(marker: re.Match[str]) -> str:
        kind, _, rest = marker[2].partition("\ue202")
        label = rest.partition("\ue202")[0]
        if kind.endswith("entity") and isinstance(fields := parsed(label), list) and fields[1:]:
            return f"{marker[1]}{fields[1]}"
        if kind in _LINK_MARKERS:
            return marker[1] + label
        return "" if text[marker.end() : marker.end() + 1] in _NEEDS_NO_SPACE else marker[1]

    if "【" not in text and "oaicite" not in text and not _MARKER_CHARACTER.search(text):
        return text
    return _LEFTOVER.sub("", _MARKER.sub(shown, text))
