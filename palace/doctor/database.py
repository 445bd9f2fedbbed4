"""The doctor's checks of the database: its server and disk, its migrations, and its indexes."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.postgres.aggregates import ArrayAgg
from django.db import connection, transaction
from django.db.models import Exists, Index, OuterRef
from django.utils.translation import gettext as _

from memories.indexing import postings, vectors
from memories.indexing.code import text_to_embed
from memories.indexing.rebuild import REINDEX_JOB
from memories.models import Drawer, Embedding, Job, Kind, PendingEmbedding, Posting, VectorSpace
from memories.text.storable import digest
from memories.text.terms import terms_of
from palace import startup
from palace.backups.upgrade import migrate
from palace.database import readiness, tables
from palace.doctor.findings import Finding, name_a_few

MIN_FREE_MB = 64
BATCH = 2000
_INVALID_INDEXES = """
    SELECT indexrelid::regclass::text FROM pg_index
    WHERE NOT indisvalid AND indrelid::regclass::text = ANY(%s)
"""


def check_server() -> Iterator[Finding]:
    if (free := shutil.disk_usage(settings.PALACE_HOME).free >> 20) < MIN_FREE_MB:
        yield Finding(
            _("The disk of %(home)s has %(free)s MB free.")
            % {"home": settings.PALACE_HOME, "free": free},
            _("Make room. PostgreSQL stops when the disk is full."),
        )
    readiness.start()
    readiness.check_server()
    if trouble := startup.unfinished_restore():
        yield Finding(*trouble)


def check_migrations() -> Iterator[Finding]:
    if not (applied := readiness.applied_migrations()):
        migrate()  # a new home is set up by whichever command comes first
        return
    readiness.refuse_newer(applied, "The database")
    if not readiness.is_current(applied) and (pending := readiness.pending_migrations()):
        yield Finding(
            _("Migrations are not applied yet: %s.") % name_a_few(pending),
            _("`palace doctor --fix` backs the database up, and applies them."),
            fix=migrate,
        )
    elif missing := _find_missing_columns():
        yield Finding(
            _("The database lacks what its migrations made: %s.") % name_a_few(missing),
            _("Restore a backup into a new home."),
        )


def check_indexes() -> Iterator[Finding]:
    remedy = _("`palace doctor --fix` rebuilds them.")
    problem = _("The database's indexes or constraints are missing or invalid: %s.")
    if statements := dict(_find_broken_indexes()):
        yield Finding(
            problem % name_a_few(statements),
            remedy,
            fix=partial(_run_statements, statements.values()),
        )
    for space in VectorSpace.objects.all():
        if not vectors.has_index(space):
            build = partial(vectors.build_index, space)
            yield Finding(problem % vectors.index_name(space), remedy, fix=build)

    wrong_words: dict[int, str] = {}
    wrong_vectors: dict[int, str] = {}
    with tables.snapshot():
        for drawers in _drawer_batches():
            wrong_words |= _find_wrong_postings(drawers)
            wrong_vectors |= _find_wrong_vectors(drawers)
        has_orphans = _orphaned_postings().exists()
    # After an upgrade, a job is still to put these right.
    if wrong_words and not Job.objects.open().filter(kind=REINDEX_JOB).exists():
        problem = _("The word index is wrong for drawers: %s.") % name_a_few(wrong_words.values())
        yield Finding(
            problem, remedy, fix=partial(_reindex_drawers, postings.replace, list(wrong_words))
        )
    if wrong_vectors:
        problem = _("Vectors are missing or outdated for drawers: %s.") % name_a_few(
            wrong_vectors.values()
        )
        yield Finding(
            problem, remedy, fix=partial(_reindex_drawers, vectors.renew, list(wrong_vectors))
        )
    if has_orphans:
        problem = _("The word index has entries of drawers that are gone.")
        yield Finding(problem, remedy, fix=_orphaned_postings().delete)


def _find_missing_columns() -> list[str]:
    present, missing = connection.introspection.table_names(), []
    for model in apps.get_models(include_auto_created=True):
        if (table := model._meta.db_table) not in present:
            missing.append(table)
        elif not model._meta.proxy:
            wanted = {field.column for field in model._meta.concrete_fields}
            missing += [f"{table}.{name}" for name in wanted - set(tables.columns(table))]
    return missing


def _drawer_batches() -> Iterator[list[Drawer]]:
    drawers, last = Drawer.objects.only("uid", "wing", "kind", "text", "locator").order_by("pk"), 0
    while batch := list(drawers.filter(pk__gt=last)[:BATCH]):
        yield batch
        last = batch[-1].pk


def _find_wrong_postings(drawers: list[Drawer]) -> dict[int, str]:
    rows = Posting.objects.filter(**_id_range_filter(drawers)).values_list("drawer", "wing")
    found = {(drawer, wing): terms for drawer, wing, terms in rows.annotate(terms=ArrayAgg("term"))}
    return {
        each.pk: each.uid
        for each in drawers
        if not _terms_match(found.get((each.pk, each.wing_id), ()), each)
    }


def _terms_match(indexed: Iterable[str], drawer: Drawer) -> bool:
    """Whether the indexed terms are the drawer's. A passage also has its file's and headings'."""
    own = set(terms_of(drawer.text))
    terms = {term for term in indexed if not term.startswith(postings.SIGNS)}
    return own <= terms if drawer.kind == Kind.PASSAGE else own == terms


