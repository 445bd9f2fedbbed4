"""Reading drawers with their vectors, in one prepared statement."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from django.db.models import Model

from memories.db.prepared import restore
from memories.models import Drawer, Room, Source, VectorSpace, Wing
from memories.providers.base import Vectors
from memories.recall.history import as_believed
from memories.recall.hits import Hit
from memories.recall.sql import ScopeSql

# Any other field is fetched if it is ever used.
_COLUMNS: dict[type[Model], list[str]] = {
    Drawer: [field.attname for field in Drawer._meta.concrete_fields],
    Wing: ["id", "name", "sharing"],
    Room: ["id", "name"],
    Source: ["id", "uid", "key", "title", "format", "path", "missing", "original"],
}
DRAWER_COLUMNS = ", ".join(f"{m._meta.model_name}.{name}" for m in _COLUMNS for name in _COLUMNS[m])
# Joins each row of a table called `wanted` to its drawer, if that may be recalled.
DRAWER_JOINS = """
CROSS JOIN LATERAL (SELECT FROM ({recallable}) a WHERE a.id = wanted.drawer_id LIMIT 1) allowed
CROSS JOIN LATERAL (SELECT * FROM memories_drawer WHERE id = wanted.drawer_id LIMIT 1) drawer
CROSS JOIN LATERAL (SELECT * FROM memories_wing WHERE id = drawer.wing_id LIMIT 1) wing
CROSS JOIN LATERAL (SELECT * FROM memories_room WHERE id = drawer.room_id LIMIT 1) room
LEFT JOIN LATERAL (SELECT * FROM memories_source WHERE id = drawer.source_id LIMIT 1) source ON true
"""
_READ = f"""
SELECT {DRAWER_COLUMNS}, (
    SELECT halfvec_send(vector) FROM memories_embedding
    WHERE drawer_id = drawer.id AND space_id = %(space)s AND ordinal = 0
)
FROM unnest(%(ids)s::bigint[]) AS wanted (drawer_id) {DRAWER_JOINS}
"""  # noqa: S608


def load(hits: Sequence[Hit], scope_sql: ScopeSql, space: VectorSpace | None) -> list[Hit]:
    """Give each hit its drawer and vector, and return the hits that may still be recalled."""
    by_id = {hit.candidate.id: hit for hit in hits if not hit.is_read}
    if not by_id:
        return list(hits)
    rows = scope_sql.rows(_READ, ids=list(by_id), space=space and space.pk)
    drawers = build_drawers(row[:-1] for row in rows)
    for row, drawer in zip(rows, drawers, strict=True):
        by_id[drawer.pk].drawer, by_id[drawer.pk].vector = drawer, parse_vector(row[-1])
    if scope_sql.scope.known_at:
        for pk, drawer in as_believed([each.pk for each in drawers], scope_sql.scope).items():
            by_id[pk].drawer = drawer
    return [hit for hit in hits if hit.is_read]


def build_drawers(rows: Iterable[tuple[Any, ...]]) -> list[Drawer]:
    """Make drawers from rows of `DRAWER_COLUMNS`, each with its wing, room and source."""
    names, drawers = _COLUMNS[Drawer], []
    places: dict[tuple[Any, ...], dict[str, Model | None]] = {}
    for row in rows:
        if (place := row[len(names) :]) not in places:
            places[place] = _build_place(iter(place))
        drawers.append(drawer := restore(Drawer, zip(names, row, strict=False)))
        drawer._state.fields_cache.update(places[place])
    return drawers


def _build_place(columns: Iterator[Any]) -> dict[str, Model | None]:
    wing, room, source = (
        restore(model, zip(_COLUMNS[model], columns, strict=False))
        for model in (Wing, Room, Source)
    )
    return {"wing": wing, "room": room, "source": source if source.pk else None}


def parse_vector(sent: bytes | None) -> Vectors | None:
    """Read the result of pgvector's `halfvec_send`."""
    return np.frombuffer(sent, dtype=">f2", offset=4).astype(np.float32) if sent else None
