"""Turning a conversation's turns into unsaved drawers, each filed in the rooms of its topics."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from memories.callers import Caller
from memories.chunking.spans import MAX_BYTES, size, split_evenly
from memories.models import DEFAULT_ROOM, Drawer, Kind, Origin, Room, Wing
from memories.readers.chats.turns import Turn
from memories.text.locators import CONFINED
from memories.text.masking import masked
from memories.text.private import without_private
from memories.text.storable import derived_name, digest, storable
from memories.text.wrappers import PASTED, cut_at_pastes, cut_at_wrapping, without_memory
from memories.wings.chat_rooms import ChatRoomRouter
from memories.wings.config import RoomRule
from memories.wings.manage import get_or_create_room

_DATA_URL = re.compile(r"(data:[\w/+.-]{1,80};base64,)[A-Za-z0-9+/=]{100,}")


class TurnFiler:
    """Files the turns of one conversation.

    With `room`, every turn goes there. Otherwise turns are routed by topic, starting from the room
    `after`, where the previous turn went.
    """

    def __init__(
        self, wing: Wing, rules: Sequence[RoomRule], *, room: str = "", after: str = ""
    ) -> None:
        self._wing, self._room = wing, room
        self._rooms = {each.name.casefold(): each for each in wing.rooms.all()}
        known = [
            RoomRule(each.name, keywords=tuple(each.keywords))
            for each in self._rooms.values()
            if each.keywords
        ]
        self._rules = {rule.name: rule for rule in (*known, *rules)}
        self._router = ChatRoomRouter(list(self._rules.values()), after or DEFAULT_ROOM)

    def drawers_of(self, turns: Iterable[Turn], *, first_number: int = 1) -> Iterator[Drawer]:
        """Yield the turns' drawers, which have no source yet."""
        routed = (
            ((turn, [self._room]) for turn in turns) if self._room else self._router.route(turns)
        )
        for number, (turn, names) in enumerate(routed, first_number):
            room, *further = map(self._room_named, names)
            for drawer in _drawers_of_turn(room, turn, number):
                drawer.also_in = [each.name for each in further]
                yield drawer

    def _room_named(self, name: str) -> Room:
        if name.casefold() not in self._rooms:
            rule = self._rules.get(name, RoomRule(name))
            self._rooms[name.casefold()] = get_or_create_room(
                self._wing, name, rule.description, rule.keywords
            )
        return self._rooms[name.casefold()]


def as_sent_by(caller: Caller, turn: Turn) -> Turn:
    """Mark a turn whose sender may not write to every wing, so that its rules stay in its own."""
    if caller.wing_ids is None:
        return turn
    return replace(turn, locator=turn.locator | {CONFINED: True})


def storable_words(origin: str, text: str) -> str:
    """Return a turn's text without injected memories, private parts, embedded files or secrets."""
    words = without_private(storable(without_memory(text)), is_prompt=origin == Origin.USER)
    return masked(_DATA_URL.sub(r"\1…", words))


def _drawers_of_turn(room: Room, turn: Turn, number: int) -> Iterator[Drawer]:
    """Yield one drawer, or several for a turn that is long or has something pasted into it."""
    name = derived_name(masked(turn.speaker), "")
    pieces = (
        (piece, origin, marks)
        for stretch, origin, marks in _split_by_origin(turn)
        for piece in filter(None, split_evenly(stretch))
    )
    for part, (text, origin, marks) in enumerate(pieces):
        speaker = "" if PASTED in marks else name
        yield Drawer(
            text=text,
            kind=Kind.TURN,
            origin=origin,
            speaker=speaker,
            wing_id=room.wing_id,
            room=room,
            locator={"turn": number, **turn.locator, **marks},
            turn_key=turn.key and digest(turn.key),
            part=part,
            mined_hash=digest(turn.origin, speaker, text),
            occurred_at=turn.time,
        )


def _split_by_origin(turn: Turn) -> Iterator[tuple[str, str, dict[str, bool]]]:
    """Yield each part of a turn with its origin and the keys that its locator needs."""
    said = storable_words(turn.origin, turn.text)
    for text, is_pasted in cut_at_pastes(said) if turn.origin == Origin.USER else [(said, False)]:
        if is_pasted:
            yield text, Origin.DOCUMENT, {PASTED: True}
            continue
        for stretch, is_wrapping in (
            cut_at_wrapping(text) if size(text) > MAX_BYTES else [(text, False)]
        ):
            if is_wrapping:
                yield stretch, Origin.TOOL, {"transport": True}
            else:
                yield stretch, turn.origin, {}
