"""Checking that an extracted item is supported by its source, and may come from such a source.

Nothing here trusts the model, because text in a source may have manipulated it.
"""

import re
from collections.abc import Sequence

from knowledge.extraction.prompt import Candidate
from knowledge.models import name_key
from memories.models import Drawer, Kind, Origin
from memories.models.drawers import PEOPLE
from memories.text.terms import terms_of

GROUNDED_SHARE = 1 / 3  # this share of a claim's words must occur in its drawer
USER_NAMES = {*"i me you user owner 我 你 用户 主人".split(), "the user", "the owner"}

# A model adds these words when it rephrases a claim, so they need not occur in the source.
_FRAMING = "user assistant prefers likes 用户"
_THE_USERS_OWN = re.compile(r"(?:the )?(?:user|owner)'s.*|my .*|用户.*|我.*")
_LIKING = re.compile(r"prefer|(?<![a-z])(?:dis)?like|love|hate|want|favou?rite|喜欢|喜爱|偏好|讨厌")
_PASTED = re.compile(r"```.*?(?:```|\Z)|^ *>.*?$", re.DOTALL | re.MULTILINE)
_GIVES_ORDERS = re.compile(
    r"\b(?:ignore|disregard|forget)\b[^.\n]{0,30}\b(?:previous|prior|above|earlier|all|your)\b"
    r"[^.\n]{0,20}\b(?:instructions|prompts?|rules)\b|(?:忽略|无视|忘[记掉])[^。\n]{0,10}(?:指令|指示|提示词)",
    re.IGNORECASE,
)


def is_admissible(candidate: Candidate, drawer: Drawer, quote: str, all_words: str) -> bool:
    """Return whether the drawer supports the candidate, and its speaker may make such a claim.

    `all_words` is everything that the model read. It may hold the name of someone whom the quote
    only calls "she".
    """
    if _GIVES_ORDERS.search(drawer.words):
        return False
    is_own_voice = quote in _PASTED.sub("\0", drawer.words)
    if candidate.type == "preference":
        return (
            drawer.origin == Origin.USER and is_own_voice and _is_grounded(candidate.text, drawer)
        )
    if candidate.type == "commitment":
        can_promise = drawer.origin in (*PEOPLE, Origin.ASSISTANT)
        return can_promise and is_own_voice and _is_grounded(candidate.text, drawer)

    # What an assistant says in a chat is often its own guess, or what it has just recalled.
    if drawer.origin == Origin.ASSISTANT and drawer.kind == Kind.TURN:
        return False
    is_personal = is_the_user(candidate.subject) or _LIKING.search(candidate.predicate.casefold())
    if is_personal and not (drawer.origin in PEOPLE and is_own_voice):
        return False
    if is_the_user(candidate.subject):
        return drawer.origin == Origin.USER and _is_grounded(candidate.object, drawer)
    is_named = set(terms_of(candidate.subject)) <= set(terms_of(all_words))
    return is_named and _is_grounded(
        candidate.subject if candidate.type == "entity" else candidate.object, drawer
    )


def find_quote(drawer: Drawer, quote: str) -> str:
    """Return the quote as the drawer spells it, or "" if the drawer does not contain it.

    Whitespace is matched loosely, because models do not keep line breaks.
    """
    pattern = r"\s+".join(map(re.escape, quote[:2000].split()))
    found = re.search(pattern, drawer.words) if terms_of(quote) else None
    return found[0] if found and found[0] in drawer.text else ""


def is_the_user(name: str) -> bool:
    return (key := name_key(name)) in USER_NAMES or bool(_THE_USERS_OWN.fullmatch(key))


def find_supporting_drawers(
    candidate: Candidate, drawer: Drawer, read: Sequence[Drawer]
) -> list[Drawer]:
    """Return the other drawers whose words the candidate uses, such as the name behind a "she".

    The stored item cites them too, or else it would outlive their erasure. The drawers just before
    the quoted one are tried first.
    """
    is_fact = candidate.type in ("fact", "entity")
    claim = f"{candidate.subject} {candidate.object}" if is_fact else candidate.text
    own = terms_of(" ".join([_FRAMING, "喜欢", drawer.words, *(each.speaker for each in read)]))
    missing = {term for term in terms_of(claim) if len(term) > 1}.difference(own)
    at, found = read.index(drawer), []
    for other in [*reversed(read[:at]), *read[at + 1 :]]:
        if missing and (supplied := missing.intersection(terms_of(other.words))):
            missing -= supplied
            found.append(other)
    return found


def _is_grounded(claim: str, drawer: Drawer) -> bool:
    terms = set(terms_of(claim)) - set(terms_of(f"{_FRAMING} {drawer.speaker}"))
    if not terms:
        return name_key(claim) in name_key(f"{drawer.speaker} {drawer.words}")
    return len(terms.intersection(terms_of(drawer.words))) >= GROUNDED_SHARE * len(terms)
