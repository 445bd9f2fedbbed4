"""Updating stored chat messages when a later export shows that they were edited.

Likewise, a mail that was stored from a reply's quotation is completed when the mail itself is read.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from django.db.models import F, Q

from memories.db import tombstones
from memories.drawers.store import revise, store
from memories.drawers.turns import TurnFiler
from memories.models import HOLDING, Drawer, Origin, Source, Status
from memories.readers.chats.turns import QUOTED, UPDATED_AT, Turn
from memories.text.storable import digest
from memories.text.wrappers import PASTED, find_pastes

REASON = "The message was edited"
FOUND = "The message that had been quoted was found"


def apply_edits(source: Source, turns: Iterable[Turn]) -> list[Drawer]:
    """Give stored messages their newer words, and return the drawers that changed.

    Only the time of the edit decides which words are newer, so exports can be mined in any order.
    A message that was corrected, withdrawn or erased, even in part, stays as it is.
    """
    edited = {digest(turn.key): turn for turn in turns if turn.key and _may_differ(turn)}
    if not edited:
        return []
    keys = edited.keys() - tombstones.erased_turns(source, edited.keys())
    # A refiled message is in another wing than its source, so both wings are checked.
    stored = (
        Drawer.objects.filter(Q(wing=source.wing) | Q(source__wing=source.wing), turn_key__in=keys)
        .exclude(turn_key="")
        .select_for_update(no_key=True, of=["self"])
    )
    messages: dict[tuple[str, int | None], list[Drawer]] = defaultdict(list)
    for drawer in stored.order_by("part", "pk"):
        messages[drawer.turn_key, drawer.source_id].append(drawer)

    changed = []
    for (key, _), parts in messages.items():
        if _is_newer(edited[key], parts) and not any(map(_was_overruled, parts)):
            changed += _revise_message(parts, edited[key])
    return changed


def _may_differ(turn: Turn) -> bool:
    has_pastes = turn.origin == Origin.USER and any(find_pastes(turn.text))
    return UPDATED_AT in turn.locator or turn.replaces_quotation or has_pastes


def _is_newer(turn: Turn, parts: list[Drawer]) -> bool:
    if turn.replaces_quotation:
        return QUOTED in parts[0].locator
    # Pasted text may have been stored as the user's own words, and then needs splitting.
    if UPDATED_AT not in turn.locator:
        return not any(PASTED in part.locator for part in parts)
    if UPDATED_AT not in (stored := parts[0]).locator:
        return True
    ours, theirs = (datetime.fromisoformat(each.locator[UPDATED_AT]) for each in (stored, turn))
    return theirs > ours


def _was_overruled(drawer: Drawer) -> bool:
    return drawer.corrected or not (drawer.status in HOLDING or drawer.left_source)


def _revise_message(parts: list[Drawer], turn: Turn) -> list[Drawer]:
    """Rewrite a message's drawers. A long message has several, and an edit may change how many."""
    first, was_quoted = parts[0], QUOTED in parts[0].locator
    # An edit does not change who spoke, even if this run was not told the user's name.
    origin = Origin.USER if any(part.origin == Origin.USER for part in parts) else turn.origin
    turn = replace(turn, origin=origin, speaker=turn.speaker if was_quoted else first.speaker)
    filing = TurnFiler(first.wing, (), room=first.room.name)
    drafts = list(filing.drawers_of([turn], first_number=first.locator.get("turn", 1)))
    if not drafts:
        return []

    fields = ["text", "origin", "speaker", "locator", "mined_hash"] + ["occurred_at"] * was_quoted
    changed = []
    for part, draft in zip(parts, drafts, strict=False):
        if (part.text, part.origin) == (draft.text, draft.origin) and not part.left_source:
            Drawer.objects.filter(pk=part.pk).update(locator=draft.locator)
            continue
        changes = {name: getattr(draft, name) for name in fields}
        if part.left_source:
            changes |= {"status": Status.ACTIVE, "superseded_by": None, "left_source": False}
        revise([part.pk], reason=FOUND if was_quoted else REASON, confirmed=False, **changes)
        changed.append(part)

    surplus = [part for part in parts[len(drafts) :] if not part.left_source]
    revise(
        [part.pk for part in surplus],
        reason=REASON,
        status=Status.SUPERSEDED,
        superseded_by=first,
        left_source=True,
    )
    return [*changed, *surplus, *_insert_after(parts[-1], drafts[len(parts) :])]


def _insert_after(last: Drawer, drafts: list[Drawer]) -> list[Drawer]:
    if not drafts:
        return []
    last.refresh_from_db(fields=["position"])  # an earlier edit may have moved the drawer
    later = Drawer.objects.filter(source=last.source_id, position__gt=last.position)
    later.update(position=F("position") + len(drafts))
    for position, draft in enumerate(drafts, last.position + 1):
        draft.source_id, draft.position, draft.also_in = last.source_id, position, last.also_in
        draft.persona, draft.world = last.persona, last.world
    store(drafts, reason=REASON)
    return drafts
