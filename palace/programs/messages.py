"""Storing a program's messages, each once, and taking the last ones back.

Each message leaves a `Capture`, so that it is still known after it was corrected or erased.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from memories.callers import Caller
from memories.db.locks import lock_until_commit
from memories.drawers.captures import words_hash
from memories.drawers.conversations import LIVE_TURNS, append_turns
from memories.drawers.histories import find_new
from memories.drawers.store import revise
from memories.models import HOLDING, Capture, Drawer, Origin, Source, Status, Wing
from memories.readers.chats.model_messages import read_messages
from memories.readers.chats.records import Record
from memories.readers.chats.turns import Turn
from memories.text.storable import digest
from memories.wings.manage import wing_for_writing
from palace.programs import wings

# A short exchange that is sent again this soon is a retry. Later, the user has said it again.
RETRY_WITHIN = timedelta(seconds=10)


@dataclass(frozen=True)
class Conversation:
    """A named conversation, or all of a wing's messages that were sent with no name."""

    wing: Wing
    persona: str
    name: str

    @classmethod
    def lock(
        cls, caller: Caller, wing: str, user: str = "", persona: str = "", conversation: str = ""
    ) -> "Conversation":
        if user:
            home = wings.open_beside(
                caller, wing, wings.name_for_user(wing, user), Wing.Kind.PERSON
            )
        else:
            home = wing_for_writing(caller, wing)
        lock_until_commit(f"messages of wing {home.pk}")
        return cls(home, caller.persona_for(persona), conversation)

    @property
    def key(self) -> str:
        kind = "conversation" if self.name else "messages"
        return f"{kind}{f'@{self.persona}' * bool(self.persona)}:{self.name}"

    @property
    def captures(self) -> QuerySet[Capture]:
        sources = self.wing.sources.filter(format=Source.POSTED, persona=self.persona)
        sources = sources.filter(**{"key" if self.name else "key__startswith": self.key})
        return Capture.objects.filter(source__in=sources).order_by("at", "pk")

    def count_words(self) -> Counter[str]:
        """Return how often each hash of words was said. A capture's event is `hash:count`."""
        times_said: Counter[str] = Counter()
        for event in self.captures.values_list("event", flat=True):
            words, _, count = event.partition(":")
            times_said[words] = max(times_said[words], int(count))
        return times_said

    def source(self) -> Source:
        """Messages with no name are filed by the day, so that there is a last session to recall."""
        return Source.objects.select_for_update(no_key=True).get_or_create(
            wing=self.wing,
            key=self.key if self.name else f"{self.key}{timezone.localdate()}",
            format=Source.POSTED,
            persona=self.persona,
            kind=Source.Kind.CONVERSATION,
        )[0]


def add_messages(*, caller: Caller, messages: list[Record], **place: str) -> dict[str, Any]:
    """Store the new ones among a model's messages. Send the whole history or only its end."""
    turns = read_messages(messages)
    conversation = Conversation.lock(caller, **place)
    sent = [words_hash(turn.origin, turn.text) for turn in turns]
    stored = list(conversation.captures.exclude(words="").values_list("words", flat=True))
    is_soon = conversation.captures.filter(at__gt=timezone.now() - RETRY_WITHIN).exists()
    # Until the reply comes, a history may grow by messages that are not stored, such as reasoning.
    awaits_reply = len(messages) > 1 and all(turn.origin != Origin.ASSISTANT for turn in turns[-1:])
    if not (new := find_new(stored, sent, turns, may_be_retry=is_soon or awaits_reply)):
        return {"wing": conversation.wing.name, "added": 0}

    source, now, times_said = conversation.source(), timezone.now(), conversation.count_words()
    whole: list[Turn] = []
    captures = []
    for number, is_result in _results_after_calls(turns, new):
        turn, words = turns[number], sent[number]
        times_said[words] += 1
        # An erased conversation that is sent again gets the same keys, which keeps it out.
        event = f"{words}:{times_said[words]}"
        if is_result:
            call = whole.pop()
            whole.append(replace(call, text=f"{call.text}\n{turn.text}", locator=turn.locator))
        else:
            whole.append(replace(turn, key=f"api:{digest(conversation.key, event)}", time=now))
        capture = Capture(source=source, event=event, words=words, is_logged=True, at=now)
        capture.turn_key = digest(whole[-1].key)
        captures.append((number, capture))
    Capture.objects.bulk_create(each for _, each in sorted(captures))
    appended = append_turns(source, whole, live=len(whole) <= LIVE_TURNS)
    return {"wing": conversation.wing.name, "added": appended.added}


def _results_after_calls(turns: list[Turn], new: list[int]) -> Iterator[tuple[int, bool]]:
    """Yield the places of the new turns, with each tool's result straight after its call."""
    calls: dict[str, int] = {}
    results: dict[int, int] = {}
    for number in (each for each in new if turns[each].key):
        if (call := calls.pop(turns[number].key, None)) is None:
            calls[turns[number].key] = number
        else:
            results[call] = number
    for number in sorted(set(new) - set(results.values())):
        yield number, False
        if number in results:
            yield results[number], True


def withdraw_messages(*, caller: Caller, messages: list[Record], **place: str) -> dict[str, Any]:
    """Retract these messages if they are the last of the conversation, as when a user undoes a
    prompt."""
    conversation, keys = Conversation.lock(caller, **place), []
    for turn in reversed(read_messages(messages)):
        last = conversation.captures.exclude(words="").last()
        if not last or last.words != words_hash(turn.origin, turn.text):
            break
        last.words = ""  # it still counts, so that the same words can be said again
        last.save()
        keys.append(last.turn_key)
    drawers = Drawer.objects.filter(
        source__wing=conversation.wing, turn_key__in=keys, status__in=HOLDING
    )
    ids = list(drawers.values_list("pk", flat=True))
    revise(ids, reason="The program took it back", status=Status.RETRACTED, doubt="")
    return {"wing": conversation.wing.name, "withdrawn": len(keys)}
