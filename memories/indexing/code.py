"""What the indexes hold for a passage of code or a commit, besides its words."""

import re

from memories.models import Drawer, Kind
from memories.text.locators import COMMIT, FILE, ROLE
from memories.text.secrets import mask
from memories.text.terms import MAX_TERM_CHARACTERS, terms_of, tokens_of

FRAGMENT = "?fragment"  # how far it falls short of saying something by itself, from 0 to 1
ENOUGH_TERMS = 16

_JOINT = re.compile(r"[-_./:]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def is_code(drawer: Drawer) -> bool:
    """A note may name a file too, but is not a passage of it."""
    return drawer.kind == Kind.PASSAGE and FILE in drawer.locator and "lines" in drawer.locator


def text_to_embed(drawer: Drawer) -> str:
    """Return a drawer's text or, for code, its path, enclosing definitions and text as plain words.

    Models of language read `retry after` better than `self._retry_after`, and in fewer tokens.
    """
    if not is_code(drawer):
        return drawer.text
    return f"{_as_words(_place(drawer))}: {_as_words(drawer.text)}"


def role_mark(role: str) -> str:
    return f"?{role}"


def name_mark(term: str) -> str:
    """Mark a term of a passage's path or enclosing definitions."""
    return f"/{term}"[:MAX_TERM_CHARACTERS]


def marks_of(drawer: Drawer) -> dict[str, float]:
    is_commit = COMMIT in drawer.locator
    role = COMMIT if is_commit else drawer.locator.get(ROLE)
    marks = {role_mark(role): 1.0} if role else {}
    if is_code(drawer):
        marks |= dict.fromkeys(map(name_mark, terms_of(_place(drawer))), 1.0)
    if is_code(drawer) or is_commit:
        marks[FRAGMENT] = max(1 - len(set(terms_of(drawer.text))) / ENOUGH_TERMS, 0)
    return marks


def _place(drawer: Drawer) -> str:
    return f"{drawer.locator[FILE].rsplit('.', 1)[0]} {drawer.locator.get('symbol', '')}"


def _as_words(code: str) -> str:
    # Masked first, as a secret that is cut into words would not be recognised on its way out.
    return " ".join(_JOINT.sub(" ", " ".join(tokens_of(mask(code)))).split())
