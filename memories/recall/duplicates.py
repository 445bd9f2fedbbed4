"""Whether two texts say the same. In doubt they do not: a wrong merge hides a memory."""

import re
from collections import defaultdict

from rapidfuzz import process
from rapidfuzz.distance import OSA, Indel, Levenshtein

from memories.indexing.stop_words import STOP_CHARACTERS
from memories.indexing.terms import UNSPACED, is_unspaced
from memories.models import Drawer
from memories.recall.transport import without_transport

SIMILARITY = 0.85
COMPARED_CHARACTERS = 4000  # distance costs the square of the length; longer texts must be equal

_UNIT = re.compile(
    rf"[{UNSPACED}]|[-+]?\d[\d.,:]*\d|[-+]?\d|(?:[^\W{UNSPACED}]|['’])+|[=<>!&|%$€£¥+*]=?"
)
_DECISIVE = re.compile(
    r".*\d.*|.*_.*|.*n['’]?t|no|not|never|none|nor|neither|nobody|nothing|nowhere|cannot|without"
    r"|hardly|barely|rarely|seldom|except|unless|stop\w*|avoid\w*|un\w+|non\w*|anti|ex|former\w*"
    r"|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|\w+ty|hundred"
    r"|thousand|million|billion|half|once|twice|first|second|third|last|\w+th"
    r"|[不没别未无非勿莫否一二两三四五六七八九十百千万亿半零我你您他她它]|[^\w!]+|!="
)
_FILLERS = {"a", "an", "the", *"请啦哈嘛喔哟真挺蛮非常", *STOP_CHARACTERS}


class Distinct:
    """Drawers of which no two say the same. The same words from another mouth are another fact."""

    def __init__(self) -> None:
        self._by_voice: dict[tuple[str, str], dict[Drawer, str]] = defaultdict(dict)

    def admit(self, drawer: Drawer) -> Drawer | None:
        """Take the drawer in, or else return the one that it repeats."""
        known, text = self._by_voice[drawer.origin, drawer.speaker], without_transport(drawer.text)
        plain = _plain(text)
        similar = process.extract_iter(
            plain, known, scorer=Levenshtein.normalized_similarity, score_cutoff=SIMILARITY
        )
        for *_, other in similar:
            if are_duplicates(without_transport(other.text), text):
                return other
        known[drawer] = plain
        return None


def are_duplicates(one: str, other: str) -> bool:
    """Very similar, and differing in no number, name or negation."""
    if not Levenshtein.normalized_similarity(one, other, processor=_plain, score_cutoff=SIMILARITY):
        return False
    if max(len(one), len(other)) > COMPARED_CHARACTERS:
        return one == other
    left, right = _UNIT.findall(one), _UNIT.findall(other)
    edits = Indel.opcodes([unit.casefold() for unit in left], [unit.casefold() for unit in right])
    removed, added = [], []
    for edit in edits:
        if edit.tag != "equal":
            removed += left[edit.src_start : edit.src_end]
            added += right[edit.dest_start : edit.dest_end]
    if any(map(_is_decisive, removed + added)):
        return False
    # A name is not always written with a capital, so one word in place of another may be a name.
    removed, added = (
        [u for u in units if u.casefold() not in _FILLERS] for units in (removed, added)
    )
    if not (removed and added):
        return True
    return len(removed) == len(added) and all(map(_is_typo, removed, added))


def _plain(text: str) -> str:
    return " ".join(text[:COMPARED_CHARACTERS].casefold().split())


def _is_decisive(unit: str) -> bool:
    if _DECISIVE.fullmatch(unit.casefold()):
        return True
    may_be_a_name = is_unspaced(unit) or unit != unit.lower()
    return may_be_a_name and unit.casefold() not in {*_FILLERS, "please"}


def _is_typo(one: str, other: str) -> bool:
    return min(len(one), len(other)) > 5 and one[0] == other[0] and OSA.distance(one, other) == 1
