"""A host's event, as it arrives and as Palace reads it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.utils import timezone
from rest_framework import serializers

from memories.serializers.fields import Cleaned, Id, Input, Label, Moment, Name
from palace.context.search import RECALL_TOKENS


@dataclass(frozen=True, kw_only=True)
class Event:
    """The fields of `EventInput`."""

    id: str
    event: str
    host: str
    session: str
    shared_as: str = ""
    wing: str = ""
    folder: str = ""
    other_folders: Sequence[str] = ()
    persona: str = ""
    text: str = ""
    speaker: str = ""
    at: datetime = field(default_factory=timezone.now)
    is_group: bool = False
    capture: bool = True
    recall: bool = True
    wake: bool = False
    is_emptied: bool = False
    forked_at: datetime | None = None
    is_fleeting: bool = False
    is_late: bool = False
    deadline: datetime | None = None
    budget: int = RECALL_TOKENS
    remind_every: int = 0
    transcript: str = ""
    mine: str = ""

    @property
    def key(self) -> str:
        """The key of the session's source, which is the same as mining gives its log."""
        return f"{self.host}:{self.session}"

    @property
    def is_abandoned(self) -> bool:
        """Whether the hook has stopped waiting for the reply."""
        return self.is_late or bool(self.deadline and self.deadline <= timezone.now())

    @property
    def wants_recall(self) -> bool:
        return self.event == "prompt" and self.recall and not (self.is_group or self.is_abandoned)


EVENTS = ["start", "prompt", "reply", "failure", "compact", "end"]
MOST_TOKENS = 2000


class EventInput(Input):
    id = Id(help_text="An event that is sent again with the same id stores nothing more.")
    event = serializers.ChoiceField(EVENTS)
    host = serializers.SlugField(max_length=40, help_text="Such as `claude-code`.")
    session = serializers.CharField(max_length=80, help_text="The host's id for the conversation.")
    shared_as = Id(required=False, help_text="An id that several hosts use for one conversation.")
    wing = Name(required=False, allow_blank=True, help_text="By default, that of `folder`.")
    folder = serializers.CharField(required=False, allow_blank=True, max_length=4096)
    other_folders = serializers.ListField(
        child=serializers.CharField(max_length=4096),
        required=False,
        max_length=100,
        help_text="Where else the session works. If any folder is excluded, so is the event.",
    )
    persona = Label(required=False, allow_blank=True)
    text = Cleaned(
        required=False,
        allow_blank=True,
        help_text="The prompt, the reply, or a failed command's output.",
    )
    speaker = Cleaned(required=False, allow_blank=True)
    at = Moment(required=False)
    is_group = serializers.BooleanField(
        required=False, help_text="Others can read along. Nothing is recalled."
    )
    capture = serializers.BooleanField(required=False, help_text="Store the text; on by default.")
    recall = serializers.BooleanField(required=False, help_text="Recall for a prompt; on too.")
    wake = serializers.BooleanField(
        required=False, help_text="With a prompt: add the wake-up, unless it was given."
    )
    is_emptied = serializers.BooleanField(
        required=False, help_text="With `start`: the context was cleared or compacted."
    )
    forked_at = Moment(
        required=False,
        help_text="With `start`: the session copies another one, up to the reply of this time.",
    )
    is_fleeting = serializers.BooleanField(
        required=False,
        help_text="The host keeps no reply in its history. A prompt's recall may come again, and "
        "`start` gives the whole wake-up, for the host to repeat at every turn.",
    )
    is_late = serializers.BooleanField(required=False, help_text="Nobody waits for the reply.")
    deadline = Moment(required=False, help_text="When the host stops waiting for the reply.")
    budget = serializers.IntegerField(required=False, min_value=1, max_value=MOST_TOKENS)
    remind_every = serializers.IntegerField(required=False, min_value=0, max_value=10_000)
    transcript = serializers.CharField(required=False, allow_blank=True, max_length=4096)
    mine = serializers.CharField(
        required=False, allow_blank=True, max_length=4096, help_text="A folder to mine again."
    )


class InjectionSerializer(serializers.Serializer[Any]):
    text = serializers.CharField(help_text="What to put before the model. Often empty.")
    notice = serializers.CharField(
        required=False, help_text="What to show the user directly: what was loaded, and reminders."
    )
