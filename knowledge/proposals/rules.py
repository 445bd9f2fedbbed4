"""Finding duplicates and likely conflicts by rule, and noting each drawer's tags for review.

Two short statements conflict if they differ only in a value. In doubt they do not, because each
wrong proposal costs the owner a decision.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

from django.db import connection

from knowledge.models import Conflict, Verdict
from knowledge.organise import visits
from knowledge.organise.visits import Step
from knowledge.proposals import pairs
from knowledge.review_tags import review_tags
from memories.drawers.duplicates import are_duplicates, may_be_overruled
from memories.models import Drawer, Kind, Status
from memories.models.drawers import AGENT_ORIGINS, NOTE_KINDS, PEOPLE
from memories.text.storable import digest
from memories.text.terms import UNSPACED, is_unspaced

BATCH = 1000
RIVALS = 30  # a drawer is compared with this many of the newest that have its opening
LONGEST = 400  # characters
LONGEST_VALUE = 4  # words; twice as many Chinese characters

_WORD = re.compile(rf"[{UNSPACED}]|\d+(?:[.,:/-]\d+)*|[^\W\d{UNSPACED}][^\W{UNSPACED}]*")
_CONTRACTED = {
    "can't": "can not",
    "cannot": "can not",
    "won't": "will not",
    "n't": " not",
    "'m": " am",
    "'re": " are",
}
_NEGATIONS = {*"not never no longer do does anymore".split(), *"不没别再"}
_DENIES = {"not", "never", "no", *"不没别"}
_ARTICLES = {*"a an the now just also really very".split(), *"的了很"}
# After these, one value excludes another. After "likes" or "has" it does not.
_LINK = re.compile(
    r"\b(?:is|are|am|lives?|living|works?|runs?|costs?|weighs?|starts?|ends?|expires?|uses?|listens?)\b"
    r"|是|(?<![因认以成作])为|住在|位于|定在|改[成用]|使用|叫|在(?=.{1,12}(?:工作|上班|上学))"
)
_TO_BE = re.compile(r"\b(?:is|are|am)\b")
_DATES = re.compile(
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?|january|february|march|april|may|june|july|august"
    r"|september|october|november|december|[\d一二两三四五六七八九十百千万日天]"
)
# What is said of one day is no contradiction of what is said of another.
_PASSING = re.compile(
    r"\b(?:today|tonight|yesterday|tomorrow|was|were|did|still|again"
    r"|(?:this|last|next) (?:morning|evening|week|month|year|time))\b"
    r"|[今昨明][天日晚早]|[这上下本]个?(?:周|星期|月|次)|刚才|今年|去年|又"
)
_POINTING = {*"it this that there here he she they these those you".split(), *"它这那他她你"}
_ASKS = re.compile(r"[?？]|[吗呢]\W*$")
_EARLIER = """
SELECT wanted.opening, visit.drawer_id FROM unnest(%s::text[]) AS wanted (opening)
CROSS JOIN LATERAL (
    SELECT drawer_id FROM knowledge_visit WHERE opening = wanted.opening AND opening <> ''
    ORDER BY drawer_id DESC LIMIT %s
) visit ORDER BY visit.drawer_id
"""


def words_of(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text).replace("’", "'")
    for short, long in _CONTRACTED.items():
        plain = plain.replace(short, long)
    return [
        word for word in _WORD.findall(plain) if word.casefold() not in _ARTICLES or word == "A"
    ][:LONGEST]


def opening_of(text: str) -> str:
    """Hash a statement's first words. Only statements that open alike are compared."""
    words = [w for w in map(str.casefold, words_of(text[:LONGEST])) if w not in _NEGATIONS]
    count = 3 if words and is_unspaced(words[0]) else 2
    return (
        digest(*(word.removesuffix("s") for word in words[:count]))[:16]
        if len(words) > count
        else ""
    )


def is_lasting(text: str) -> bool:
    """Whether it could be contradicted later: short, no question, and not about the moment."""
    words = words_of(text[: LONGEST + 1])
    is_clear = words and words[0].casefold() not in _POINTING
    return (
        bool(is_clear)
        and len(text) <= LONGEST
        and not (_ASKS.search(text) or _PASSING.search(text.casefold()))
    )


def states_a_value(text: str) -> bool:
    """Whether the text is a statement, and not a command such as "fix test 3"."""
    return bool(
        _LINK.search(text.casefold())
        or re.match(r"\s*(?:(?:i|we|my|our)\b|我)", text, re.IGNORECASE)
    )


def difference(one: str, other: str) -> tuple[str, str] | None:
    """Return the one value in which two statements differ, in the words of each."""
    left, right = words_of(one), words_of(other)
    lower = [[word.casefold() for word in each] for each in (left, right)]
    denies = [not _DENIES.isdisjoint(each) for each in lower]
    if denies[0] != denies[1]:
        affirmed = [[w.removesuffix("s") for w in each if w not in _NEGATIONS] for each in lower]
        answers = ("no", "yes") if denies[0] else ("yes", "no")
        return answers if affirmed[0] == affirmed[1] else None
    changes = [
        each
        for each in SequenceMatcher(None, lower[0], lower[1], autojunk=False).get_opcodes()
        if each[0] != "equal"
    ]
    if len(changes) != 1 or changes[0][0] != "replace" or any(denies):
        return None
    _, start, end, other_start, other_end = changes[0]
    values = left[start:end], right[other_start:other_end]
    if max(map(_length, values)) > LONGEST_VALUE or not _excludes(
        _joined(lower[0][:start]), _joined(lower[0]), *values
    ):
        return None
    return _joined(values[0]), _joined(values[1])


