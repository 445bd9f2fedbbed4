"""The shell that a command was typed in: its folder, its input and its output.

When the server runs a command, these are not the process's own. So an everyday command uses these
functions in place of `print`, `sys.stdin` and `Path.cwd`.
"""

import sys
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Stream = Literal["stdout", "stderr"]


@dataclass
class RemoteShell:
    folder: Path
    input: str | None  # None until the command has asked for it
    printed: list[tuple[Stream, str]] = field(default_factory=list)


class NeedsInput(Exception):
    """The command must start again with standard input, so it reads that before it writes."""


class NeedsTerminal(Exception):
    """The command must start again in its own process."""


remote: ContextVar[RemoteShell | None] = ContextVar("remote", default=None)


def working_folder() -> Path:
    return shell.folder if (shell := remote.get()) else Path.cwd()


def print_line(text: str, stream: Stream = "stdout") -> None:
    if shell := remote.get():
        shell.printed.append((stream, text))
    else:
        print(text, file=getattr(sys, stream))


def read_input() -> str:
    if not (shell := remote.get()):
        from palace.local.standard_input import read_text

        return read_text()
    if shell.input is None:
        raise NeedsInput
    return shell.input
