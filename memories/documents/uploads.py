"""Storing a document that was uploaded through the API or the console."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import IO, Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memories import limits
from memories.callers import Caller
from memories.changes import new_uid
from memories.chunking.sentences import sentences_of
from memories.db import audit, originals, tombstones
from memories.db.locks import lock_until_commit
from memories.documents import contents, media
from memories.documents.contents import Contents
from memories.documents.earlier_readings import overruled_in, would_escape
from memories.documents.parser import Parser
from memories.drawers import versions
from memories.drawers.turns import TurnFiler, as_sent_by
from memories.errors import Conflict, Erased, Unreadable
from memories.models import DEFAULT_ROOM, Drawer, Room, Source, Wing
from memories.readers import decoding, notes
from memories.readers.chats import transcript
from memories.readers.chats.people import whatsapp
from memories.readers.documents.formats import format_of
from memories.text.dates import date_in_name, first_stated_date
from memories.text.masking import masked
from memories.text.secrets import is_secret_file
from memories.text.storable import derived_name, digest
from memories.wings.manage import get_or_create_room, wing_for_writing

KEYS_SHOWN = 10


@dataclass(frozen=True, kw_only=True)
class Upload:
    """A file that was sent, and what its sender asked for."""

    path: Path  # a temporary copy
    name: str
    sha256: str
    key: str
    replace: bool
    room: str
    scope: dict[str, str]  # the persona and the world
    occurred_at: datetime | None
    even_erased: bool

    def replaces(self, source: Source) -> bool:
        if self.key:
            return source.own_key == self.key
        return source.content_hash == self.sha256 or self.replace


def store_document(caller: Caller, wing: str, upload: Upload) -> dict[str, Any]:
    name, key, scope, sha256 = upload.name, upload.key, upload.scope, upload.sha256
    read = _read_upload(upload.path, name, sha256)
    read = replace(read, turns=read.turns and [as_sent_by(caller, turn) for turn in read.turns])
    with transaction.atomic(), upload.path.open("rb") as file:
        home = wing_for_writing(caller, wing)
        lock_until_commit(f"upload {home.pk} {key or name}")
        namesakes = [] if key else lock_sources(uploads_in(home, scope).filter(title=name))
        source = _find_same_upload(namesakes, sha256, replace=upload.replace) or _upload_with_key(
            home, scope, key or _unused_key(home, scope, name)
        )
        is_new = not source.pk
        if upload.even_erased:
            tombstones.unmark(source.key, sha256, home)
        else:
            _keep_erased_words_out(source, namesakes, read, sha256)
        if is_new:
            tombstones.inherit_marks(source.key, "", home, sha256)
        date = upload.occurred_at or read.taken_at or date_in_name(name) or timezone.now()
        source.title = name
        room = get_or_create_room(home, upload.room or DEFAULT_ROOM)
        stored = _store(source, read, file, sha256, room=room, occurred_at=date)
    if is_new and namesakes:
        stored["notes"].append(
            f"The wing has another file called {name}. Both are kept, this one as {source.own_key}."
        )
    return stored


def safe_name(given: str) -> str:
    """Return the name without folders or secrets."""
    path = PurePosixPath(masked(given).replace("\\", "/"))
    return derived_name(path.stem, "file") + derived_name(path.suffix[:16], "")


def _read_upload(path: Path, name: str, sha256: str) -> Contents:
    if is_secret_file(name):
        raise Unreadable("Its name suggests that it holds secrets, so Palace does not store it.")
    if not (length := path.stat().st_size):
        raise Unreadable("It is empty.")
    if format := format_of(path, name):
        contents.check_size(length, format.most_bytes)
        with Parser() as parser:
            read = contents.parse(parser, path, name, format, sha256)
    else:
        contents.check_size(length, limits.TEXT_FILE_BYTES)
        try:
            decoded = decoding.decode(path.read_bytes())
        except decoding.Binary:
            raise Unreadable(
                "It is not a document, picture, recording or chat export that Palace reads."
            ) from None
        read = _read_text(decoded, name)
    if not read.passages:
        raise Unreadable("It has no text in it.")
    return read


def _read_text(decoded: decoding.Decoded, name: str) -> Contents:
    whole = masked(decoded.text)
    may_be_a_chat = PurePosixPath(name).suffix.lower() in transcript.SUFFIXES
    return Contents(
        "text",
        contents.text_passages(masked(notes.words_of(decoded.text)), name),
        taken_at=date_in_name(name) or first_stated_date(notes.stated_dates(decoded.text)),
        damage=decoded.warnings + whatsapp.faults_as_text(name, whole),
        turns=transcript.read(whole, None, expected=False) if may_be_a_chat else None,
        hides_secrets=whole != decoded.text,
        as_plain_text=partial(contents.text_passages, whole, name),
    )


def uploads_in(wing: Wing, scope: dict[str, str]) -> QuerySet[Source]:
    return wing.sources.filter(key__startswith=Source.UPLOADED, archived_at=None, **scope)


def _find_same_upload(namesakes: list[Source], sha256: str, *, replace: bool) -> Source | None:
    """Return the upload of this name that has the same bytes, or the one to replace."""
    for namesake in namesakes:
        if namesake.content_hash == sha256:
            return namesake
    if replace and len(namesakes) > 1:
        keys = ", ".join(sorted(each.own_key for each in namesakes)[:KEYS_SHOWN])
        raise Conflict(
            f"The wing has several files called {namesakes[0].title}, so none was replaced. Send "
            f"it with the `key` of one of them: {keys}."
        )
    return namesakes[0] if replace and namesakes else None


def _unused_key(wing: Wing, scope: dict[str, str], name: str) -> str:
    """Return the name, numbered like `invoice (2).txt` if it is taken."""
    path = PurePosixPath(name)
    alike = uploads_in(wing, scope).filter(key__contains=f"/{path.stem}").only("key")
    taken = {each.own_key for each in alike}
    numbered = (f"{path.stem} ({number}){path.suffix}" for number in count(2))
    return next(key for key in chain([name], numbered) if key not in taken)


def _keep_erased_words_out(
    source: Source, namesakes: list[Source], read: Contents, sha256: str
) -> None:
    """Refuse an erased file, and apply an upload's erasures to an edited copy of it.

    A file counts as a copy if it has the upload's name and half of its sentences come from there.
    """
    if tombstones.is_erased(source.key, sha256, source.wing):
        raise Erased(
            "This file was erased from the wing. The owner can send it with `even_erased`."
        )
    for namesake in [] if source.pk else namesakes:
        if marks := tombstones.marks_in(namesake.key):
            sentences = sentences_of(*(each.text for each in read.passages_respecting(marks)))
            erased = {each for each in sentences if digest("sentence", each) in marks}
            kept = sentences & sentences_of(*namesake.drawers.values_list("text", flat=True))
            if erased and 2 * len(erased | kept) >= len(sentences):
                tombstones.copy_marks({namesake.key: source.key})


def _upload_with_key(wing: Wing, scope: dict[str, str], key: str) -> Source:
    """Return the upload with this key, or a new unsaved one.

    The stored key also has a random part, because tombstones apply to a key in every wing.
    """
    locked = lock_sources(uploads_in(wing, scope).filter(key__endswith=f"/{key}"))
    source, *others = [each for each in locked if each.own_key == key] or [
        Source(wing=wing, key=f"{Source.UPLOADED}{new_uid()}/{key}", **scope)
    ]
    for other in others:
        _archive_duplicate(other, source)
    return source


def lock_sources(sources: QuerySet[Source]) -> list[Source]:
    return list(sources.order_by("-pk").select_for_update(no_key=True))


def _archive_duplicate(namesake: Source, source: Source) -> None:
    """Archive a second upload with the same key, which merging two wings can leave behind."""
    tombstones.copy_marks({namesake.key: source.key})
    originals.drop(namesake)
    versions.archive(namesake, reason="A new version was uploaded")


def _turn_drafts(read: Contents, room: Room, date: datetime, overruled: set[str]) -> list[Drawer]:
    """Return a transcript's turns, unless its plain text has words that were overruled."""
    if not read.turns:
        return []
    filer = TurnFiler(room.wing, (), room="" if room.name == DEFAULT_ROOM else room.name)
    drafts = list(filer.drawers_of(replace(turn, time=turn.time or date) for turn in read.turns))
    plain = (each.text for each in read.as_plain_text())
    return [] if would_escape(overruled, plain, (each.text for each in drafts)) else drafts


