"""The write that is under way, whose actor and id are recorded in each revision that it makes."""

import secrets
from contextvars import ContextVar
from dataclasses import dataclass, field

ID_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
ID_LENGTH = 12


def new_uid() -> str:
    """Make an id. It is short to save agents' tokens, and random so that a typo matches nothing."""
    uid = "".join(ID_ALPHABET[byte % 32] for byte in secrets.token_bytes(ID_LENGTH))
    # Mere letters would be counted as a word, so what fits in a token budget would be up to chance.
    return new_uid() if uid.isalpha() or uid.isdigit() else uid


@dataclass
class Change:
    actor: str
    uid: str = field(default_factory=new_uid)
    # For each model, this has the ids that the write touched, in order.
    touched: dict[str, dict[str, None]] = field(default_factory=dict)


under_way: ContextVar[Change | None] = ContextVar("change", default=None)


def current_actor() -> str:
    return change.actor if (change := under_way.get()) else "palace"


def current_change() -> str:
    return change.uid if (change := under_way.get()) else ""
