"""`palace import eventmem`: each event becomes a note, linked to the event that superseded it."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from memories.drawers.store import revise
from memories.errors import Unreadable
from memories.models import DEFAULT_ROOM, Drawer, Kind, Origin, Source, Status, Wing
from memories.models.drawers import USUAL_IMPORTANCE, Tag
from memories.text.masking import masked_object
from memories.text.storable import checked_name, digest, path_text
from memories.wings.projects import wing_of_folder
from palace.imports.eventmem import files
from palace.imports.eventmem.files import Event
from palace.imports.importer import Importer
from palace.imports.items import (
    IMPORT_REASON,
    Item,
    SourceFile,
    clean_name,
    clean_text,
    revised_in_palace,
    usable_id,
)
from palace.imports.report import Category, Verdict

FORMAT = "eventmem"
TAGS = {"decision": [Tag.DECISION], "fix": [Tag.PROBLEM]}
SALIENCE = {"low": 0.3, "medium": USUAL_IMPORTANCE, "high": 0.8}
_PLACE_IN_A_FILE = re.compile(r"#.*|:L?\d+(?:-L?\d+)?$")


class EventmemImporter(Importer):
    def __init__(
        self, folder: Path, *, wing: str = "", dry_run: bool = False, even_erased: bool = False
    ) -> None:
        super().__init__(dry_run=dry_run, even_erased=even_erased)
        self.folder, self.wing = files.find_folder(folder), wing and checked_name(wing)
        self.project = self.folder.parent if self.folder.name == files.FOLDER else self.folder
        self.events: dict[str, tuple[Event, files.EventFile]] = {}

    def work(self) -> Iterator[int]:
        self.report.read.append(path_text(self.folder))
        archived = files.read_archived_ids(self.folder)
        self._read_events()
        for id in sorted(archived - self.events.keys()):
            self.report.leave_out(id, "in the archive's index, but in no file that could be read")
        self.total = len(self.events)
        yield 0
        if not self.events:
            return

        with self.writing():
            self.wing = self.wing or wing_of_folder(self.project).name
        items = dict(self._build_items(archived))
        yield from self.store(items.values())
        with self.writing():
            self._link_successors(items)
        yield from self.compare(items.values())

    def _read_events(self) -> None:
        notes = self.report.notes
        for file in files.read_event_files(self.folder, self.report):
            try:
                event = files.read_event(file.data)
            except Unreadable as error:
                self.report.leave_out(
                    clean_text(f"{file.path}: {error}"), "unreadable", Category.EVENTS
                )
                continue
            first, first_file = self.events.setdefault(event.id, (event, file))
            if first != event:
                cause = "other versions of an event that is imported"
                self.report.leave_out(f"{file.path} (see {first_file.path})", cause)
            elif first is event:
                if event.damage:
                    notes["Imported, but damaged"].append(f"{file.path}: {event.damage}")
                if not event.occurred_at:
                    notes["Imported without a date, because the id is not a time"].append(file.path)

    def _build_items(self, archived: set[str]) -> Iterator[tuple[str, Item]]:
        taken = self._ids_of_other_projects()
        for id, (event, file) in self.events.items():
            item = _event_to_item(
                event,
                id=f"{id}~{digest(self.wing.casefold())[:6]}" if id in taken else id,
                path=file.path,
                wing=self.wing,
                project=self.project,
                is_archived=file.is_packed or id in archived,
            )
            if id in taken:
                self.report.notes["Given a new id, because another wing uses it"].append(item.uid)
            self.report.missing.update(item.fields["locator"].get("missing_anchors", ()))
            yield id, item

    def _ids_of_other_projects(self) -> set[str]:
        """Return the ids that another wing uses for a different event. An id is only a time."""
        own = Wing.objects.named(self.wing)
        others = Drawer.objects.filter(uid__in=self.events).exclude(source__wing=own or 0)
        first = Drawer.history.filter(id__in=others.values("pk"), revision=1)
        return {
            id
            for id, text in first.values_list("uid", "text")
            if not text.startswith(clean_text(self.events[id][0].intent))
        }

    def _link_successors(self, items: dict[str, Item]) -> None:
        """Link each superseded event to its successor. It held until that successor began."""
        successors = {
            id: event.superseded_by
            for id, (event, _) in self.events.items()
            if event.superseded_by and items[id].uid not in self.item_store.left_out
        }
        uids = {id: items[id].uid for pair in successors.items() for id in pair if id in items}
        stored = Drawer.objects.defer("text").in_bulk(uids.values(), field_name="uid")
        revised = revised_in_palace([drawer.pk for drawer in stored.values()])
        for id, next_id in successors.items():
            old, new = stored[uids[id]], stored.get(uids.get(next_id, ""))
            if not new or _is_in_cycle(id, successors):
                cause = "links in a circle" if new else "links to an event that is not there"
                self.report.leave_out(f"{uids[id]} → {clean_text(next_id)}", cause, Category.LINKS)
                continue
            if old.superseded_by_id != new.pk and old.pk in revised:
                self.report.record_verdict(Category.LINKS, old.uid, Verdict.REVISED)
                continue
            if old.superseded_by_id != new.pk:
                until = new.occurred_at if old.status == Status.SUPERSEDED else None
                revise([old.pk], reason=IMPORT_REASON, superseded_by=new, held_until=until)
                self.report.added[Category.LINKS] += 1
            self.report.record_verdict(Category.LINKS, old.uid, Verdict.SAME)


def _event_to_item(
    event: Event, *, id: str, path: str, wing: str, project: Path, is_archived: bool
) -> Item:
    """An event is an agent's account of its work, so it becomes a note by the assistant."""
    metadata = {"kind": event.kind, "status": event.status, "superseded_by": event.superseded_by}
    locator = {"event": _clean_metadata(metadata | event.rest)}
    if missing := _find_missing_anchors(locator["event"].get("anchors"), project):
        locator["missing_anchors"] = missing
    return Item(
        category=Category.EVENTS,
        id=id,
        text=event.text,
        wing=wing,
        room=clean_name(event.kind, DEFAULT_ROOM),
        file=SourceFile(
            key=f"{FORMAT}:{usable_id(id)}",
            path=clean_text(path),
            kind=Source.Kind.DOCUMENT,
            format=FORMAT,
        ),
        state={
            "status": _choose_status(event, is_archived),
            "importance": _salience_to_importance(event.rest.get("salience_prior")),
        },
        version=json.dumps(locator["event"], sort_keys=True),
        fields={
            "kind": Kind.NOTE,
            "origin": Origin.ASSISTANT,
            "tags": TAGS.get(event.kind.lower(), []),
            "occurred_at": event.occurred_at,
            "locator": locator,
        },
    )


