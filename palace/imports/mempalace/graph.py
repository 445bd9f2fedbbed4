"""Importing MemPalace's entities, facts and tunnels."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from django.utils import timezone

from knowledge import conflicts
from knowledge.entities import WingEntities
from knowledge.models import Entity, Fact, Tunnel, predicate_key
from knowledge.tunnels import find_duplicate_tunnel
from memories import limits
from memories.db import audit
from memories.db.ids import whole_id
from memories.db.locks import lock_until_commit
from memories.errors import InvalidInput, Unreadable
from memories.models import (
    DEFAULT_ROOM,
    REAL_WORLD,
    Drawer,
    Evidence,
    Kind,
    Origin,
    Room,
    Status,
    Wing,
)
from memories.text.dates import parse_moment, parse_period
from memories.text.masking import masked_object
from memories.wings.manage import get_or_create_room
from palace.imports.importer import compare_text
from palace.imports.items import (
    Item,
    ItemStore,
    clean_name,
    clean_text,
    locator_for_file,
    parse_first_date,
    substitute_id,
    usable_id,
)
from palace.imports.mempalace.home import list_tables, open_copy, read_json, report_damage_in
from palace.imports.report import ERASED, Category, Report, Verdict

Record = dict[str, Any]


@dataclass(frozen=True)
class GraphEntity:
    """An entity, as MemPalace's graph has it."""

    name: str
    type: str = ""


@dataclass(kw_only=True)
class Triple(Item):
    """An item that becomes a fact."""

    subject: GraphEntity
    predicate: str
    object: GraphEntity
    confidence: float
    evidence_id: str  # the drawer that the fact cites, if any

    @cached_property
    def uid(self) -> str:
        """MemPalace's id spells out the fact, so a fact that holds a secret needs another id."""
        return usable_id(self.id) if self.stored_text == self.text else substitute_id(self.id)

    @cached_property
    def object_name(self) -> str:
        return clean_text(masked_object(self.subject.name, self.predicate, self.object.name))

    @cached_property
    def stored_text(self) -> str:
        return clean_text(self.text.removesuffix(self.object.name) + self.object_name)


@dataclass
class Graph:
    entities: dict[str, GraphEntity] = field(default_factory=dict)
    triples: dict[str, Record] = field(default_factory=dict)

    def entities_without_facts(self) -> dict[str, GraphEntity]:
        ends = {row[end] for row in self.triples.values() for end in ("subject", "object")}
        return {id: entity for id, entity in self.entities.items() if id not in ends}


def read_graph(paths: Iterable[Path], report: Report) -> Graph:
    """Read and merge graphs. A home has two if its server ran both with and without --palace."""
    graph = Graph()
    for path in paths:
        with open_copy(path, ["entities", "triples"]) as database, report_damage_in(path):
            if not list_tables(database):
                report.leave_out(
                    str(path), "an empty graph; if it was copied, copy its -wal file too"
                )
                continue
            report.read.append(str(path))
            for row in _fetch_records(database, "SELECT id, name, * FROM entities"):
                type = "" if row.get("type") == "unknown" else clean_name(row.get("type"), "")
                graph.entities.setdefault(
                    row["id"], GraphEntity(str(row["name"] or row["id"]), type)
                )
                if row.get("properties") not in (None, "", "{}"):
                    report.leave_out(
                        clean_text(str(row["name"])), "the properties of these entities"
                    )
            for row in _fetch_records(
                database, "SELECT id, subject, predicate, object, * FROM triples"
            ):
                graph.triples.setdefault(str(row["id"]), row)
    return graph


def build_triples(graph: Graph, wing: str, report: Report) -> Iterator[Triple]:
    starts: dict[tuple[str, str], list[datetime]] = defaultdict(list)
    for row in graph.triples.values():
        if start := parse_first_date(row.get("valid_from")):
            starts[row["subject"], row["predicate"]].append(start)
    for id, row in graph.triples.items():
        try:
            yield _build_triple(id, row, graph, wing, starts[row["subject"], row["predicate"]])
        except InvalidInput as error:
            statement = clean_text(f"{row['subject']} {row['predicate']} {row['object']}")[:200]
            report.leave_out(f"{statement}: {error}", "facts that cannot be stored", Category.FACTS)


