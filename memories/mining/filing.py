"""Where a mined file goes: its wing, its rooms and its drawers."""

from collections.abc import Collection

from memories.callers import COMMAND_LINE
from memories.chunking import chunk_file
from memories.ingest.conversations import drawers_of_turn
from memories.mining.contents import Contents
from memories.mining.walk import Found, Survey
from memories.models import Drawer, Kind, Origin, Source, Wing
from memories.projects import rooms
from memories.projects.config import RoomRule
from memories.projects.resolver import Project, known_wing, project_of, wing_of
from memories.readers.turns import Conversation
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

    def of_chats(self, project: Project) -> Wing:
        return self._of(project, whole=False)

    def of_log(self, project: Project, log: Conversation) -> Wing:
        """A session stays in its wing, even when the folder that it was held in has gone."""
        if self.chosen:
            return self.of_chats(project)
        known = Wing.objects.filter(sources__key=log.key).order_by("pk").first()
        return known or self.of_chats(project_of(log.folder) if log.folder else project)

    def existing(self, project: Project) -> Wing | None:
        found = self._found.get((project, True)) or self._found.get((project, False))
        return found or (Wing.objects.named(self.chosen) if self.chosen else known_wing(project))

    def kind_of_source(self, found: Found) -> str | None:
        """What the file was stored as before, if it was."""
        sources = Source.objects.filter(wing=self.existing(found.project), key=found.key)
        return sources.values_list("kind", flat=True).first()

    def others_with_its_files(self, mined: Collection[str]) -> list[str]:
        """Wings that hold this folder's files too, in copies that this run did not update."""
        if not (top := next(iter(self.survey.projects), None)):
            return []
        files = Source.objects.filter(
            kind=Source.Kind.FILE,
            archived_at=None,
            key__startswith=f"{top.key_of(self.survey.root)}/",
        )
        others = Wing.objects.filter(sources__in=files).exclude(name__in=mined).distinct()
        return list(others.values_list("name", flat=True))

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


def drafts(wing: Wing, found: Found, read: Contents, filed: list[RoomRule]) -> list[Drawer]:
    """The drawers that the file would give if it were new. They have no source yet."""
    room, *further = (
        room_named(wing, rule.name, rule.description, rule.keywords) for rule in filed
    )
    if read.turns:
        numbered = enumerate(read.turns, 1)
        return [d for number, turn in numbered for d in drawers_of_turn(room, turn, number)]
    return [
        Drawer(
            text=chunk.text,
            kind=Kind.PASSAGE,
            origin=Origin.DOCUMENT,
            wing=wing,
            room=room,
            also_in=[each.name for each in further],
            locator=chunk.locator,
            mined_hash=digest(chunk.text),
            occurred_at=read.modified,
        )
        for chunk in chunk_file(read.text, found.path.name)
    ]
