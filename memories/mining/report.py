"""The counts, skipped files and warnings that a run of mining reports."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from memories.mining.replace_imported import Superseded
from memories.mining.skips import FAULTS, Skip
from memories.models import Wing
from memories.text.storable import path_text


class Outcome(StrEnum):
    NEW = "new"
    CHANGED = "changed"
    MOVED = "moved"
    UNCHANGED = "unchanged"
    ARCHIVED = "archived"


@dataclass
class MiningResult:
    """What happened to one file or batch of turns. The numbers count drawers, except `masked`."""

    wing: Wing
    outcome: Outcome
    added: int = 0
    edited: int = 0
    superseded: int = 0
    archived: int = 0
    held_back: int = 0  # marked for review, since they repeat words that were corrected
    erased: int = 0  # left out, wholly or in part, because they were erased before
    tagged: int = 0
    masked: int = 0  # the number of secrets
    commits: int = 0  # the number of new commits
    rooms: set[str] = field(default_factory=set)

    def count_imported(self, chunks: Superseded) -> None:
        self.superseded += chunks.count
        self.held_back += chunks.held_back


@dataclass
class Report:
    """What one run of mining has done so far."""

    root: Path
    files: Counter[Outcome] = field(default_factory=Counter)
    conversations: Counter[Outcome] = field(default_factory=Counter)  # in chat files
    commits: int = 0  # new ones
    drawers_added: int = 0
    drawers_edited: int = 0
    drawers_superseded: int = 0
    drawers_archived: int = 0
    drawers_held_back: int = 0
    drawers_erased: int = 0
    drawers_tagged: int = 0
    secrets_masked: int = 0
    wings: dict[str, int] = field(default_factory=dict)  # primary keys by name
    other_wings: list[str] = field(default_factory=list)  # these hold older copies of the files
    rooms: Counter[str] = field(default_factory=Counter)  # the number of sources in each
    skips: list[Skip] = field(default_factory=list)
    damage: list[tuple[Path, str]] = field(default_factory=list)

    def count(self, mined: MiningResult) -> None:
        self.files[mined.outcome] += 1
        self.count_drawers(mined)

    def count_drawers(self, mined: MiningResult) -> None:
        self.wings[mined.wing.name] = mined.wing.pk
        self.commits += mined.commits
        self.drawers_added += mined.added
        self.drawers_edited += mined.edited
        self.drawers_superseded += mined.superseded
        self.drawers_archived += mined.archived
        self.drawers_held_back += mined.held_back
        self.drawers_erased += mined.erased
        self.drawers_tagged += mined.tagged
        self.secrets_masked += mined.masked
        self.rooms.update(sorted(mined.rooms))

    def name_of(self, path: Path) -> str:
        """Return the path as the summary shows it, relative to the mined folder."""
        is_within = path != self.root and path.is_relative_to(self.root)
        return path_text(path.relative_to(self.root) if is_within else path.name)

    def refusal(self) -> str:
        """Return an error message if the run failed, and otherwise an empty string.

        A run fails if the named path was itself skipped, or if no file could be read.
        """
        causes = [skip for skip in self.skips if skip.path == self.root or skip.reason in FAULTS]
        if self.files.total() or not causes:
            return ""
        skip = causes[0]
        return f"Nothing was stored. {skip.path} was skipped: {skip.reason}. {skip.detail}".strip()
