"""Turning a tool call into a short trace: what was run, and the head and tail of its output."""

import re
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, NamedTuple

from memories.models import Origin
from memories.paths import posix_path
from memories.readers.chats.records import records_in, text_in
from memories.readers.chats.turns import Turn
from memories.text.errors import error_lines
from memories.text.masking import masked
from memories.text.private import without_private
from memories.text.secrets import is_secret_file
from memories.text.wrappers import without_memory

FAILED = "failed"  # in a locator, whether the call failed
EDGE_LINES = 10
EDGE_CHARACTERS = 450
ARGUMENT_CHARACTERS = 300
ERRORS_KEPT, ERROR_CHARACTERS, SEARCHED_CHARACTERS = 2, 150, 50_000
# Long secrets are masked this far into the text, since a cut one would not be recognised.
SECRET_CHARACTERS = 5000
_MASKED_CHARACTERS = 2 * EDGE_CHARACTERS

# Storing what a memory tool returned would store the same memory again.
_MEMORY_TOOL = re.compile(
    r"palace|mem0|hindsight|^bio$|conversation_search|recent_chats"
    r"|memor(?:y|ies)(?!_?(?:snapshot|usage|profile|leak|dump))",
    re.IGNORECASE,
)
_MEMORY_COMMAND = re.compile(
    r"palace (?:search|wake-up|read|lines|overview|export|fact|drawer|review|diary)\b|:8319/api/v1/"
)
# The output of these tools repeats a file, which is mined by itself and may hold secrets.
EDIT_TOOLS = {"Write", "Edit", "MultiEdit", "NotebookEdit"}
_FILE_TOOLS = {"Read", *EDIT_TOOLS}
PLAN_TOOLS = {"TodoWrite", "update_plan"}
_CALL = re.compile(r"\[([^\s\]]+)(?: (.*)\]|\](?: (.*))?)")
_MAIN_ARGUMENTS = "command query url description pattern plan prompt path code".split()
# Also the reset that `tput` writes, and the marks around a link or a window's title.
COLOUR = re.compile(r"\x1b(?:\[[0-9;:?]*[A-Za-z]|\(B|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))")
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{200,}={0,2}")


class Trace(NamedTuple):
    tool: str
    argument: str  # a command, or a file's path
    output: str


@dataclass(frozen=True)
class _Call:
    turn: Turn
    arguments: dict[str, Any]


class PendingCalls:
    """Holds each tool call until its result arrives, so that the two make one drawer."""

    def __init__(self) -> None:
        self._waiting: dict[str, _Call] = {}

    def add(self, id: str, tool: str, arguments: Any, turn: Turn) -> None:
        if not is_memory_tool(tool):
            named = arguments if isinstance(arguments, dict) else {"command": arguments}
            self._waiting[id] = _Call(replace(turn, origin=Origin.TOOL, speaker=tool), named)

    def finish_call(self, id: str, output: str, *, failed: bool | None = None) -> list[Turn]:
        """Return the call and its output as one turn, or no turn if the call is unknown.

        `failed` is None if the log does not say.
        """
        if not (call := self._waiting.pop(id, None)):
            return []
        text = trace(call.turn.speaker, call.arguments, output, failed=bool(failed))
        outcome = {} if failed is None else {FAILED: failed}
        return [replace(call.turn, text=text, locator=call.turn.locator | outcome)]

    def flush(self) -> list[Turn]:
        """Return the waiting calls as turns without output, and forget them."""
        return [turn for id in list(self._waiting) for turn in self.finish_call(id, "")]


def is_memory_tool(name: str) -> bool:
    return bool(_MEMORY_TOOL.search(name))


def trace(name: str, arguments: dict[str, Any], output: str, *, failed: bool = False) -> str:
    call = _describe_call(name, arguments)
    if _MEMORY_COMMAND.search(text_in(arguments, "command")):
        output = ""
    elif name in _FILE_TOOLS and not failed:
        output = _describe_edit(arguments)
    elif name in PLAN_TOOLS:
        output = _describe_plan(arguments)
    return f"{call}\n{head_and_tail(without_private(without_memory(output)))}".rstrip()


def parse_trace(text: str) -> Trace:
    """Take a trace apart again. Of a command with several lines, the rest counts as output."""
    call, _, output = text.partition("\n")
    if not (match := _CALL.fullmatch(call)):
        return Trace("", "", text)
    return Trace(match[1], match[2] or match[3] or "", output)


def _describe_edit(arguments: dict[str, Any]) -> str:
    """Return the first lines that an edit added, unless the file is one for secrets."""
    if is_secret_file(PurePath(posix_path(text_in(arguments, "file_path"))).name):
        return ""
    old = set(text_in(arguments, "old_string").splitlines())
    new = _clean(without_private(text_in(arguments, "new_string"))[:SECRET_CHARACTERS]).splitlines()
    added = (f"+ {line.strip()}" for line in new if line.strip() and line not in old)
    return "\n".join(added)[:ARGUMENT_CHARACTERS]


def _describe_plan(arguments: dict[str, Any]) -> str:
    """Return an agent's to-do list as lines such as "[x] Add the column"."""
    steps = records_in(arguments, "todos") or records_in(arguments, "plan")
    return "\n".join(
        f"[{'x' if step.get('status') == 'completed' else ' '}] {text_in(step, 'content', 'step')}"
        for step in steps
    )


def _describe_call(name: str, arguments: dict[str, Any]) -> str:
    if name in _FILE_TOOLS:
        return f"[{name} {text_in(arguments, 'file_path', 'notebook_path', 'path')}]"
    main = without_private(text_in(arguments, *_MAIN_ARGUMENTS))
    if name in {"Grep", "Glob"}:
        main += f" in {text_in(arguments, 'path', 'glob') or '.'}"
    if len(main) > ARGUMENT_CHARACTERS:
        main = _clean(main[:SECRET_CHARACTERS])[:ARGUMENT_CHARACTERS] + " ..."
    return f"[{name}] {main}".rstrip()


def head_and_tail(output: str) -> str:
    """Shorten a tool's output to its first and last lines and its errors, with secrets masked."""
    whole = output[-SEARCHED_CHARACTERS:]
    reach = SECRET_CHARACTERS if "PRIVATE KEY" in output or "eyJ" in output else _MASKED_CHARACTERS
    if middle := max(len(output) - 2 * reach, 0):
        output = f"{output[:reach]}\n{output[-reach:]}"
    output = _clean(output).strip("\n")
    head = "\n".join(output[:EDGE_CHARACTERS].split("\n")[:EDGE_LINES])
    tail = "\n".join(output[-EDGE_CHARACTERS:].split("\n")[-EDGE_LINES:])
    left_out = len(output) - len(head) - len(tail)
    if left_out <= 40:
        return output
    lines = (
        _clean(line)[:ERROR_CHARACTERS].strip()
        for line in error_lines(COLOUR.sub("", whole))[-ERRORS_KEPT * 3 :]
    )
    errors = [line for line in lines if line not in head and line not in tail][-ERRORS_KEPT:]
    return "\n".join([head, f"[... {left_out + middle} characters ...]", *errors, tail])


def _clean(text: str) -> str:
    return _BASE64.sub("[data]", masked(COLOUR.sub("", text)))
