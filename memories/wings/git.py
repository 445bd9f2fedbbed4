"""Reading a git checkout's root, worktrees and remote from its files.

Git itself is never run in a checkout, because its configuration can name commands to execute.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from memories.paths import posix_path
from memories.text.storable import path_text

_REMOTE = re.compile(r'^\[remote "origin"\][^\[]*?^[ \t]*url\s*=\s*(\S+)', re.MULTILINE)
_URL_NOISE = re.compile(r"^\w+://|^[^@/]*@|\.git/?$")


@dataclass(frozen=True)
class Checkout:
    root: Path
    common: Path  # the git folder that all worktrees share
    is_worktree: bool = False
    is_submodule: bool = False

    @property
    def main(self) -> Path:
        """The repository's main folder, which is the same for all its worktrees."""
        if not self.is_worktree:
            return self.root
        return self.common.parent if self.common.name.startswith(".") else self.common

    @property
    def remote(self) -> str:
        """The URL of `origin` as host/path, without its protocol or credentials."""
        match = _REMOTE.search(_read_or_empty(self.common / "config"))
        return without_protocol(match[1]) if match else ""

    @property
    def first_log_entry(self) -> str:
        """When and by whom the repository was begun on this machine, which a move leaves as is."""
        return _read_or_empty(self.common / "logs" / "HEAD").partition("\n")[0]

    def has_had_branch(self, branch: str) -> bool:
        """A branch that was deleted is still named in the log, if it was merged or checked out."""
        named = re.compile(
            rf"(?:refs/heads/|merge |moving from ){re.escape(branch)}(?:[: ]|$)", re.M
        )
        return os.path.isfile(self.common / "refs" / "heads" / branch) or any(
            named.search(_read_or_empty(self.common / each))
            for each in ("packed-refs", "logs/HEAD")
        )


def without_protocol(url: str) -> str:
    return _URL_NOISE.sub("", _URL_NOISE.sub("", url)).replace(":", "/")


def fingerprint_of(remote: str) -> str:
    return path_text(f"remote {remote}")


def checkout_at(folder: Path) -> Checkout | None:
    marker = folder / ".git"
    if pointer := _read_or_empty(marker).partition("gitdir:")[2].strip():
        own = (folder / posix_path(pointer)).resolve()
        if common := _read_or_empty(own / "commondir").strip():
            return Checkout(folder, (own / common).resolve(), is_worktree=True)
        return Checkout(folder, own, is_submodule="modules" in own.parts)
    return Checkout(folder, marker) if os.path.isdir(marker) else None


def _read_or_empty(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()) if path.is_file() else ""
    except (OSError, ValueError):
        return ""
