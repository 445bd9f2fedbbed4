"""Claude Code's session logs: `~/.claude/projects/<folder>/<session>.jsonl`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from memories.models import Origin
from memories.readers import json_lines, tool_traces
from memories.readers.turns import Conversation, Turn
from memories.text import derived_name, digest

FORMAT = "claude-code"
RECORDS_TO_RECOGNISE = 200

Record = dict[str, Any]

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_HARNESS_TAGS = (
    "system-reminder|ide_opened_file|ide_selection|ide_diagnostics|task-notification"
    "|local-command-caveat|local-command-stdout|local-command-stderr|command-name|command-message"
    "|user-prompt-submit-hook|bash-stdout|bash-stderr|palace-memory"
)
# From the last opening tag before the closing one, as a person may just mention such a tag.
_HARNESS = re.compile(rf"<({_HARNESS_TAGS})>(?:(?!<\1>).)*?</\1>", re.DOTALL)
_TYPED = re.compile(r"<(command-args|bash-input)>(.*?)</\1>", re.DOTALL)
_INTERRUPTED = re.compile(r"^\[Request interrupted by user[^\]\n]*\]$", re.MULTILINE)
_BOOKKEEPING = {"summary", "file-history-snapshot", "queue-operation", "permission-mode"}


def read(path: Path, warn: json_lines.Warn) -> Conversation | None:
    """The session in this file, or None if it is not a Claude Code log."""
    opening = (record for _, record in json_lines.records(path, warn=lambda _: None))
    recognised = False
    for record in islice(opening, RECORDS_TO_RECOGNISE):
        if _is_message(record):
            folder = record.get("cwd")
            return Conversation(
                key=_session_key(path, record),
                format=FORMAT,
                turns=_Session(path, warn).turns(),
                folder=Path(folder) if isinstance(folder, str) and folder.startswith("/") else None,
            )
        recognised |= str(record.get("type")) in _BOOKKEEPING and not record.keys().isdisjoint(
            {"leafUuid", "messageId", "sessionId"}
        )
    if recognised:
        turns = _Session(path, warn).turns()
        return Conversation(key=_session_key(path, {}), format=FORMAT, turns=turns)
    return None


def _is_message(record: Record) -> bool:
    message = record.get("message")
    spoken = record.get("type") in ("user", "assistant")
    return spoken and isinstance(message, dict) and "content" in message


def _session_key(path: Path, first: Record) -> str:
    # A resumed file can open with its parent's id, so the file's name is the better witness.
    session = (
        path.stem if _UUID.fullmatch(path.stem) else first.get("sessionId") or digest(str(path))
    )
    subagent = f"/{path.stem}" if first.get("isSidechain") else ""
    return derived_name(f"{FORMAT}:{session}{subagent}", FORMAT)


@dataclass(frozen=True)
class _Call:
    turn: Turn
    arguments: Record

    def answered(self, output: str, *, failed: bool = False) -> Turn:
        text = tool_traces.trace(self.turn.speaker, self.arguments, output, failed=failed)
        return replace(self.turn, text=text)


class _Session:
    def __init__(self, path: Path, warn: json_lines.Warn) -> None:
        self.path = path
        self.warn = warn
        self.time: datetime | None = None
        # A call is held until its result, so that the two make one drawer.
        self.calls: dict[str, _Call] = {}

    def turns(self) -> Iterator[Turn]:
        for line, record in json_lines.records(self.path, self.warn):
            self.time = _time_of(record) or self.time
            for turn in self._turns_of(line, record):
                if turn.text.strip():
                    yield turn

    def _turns_of(self, line: int, record: Record) -> Iterator[Turn]:
        blocks = _blocks(_content(record))
        identity = record.get("uuid") or digest(str(self.path), str(line), str(blocks))
        turn = Turn(
            origin=Origin.ASSISTANT,
            speaker="Claude",
            text=_words(blocks),
            time=self.time,
            key=f"{FORMAT}:{identity}",
            locator={"lines": [line, line]},
        )
        if record.get("type") == "assistant":
            yield turn
            self._hold_calls(turn, blocks)
            return

        yield from self._results(blocks)
        if typed := "\n\n".join(filter(None, (_typed(_words([block])) for block in blocks))):
            # A subagent's prompts come from the agent that started it.
            prompt = (
                turn
                if record.get("isSidechain")
                else replace(turn, origin=Origin.USER, speaker="User")
            )
            yield replace(prompt, text=typed)

    def _hold_calls(self, turn: Turn, blocks: list[Record]) -> None:
        for index, block in enumerate(blocks):
            name, arguments = str(block.get("name", "Tool")), block.get("input")
            if block.get("type") == "tool_use" and not tool_traces.is_memory_tool(name):
                call = replace(turn, origin=Origin.TOOL, speaker=name, key=f"{turn.key}/{index}")
                self.calls[str(block.get("id"))] = _Call(
                    call, arguments if isinstance(arguments, dict) else {}
                )

    def _results(self, blocks: list[Record]) -> Iterator[Turn]:
        for block in blocks:
            if call := self.calls.pop(str(block.get("tool_use_id", "")), None):
                output = _HARNESS.sub("", _words(_blocks(block.get("content"))))
                yield call.answered(output, failed=bool(block.get("is_error")))


def _content(record: Record) -> Any:
    """What was said on this line, if anyone said anything."""
    attachment = record.get("attachment")
    if isinstance(attachment, dict) and attachment.get("type") == "queued_command":
        return attachment.get("prompt")
    if not _is_message(record) or record["message"].get("model") == "<synthetic>":
        return None
    unspoken = any(record.get(key) for key in ("isMeta", "isCompactSummary", "isApiErrorMessage"))
    return None if unspoken else record["message"]["content"]


def _blocks(content: Any) -> list[Record]:
    parts = content if isinstance(content, list) else [content]
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    return [part for part in parts if isinstance(part, dict)]


def _words(blocks: list[Record]) -> str:
    texts = (block.get("text") for block in blocks if block.get("type") == "text")
    return "\n\n".join(text for text in texts if isinstance(text, str))


def _typed(text: str) -> str:
    """The person's own words, without what the harness wrapped around them."""
    own = _INTERRUPTED.sub("", _TYPED.sub(r"\2", _HARNESS.sub("", text)))
    return text if own == text else own.strip()


def _time_of(record: Record) -> datetime | None:
    try:
        time = datetime.fromisoformat(record["timestamp"])
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
