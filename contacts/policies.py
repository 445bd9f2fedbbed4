"""Managing contact policies, choosing the policy for a task, and the daily greeting."""

import json
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import TypedDict, Unpack

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from contacts import callbacks, deliveries
from contacts.models import ContactKind, Policy, Task
from contacts.models.policies import new_secret
from contacts.recurrence import Recurrence, Series
from memories.callers import SCHEDULER, Caller
from memories.changes import new_uid
from memories.db import audit
from memories.db.locks import lock_until_commit
from memories.errors import Conflict, InvalidInput, NotFound
from memories.models import Wing
from memories.wings.manage import wing_for_writing

GREETING_LIFETIME = timedelta(hours=2)
GENERAL_WING = "notes"  # for a greeting or a reminder that belongs to no project
GREETING_REASON = "The policy's daily greeting"

DEFAULT_NAME = "default"
SECRET_OVERLAP = timedelta(days=1)


class PolicyFields(TypedDict, total=False):
    name: str
    enabled: bool
    callback_url: str
    idempotent_channel: bool
    in_sessions: bool
    require_confirmation: bool
    timezone: str
    quiet_start: time
    quiet_end: time
    max_per_day: int
    min_interval_minutes: int
    allowed_kinds: list[str]
    persona: str
    wings: Sequence[str]
    greeting_text: str
    greeting_time: time | None
    greeting_wing: str


def list_policies(*, caller: Caller) -> QuerySet[Policy]:
    """List the contact policies that this token's tasks can use."""
    return Policy.objects.visible_to(caller)


def get_policy(*, caller: Caller, id: str) -> Policy:
    """Get one contact policy by its id or its name."""
    visible = Policy.objects.visible_to(caller)
    if found := visible.filter(uid=id).first() or visible.filter(name__iexact=id).first():
        return found
    known = ", ".join(visible.values_list("name", flat=True)[:20]) or "none"
    raise NotFound(f"No contact policy is called {id!r}. There are: {known}.")


@transaction.atomic
def create_policy(*, caller: Caller, **fields: Unpack[PolicyFields]) -> Policy:
    """Create a contact policy, which says when and where the user may be contacted. The reply
    includes the secret that signs its callbacks."""
    return _save(caller, Policy(), fields)


@transaction.atomic
def update_policy(
    *, caller: Caller, id: str, rotate_secret: bool = False, **fields: Unpack[PolicyFields]
) -> Policy:
    """Change a contact policy. Its tasks are checked again, and repeating tasks keep their local
    time if the time zone changes."""
    policy = _lock(get_policy(caller=caller, id=id))
    tasks = policy.tasks.filter(state__in=Task.UPCOMING)
    to_reschedule = []
    if fields.get("timezone", policy.timezone) != policy.timezone:
        repeating = tasks.exclude(recurrence=Recurrence.NONE).filter(due_at__gt=timezone.now())
        to_reschedule = [
            (task, task.due_at.astimezone(policy.zone))
            for task in repeating.select_for_update(no_key=True)
            if task.series.latest(task.due_at) == task.due_at  # otherwise the task was snoozed
        ]
    if rotate_secret:
        policy.previous_secret, policy.secret = policy.secret, new_secret()
        policy.previous_secret_until = timezone.now() + SECRET_OVERLAP
    _save(caller, policy, fields)
    if not policy.greeting_text:
        _cancel_greetings(policy)
    for task, local in to_reschedule:
        task.revise("Its policy's time zone changed", due_at=local.replace(tzinfo=policy.zone))
    recheck_due_tasks(policy)
    return policy


def recheck_due_tasks(policy: Policy) -> None:
    policy.tasks.scheduled().filter(due_at__lte=timezone.now()).update(check_at=timezone.now())


@transaction.atomic
def delete_policy(*, caller: Caller, id: str) -> dict[str, str]:
    """Delete a contact policy that has no tasks and no deliveries."""
    policy = _lock(get_policy(caller=caller, id=id))
    if policy.tasks.exists() or policy.deliveries.exists():
        raise Conflict(f"The policy {policy.name!r} has tasks. Turn it off instead.")
    audit.note(policy)
    policy.history.all().delete()
    policy.delete()
    return {"id": policy.uid}


def send_test(*, caller: Caller, id: str) -> dict[str, str]:
    """Send a test message at once, whatever the hour and even if the policy is off."""
    policy = get_policy(caller=caller, id=id)
    if not policy.callback_url:
        raise InvalidInput(
            f"The policy {policy.name!r} has no callback URL to send a test to. To test a "
            "channel, use `palace channel test`."
        )
    with audit.recording("test_contact_policy", caller):
        audit.note(policy)
    message = {
        "type": "contact.test",
        "id": new_uid(),
        "text": "This is a test from Palace.",
        "policy": policy.uid,
    }
    result = callbacks.post(policy, message["id"], json.dumps(message))
    return {"id": message["id"], "outcome": result.outcome.value, "detail": result.detail}


def turn_off(policy: Policy, why: str) -> None:
    """Disable the policy, unless its callback URL has changed since `policy` was loaded."""
    if (current := _lock(policy)).callback_url == policy.callback_url:
        current.enabled, current.next_greeting_at = False, None
        current._change_reason = why  # type: ignore[attr-defined]
        current.save()
        audit.note(current)


