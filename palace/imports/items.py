"""Items, which importers make from the original's records, and storing them as drawers."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path, PurePath, PureWindowsPath
from typing import Any

from django.conf import settings
from simple_history.utils import bulk_create_with_history

from memories import limits
from memories.callers import COMMAND_LINE
from memories.db import audit, tombstones
from memories.db.ids import is_foreign
from memories.drawers.store import BATCH, revise, store
from memories.errors import InvalidInput
from memories.exclusions import Exclusions
from memories.models import Drawer, Kind, Room, Source, Status, Tombstone, Wing
from memories.paths import posix_path
from memories.text.dates import parse_moment
from memories.text.masking import masked
from memories.text.storable import derived_name, digest, storable
from memories.wings.manage import get_or_create_room, wing_for_writing
from palace.imports.report import ERASED, Category, Report

# The reason of every revision that an import writes. Later imports match it, so never reword it.
IMPORT_REASON = "Imported from another memory system"


@dataclass(frozen=True, kw_only=True)
class SourceFile:
    """The file that an item came from, which becomes a Source."""

    key: str
    path: str
    kind: str
    format: str
    missing: bool = False

    @property
    def title(self) -> str:
        return PureWindowsPath(self.path).name  # splits at both / and \


@dataclass(kw_only=True)
class Item:
    """One record of the original, which becomes one drawer."""

    category: Category
    id: str
    text: str  # as the original has it
    wing: str
    room: str
    wing_kind: str = Wing.Kind.PROJECT
    file: SourceFile | None = None
    # The drawer's fields. A later import updates `state`; it sets `fields` only on a new drawer.
    state: dict[str, Any] = field(default_factory=lambda: {"status": Status.ACTIVE})
    fields: dict[str, Any] = field(default_factory=dict)
    version: str = ""  # anything else whose change should cause an update
    follows_moves: bool = False  # whether to follow the original to another wing or room

    @cached_property
    def uid(self) -> str:
        return usable_id(self.id)

    @cached_property
    def stored_text(self) -> str:
        return clean_text(self.text)

    @property
    def fingerprint(self) -> str:
        """A hash by which a later import tells whether the original has changed this item."""
        place = (self.wing, self.room) if self.follows_moves else ()
        state = map(str, self.state.values())
        return digest(self.uid, self.stored_text, self.version, *state, *place)


class ItemStore:
    """Adds new items as drawers, and updates the drawers whose items have changed."""

    def __init__(self, report: Report, *, even_erased: bool) -> None:
        self.report, self.even_erased = report, even_erased
        self.left_out: set[str] = set()
        self.wing = cache(self._get_wing)
        self.room = cache(get_or_create_room)
        self._sources: dict[tuple[int, str], Source] = {}
        self._is_excluded = cache(Exclusions(settings.PALACE_SHARED_FOLDER).has_folder)

    def add(self, items: Sequence[Item]) -> list[Drawer]:
        """Store a batch of items, and return the new drawers. Call this in a transaction."""
        stored = Drawer.objects.filter(uid__in=[item.uid for item in items]).select_related("wing")
        known = {each.uid: each for each in stored.only("uid", "mined_hash", "wing__name")}
        self.report.wings |= {each.wing.name: each.wing_id for each in known.values()}
        new = self._drop_unwanted([item for item in items if item.uid not in known])
        self._update_sources([*new, *(item for item in items if item.uid in known)], known)

        drawers = [self._build_drawer(item) for item in new]
        store(drawers, reason=IMPORT_REASON)
        self.report.added.update(item.category for item in new)
        changed = [i for i in items if i.uid in known and known[i.uid].mined_hash != i.fingerprint]
        revised = revised_in_palace([known[item.uid].pk for item in changed])
        for item in changed:
            if known[item.uid].pk in revised:
                self.report.notes["Changed on both sides, so Palace's version is kept"].append(
                    item.uid
                )
        for item in self._drop_unwanted([i for i in changed if known[i.uid].pk not in revised]):
            self._update(known[item.uid], item)
        return drawers

    def erased_among(self, ids: Iterable[str]) -> set[str]:
        return set() if self.even_erased else tombstones.erased_ids(ids)

    def _drop_unwanted(self, items: list[Item]) -> list[Item]:
        """Leave out and report the items that are erased, empty, or from an excluded folder."""
        erased = self._find_items_with_erased_words(items)
        erased |= self.erased_among(item.uid for item in items)
        allowed = []
        for item in items:
            if item.uid in erased:
                cause = ERASED
            elif not item.stored_text.strip():
                cause = "without any text"
            elif item.file and self._is_excluded(Path(posix_path(item.file.path)).parent):
                cause = "from a folder that `palace exclude` names"
            else:
                allowed.append(item)
                if item.uid != item.id:
                    self.report.notes[
                        "Given a new id, because Palace cannot use the original id"
                    ].append(f"{item.uid}: {item.stored_text[:60]}")
                continue
            self.left_out.add(item.uid)
            self.report.leave_out(item.uid, cause, item.category)
        return allowed

    def _find_items_with_erased_words(self, items: list[Item]) -> set[str]:
        """Return the ids of chunks whose file, or some of whose words, were erased from Palace."""
        paths = {i.uid: i.file.path for i in items if i.file and i.fields["kind"] == Kind.PASSAGE}
        if self.even_erased or not (paths and Tombstone.objects.exists()):
            return set()
        gone, marks_in = tombstones.erased_paths(set(paths.values())), cache(tombstones.marks_in)
        return {
            item.uid
            for item in items
            if (path := paths.get(item.uid))
            if path in gone
            or (
                marks_in(path)
                and tombstones.drop_erased_text(item.stored_text, marks_in(path))
                != item.stored_text
            )
        }

    def _update_sources(self, items: list[Item], known: dict[str, Drawer]) -> None:
        """Create the sources of new drawers, and update where each known source's file is."""
        files = {item.file.key: item.file for item in items if item.file}
        self.report.missing.update(file.path for file in files.values() if file.missing)
        wanted = {
            (self.wing(item.wing, item.wing_kind).pk, item.file.key): item.file
            for item in items
            if item.file and item.uid not in known
        }
        self._sources = {(s.wing_id, s.key): s for s in Source.objects.filter(key__in=files)}
        for place, source in self._sources.items():
            _refresh_source(source, files[source.key], has_new_drawers=place in wanted)
        fresh = {
            place: Source(wing_id=place[0], title=file.title, **asdict(file))
            for place, file in wanted.items()
            if place not in self._sources
        }
        bulk_create_with_history(
            list(fresh.values()), Source, BATCH, default_change_reason=IMPORT_REASON
        )
        audit.note(*fresh.values())
        self._sources |= fresh

    def _build_drawer(self, item: Item) -> Drawer:
        room = self._get_room(item)
        for name in item.fields.get("also_in", ()):
            self.room(room.wing, name)
        return Drawer(
            uid=item.uid,
            text=item.stored_text,
            wing_id=room.wing_id,
            room=room,
            source=self._sources[room.wing_id, item.file.key] if item.file else None,
            mined_hash=item.fingerprint,
            **item.state,
            **item.fields,
        )

    def _update(self, drawer: Drawer, item: Item) -> None:
        changes = {"text": item.stored_text, "locator": item.fields["locator"], **item.state}
        if item.follows_moves:
            room = self._get_room(item)
            changes |= {"wing_id": room.wing_id, "room_id": room.pk}
        unlinked = {"superseded_by": None, "held_until": None}
        revise(
            [drawer.pk], reason=IMPORT_REASON, mined_hash=item.fingerprint, **unlinked, **changes
        )
        self.report.updated[item.category] += 1

    def _get_room(self, item: Item) -> Room:
        return self.room(self.wing(item.wing, item.wing_kind), item.room)

    def _get_wing(self, name: str, kind: str) -> Wing:
        wing = wing_for_writing(COMMAND_LINE, name, kind)
        self.report.wings[wing.name] = wing.pk
        return wing


