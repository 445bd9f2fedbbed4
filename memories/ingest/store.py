"""The two writes that all others go through, so that revisions and indexes are never missed."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import F
from simple_history.utils import bulk_create_with_history

from memories.indexing import postings, vectors
from memories.models import Drawer

BATCH = 500


@transaction.atomic(savepoint=False)
def store(drawers: Sequence[Drawer], *, reason: str, live: bool = False) -> None:
    """Save new drawers. They can be found by their words as soon as the transaction commits."""
    if drawers:
        bulk_create_with_history(drawers, Drawer, BATCH, default_change_reason=reason)
        postings.add(drawers)
        vectors.queue(drawers, live=live)


@transaction.atomic(savepoint=False)
def revise(drawer_ids: Sequence[int], *, reason: str, **changes: Any) -> None:
    """Give each drawer a new revision with these changes, which must not touch text or wing."""
    for start in range(0, len(drawer_ids), BATCH):
        drawers = Drawer.objects.filter(pk__in=drawer_ids[start : start + BATCH])
        drawers.update(revision=F("revision") + 1, **changes)
        Drawer.history.bulk_history_create(drawers, update=True, default_change_reason=reason)
