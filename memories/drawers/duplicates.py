"""Telling whether two texts say the same. In doubt they differ: a wrong merge hides a memory."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from django.db.models import QuerySet
from rapidfuzz import process
from rapidfuzz.distance import OSA, Levenshtein

from memories.models import Drawer
from memories.text.terms import UNSPACED, terms_of

SIMILARITY = 0.85
# Edit distance takes quadratic time, so longer texts must be exactly equal.
COMPARED_CHARACTERS = 4000
DETAIL_WORDS = 2
LATER_DRAWERS_READ = 500
UNDATED = datetime.min.replace(tzinfo=UTC)

# A word keeps its symbols and its case, and indentation counts as a word.
_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+|\n[ \t]+")
_FULL_STOP = re.compile(r"(?<=[^\s.])[.。]\Z")
_LOOKALIKES = str.maketrans("’‘“”，！？", "''\"\",!?")
# Only these words are ignored. Any other may be a name, a number or a negation in some language.
_FILLERS = {
    *"a an the that also just really very quite actually please then so ok okay well oh".split(),
    *"的地得了着吧啊呀哦嗯啦哈嘛喔哟真挺很也就请",
}


class DuplicateIndex:
    """An index that finds drawers which say the same and have the same origin and speaker."""

    def __init__(self, drawers: Iterable[Drawer] = ()) -> None:
        self._by_voice: dict[tuple[str, str], dict[Drawer, str]] = defaultdict(dict)
        for drawer in drawers:
            self.add(drawer)

    def add(self, drawer: Drawer) -> None:
        self._by_voice[drawer.origin, drawer.speaker][drawer] = _normalise(drawer.words)

    def of(self, drawer: Drawer) -> list[Drawer]:
        """Return the known drawers that say the same as this one."""
        known, text = self._by_voice[drawer.origin, drawer.speaker], drawer.words
        similar = process.extract_iter(
            _normalise(text),
            known,
            scorer=Levenshtein.normalized_similarity,
            score_cutoff=SIMILARITY,
        )
        return [other for *_, other in similar if are_duplicates(other.words, text)]

    def admit(self, drawer: Drawer) -> Drawer | None:
        """Return the known drawer that this one repeats. If there is none, add this drawer."""
        if copies := self.of(drawer):
            return copies[0]
        self.add(drawer)
        return None

    def newest_of(self, drawer: Drawer) -> Drawer:
        """Return the newest copy. An older date would make it seem overruled by later changes."""
        return max([drawer, *self.of(drawer)], key=lambda each: each.occurred_at or UNDATED)


def are_duplicates(one: str, other: str) -> bool:
    """Tell whether texts are very similar, with the same numbers, names, negations and symbols."""
    if one == other:
        return True
    if max(len(one), len(other)) > COMPARED_CHARACTERS:
        return False
    if not Levenshtein.normalized_similarity(
        one, other, processor=_normalise, score_cutoff=SIMILARITY
    ):
        return False
    left, right = _significant_words(one), _significant_words(other)
    return len(left) == len(right) and all(map(_is_same_word, left, right))


def similar_pairs(texts: Sequence[str]) -> list[tuple[int, int]]:
    """Return in order the indexes of the texts that are alike enough to be duplicates."""
    plain = list(map(_normalise, texts))
    scorer = Levenshtein.normalized_similarity
    ones, others = process.cdist(plain, plain, scorer=scorer, score_cutoff=SIMILARITY).nonzero()
    return [(int(one), int(other)) for one, other in zip(ones, others, strict=True) if one < other]


def differ_in_a_detail(one: str, other: str) -> bool:
    """Tell whether texts differ in only a word or two, which an embedding model would miss.

    An example is "the backup ran ✅" and "the backup ran ❌".
    """
    left, right = (_significant_words(each[:COMPARED_CHARACTERS]) for each in (one, other))
    return 0 < Levenshtein.distance(left, right, score_cutoff=DETAIL_WORDS) <= DETAIL_WORDS


def may_overrule(later: str, statement: str) -> bool:
    """Tell whether a later text says something different about the statement's subject."""
    terms = set(terms_of(statement[:COMPARED_CHARACTERS]))
    shared = terms.intersection(terms_of(later[:COMPARED_CHARACTERS]))
    return 2 * len(shared) >= len(terms) > 0 and not are_duplicates(later, statement)


def may_be_overruled(statement: Drawer, among: QuerySet[Drawer], until: datetime | None) -> bool:
    """Tell whether any drawer dated between the statement and `until` may overrule it."""
    if not (statement.occurred_at and until):
        return False
    between = among.filter(occurred_at__gt=statement.occurred_at, occurred_at__lt=until)
    texts = list(between.values_list("text", flat=True)[:LATER_DRAWERS_READ])
    return len(texts) == LATER_DRAWERS_READ or any(may_overrule(t, statement.text) for t in texts)


def _significant_words(text: str) -> list[str]:
    text = unicodedata.normalize("NFC", text).translate(_LOOKALIKES).strip()
    words = _WORD.findall(_FULL_STOP.sub("", text))
    if words and words[-1].endswith("!") and words[-1][:-1].isalpha():
        words[-1] = words[-1][:-1]
    elif words[-1:] == ["!"] and text[-2:-1].isalpha():  # after Chinese, "!" is a word of its own
        words.pop()
    if words and words[0].isalpha() and words[0][1:].islower():
        words[0] = words[0].lower()
    return [word for word in words if word not in _FILLERS]


def _normalise(text: str) -> str:
    return " ".join(text[:COMPARED_CHARACTERS].casefold().split())


def _is_same_word(one: str, other: str) -> bool:
    """Tell whether words are equal, allowing two swapped letters in a long word as a typo."""
    if one == other:
        return True
    is_common_word = one.isalpha() and one.islower() and len(one) > 5
    return is_common_word and sorted(one) == sorted(other) and OSA.distance(one, other) == 1
