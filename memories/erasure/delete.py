"""Carrying out an erasure's plan: deleting rows, and removing erased words from those that stay."""

from collections import defaultdict
from collections.abc import Collection
from copy import copy
from typing import Any

from django.contrib.admin.models import LogEntry
from django.contrib.contenttypes.models import ContentType
from django.db.models import Model, QuerySet

from memories.corrections.status import queue_uncorrected
from memories.db import audit, label_marks, originals, signals, tombstones
from memories.erasure.plan import LostWords, Plan
from memories.erasure.session_logs import mark_erased_logged_turns
from memories.indexing import postings, vectors
from memories.indexing.code import is_code
from memories.models import AuditEntry, Drawer, Room, Source, Wing
from memories.text.storable import digest

DELETE_BATCH = 2000
TRIM_BATCH = 500
ERASED = "(erased)"


def execute_plan(plan: Plan) -> None:
    """Erase everything in a plan. Call this in the transaction in which the plan was locked."""
    drawer_ids = sorted(plan.drawer_ids)
    _leave_tombstones(plan)
    _erase_reasons(drawer_ids)
    queue_uncorrected(drawer_ids)
    originals.release(plan.originals)
    for source, words in plan.partly_erased.items():
        _trim_source(source, words, plan.drawer_ids)

    others: list[Any] = [
        rows for _, rows in signals.erasing.send(Drawer, drawer_ids=drawer_ids, wing=plan.wing)
    ]
    doomed: list[tuple[type[Model], list[Any]]] = [
        (Drawer, drawer_ids),
        *((rows.model, list(rows.values_list("pk", flat=True))) for rows in others),
        (Source, [source.pk for source in plan.sources]),
    ]
    names = set()
    if wing := plan.wing:
        names = {wing.name, *wing.aliases.values_list("name", flat=True)}
        doomed.append((Room, list(wing.rooms.values_list("pk", flat=True))))
        # Every project reads a shared wing, so such a wing is only emptied.
        doomed.append((Wing, [] if wing.sharing == Wing.Sharing.SHARED else [wing.pk]))
    for model, keys in doomed:
        for start in range(0, len(keys), DELETE_BATCH):
            names.update(_delete(model, keys[start : start + DELETE_BATCH]))
    signals.erased.send(Drawer, names=names)


def remove_labels(source: Source) -> list[Drawer]:
    """Remove erased headings and symbols from every locator. Return the drawers that changed."""
    if not (marks := tombstones.marks_in(source.file_key)):
        return []
    _relabel(Drawer.history.filter(id__in=source.drawers.values("pk")), marks)
    _relabel(source.media.defer("vector"), marks)
    changed = _relabel(source.drawers.all(), marks)
    postings.replace(changed)
    if code := list(filter(is_code, changed)):  # its symbol was embedded with it
        vectors.renew(code)
    return changed


def _leave_tombstones(plan: Plan) -> None:
    turn_keys = defaultdict(set)
    keyed = Drawer.objects.filter(pk__in=plan.drawer_ids).exclude(turn_key="")
    for source_id, key in keyed.values_list("source", "turn_key"):
        turn_keys[source_id].add(key)
    for source in [*plan.sources, *plan.partly_erased]:
        tombstones.mark_erased_turns(source, turn_keys[source.pk])
    tombstones.mark_erased_paths([*plan.sources, *plan.partly_erased])
    for source in plan.sources:
        tombstones.mark_erased_source(source)
        mark_erased_logged_turns(source)
    for source, words in plan.partly_erased.items():
        tombstones.mark_erased_words(source, words.marks, words.sentences)


def _erase_reasons(drawer_ids: Collection[int]) -> None:
    """Erase the reasons for these drawers' changes, which may quote them, from every revision."""
    revisions = Drawer.history.order_by()
    changes = set(revisions.filter(id__in=drawer_ids).values_list("history_change", flat=True))
    entries = AuditEntry.objects.filter(uid__in=changes).exclude(reason="")
    for uid, reason in entries.values_list("uid", "reason"):
        sharing = revisions.filter(history_change=uid, history_change_reason=reason)
        sharing.update(history_change_reason=ERASED)
    entries.update(reason=ERASED)


def _trim_source(source: Source, lost: LostWords, erased: Collection[int]) -> None:
    """Remove the original, and every other copy of the erased words, from a source that stays."""
    losses = {"original": ""}
    if label_marks.title_mark(source.title) in lost.marks:
        losses["title"] = ""
    Source.objects.filter(pk=source.pk).update(**losses)
    source.history.update(**losses)
    trimmed = _cut_words(source, lost.shared_with.difference(erased))
    signals.trimmed.send(Drawer, drawers=[*trimmed, *remove_labels(source)])


def _cut_words(source: Source, drawer_ids: Collection[int]) -> list[Drawer]:
    """Cut erased words out of drawers just as mining would, so that the next run keeps them."""
    marks = tombstones.marks_in(source.file_key)
    drawers = list(source.drawers.filter(pk__in=drawer_ids))
    for drawer in drawers:
        revisions = list(Drawer.history.filter(id=drawer.pk).order_by("revision"))
        mined = copy(drawer)
        mined.text = revisions[0].text
        pieces = list(tombstones.drop_erased([mined], marks))
        mined_hash = pieces[0].mined_hash if len(pieces) == 1 else digest(drawer.uid)
        for row in [drawer, *revisions]:
            row.text = tombstones.drop_erased_text(row.text, marks) or ERASED
            row.mined_hash, row.locator = mined_hash, (pieces or [row])[0].locator
        Drawer.history.bulk_update(revisions, ["text", "mined_hash", "locator"])
    Drawer.objects.bulk_update(drawers, ["text", "mined_hash", "locator"], TRIM_BATCH)
    if drawers:
        postings.replace(drawers)
        vectors.renew(drawers)
    return drawers


def _relabel(rows: QuerySet[Any], marks: Collection[str]) -> list[Any]:
    changed = []
    for row in rows.filter(locator__has_any_keys=["headings", "symbol"]):
        if (locator := label_marks.without_erased(row.locator, marks)) != row.locator:
            row.locator = locator
            changed.append(row)
    rows.model.objects.bulk_update(changed, ["locator"], TRIM_BATCH)
    return changed


def _delete(model: Any, keys: list[Any]) -> list[str]:
    """Delete rows with their revisions and their entries in the admin's log. Return their uids."""
    rows: QuerySet[Any] = model.objects.filter(pk__in=keys)
    ids = [str(id) for id in rows.values_list("uid" if hasattr(model, "uid") else "pk", flat=True)]
    audit.note_ids(model, ids)
    rows.delete()
    if hasattr(model, "history"):
        revisions = model.history.filter(id__in=keys).order_by()
        changes = set(revisions.values_list("history_change", flat=True))
        AuditEntry.objects.filter(uid__in=changes).exclude(reason="").update(reason=ERASED)
        revisions.delete()
    logged = LogEntry.objects.filter(content_type=ContentType.objects.get_for_model(model))
    logged.filter(object_id__in=list(map(str, keys))).delete()
    if not hasattr(model, "uid"):
        return []
    tombstones.mark_erased_ids(ids)
    return ids
