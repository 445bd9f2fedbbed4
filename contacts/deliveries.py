"""The life of a delivery: starting an attempt, recording its result, retrying and closing.

Any code that changes a delivery must hold the lock on its task's row.
"""

import json
import random
from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext_noop

from contacts import checks, notices
from contacts.holds import Hold
from contacts.limits import DAY
from contacts.models import Delivery, Notice, Outcome, Policy, Task
from contacts.models.policies import SESSIONS
from memories.db import audit
from memories.drawers.notes import store_with_evidence
from memories.drawers.store import revise
from memories.models import Drawer, Evidence, Kind, Origin, Relation
from memories.wings.manage import get_or_create_room

ROOM = "contacts"

CLAIM_LIFETIME = timedelta(minutes=5)
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 2, 300
MOST_ATTEMPTS = 1000  # this many attempts take about three days
MOST_AMBIGUOUS = 12
# The user is told of a message that is still being retried, or is still unclaimed, after this long.
RETRY_PATIENCE, CLAIM_PATIENCE = timedelta(seconds=30), timedelta(minutes=5)
EXPIRED = gettext_noop("It expired before it could be sent.")
UNCLAIMED = gettext_noop("No host has claimed it, and its policy has no channel.")
PAUSED = gettext_noop("Sending is paused until you run `palace contact resume-sending`.")


class AttemptResult(NamedTuple):
    """How one attempt ended. `status` is the HTTP status, if there was a response."""

    outcome: Outcome
    detail: str
    retry_after: timedelta | None = None
    status: int | None = None


def lock_task(task_id: int) -> Task | None:
    """Lock the task's row and then load the task, so that its policy and drawer are current."""
    list(Task.objects.filter(pk=task_id).select_for_update(no_key=True).values("pk"))
    return (
        Task.objects.with_obstacles()
        .select_related("policy", "wing", "drawer")
        .filter(pk=task_id)
        .first()
    )


def begin_attempt(task_id: int, policy: Policy, *, claiming: bool = False) -> Delivery | None:
    """Make the final check, and return the delivery to send or schedule the task's next check.

    A message for the user's sessions needs no sending, and is delivered here. The caller must hold
    the policy's send lock, and must commit before it sends.
    """
    task, now = lock_task(task_id), timezone.now()
    if not task or task.state != Task.State.SCHEDULED or task.policy != policy:
        return None
    open_delivery = _bring_up_to_date(task, now)
    if task.state != Task.State.SCHEDULED:
        return None
    sends = checks.recent_sends(task.policy, now)
    at, hold = checks.decide_send_time(task, open_delivery, sends, now, claiming=claiming)
    if at and at <= now and claiming != bool(task.policy.route):
        delivery = _start_attempt(task, open_delivery, now)
        if delivery.channel != SESSIONS:
            return delivery
        finish_attempt(delivery.pk, AttemptResult(Outcome.SENT, "Left for the next session."))
        notices.post(task, Notice.Kind.DUE, delivery.due_at)
        return None
    if hold == Hold.NO_CHANNEL and not claiming:
        at = _watch_unclaimed(task, open_delivery, sends, now)
    if hold == Hold.PAUSED and task.due_at <= now:
        notices.post(task, Notice.Kind.UNDELIVERED, task.due_at, PAUSED)
    if hold != Hold.SENDING and not claiming:
        # A held task is checked daily, so `clock.put_right` knows that a later check is wrong.
        at = at and min(at, max(now + DAY, task.due_at))
        changes = (at, task.due_at, task.expires_at, task.series.after(max(now, task.due_at)))
        later = [moment for moment in changes if moment and moment > now]
        Task.objects.filter(pk=task.pk).update(check_at=min(later, default=None))
    return None


