"""Matching an export of people's chats with what a wing holds already.

WhatsApp and WeChat give no id to a chat or a message, so a key is made of time, speaker and words.
A key that another conversation holds can mean two things: this is the same chat under a new name,
or one message was sent to both chats. The rest of their messages tell which.
"""

from dataclasses import replace

from django.db.models import Max, Min

from memories.db import tombstones
from memories.models import Drawer, Source, Wing
from memories.readers.chats.people.messages import WECHAT, WHATSAPP
from memories.readers.chats.turns import Conversation, Turn
from memories.text.storable import digest

FORMATS_WITHOUT_IDS = (WHATSAPP, WECHAT)
MANY_MESSAGES = 10  # several people would hardly send this many to the same two chats


class StoredChat:
    """What a wing holds of one conversation of an export, which is read in batches."""

    def __init__(self, conversation: Conversation) -> None:
        self.key, self._format = conversation.key, conversation.format
        self._names = {self.key}  # the keys of all sources that are this chat

    def match(self, wing: Wing, turns: list[Turn]) -> list[Turn]:
        """Give the turns the keys to store them under, and set `key` to that of their source."""
        if other_keys := [turn.other_key for turn in turns if turn.other_key]:
            seen = self._seen(wing, other_keys)
            turns = [replace(t, key=t.other_key) if t.other_key in seen else t for t in turns]
        if self._format not in FORMATS_WITHOUT_IDS:
            return turns
        holders = _holders(wing, [turn.key for turn in turns])
        for source in wing.sources.filter(key__in={*holders.values()} - self._names).order_by("pk"):
            if self._is_same_chat(source, turns):
                self._names.add(source.key)
                if not wing.sources.filter(key=self.key).exists():
                    self.key = source.key
        copies = {_key_in(name, turn): turn.key for name in self._names for turn in turns}
        keys = {copies[key]: key for key in self._seen(wing, list(copies))}
        for turn in turns:
            if holders.get(turn.key, self.key) not in self._names:
                keys.setdefault(turn.key, _key_in(self.key, turn))
        return [replace(turn, key=keys.get(turn.key, turn.key)) for turn in turns]

    def _is_same_chat(self, source: Source, turns: list[Turn]) -> bool:
        """Tell whether the two agree on what was said in the period that both cover."""
        keys = [key for turn in turns for key in (turn.key, _key_in(source.key, turn))]
        held = {key for key, holder in _holders(source.wing, keys).items() if holder == source.key}
        shared = [t for t in turns if t.key in held or _key_in(source.key, t) in held]
        if len(shared) < 2:
            return False
        erased = self._erased(source.wing, keys)
        times = [
            turn.time
            for turn in turns
            if turn.time and erased.isdisjoint([turn.key, _key_in(source.key, turn)])
        ]
        first, last = source.drawers.aggregate(Min("occurred_at"), Max("occurred_at")).values()
        if not (times and first):  # their dates could not be read
            return len(shared) > len(turns) / 2
        during = source.drawers.filter(occurred_at__range=(min(times), max(times)))
        counts = (
            sum(first <= time <= last for time in times),
            during.values("turn_key").distinct().count(),
        )
        # One person often sends several messages to two chats, so that takes closer agreement.
        if len({turn.speaker for turn in shared}) == 1:
            return len(shared) > 0.9 * max(counts)
        # Either may lack whole months, if it was exported in parts.
        return len(shared) > 0.5 * (min(counts) if len(shared) >= MANY_MESSAGES else max(counts))

    def _seen(self, wing: Wing, keys: list[str]) -> set[str]:
        return _holders(wing, keys).keys() | self._erased(wing, keys)

    def _erased(self, wing: Wing, keys: list[str]) -> set[str]:
        hashed = {digest(key): key for key in keys}
        erased = tombstones.erased_turns(Source(wing=wing, format=self._format), hashed)
        return {hashed[each] for each in erased}


def _key_in(chat: str, turn: Turn) -> str:
    """Return the key for a chat's own copy of a message that another chat had first."""
    return f"{chat}/{turn.key}"


def _holders(wing: Wing, keys: list[str]) -> dict[str, str]:
    """Map the keys of the turns that the wing's sources hold to the keys of those sources."""
    hashed = {digest(key): key for key in keys}
    stored = Drawer.objects.filter(turn_key__in=hashed).exclude(turn_key="")
    rows = stored.values_list("turn_key", "source__wing", "source__key")
    return {hashed[key]: source for key, wing_id, source in rows if wing_id == wing.pk}
