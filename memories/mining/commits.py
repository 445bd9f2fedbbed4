"""Mining a repository's history: one source for the repository, and a passage for each commit."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from memories import limits
from memories.db import audit, tombstones
from memories.db.locks import lock_until_commit
from memories.documents.contents import drawers_of, mask_and_split
from memories.drawers import versions
from memories.drawers.store import BATCH, revise, store
from memories.indexing import postings
from memories.mining.report import MiningResult, Outcome
from memories.mining.run import Run
from memories.mining.walk import is_ignored, parse_ignore_rules
from memories.models import HOLDING, Drawer, Room, Source, Status, Wing
from memories.readers.commits import Commit, Repository, open_repository
from memories.readers.documents.items import Passage
from memories.text.locators import COMMIT, FILES
from memories.text.masking import count_marks, masked
from memories.text.storable import digest, path_text
from memories.wings.manage import get_or_create_room
from memories.wings.projects import Project

ROOM = "commits"
FILES_EXAMINED = 1000


def histories_in(run: Run) -> Iterator["History"]:
    """Yield the history of each repository that the run has mined files of, once for each wing."""
    projects = defaultdict(list)
    for project, top in run.survey.projects.items():
        if project.checkout and (wing := run.wings.existing(project)):
            files = wing.sources.filter(kind=Source.Kind.FILE)
            if files.filter(key__startswith=f"{project.key_of(top)}/").exists():
                projects[wing, project.root].append(project)
    return (History(run, wing, each) for (wing, _), each in projects.items())


class History:
    """The commits that changed the mined folders. `projects` are those that go to this wing."""

    def __init__(self, run: Run, wing: Wing, projects: list[Project]) -> None:
        self.run, self.wing, self.root = run, wing, projects[0].root
        self.path = self.root / ".git"
        self.key = projects[0].key_of(self.path)
        self._project = projects[0]
        self._folders = [run.survey.projects[each].relative_to(self.root) for each in projects]
        self._rules = tuple(
            rule
            for config in (each.config for each in projects if each.config)
            for rule in parse_ignore_rules(config.exclude_patterns, config.path.parent)
        )
        others = (top for each, top in run.survey.projects.items() if each not in projects)
        excluded = map(Path, run.exclusions.folders())
        self._left_out = sorted(
            folder.relative_to(base)
            for folder in {*others, *excluded}
            for base in {self.root, self._project.main}
            if any(folder.is_relative_to(base / each) for each in self._folders)
        )
        self._recipe = digest(repr((self._folders, self._left_out, self._rules)))
        self._is_hidden = cache(self._hides)

    def mine(self) -> MiningResult:
        """Bring the stored commits up to date. Call this within a transaction."""
        self.run.refuse_if_excluded(self.path, self._project)
        lock_until_commit(f"source {self.wing.pk} {self.key}")
        source, was_unmarked = self.run.lock_source(self.wing, self.key)
        mined = MiningResult(self.wing, Outcome.UNCHANGED)
        if is_ignored(self.path, self._rules, is_folder=True):
            if source and not source.archived_at:
                mined.archived = versions.archive(source, reason="Its history was excluded")
            return mined
        if not (self._project.checkout and (self._project.checkout.common / "objects").is_dir()):
            return mined
        with open_repository(self.root) as repository:
            source = source or self.run.new_source(self.wing, key=self.key)
            is_fresh = bool(was_unmarked or source.archived_at or self.run.options.force)
            is_fresh |= source.recipe != self._recipe
            if repository.tips and (is_fresh or source.stamp != digest(repository.state)):
                self._save(source, digest(repository.state))
                self._update(source, repository, mined, reread=is_fresh)
        return mined

    def _save(self, source: Source, stamp: str) -> None:
        source.stamp = stamp
        if (source.recipe, source.archived_at) == (self._recipe, None):
            Source.objects.filter(pk=source.pk).update(stamp=stamp)
            return
        source.kind, source.format, source.archived_at = Source.Kind.FILE, Source.HISTORY, None
        source.title, source.path, source.recipe = "Commits", self.key, self._recipe
        self.run.record_options(source)
        source.save()
        audit.note(source)

    def _update(
        self, source: Source, repository: Repository, mined: MiningResult, *, reread: bool
    ) -> None:
        stored = {each.mined_hash: each for each in source.drawers.exclude(mined_hash="")}
        position = max((each.position for each in stored.values()), default=-1) + 1
        commits = repository.newest(limits.COMMITS)
        added: list[Drawer] = []
        relabelled, present, hidden = [], set(), set()
        for commit, draft in self._drafts(commits, mined):
            if draft.mined_hash in present:  # the same commit, picked into another branch
                continue
            old = stored.get(draft.mined_hash)
            is_known = old and old.locator.get(FILES) and old.locator[COMMIT] == commit.id
            if old and is_known and not (reread or old.left_source):
                present.add(draft.mined_hash)
                continue
            if not (locator := self._locate(commit, repository, old)):
                hidden.add(draft.mined_hash)
                continue
            present.add(draft.mined_hash)
            if not old:
                draft.locator = locator
                draft.put_in(source, position + len(added))
                added.append(draft)
            elif old.locator != locator:
                old.locator = locator
                relabelled.append(old)
        store(added, reason="Mined")
        Drawer.objects.bulk_update(relabelled, ["locator"], BATCH)
        postings.replace(relabelled)

        # What lies beyond the commits that were read is not known to be gone.
        is_cut = repository.is_shallow or len(commits) == limits.COMMITS
        horizon = min(each.committed_at for each in commits)
        gone = [
            each.pk
            for key, each in stored.items()
            if key not in present and each.status in HOLDING
            if key in hidden or not (is_cut and each.occurred_at and each.occurred_at <= horizon)
        ]
        back = [
            each.pk
            for key, each in stored.items()
            if key in present and each.left_source and each.status == Status.ARCHIVED
        ]
        revise(gone, reason="Its commit is gone", status=Status.ARCHIVED, left_source=True)
        revise(back, reason="Its commit is back", status=versions.REVIVED, left_source=False)
        mined.added, mined.archived = len(added) + len(back), len(gone)
        mined.commits = len({each.locator[COMMIT] for each in added})
        mined.masked = count_marks(each.text for each in added)

    def _drafts(
        self, commits: list[Commit], mined: MiningResult
    ) -> Iterator[tuple[Commit, Drawer]]:
        """Yield the pieces of each message, oldest first, without what was erased."""
        marks = tombstones.marks_in(self.key)
        room = get_or_create_room(self.wing, ROOM, "The messages of the repository's commits.")
        for commit in reversed(commits):
            if commit.is_merge and "\n" not in commit.message:  # it only names two branches
                continue
            drafts = _drawers_of(commit, room)
            kept = list(tombstones.drop_erased(drafts, marks)) if marks else drafts
            mined.erased += len({each.uid for each in drafts} - {each.uid for each in kept})
            yield from ((commit, draft) for draft in kept)

    def _locate(
        self, commit: Commit, repository: Repository, old: Drawer | None
    ) -> dict[str, object] | None:
        """Return a commit's id and files, or None if it changed nothing that may be stored."""
        changed = list(islice(repository.files_of(commit, self._folders), FILES_EXAMINED))
        files = {masked(path_text(file)) for file in changed if not self._is_hidden(file)}
        # These are from mining another folder of the repository.
        earlier = old.locator.get(FILES, []) if old else []
        files.update(x for x in earlier if not any(map(Path(x).is_relative_to, self._folders)))
        is_all_wanted = Path() in self._folders and not (self._left_out or self._rules)
        if not (files or is_all_wanted or (old and not changed)):
            return None
        return {COMMIT: commit.id, FILES: sorted(files)[: limits.FILES_OF_A_COMMIT]}

    def _hides(self, path: Path, is_folder: bool = False) -> bool:
        if path in self._left_out or is_ignored(self.root / path, self._rules, is_folder=is_folder):
            return True
        return path.parent != path and self._is_hidden(path.parent, True)


def _drawers_of(commit: Commit, room: Room) -> list[Drawer]:
    passages = mask_and_split(Passage(commit.message, {}))[: limits.PASSAGES_OF_A_COMMIT]
    drawers = drawers_of(passages, wing=room.wing, room=room, occurred_at=commit.written_at)
    for drawer in drawers:
        drawer.speaker = masked(commit.author)[: limits.NAME_CHARACTERS]
        # A rebase keeps all of this, and so the drawer with its corrections.
        drawer.mined_hash = digest(drawer.speaker, commit.written_at.isoformat(), drawer.text)
    return drawers