def create_facts(drawers: Sequence[Drawer], triples: Mapping[str, Triple], report: Report) -> None:
    """Create the facts and evidence for a batch of new drawers, which are all in one wing."""
    enter = cache(WingEntities(drawers[0].wing_id, REAL_WORLD, "").enter)
    facts, links = [], []
    for drawer in drawers:
        triple = triples[drawer.uid]
        facts.append(
            Fact(
                drawer=drawer,
                subject=enter(clean_text(triple.subject.name), triple.subject.type),
                predicate=triple.predicate,
                predicate_key=predicate_key(triple.predicate),
                object=enter(triple.object_name, triple.object.type),
                confidence=triple.confidence,
            )
        )
        if triple.evidence_id and (cited := _find_citable_drawer(triple.evidence_id)):
            links.append(
                Evidence(drawer=drawer, cited=cited, revision=cited.revision, from_revision=1)
            )
        elif triple.evidence_id:
            report.notes["Facts whose evidence is gone or is out of date"].append(drawer.uid)
    Fact.objects.bulk_create(facts)
    Evidence.objects.bulk_create(link for link in links if link.cited != link.drawer)
    conflicts.reconcile([drawer.pk for drawer in drawers])


def create_entities(entities: Mapping[str, GraphEntity], wing: str, item_store: ItemStore) -> None:
    """Create the entities that no fact names."""
    report = item_store.report
    for id, entity in entities.items():
        uid = substitute_id(f"entity {id}")
        name = clean_text(entity.name)[: limits.ENTITY_CHARACTERS]
        if not Entity.objects.filter(uid=uid).exists():
            if item_store.erased_among([uid]):
                report.leave_out(uid, ERASED, Category.ENTITIES)
                continue
            register = WingEntities(item_store.wing(wing, Wing.Kind.PROJECT).pk, REAL_WORLD, "")
            if not register.entities.called(name).exists():
                register.entities.filter(pk=register.enter(name, entity.type).pk).update(uid=uid)
                report.added[Category.ENTITIES] += 1
        report.record_verdict(Category.ENTITIES, uid, compare_text(entity.name, name))


def read_tunnels(path: Path) -> list[dict[str, Any]]:
    records = read_json(path)
    if not isinstance(records, list) or not all(isinstance(each, dict) for each in records):
        raise Unreadable(f"{path} holds no list of tunnels. Fix it, or move it away.")
    return records


def import_tunnel(record: dict[str, Any], item_store: ItemStore) -> None:
    """Create a tunnel unless Palace has it, or erased it. Call this in a transaction."""
    lock_until_commit("tunnels")
    report, label = item_store.report, str(record.get("label") or "")
    uid = usable_id(str(record.get("id") or (record.get("source"), record.get("target"))))
    if record.get("kind", "explicit") != "explicit":
        report.leave_out(uid, "tunnels that MemPalace derived by itself")
        return
    if not (tunnel := Tunnel.objects.filter(uid=uid).first()):
        if item_store.erased_among([uid]):
            report.leave_out(uid, ERASED, Category.TUNNELS)
            return
        try:
            draft = _build_tunnel(uid, record)
        except InvalidInput as error:
            report.leave_out(f"{uid}: {error}", "tunnels that lead nowhere", Category.TUNNELS)
            return
        if not (tunnel := find_duplicate_tunnel(draft)):
            tunnel = draft
            tunnel.save()
            audit.note(tunnel)
            report.added[Category.TUNNELS] += 1
    is_same = tunnel.label == clean_text(label)
    report.record_verdict(
        Category.TUNNELS, uid, compare_text(label, tunnel.label) if is_same else Verdict.REVISED
    )


def _fetch_records(database: sqlite3.Connection, query: str) -> Iterator[Record]:
    """Return rows as dicts, since older versions of MemPalace have fewer columns."""
    return map(dict, database.execute(query))


