"""Finding a session's folder when its log gives only a hint of it."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memories.paths import folder_named
from memories.readers.chats.files import ChatFile
from memories.readers.chats.records import text_in
from memories.readers.chats.turns import first_record

_FOLDERS_SEARCHED = 200
# What a path has on just one side of WSL: /mnt before a drive, or the name of the distribution.
_WSL_PREFIX = re.compile(r"^(?:wsl-(?:localhost-)?[a-z]+-(?:\d+-)*)?(?:mnt-(?=[a-z]\b))?")


def dashed(path: object) -> str:
    """Spell a path as agents name their log folders, give or take the number of dashes."""
    return _WSL_PREFIX.sub("", re.sub(r"[^a-z0-9]+", "-", str(path).lower()).strip("-"))


def folder_among(paths: Iterable[str], name: str) -> str:
    """Return the folder that a log folder's name stands for, if one of the paths lies in it."""
    wanted = dashed(name)
    for path in filter(None, map(folder_named, paths)):
        # A Chinese name leaves only dashes, so it is the deepest match that counts.
        if found := next((each for each in (path, *path.parents) if dashed(each) == wanted), None):
            return str(found)
    return ""


def folder_on_disk(name: str) -> str:
    """Return the folder that a log folder's name stands for, if just one on this machine fits."""
    wanted, waiting, found = f"{dashed(name)}-", [Path("/"), Path("/mnt")], []
    for _ in range(_FOLDERS_SEARCHED):
        with suppress(OSError):
            for child in waiting.pop().iterdir() if waiting else ():
                if wanted.startswith(spelt := f"{dashed(child)}-") and os.path.isdir(child):
                    found += [child] if spelt == wanted and child not in found else []
                    waiting.append(child)
    # A parent fits too if the name of the folder within it leaves only dashes.
    exact = [each for each in found if len(str(each).strip("/")) == len(name.removeprefix("-"))]
    fitting = exact or [each for each in found if dashed(each.name)]
    return str(fitting[0]) if len(fitting) == 1 else ""


def workspace_folder(storage: ChatFile) -> str:
    """Return the project that a folder in the `workspaceStorage` of VS Code or Cursor is for."""
    workspace = first_record(storage.beside(storage.path / "workspace.json"))
    return text_in(workspace, "folder")
