"""The vector index: drawers are queued as they are stored, and embedded afterwards."""

import os
import shutil
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from math import ceil
from operator import attrgetter
from typing import Any, NamedTuple

import psutil
from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet
from pgvector import HalfVector

from memories import jobs
from memories.db.locks import session_lock
from memories.errors import ModelMissing
from memories.indexing import statements
from memories.indexing.centre import centred, find_centre
from memories.indexing.code import text_to_embed
from memories.indexing.gist import gist_of
from memories.models import Drawer, Embedding, Kind, PendingEmbedding, Statement, VectorSpace
from memories.models.statements import CHANGES, OF_THE_USER
from memories.providers import embedders
from memories.providers.base import Embedder, Vectors
from memories.text.storable import digest

LEAST_BUILD_BYTES = 64 << 20
LINK_BYTES = 900  # what the graph takes for each vector, besides the vector
SHARED_MEMORY = "/dev/shm"  # noqa: S108
# Each space has these HNSW indexes, over the rows of a table that meet a condition.
INDEXED = {
    "embedding": ("memories_embedding", "true"),
    "statement": ("memories_statement", OF_THE_USER),
    "change": ("memories_statement", CHANGES),
}

# A year of logs takes long to embed, so what a briefing needs most goes first.
_QUEUE = """
INSERT INTO memories_pendingembedding (drawer_id, space_id, priority, said_at)
SELECT drawer.id, space.id,
    CASE
        WHEN %(live)s THEN 3
        WHEN kind = 'turn' AND origin = 'tool' THEN 0
        WHEN kind = 'turn' AND origin = 'assistant' THEN 1
        ELSE 2
    END,
    CASE WHEN kind = 'turn' AND NOT %(live)s THEN coalesce(occurred_at, now()) ELSE now() END
FROM memories_drawer drawer, memories_vectorspace space
"""
_EMBEDDED = ("kind", "origin", "text", "locator")  # all that a drawer's vectors depend on
_embedded_fields = attrgetter(*_EMBEDDED)
_COPY = """
COPY memories_embedding (drawer_id, wing_id, space_id, ordinal, text_hash, vector)
FROM STDIN (FORMAT BINARY)
"""


def space_for(embedder: Embedder) -> VectorSpace:
    """Return the embedder's vector space. A new one starts with every drawer queued for it."""
    known = VectorSpace.objects.filter(fingerprint=embedder.fingerprint)
    if space := known.first():
        return space
    centre = find_centre(embedder)  # before the lock, as an endpoint may be slow
    with transaction.atomic(), connection.cursor() as cursor:
        _wait_for_writers()
        if space := known.first():
            return space
        space = VectorSpace.objects.create(
            fingerprint=embedder.fingerprint,
            model=embedder.name,
            dimensions=len(centre),
            centre=centre,
            served_as=getattr(embedder, "served_as", None),
            serving=not VectorSpace.objects.exists(),
        )
        build_index(space)
        cursor.execute(f"{_QUEUE} WHERE space.id = %(space)s", {"space": space.pk, "live": False})
    return space


def promote(space: VectorSpace) -> None:
    """Let searches use this space, now that it is full, and drop every other."""
    others = VectorSpace.objects.exclude(pk=space.pk)
    if space.serving and not others.exists():
        return
    with transaction.atomic(), connection.cursor() as cursor:
        _wait_for_writers()
        for other in others:
            drop_index(other)
        # A statement has one vector. After a move that was given up, that is the other model's.
        cursor.execute(
            f"{_QUEUE} WHERE space.id = %(space)s AND drawer.id IN "  # noqa: S608
            "(SELECT drawer_id FROM memories_statement WHERE space_id <> %(space)s) "
            "ON CONFLICT DO NOTHING",
            {"space": space.pk, "live": False},
        )
        others.delete()
        VectorSpace.objects.filter(pk=space.pk).update(serving=True)


def _wait_for_writers() -> None:
    """Lock out writers, which queue drawers for the spaces that exist, while those change."""
    with connection.cursor() as cursor:
        cursor.execute("LOCK TABLE memories_drawer IN SHARE ROW EXCLUSIVE MODE")
    connection.check_constraints()  # an index cannot change while checks on its table are deferred


def index_name(space: VectorSpace, of: str = "embedding") -> str:
    return f"{of}_hnsw_{space.pk}_{space.dimensions}"


def has_index(space: VectorSpace) -> bool:
    with connection.cursor() as cursor:
        found = "SELECT bool_and(to_regclass(name) IS NOT NULL) FROM unnest(%s::text[]) name"
        cursor.execute(found, [[index_name(space, each) for each in INDEXED]])
        return bool(cursor.fetchone()[0])


@transaction.atomic
def build_index(space: VectorSpace) -> None:
    connection.check_constraints()  # an index cannot be built while checks are deferred
    with connection.cursor() as cursor:
        if settings.PALACE_EMBEDDED_DATABASE:  # the memory of another machine is not known here
            for name, value in _room_to_build(space).items():
                cursor.execute("SELECT set_config(%s, %s, true)", [name, value])
        for name, (table, condition) in INDEXED.items():
            cursor.execute(
                f"CREATE INDEX IF NOT EXISTS {index_name(space, name)} ON {table} "
                f"USING hnsw ((vector::halfvec({space.dimensions})) halfvec_ip_ops) "
                f"WHERE space_id = {space.pk} AND {condition}"
            )


