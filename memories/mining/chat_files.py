"""Mining one chat log or export, with one transaction for each batch of turns."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path

from django.db.models import Q

from memories.db import audit, tombstones
from memories.db.locks import lock_until_commit
from memories.drawers.captures import retract_automatic_prompts
from memories.drawers.conversations import append_turns
from memories.drawers.edits import apply_edits
from memories.drawers.summaries import note_gap
from memories.drawers.turns import as_sent_by
from memories.erasure.session_logs import SESSION_FORMATS
from memories.mining import bookmarks, kept_out, replace_imported, stored_as_text
from memories.mining.report import MiningResult, Outcome
from memories.mining.run import Run
from memories.mining.skips import Reason, Skipped
from memories.mining.stored_chats import StoredChat
from memories.mining.walk import FoundFile
from memories.models import REAL_WORLD, Source, Wing
from memories.paths import folder_named
from memories.readers.chats import formats
from memories.readers.chats.files import ChatFile
from memories.readers.chats.turns import SUMMARY, Conversation, Log, Turn
from memories.text.masking import masked
from memories.text.private import without_private
from memories.text.storable import derived_name, digest, path_text, storable
from memories.wings.config import RoomRule
from memories.wings.lost_folders import project_folder
from memories.wings.projects import is_excluded

TURNS_AT_ONCE = 500
FAULTS_KEPT = 1000


class ChatFileMiner:
    def __init__(
        self,
        run: Run,
        found: FoundFile,
        *,
        is_upload: bool = False,
        room: str = "",
        is_begun: bool = False,
    ) -> None:
        """An upload's path is temporary, so it is not recorded. `room` takes all the turns.

        A file that an earlier slice of a job has begun is not forced again, or it would never end.
        """
        self.run, self.found, self.is_upload, self.room = run, found, is_upload, room
        options = replace(run.options, force=False) if is_begun else run.options
        self.bookmark = bookmarks.load_bookmark(found.path, options)
        file = ChatFile(found.path, encoding=run.chat_encoding)
        self.log = Log(file, self._warn, bookmarks.start_position(self.bookmark))
        self.is_resumed = bool(self.bookmark.offset or self.bookmark.conversations)
        self.started_at = self._progress()
        self.outcomes: set[Outcome] = set()
        self.faults: list[str] = []
        self.skip_reason = Reason.NO_TURNS  # reported if nothing is stored
        self.path = path_text(found.path)
        # An earlier version of Palace may have stored the same file as text.
        is_read_now = not (is_upload or self.bookmark.finished)
        self.as_text = run.wings.stored_source(found) if is_read_now else None
        self.source_ids: set[int | None] = set()  # the sources that hold the file's turns
        # These mark what was erased from the chunks that another system made of this file.
        self._erasure_marks = set() if run.options.even_erased else tombstones.marks_in(self.path)
        self._is_excluded_folder = cache(_names_excluded_folder)

    def steps(self) -> Iterator[None]:
        """Mine the file. Yield after each transaction from which a later run could resume."""
        report, bookmark = self.run.report, self.bookmark
        if tombstones.source_mark(self.path) in self._erasure_marks:
            raise Skipped(Reason.ERASED)
        if not bookmark.finished:
            # A log is one conversation and resumes at an offset. An export resumes by counting its
            # conversations.
            done = 0 if bookmark.offset else bookmark.conversations
            for number, conversation in enumerate(formats.conversations(self.log)):
                keys = ("", conversation.key, conversation.parent_key)
                if self.run.options.session not in keys:
                    self.run.kept_out.mark_turns_if_excluded(conversation)  # it may be the original
                elif number >= done:
                    bookmark.conversations = number
                    yield from self._mine_conversation(conversation)
            if not (self.outcomes or self.is_resumed):
                raise Skipped(self.skip_reason, "; ".join(self.faults[:3]))
            if self.run.has_imports and bookmark.wing_ids and not self.run.options.dry_run:
                report.count_drawers(self.run.commit(self._supersede_imported))
            if self.as_text and not stored_as_text.is_replaced(self.as_text):
                report.count_drawers(self.run.commit(partial(self._replace_text, self.as_text)))
            bookmark.finished = True
            self._save_bookmark()
        report.wings |= dict(
            Wing.objects.filter(pk__in=bookmark.wing_ids).values_list("name", "pk")
        )
        report.damage += [(self.found.path, fault) for fault in self.faults]
        changed = self.outcomes - {Outcome.UNCHANGED}
        is_new = self.outcomes == {Outcome.NEW} and not self.is_resumed
        outcome = Outcome.NEW if is_new else Outcome.CHANGED if changed else Outcome.UNCHANGED
        report.files[outcome] += 1

    def _mine_conversation(self, conversation: Conversation) -> Iterator[None]:
        conversation = self._in_its_project(conversation)
        if self.as_text:  # the words stay in their wing, which may be shared with fewer agents
            conversation = replace(conversation, wing="")
        if conversation.format in SESSION_FORMATS:
            self.run.kept_out.mark_originals_near(self.found.path)
            if reason := self.run.kept_out.reason_for_session(conversation):
                self.skip_reason = reason
                if not kept_out.is_log(self.found.path):  # such as a database of many sessions
                    self.run.kept_out.mark_turns_of(conversation)
                return
        if self._is_excluded_folder(str(conversation.folder or "")):
            self.skip_reason = Reason.EXCLUDED
            return
        turns, outcome = self.run.mark_users_turns(self._turns_not_excluded(conversation)), None
        if self._erasure_marks:
            turns = (
                replace(t, text=tombstones.drop_erased_text(t.text, self._erasure_marks))
                for t in turns
            )
        chat = StoredChat(conversation)
        while batch := list(islice(turns, TURNS_AT_ONCE)):
            try:
                mined = self.run.commit(
                    partial(self._append_batch, conversation, chat, batch, is_first=not outcome)
                )
            except Skipped as skipped:
                if skipped.reason in (Reason.ERASED, Reason.GROUP_CHAT):
                    self.skip_reason = skipped.reason
                continue
            outcome = outcome if outcome in (Outcome.NEW, Outcome.CHANGED) else mined.outcome
            self.run.report.count_drawers(mined)
            self.bookmark.wing_ids = sorted({*self.bookmark.wing_ids, mined.wing.pk})
            self._save_bookmark()
            if mined.added or self._progress() != self.started_at:
                yield
        if outcome:
            self._count_conversation((mined.wing.name, chat.key), outcome)

    def _in_its_project(self, conversation: Conversation) -> Conversation:
        """If the conversation's folder is gone, put that of its project in its place."""
        if not (folder := conversation.folder) or self._is_excluded_folder(str(folder)):
            return conversation
        remote, branch = storable(conversation.remote), storable(conversation.branch)
        return replace(conversation, folder=project_folder(folder, remote, branch))

    def _count_conversation(self, chat: tuple[str, str], outcome: Outcome) -> None:
        """Count a conversation. A thread that continues in the next day's file counts once."""
        if chat in self.run.new_chats and outcome != Outcome.UNCHANGED:
            outcome = Outcome.NEW
        else:
            self.run.report.conversations[outcome] += 1
        self.outcomes.add(outcome)
        if outcome == Outcome.NEW:
            self.run.new_chats.add(chat)

    def _append_batch(
        self, conversation: Conversation, chat: StoredChat, turns: list[Turn], *, is_first: bool
    ) -> MiningResult:
        """Store a batch of turns. Call this within a transaction."""
        if conversation.is_group:
            wing = self.run.wings.for_group(self.found.project, conversation, self.run.caller)
        else:
            wing = self.run.wings.for_conversation(self.found.project, conversation)
        # Resumed sessions share turns, so two logs of one wing must not be stored at the same time.
        lock_until_commit(f"chat logs of wing {wing.pk}")
        if conversation.format in SESSION_FORMATS and not conversation.is_group:
            # This is checked for each batch, since a group turn may arrive while the log is read.
            if kept_out.has_group_turns(conversation):
                raise Skipped(Reason.GROUP_CHAT)
            turns = kept_out.drop_private_copies(conversation, turns, wing)
        turns = chat.match(wing, turns)
        source, _ = self.run.lock_source(wing, chat.key)
        is_new, path = source is None, self.path
        title = derived_name(masked(without_private(conversation.title, is_prompt=True)), "")
        source = source or self.run.new_source(
            wing,
            key=conversation.key,
            kind=Source.Kind.CONVERSATION,
            format=conversation.format,
            title=tombstones.title_unless_erased(conversation.key, title)
            or path_text(self.found.path.name),
            path="" if self.is_upload else path,
            persona=self.as_text.persona if self.as_text else "",
            world=self.as_text.world if self.as_text else REAL_WORLD,
        )
        if is_new and not self.is_upload:
            self.run.record_options(source)
        automatic = [turn for turn in turns if turn.is_automatic]
        turns = [as_sent_by(self.run.caller, turn) for turn in turns if not turn.is_automatic]
        appended = append_turns(
            source,
            turns,
            room=self.room or conversation.room,
            rules=self._room_rules(conversation),
            from_log=True,
        )
        edited = len(apply_edits(source, turns)) if appended.known else 0
        if automatic and source.pk:
            edited += retract_automatic_prompts(source, automatic)
        # A resumed session's first turns are stored in the earlier session's source.
        if self.run.has_imports or self.is_upload or self.as_text:
            stored = wing.drawers.filter(turn_key__in=[digest(turn.key) for turn in turns])
            self.source_ids.update(stored.exclude(turn_key="").values_list("source", flat=True))
            self.source_ids.add(source.pk)
        if is_new and not (appended.added or appended.known):
            raise Skipped(Reason.ERASED if appended.erased else Reason.NO_TURNS)
        # Drawers refer to line numbers, so the source names the file with the newest turns.
        has_moved = source.path != path and (appended.added or not Path(source.path).exists())
        if source.pk and (has_moved or not source.was_mined) and not self.is_upload:
            source.path = path
            self.run.record_options(source)
            source.save()
            audit.note(source)

        outcome = Outcome.CHANGED if appended.added or edited else Outcome.UNCHANGED
        mined = MiningResult(
            wing,
            Outcome.NEW if is_new and appended.added else outcome,
            added=len(appended.drawers),
            edited=edited,
            erased=appended.erased,
            masked=appended.masked,
            rooms={drawer.room.name for drawer in appended.drawers},
        )
        if source.pk:
            fresh = source.drawers.filter(pk__in=[drawer.pk for drawer in appended.drawers])
            mined.tagged = self.run.tag(
                source.drawers.all() if is_first and not self.is_resumed else fresh
            )
        return mined

    def _replace_text(self, source: Source) -> MiningResult:
        earlier_steps = Source.objects.filter(path=self.path).exclude(pk=source.pk)
        ids = self.source_ids.union(earlier_steps.values_list("pk", flat=True))
        archived = stored_as_text.replace(source, ids)
        return MiningResult(source.wing, Outcome.ARCHIVED, archived=archived)

    def _supersede_imported(self) -> MiningResult:
        wings = Wing.objects.filter(pk__in=self.bookmark.wing_ids)
        sources = Source.objects.filter(
            Q(path=self.path) | Q(pk__in=self.source_ids), wing__in=wings
        )
        mined = MiningResult(wings[0], Outcome.UNCHANGED)
        own = sources.exclude(key__startswith=Source.IMPORTED)
        mined.count_imported(replace_imported.supersede(self.path, list(own)))
        return mined

    def _turns_not_excluded(self, conversation: Conversation) -> Iterator[Turn]:
        has_gap = False
        for turn in conversation.turns:
            reason = self.run.kept_out.reason_for_turn(turn)
            if not (reason or any(map(self._is_excluded_folder, turn.folders))):
                if not (has_gap and SUMMARY in turn.locator):
                    yield turn
                continue
            self.skip_reason = reason or Reason.EXCLUDED
            if not (has_gap or self.run.options.dry_run):
                note_gap(conversation.key)
            has_gap = True

    def _room_rules(self, conversation: Conversation) -> tuple[RoomRule, ...]:
        project = (
            self.run.wings.project_at(conversation.folder)
            if conversation.folder
            else self.found.project
        )
        return project.config.rooms if project.config else ()

    def _progress(self) -> tuple[int, int]:
        return self.bookmark.conversations, self.bookmark.offset

    def _save_bookmark(self) -> None:
        if not (self.run.options.dry_run or self.is_upload):
            bookmarks.save_bookmark(self.bookmark, self.found.path, self.log.bookmark)

    def _warn(self, fault: str) -> None:
        if len(self.faults) < FAULTS_KEPT:
            self.faults.append(fault)


def _names_excluded_folder(path: str) -> bool:
    return bool((folder := folder_named(path)) and is_excluded(folder))
