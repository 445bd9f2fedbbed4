"""The operations on contact tasks: create, edit, pause, snooze, confirm, cancel and list."""

from collections.abc import Sequence
from typing import Any, Unpack

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from contacts import checks, deliveries, notices, policies, timing, user_requests
from contacts.models import ContactKind, Delivery, Notice, Task
from contacts.models.tasks import drawer_digest
from contacts.recurrence import Recurrence
from memories.callers import Caller
from memories.db import audit
from memories.db.locks import lock_until_commit
from memories.errors import Conflict, Forbidden, InvalidInput, NotFound
from memories.models import REAL_WORLD, Drawer, Status
from memories.recall.scope import place_for
from memories.scope import PlaceFilter
from memories.wings.manage import wing_for_writing

OWNERS_REASON = "The owner asked for it"
MOST_SNOOZES = 5  # an agent can bring a sent message back this often in a day


def list_tasks(
    *,
    caller: Caller,
    state: Sequence[str] = (),
    policy: str = "",
    suggested: bool = False,
    **place: Unpack[PlaceFilter],
) -> QuerySet[Task]:
    """List contact tasks, soonest first, each with when it will be sent or why it waits."""
    tasks = Task.objects.filter(place_for(caller, **place))
    if state:
        tasks = tasks.filter(state__in=state)
    if policy:
        tasks = tasks.filter(policy=policies.get_policy(caller=caller, id=policy))
    return (tasks.suggestions() if suggested else tasks).for_showing().order_by("due_at", "pk")


def get_task(*, caller: Caller, id: str) -> Task:
    """Get one contact task. Use this to preview a suggestion before confirming it."""
    if task := Task.objects.filter(caller.sees(), uid=id).for_showing().first():
        return task
    raise NotFound(f"No contact task has the id {id!r}.")


def task_history(*, caller: Caller, id: str) -> QuerySet[Any]:
    """List a contact task's revisions, newest first."""
    return get_task(caller=caller, id=id).history.order_by("-revision")


@transaction.atomic
def create_task(
    *,
    caller: Caller,
    wing: str,
    text: str,
    reason: str = "",
    asked_in: str = "",
    policy: str = "",
    kind: str = ContactKind.REMINDER,
    persona: str = "",
    world: str = REAL_WORLD,
    drawer: str = "",
    confirmed: bool | None = None,
    in_quiet_hours: bool = False,
    due_at: str,
    recurrence: str = "",
    lunar_date: str = "",
    expires_at: str | None = None,
) -> Task:
    """Schedule a message to the user. Saving a task does not guarantee that it is sent: the reply's
    `outlook` says when it will be sent, or why it will wait. A reminder that the user has just
    asked for in a captured conversation needs no confirmation."""
    if confirmed and not caller.is_owner:
        raise Forbidden("confirmed: Only the owner can confirm a task.")
    set_by_owner = caller.is_owner and confirmed is not False
    if in_quiet_hours and not set_by_owner:
        raise Forbidden("in_quiet_hours: Only the owner can let a reminder through.")
    if not (reason or caller.is_owner):
        raise InvalidInput("reason: Say why the user would want this message.")
    task = Task(text=text, reason=reason or OWNERS_REASON, kind=kind, world=world)
    task.confirmed, task.set_by_owner = bool(confirmed), set_by_owner
    task.in_quiet_hours = in_quiet_hours
    task.wing, task.persona = wing_for_writing(caller, wing), caller.persona_for(persona)
    if policy:
        _set_policy(caller, task, policy)
    else:
        task.policy = policies.choose_policy(caller, task.wing, task.persona, kind)
    _set_memory(caller, task, drawer)
    timing.set_timing(
        task, due_at=due_at, recurrence=recurrence, lunar_date=lunar_date, expires_at=expires_at
    )
    if set_by_owner:
        task.revise("Created")
    else:
        _save_agents_wish(caller, task, "Created", asked_in)
    return get_task(caller=caller, id=task.uid)


