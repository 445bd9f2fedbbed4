"""Keeping excluded, erased and private sessions out of mining, with all copies of their turns."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from memories.db import tombstones
from memories.erasure.session_logs import SESSION_FORMATS, read_logged_session, turn_keys_of
from memories.exclusions import Exclusions
from memories.mining import bookmarks
from memories.mining.options import Options
from memories.mining.skips import Reason
from memories.models import Drawer, Origin, Source, Tombstone, Wing
from memories.readers.chats.files import ChatFile
from memories.readers.chats.records import UUID
from memories.readers.chats.turns import Conversation, Log, Turn
from memories.text.storable import digest

_LOG_ENDINGS = (".jsonl", ".jsonl.zst")


class SessionFilter:
    """Says why a session or a turn must not be stored, or None if it may be."""

    def __init__(self, exclusions: Exclusions, options: Options, files: Iterable[Path]) -> None:
        self._exclusions, self._options, self._files = exclusions, options, files
        self._folders_seen: set[Path] = set()
        self._unsaved_marks: set[str] = set()  # a dry run leaves no tombstones
        self._reason_for = cache(self._find_reason)
        self._excluded_turns = cache(exclusions.turn_hashes)

    def reason_for_session(self, conversation: Conversation) -> Reason | None:
        """A subagent's log is left out together with the session that started the subagent."""
        keys = filter(None, (conversation.key, conversation.parent_key))
        return self._first_reason(key.partition(":")[2] for key in keys)

    def reason_for_turn(self, turn: Turn) -> Reason | None:
        if self._unsaved_marks and digest(turn.key) in self._unsaved_marks:
            return Reason.EXCLUDED
        line_id = turn.key.partition(":")[2].partition("/")[0]  # a line may give several turns
        if self._excluded_turns() and digest(line_id) in self._excluded_turns():
            return Reason.EXCLUDED
        return self._first_reason(turn.sessions)

    def mark_originals_near(self, log: Path) -> None:
        """Mark the turns of every excluded or erased session that this log may have copied."""
        if log.parent in self._folders_seen:
            return
        candidates = set() if self._folders_seen else {*self._files, *self._exclusions.logs()}
        self._folders_seen.add(log.parent)
        if not (self._exclusions.has_sessions() or Tombstone.objects.exists()):
            return
        with suppress(OSError):
            candidates.update(log.parent.iterdir())
        logs = list(filter(is_log, candidates))
        # If a file's name holds the session's id, the file need not be opened.
        named = {path: found[0] for path in logs if (found := UUID.search(path.name))}
        erased = self._erased_among(named.values())
        for path in logs:
            session = named.get(path)
            if not session or session in erased or self._exclusions.has_session(session):
                with suppress(OSError):
                    self._mark_turns(path)

    def mark_turns_of(self, session: Conversation) -> None:
        """Keep out the copies that forks have of a session which is itself kept out."""
        if self._options.dry_run:
            self._unsaved_marks.update(turn_keys_of(session))
        else:
            tombstones.mark_erased_session_turns(session.key, turn_keys_of(session))

    def mark_turns_if_excluded(self, session: Conversation) -> None:
        if self._exclusions.has_session(session.key.partition(":")[2]):
            self.mark_turns_of(session)

    def _mark_turns(self, path: Path) -> None:
        bookmark = bookmarks.load_bookmark(path, Options(), purpose="kept out")
        log = Log(ChatFile(path), warn=lambda _: None, bookmark=bookmarks.start_position(bookmark))
        if bookmark.finished or not (session := read_logged_session(log)):
            return
        if not self.reason_for_session(session):
            return
        self.mark_turns_of(session)
        if not self._options.dry_run:
            bookmark.finished = True
            bookmarks.save_bookmark(bookmark, path, log.bookmark)

    def _first_reason(self, sessions: Iterable[str]) -> Reason | None:
        return next(filter(None, map(self._reason_for, sessions)), None)

    def _find_reason(self, session: str) -> Reason | None:
        if self._exclusions.has_session(session):
            return Reason.EXCLUDED
        return Reason.ERASED if self._erased_among([session]) else None

    def _erased_among(self, sessions: Iterable[str]) -> set[str]:
        if self._options.even_erased:
            return set()
        keys = {f"{format}:{each}": each for each in sessions for format in SESSION_FORMATS}
        erased = tombstones.erased_sources(keys)
        # A session that was mined into two wings continues in the wing that still has it.
        erased -= set(Source.objects.filter(key__in=erased).values_list("key", flat=True))
        return {keys[key] for key in erased}


def is_log(path: Path) -> bool:
    return path.name.endswith(_LOG_ENDINGS)


def has_group_turns(session: Conversation) -> bool:
    """Return whether a hook reported other people's words, which the log shows as the user's."""
    return Drawer.objects.filter(source__key=session.key, origin=Origin.OTHER_PERSON).exists()


def drop_private_copies(session: Conversation, turns: list[Turn], wing: Wing) -> list[Turn]:
    """Leave out the turns that a fork copied from a session in a private wing."""
    if wing.sharing == Wing.Sharing.PRIVATE:
        return turns
    private = Drawer.objects.filter(
        turn_key__in=[digest(turn.key) for turn in turns], wing__sharing=Wing.Sharing.PRIVATE
    )
    others = private.exclude(turn_key="").exclude(source__key=session.key)
    copied = set(others.values_list("turn_key", flat=True))
    return [turn for turn in turns if digest(turn.key) not in copied]
