"""Where a mined file goes: its wing, its rooms and its drawers."""

from pathlib import Path

from memories.callers import COMMAND_LINE
from memories.chunking import Chunk
from memories.ingest.conversations import drawers_of_turn
from memories.mining.contents import Contents
from memories.mining.walk import Found, Survey
from memories.models import Drawer, Kind, Origin, Source, Wing
from memories.projects import rooms
from memories.projects.config import RoomRule
from memories.projects.resolver import Project, known_wing, project_of, wing_of
from memories.text import checked_name, digest
from memories.wings import room_named, wing_for_writing


class Wings:
    """The wings of one run: the one that was chosen, or else each project's own."""

    def __init__(self, survey: Survey, chosen: str) -> None:
        self.survey = survey
        self.chosen = chosen and checked_name(chosen)
        self._found: dict[tuple[Project, bool], Wing] = {}

    def of_files(self, project: Project) -> Wing:
        return self._of(project, whole=self.survey.projects.get(project) == project.root)

    def of_chats(self, project: Project, held_in: Path | None = None) -> Wing:
        return self._of(
            project_of(held_in) if held_in and not self.chosen else project, whole=False
        )

    def existing(self, project: Project) -> Wing | None:
        return Wing.objects.named(self.chosen) if self.chosen else known_wing(project)

    def forget(self) -> None:
        """After a rollback, which may have taken a new wing with it."""
        self._found.clear()

    def _of(self, project: Project, *, whole: bool) -> Wing:
        if (project, whole) not in self._found:
            # A wing chosen for some chats, or for part of a project, does not get the project.
            if self.chosen and not (whole and project.root == self.survey.root):
                wing = wing_for_writing(COMMAND_LINE, self.chosen)
            else:
                wing = wing_of(project, chosen=self.chosen, mined=whole)
            self._found[project, whole] = wing
        return self._found[project, whole]


def room_rules(found: Found) -> tuple[RoomRule, ...]:
    """The project's own or, without a palace.yaml, the room proposed for the file's folder."""
    if found.project.config:
        return found.project.config.rooms
    return rooms.propose([found.relative], found.project.main.name)


def drafts(
    source: Source, read: Contents, chunks: list[Chunk], filed: list[RoomRule]
) -> list[Drawer]:
    """The drawers that the file would give if it were new."""
    room, *further = (room_named(source.wing, r.name, r.description, r.keywords) for r in filed)
    if read.turns:
        numbered = enumerate(read.turns, 1)
        return [d for number, turn in numbered for d in drawers_of_turn(source, room, turn, number)]
    return [
        Drawer(
            text=chunk.text,
            kind=Kind.PASSAGE,
            origin=Origin.DOCUMENT,
            wing=source.wing,
            room=room,
            also_in=[each.name for each in further],
            source=source,
            locator=chunk.locator,
            mined_hash=digest(chunk.text),
            occurred_at=read.modified,
        )
        for chunk in chunks
    ]
