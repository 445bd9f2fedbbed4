"""Writing the rows of a bulk load. Django must be loaded first.

Words are indexed by Palace's own code. Vectors are synthetic: the sum of the real model's centred
vectors for a turn's two sentences, scaled to unit length. Each distinct sentence is classified
once, and is a lasting statement in every turn of the user's that has it.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import Any

import numpy as np
from django.db import connection, transaction
from pgvector import HalfVector
from psycopg.types.json import Jsonb

from benchmarks.support import corpus
from benchmarks.support.load import wing_of
from benchmarks.support.locomo import Sample
from benchmarks.support.resource_usage import peak_memory, processor_seconds
from benchmarks.support.vector_cache import CachedEmbedder
from knowledge.models import Visit
from memories.callers import COMMAND_LINE
from memories.indexing import postings
from memories.indexing.centre import centred
from memories.indexing.vectors import build_index, drop_index, space_for
from memories.models import (
    Drawer,
    Embedding,
    Kind,
    Origin,
    Posting,
    Source,
    Statement,
    VectorSpace,
)
from memories.providers import embedders
from memories.providers.base import Vectors
from memories.sentences.classifier import classify
from memories.sentences.find import FROM_THE_USER, find_in_message, with_support
from memories.text.storable import digest
from memories.wings.manage import get_or_create_room, wing_for_writing
from palace.database import tables
from palace.database.embedded import EmbeddedDatabase
from palace.local.home import Home

ROOMS = ("general", "family", "work", "travel", "health", "hobbies", "money")
CONVERSATIONS_AT_ONCE = 250
_LARGE_MODELS = [Drawer, Drawer.history.model, Posting, Embedding, Statement, Visit]


class SyntheticVectors:
    def __init__(self, samples: list[Sample]) -> None:
        sentences = sorted(set(corpus.sentences(samples)))
        model = embedders.configured()
        windows = CachedEmbedder(model, sentences).embed_passages(sentences)
        self._rows = centred(np.array([each[0] for each in windows]), space_for(model).centre)
        self._numbers = {sentence: number for number, sentence in enumerate(sentences)}
        self.statements = {
            sentence: (kind, certainty, found.support, label.change, label.restricts)
            for sentence in sentences
            for found in find_in_message(sentence)[:1]
            if found.is_worth_a_vector
            for label in [classify(sentence, self.for_sentence(sentence), model.name)]
            for kind in [label.likeliest(FROM_THE_USER)]
            for certainty in [with_support(label.chance(*FROM_THE_USER), found.support)]
        }

    def for_sentence(self, sentence: str) -> Vectors:
        return self._rows[self._numbers[sentence]]

    def for_turns(self, turns: Sequence[corpus.RecombinedTurn]) -> Vectors:
        pairs = [[self._numbers[sentence] for sentence in turn.sentences] for turn in turns]
        sums = self._rows[np.array(pairs)].sum(axis=1)
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def load(samples: list[Sample], count: int) -> dict[str, Any]:
    """Load `count` drawers and build their indexes. Return what each stage cost."""
    vectors, space = SyntheticVectors(samples), space_for(embedders.configured())
    conversations = enumerate(corpus.recombined(samples, count))
    costs: dict[str, Any] = {}
    drop_index(space)
    with (
        _measured(costs, "rows and other indexes"),
        transaction.atomic(),
        tables.indexed_afterwards(model._meta.db_table for model in _LARGE_MODELS),
        _measured(costs, "rows"),
    ):
        while batch := list(islice(conversations, CONVERSATIONS_AT_ONCE)):
            _store(batch, space, vectors)
        tables.restart_sequence(Drawer._meta.db_table, "id", count + 1)
        _give_first_revisions()
        _mark_as_organised()
    with _measured(costs, "vector index"):
        build_index(space)
    connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would
    return costs | {"bytes": tables.size()}


@contextmanager
def _measured(costs: dict[str, Any], name: str) -> Iterator[None]:
    database = EmbeddedDatabase(Home.current()).postmaster()
    started, used = time.monotonic(), processor_seconds(database)
    with peak_memory(database) as peak:
        yield
    costs[name] = {
        "seconds": round(time.monotonic() - started),
        "database_cpu_seconds": round(processor_seconds(database) - used),
        "database_mb": peak.megabytes,
    }


def _store(
    batch: list[tuple[int, list[corpus.RecombinedTurn]]],
    space: VectorSpace,
    vectors: SyntheticVectors,
) -> None:
    wings = {name: wing_for_writing(COMMAND_LINE, name) for name in {wing_of(n) for n, _ in batch}}
    sources = Source.objects.bulk_create(
        Source(wing=wings[wing_of(n)], key=str(n), kind="conversation", format=Source.POSTED)
        for n, _ in batch
    )
    drawers = []
    for source, (number, turns) in zip(sources, batch, strict=True):
        room = get_or_create_room(source.wing, ROOMS[number % len(ROOMS)])
        drawers += [
            Drawer(
                pk=number * corpus.TURNS_PER_CONVERSATION + position + 1,
                text=turn["text"],
                kind=Kind.TURN,
                origin=turn["origin"],
                speaker=turn["speaker"],
                wing_id=source.wing_id,
                room_id=room.pk,
                source_id=source.pk,
                position=position,
                locator={"turn": position + 1, "turn_id": turn["id"]},
                turn_key=digest(source.key, turn["id"]),
                mined_hash=digest(turn["origin"], turn["speaker"], turn["text"]),
                occurred_at=datetime.fromisoformat(turn["time"]),
            )
            for position, (turn, _) in enumerate(turns)
        ]
    _copy_drawers(drawers)
    postings.add(drawers)
    recombined = [each for _, turns in batch for each in turns]
    _copy_vectors(drawers, space, vectors.for_turns(recombined))
    _copy_statements(zip(drawers, recombined, strict=True), space, vectors)


def _copy_drawers(drawers: list[Drawer]) -> None:
    names = [field.attname for field in Drawer._meta.concrete_fields]
    statement = f"COPY memories_drawer ({', '.join(names)}) FROM STDIN"
    with connection.cursor() as cursor, cursor.copy(statement) as rows:
        for drawer in drawers:
            values = vars(drawer) | {"locator": Jsonb(drawer.locator)}
            rows.write_row([values[name] for name in names])


def _copy_vectors(drawers: list[Drawer], space: VectorSpace, vectors: Vectors) -> None:
    names = "drawer_id, wing_id, space_id, ordinal, text_hash, vector"
    statement = f"COPY memories_embedding ({names}) FROM STDIN (FORMAT BINARY)"
    with connection.cursor() as cursor, cursor.copy(statement) as rows:
        rows.set_types(["int8", "int4", "int2", "int2", "text", "bytea"])
        for drawer, vector in zip(drawers, vectors, strict=True):
            packed = HalfVector(vector).to_binary()
            rows.write_row([drawer.pk, drawer.wing_id, space.pk, 0, digest(drawer.text), packed])


def _copy_statements(
    turns: Iterable[tuple[Drawer, corpus.RecombinedTurn]],
    space: VectorSpace,
    vectors: SyntheticVectors,
) -> None:
    names = (
        'drawer_id, wing_id, start, "end", kind, certainty, support, change, restricts, space_id, '
        "vector, is_reply, everywhere, is_settled, choice, occurred_at"
    )
    types = (
        "int8 int4 int4 int4 text float8 float8 float8 float8 int2 "
        "bytea bool bool bool text timestamptz"
    )
    statement = f"COPY memories_statement ({names}) FROM STDIN (FORMAT BINARY)"
    with connection.cursor() as cursor, cursor.copy(statement) as rows:
        rows.set_types(types.split())
        for drawer, turn in turns:
            stated = [each for each in turn.sentences if each in vectors.statements]
            for sentence in stated if drawer.origin == Origin.USER else ():
                start = drawer.text.index(sentence)
                place = (drawer.pk, drawer.wing_id, start, start + len(sentence))
                # Mixed with its turn's, as an index keeps equal vectors in one place.
                mixed = 3 * vectors.for_sentence(sentence) + vectors.for_turns([turn])[0]
                packed = HalfVector(mixed / np.linalg.norm(mixed)).to_binary()
                judged = vectors.statements[sentence]
                rows.write_row(
                    [*place, *judged, space.pk, packed, False, False, True, "", drawer.occurred_at]
                )


def _give_first_revisions() -> None:
    names = ", ".join(tables.columns(Drawer._meta.db_table))
    connection.cursor().execute(
        f"INSERT INTO memories_historicaldrawer ({names}, history_date, history_type, "  # noqa: S608
        "history_actor, history_change, history_change_reason) "
        f"SELECT {names}, created_at, '+', 'benchmark', '', 'Recorded' FROM memories_drawer"
    )


def _mark_as_organised() -> None:
    """Keep the server from organising the drawers while it is being measured."""
    connection.cursor().execute(
        "INSERT INTO knowledge_visit (drawer_id, step, revision, substance, has_failed, opening, "
        "tags) SELECT id, step, 1, '', false, '', '{}' "
        "FROM memories_drawer, unnest(%s::text[]) step",
        [[Visit.Step.COMPARE.value, Visit.Step.GROUP.value]],
    )