@transaction.atomic
def edit_task(
    *,
    caller: Caller,
    id: str,
    expected_revision: int | None = None,
    policy: str = "",
    drawer: str | None = None,
    asked_in: str = "",
    **changes: str,
) -> Task:
    """Change a contact task. After a change by anyone but the owner, the task must be confirmed
    again, unless the user has just asked for it. A new `due_at` also reschedules a task that was
    sent, failed or expired."""
    if not (changes or policy or drawer is not None):
        raise InvalidInput("Name something to change, such as `text` or `due_at`.")
    task = _lock_task(caller, id, expected_revision)
    for name in changes.keys() & {"text", "reason", "kind"}:
        setattr(task, name, changes.pop(name))
    if policy:
        _set_policy(caller, task, policy)
    if drawer is not None:
        _set_memory(caller, task, drawer)
    elif task.drawer and task.drawer.status == Status.ACTIVE:
        _accept_memory(task)
    changes = timing.without_unchanged(task, changes)
    timing.set_timing(task, **changes)
    is_repeated = "recurrence" in changes and task.recurrence != Recurrence.NONE
    if ("due_at" in changes or is_repeated) and task.state != Task.State.PAUSED:
        task.state = Task.State.SCHEDULED
    if "due_at" in changes:
        task.notices.filter(kind__in=notices.ARRIVED).delete()
    if caller.is_owner:
        task.revise("Edited")
    else:
        _save_agents_wish(caller, task, "Edited", asked_in)
    return get_task(caller=caller, id=id)


@transaction.atomic
def pause(
    *, caller: Caller, id: str, expected_revision: int | None = None, reason: str = "Paused"
) -> Task:
    """Pause a contact task until it is resumed."""
    task = _lock_in_state(caller, id, expected_revision, *Task.UPCOMING)
    if task.state != Task.State.PAUSED:
        task.revise(reason, state=Task.State.PAUSED)
    return get_task(caller=caller, id=task.uid)


@transaction.atomic
def resume(
    *, caller: Caller, id: str, expected_revision: int | None = None, reason: str = "Resumed"
) -> Task:
    """Resume a paused task, or send a failed message again. Repeats that fell during the pause are
    skipped."""
    task = _lock_in_state(
        caller, id, expected_revision, Task.State.PAUSED, Task.State.FAILED, Task.State.SCHEDULED
    )
    if task.state != Task.State.SCHEDULED:
        task.revise(reason, state=Task.State.SCHEDULED, due_at=timing.due_on_resuming(task))
    elif failed := task.deliveries.failed_last().filter(due_at__lt=task.due_at).first():
        task.revise(reason, due_at=failed.due_at)
    else:
        return get_task(caller=caller, id=task.uid)
    task.notices.filter(kind=Notice.Kind.UNDELIVERED).delete()
    return get_task(caller=caller, id=task.uid)


@transaction.atomic
def resend(
    *, caller: Caller, id: str, expected_revision: int | None = None, reason: str = "Sent again"
) -> Task:
    """Send a message again that failed, expired or may not have arrived. If it did arrive, the
    user gets it twice."""
    task, now = _lock_task(caller, id, expected_revision), timezone.now()
    last = task.deliveries.order_by("pk").last()
    undelivered = task.notices.filter(kind=Notice.Kind.UNDELIVERED)
    if task.policy.paused:
        raise Conflict(deliveries.PAUSED)
    if task.recurrence == Recurrence.NONE and task.due_at > now:
        raise Conflict(f"The reminder {id} has a new time. Edit it to get it sooner.")
    if last and last.state == Delivery.State.RETRYING:
        task.deliveries.filter(pk=last.pk).update(wait_until=now)
        due_at = task.due_at
    elif task.state == Task.State.EXPIRED:
        due_at = min(task.due_at, now)
    elif last and last.state in (Delivery.State.FAILED, Delivery.State.UNCERTAIN):
        last.state, last.reached_at, due_at = Delivery.State.FAILED, None, last.due_at
        last.save()
        audit.note(last)
    elif last and last.state == Delivery.State.SENT and undelivered.filter(due_at=last.due_at):
        due_at = last.due_at  # it missed one of its channels
    else:
        raise Conflict(
            f"No sending of the reminder {id} has failed. Snooze it to get it once more, or add a "
            "channel if nothing has claimed it."
        )
    if task.expires_at and task.expires_at <= now:
        if task.recurrence != Recurrence.NONE:
            raise Conflict(f"The repeats of {id} have ended. Edit its `expires_at` first.")
        task.expires_at = None
    undelivered.delete()
    task.revise(reason, state=Task.State.SCHEDULED, due_at=due_at, set_by_owner=True)
    return get_task(caller=caller, id=id)


