"""`palace mine` and its background job. Mining commits as it goes, so it can stop and resume."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

from django.db import InterfaceError, OperationalError

from memories import disk, jobs
from memories.callers import COMMAND_LINE, Caller, Role
from memories.drawers import versions
from memories.errors import InvalidInput, NotFound, PalaceError, TooLarge
from memories.mining import documents, stored_as_text, text_files
from memories.mining.chat_files import ChatFileMiner
from memories.mining.files import MinedFile
from memories.mining.options import Mode, Options
from memories.mining.order import newest_sessions_first
from memories.mining.report import MiningResult, Outcome
from memories.mining.run import Run
from memories.mining.skips import FAULTS, Reason, Skip, Skipped, is_among_an_agents_logs
from memories.mining.text_files import Content, TextFile
from memories.mining.walk import FoundFile
from memories.models import Job, Source
from memories.readers.chats.files import ChatFile
from memories.readers.chats.formats import holds_chats
from memories.readers.documents.formats import format_of
from memories.text.storable import digest, path_text

logger = logging.getLogger(__name__)

MINE_JOB = "mine"
FILES_LEFT = "files_left"  # in a job's payload
MINER = Caller("background mining", Role.OWNER)
_HOSTS_PATHS = set(
    ".claude .codex .gemini .copilot .cursor .openclaw .aider.chat.history.md".split()
)


class Miner:
    """Hands each file under a path to the code for its kind, and collects a report."""

    def __init__(self, path: Path, options: Options, caller: Caller = COMMAND_LINE) -> None:
        self.run = Run(path, options, caller)
        self.report = self.run.report
        self.files = newest_sessions_first(self.run.survey.files, into_one_wing=bool(options.wing))
        self._left: dict[str, bool] = {}  # for each file that a job has left, whether it is begun

    def resume(self, payload: dict[str, Any]) -> None:
        """Keep only the files that a job has left, and note further progress in its payload.

        A position would not do, since files come, go and change places between slices. Those that
        appear after the first slice are left to the next job, so that this one ends.
        """
        ids = [_id_of(found) for found in self.files]
        self._left = payload.setdefault(FILES_LEFT, dict.fromkeys(ids, False))
        self.files = list(compress(self.files, (id in self._left for id in ids)))

    def steps(self) -> Iterator[int]:
        """Mine the files.

        Yields the number of files just finished: 1 after each file, and 0 between the transactions
        of a large one. The caller may stop at any yield.
        """
        with self.run.parser:
            for found in self.files:
                with self._skipping_on_error(found.path):
                    yield from self._mine_file(found)
                self._left.pop(_id_of(found), None)
                yield 1
        if self.run.options.mode != Mode.CONVOS:
            self._archive_absent_files()
        if self.run.options.mode in (Mode.AUTO, Mode.PROJECT):
            self._mine_commits()
        self.report.other_wings = self.run.wings.other_wings_with_files(self.report.wings)

    @contextmanager
    def _skipping_on_error(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (OperationalError, InterfaceError):
            raise  # the database is unreachable, which is not this file's fault
        except Exception as error:
            if disk.ran_out_of_space(error):
                raise  # nor is a full disk
            self.report.skips.append(Skip(path, *_reason_for_error(error, path)))

    def _mine_file(self, found: FoundFile) -> Iterator[int]:
        self.run.refuse_if_excluded(found.path, found.project)
        if self._is_an_agents_scratch(found):
            raise Skipped(Reason.NOISE)
        if format := documents.format_to_read(self.run, found):
            self._store(documents.DocumentFile(self.run, found, format))
            return
        mode = self.run.options.mode
        content = (
            Content.TEXT
            if mode == Mode.MEMORY
            else text_files.detect_content(found.path, self.run.chat_encoding)
        )
        if content == Content.CHATS:
            # In a repository, a chat file is far more often a test fixture than a real chat.
            checkout = found.project.checkout and found.project.root
            is_fixture = (
                mode == Mode.AUTO and checkout and checkout.is_relative_to(self.run.survey.root)
            )
            if mode == Mode.PROJECT or (is_fixture and not _is_in_a_hosts_folder(found.path)):
                raise Skipped(Reason.CHAT_LOG)
            if kept := stored_as_text.source_to_keep(self.run, found):
                self._store_as_before(found, kept)
            else:
                id = _id_of(found)
                for _ in ChatFileMiner(self.run, found, is_begun=self._left.get(id, False)).steps():
                    self._left[id] = True
                    yield 0
            return
        self._store(TextFile(self.run, found, is_json=content == Content.JSON))

    def _store_as_before(self, found: FoundFile, kept: Source) -> None:
        format = format_of(found.path, found.path.name)
        if format and format.name == kept.format:
            self._store(documents.DocumentFile(self.run, found, format))
        else:
            self._store(TextFile(self.run, found, is_json=False, read_like=kept))
        self.report.damage.append((found.path, stored_as_text.KEPT))

    def _is_an_agents_scratch(self, found: FoundFile) -> bool:
        """Of a folder of an agent's logs, only the chats, plans and memory files are wanted."""
        return (
            self.run.survey.is_folder
            and not found.project.checkout
            and is_among_an_agents_logs(found.path)
            and not holds_chats(ChatFile(found.path))
        )

    def _store(self, file: MinedFile) -> None:
        self.report.count(self.run.commit(file.mine))
        self.report.damage += [(file.found.path, fault) for fault in file.damage]

    def _mine_commits(self) -> None:
        if not any(project.checkout for project in self.run.survey.projects):
            return
        # The import is late so that only a process which meets a repository loads Dulwich.
        from memories.mining.commits import histories_in

        for history in histories_in(self.run):
            with self._skipping_on_error(history.path):
                self.report.count_drawers(self.run.commit(history.mine))

    def _archive_absent_files(self) -> None:
        for project in self.run.survey.projects:
            if wing := self.run.wings.existing(project):
                for source in self.run.missing_files.files(project, wing, self.report.skips):
                    self.report.count(self.run.commit(partial(_archive, source)))


