"""Codex's session logs: `~/.codex/sessions/YYYY/MM/DD/rollout-<time>-<id>.jsonl`."""

import re
import shlex
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from memories.models import Origin
from memories.paths import folder_named
from memories.readers.chats import tool_traces
from memories.readers.chats.records import (
    UUID,
    Position,
    Record,
    blocks_of,
    parsed,
    record_in,
    text_in,
    time_of,
    words_of,
)
from memories.readers.chats.tool_names import PATCHED_FILE
from memories.readers.chats.turns import (
    SUMMARY,
    Conversation,
    Log,
    Turn,
    has_ended,
    locator_of_branch,
)
from memories.text.storable import derived_name, digest
from memories.text.wrappers import Wrappers, without_memory

FORMAT = "codex"

# A fork writes all the turns that it copies within this time of its start.
FORK_COPY_TIME = timedelta(seconds=10)

_ENVELOPES = {"session_meta", "turn_context", "response_item", "event_msg", "compacted"}
_SPOKEN_EVENTS = {
    "user_message": "user",
    "UserMessage": "user",
    "agent_message": "assistant",
    "AgentMessage": "assistant",
}
_SHELLS = {"shell", "shell_command", "exec_command", "container.exec", "local_shell_call"}
_TAGS = """user_instructions environment_context recommended_plugins skill turn_aborted INSTRUCTIONS
user_shell_command subagent_notification hook_prompt user_action goal_context""".split()
_INJECTED = re.compile(
    r"\s*(?:"
    rf"(?:# AGENTS\.md instructions[^\n]*+\s*+)?<({'|'.join(_TAGS)})\b[^<>]*+>.*?</\1>"
    r"(?=\s*(?:<|\Z)|\n)"
    r"|(?:# AGENTS\.md instructions(?: for |\n)"
    r"|Another language model started to solve this problem"
    r"|You were originally given instructions from a user|Warning: apply_patch was requested).*"
    r"|</?image\b[^>]*>\s*\Z"
    r")\s*",
    re.DOTALL,
)
# These tags wrap what Codex, an automation or another thread submits in the user's place.
_AUTOMATIC = Wrappers(
    r"codex_\w{1,40}", "realtime_delegation", "agent_message_board_notification", "heartbeat"
)
_EDITOR_CONTEXT = re.compile(
    r"\s*# (?:Context from my IDE setup|Files mentioned by the user|In app browser):"
    r".*?(?:^## My request(?: for Codex)?:\s*|\Z)",
    re.DOTALL | re.MULTILINE,
)
_OUTPUT_HEADER = re.compile(
    r"\A(?:(?:Chunk ID|Wall time|Exit code|Process|Original token count|Total output lines)\b.*\n)+"
    r"Output:\n"
)
_EXIT_CODE = re.compile(r"(?:Exit code:|exited with code) (-?\d+)")
_PLAN = Wrappers("proposed_plan")  # a message's event omits its plan
_PLAN_TEXT = re.compile(r"^<proposed_plan>.*", re.DOTALL | re.MULTILINE)
_CWD = re.compile(r"<cwd>([^<\n]++)</cwd>")


def recognises(record: Record) -> bool:
    if "payload" in record:
        return text_in(record, "type") in _ENVELOPES
    parts = {text_in(part, "type") for part in blocks_of(record.get("content"))}
    is_bare_message = record.get("type") == "message" and parts & {"input_text", "output_text"}
    return record.get("record_type") == "state" or bool(is_bare_message)


def read(log: Log) -> Iterator[Conversation]:
    """Yield the session. A fork also copies its parent's header, so only the first one counts."""
    header: Record = {}
    cwd = ""
    for record in log.opening():
        body = record_in(record, "payload") or record
        if not header and (record.get("type") == "session_meta" or "type" not in record):
            header = body
        if cwd := _folder_in(body):
            break
    named = UUID.search(log.file.path.name)
    session = text_in(header, "id") or (named[0] if named else digest(str(log.file.path)))
    yield Conversation(
        key=derived_name(f"{FORMAT}:{session}", FORMAT),
        format=FORMAT,
        turns=_Rollout(log, header, session).turns(),
        folder=folder_named(cwd),
        remote=text_in(record_in(header, "git"), "repository_url"),
        branch=text_in(record_in(header, "git"), "branch"),
        parent_key=(parent := _parent_of(header)) and derived_name(f"{FORMAT}:{parent}", FORMAT),
    )


