"""The order in which files are mined.

A briefing needs the latest sessions, so those go first. But a turn belongs to the first session
that stores it, so a resumed or forked session must follow the one that it copies. Otherwise it
would take that session's turns, even out of a private wing.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from memories.errors import PalaceError
from memories.mining.walk import FoundFile
from memories.readers.chats import claude_code
from memories.readers.chats.files import ChatFile
from memories.readers.chats.records import UUID
from memories.readers.chats.turns import Log


class _Session(NamedTuple):
    found: FoundFile
    modified: float
    first_line: str  # its id, which a copy keeps
    original: str  # the session that it copies, if it names one


def newest_sessions_first(files: Sequence[FoundFile]) -> list[FoundFile]:
    """Order Claude Code's sessions. Other files keep their order, after these."""
    sessions = list(filter(None, map(_read_session, files)))
    by_name = {each.found.path.stem: each for each in sessions}
    families = defaultdict(list)
    for session in sessions:
        families[_lineage(session, by_name)[-1].first_line].append(session)
    ordered = {
        each.found.path: each.found
        for family in sorted(families.values(), key=lambda kin: -max(x.modified for x in kin))
        for each in sorted(family, key=lambda x: (len(_lineage(x, by_name)), x.modified))
    }
    return [*ordered.values(), *(each for each in files if each.path not in ordered)]


def _read_session(found: FoundFile) -> _Session | None:
    path = found.path
    if path.suffix == ".jsonl" and UUID.fullmatch(path.stem):
        with suppress(OSError, PalaceError):  # mining will report it
            first_line, original = claude_code.origin_of(Log(ChatFile(path), warn=lambda _: None))
            return _Session(found, path.stat().st_mtime, first_line or path.stem, original)
    return None


def _lineage(session: _Session, by_name: Mapping[str, _Session]) -> list[_Session]:
    """Return the session, the one that it copies, the one that that copies, and so on."""
    lineage = [session]
    while (original := by_name.get(lineage[-1].original)) and original not in lineage:
        lineage.append(original)
    return lineage