def _find_wrong_vectors(drawers: list[Drawer]) -> dict[int, str]:
    if not (space := VectorSpace.objects.order_by("pk").last()):
        return {}
    among = {"space": space, **_id_range_filter(drawers)}
    waiting = set(PendingEmbedding.objects.filter(**among).values_list("drawer", flat=True))
    found = defaultdict(set)
    for drawer, *made_of in Embedding.objects.filter(**among).values_list(
        "drawer", "wing", "text_hash"
    ):
        found[drawer].add(tuple(made_of))
    return {
        each.pk: each.uid
        for each in drawers
        if each.pk not in waiting
        and found[each.pk] != {(each.wing_id, digest(text_to_embed(each)))}
    }


def _id_range_filter(drawers: list[Drawer]) -> dict[str, int]:
    return {"drawer__gte": drawers[0].pk, "drawer__lte": drawers[-1].pk}


def _orphaned_postings() -> Any:
    return Posting.objects.filter(~Exists(Drawer.objects.filter(pk=OuterRef("drawer"))))


def _reindex_drawers(step: Callable[[list[Drawer]], None], drawer_ids: list[int]) -> None:
    drawers = Drawer.objects.select_related("source").select_for_update(no_key=True, of=["self"])
    for start in range(0, len(drawer_ids), BATCH):
        with transaction.atomic():
            step(list(drawers.filter(pk__in=drawer_ids[start : start + BATCH]).order_by("pk")))


def _find_broken_indexes() -> Iterator[tuple[str, str]]:
    """Yield the name of each missing or invalid index or constraint, and the SQL that builds it."""
    with connection.cursor() as cursor:
        cursor.execute(_INVALID_INDEXES, [tables.list_own()])
        yield from ((name, f"REINDEX INDEX {name}") for (name,) in cursor.fetchall())
        for model in apps.get_models():
            if model._meta.app_label in readiness.OWN_APPS and not model._meta.proxy:
                present = connection.introspection.get_constraints(cursor, model._meta.db_table)
                yield from _find_missing_indexes(model, present)


def _find_missing_indexes(model: Any, present: dict[str, Any]) -> Iterator[tuple[str, str]]:
    parts = [*model._meta.indexes, *model._meta.constraints]
    indexed = [each["columns"] for each in present.values() if each["index"] or each["unique"]]
    for field in model._meta.concrete_fields:
        if field.db_index and not field.primary_key and [field.column] not in indexed:
            parts.append(Index(fields=[field.name]))
            parts[-1].set_name_with_model(model)
    for part in parts:
        if part.name not in present:
            yield part.name, str(part.create_sql(model, connection.schema_editor()))


def _run_statements(statements: Iterable[str]) -> None:
    connection.check_constraints()
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