def _room_to_build(space: VectorSpace) -> dict[str, str]:
    """Choose the memory for an index build. One that outgrows it is many times as slow."""
    vectors = Embedding.objects.filter(space=space).count()
    needed = LEAST_BUILD_BYTES + vectors * (2 * space.dimensions + LINK_BYTES)
    allowed = max(min(needed, psutil.virtual_memory().available // 2), LEAST_BUILD_BYTES)
    room = {"maintenance_work_mem": f"{allowed >> 10}kB"}
    # Parallel workers keep the graph there, and in a container it may have only 64 MB.
    if os.path.isdir(SHARED_MEMORY) and shutil.disk_usage(SHARED_MEMORY).free < 1.1 * allowed:
        room["max_parallel_maintenance_workers"] = "0"
    return room


def drop_index(space: VectorSpace) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"DROP INDEX IF EXISTS {', '.join(index_name(space, x) for x in INDEXED)}")


EMBED_JOB = "embed"
BUSY_SECONDS = 0.2
BATCH_DRAWERS = 256
BATCH_CHARACTERS = 24_000
PART_CHARACTERS = 6_000

WingIds = Collection[int] | None


class Text(NamedTuple):
    whole: str  # vectors are stored under its hash
    gist: str  # what the model reads of it
    fields: tuple[Any, ...]  # of the drawer, when it was read


Batch = dict[int, Text]  # by the drawer's key


def queue(drawers: Sequence[Drawer], *, live: bool) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            f"{_QUEUE} WHERE drawer.id = ANY(%(ids)s::bigint[]) ON CONFLICT DO NOTHING",
            {"ids": [drawer.pk for drawer in drawers], "live": live},
        )
    # A host waits while a turn is stored, so that job is left for the next sweep to start.
    if not (live and all(drawer.kind == Kind.TURN for drawer in drawers)):
        jobs.request(EMBED_JOB)


def renew(drawers: Sequence[Drawer]) -> None:
    """Queue drawers whose text has changed, and delete the vectors of their old words."""
    Embedding.objects.filter(drawer__in=drawers).delete()
    statements.replace(drawers)
    queue(drawers, live=True)


def move(drawers: Sequence[Drawer], wing_id: int) -> None:
    Embedding.objects.filter(drawer__in=drawers).update(wing=wing_id)
    Statement.objects.filter(drawer__in=drawers).update(wing=wing_id)


def backlog(wing_ids: WingIds = None, persona: str = "") -> int:
    """How many drawers lack vectors. Before there is any model, that is all of them."""
    if VectorSpace.objects.exists():
        pending = _pending(wing_ids)
        pending = pending.filter(drawer__persona__in=["", persona]) if persona else pending
        return pending.values("drawer").distinct().count()
    drawers = Drawer.objects.filter(persona__in=["", persona]) if persona else Drawer.objects.all()
    return (drawers if wing_ids is None else drawers.filter(wing__in=wing_ids)).count()


def has_backlog() -> bool:
    return (PendingEmbedding if VectorSpace.objects.exists() else Drawer).objects.exists()


def embed_next(embedder: Embedder, wing_ids: WingIds = None) -> int:
    """Embed the batch that is first in the queue. Returns how many drawers that was."""
    with session_lock("embedding"):
        space = space_for(embedder)
        drawers = _next_batch(space, wing_ids)
        if drawers:
            started = time.monotonic()
            if not space.serving:
                _keep_searchable(drawers)
            if not _embed(drawers, space, embedder):
                time.sleep(BUSY_SECONDS)
            _note_speed(space, len(drawers) / (time.monotonic() - started))
        if not space.pending.exists():
            promote(space)
        return len(drawers)


def stand_in() -> Embedder | None:
    """Return the local model that made all vectors so far, for while its successor is missing."""
    spaces = list(VectorSpace.objects.all())
    return _local_model_of(spaces[0]) if len(spaces) == 1 else None


def _keep_searchable(drawers: Batch) -> None:
    """Give new drawers the old model's vectors too, as searches use those until the move ends."""
    if not (old := VectorSpace.objects.filter(serving=True).first()):
        return
    waiting = old.pending.filter(drawer__in=drawers).values_list("drawer", flat=True)
    if (new := {pk: drawers[pk] for pk in waiting}) and (embedder := _local_model_of(old)):
        _embed(new, old, embedder, with_statements=False)


def _local_model_of(space: VectorSpace) -> Embedder | None:
    """An endpoint that the owner has replaced is sent no more texts."""
    with suppress(ModelMissing):
        return None if space.served_as else embedders.of_space(space)
    return None