@transaction.atomic
def dismiss(*, caller: Caller, id: str) -> Task:
    """Take a due or undelivered reminder off the console's overview, and keep it from being shown
    in a session. Its repeats go on."""
    task = get_task(caller=caller, id=id)
    notices.dismiss(task)
    audit.note(task)
    return task


@transaction.atomic
def snooze(
    *,
    caller: Caller,
    id: str,
    expected_revision: int | None = None,
    until: str = "",
    minutes: int = 0,
    reason: str = "Snoozed",
) -> Task:
    """Send a task's message at a later time, even if it has already been sent. Later repeats keep
    their times. `minutes` count from when the message is due, or from now if it just came."""
    if bool(until) == bool(minutes):
        raise InvalidInput("Give either `until` or `minutes`.")
    task, now = _lock_task(caller, id, expected_revision), timezone.now()
    due_at = timing.time_for(task, "until", until) if until else timing.snoozed(task, minutes, now)
    if due_at <= now:
        raise InvalidInput("until: That time has passed. Name a later one.")
    if task.expires_at and task.expires_at <= due_at:
        raise InvalidInput("until: The task expires before then. Edit its `expires_at` first.")
    deliveries.withdraw(task)
    is_waiting = task.state in Task.UPCOMING
    sent_lately = timing.sent_since(task, now - timing.JUST_SENT).count()
    is_put_off = 0 < sent_lately <= MOST_SNOOZES or (is_waiting and due_at >= task.due_at)
    task.state, task.due_at = task.state if is_waiting else Task.State.SCHEDULED, due_at
    task.notices.filter(kind__in=notices.ARRIVED).delete()
    if caller.is_owner or is_put_off:
        task.revise(reason, in_quiet_hours=task.in_quiet_hours and caller.is_owner)
    else:
        _save_agents_wish(caller, task, reason)
    return get_task(caller=caller, id=task.uid)


@transaction.atomic
def confirm(
    *,
    caller: Caller,
    id: str,
    expected_revision: int | None = None,
    reason: str = "Confirmed",
    in_quiet_hours: bool | None = None,
) -> Task:
    """Confirm a task and its repeats, given the current text of the memory that it is about. It
    then goes at its time, whatever the daily cap and the interval. Quiet hours still hold it,
    unless `in_quiet_hours` is set."""
    task = _lock_task(caller, id, expected_revision)
    _accept_memory(task)
    if in_quiet_hours is not None:
        task.in_quiet_hours = in_quiet_hours
    task.notices.filter(kind=Notice.Kind.SUGGESTED).delete()  # so that a later hold is told too
    task.revise(reason, confirmed=True, request=None)  # it now rests on the owner's own word
    return get_task(caller=caller, id=task.uid)


def cancel(
    *, caller: Caller, id: str, expected_revision: int | None = None, reason: str = "Cancelled"
) -> Task:
    """Cancel a task permanently. Once this has returned, no further sending of the task begins."""
    return _end_task(caller, id, expected_revision, Task.State.CANCELLED, reason)


def complete(
    *, caller: Caller, id: str, expected_revision: int | None = None, reason: str = "Completed"
) -> Task:
    """Mark a task as done. This also ends its repeats, permanently."""
    return _end_task(caller, id, expected_revision, Task.State.COMPLETED, reason)