def finish_attempt(delivery_id: int, result: AttemptResult, wording: str = "") -> None:
    """Record the result of the current attempt, and close the delivery or schedule a retry."""
    mine = Delivery.objects.filter(pk=delivery_id)
    task = next(map(lock_task, mine.values_list("task", flat=True)), None)
    # The delivery may have been erased, or the host may have acknowledged it before responding.
    if not task or not (delivery := mine.filter(state=Delivery.State.SENDING).first()):
        return
    delivery.task = task
    delivery.attempts.filter(outcome=None).update(outcome=result.outcome, detail=result.detail)
    outcomes = list(delivery.attempts.values_list("outcome", flat=True))
    if result.outcome == Outcome.SENT:
        close_delivery(delivery, Delivery.State.SENT, wording)
        _tell_of_missed_channels(delivery)
        return
    if Outcome.AMBIGUOUS not in outcomes:
        delivery.reached_at = None
    if task.state in Task.FINAL:
        _give_up(delivery, Delivery.State.WITHDRAWN)
    elif (
        result.outcome == Outcome.REJECTED
        or len(outcomes) >= MOST_ATTEMPTS
        or outcomes.count(Outcome.AMBIGUOUS) >= MOST_AMBIGUOUS
        or not _is_safe_to_repeat(delivery, task.policy)
    ):
        _give_up(delivery, Delivery.State.FAILED)
    else:
        delivery.state = Delivery.State.RETRYING
        delivery.wait_until = timezone.now() + (result.retry_after or retry_delay(len(outcomes)))
        delivery.save()
        audit.note(delivery)
        if delivery.wait_until > delivery.created_at + RETRY_PATIENCE:
            notices.post(task, Notice.Kind.UNDELIVERED, delivery.due_at, result.detail)
        _check_now(task)


def close_delivery(delivery: Delivery, state: Delivery.State, wording: str = "") -> None:
    """End a delivery and advance its task, unless the task was rescheduled in the meantime."""
    was_open, task = delivery.state in Delivery.OPEN, delivery.task
    delivery.state, delivery.wait_until = state, None
    if state == Delivery.State.SENT:
        delivery.reached_at = delivery.reached_at or timezone.now()
        _store_sent_message(delivery, wording)
    delivery.save()
    audit.note(delivery)
    if was_open and state in (Delivery.State.FAILED, Delivery.State.UNCERTAIN):
        cause = delivery.attempts.values_list("detail", flat=True).last() or ""
        notices.post(task, Notice.Kind.UNDELIVERED, delivery.due_at, cause)
    else:
        task.notices.filter(kind=Notice.Kind.UNDELIVERED, due_at__lte=delivery.due_at).delete()

    waiting = Task.UPCOMING if was_open else (Task.State.UNCERTAIN, Task.State.FAILED)
    if (
        state == Delivery.State.WITHDRAWN
        or task.due_at != delivery.due_at
        or task.state not in waiting
    ):
        _check_now(task)
    elif not (following := task.series.after(max(timezone.now(), task.due_at))):
        task.revise(str(state.label), state=state.value)
    elif task.expires_at and following >= task.expires_at:
        task.revise(f"{state.label}, for the last time before it expires", state=state.value)
    else:
        task.revise(str(state.label), due_at=following)


def withdraw(task: Task) -> None:
    """Stop retrying the task's delivery. It becomes uncertain if it may already have arrived."""
    for delivery in task.deliveries.filter(state=Delivery.State.RETRYING):
        delivery.state = (
            Delivery.State.UNCERTAIN if delivery.reached_at else Delivery.State.WITHDRAWN
        )
        delivery.wait_until = None
        delivery.save()
        audit.note(delivery)


def retry_delay(attempts: int) -> timedelta:
    seconds = min(FIRST_RETRY_SECONDS * 2 ** (attempts - 1), LONGEST_RETRY_SECONDS)
    return timedelta(seconds=seconds * random.uniform(0.8, 1))  # noqa: S311


def _bring_up_to_date(task: Task, now: datetime) -> Delivery | None:
    """End the task if it is obsolete, and collapse its missed repeats into one.

    Returns the task's open delivery, if that can still be used.
    """
    open_delivery = task.deliveries.filter(state__in=Delivery.OPEN).first()
    if open_delivery and open_delivery.state == Delivery.State.SENDING:
        # Recording the attempt's result will schedule the next check.
        Task.objects.filter(pk=task.pk).update(check_at=None)
        return open_delivery
    # A withdrawn memory may yet be restored, so it cancels the task only once the task is due.
    if (end := checks.reason_to_drop(task, now)) and (end == Hold.EXPIRES or task.due_at <= now):
        state = Task.State.EXPIRED if end == Hold.EXPIRES else Task.State.CANCELLED
        task.revise(str(end.label), state=state)
        was_sent = task.deliveries.filter(due_at=task.due_at, state=Delivery.State.SENT).exists()
        if end == Hold.EXPIRES and task.is_wanted and task.due_at <= now and not was_sent:
            notices.post(task, Notice.Kind.UNDELIVERED, task.due_at, EXPIRED)
    elif (latest := task.series.latest(now)) and latest > task.due_at:
        task.revise("Missed repeats were collapsed into one", due_at=latest)
    if not open_delivery:
        return None
    is_reworded = open_delivery.text != task.text
    is_obsolete = open_delivery.due_at != task.due_at or task.state != Task.State.SCHEDULED
    if is_obsolete or (is_reworded and not open_delivery.reached_at):
        withdraw(task)
    elif is_reworded or not _is_safe_to_repeat(open_delivery, task.policy):
        # Sending under a new id could give the user the message twice.
        close_delivery(open_delivery, Delivery.State.UNCERTAIN)
    else:
        return open_delivery
    return None