def seconds_left(drawers: int) -> int | None:
    """How long embedding this many will take, at the speed it had lately."""
    if not drawers:
        return 0
    space = VectorSpace.objects.order_by("pk").last()
    return ceil(drawers / space.drawers_per_second) if space and space.drawers_per_second else None


def _note_speed(space: VectorSpace, speed: float) -> None:
    smoothed = 0.8 * (space.drawers_per_second or speed) + 0.2 * speed
    VectorSpace.objects.filter(pk=space.pk).update(drawers_per_second=smoothed)


def _pending(wing_ids: WingIds) -> QuerySet[PendingEmbedding]:
    pending = PendingEmbedding.objects.all()
    return pending if wing_ids is None else pending.filter(drawer__wing__in=wing_ids)


def _next_batch(space: VectorSpace, wing_ids: WingIds) -> Batch:
    waiting = _pending(wing_ids).filter(space=space).order_by("-priority", "-said_at", "-drawer_id")
    waiting = waiting.select_related("drawer").only(*(f"drawer__{name}" for name in _EMBEDDED))
    batch, characters = {}, 0
    for drawer in (row.drawer for row in waiting[:BATCH_DRAWERS]):
        whole = text_to_embed(drawer)
        batch[drawer.pk] = text = Text(whole, gist_of(drawer, whole), _embedded_fields(drawer))
        characters += len(text.gist)
        if characters >= BATCH_CHARACTERS:
            break
    return batch


def _embed(
    batch: Batch, space: VectorSpace, embedder: Embedder, *, with_statements: bool = True
) -> int:
    """Make and store the vectors. The model works on the next parts while one part is stored."""
    parts = [batch] if space.served_as else _in_parts(batch)
    gists, wanted = {text.whole: text.gist for text in batch.values()}, []
    for part in parts:
        texts = {pk: text.whole for pk, text in part.items()}
        sentences = statements.texts_within(texts) if with_statements else []
        wanted.append([*texts.values(), *sentences])
    vectors = _known_vectors(chain(*wanted), space)
    planned, missing = set(vectors), []
    for each in wanted:
        missing.append([text for text in dict.fromkeys(each) if text not in planned])
        planned.update(each)

    def make(texts: list[str]) -> dict[str, Vectors]:
        made = embedder.embed_passages([gists.get(text, text) for text in texts]) if texts else []
        return {text: centred(rows, space.centre) for text, rows in zip(texts, made, strict=True)}

    stored = 0
    with ThreadPoolExecutor(2, "embed-ahead") as ahead:
        # An endpoint stays in this thread, as its use is recorded in the database.
        results = ahead.map(make, missing) if len(parts) > 1 else map(make, missing)
        for part, made in zip(parts, results, strict=True):
            vectors |= made
            stored += _store(space, part, vectors, with_statements=with_statements)
    return stored


def _in_parts(batch: Batch) -> list[Batch]:
    """Short texts go first, so that the last part, which nothing overlaps, has the fewest rows."""
    parts: dict[int, Batch] = defaultdict(dict)
    characters = 0
    for pk, text in sorted(batch.items(), key=lambda item: len(item[1].gist)):
        parts[characters // PART_CHARACTERS][pk] = text
        characters += len(text.gist)
    return list(parts.values())


def _known_vectors(wanted: Iterable[str], space: VectorSpace) -> dict[str, Any]:
    """Return the vectors of the texts that a drawer has already, and of the sentences in those."""
    texts = {digest(text): text for text in wanted}
    known = (
        Embedding.objects.filter(space=space, text_hash__in=texts)
        .order_by("text_hash", "ordinal")
        .distinct("text_hash", "ordinal")
    )
    vectors = defaultdict(list)
    for text_hash, vector in known.values_list("text_hash", "vector"):
        vectors[texts[text_hash]].append(vector)
    return {**statements.vectors_in_copies(texts, space), **vectors} if vectors else {}


@transaction.atomic
def _store(
    space: VectorSpace, batch: Batch, vectors: dict[str, Any], *, with_statements: bool
) -> int:
    # Read again under a lock: while the model ran, a drawer may have changed, moved or gone.
    # One that is being written stays queued: waiting for it while holding others could deadlock.
    current = Drawer.objects.filter(pk__in=batch).select_for_update(no_key=True, skip_locked=True)
    current = current.only("wing_id", *_EMBEDDED)
    unchanged = [each for each in current if _embedded_fields(each) == batch[each.pk].fields]
    Embedding.objects.filter(space=space, drawer__in=unchanged).delete()
    # In binary, since writing and parsing the numbers as text takes as long as indexing them.
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(_COPY) as copy:
        copy.set_types(["int8", "int4", "int2", "int2", "text", "bytea"])
        for drawer in unchanged:
            text = batch[drawer.pk].whole
            for ordinal, vector in enumerate(vectors[text]):
                place = (drawer.pk, drawer.wing_id, space.pk, ordinal)
                copy.write_row((*place, digest(text), HalfVector(vector).to_binary()))
    unfinished = statements.refine(unchanged, space, vectors) if with_statements else ()
    space.pending.filter(drawer__in=unchanged).exclude(drawer__in=unfinished).delete()
    return len(unchanged)
