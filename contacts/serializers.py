"""The input and output of the operations on contact policies, tasks and deliveries."""

import json
import re
from datetime import time
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from contacts.holds import Hold
from contacts.models import Attempt, Channel, ContactKind, Delivery, Outcome, Policy, Task
from contacts.outlook import outlook_of
from contacts.recurrence import Recurrence
from contacts.times import EXAMPLES
from memories import limits
from memories.serializers.drawers import IdInput, PlaceInput
from memories.serializers.fields import AnyOf, Id, Input, Label, Moment, Name, Verbatim
from memories.text.urls import is_loopback

MINUTES_IN_A_YEAR = 366 * 24 * 60

_TIME_ZONE_HELP = f"ISO 8601, or such as {EXAMPLES}. Without an offset, in the policy's time zone."
_QUIET_HOURS_HELP = "Send it even in quiet hours. Only the owner may set this."
VERDICTS = ["sent", "not_sent", "dropped"]


class Clock(serializers.CharField):
    """A time of day, as HH:MM."""

    def to_internal_value(self, data: Any) -> Any:
        found = re.fullmatch(
            r"([01]?[0-9]|2[0-3])[:：]([0-5][0-9])(?::00)?|24:00", super().to_internal_value(data)
        )
        if not found:
            raise serializers.ValidationError("Give a time of day as HH:MM, such as 22:30.")
        return time(int(found[1] or 0), int(found[2] or 0))

    def to_representation(self, value: Any) -> str:
        return f"{value:%H:%M}"


class TermsInput(Input):
    enabled = serializers.BooleanField(required=False, help_text="Off by default.")
    callback_url = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=2000,
        help_text="HTTPS, or HTTP on loopback. With no callback URL, no channel and no "
        "`in_sessions`, a host claims the messages.",
    )
    in_sessions = serializers.BooleanField(
        required=False,
        help_text="With no callback URL and no channel, show messages in the next agent session.",
    )
    idempotent_channel = serializers.BooleanField(
        required=False, help_text="Whether the host ignores a message id that it has seen before."
    )
    require_confirmation = serializers.BooleanField(required=False, help_text="On by default.")
    timezone = serializers.CharField(
        required=False, max_length=64, help_text="The owner's time zone by default."
    )
    quiet_start = Clock(required=False, help_text="HH:MM; 22:00 by default.")
    quiet_end = Clock(
        required=False, help_text="08:00 by default. Set it to `quiet_start` for no quiet hours."
    )
    max_per_day = serializers.IntegerField(
        required=False, min_value=0, max_value=10**6, help_text="3 by default."
    )
    min_interval_minutes = serializers.IntegerField(
        required=False, min_value=0, max_value=MINUTES_IN_A_YEAR, help_text="60 by default."
    )
    allowed_kinds = AnyOf(ContactKind.choices, allow_empty=False, help_text="All by default.")
    persona = Label(required=False, allow_blank=True, help_text="Allow only this persona's tasks.")
    wings = serializers.ListField(
        child=Name(),
        required=False,
        max_length=1000,
        help_text="Allow only these wings' tasks. An empty list allows all wings.",
    )
    greeting_text = Verbatim(required=False, allow_blank=True, max_length=limits.MESSAGE_CHARACTERS)
    greeting_time = Clock(
        required=False, allow_blank=True, help_text="By default, when quiet hours end."
    )
    greeting_wing = Name(
        required=False, allow_blank=True, help_text="The wing in which sent greetings are stored."
    )

    def validate_greeting_time(self, clock: time | str) -> time | None:
        return clock if isinstance(clock, time) else None

    def validate_timezone(self, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise serializers.ValidationError(
                f"{name!r} is not a time zone. Use a name such as Asia/Shanghai."
            ) from None

    def validate_callback_url(self, url: str) -> str:
        import httpx2

        if not url:
            return url
        try:
            parts = urlsplit(url)
            is_whole = (
                parts.hostname and parts.port != 0 and httpx2.URL(url).host and " " not in url
            )
        except (ValueError, httpx2.InvalidURL):
            is_whole = False
        if not is_whole:
            raise serializers.ValidationError(
                "Give a whole URL, such as https://host.example/palace."
            )
        if "@" in parts.netloc:
            raise serializers.ValidationError(
                "Leave the password out. Verify the signature instead."
            )
        if parts.scheme != "https" and not (parts.scheme == "http" and is_loopback(url)):
            raise serializers.ValidationError("Use HTTPS. HTTP is only for 127.0.0.1 or localhost.")
        return url


class NewPolicyInput(TermsInput):
    name = Name()


class PolicyChangesInput(IdInput, TermsInput):
    name = Name(required=False)
    rotate_secret = serializers.BooleanField(
        required=False, help_text="Sign with a new secret, and for a day with the old one too."
    )


class PolicySerializer(serializers.Serializer[Policy]):
    """The parts of a contact policy that any token may read."""

    id = serializers.CharField(source="uid")
    name = serializers.CharField()
    enabled = serializers.BooleanField()
    paused = serializers.BooleanField(help_text="Whether a restore or an import paused sending.")
    persona = serializers.CharField()
    allowed_kinds = serializers.ListField(child=serializers.CharField())
    require_confirmation = serializers.BooleanField()
    timezone = serializers.CharField()
    quiet_start = Clock()
    quiet_end = Clock()
    max_per_day = serializers.IntegerField()
    min_interval_minutes = serializers.IntegerField()
    idempotent_channel = serializers.BooleanField()
    in_sessions = serializers.BooleanField()


class TermsSerializer(PolicySerializer):
    callback_url = serializers.CharField()
    all_wings = serializers.BooleanField()
    wings = serializers.ListField(source="wings.all", child=serializers.CharField())
    greeting_text = serializers.CharField()
    greeting_time = Clock(allow_null=True)
    greeting_wing = serializers.CharField(allow_null=True)


class WholePolicySerializer(TermsSerializer):
    secret = serializers.CharField(help_text="The Standard Webhooks secret that signs callbacks.")


class ResumedSerializer(serializers.Serializer[Any]):
    policies = serializers.ListField(
        child=serializers.CharField(), help_text="The names of the policies that were resumed."
    )
    overdue = serializers.IntegerField(help_text="The number of due tasks that were waiting.")


class TestResultSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    outcome = serializers.ChoiceField(Outcome.choices)
    detail = serializers.CharField()


class NewChannelInput(Input):
    url = serializers.CharField(
        max_length=4000,
        help_text="`desktop`, or an Apprise URL. No reply, export or log ever includes it.",
    )
    name = Name(required=False, help_text="By default, the name of its service.")
    policy = Id(required=False, help_text="By default, the one that new reminders get.")
    test = serializers.BooleanField(
        required=False, help_text="Add it only if a test message can be sent. On by default."
    )


class ChannelSerializer(serializers.Serializer[Channel]):
    id = serializers.CharField(source="uid")
    name = serializers.CharField()
    service = serializers.CharField()
    policy = serializers.CharField(source="policy.name")
    last_error = serializers.CharField(help_text="Why its last message failed, if it did.")
    created_at = Moment()


class CalendarFeedSerializer(serializers.Serializer[Any]):
    path = serializers.CharField(
        allow_null=True, help_text="The feed's path on the server. It is shown only once."
    )


class Time(serializers.CharField):
    """A date and time, kept as text until the task's policy, and so its time zone, is known."""

    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=64, **{"help_text": _TIME_ZONE_HELP, **options})