def _excludes(before: str, whole: str, one: list[str], other: list[str]) -> bool:
    """Whether one value rules out the other. `before` is the part of `whole` before the value."""
    # What differs before the verb is the subject: "ticket 41 is done" and "ticket 42 is done".
    link = _LINK.search(whole)
    if not before or (link and link.end() > len(before)):
        return False
    if all(_DATES.match(each[0].casefold()) for each in (one, other)):
        return bool(link) or " " in before or (is_unspaced(before) and len(before) > 2)
    if not link:
        return False
    # "Ana is tall" and "Ana is kind" both hold. A name, or what something of hers is, does not.
    are_names = all(
        each[-1][0].isupper() or any(map(str.isdigit, each[-1])) for each in (one, other)
    )
    is_attribute = re.match(r"(?:my|our|\w+ s) ", before)
    return bool(are_names or is_attribute or not _TO_BE.fullmatch(link[0]))


def _length(words: list[str]) -> float:
    return sum(0.5 if is_unspaced(word) else 1 for word in words)


def _joined(words: list[str]) -> str:
    return re.sub(f" (?=[{UNSPACED}])|(?<=[{UNSPACED}]) ", "", " ".join(words))


def compare(drawers: Sequence[Drawer]) -> None:
    openings = {drawer: _opening(drawer) for drawer in drawers}
    rivals = _earlier(set(openings.values()) - {""}, drawers)
    for drawer, opening in openings.items():
        if opening:
            # One is enough: a value said ten times before is one disagreement.
            any(_propose(drawer, other) for other in reversed(rivals[opening][-RIVALS:]))
            rivals[opening].append(drawer)
    visits.save(
        visits.build_visit(d, Step.COMPARE, opening=openings[d], tags=review_tags(d))
        for d in drawers
    )


def _is_note_or_fact(drawer: Drawer) -> bool:
    return drawer.kind in (*NOTE_KINDS, Kind.FACT)


def _opening(drawer: Drawer) -> str:
    """Return the hash under which the drawer's rivals are found, or "" if it states nothing."""
    is_said = drawer.kind == Kind.TURN and drawer.origin in PEOPLE
    is_statement = is_said and is_lasting(drawer.words) and states_a_value(drawer.words)
    if not (is_statement or _is_note_or_fact(drawer)):
        return ""
    words = opening_of(drawer.words)
    return words and visits.hash_in_scope(words, drawer)


def _earlier(openings: set[str], batch: Sequence[Drawer]) -> dict[str, list[Drawer]]:
    with connection.cursor() as cursor:
        cursor.execute(_EARLIER, [list(openings), RIVALS])
        rows = cursor.fetchall()
    ids = {pk for _, pk in rows} - {drawer.pk for drawer in batch}
    found = visits.organisable_drawers(batch[0].wing_id).in_bulk(ids) if ids else {}
    rivals: dict[str, list[Drawer]] = defaultdict(list)
    for opening, pk in rows:
        rivals[opening] += [found[pk]] if pk in found else []
    return rivals


def _propose(drawer: Drawer, other: Drawer) -> bool:
    """Make a proposal if the pair calls for one. Return whether to skip the older rivals."""
    if (drawer.world, drawer.persona) != (other.world, other.persona):
        return False
    if are_duplicates(drawer.words, other.words):
        if not _is_note_or_fact(drawer):
            return True  # a repeated turn is history, and no duplicate
        is_plain = drawer.kind == other.kind != Kind.FACT  # stating a fact again adds none
        if is_same := is_plain and pairs.can_clash(drawer, other):
            _propose_duplicate(drawer, other)
        return is_same
    earlier, later = pairs.order_by_time(drawer, other)
    values = difference(earlier.words, later.words)
    if not values or not all(is_lasting(each.words) for each in (drawer, other)):
        return False
    if (
        not pairs.can_clash(drawer, other)
        or Conflict.objects.filter(
            standing__in=[drawer, other], challenger__in=[drawer, other]
        ).exists()
    ):
        return False
    reason = "They differ only in “{}” and “{}”, and the second is the later.".format(*values)
    pairs.propose(earlier, later, Verdict.SUPERSEDE, reason)
    return True


def _propose_duplicate(one: Drawer, other: Drawer) -> None:
    """The newer is kept, unless the older has more standing and nothing has changed since."""
    older, newer = pairs.order_by_time(one, other)
    kept, spare = (older, newer) if _weakness(older) < _weakness(newer) else (newer, older)
    notes = Drawer.objects.filter(
        pairs.NOTES_AND_FACTS, pairs.in_same_place(kept), status=Status.ACTIVE
    )
    if not may_be_overruled(kept, notes, until=spare.occurred_at):
        pairs.propose(spare, kept, Verdict.DUPLICATE, "They say the same.")


def _weakness(drawer: Drawer) -> tuple[bool, bool, bool]:
    return (
        drawer.origin in AGENT_ORIGINS,
        not (drawer.confirmed or drawer.pinned),
        not drawer.citations.exists(),
    )
