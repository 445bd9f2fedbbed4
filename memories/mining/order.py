"""The order in which files are mined.

A briefing needs the latest sessions, so those go first. But a turn belongs to the first session
that stores it, so a resumed or forked session must follow the one that it copies. Otherwise it
would take that session's turns, even out of a private wing. Not every fork shows what it copies,
so the sessions of private wings go before all others.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from memories.errors import PalaceError
from memories.mining.walk import FoundFile
from memories.models import Source, Wing
from memories.readers.chats import claude_code
from memories.readers.chats.files import ChatFile
from memories.readers.chats.records import UUID
from memories.readers.chats.turns import Log
from memories.text.storable import storable
from memories.wings.lost_folders import project_folder
from memories.wings.projects import known_wing, project_of


class _Session(NamedTuple):
    found: FoundFile
    modified: float
    first_line: str  # its id, which a copy keeps
    original: str  # the session that it copies, if it names one
    is_private: bool


def newest_sessions_first(files: Sequence[FoundFile], *, into_one_wing: bool) -> list[FoundFile]:
    """Order Claude Code's sessions. Other files keep their order, after these."""
    private = Wing.objects.filter(sharing=Wing.Sharing.PRIVATE)
    is_private = _SessionsOf(set() if into_one_wing else set(private)).has
    sessions = [each for found in files if (each := _read_session(found, is_private))]
    by_name = {each.found.path.stem: each for each in sessions}
    families = defaultdict(list)
    for session in sessions:
        families[_lineage(session, by_name)[-1].first_line].append(session)
    ordered = {
        each.found.path: each.found
        for family in sorted(families.values(), key=_urgency, reverse=True)
        for each in sorted(family, key=lambda x: (len(_lineage(x, by_name)), x.modified))
    }
    return [*ordered.values(), *(each for each in files if each.path not in ordered)]


class _SessionsOf:
    """The sessions that are in some wings, or would go there."""

    def __init__(self, wings: set[Wing]) -> None:
        self._wings = wings
        stored = Source.objects.filter(wing__in=self._wings, format=claude_code.FORMAT)
        self._keys = set(stored.values_list("key", flat=True))
        self._wing_at = cache(lambda folder: known_wing(project_of(folder)))

    def has(self, log: Log) -> bool:
        if not self._wings:
            return False
        session = next(claude_code.read(log))
        folder = session.folder and project_folder(session.folder, "", storable(session.branch))
        return session.key in self._keys or bool(folder and self._wing_at(folder) in self._wings)


def _urgency(family: list[_Session]) -> tuple[bool, float]:
    return any(each.is_private for each in family), max(each.modified for each in family)


def _read_session(found: FoundFile, is_private: Callable[[Log], bool]) -> _Session | None:
    path = found.path
    if path.suffix == ".jsonl" and UUID.fullmatch(path.stem):
        with suppress(OSError, PalaceError):  # mining will report it
            log, modified = Log(ChatFile(path), warn=lambda _: None), path.stat().st_mtime
            first_line, original = claude_code.origin_of(log)
            return _Session(found, modified, first_line or path.stem, original, is_private(log))
    return None


def _lineage(session: _Session, by_name: Mapping[str, _Session]) -> list[_Session]:
    """Return the session, the one that it copies, the one that that copies, and so on."""
    lineage = [session]
    while (original := by_name.get(lineage[-1].original)) and original not in lineage:
        lineage.append(original)
    return lineage