class DetailsInput(Input):
    policy = Id(
        required=False, help_text="A policy's id or name. By default, the one that fits best."
    )
    kind = serializers.ChoiceField(ContactKind.choices, required=False)
    recurrence = serializers.ChoiceField(Recurrence.choices, required=False)
    lunar_date = serializers.CharField(
        required=False, help_text="The lunar MM-DD of an anniversary. By default, that of `due_at`."
    )
    expires_at = Time(
        required=False, allow_blank=True, help_text="The message is not sent after this time."
    )
    drawer = Id(
        required=False, allow_blank=True, help_text="The id of the memory that the task is about."
    )

    asked_in = Name(
        required=False,
        help_text="The wing of the conversation in which the user asked. By default, the task's.",
    )

    def validate_lunar_date(self, text: str) -> str:
        if not (found := re.fullmatch(r"(0?[1-9]|1[0-2])-(0?[1-9]|[12][0-9]|30)", text)):
            raise serializers.ValidationError("Give the lunar month and day, such as 08-15.")
        return f"{found[1]:0>2}-{found[2]:0>2}"


class NewTaskInput(DetailsInput):
    wing = Name()
    text = Verbatim(max_length=limits.MESSAGE_CHARACTERS, help_text="The message.")
    reason = Verbatim(
        required=False,
        max_length=limits.REASON_CHARACTERS,
        help_text="Why the user would want this message. Only the owner may leave it out.",
    )
    due_at = Time()
    persona = Label(required=False, allow_blank=True)
    world = Label(required=False)
    confirmed = serializers.BooleanField(
        required=False,
        help_text="Only the owner may set this. With false, the owner's task counts as an agent's.",
    )
    in_quiet_hours = serializers.BooleanField(required=False, help_text=_QUIET_HOURS_HELP)


class WhichTaskInput(IdInput):
    expected_revision = serializers.IntegerField(required=False, min_value=1)


class TaskChangesInput(WhichTaskInput, DetailsInput):
    text = Verbatim(required=False, max_length=limits.MESSAGE_CHARACTERS)
    reason = Verbatim(required=False, max_length=limits.REASON_CHARACTERS)
    due_at = Time(required=False)


class TaskActionInput(WhichTaskInput):
    reason = Verbatim(
        required=False, max_length=limits.REASON_CHARACTERS, help_text="The reason for this change."
    )