def _watch_unclaimed(
    task: Task, open_delivery: Delivery | None, sends: list[checks.Send], now: datetime
) -> datetime | None:
    """Tell the user of a message that no host has come for, or return when to look again."""
    at = checks.decide_send_time(task, open_delivery, sends, now, claiming=True).at
    if at and (at > now or now < task.due_at + CLAIM_PATIENCE):
        return at + CLAIM_PATIENCE
    if at:
        notices.post(task, Notice.Kind.UNDELIVERED, task.due_at, UNCLAIMED)
    return None


def _tell_of_missed_channels(delivery: Delivery) -> None:
    """A message that the desktop took may still have missed the phone that the user carries."""
    missed = delivery.policy.channels.exclude(last_error="").order_by("pk")
    cause = " ".join(f"{each.name}: {each.last_error}" for each in missed)
    if cause and delivery.task.state not in Task.FINAL:
        notices.post(delivery.task, Notice.Kind.UNDELIVERED, delivery.due_at, cause)


def _is_safe_to_repeat(delivery: Delivery, policy: Policy) -> bool:
    """A message that may have arrived can be resent only to the same, deduplicating channel."""
    is_same = (delivery.policy_id, delivery.channel) == (policy.pk, policy.callback_url)
    return not delivery.reached_at or (is_same and policy.idempotent_channel)


def _give_up(delivery: Delivery, state: Delivery.State) -> None:
    close_delivery(delivery, Delivery.State.UNCERTAIN if delivery.reached_at else state)


def _start_attempt(task: Task, delivery: Delivery | None, now: datetime) -> Delivery:
    if not delivery:
        delivery = Delivery(task=task, kind=task.kind, due_at=task.due_at)
        delivery.body = json.dumps(_callback_body(task, delivery.uid), ensure_ascii=False)
    delivery.policy, delivery.channel = task.policy, task.policy.route
    delivery.state, delivery.reached_at = Delivery.State.SENDING, now
    # Only a host's claim needs a deadline. A worker's lock shows whether the worker is still alive.
    delivery.wait_until = now if delivery.channel else now + CLAIM_LIFETIME
    delivery.save()
    delivery.attempts.create(started_at=now)
    Task.objects.filter(pk=task.pk).update(check_at=None)
    audit.note(delivery)
    return delivery


def _callback_body(task: Task, delivery_uid: str) -> dict[str, str | None]:
    return {
        "type": "contact.message",
        "id": delivery_uid,
        "text": task.text,
        "kind": task.kind,
        "reason": task.reason,
        "due_at": task.due_at.astimezone(task.policy.zone).isoformat(timespec="seconds"),
        "task": task.uid,
        "policy": task.policy.uid,
        "wing": task.wing.name,
        "persona": task.persona,
        "world": task.world,
        "drawer": task.drawer.uid if task.drawer else None,
    }


def _check_now(task: Task) -> None:
    Task.objects.scheduled().filter(pk=task.pk).update(check_at=timezone.now())


def _store_sent_message(delivery: Delivery, wording: str = "") -> None:
    """Store the message as a drawer, in the host's own `wording` if it reported one.

    The caller must save the delivery afterwards.
    """
    if delivery.drawer:
        if wording and wording != delivery.drawer.text:
            revise([delivery.drawer.pk], reason="The host gave its wording", text=wording)
        return
    task = delivery.task
    delivery.drawer = Drawer(
        text=wording or delivery.text,
        kind=Kind.CONTACT,
        origin=Origin.ASSISTANT,
        wing=task.wing,
        room=get_or_create_room(task.wing, ROOM),
        persona=task.persona,
        world=task.world,
        occurred_at=delivery.reached_at,
    )
    # The message was sent even if its memory is corrected later, so only erasure follows this link.
    links = []
    if memory := task.drawer:
        links.append(Evidence(relation=Relation.STEMS_FROM, cited=memory, revision=memory.revision))
    store_with_evidence(delivery.drawer, links, reason="Sent")