def _save_agents_wish(caller: Caller, task: Task, why: str, asked_in: str = "") -> None:
    """Save a task as an agent made or changed it. It is confirmed only if the user asked for it."""
    request = user_requests.find_request(caller, task, asked_in or task.wing.name)
    task.revise(
        user_requests.GRANTED if request else why,
        request=request,
        confirmed=bool(request),
        set_by_owner=False,
        in_quiet_hours=False,
    )
    task.notices.filter(kind__in=[Notice.Kind.SET, Notice.Kind.SUGGESTED]).delete()
    if request:
        notices.post(task, Notice.Kind.SET, task.due_at)


def _lock_task(
    caller: Caller, id: str, expected_revision: int | None = None, allowed_final: str = ""
) -> Task:
    """Lock and return the task, after waiting for any send in progress to be written.

    A completed or cancelled task is an error, unless its state is `allowed_final`.
    """
    task: Task | None = get_task(caller=caller, id=id)
    held_lock = None
    # The task may move to another policy while this waits for the lock.
    while task and task.policy.send_lock != held_lock:
        lock_until_commit(held_lock := task.policy.send_lock)
        task = deliveries.lock_task(task.pk)
    if not task:
        raise NotFound(f"The contact task {id} has been erased.")
    caller.check_speaks_for(task.persona, f"The task {id}")
    if task.state in Task.FINAL and task.state != allowed_final:
        raise Conflict(f"The task {id} is {task.state} and cannot be changed. Create a new one.")
    if expected_revision not in (None, task.revision):
        raise Conflict(
            f"The task {id} is at revision {task.revision}, and not {expected_revision}. "
            "Somebody changed it. Read it again."
        )
    return task


def _lock_in_state(
    caller: Caller, id: str, expected_revision: int | None, *states: Task.State
) -> Task:
    task = _lock_task(caller, id, expected_revision)
    if task.state not in states:
        raise Conflict(f"The task {task.uid} is {task.state}. Snooze it to send it again.")
    return task


@transaction.atomic
def _end_task(
    caller: Caller, id: str, expected_revision: int | None, state: Task.State, reason: str
) -> Task:
    task = _lock_task(caller, id, expected_revision, allowed_final=state)
    if task.state != state:
        deliveries.withdraw(task)
        task.revise(reason, state=state)
        task.notices.all().delete()
    return get_task(caller=caller, id=task.uid)


def _set_policy(caller: Caller, task: Task, name: str) -> None:
    task.policy = policy = policies.get_policy(caller=caller, id=name)
    task.persona = task.persona or policy.persona
    if policy.persona not in ("", task.persona):
        raise InvalidInput(f"policy: {policy.name!r} is for the persona {policy.persona!r}.")
    if not (policy.all_wings or policy.wings.contains(task.wing)):
        raise InvalidInput(f"policy: {policy.name!r} is not for the wing {task.wing.name!r}.")
    if task.kind not in policy.allowed_kinds:
        raise InvalidInput(f"kind: {policy.name!r} allows only {', '.join(policy.allowed_kinds)}.")


def _set_memory(caller: Caller, task: Task, uid: str) -> None:
    visible = Drawer.objects.visible_to(caller).filter(
        world=task.world, persona__in=["", task.persona]
    )
    task.drawer = memory = visible.select_for_update(no_key=True).filter(uid=uid).first()
    if uid and not memory:
        raise InvalidInput(f"drawer: No drawer of this world and persona has the id {uid!r}.")
    if memory and (
        memory.status != Status.ACTIVE or checks.has_stopped_holding(memory, timezone.now())
    ):
        raise Conflict(f"drawer: {uid} no longer holds, or is done. Name one that is current.")
    _accept_memory(task)


def _accept_memory(task: Task) -> None:
    """Record the current state of the task's drawer, so that only later changes hold the task."""
    memory = Drawer.objects.filter(pk__in=[task.drawer_id]).values_list("revision", drawer_digest())
    task.drawer_revision, task.drawer_gist = memory.first() or (0, "")
