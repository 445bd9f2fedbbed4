"""Reading the messages that a program exchanges with a language model.

The layouts of OpenAI's two APIs, Anthropic's, LangChain's and Vercel's AI SDK differ little, so one
reader takes them all. A tool's call and its result are two turns, with the call's id as their key.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from memories.errors import InvalidInput
from memories.models import Origin
from memories.readers.chats.records import Record, blocks_of, parsed, record_in, records_in, text_in
from memories.readers.chats.tool_traces import FAILED, head_and_tail, is_memory_tool, trace
from memories.readers.chats.turns import Turn
from memories.text.private import without_private
from memories.text.storable import storable

_SPEAKING_ROLES = {
    **dict.fromkeys(["user", "human"], Origin.USER),
    **dict.fromkeys(["assistant", "ai", "aimessagechunk", "model"], Origin.ASSISTANT),
}
_TOOL_ROLES = {"tool", "function"}
_INSTRUCTING_ROLES = {"system", "developer"}
_CALL = re.compile(r"(function|tool)[_-](call|use)$")
_RESULT = re.compile(r"(call_output|tool[_-]result)$")

# A program may put its context anywhere: in the middle of a line, in JSON, or cut short.
_CONTEXT = re.compile(
    r"<palace-(memory|identity)>(?=\n|\\n| Stored memories|(?<=identity>) )"
    r"(?:(?:(?!<palace-).)*?</palace-\1>|(?:\n(?:Stored memories|- \[|## |  )[^\n]*)+)",
    re.DOTALL,
)
_SEARCH_RESULT = re.compile(r"""["']earlier_than\\?["']:""")  # a field that only Palace's hits have


def read_messages(messages: Sequence[Record]) -> list[Turn]:
    """Return what was said and done. Instructions, reasoning and memories are left out."""
    turns = [turn for number, each in enumerate(messages) for turn in _read_message(number, each)]
    recalls = {turn.key for turn in turns if turn.key and is_memory_tool(turn.speaker)}
    kept = (
        turn
        for turn in turns
        if turn.origin != Origin.TOOL or not (turn.key in recalls or is_memory_tool(turn.speaker))
        if without_private(turn.text, is_prompt=turn.origin == Origin.USER).strip()
    )
    # After a model has failed, a program often puts the same prompt into its history again.
    return [turn for turn, _ in groupby(kept)]


def _read_message(number: int, message: Record) -> Iterator[Turn]:
    message = message | record_in(message, "data")  # as LangChain saves it
    role = text_in(message, "role", "type").lower()
    content = message.get("content") or message.get("parts") or text_in(message, "refusal")
    if _SPEAKING_ROLES.get(role) == Origin.USER and not message.keys() & {"content", "parts"}:
        raise InvalidInput(f"messages.{number}: It has no `content`.")
    if role in _SPEAKING_ROLES:
        yield from _read_blocks(content, _SPEAKING_ROLES[role], text_in(message, "name"))
        calls = [*records_in(message, "tool_calls"), record_in(message, "function_call")]
        listed = {text_in(block, "call_id", "id") for block in blocks_of(content)} - {""}
        yield from (_call(each) for each in calls if each and text_in(each, "id") not in listed)
    elif role in _TOOL_ROLES:
        results = [each for each in blocks_of(content) if _RESULT.search(text_in(each, "type"))]
        yield from map(_result, results or [message])
    elif role and not text_in(message, "role", "content"):
        yield from _read_tool_block(message)  # an item of the Responses API
    elif role not in _INSTRUCTING_ROLES:
        fault = f"The role {role[:40]!r} is unknown" if role else "It has no `role`"
        raise InvalidInput(f"messages.{number}: {fault}. Use user, assistant, tool or system.")


def _read_blocks(content: Any, origin: Origin, name: str) -> Iterator[Turn]:
    blocks = blocks_of(content)
    # Anthropic sends a tool's result, and a document, within a message of the user's.
    for block in blocks if origin == Origin.USER else ():
        yield from _read_tool_block(block)
        if text_in(source := record_in(block, "source"), "type") == "text":
            yield _turn(Origin.DOCUMENT, "", text_in(source, "data"))
    yield _turn(origin, name or origin.value.title(), _words_in(blocks))
    for block in blocks if origin == Origin.ASSISTANT else ():
        yield from _read_tool_block(block)


def _read_tool_block(block: Record) -> Iterator[Turn]:
    if _CALL.search(kind := text_in(block, "type")):
        yield _call(block)
    elif _RESULT.search(kind):
        yield _result(block)


def _call(block: Record) -> Turn:
    call = record_in(block, "function") or record_in(block, "custom") or block
    tool = text_in(call, "name", "toolName") or "tool"
    given = parsed(call.get("arguments") or call.get("input") or call.get("args") or "")
    named = given if isinstance(given, dict) else {}
    text = trace(tool, {"command": _without_context(_as_text(given))} | named, "")
    return _turn(Origin.TOOL, tool, text, key=text_in(block, "call_id", "toolCallId", "id"))


def _result(block: Record) -> Turn:
    output = next((block[name] for name in ("content", "output", "result") if name in block), "")
    if isinstance(output, dict) and output.keys() == {"type", "value"}:  # Vercel's
        output = output["value"]
    blocks = [each for each in blocks_of(output) if "type" in each]
    words = _words_in(blocks) if isinstance(output, list) and len(blocks) == len(output) else ""
    text = _without_context(words or _as_text(output))
    has_failed = block.get("is_error") or block.get("status") == "error"
    return _turn(
        Origin.TOOL,
        text_in(block, "name", "toolName"),
        "" if _SEARCH_RESULT.search(text) else head_and_tail(without_private(text)),
        key=text_in(block, "tool_call_id", "tool_use_id", "call_id", "toolCallId"),
        locator={FAILED: True} if has_failed else {},
    )


def _words_in(blocks: list[Record]) -> str:
    kinds = ("", "text", "input_text", "output_text", "refusal")
    said = (each for each in blocks if text_in(each, "type") in kinds and not each.get("thought"))
    return "\n\n".join(filter(None, (text_in(each, "text", "refusal") for each in said)))


def _as_text(value: Any) -> str:
    if isinstance(value, str) or value in (None, [], {}):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _without_context(text: str) -> str:
    rest = _CONTEXT.sub("", text)
    return text if rest == text else rest.strip()


def _turn(origin: Origin, speaker: str, text: str, **rest: Any) -> Turn:
    words = storable(_without_context(text))
    return Turn(origin=origin, speaker=storable(speaker), text=words, time=None, **rest)