def _parent_of(header: Record) -> str:
    """Return the session that a subagent works for, or else the thread that started it."""
    if "subagent" not in (source := record_in(header, "source")):
        return ""
    if text_in(header, "session_id") not in ("", text_in(header, "id")):
        return text_in(header, "session_id")
    spawn = record_in(record_in(source, "subagent"), "thread_spawn")
    return text_in(header, "parent_thread_id") or text_in(spawn, "parent_thread_id")


def _folder_in(body: Record) -> str:
    stated = _CWD.search(words_of(body.get("content")))
    return text_in(body, "cwd") or (stated[1] if stated else "")


def _ancestors(log: Log) -> tuple[str, ...]:
    """Return the ids of the sessions that a fork copies."""
    headers = (each for each in log.opening() if each.get("type") == "session_meta")
    named = (text_in(record_in(each, "payload"), "forked_from_id") for each in headers)
    return tuple(filter(None, named))


class _Rollout:
    """Turns the records of one log into turns."""

    def __init__(self, log: Log, header: Record, session: str) -> None:
        self.log = log
        self.started = self.time = time_of(header.get("timestamp"))
        self.is_subagent = "subagent" in record_in(header, "source")
        self.is_fork = bool(header.get("forked_from_id"))
        self.ancestors = _ancestors(log) if self.is_fork else ()
        self.folder = ""
        self.branch = text_in(record_in(header, "git"), "branch")
        self.calls = tool_traces.PendingCalls()
        self.turn_id = ""
        self.began: datetime | None = None
        self.copied_at: datetime | None = None
        # Messages have no ids, so `chain` hashes the last turn id and all that was said since.
        self.root = self.chain = self.session = session
        self.has_spoken = False
        self.unmirrored: deque[tuple[bool, str, str]] = deque(maxlen=20)

    def turns(self) -> Iterator[Turn]:
        for position, record in self.log.records():
            self.time = time_of(record.get("timestamp")) or self.time
            yield from self._turns_of(position, record)
        if has_ended(self.time):
            yield from self.calls.flush()

    def _turns_of(self, position: Position, record: Record) -> Iterator[Turn]:
        envelope, body = text_in(record, "type"), record_in(record, "payload") or record
        kind = text_in(body, "type")
        if envelope == "session_meta" and not self.has_spoken:
            self.root = self.chain = text_in(body, "id") or self.chain
        starts = kind in ("task_started", "turn_started")
        is_new_turn = text_in(body, "turn_id") not in ("", self.turn_id)
        if is_new_turn and (starts or envelope == "turn_context"):
            yield from self.calls.flush()
            self._begin_turn(body["turn_id"])
            if starts:
                self.log.bookmark = position
        if envelope in ("session_meta", "turn_context") or body.get("role") == "user":
            self.folder = _folder_in(body) or self.folder

        turn = Turn(
            origin=Origin.ASSISTANT,
            speaker="Codex",
            text="",
            time=self.copied_at or self.time,
            locator={"lines": [position.line, position.line]},
            sessions=self.ancestors if self._may_be_copy() else (),
            folders=(self.folder,),
        )
        if envelope == "compacted" and (summary := text_in(body, "message")):
            key = f"{FORMAT}:{digest(self.chain, summary)}"
            yield replace(turn, text=summary, key=key, locator=turn.locator | {SUMMARY: True})
        elif envelope == "event_msg":
            item = record_in(body, "item") if kind == "item_completed" else body
            role = _SPOKEN_EVENTS.get(text_in(item, "type"), "")
            content = item.get("content") or item.get("message")
            yield from self._message_turns(turn, role, content, is_event=True)
        elif envelope == "response_item" or body is record:
            if kind == "message":
                role = text_in(body, "role")
                yield from self._message_turns(turn, role, body.get("content"), is_event=False)
            else:
                yield from self._tool_use(turn, kind, body)

    def _begin_turn(self, turn_id: str) -> None:
        """Start a turn. A fork gives copied turns a new time, but a UUIDv7 id has the real one."""
        self.turn_id = turn_id
        self.chain = turn_id if UUID.fullmatch(turn_id) else digest(self.root, turn_id)
        is_timed = UUID.fullmatch(turn_id) and turn_id[14] == "7"
        began = time_of(int(turn_id[:8] + turn_id[9:13], 16)) if is_timed else None
        is_copy = self.is_fork and began and self.started and began < self.started
        self.began, self.copied_at = began, began if is_copy else None

    def _may_be_copy(self) -> bool:
        if self.began and self.started:
            return self.began < self.started
        return not (self.time and self.started and self.time > self.started + FORK_COPY_TIME)

    def _message_turns(self, turn: Turn, role: str, content: Any, is_event: bool) -> Iterator[Turn]:
        if role not in ("user", "assistant"):
            return
        parts = (without_memory(words_of(part)) for part in blocks_of(content))
        text = "\n\n".join(filter(None, map(_without_context, parts) if role == "user" else parts))
        if not (plain := "".join((_PLAN.removed_from(text) or text).split())):
            return
        # Codex logs each message twice: as an item for the model and as an event for the screen.
        if (mirrored := (not is_event, role, plain)) in self.unmirrored:
            self.unmirrored.remove(mirrored)
            if not is_event and (plan := _PLAN_TEXT.search(text)):
                yield replace(turn, text=plan[0], key=f"{FORMAT}:{self.chain}/plan")
            return
        self.unmirrored.append((is_event, role, plain))
        if (
            self.is_fork
            and self.started
            and turn.time
            and turn.time > self.started + FORK_COPY_TIME
        ):
            self.chain = digest(self.chain, self.session)  # the fork's own turn, not a copy
        self.chain, self.has_spoken = digest(self.chain, role, plain), True
        turn = replace(turn, text=text, key=f"{FORMAT}:{self.chain}")
        if role != "user" or self.is_subagent:
            yield turn
        elif typed := _AUTOMATIC.removed_from(text):
            locator = turn.locator | locator_of_branch(self.branch)
            yield replace(turn, origin=Origin.USER, speaker="User", text=typed, locator=locator)
        else:
            yield replace(turn, origin=Origin.TOOL, is_automatic=True)

    def _tool_use(self, turn: Turn, kind: str, item: Record) -> Iterator[Turn]:
        call = text_in(item, "call_id", "id")
        if kind.endswith("_call_output"):
            output = item.get("output")
            yield from self.calls.finish_call(
                call, _output_text(output), failed=_has_failed(output)
            )
        elif kind.endswith("_call") and not tool_traces.is_memory_tool(text_in(item, "namespace")):
            tool, arguments = _normalise_call(text_in(item, "name") or kind, item)
            key = digest(self.chain, call, tool, str(arguments))
            self.calls.add(call, tool, arguments, replace(turn, key=f"{FORMAT}:{key}"))
            if kind == "web_search_call":  # a search has no output record
                yield from self.calls.finish_call(call, "")