def _store(
    source: Source,
    read: Contents,
    file: IO[bytes],
    sha256: str,
    *,
    room: Room,
    occurred_at: datetime,
) -> dict[str, Any]:
    is_new, is_same = not source.pk, source.content_hash == sha256
    marks = tombstones.marks_in(source.key)
    overruled = overruled_in(source.key, source)
    drafts = contents.drafts_for_version(
        source, read, overruled, wing=source.wing, room=room, occurred_at=occurred_at
    )
    source.kind, source.format, source.content_hash = Source.Kind.DOCUMENT, read.format, sha256
    if turns := _turn_drafts(read, room, occurred_at, overruled):
        drafts, source.kind, source.format = turns, Source.Kind.CONVERSATION, transcript.FORMAT
    if marks or turns or not read.may_be_kept:
        originals.drop(source)
    else:
        originals.keep(source, file)
    source.save()
    audit.note(source)
    not_erased = list(tombstones.drop_erased(drafts, marks)) if marks else drafts
    changes = versions.apply_version(source, not_erased, refile=False, only_grows=False)
    media.set_media(source, read.media)
    remarks = [f"Kept, except that {fault}." for fault in read.damage]
    if marks or read.has_secrets:
        remarks.append("It holds secrets or erased words, so no original is kept.")
    return {
        "source": source,
        "outcome": "new" if is_new else "unchanged" if is_same else "changed",
        "added": changes.added,
        "superseded": changes.retired,
        "masked": changes.masked,
        "job": source.jobs.open().first(),
        "notes": remarks,
    }