class ConfirmInput(TaskActionInput):
    in_quiet_hours = serializers.BooleanField(required=False, help_text=_QUIET_HOURS_HELP)


class SnoozeInput(TaskActionInput):
    until = Time(required=False)
    minutes = serializers.IntegerField(
        required=False,
        min_value=1,
        max_value=MINUTES_IN_A_YEAR,
        help_text="How many minutes after its due time, or from now if it is overdue or just came.",
    )


class TaskFilterInput(PlaceInput):
    state = AnyOf(Task.State.choices)
    policy = Id(required=False)
    suggested = serializers.BooleanField(
        required=False, help_text="List only the tasks that wait for someone to act."
    )


class OutlookSerializer(serializers.Serializer[Any]):
    send_at = Moment(
        allow_null=True, help_text="When the message will be sent, if nothing changes."
    )
    hold = serializers.ChoiceField(
        Hold.choices, allow_null=True, help_text="Why the message will not be sent at its due time."
    )
    summary = serializers.CharField(help_text="`send_at` and `hold` in words for the user.")


class PlanSerializer(serializers.Serializer[Task]):
    id = serializers.CharField(source="uid")
    revision = serializers.IntegerField()
    state = serializers.ChoiceField(Task.State.choices)
    text = serializers.CharField()
    reason = serializers.CharField()
    kind = serializers.ChoiceField(ContactKind.choices)
    due_at = Moment(help_text="For a repeating task, when the next repeat is due.")
    expires_at = Moment(allow_null=True)
    recurrence = serializers.ChoiceField(Recurrence.choices)
    first_day = serializers.DateField(help_text="The day from which repeats are counted.")
    # This is not a TimeField, because OpenAPI's `time` format requires an offset.
    time_of_day = serializers.CharField(
        help_text="The time of repeats, as HH:MM:SS in the policy's zone."
    )
    lunar_date = serializers.CharField()
    confirmed = serializers.BooleanField()
    in_quiet_hours = serializers.BooleanField()
    request = serializers.CharField(
        source="request.uid", allow_null=True, help_text="The user's turn that asked for it."
    )
    policy = serializers.CharField(source="policy.uid", allow_null=True)
    wing = serializers.CharField(source="wing.name")
    persona = serializers.CharField()
    world = serializers.CharField()
    drawer = serializers.CharField(source="drawer.uid", allow_null=True)
    created_at = Moment()


class TaskSerializer(PlanSerializer):
    outlook = serializers.SerializerMethodField()

    @extend_schema_field(OutlookSerializer)
    def get_outlook(self, task: Task) -> dict[str, Any]:
        return OutlookSerializer().to_representation(outlook_of(task))


class TaskRevisionSerializer(PlanSerializer):
    revised_at = Moment(source="history_date")
    actor = serializers.CharField(source="history_actor")
    change = serializers.CharField(source="history_change_reason")


class DeliveryFilterInput(PlaceInput):
    state = AnyOf(Delivery.State.choices)
    task = Id(required=False)


class ClaimInput(Input):
    policy = Id(help_text="The policy's id or name.")
    limit = serializers.IntegerField(required=False, min_value=1, max_value=100)


class AcknowledgeInput(IdInput):
    outcome = serializers.ChoiceField(
        VERDICTS,
        required=False,
        help_text="`sent` by default. `not_sent` is tried again, and `dropped` is not.",
    )
    text = Verbatim(
        required=False,
        max_length=limits.DRAWER_CHARACTERS,
        help_text="The wording that the user received.",
    )
    retry_after = serializers.IntegerField(
        required=False, min_value=1, max_value=86_400, help_text="With `not_sent`: seconds to wait."
    )


class AttemptSerializer(serializers.Serializer[Attempt]):
    started_at = Moment()
    outcome = serializers.ChoiceField(
        Outcome.choices, allow_null=True, help_text="Null while the attempt is in progress."
    )
    detail = serializers.CharField()


class DeliverySerializer(serializers.Serializer[Delivery]):
    id = serializers.CharField(source="uid")
    task = serializers.CharField(source="task.uid")
    policy = serializers.CharField(source="policy.uid")
    state = serializers.ChoiceField(Delivery.State.choices)
    text = serializers.CharField()
    message = serializers.SerializerMethodField(help_text="The body that a callback gets.")
    due_at = Moment()
    reached_at = Moment(
        allow_null=True, help_text="When the message reached the user, or may have."
    )
    wait_until = Moment(
        allow_null=True, help_text="When the next attempt starts, or the claim ends."
    )
    drawer = serializers.CharField(
        source="drawer.uid", allow_null=True, help_text="The drawer that stores the sent message."
    )
    attempts = AttemptSerializer(many=True)

    def get_message(self, delivery: Delivery) -> dict[str, Any]:
        return json.loads(delivery.body)


class ClaimedSerializer(serializers.Serializer[Any]):
    results = DeliverySerializer(many=True)
