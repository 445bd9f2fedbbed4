"""Claude.ai's export: a `conversations.json` whose entries have `chat_messages`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from memories.models import Origin
from memories.readers.chats import turns
from memories.readers.chats.records import Record, record_in, records_in, text_in, time_of, words_of
from memories.readers.chats.tool_traces import PendingCalls
from memories.readers.chats.turns import Conversation, Log, Turn, locator_of_edit
from memories.text.storable import derived_name, digest
from memories.text.wrappers import Wrappers

FORMAT = "claude-ai"
WING = "claude-export"

_PLACEHOLDER = re.compile(
    r"```\s*(?:This block is not supported|Viewing artifacts created)[^`]{0,200}```\n*"
)
_THINKING = Wrappers("antThinking")
# These tools write the reply itself.
_WRITING_TOOLS = {"artifacts", "create_file"}


def recognises(record: Record) -> bool:
    return "chat_messages" in turns.unwrap_conversations(record)[0]


def read(log: Log) -> Iterator[Conversation]:
    for record in turns.conversation_records(log, "chat_messages"):
        id = text_in(record, "uuid") or digest(
            text_in(record, "created_at"), text_in(record, "name")
        )
        key = derived_name(f"{FORMAT}:{id}", FORMAT)
        yield Conversation(
            key=key,
            format=FORMAT,
            title=text_in(record, "name"),
            wing=WING,
            turns=_turns(record, key),
        )


def _turns(conversation: Record, key: str) -> Iterator[Turn]:
    time = time_of(conversation.get("created_at"))
    for id, message in _visible_thread(conversation):
        time = time_of(message.get("created_at")) or time
        is_user = message.get("sender") in ("human", "user")
        turn = Turn(
            origin=Origin.USER if is_user else Origin.ASSISTANT,
            speaker="User" if is_user else "Claude",
            text=text_in(message, "text"),
            time=time,
            key=turns.message_key(key, id),
            locator=locator_of_edit(time_of(message.get("updated_at"))),
        )
        blocks = records_in(message, "content")
        if is_user:
            yield replace(turn, text=words_of(blocks) or turn.text)
        else:
            yield from _reply_turns(turn, blocks)
        # An attachment may be anybody's words, so it is stored as a document.
        for number, pasted in enumerate(records_in(message, "attachments")):
            yield replace(
                turn,
                origin=Origin.DOCUMENT,
                speaker=text_in(pasted, "file_name") or "Pasted text",
                text=text_in(pasted, "extracted_content"),
                key=f"{turn.key}/attachment {number}",
            )


def _reply_turns(turn: Turn, blocks: list[Record]) -> Iterator[Turn]:
    """Yield a reply's turns from its blocks.

    The flat text repeats the blocks with the thinking mixed in, so it is used only if they have no
    text.
    """
    yield from _block_turns(turn, blocks)
    if not words_of(blocks):
        flat = turn.text
        for block in blocks:
            flat = flat.replace(text_in(block, "thinking") or "\0", "")
        yield replace(
            turn,
            text=_without_thinking(flat).strip(),
            key=f"{turn.key}/flat" if blocks else turn.key,
        )


def _without_thinking(text: str) -> str:
    return _PLACEHOLDER.sub("", _THINKING.removed_from(text))


def _join_text_blocks(blocks: list[Record]) -> Iterator[Record]:
    """Join neighbouring text blocks, since a citation cuts a sentence into several."""
    for is_text, run in groupby(blocks, lambda block: text_in(block, "type").lower() == "text"):
        alike = list(run)
        if is_text:
            yield {"type": "text", "text": "".join(text_in(block, "text") for block in alike)}
        else:
            yield from alike


def _block_turns(turn: Turn, blocks: list[Record]) -> Iterator[Turn]:
    calls = PendingCalls()
    for number, block in enumerate(_join_text_blocks(blocks)):
        part = replace(turn, key=f"{turn.key}/{number}" if number else turn.key)
        kind, arguments = text_in(block, "type"), record_in(block, "input")
        if kind in ("text", "voice_note"):
            yield replace(part, text=_without_thinking(text_in(block, "text")))
        elif kind == "tool_use" and text_in(block, "name") in _WRITING_TOOLS:
            yield replace(part, text=text_in(arguments, "content", "new_str", "file_text"))
        elif kind == "tool_use":
            if not text_in(block, "id"):  # older exports pair a call and its result by order alone
                yield from calls.flush()
            calls.add(text_in(block, "id"), text_in(block, "name") or "Tool", arguments, part)
        elif kind == "tool_result":
            yield from calls.finish_call(
                text_in(block, "tool_use_id"), words_of(block.get("content"))
            )
    yield from calls.flush()


def _visible_thread(conversation: Record) -> list[tuple[str, Record]]:
    """Return the messages with their ids, leaving out the answers that were retried.

    A message that names no parent follows the message before it.
    """
    listed = enumerate(records_in(conversation, "chat_messages"))
    messages = {text_in(message, "uuid") or str(number): message for number, message in listed}
    stated = {id: text_in(message, "parent_message_uuid") for id, message in messages.items()}
    if messages.keys().isdisjoint(stated.values()):
        return list(messages.items())
    parents = {id: stated[id] or before for before, id in pairwise(["", *messages])}
    current = text_in(conversation, "current_leaf_message_uuid")
    path = turns.visible_path(current, parents, lambda id: text_in(messages[id], "created_at"))
    return [(id, messages[id]) for id in path]
