"""The background worker that sends due messages.

One worker at a time serves each policy, so a slow host delays only its own messages.
"""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from http import HTTPStatus
from typing import TypeVar

from django.db import InterfaceError, OperationalError
from django.db.models import Min, Q, QuerySet
from django.utils import timezone
from django_q.brokers import get_broker
from django_q.tasks import async_task

from contacts import callbacks, channels, deliveries, policies
from contacts.holds import Hold
from contacts.models import SMALL_TALK, Delivery, Outcome, Policy, Task
from memories.callers import SCHEDULER
from memories.db import audit
from memories.db.locks import retry_on_deadlock, session_lock, session_lock_if_free

logger = logging.getLogger(__name__)

CLUSTER = "contacts"
SLICE_SECONDS = 15
T = TypeVar("T")


def dispatch_due() -> None:
    """Queue a worker for each policy that has work to do.

    The database says what is due, so it does no harm if a queued call is lost or runs twice.
    """
    now = timezone.now()
    due = (
        Task.objects.filter(check_at__lte=now)
        .values_list("policy", flat=True)
        .union(
            _unanswered().values("policy"),
            Policy.objects.filter(next_greeting_at__lte=now).values("pk"),
        )
    )
    if due and not get_broker(CLUSTER).queue_size():
        for policy_id in due:
            async_task("contacts.sending.serve_policy", policy_id, cluster=CLUSTER)


def next_due() -> datetime | None:
    """Return when `dispatch_due` next has work. That time is past while a message is being sent."""
    sending = Delivery.objects.filter(state=Delivery.State.SENDING)
    times = [
        Task.objects.aggregate(at=Min("check_at"))["at"],
        sending.aggregate(at=Min("wait_until"))["at"],
        Policy.objects.aggregate(at=Min("next_greeting_at"))["at"],
    ]
    return min(filter(None, times), default=None)


def has_work_ahead() -> bool:
    enabled = Policy.objects.filter(enabled=True)
    waiting = Task.objects.scheduled().filter(policy__in=enabled)
    # A suggestion needs no server until it is confirmed.
    waiting = waiting.with_obstacles().filter(~Q(obstacle=Hold.UNCONFIRMED))
    return waiting.exists() or enabled.exclude(next_greeting_at=None).exists()


def serve_policy(policy_id: int) -> None:
    """Send a policy's due messages for one time slice. Queued tasks store this function's path."""
    deadline = time.monotonic() + SLICE_SECONDS
    with session_lock_if_free(f"worker of policy {policy_id}") as is_mine:
        if not is_mine or not (policy := Policy.objects.filter(pk=policy_id).first()):
            return
        _run_audited("give_up_waiting", partial(_finish_unanswered, policy))
        _run_audited("create_greeting", partial(policies.create_greeting_if_due, policy))
        due = in_sending_order(Task.objects.filter(policy=policy)).values_list("pk", flat=True)
        while time.monotonic() < deadline and (
            task_id := due.filter(check_at__lte=timezone.now()).first()
        ):
            try:
                _send(task_id, policy)
            except (OperationalError, InterfaceError):
                raise
            except Exception:  # one bad task must not hold up the rest
                logger.exception("A contact task failed, and will be tried again later.")
                later = timezone.now() + deliveries.retry_delay(deliveries.MOST_ATTEMPTS)
                Task.objects.scheduled().filter(pk=task_id).update(check_at=later)


def in_sending_order(tasks: QuerySet[Task]) -> QuerySet[Task]:
    """Order tasks by due time, with greetings and check-ins last."""
    return tasks.alias(gives_way=Q(kind__in=SMALL_TALK)).order_by("gives_way", "due_at", "pk")


def _send(task_id: int, policy: Policy) -> None:
    """Send one task. The send lock is released once the request is written, before the reply."""
    with ExitStack() as lock:
        lock.enter_context(session_lock(policy.send_lock))
        if not (
            delivery := _run_audited(
                "send_contact", partial(deliveries.begin_attempt, task_id, policy)
            )
        ):
            return
        result = _send_everywhere(delivery, on_written=lock.close)
    _run_audited("record_attempt", partial(deliveries.finish_attempt, delivery.pk, result))
    # In Standard Webhooks, the status 410 asks the sender to stop.
    if result.status == HTTPStatus.GONE:
        _run_audited(
            "update_contact_policy", partial(policies.turn_off, delivery.policy, result.detail)
        )


def _send_everywhere(
    delivery: Delivery, on_written: Callable[[], object]
) -> deliveries.AttemptResult:
    """Send to the policy's channels and its callback URL. If it has both, the callback decides."""
    policy = delivery.policy
    if not policy.callback_url:
        return channels.send_to_all(policy, delivery.text)
    # Only the callback is ever retried, since a channel would show each repeat to the user.
    has_copies = delivery.attempts.count() == 1 and policy.channels.exists()
    copies = channels.send_to_all(policy, delivery.text).detail if has_copies else ""
    result = callbacks.post(policy, delivery.uid, delivery.body, on_written=on_written)
    return result._replace(detail=f"{result.detail} {copies}".strip())


def _unanswered() -> QuerySet[Delivery]:
    return Delivery.objects.filter(state=Delivery.State.SENDING, wait_until__lte=timezone.now())


def _finish_unanswered(policy: Policy) -> None:
    """Record abandoned attempts as ambiguous.

    The caller is the policy's only worker, so any worker that began one of them has died.
    """
    for delivery in _unanswered().filter(policy=policy).order_by("task"):
        cause = (
            "Palace stopped in mid-send."
            if delivery.channel
            else "The host did not acknowledge it in time."
        )
        deliveries.lock_task(delivery.task_id)
        if _unanswered().filter(pk=delivery.pk).exists():
            deliveries.finish_attempt(
                delivery.pk, deliveries.AttemptResult(Outcome.AMBIGUOUS, cause)
            )


def _run_audited(action: str, work: Callable[[], T]) -> T:
    return retry_on_deadlock(audit.recording(action, SCHEDULER, even_if_idle=False)(work))
