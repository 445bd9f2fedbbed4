"""The word index: a row for each term of each drawer, weighted for BM25."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from pathlib import PurePath

from django.db import connection

from memories.indexing import code
from memories.models import Drawer, Kind, Origin, Posting, Status
from memories.readers.chats.transcript import ROLES
from memories.text.folding import fold, simplified
from memories.text.locators import COMMIT, FILES, SHORT_ID
from memories.text.terms import MAX_TERM_CHARACTERS, terms_of, tokens_of

# A mark is a fact about a drawer that ranking needs. It is kept among the postings, so that one
# read gets both, and it starts with a sign that no term can start with.
SIGNS = ("?", "@", "=", "/")
ASKS = "?asks"  # the next turn is likely an answer
SAYS_WHEN = "?when"
FRESH = "?fresh"  # the share of its terms that the turn before lacks

_TIME = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|days|weeks|months|years|(?:19|20)\d\d"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:last|next|this) "
    r"(?:week|weekend|month|year|night|morning|spring|summer|fall|autumn|winter))\b"
    r"|[昨今明前去][天年晚]|最近|[上下这本]个?(?:周|月|星期)|\d[年月]",
    re.IGNORECASE,
)


def marks_of(drawer: Drawer, terms: Collection[str], previous: Collection[str]) -> dict[str, float]:
    """Return a drawer's marks. `previous` has the terms of the turn before, if there is one."""
    marks = {SAYS_WHEN: float(bool(_TIME.search(simplified(drawer.text))))} | code.marks_of(drawer)
    if drawer.kind == Kind.TURN:
        marks[ASKS] = float(is_asking(drawer.text))
        marks[FRESH] = sum(term not in previous for term in terms) / (len(terms) + 1)
    # A repository has so many authors that their names would be found in any question.
    if drawer.origin != Origin.TOOL and COMMIT not in drawer.locator:
        marks |= dict.fromkeys(speaker_marks(drawer.speaker), 1.0)
    if drawer.locator.get("defines"):
        marks |= dict.fromkeys(definition_marks(drawer.locator["symbol"]), 1.0)
    return {mark: value for mark, value in marks.items() if value}


def is_asking(text: str) -> bool:
    return "?" in text or "？" in text


@lru_cache(maxsize=1024)
def speaker_marks(speaker: str) -> frozenset[str]:
    """Return a mark for each part of a name, except for roles such as `User` and `Claude`."""
    parts = (fold(part) for part in tokens_of(speaker))
    return frozenset(speaker_mark(part) for part in parts if len(part) > 1 and part not in ROLES)


def speaker_mark(name: str) -> str:
    return f"@{fold(name)}"[:MAX_TERM_CHARACTERS]


def definition_marks(symbol: str) -> list[str]:
    """`Bed.sow` is defined both as `Bed.sow` and as `sow`."""
    names = dict.fromkeys([symbol, re.split(r"\.|::", symbol)[-1]])
    return [f"={fold(name)}"[:MAX_TERM_CHARACTERS] for name in names]


# Low, as drawers are short: that a word occurs says far more than how often.
K1 = 0.6
B = 0.3
# Stands for BM25's mean length. Fixed, so that a stored weight never depends on other drawers.
PIVOT_LENGTH = 20
WEIGHT_SCALE = 1000
FILES_INDEXED = 10  # of a commit

_COPY = "COPY memories_posting (drawer_id, wing_id, term, weight) FROM STDIN"


def add(drawers: Sequence[Drawer]) -> None:
    # In the order of the indexes, so that each of their pages is visited once.
    rows = sorted(_rows(drawers, _turns_before(drawers)), key=itemgetter(2, 3))
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(_COPY) as copy:
        for row in rows:
            copy.write_row(row)


def replace(drawers: Sequence[Drawer]) -> None:
    if drawers:
        Posting.objects.filter(drawer__in=drawers).delete()
        add(drawers)


def term_weights(drawer: Drawer, previous: Collection[str]) -> dict[str, float]:
    terms = terms_of(drawer.text)
    damping = K1 * (1 - B + B * len(terms) / PIVOT_LENGTH)
    counts = Counter(terms + terms_of(_setting(drawer)))
    weights = {term: count * (K1 + 1) / (count + damping) for term, count in counts.items()}
    return weights | marks_of(drawer, set(terms), previous)


def _rows(drawers: Sequence[Drawer], before: dict[int, str]) -> Iterator[tuple[int, int, str, int]]:
    for drawer in drawers:
        previous = set(terms_of(before.get(drawer.pk, "")))
        for term, weight in term_weights(drawer, previous).items():
            yield drawer.pk, drawer.wing_id, term, max(round(WEIGHT_SCALE * weight), 1)


def _turns_before(drawers: Sequence[Drawer]) -> dict[int, str]:
    """Return the text of the turn before each of these turns."""
    turns = [drawer for drawer in drawers if drawer.kind == Kind.TURN and drawer.position]
    texts = {(drawer.source_id, drawer.position): drawer.text for drawer in drawers}
    if missing := {(turn.source_id, turn.position - 1) for turn in turns} - texts.keys():
        sources, positions = zip(*missing, strict=True)
        stored = Drawer.objects.filter(source__in=sources, position__in=positions)
        for drawer in stored.filter(status=Status.ACTIVE).only("source", "position", "text"):
            texts.setdefault((drawer.source_id, drawer.position), drawer.text)
    return {turn.pk: texts.get((turn.source_id, turn.position - 1), "") for turn in turns}


def _setting(drawer: Drawer) -> str:
    """Return a passage's file, headings and enclosing symbol, which say what it is about."""
    if drawer.kind != Kind.PASSAGE or not drawer.source:
        return ""
    if commit := drawer.locator.get(COMMIT):
        names = (PurePath(file).name for file in drawer.locator.get(FILES, [])[:FILES_INDEXED])
        return " ".join([commit[:SHORT_ID], commit, drawer.speaker, *names])
    file = "/".join(PurePath(drawer.source.own_key).parts[-2:])
    names = (drawer.locator.get(name, "") for name in ("symbol", "sheet"))
    return " ".join([file, *drawer.locator.get("headings", []), *names])
