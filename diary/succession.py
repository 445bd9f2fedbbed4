"""Letting a new drawer take over from earlier ones of its kind."""

from collections.abc import Sequence

from memories.callers import Caller
from memories.corrections.rewording import superseded_by
from memories.corrections.targets import require_holding, revise_as, take
from memories.errors import InvalidInput, NotFound
from memories.models import Drawer, Status


def predecessor(caller: Caller, successor: Drawer, uid: str) -> list[Drawer]:
    """The one that `supersedes` names, locked, or none."""
    try:
        named = take(caller, uid) if uid else []
    except NotFound as error:
        raise InvalidInput(f"supersedes: {error}") from None
    require_holding(caller, named)
    for each in named:
        if (each.kind, each.world, each.persona) != (
            successor.kind,
            successor.world,
            successor.persona,
        ):
            raise InvalidInput(
                f"supersedes: {uid} is no {successor.kind} of this world and persona."
            )
    return named


def take_over(caller: Caller, successor: Drawer, earlier: Sequence[Drawer]) -> None:
    """Those that held were right until now, so `as_of` still finds them."""
    if link := successor.evidence.in_force().filter(cited__in=earlier).first():
        raise InvalidInput(f"evidence: It supersedes {link.cited.uid}, so it cannot rest on that.")
    for each in earlier:
        held_until = successor.created_at if each.status == Status.ACTIVE else None
        reason = f"A newer {successor.kind} took its place"
        revise_as(caller, [each], reason=reason, held_until=held_until, **superseded_by(successor))
