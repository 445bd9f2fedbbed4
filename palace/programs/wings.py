"""The private wings that a program has beside its own: one for each user, and one for its items."""

import re
from dataclasses import replace

from memories.callers import Caller
from memories.errors import Forbidden
from memories.models import Wing
from memories.text.storable import checked_name, digest
from memories.wings.manage import private_wing_for_writing


def name_for_user(wing: str, user: str) -> str:
    return _name_beside(wing, re.sub(r"\W+", "_", user)[:20], "user", user)


def name_for_items(wing: str) -> str:
    return _name_beside(wing, "items", "items")


def _name_beside(wing: str, label: str, *identity: str) -> str:
    """Names ignore case and have a limit, so only a hash keeps any two ids apart."""
    return checked_name(f"{wing[:80]}/{label}-{digest(wing.upper(), *identity)[:16]}")


def open_beside(caller: Caller, wing: str, name: str, kind: str) -> Wing:
    """Return the wing `name` for writing. A token that may use `wing` may use it too."""
    check_access(caller, wing)
    return private_wing_for_writing(replace(caller, wing_ids=None), name, kind)


def confine(caller: Caller, wing: str, name: str) -> Caller:
    """Return a caller who sees the wing `name` and no other, not even a shared one."""
    check_access(caller, wing)
    found = Wing.objects.named(name)
    return replace(caller, wing_ids=frozenset([found.pk] if found else []))


def check_access(caller: Caller, wing: str) -> None:
    if caller.wing_ids is not None and not Wing.objects.visible_to(caller).named(wing):
        raise Forbidden(f"This token is limited to certain wings, and {wing!r} is not one of them.")