def choose_policy(caller: Caller, wing: Wing | None, persona: str, kind: str) -> Policy:
    """Return the most specific policy that fits a task, preferring those that are enabled.

    If none fits, the default policy is created. It shows reminders in the user's sessions, so
    nothing leaves the machine.
    """
    fitting = Policy.objects.visible_to(caller).filter(
        Q(all_wings=True) | Q(wings__in=[wing] if wing else []),
        persona__in=["", persona],
        allowed_kinds__contains=[kind],
    )

    def closeness(policy: Policy) -> tuple[bool, ...]:
        return (
            policy.enabled,
            bool(policy.persona),
            not policy.all_wings,
            policy.name != DEFAULT_NAME,
        )

    if not (found := set(fitting)):
        lock_until_commit("names of policies")
        return Policy.objects.get_or_create(
            name__iexact=DEFAULT_NAME,
            defaults={"name": DEFAULT_NAME, "enabled": True, "in_sessions": True},
        )[0]
    best, *equal = (each for each in found if closeness(each) == max(map(closeness, found)))
    if equal:
        names = ", ".join(sorted(map(str, [best, *equal])))
        raise InvalidInput(f"policy: Several policies fit. Name one of {names}.")
    return best


def restart_greetings(policy: Policy) -> None:
    """Forget the day of the last greeting, and plan the next one from now."""
    policy.greeted_on = None
    Policy.objects.filter(pk=policy.pk).update(
        greeted_on=None, next_greeting_at=_next_greeting_time(policy, timezone.now())
    )


def create_greeting_if_due(policy: Policy) -> None:
    """Create today's greeting task if its time has come."""
    now = timezone.now()
    rows = Policy.objects.filter(pk=policy.pk)
    if not (
        locked := rows.filter(next_greeting_at__lte=now).select_for_update(no_key=True).first()
    ):
        return
    if (due_at := _next_greeting_time(locked, now)) and due_at <= now:
        local = due_at.astimezone(locked.zone)
        locked.greeted_on = local.date()
        Task(
            policy=locked,
            wing=locked.greeting_wing
            or locked.wings.first()
            or wing_for_writing(SCHEDULER, GENERAL_WING),
            persona=locked.persona,
            kind=ContactKind.GREETING,
            text=locked.greeting_text,
            reason=GREETING_REASON,
            due_at=due_at,
            expires_at=due_at + GREETING_LIFETIME,
            first_day=local.date(),
            time_of_day=local.time(),
            from_policy=True,
            confirmed=True,  # the owner wrote the greeting
        ).revise("Created")
    rows.update(greeted_on=locked.greeted_on, next_greeting_at=_next_greeting_time(locked, now))


def _lock(policy: Policy) -> Policy:
    lock_until_commit(policy.send_lock)
    return Policy.objects.select_for_update(no_key=True).get(pk=policy.pk)


def _save(caller: Caller, policy: Policy, fields: PolicyFields) -> Policy:
    wings, greeting_wing = fields.pop("wings", None), fields.pop("greeting_wing", None)
    for name, value in fields.items():
        setattr(policy, name, value)
    if wings is not None:
        policy.all_wings = not wings
    if greeting_wing is not None:
        policy.greeting_wing = wing_for_writing(caller, greeting_wing) if greeting_wing else None
    lock_until_commit("names of policies")
    if Policy.objects.exclude(pk=policy.pk).filter(name__iexact=policy.name).exists():
        raise Conflict(f"name: A policy called {policy.name!r} already exists.")
    policy.next_greeting_at = _next_greeting_time(policy, timezone.now())
    policy.save()
    if wings is not None:
        policy.wings.set([wing_for_writing(caller, name) for name in wings])
    _check_greeting(policy)
    audit.note(policy)
    return policy


def _check_greeting(policy: Policy) -> None:
    if not policy.greeting_text:
        return
    if ContactKind.GREETING not in policy.allowed_kinds:
        raise InvalidInput("allowed_kinds: Add `greeting`, or empty `greeting_text`.")
    if policy.sending_limits.is_quiet_at(policy.greeting_time or policy.quiet_end):
        raise InvalidInput("greeting_time: That time is within quiet hours. Choose another.")
    if policy.greeting_wing and not (
        policy.all_wings or policy.wings.contains(policy.greeting_wing)
    ):
        raise InvalidInput("greeting_wing: Choose one of the policy's `wings`.")


def _next_greeting_time(policy: Policy, now: datetime) -> datetime | None:
    """Return when the next daily greeting is due, or None if the policy sends none.

    A greeting that was due less than two hours ago still counts, unless its day has had one.
    """
    if not (policy.enabled and policy.greeting_text):
        return None
    first_day = policy.greeted_on + timedelta(days=1) if policy.greeted_on else date(2000, 1, 1)
    clock = policy.greeting_time or policy.quiet_end
    return Series(Recurrence.DAILY, first_day, clock, policy.zone).after(now - GREETING_LIFETIME)


def _cancel_greetings(policy: Policy) -> None:
    """Cancel the greetings that have not been sent. The caller must hold the send lock."""
    waiting = policy.tasks.scheduled().filter(from_policy=True)
    for task in waiting.select_for_update(no_key=True):
        deliveries.withdraw(task)
        task.revise("The policy no longer greets", state=Task.State.CANCELLED)