def usable_id(id: str) -> str:
    """Return the id, or a substitute if it cannot go in a URL or looks like an id of Palace's."""
    fits = 0 < len(id) <= limits.KEY_CHARACTERS and id.isprintable() and "/" not in id
    is_usable = fits and id == clean_text(id).strip() and is_foreign(id)
    return id if is_usable else substitute_id(id)


def substitute_id(id: str) -> str:
    return f"imported_{digest(id)}"


def clean_text(text: str) -> str:
    """Return text as Palace stores it: without unstorable characters, and with secrets masked."""
    return masked(storable(text))


def clean_name(value: object, fallback: str) -> str:
    return derived_name(masked(str(value or "")), fallback)


def parse_first_date(*values: object) -> datetime | None:
    """Return the first of these values that is a valid date, if any is."""
    for value in filter(None, values):
        with suppress(InvalidInput):
            return parse_moment(str(value))
    return None


def _is_missing_file(pointer: str) -> bool:
    """Only an absolute path can be missing. Anything else is a label, such as `meeting-notes`."""
    is_path = PurePath(pointer).is_absolute() or PureWindowsPath(pointer).is_absolute()
    return is_path and not os.path.exists(pointer)


def locator_for_file(pointer: str) -> dict[str, Any]:
    """Return the locator for a note that names a file but is not a passage of that file."""
    if not pointer:
        return {}
    return {"file": clean_text(pointer)} | ({"missing": True} if _is_missing_file(pointer) else {})


def revised_in_palace(drawer_ids: Collection[int]) -> set[int]:
    """Return the drawers that something other than an import has revised."""
    others = Drawer.history.filter(id__in=drawer_ids, revision__gt=1)
    return set(others.exclude(history_change_reason=IMPORT_REASON).values_list("id", flat=True))


def _refresh_source(source: Source, file: SourceFile, *, has_new_drawers: bool) -> None:
    is_outdated = (source.path, source.missing) != (file.path, file.missing)
    if has_new_drawers if source.archived_at else is_outdated:
        source.path, source.missing, source.archived_at = file.path, file.missing, None
        source.save()
        audit.note(source)
