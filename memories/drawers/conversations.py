"""Storing a conversation's turns as drawers. A turn is stored once, however often it is seen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.utils import timezone

from memories.callers import Caller
from memories.db import audit, tombstones
from memories.drawers.captures import (
    UnmatchedCaptures,
    claim_automatic_prompt,
    find_logged_key,
    words_hash,
)
from memories.drawers.notes import check_origin
from memories.drawers.store import store
from memories.drawers.summaries import check_summaries, cite_what_is_summarised
from memories.drawers.turns import TurnFiler
from memories.errors import Conflict
from memories.indexing import statements
from memories.models import REAL_WORLD, Drawer, Origin, Source
from memories.readers.chats.turns import SUMMARY, Turn
from memories.text.masking import count_marks
from memories.text.private import without_private
from memories.text.storable import digest, storable
from memories.text.wrappers import without_memory
from memories.wings.config import RoomRule
from memories.wings.manage import wing_for_writing

# A request with more turns than this is an import, so live turns are embedded before it.
LIVE_TURNS = 10


@dataclass
class AppendedTurns:
    """What became of the turns that were offered to a conversation."""

    source: Source
    added: int = 0
    skipped: int = 0
    erased: int = 0  # how many were skipped because they were erased
    known: int = 0  # how many were skipped because they were stored already
    drawers: list[Drawer] = field(default_factory=list)
    masked: int = 0


@transaction.atomic
def record_conversation(
    *,
    caller: Caller,
    wing: str,
    key: str,
    turns: list[dict[str, Any]],
    title: str = "",
    room: str = "",
    persona: str | None = None,
    world: str | None = None,
) -> AppendedTurns:
    """Add turns to a conversation. A turn whose id the conversation already has is skipped."""
    for turn in turns:
        check_origin(caller, turn["origin"])
    home = wing_for_writing(caller, wing)
    persona = caller.persona_for(persona) or persona
    source, is_new = Source.objects.select_for_update(no_key=True).get_or_create(
        wing=home,
        key=key,
        defaults={
            "kind": Source.Kind.CONVERSATION,
            "format": Source.POSTED,
            "title": tombstones.title_unless_erased(key, title),
            "persona": persona or "",
            "world": world or REAL_WORLD,
        },
    )
    stated = {"kind": Source.Kind.CONVERSATION, "persona": persona, "world": world}
    for name, value in stated.items():
        if value is not None and value != getattr(source, name):
            raise Conflict(f"{key!r} already exists with another {name}. Use another key.")
    audit.note(source)

    now = timezone.now()
    said = (
        Turn(
            key=f"api:{digest(key, turn['id'])}",
            origin=turn["origin"],
            speaker=turn.get("speaker", ""),
            text=turn["text"],
            time=turn.get("time") or now,
            locator={"turn_id": turn["id"]},
        )
        for turn in turns
    )
    appended = append_turns(source, said, room=room, live=len(turns) <= LIVE_TURNS)
    if is_new and appended.erased and not appended.added:
        transaction.set_rollback(True)  # otherwise the erased title would come back
    return appended


def append_turns(
    source: Source,
    turns: Iterable[Turn],
    *,
    room: str = "",
    rules: Sequence[RoomRule] = (),
    live: bool = False,
    from_log: bool = False,
) -> AppendedTurns:
    """Store the turns that the wing does not have yet. The caller holds the source's lock."""
    appended = AppendedTurns(source)
    if not (new := _select_new_turns(list(turns), appended)):
        return appended
    if not source.pk:
        source.save()
    unmatched = UnmatchedCaptures(source) if from_log else None
    before = source.drawers.exclude(
        pk__in=[each.pk for each in unmatched.drawers] if unmatched else ()
    )
    last = before.select_related("room").order_by("position").last()
    position, number = (last.position + 1, last.locator.get("turn", 0) + 1) if last else (0, 1)
    filing = TurnFiler(source.wing, rules, room=room, after=last.room.name if last else "")
    drafts = list(filing.drawers_of(new, first_number=number))
    in_order = list(unmatched.merge_with_log(new, drafts)) if unmatched else drafts
    moved = [each for each in in_order if each.pk]
    drawers = [each for each in in_order if not each.pk]
    for offset, drawer in enumerate(in_order):
        drawer.position = position + offset
    for drawer in drawers:
        drawer.put_in(source, drawer.position)
    Drawer.objects.bulk_update(moved, ["position", "locator", "occurred_at"])
    statements.copy_dates([each.pk for each in moved])
    store(drawers, reason="Recorded", live=live)
    cite_what_is_summarised(source, drawers)
    audit.note(source)
    appended.added, appended.drawers = len({drawer.turn_key for drawer in drawers}), drawers
    appended.known += len(new) - appended.added
    appended.masked = count_marks(drawer.text for drawer in drawers)
    return appended


def capture_turn(source: Source, turn: Turn, rules: Sequence[RoomRule]) -> bool:
    """Store a turn as it happens, under its event's id. Return whether the event is new."""
    if source.captures.filter(event=turn.key).exists() or claim_automatic_prompt(source, turn):
        return False
    if not (logged := find_logged_key(source, turn)):
        append_turns(source, [turn], rules=rules, live=True)
    source.captures.create(
        event=turn.key,
        words=words_hash(turn.origin, turn.text),
        turn_key=logged or digest(turn.key),
        is_logged=bool(logged),
        at=turn.time or timezone.now(),
    )
    return True


def _select_new_turns(turns: list[Turn], appended: AppendedTurns) -> list[Turn]:
    source = appended.source
    keyed: dict[str, Turn] = {}
    for turn in turns:
        words = storable(without_memory(turn.text))
        if without_private(words, is_prompt=turn.origin == Origin.USER).strip():
            keyed.setdefault(digest(turn.key), turn)
    stored = Drawer.objects.filter(turn_key__in=keyed).exclude(turn_key="")
    # A refiled turn is in another wing than its source, so both wings are checked.
    places = stored.values_list("turn_key", "wing", "source__wing")
    known = {key for key, *wings in places if source.wing_id in wings}
    erased = tombstones.erased_turns(source, keyed.keys() - known)
    new = [turn for key, turn in keyed.items() if key not in known and key not in erased]
    checked = {each.key: each for each in check_summaries(source, turns, has_gap=bool(erased))}
    new = [
        checked[each.key] if SUMMARY in each.locator else each
        for each in new
        if each.key in checked
    ]
    appended.skipped = len(turns) - len(new)
    appended.erased, appended.known = len(erased), len(known)
    return new
