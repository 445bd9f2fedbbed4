"""Aider's history: `.aider.chat.history.md` in a project's top folder.

`#### ` starts each line of a prompt, `> ` each of aider's own notes, and the rest is the reply.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from memories.readers.chats.sessions import Session
from memories.readers.chats.tool_traces import COLOUR
from memories.readers.chats.turns import Conversation, Log, Turn
from memories.text.dates import first_date_in
from memories.text.storable import digest

FORMAT = "aider"

_START = re.compile(r"#\saider\schat\sstarted\sat\s(\d{4}-\d\d-\d\d)\s(\d\d:\d\d:\d\d)")
_MARK = re.compile(r"(####|>)(?:\s|$)")
_PROMPT, _NOTE, _REPLY = "####", ">", ""
_COMMAND = re.compile(r"(/[a-z-]+(?=\s|$)|!)\s*(.*)", re.DOTALL)
_SPOKEN_COMMANDS = ("/ask", "/code", "/architect", "/context", "/help")
_SHELL_COMMANDS = {"/run": "", "/test": "", "!": "", "/git": "git "}


class _Line(NamedTuple):
    number: int
    mark: str
    text: str


def recognises(opening: str) -> bool:
    return bool(_START.match(COLOUR.sub("", opening).lstrip()))


def read(log: Log) -> Iterator[Conversation]:
    """Yield each run of aider as a conversation. All its turns have the time at which it began."""
    for started, lines in _runs(log):
        first_prompt = next((line.text for line in lines if line.mark == _PROMPT), "")
        id = digest(started, first_prompt)
        session = Session(FORMAT, id, "Aider", time=first_date_in(started))
        # The file lies in its project, which therefore decides the wing.
        yield replace(session.conversation(_turns(session, lines), f"aider, {started}"), wing="")


def _runs(log: Log) -> Iterator[tuple[str, list[_Line]]]:
    started, ending, in_code = "", None, False
    lines: list[_Line] = []
    for number, written in log.lines():
        text = COLOUR.sub("", written)
        if start := _START.match(text):
            yield started, lines
            started, lines, in_code = " ".join(start.groups()), [], False
            continue
        mark = _MARK.match(text)
        # Aider ends its own lines with two spaces, which tells them from a reply's headings and
        # quotations. If an editor has trimmed those, only code blocks can be told apart.
        if mark and ending is None:
            ending = "  " if text.endswith("  ") else ""
        if mark and (text.endswith(ending) if ending else not in_code):
            lines.append(_Line(number, mark[1], text[mark.end() :].rstrip()))
        else:
            in_code ^= text.startswith("```")
            lines.append(_Line(number, _REPLY, text))
    yield started, lines


def _turns(session: Session, lines: list[_Line]) -> Iterator[Turn]:
    unanswered = ""
    for mark, group in groupby(lines, lambda line: line.mark):
        block = list(group)
        text = "\n".join(line.text for line in block).strip("\n")
        filled = [line.number for line in block if line.text.strip()]
        if not filled or text == "<blank>":
            continue
        session.line, place = filled[0], {"lines": [filled[0], filled[-1]]}
        if mark == _REPLY:
            unanswered = ""
            yield replace(session.reply(text), locator=place)
        elif mark == _NOTE:
            yield from (turn for line in block for turn in _tool_use(session, line))
        elif (command := _COMMAND.match(text)) and command[1] not in _SPOKEN_COMMANDS:
            if command[1] in _SHELL_COMMANDS:
                shell = _SHELL_COMMANDS[command[1]] + command[2]
                yield from session.tool_use("Bash", {"command": shell})
        # The words after a command such as /ask are logged a second time.
        elif (words := command[2] if command else text) != unanswered:
            unanswered = words
            yield replace(session.prompt(words), locator=place)


def _tool_use(session: Session, note: _Line) -> list[Turn]:
    session.line = note.number
    if (path := note.text.removeprefix("Applied edit to ")) != note.text:
        return session.tool_use("Edit", {"file_path": path}, failed=False)
    if (command := note.text.removeprefix("Running ")) != note.text:
        return session.tool_use("Bash", {"command": command})
    if commit := re.match(r"Commit ([0-9a-f]{7,40} .*)", note.text):
        return session.tool_use("Commit", {"description": commit[1]})
    return []