def _build_triple(id: str, row: Record, graph: Graph, wing: str, starts: list[datetime]) -> Triple:
    subject, object = (
        graph.entities.get(row[end]) or GraphEntity(str(row[end] or ""))
        for end in ("subject", "object")
    )
    predicate = str(row["predicate"] or "")
    for part in (subject.name, predicate, object.name):
        if not clean_text(part).strip() or len(part) > limits.ENTITY_CHARACTERS:
            raise InvalidInput(f"Each part needs 1 to {limits.ENTITY_CHARACTERS} characters.")
    start = parse_moment(str(row["valid_from"])) if row.get("valid_from") else None
    end = _choose_end(str(row["valid_to"]), start, starts) if row.get("valid_to") else None
    if start and end and end <= start:
        raise InvalidInput("It ends no later than it starts, so it never held.")

    text = f"{subject.name} {predicate.replace('_', ' ')} {object.name}"
    evidence_id, confidence = str(row.get("source_drawer_id") or ""), row.get("confidence")
    pointers = {"drawer": evidence_id, "closet": str(row.get("source_closet") or "")}
    # SQLite's own clock wrote this, in UTC.
    extracted_at = parse_first_date(f"{row.get('extracted_at')}Z", row.get("extracted_at"))
    return Triple(
        category=Category.FACTS,
        id=id,
        text=text,
        wing=wing,
        room=DEFAULT_ROOM,
        state={"status": Status.ACTIVE, "valid_from": start, "valid_to": end},
        fields={
            "kind": Kind.FACT,
            "origin": Origin.ASSISTANT,
            "occurred_at": extracted_at,
            "locator": locator_for_file(str(row.get("source_file") or ""))
            | {name: clean_text(pointer) for name, pointer in pointers.items() if pointer},
            **({"created_at": extracted_at} if extracted_at else {}),
        },
        subject=subject,
        predicate=clean_text(predicate),
        object=object,
        confidence=min(max(confidence, 0), 1) if isinstance(confidence, int | float) else 1,
        evidence_id=evidence_id,
    )


def _choose_end(given: str, start: datetime | None, other_starts: list[datetime]) -> datetime:
    """Convert MemPalace's end date, which includes the whole day, to the moment the fact ends.

    If the next value begins on that day, the fact ends then, so that both never hold at once.
    """
    try:
        first, after = parse_period(given)
    except InvalidInput:
        return parse_moment(given)
    following = (at for at in other_starts if first <= at < after and (not start or at > start))
    return min(following, default=after)


def _find_citable_drawer(id: str) -> Drawer | None:
    drawer = Drawer.objects.filter(uid=usable_id(whole_id(id))).first()
    if drawer and drawer.left_source:
        drawer = drawer.superseded_by
    citable = (Status.ACTIVE, REAL_WORLD, "")
    return drawer if drawer and (drawer.status, drawer.world, drawer.persona) == citable else None


def _build_tunnel(uid: str, record: dict[str, Any]) -> Tunnel:
    start, from_drawer = _find_tunnel_end(record.get("source"))
    end, to_drawer = _find_tunnel_end(record.get("target"))
    if start == end:
        raise InvalidInput("Both of its ends are the same room.")
    return Tunnel(
        uid=uid,
        from_room=start,
        to_room=end,
        from_drawer=from_drawer,
        to_drawer=to_drawer,
        label=clean_text(str(record.get("label") or "")),
        created_at=parse_first_date(record.get("created_at")) or timezone.now(),
    )


def _find_tunnel_end(end: Any) -> tuple[Room, Drawer | None]:
    if not (isinstance(end, dict) and (room := clean_name(end.get("room"), ""))):
        raise InvalidInput("One of its ends names no room.")
    if not (wing := Wing.objects.named(name := clean_name(end.get("wing"), ""))):
        raise InvalidInput(f"There is no wing {name!r}.")
    id = usable_id(whole_id(str(end.get("drawer_id") or "")))
    drawer = wing.drawers.filter(uid=id, world=REAL_WORLD, persona="").first()
    return get_or_create_room(wing, room), drawer