def typed_in(text: str) -> str:
    """Return the user's own words, without what Codex added or submitted in their place."""
    return _AUTOMATIC.removed_from(_without_context(text))


def _without_context(text: str) -> str:
    """Remove the context that Codex puts before a prompt. A tag further in is the user's own."""
    while injected := _INJECTED.match(text) or _EDITOR_CONTEXT.match(text):
        text = text[injected.end() :]
    return text


def _normalise_call(name: str, item: Record) -> tuple[str, Any]:
    """Return a call's tool and arguments, under the names that Claude Code's traces use."""
    given = parsed(item.get("arguments") or item.get("input") or item.get("action"))
    arguments = given if isinstance(given, dict) else {"command": given}
    command = arguments.get("cmd") or arguments.get("command") or arguments.get("input")
    if name == "apply_patch":
        return "Edit", {"file_path": ", ".join(PATCHED_FILE.findall(str(command)))}
    if name not in _SHELLS:
        return "WebSearch" if name == "web_search_call" else name, arguments
    if isinstance(command, list):
        words = list(map(str, command))
        command = words[2] if words[1:2] in (["-lc"], ["-c"]) and words[2:] else shlex.join(words)
    return "Bash", {"command": command}


def _has_failed(output: Any) -> bool | None:
    """Read a command's exit code from its output's header or metadata. None means there is none."""
    wrapped = parsed(output) if isinstance(output, str) and output[:1] == "{" else output
    if isinstance(wrapped, dict) and "exit_code" in (metadata := record_in(wrapped, "metadata")):
        return bool(metadata["exit_code"])
    header = _OUTPUT_HEADER.match(words_of(output))
    code = _EXIT_CODE.search(header[0]) if header else None
    return code[1] != "0" if code else None


def _output_text(output: Any) -> str:
    wrapped = parsed(output) if isinstance(output, str) and output[:1] in "[{" else output
    if isinstance(wrapped, dict):
        output = wrapped.get("output", wrapped.get("content", output))
    elif words_of(wrapped) and all("type" in block for block in blocks_of(wrapped)):
        output = wrapped
    return _OUTPUT_HEADER.sub("", words_of(output))
