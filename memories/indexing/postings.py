"""The word index: a row for each term of each drawer, weighted for BM25."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from django.db import connection

from memories.indexing.terms import terms_of
from memories.models import Drawer, Kind, Posting

K1 = 1.2
B = 0.6
# Stands for BM25's mean length. Fixed, so that a stored weight never depends on other drawers.
PIVOT_LENGTH = 40
WEIGHT_SCALE = 1000


def term_weights(drawer: Drawer) -> dict[str, int]:
    terms = terms_of(drawer.text)
    damping = K1 * (1 - B + B * len(terms) / PIVOT_LENGTH)
    counts = Counter(terms + terms_of(_setting(drawer)))
    return {
        term: max(round(WEIGHT_SCALE * count * (K1 + 1) / (count + damping)), 1)
        for term, count in counts.items()
    }


def _setting(drawer: Drawer) -> str:
    """What a passage is about without saying so: its file, headings and enclosing symbol."""
    if drawer.kind != Kind.PASSAGE or not drawer.source:
        return ""
    file = "/".join(PurePath(drawer.source.key).parts[-2:])
    symbol = drawer.locator.get("symbol", "")
    # Repeated, so that where a symbol is defined outranks where it is used.
    defined = [symbol.rpartition(".")[2]] * 5 if drawer.locator.get("defines") else []
    return " ".join([file, *drawer.locator.get("headings", []), symbol, *defined])


def add(drawers: Sequence[Drawer]) -> None:
    statement = "COPY memories_posting (drawer_id, wing_id, term, weight) FROM STDIN"
    with (
        connection.cursor() as cursor,
        connection.wrap_database_errors,
        cursor.copy(statement) as copy,
    ):
        for drawer in drawers:
            for term, weight in term_weights(drawer).items():
                copy.write_row((drawer.pk, drawer.wing_id, term, weight))


def replace(drawers: Sequence[Drawer]) -> None:
    if drawers:
        Posting.objects.filter(drawer__in=drawers).delete()
        add(drawers)
