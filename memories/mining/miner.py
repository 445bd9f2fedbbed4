"""One run of `palace mine`. Each file is a transaction, so a run can stop anywhere and resume."""

import logging
from collections.abc import Iterator
from pathlib import Path

from django.db import InterfaceError, OperationalError, transaction
from django.utils import timezone

from memories import chunking
from memories.errors import InvalidInput
from memories.ingest import versions
from memories.ingest.conversations import append_turns
from memories.locks import lock_until_commit
from memories.mining import absences, contents, filing
from memories.mining.contents import Contents
from memories.mining.modes import Mode
from memories.mining.report import Mined, Outcome, Report
from memories.mining.skips import Reason, Skip, Skipped
from memories.mining.walk import Found, survey
from memories.models import DEFAULT_ROOM, Source, Wing
from memories.projects import rooms
from memories.projects.resolver import Project
from memories.readers import transcript
from memories.readers.turns import Conversation
from memories.text import digest, path_text
from memories.wings import room_named

logger = logging.getLogger(__name__)


class Miner:
    def __init__(self, path: Path, *, wing: str = "", mode: Mode = Mode.AUTO) -> None:
        self.mode = mode
        self.survey = survey(path)
        self.report = Report(self.survey.root, skips=list(self.survey.skips))
        self._wings = filing.Wings(self.survey, wing)
        self._absent: dict[Project, set[int]] = {}

    def steps(self) -> Iterator[Found]:
        """Mine the files, giving each as it is finished."""
        for found in self.survey.files:
            if skip := self._mine(found):
                self.report.skips.append(skip)
                self._wings.forget()
            yield found
        if self.mode != Mode.CONVOS:
            self._archive_absent_files()

    def _mine(self, found: Found) -> Skip | None:
        try:
            read = contents.read(found.path, self.mode)
            with transaction.atomic():
                log = read.log
                mined = self._mine_log(found, read, log) if log else self._mine_text(found, read)
        except Skipped as skipped:
            return Skip(found.path, skipped.reason, skipped.detail)
        except InvalidInput as error:
            return Skip(found.path, Reason.UNREADABLE, str(error))
        except OSError as error:
            return Skip(found.path, Reason.UNREADABLE, f"{error.strerror}. Mend it and mine again.")
        except (OperationalError, InterfaceError):
            raise  # the database has gone, which is not this file's fault
        except Exception as error:
            logger.debug("Could not mine %s", found.path, exc_info=True)
            detail = f"Palace failed on it ({type(error).__name__}). PALACE_DEBUG=1 shows where."
            return Skip(found.path, Reason.UNREADABLE, detail)
        self.report.count(mined)
        self.report.damage += [(found.path, fault) for fault in read.damage]
        return None

    def _mine_log(self, found: Found, read: Contents, log: Conversation) -> Mined:
        wing = self._wings.of_chats(found.project, log.folder)
        # Resumed sessions share turns, so two of a wing's logs must not go in side by side.
        lock_until_commit(f"chat logs of wing {wing.pk}")
        source = wing.sources.select_for_update(no_key=True).filter(key=log.key).first()
        if source and source.content_hash == read.sha256:
            self._note_place(source, found)
            return Mined(wing, Outcome.UNCHANGED)

        outcome = Outcome.CHANGED if source else Outcome.NEW
        source = source or Source(wing=wing, key=log.key, kind=Source.Kind.CONVERSATION)
        source.format, source.content_hash = log.format, read.sha256
        self._note_place(source, found, changed=True)
        appended = append_turns(source, room_named(wing, DEFAULT_ROOM), log.turns, live=False)
        if not appended.added + appended.skipped:
            raise Skipped(Reason.NO_TURNS, "; ".join(read.damage[:3]))
        return Mined(wing, outcome if appended.added else Outcome.UNCHANGED, appended.drawers)

    def _mine_text(self, found: Found, read: Contents) -> Mined:
        kind = self._kind(found, read)
        in_project = kind == Source.Kind.FILE
        wing = (self._wings.of_files if in_project else self._wings.of_chats)(found.project)
        rules = filing.room_rules(found) if in_project else ()
        key, recipe = found.project.key_of(found.path), digest(chunking.VERSION, kind, repr(rules))

        lock_until_commit(f"source {wing.pk} {key}")
        source = wing.sources.filter(key=key).first()
        if source and not source.archived_at:
            if (source.content_hash, source.recipe) == (read.sha256, recipe):
                self._note_place(source, found)
                return Mined(wing, Outcome.UNCHANGED)
        elif not read.text.strip():
            raise Skipped(Reason.EMPTY)

        chunks = [] if read.turns else chunking.chunk_file(read.text, found.path.name)
        outcome = Outcome.CHANGED
        if not source:
            absent = self._absent_ids(found.project, wing) if in_project else set()
            source = absences.take_moved(wing, read.sha256, chunks, absent) or Source(wing=wing)
            outcome = Outcome.MOVED if source.pk else Outcome.NEW
        refile = (source.key, source.recipe) != (key, recipe)
        source.key, source.kind, source.archived_at = key, kind, None
        source.content_hash, source.recipe = read.sha256, recipe
        source.format = transcript.FORMAT if read.turns else "text"
        self._note_place(source, found, changed=True)

        filed = rooms.route(found.relative, read.text, rules)
        drafts = filing.drafts(source, read, chunks, filed)
        changes = versions.apply_version(source, drafts, refile=refile)
        if outcome == Outcome.CHANGED and not (changes.added or changes.retired):
            outcome = Outcome.UNCHANGED
        return Mined(wing, outcome, changes.added, changes.retired, room=filed[0].name)

    def _kind(self, found: Found, read: Contents) -> Source.Kind:
        if read.turns:
            return Source.Kind.CONVERSATION
        in_project = self.survey.is_folder or found.project.established
        if self.mode == Mode.PROJECT or (self.mode == Mode.AUTO and in_project):
            return Source.Kind.FILE
        return Source.Kind.DOCUMENT

    def _note_place(self, source: Source, found: Found, *, changed: bool = False) -> None:
        if changed or source.path != path_text(found.path):
            source.path, source.title = path_text(found.path), path_text(found.path.name)
            source.mined_from = path_text(self.survey.root)
            source.save()

    def _absent_ids(self, project: Project, wing: Wing) -> set[int]:
        if project not in self._absent:
            absent = absences.absent_files(self.survey, self.survey.skips, project, wing)
            self._absent[project] = {source.pk for source in absent}
        return self._absent[project]

    def _archive_absent_files(self) -> None:
        for project in self.survey.projects:
            if not (wing := self._wings.existing(project)):
                continue
            for source in absences.absent_files(self.survey, self.report.skips, project, wing):
                with transaction.atomic():
                    archived = versions.archive(source, reason="Its file was deleted or excluded")
                    source.archived_at = timezone.now()
                    source.save()
                self.report.count(Mined(wing, Outcome.ARCHIVED, archived=archived))
