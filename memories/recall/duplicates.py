"""Whether two texts say the same. In doubt they do not: a wrong merge hides a memory."""

import re
from collections import defaultdict

from rapidfuzz import process
from rapidfuzz.distance import OSA, Levenshtein

from memories.indexing.terms import UNSPACED
from memories.models import Drawer

SIMILARITY = 0.85
COMPARED_CHARACTERS = 4000  # distance costs the square of the length; longer texts must be equal

_UNIT = re.compile(
    rf"[{UNSPACED}]|[-+]?(?:[^\W{UNSPACED}]|['’]|(?<=\d)[.,:](?=\d))+|!=|[=<>&|%$€£¥+*?？]"
)
# Any other word may be a name, a number or a negation, in some language or some spelling.
_FILLERS = {
    *"a an the that also just really very quite actually please then so ok okay well oh".split(),
    *"的地得了着吧啊呀哦嗯啦哈嘛喔哟真挺很也就请",
}


class Distinct:
    """Drawers of which no two say the same. The same words from another mouth are another fact."""

    def __init__(self) -> None:
        self._by_voice: dict[tuple[str, str], dict[Drawer, str]] = defaultdict(dict)

    def admit(self, drawer: Drawer) -> Drawer | None:
        """Take the drawer in, or else return the one that it repeats."""
        known, text = self._by_voice[drawer.origin, drawer.speaker], drawer.words
        plain = _plain(text)
        similar = process.extract_iter(
            plain, known, scorer=Levenshtein.normalized_similarity, score_cutoff=SIMILARITY
        )
        for *_, other in similar:
            if are_duplicates(other.words, text):
                return other
        known[drawer] = plain
        return None


def are_duplicates(one: str, other: str) -> bool:
    """Very similar, and differing in no number, name or negation."""
    if not Levenshtein.normalized_similarity(one, other, processor=_plain, score_cutoff=SIMILARITY):
        return False
    if max(len(one), len(other)) > COMPARED_CHARACTERS:
        return one == other
    left, right = _telling(one), _telling(other)
    return len(left) == len(right) and all(map(_is_same_word, left, right))


def _telling(text: str) -> list[str]:
    # The A of "plan A" is a name.
    return [u.casefold() for u in _UNIT.findall(text) if u == "A" or u.casefold() not in _FILLERS]


def _plain(text: str) -> str:
    return " ".join(text[:COMPARED_CHARACTERS].casefold().split())


def _is_same_word(one: str, other: str) -> bool:
    """Equal, or long and with two neighbouring letters swapped, which is only a slip."""
    swapped = one.isalpha() and len(one) > 5 and sorted(one) == sorted(other)
    return one == other or (swapped and OSA.distance(one, other) == 1)
