"""Pausing, resuming, snoozing, confirming and ending contact tasks."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from contacts import deliveries
from contacts.models import Task
from contacts.planning import accept_memory, get_task, take
from contacts.timing import moment_in
from memories.callers import Caller
from memories.errors import Conflict, InvalidInput

JUST_SENT = timedelta(days=1)


@transaction.atomic
def pause(*, caller: Caller, reason: str = "Paused", **which: Any) -> Task:
    """Hold a task until it is resumed."""
    task = _take_while(caller, which, Task.State.SCHEDULED, Task.State.PAUSED)
    if task.state != Task.State.PAUSED:
        task.revise(reason, state=Task.State.PAUSED)
    return get_task(caller=caller, id=task.uid)


@transaction.atomic
def resume(*, caller: Caller, reason: str = "Resumed", **which: Any) -> Task:
    """Schedule a task that was paused, or send again what failed. Repeats that fell within a
    pause are skipped."""
    task = _take_while(caller, which, Task.State.PAUSED, Task.State.FAILED, Task.State.SCHEDULED)
    if task.state != Task.State.SCHEDULED:
        task.revise(reason, state=Task.State.SCHEDULED, due_at=_due_on_resuming(task))
    elif failed := task.deliveries.failed_last().filter(due_at__lt=task.due_at).first():
        task.revise(reason, due_at=failed.due_at)
    return get_task(caller=caller, id=task.uid)


def _due_on_resuming(task: Task) -> datetime:
    now = timezone.now()
    if task.due_at >= now or task.state != Task.State.PAUSED:
        return task.due_at
    running = task.history.exclude(state=Task.State.PAUSED).latest("revision").revision
    was_waiting = task.due_at <= task.history.get(revision=running + 1).history_date
    if was_waiting and task.series.latest(now) == task.due_at:
        return task.due_at
    return task.series.after(now) or task.due_at


@transaction.atomic
def snooze(
    *, caller: Caller, until: str = "", minutes: int = 0, reason: str = "Snoozed", **which: Any
) -> Task:
    """Send it at a later time, even if it was sent already. Later repeats keep their times."""
    if bool(until) == bool(minutes):
        raise InvalidInput("Give either `until` or `minutes`.")
    task, now = take(caller, **which), timezone.now()
    due_at = moment_in(task, "until", until) if until else now + timedelta(minutes=minutes)
    if due_at <= now:
        raise InvalidInput("until: That time has passed. Name a later one.")
    if task.expires_at and task.expires_at <= due_at:
        raise InvalidInput("until: The task expires before then. Edit its `expires_at` first.")
    deliveries.withdraw(task)
    is_waiting = task.state in (Task.State.SCHEDULED, Task.State.PAUSED)
    was_just_sent = task.deliveries.filter(reached_at__gte=now - JUST_SENT).exists()
    is_put_off = was_just_sent or (is_waiting and due_at >= task.due_at)
    task.revise(
        reason,
        state=task.state if is_waiting else Task.State.SCHEDULED,
        due_at=due_at,
        confirmed=task.confirmed and (caller.is_owner or is_put_off),
    )
    return get_task(caller=caller, id=task.uid)


@transaction.atomic
def confirm(*, caller: Caller, reason: str = "Confirmed", **which: Any) -> Task:
    """Agree to a task and its repeats, with its memory as it is now. The policy still applies."""
    task = take(caller, **which)
    accept_memory(task)
    task.revise(reason, confirmed=True)
    return get_task(caller=caller, id=task.uid)


def cancel(*, caller: Caller, reason: str = "Cancelled", **which: Any) -> Task:
    """End a task for good. Once this has returned, no send of it begins."""
    return _end(caller, which, Task.State.CANCELLED, reason)


def complete(*, caller: Caller, reason: str = "Completed", **which: Any) -> Task:
    """Say that what a task was for is done. This ends its repeats too, for good."""
    return _end(caller, which, Task.State.COMPLETED, reason)


@transaction.atomic
def _end(caller: Caller, which: dict[str, Any], state: Task.State, reason: str) -> Task:
    task = take(caller, **which, unless=state)
    if task.state != state:
        deliveries.withdraw(task)
        task.revise(reason, state=state)
    return get_task(caller=caller, id=task.uid)


def _take_while(caller: Caller, which: dict[str, Any], *states: Task.State) -> Task:
    task = take(caller, **which)
    if task.state not in states:
        raise Conflict(f"The task {task.uid} is {task.state}. Snooze it to send it again.")
    return task
