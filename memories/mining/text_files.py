"""Mining one text file: a project's file, a document, a memory file or a plain transcript."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum, auto
from io import BytesIO
from pathlib import Path

from django.conf import settings

from memories import chunking, limits
from memories.chunking import Chunk, chunk_file, code, markdown
from memories.chunking.sentences import sentence_spans, sentences_of
from memories.chunking.windows import chunk_in_windows
from memories.db import originals
from memories.documents.contents import DrawerFields, check_size, drawers_of
from memories.documents.earlier_readings import would_escape
from memories.drawers.turns import TurnFiler
from memories.mining import skips
from memories.mining.files import (
    CONVERSATION,
    DOCUMENT,
    FILE,
    MinedFile,
    date_in_file_name,
    date_in_folders,
)
from memories.mining.memory_files import is_memory_file
from memories.mining.options import Mode
from memories.mining.run import Run
from memories.mining.skips import Reason, Skipped
from memories.mining.walk import FoundFile
from memories.models import Drawer, Source, Wing
from memories.readers import decoding, notes
from memories.readers.chats import files, formats, transcript
from memories.readers.chats.people import whatsapp
from memories.readers.chats.records import starts_as_json
from memories.readers.chats.turns import Turn
from memories.readers.documents.items import Passage
from memories.text import locators
from memories.text.dates import date_in_name, first_stated_date
from memories.text.file_roles import role_of
from memories.text.masking import masked
from memories.text.storable import digest, path_text
from memories.wings import file_rooms
from memories.wings.config import RoomRule
from memories.wings.manage import get_or_create_room

SAMPLE_BYTES = 64 * 1024

PROSE_SUFFIXES = transcript.SUFFIXES | markdown.SUFFIXES
# An agent keeps its lasting notes in undated memory files, so their drawers matter more.
LASTING_IMPORTANCE = 0.6


class Content(Enum):
    CHATS = auto()
    JSON = auto()  # JSON that is not a chat
    TEXT = auto()


class ReadAsTranscript(Enum):
    """When plain text is read as a transcript."""

    NEVER = auto()
    IF_OBVIOUS = auto()
    EXPECTED = auto()


@dataclass(frozen=True, kw_only=True)
class TextContents:
    sha256: str
    modified: datetime
    original: bytes | None  # None if the file holds a secret
    text: str
    decoded: decoding.Decoded  # still has its secrets, so it is never stored
    turns: list[Turn] | None


class TextFile(MinedFile):
    def __init__(
        self, run: Run, found: FoundFile, *, is_json: bool, read_like: Source | None = None
    ) -> None:
        """With `read_like`, the file is a transcript only if that source is one."""
        super().__init__(run, found)
        self._read_like = read_like
        self.earlier_kind = self.earlier and self.earlier.kind
        if is_json:
            self._skip_unwanted_json()
        was_memory = bool(self.earlier and self.earlier.format == Source.MEMORY)
        self.is_memory = self.mode == Mode.MEMORY or was_memory or is_memory_file(found.path)
        about = run.host_memories.projects_of(found.path) if self.is_memory else []
        for project in about:
            run.refuse_if_excluded(project.root, project)
        if host_project := next(iter(about), None):
            self.project = host_project
        self.read = read = read_text(found.path, self._read_as_transcript(), run.options.encoding)
        self.sha256, self.is_legacy = read.sha256, read.decoded.is_legacy
        self.kind = CONVERSATION if read.turns else DOCUMENT if host_project else self.choose_kind()
        self.format = (
            transcript.FORMAT if read.turns else Source.MEMORY if self.is_memory else "text"
        )
        self.is_prose = found.path.suffix.lower() in PROSE_SUFFIXES
        self.rules = self._room_rules() if self.kind == FILE or read.turns else ()
        sizes = window_sizes() if self.is_memory else ()
        self._words = notes.words_of(read.decoded.text)
        self.stated_date = None if read.turns else self._stated_date()
        self.labels = self._labels_of_code()
        choices = (self.rules, sizes, *run.options.me, *self._beyond_plain_text())
        self.recipe = digest(chunking.VERSION, self.kind, repr(choices))
        # What is stored of an unchanged file may have been read with `--encoding`.
        if not (self.is_legacy and self.earlier and self.is_up_to_date(self.earlier)):
            self.damage = read.decoded.warnings
        if not read.turns:
            self.damage += whatsapp.faults_as_text(found.path.name, read.text)

    def is_empty(self) -> bool:
        return not self.read.text.strip()

    def drafts(self, wing: Wing, source: Source | None, overruled: set[str]) -> list[Drawer]:
        if self.read.turns:
            return list(
                TurnFiler(wing, self.rules).drawers_of(self.run.mark_users_turns(self.read.turns))
            )
        text, chunks = self._words_to_store(overruled)
        fields = rooms_for(wing, self.found, text, self.rules)
        if self.stated_date or not self.is_memory:
            fields["occurred_at"] = self.stated_date or self.read.modified
        else:
            fields["occurred_at"], fields["importance"] = None, LASTING_IMPORTANCE
        passages = (Passage(chunk.text, chunk.locator | self.labels) for chunk in chunks)
        return drawers_of(passages, **fields)

    def erasure_marks(self) -> set[str]:
        """Also mark the masked form of each erased sentence, so that it does not come back."""
        marks = super().erasure_marks()
        if marks and (unmasked := self.read.decoded.text) != self.read.text:
            erased = [
                masked(unmasked[start:end])
                for start, end, words in sentence_spans(unmasked)
                if digest("sentence", words) in marks
            ]
            marks |= {digest("sentence", words) for words in sentences_of(*erased)}
        return marks

    def keep_original(self, source: Source) -> bool:
        is_markdown = self.kind == FILE and self.found.path.suffix.lower() in markdown.SUFFIXES
        if not (self.read.original and (self.kind == DOCUMENT or is_markdown)):
            return False
        originals.keep(source, BytesIO(self.read.original))
        return True

    def _words_to_store(self, overruled: set[str]) -> tuple[str, list[Chunk]]:
        """Return the text without what is not words, such as encoded pictures, and its chunks."""
        whole = self.read.text
        if self._words == self.read.decoded.text:
            return whole, self._chunk(whole)
        chunks = self._chunk(words := masked(self._words))
        earlier = self._chunk(whole) if overruled else []
        if would_escape(overruled, (each.text for each in earlier), (each.text for each in chunks)):
            return whole, earlier
        return words, chunks

    def _chunk(self, text: str) -> list[Chunk]:
        if self.is_memory:
            return chunk_in_windows(text, *window_sizes())
        return chunk_file(text, self.found.path.name)

    def _stated_date(self) -> datetime | None:
        """A memory file is dated only by its name, since the others are meant to last."""
        if (named := date_in_file_name(self.found)) or self.is_memory:
            return named
        return first_stated_date(notes.stated_dates(self.read.text)) or date_in_folders(self.found)

    def _beyond_plain_text(self) -> Iterator[str]:
        """Name what is done to this file and not to all, so that only its recipe changes."""
        if self.stated_date and not date_in_name(self.found.path.name):
            yield "dated"
        if self._words != self.read.decoded.text and not self.read.turns:
            yield "words only"
        yield from self.labels.values()

    def _labels_of_code(self) -> dict[str, str]:
        """Return the path that code is embedded with, and the role of a file that is not source."""
        is_source = self.found.path.suffix.lower() in code.SUFFIXES
        if self.is_memory or self.read.turns or not (is_source or skips.is_code(self.project)):
            return {}
        path = masked(path_text(self.found.path.relative_to(self.project.root)))
        role = role_of(path, self.read.text)
        labels = {locators.FILE: "" if self.is_prose else path, locators.ROLE: str(role or "")}
        return {name: value for name, value in labels.items() if value}

    def _skip_unwanted_json(self) -> None:
        """Skip a JSON file that is not a chat, unless it clearly belongs to a project."""
        is_log = self.found.path.suffix.lower() in (".jsonl", ".ndjson")
        is_wanted = (self.project.config or skips.is_code(self.project)) and not is_log
        if self.mode == Mode.CONVOS:
            raise Skipped(Reason.NOT_A_CHAT, "It is another kind of JSON, or is malformed.")
        if not (self.mode == Mode.PROJECT or is_wanted or self.earlier_kind == FILE):
            raise Skipped(Reason.DATA)

    def _read_as_transcript(self) -> ReadAsTranscript:
        if self._read_like:
            had_turns = self._read_like.kind == CONVERSATION
            return ReadAsTranscript.EXPECTED if had_turns else ReadAsTranscript.NEVER
        if self.mode == Mode.AUTO and self.earlier_kind == CONVERSATION:
            return ReadAsTranscript.EXPECTED
        if self.is_memory or self.mode == Mode.PROJECT:
            return ReadAsTranscript.NEVER
        if self.mode == Mode.CONVOS:
            return ReadAsTranscript.EXPECTED
        # In a repository, a dialogue is far more often a prompt or a fixture than a real chat.
        in_repository = self.found.project.checkout and self.run.survey.is_folder
        return ReadAsTranscript.NEVER if in_repository else ReadAsTranscript.IF_OBVIOUS

    def _room_rules(self) -> tuple[RoomRule, ...]:
        if self.read.turns:
            return self.found.project.config.rooms if self.found.project.config else ()
        return room_rules(self.found)


def detect_content(path: Path, chat_encoding: str) -> Content:
    """Tell chats, other JSON and text apart. Raise Skipped for a file that is not to be stored."""
    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES)
    is_packed = sample.startswith((files.ZIP_MAGIC, files.ZSTD_MAGIC))
    opening = sample.decode(decoding.unicode_encoding(sample[:256]) or "utf-8", errors="ignore")
    is_json = starts_as_json(opening) or path.suffix.lower() in files.JSON_SUFFIXES
    if formats.holds_chats(chats := files.ChatFile(path, encoding=chat_encoding)):
        if not sample.startswith(files.ZIP_MAGIC):
            check_size(path.stat().st_size, limits.CHAT_LOG_BYTES)
        return Content.CHATS
    if is_packed and chats.is_named_as_json:
        raise Skipped(Reason.NOT_A_CHAT, "It has no conversation. To mine other files, unpack it.")
    if is_packed:
        raise Skipped(Reason.BINARY)
    # This skips a large binary file before the whole of it is read.
    _decode(sample)
    if not opening.strip("\ufeff \t\r\n") and is_json:
        raise Skipped(Reason.EMPTY)
    if skips.is_export_companion(path):
        raise Skipped(
            Reason.NO_TURNS if path.name.startswith("conversations") else Reason.COMPANION
        )
    return Content.JSON if is_json else Content.TEXT


def read_text(path: Path, transcripts: ReadAsTranscript, encoding: str) -> TextContents:
    """Decode a file, mask its secrets, and split it into turns if it is a transcript."""
    check_size(path.stat().st_size, limits.TEXT_FILE_BYTES)
    data = path.read_bytes()
    modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    decoded = _decode(data, encoding)
    if skips.is_private_key(decoded.text):
        raise Skipped(Reason.SECRET)

    text = masked(decoded.text)
    turns, expected = None, transcripts == ReadAsTranscript.EXPECTED
    if expected or (
        transcripts == ReadAsTranscript.IF_OBVIOUS and path.suffix.lower() in transcript.SUFFIXES
    ):
        turns = transcript.read(text, date_in_name(path.name) or modified, expected=expected)
    return TextContents(
        sha256=hashlib.sha256(data).hexdigest(),
        modified=modified,
        original=data if text == decoded.text else None,
        text=text,
        decoded=decoded,
        turns=turns,
    )


def _decode(data: bytes, encoding: str = "") -> decoding.Decoded:
    try:
        return decoding.decode(data, encoding)
    except decoding.Binary:
        raise Skipped(Reason.BINARY) from None


def room_rules(found: FoundFile) -> tuple[RoomRule, ...]:
    """Return the rooms in palace.yaml or, without that file, one for this file's folder."""
    if found.project.config:
        return found.project.config.rooms
    return file_rooms.propose([found.relative], found.project.main.name)


def window_sizes() -> tuple[int, int]:
    return settings.PALACE_MEMORY_CHUNK_TOKENS, settings.PALACE_MEMORY_OVERLAP_TOKENS


def rooms_for(wing: Wing, found: FoundFile, text: str, rules: Sequence[RoomRule]) -> DrawerFields:
    """Route a file to its rooms, and return the drawer fields that file it there."""
    room, *further = (
        get_or_create_room(wing, rule.name, rule.description, rule.keywords)
        for rule in file_rooms.route(found.relative, text, rules)
    )
    return {"wing": wing, "room": room, "also_in": [each.name for each in further]}
