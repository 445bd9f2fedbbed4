"""Finding the project that a memory file of Claude Code or Gemini CLI is about.

The memory folder lies beside the project's session logs, which name the project's folder. Two
projects with Chinese names may share one log folder, because its name has a dash for each letter
that is not ASCII.
"""

import mmap
import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from memories.errors import Unreadable
from memories.readers.chats import formats
from memories.readers.chats.files import ChatFile
from memories.readers.chats.turns import Log
from memories.wings.projects import Project, project_of

_LOGS_READ = 200  # the newest ones
_OPENING_BYTES = 64 * 1024


class HostMemories:
    def __init__(self) -> None:
        self._logs_in = cache(_logs_with_projects)

    def projects_of(self, file: Path) -> list[Project]:
        """Return the projects that the file may be about, with the likeliest first."""
        folder = next((each for each in file.parents[:3] if each.name == "memory"), None)
        logs = self._logs_in(folder.parent) if folder else {}
        if len(set(logs.values())) > 1:
            with file.open("rb") as stream:
                text = stream.read(_OPENING_BYTES).decode(errors="ignore")
            logs = (
                {log: project for log, project in logs.items() if log.stem in text}
                or {log: project for log, project in logs.items() if _has_written(log, file)}
                or {log: project for log, project in logs.items() if project.main.name in text}
                or logs
            )
        return list(dict.fromkeys(logs.values()))


def _logs_with_projects(folder: Path) -> dict[Path, Project]:
    projects = {}
    logs = filter(Path.is_file, [*folder.glob("*.jsonl"), *folder.glob("chats/*.jsonl")])
    for path in sorted(logs, key=os.path.getmtime, reverse=True)[:_LOGS_READ]:
        with suppress(OSError, Unreadable):
            session = next(formats.conversations(Log(ChatFile(path), warn=lambda _: None)), None)
            if session and session.folder:
                projects[path] = project_of(session.folder)
    return projects


def _has_written(log: Path, file: Path) -> bool:
    """Return whether a log has a tool call that wrote the file."""
    with log.open("rb") as stream, mmap.mmap(stream.fileno(), 0, prot=mmap.PROT_READ) as data:
        name = re.escape(os.fsencode(file.name))
        return bool(re.search(rb'memory[/\\]+%b", ?"(?:content|old_string)"' % name, data))
