"""The places where agents and editors put their worktrees, which still tell their repository after
they have been removed."""

import re
from pathlib import Path

from memories.paths import is_windows_home

_NAMED = re.compile(
    r".*/(?:\.codex/worktrees/[^/]+|\.(?:cursor|windsurf)/worktrees|\.claude-worktrees"
    r"|conductor/workspaces)/[^/]+"
)
_WITHIN = re.compile(r"(.*?[^/])(?:/\.claude/worktrees|/\.(?:trees|conductor)|/?[.-]worktrees)/.")
_HOME = re.compile(r"/root|/(?:home|Users)/[^/]+")


def folder_named_after_repository(path: Path) -> Path | None:
    """Return `~/.cursor/worktrees/shop` for `~/.cursor/worktrees/shop/a1b`."""
    return Path(match[0]) if (match := _NAMED.match(str(path))) else None


def repository_around(path: Path) -> Path | None:
    """Return `shop` for `shop/.claude/worktrees/refunds` or `shop.worktrees/refunds`."""
    match = None if _NAMED.match(str(path)) else _WITHIN.match(str(path))
    if not match or _HOME.fullmatch(match[1]) or is_windows_home(match[1]):
        return None
    return Path(match[1])