def _choose_status(event: Event, is_archived: bool) -> Status:
    if event.status == "superseded":
        return Status.SUPERSEDED
    return Status.ARCHIVED if is_archived or event.status == "abandoned" else Status.ACTIVE


def _salience_to_importance(salience: Any) -> float:
    with suppress(TypeError, ValueError):
        if 0 <= (share := float(salience)) <= 1:
            return share
    return SALIENCE.get(str(salience).lower(), USUAL_IMPORTANCE)


def _clean_metadata(value: Any, label: str = "") -> Any:
    """Mask the secrets in front matter, and drop its empty values."""
    if isinstance(value, dict):
        pairs = (
            (clean_text(str(name)), _clean_metadata(inner, str(name)))
            for name, inner in value.items()
        )
        return {name: inner for name, inner in pairs if inner}
    if isinstance(value, list):
        return list(filter(None, map(_clean_metadata, value)))
    return clean_text(masked_object("", label, value or ""))


def _find_missing_anchors(anchors: Any, project: Path) -> list[str]:
    """Return the files and dialogues that an event points at and that no longer exist."""
    missing = []
    for group in ("files", "dialog") if isinstance(anchors, dict) else ():
        given = anchors.get(group, [])
        for pointer in given if isinstance(given, list) else [given]:
            forms = {str(pointer), _PLACE_IN_A_FILE.sub("", str(pointer))}
            if not any(os.path.exists(project / os.path.expanduser(form)) for form in forms):
                missing.append(str(pointer))
    return missing


def _is_in_cycle(start: str, successors: dict[str, str]) -> bool:
    seen, id = set(), start
    while id in successors and id not in seen:
        seen.add(id)
        id = successors[id]
    return id == start
