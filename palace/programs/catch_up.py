"""Embedding what a program has only just stored, since it expects to find that at once."""

from collections.abc import Collection
from contextlib import suppress

from memories.errors import Unavailable
from memories.indexing import vectors
from memories.models import PendingEmbedding
from memories.recall.channels import serving_space
from memories.scope import Scope
from memories.tasks import embed_now


def catch_up(scope: Scope, unwanted: Collection[int] = ()) -> None:
    """Embed one batch. An import, or a model behind an endpoint, is left to the workers."""
    waiting = vectors.backlog(scope.wing_ids)
    needless = PendingEmbedding.objects.filter(drawer__in=unwanted).count()
    space = serving_space()
    if needless < waiting <= vectors.BATCH_DRAWERS and not (space and space.served_as):
        with suppress(Unavailable):
            next(embed_now(scope.wing_ids), None)
