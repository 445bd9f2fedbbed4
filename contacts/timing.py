"""When a task is due: reading its time, starting a series, snoozing and resuming."""

from datetime import date, datetime, time, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from contacts import checks
from contacts.limits import DAY, local_to_utc
from contacts.models import Delivery, Task
from contacts.recurrence import LUNAR_YEARS, Recurrence, lunar_date_of
from contacts.times import parse_time
from memories.errors import InvalidInput

JUST_MISSED = timedelta(minutes=5)
SECOND = timedelta(seconds=1)
YEARS = range(1902, LUNAR_YEARS.stop)
JUST_SENT = timedelta(days=1)


def sent_since(task: Task, since: datetime) -> QuerySet[Delivery]:
    until = timezone.now() + checks.CLOCK_DRIFT
    return task.deliveries.filter(reached_at__gt=since, reached_at__lte=until)


def snoozed(task: Task, minutes: int, now: datetime) -> datetime:
    """Return the task's time, put off by so many minutes.

    A repeating task moves on as soon as it is sent. If its last message is nearer than its next,
    the last one is meant.
    """
    is_waiting = task.state in Task.UPCOMING and task.due_at > now
    has_moved_on = task.series.latest(task.due_at) == task.due_at
    just_came = has_moved_on and sent_since(task, now - min(task.due_at - now, JUST_SENT)).exists()
    return (task.due_at if is_waiting and not just_came else now) + timedelta(minutes=minutes)


def set_timing(
    task: Task,
    *,
    due_at: str = "",
    recurrence: str = "",
    lunar_date: str = "",
    expires_at: str | None = None,
) -> None:
    if due_at or recurrence or lunar_date:
        due = time_for(task, "due_at", due_at) if due_at else task.due_at
        local = due.astimezone(task.policy.zone)
        # Changing only the hour keeps the series' first day, because the next date may be a
        # stand-in such as 28 February for the 29th.
        if recurrence or lunar_date or not _repeats_next_on(task, local.date()):
            _start_series(task, local.date(), recurrence, lunar_date)
        task.time_of_day = local.time()
        is_once = task.recurrence == Recurrence.NONE
        task.due_at = due if is_once else _next_occurrence(task, local.date())
    if expires_at is not None:
        task.expires_at = time_for(task, "expires_at", expires_at) if expires_at else None
    if (due_at or expires_at) and task.expires_at and task.expires_at <= task.due_at:
        raise InvalidInput("expires_at: Give a time later than `due_at`.")


def time_for(task: Task, field: str, text: str) -> datetime:
    """Parse a time. One without an offset is in the time zone of the task's policy."""
    try:
        moment = parse_time(text, timezone.now(), task.policy.zone)
    except InvalidInput as error:
        raise InvalidInput(f"{field}: {error}") from None
    if moment.year not in YEARS:
        raise InvalidInput(f"{field}: Use a year from {YEARS[0]} to {YEARS[-1]}.")
    return moment


def without_unchanged(task: Task, changes: dict[str, str]) -> dict[str, str]:
    """Drop timing values that are sent back as they were read, so the series does not restart."""
    same = {
        name for name in ("recurrence", "lunar_date") if changes.get(name) == getattr(task, name)
    }
    is_waiting = task.state in Task.UPCOMING
    if is_waiting and "due_at" in changes:
        same |= {"due_at"} if time_for(task, "due_at", changes["due_at"]) == task.due_at else set()
    return {name: value for name, value in changes.items() if name not in same}


def _repeats_next_on(task: Task, day: date) -> bool:
    if not task.pk or task.series.latest(task.due_at) != task.due_at:
        return False
    return task.due_at.astimezone(task.policy.zone).date() == day


def _start_series(task: Task, day: date, recurrence: str, lunar_date: str) -> None:
    task.first_day = day
    task.recurrence = recurrence or (Recurrence.LUNAR if lunar_date else task.recurrence)
    is_lunar = task.recurrence == Recurrence.LUNAR
    if lunar_date and not is_lunar:
        raise InvalidInput("lunar_date: Use this only with the recurrence `lunar`.")
    task.lunar_date = lunar_date or (lunar_date_of(day) if is_lunar else "")


def _next_occurrence(task: Task, earliest: date) -> datetime:
    """Return the next occurrence of a series, whose first day may be long past, like a birthday.

    An anniversary that falls today still counts, unless it has already been sent.
    """
    now, zone = timezone.now(), task.policy.zone
    since = now - JUST_MISSED
    if task.recurrence in (Recurrence.YEARLY, Recurrence.LUNAR):
        since = local_to_utc(now.astimezone(zone).date(), time.min, zone) - SECOND
    if task.pk and sent_since(task, max(since, now - DAY)).exists():
        since = now
    if not (
        first := task.series.after(max(since, local_to_utc(earliest, time.min, zone) - SECOND))
    ):
        raise InvalidInput(f"due_at: The lunar calendar is known only up to {LUNAR_YEARS[-1]}.")
    return first


def due_on_resuming(task: Task) -> datetime:
    """Skip the repeats that fell during the pause, but keep one that was already overdue."""
    now = timezone.now()
    if task.due_at >= now or task.state != Task.State.PAUSED:
        return task.due_at
    running = task.history.exclude(state=Task.State.PAUSED).latest("revision").revision
    was_waiting = task.due_at <= task.history.get(revision=running + 1).history_date
    if was_waiting and task.series.latest(now) == task.due_at:
        return task.due_at
    return task.series.after(now) or task.due_at
