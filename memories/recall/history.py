"""Searching drawers as they were worded at an earlier time, which the indexes no longer hold."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from django.db.models import Exists, OuterRef, Q

from memories.errors import Unavailable
from memories.indexing.centre import centred
from memories.indexing.code import text_to_embed
from memories.indexing.postings import term_weights
from memories.models import Drawer
from memories.models.drawers import believed
from memories.providers import embedders
from memories.recall.channels import Meaning
from memories.recall.neighbourhood import Neighbourhood
from memories.recall.sql import Candidate
from memories.scope import Scope
from memories.text.terms import terms_of

MOST_EMBEDDED = 100


def as_believed(drawer_ids: Sequence[int], scope: Scope) -> dict[int, Drawer]:
    return _drawers(scope, Q(id__in=drawer_ids))


def reworded_since(scope: Scope) -> dict[int, Drawer]:
    """Return the earlier versions of the drawers that have since been reworded or moved."""
    later = Drawer.history.filter(history_date__gt=scope.known_at, history_type="~")
    same = Drawer.objects.filter(pk=OuterRef("id"), text=OuterRef("text"), wing=OuterRef("wing"))
    return _drawers(scope, Q(~Exists(same), id__in=later.values("id")))


def indexed_afresh(
    drawers: Sequence[Drawer], terms: Sequence[str], meaning: Meaning | None
) -> Neighbourhood:
    """Index these versions in memory. Only those that share the most words get vectors."""
    drawers = sorted(drawers, key=lambda each: -len(set(terms).intersection(terms_of(each.text))))
    held = [term_weights(drawer, ()) for drawer in drawers]
    cosines = np.full(len(drawers), np.nan)
    if meaning:
        with suppress(Unavailable):  # then their words alone count
            texts = list(map(text_to_embed, drawers[:MOST_EMBEDDED]))
            made = embedders.of_space(meaning.space).embed_passages(texts)
            windows = (centred(each, meaning.space.centre) for each in made)
            cosines[:MOST_EMBEDDED] = [np.max(each @ meaning.vector, initial=0) for each in windows]
    return Neighbourhood(
        candidates=list(map(Candidate.of, drawers)),
        cosines=cosines,
        sizes=np.array([len(drawer.text.encode()) for drawer in drawers]),
        lasting=np.zeros(len(drawers)),
        weights={term: np.array([each.get(term, 0) for each in held]) for term in terms},
    )


def _drawers(scope: Scope, condition: Q) -> dict[int, Drawer]:
    drawers = {}
    for revision in believed(scope).filter(condition).select_related("wing", "room", "source"):
        drawer = drawers[revision.id] = revision.instance
        drawer.wing, drawer.room, drawer.source = revision.wing, revision.room, revision.source
    return drawers
