"""Parsing a question into its terms, names, dates and identifiers."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from django.utils import timezone

from memories.db.ids import whole_id
from memories.indexing.postings import definition_marks, is_asking, speaker_mark
from memories.recall.sql import ScopeSql
from memories.text.periods import When, when_in
from memories.text.terms import is_unspaced, terms_of, tokens_of

MAX_IDENTIFIERS = 24
MAX_PHRASES = 3

_IDENTIFIER = re.compile(
    r"[A-Za-z].*\d|\d[A-Za-z].*\d|\d{5}|\d\.\d+\.\d|\w_|_\w|[a-z][A-Z]|\w\w(?:\.|::)[A-Za-z]|/.+/"
    r"|^E[A-Z]{4,}$"
)
_QUOTED = re.compile(
    r'"([^"\n]{2,200})"|“([^”\n]{2,200})”|[「《『](.{2,200}?)[」》』]|`([^`\n]{2,200})`'
)
_DRAWER_ID = re.compile(
    r"\b(?:[0-9a-hjkmnp-tv-z]{12}|(?:drawer|diary)_[\w-]+|\d{4}-\d\d-\d\d_\d{6}(?:-\d+)?)\b"
)


def identifiers_in(text: str) -> dict[str, str]:
    """Map the indexed term of each identifier to the way that it was written.

    If there are too many, keep the first and the last, where people type their own words.
    """
    tokens = (token for token in tokens_of(text) if len(token) <= 300 and not is_unspaced(token))
    written = list(dict.fromkeys(filter(_IDENTIFIER.search, tokens)))
    if len(written) > MAX_IDENTIFIERS:
        written = written[: MAX_IDENTIFIERS // 2] + written[-MAX_IDENTIFIERS // 2 :]
    found = {}
    for token in written:
        for form in (token, token.rpartition("/")[2]):  # a file may be known by its name alone
            if _IDENTIFIER.search(form) and (terms := terms_of(form)):
                found[terms[0]] = form
    return found


def phrases_in(text: str) -> list[str]:
    quoted = ("".join(groups).strip() for groups in _QUOTED.findall(text))
    return [phrase for phrase in dict.fromkeys(quoted) if tokens_of(phrase)]


def drawer_ids_in(text: str) -> list[str]:
    return list(map(whole_id, _DRAWER_ID.findall(text)[:MAX_IDENTIFIERS]))


# Rarity counted among a handful of drawers says little.
SMALLEST_SIZE = 100
# A cue outside the question may be the system prompt's. Those have file names and quotations far
# more often than ids and error codes.
OUTSIDE_CUE = 0.35
OUTSIDE_CODE = 0.8
MOST_KEYWORDS = 3
NAME_LENGTHS = (4, 3, 2)  # of a name in unspaced script

_IN_SCOPE = """
SELECT 1 FROM memories_posting,
LATERAL (SELECT FROM ({recallable}) allowed WHERE allowed.id = drawer_id LIMIT 1) drawer
WHERE term = %(mark)s AND {wings} LIMIT 1
"""
_ASKS_WHEN = re.compile(
    r"^\W*when\b|\bhow long\b|\b(?:what|which) (?:year|month|day|date|time)\b"
    r"|什么时候|何时|哪一?[天年]|多久",
    re.IGNORECASE,
)
_ABOUT_THE_USER = re.compile(r"\b(?:i|my|me|recommend|suggest)\b|我|推荐", re.IGNORECASE)
# "What did you suggest?" asks for an assistant's words. "Can you suggest…" does not.
_ASKS_WHAT_IT_SAID = re.compile(
    r"\b(?:did|have|had|were) you\b|\byour\b|\byou (?:\w+[^e]ed|said|told|gave|wrote|made|found)\b"
    r"|你(?![能可帮觉知好])",
    re.IGNORECASE,
)


class Person(NamedTuple):
    """A speaker whom the question names."""

    mark: str
    terms: list[str]  # of their name
    worth: float  # from 0 to 1: to name someone who said nearly everything singles nothing out


@dataclass(frozen=True, kw_only=True)
class Question:
    text: str
    idf: dict[str, float]  # of each term, those that no drawer holds too
    counts: dict[str, int]  # how many drawers hold each term
    rarest: float  # the IDF of a term that one drawer holds
    cues: dict[str, float]  # terms of identifiers, each with how far it pins a drawer down
    definitions: list[str]  # the marks of drawers that define one of them
    phrases: dict[str, float]
    drawer_ids: list[str]
    people: list[Person]
    subject: str  # the question without its date and its people
    is_about_the_user: bool
    when: When
    date_terms: list[str]
    asks: bool
    asks_when: bool
    is_keywords: bool  # a few words to look up, and no question

    @property
    def is_exact(self) -> bool:
        return bool(self.when.periods or self.people or self.phrases or self.drawer_ids)


def understand(reading: str, query: str, scope_sql: ScopeSql) -> Question:
    """Parse a question. Its dates and speakers become signals, and are not searched as words."""
    when = when_in(reading, timezone.localtime(scope_sql.scope.at))
    rest = reading.replace(when.words, " ", 1) if when.words else reading
    names = dict(_possible_names(rest))
    own = identifiers_in(rest)
    identifiers = identifiers_in(query.replace(reading, " ", 1)) | own
    words = tokens_of(rest)
    symbols = [*own.values(), *(words if len(words) == 1 else ())]
    definitions = [mark for symbol in symbols for mark in definition_marks(symbol)]

    all_terms = terms_of(reading)
    counts = scope_sql.count([*all_terms, *terms_of(rest), *identifiers, *names], exist=definitions)
    named = [mark for mark in names if counts.get(mark) and scope_sql.rows(_IN_SCOPE, mark=mark)]
    for mark in named:
        if not names[mark].islower():  # "will" and "mark" are words as well
            name = rf"(?<![A-Za-z]){re.escape(names[mark])}(?:['’]s)?(?![A-Za-z])"
            rest = re.sub(name, " ", rest)

    size = max(scope_sql.size, SMALLEST_SIZE)
    rarest = _idf(1, size)
    phrases = dict.fromkeys(phrases_in(reading), 1.0)
    outside = [p for p in phrases_in(query) if p not in phrases and terms_of(p)]
    at = max(query.find(reading[:20]), 0)
    phrases |= dict.fromkeys(
        sorted(outside[:50], key=lambda p: abs(query.find(p) - at)), OUTSIDE_CUE
    )
    return Question(
        text=reading,
        idf={term: _idf(counts.get(term, 0), size) for term in terms_of(rest) or all_terms},
        counts=counts,
        rarest=rarest,
        cues={
            term: _idf(counts[term], size) / rarest * (1 if term in own else _trust_outside(term))
            for term in identifiers
            if counts.get(term)
        },
        definitions=[mark for mark in dict.fromkeys(definitions) if counts.get(mark)],
        phrases=dict(list(phrases.items())[:MAX_PHRASES]),
        drawer_ids=drawer_ids_in(query),
        people=[
            Person(mark, terms_of(names[mark]), min(2 - 2 * counts[mark] / size, 1) ** 2)
            for mark in named
        ],
        subject=" ".join(rest.split()),
        is_about_the_user=bool(
            _ABOUT_THE_USER.search(reading) and not _ASKS_WHAT_IT_SAID.search(reading)
        ),
        when=when,
        date_terms=[] if when.is_relative else terms_of(when.words),
        asks=is_asking(reading),
        asks_when=bool(_ASKS_WHEN.search(reading)),
        is_keywords=len(reading.split()) <= MOST_KEYWORDS and not is_asking(reading),
    )


def _trust_outside(term: str) -> float:
    return OUTSIDE_CODE if sum(map(str.isdigit, term)) >= 2 else OUTSIDE_CUE


def _possible_names(text: str) -> Iterator[tuple[str, str]]:
    """Yield each piece of the text that may be a speaker's name, with the mark for that name."""
    for token in tokens_of(text):
        if is_unspaced(token):
            starts = range(len(token) - 1)
            stretches = [token[start : start + n] for start in starts for n in NAME_LENGTHS]
        else:
            stretches = [token] if token[0].isupper() or terms_of(token) else []
        yield from ((speaker_mark(stretch), stretch) for stretch in stretches)


def _idf(count: int, size: int) -> float:
    return math.log(1 + (max(size - count, 0) + 0.5) / (count + 0.5))