def _id_of(found: FoundFile) -> str:
    """A hash keeps the names of files out of the job's row."""
    return digest(path_text(found.path))[:16]


def _is_in_a_hosts_folder(path: Path) -> bool:
    """Return whether an agent wrote the file. People keep their folders in git too."""
    return not _HOSTS_PATHS.isdisjoint(path.parts)


def _archive(source: Source) -> MiningResult:
    archived = versions.archive(source, reason="Its file was deleted or excluded")
    return MiningResult(source.wing, Outcome.ARCHIVED, archived=archived)


def _reason_for_error(error: Exception, path: Path) -> tuple[Reason, str]:
    match error:
        case Skipped():
            return error.reason, error.detail
        case TooLarge():
            return Reason.TOO_LARGE, str(error)
        case PalaceError():
            return Reason.UNREADABLE, str(error)
        case OSError():
            return Reason.UNREADABLE, f"{error.strerror or error}. Fix that and mine again."
    logger.debug("Could not mine %s", path, exc_info=error)
    return (
        Reason.UNREADABLE,
        f"Palace failed on it ({type(error).__name__}). PALACE_DEBUG=1 shows where.",
    )


def request_mining(path: str, **options: str) -> None:
    """Queue a job to mine the path, unless the same job is already waiting."""
    payload = {"path": path, "options": options}
    if not Job.objects.filter(
        kind=MINE_JOB, state=Job.State.PENDING, payload=payload, done=0
    ).exists():
        jobs.start(MINE_JOB, payload=payload)


def mine(job: Job, deadline: float) -> bool:
    """Run the mining job until the deadline, and return whether it has finished."""
    try:
        miner = Miner(Path(job.payload["path"]), Options(**job.payload["options"]), MINER)
    except NotFound:  # a session in which nothing was said has no log
        return True
    miner.resume(job.payload)
    job.total = job.done + len(miner.files)
    for step in miner.steps():
        job.done += step
        if time.monotonic() > deadline:
            return False
    del job.payload[FILES_LEFT]  # a retry starts afresh
    if any(skip.reason in FAULTS for skip in miner.report.skips) and (
        refusal := miner.report.refusal()
    ):
        job.done = 0
        raise InvalidInput(refusal)
    return True
