"""The iCalendar feed, which shows reminders in the calendar that the user already has."""

import hashlib
import secrets
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseNotFound
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from contacts.holds import Hold
from contacts.models import CalendarFeed, Delivery, Task
from contacts.models.tasks import CONFIRMED
from memories.callers import Caller
from memories.text.secrets import mask

PAST, AHEAD = timedelta(days=30), timedelta(days=400)
MOST_TASKS, MOST_REPEATS = 1000, 90
EVENT_LENGTH, REFRESH = timedelta(minutes=15), timedelta(minutes=15)


@transaction.atomic
def create_feed(*, caller: Caller) -> dict[str, str]:
    """Make an address at which a calendar can subscribe to the reminders. Its token opens nothing
    else, and any earlier address stops working."""
    revoke_feed(caller=caller)
    token = secrets.token_urlsafe(32)
    CalendarFeed.objects.create(digest=_digest(token))
    return {"path": reverse("calendar-feed", args=[token])}


def revoke_feed(*, caller: Caller) -> dict[str, None]:
    """Stop the calendar feed's address from working."""
    CalendarFeed.objects.all().delete()
    return {"path": None}


@require_safe
@never_cache
def serve_feed(request: HttpRequest, token: str) -> HttpResponse:
    if not CalendarFeed.objects.filter(digest=_digest(token)).exists():
        return HttpResponseNotFound("This address has been revoked.", content_type="text/plain")
    return HttpResponse(_render(timezone.now()), content_type="text/calendar; charset=utf-8")


def _render(now: datetime) -> bytes:
    """Each repeat is an event, as calendars know neither lunar dates nor Palace's month ends.

    The events have no alarms, which would remind the user twice and ignore quiet hours.
    """
    from icalendar import Calendar, Event

    calendar = Calendar()
    calendar.add("prodid", "-//Palace//Reminders//EN")
    calendar.add("version", "2.0")
    calendar.add("x-wr-calname", "Palace")
    calendar.add("refresh-interval", REFRESH, parameters={"VALUE": "DURATION"})
    for task, moment in dict.fromkeys(_occurrences(now)):
        event, start = Event(), moment.astimezone(UTC)
        event.add("uid", f"{task.uid}-{start:%Y%m%dT%H%M%S}@palace")
        event.add("dtstamp", now)
        event.add("dtstart", start)
        event.add("dtend", start + EVENT_LENGTH)
        event.add("summary", str(Task(text=mask(task.text))))
        event.add("description", mask(task.text))
        event.add("transp", "TRANSPARENT")  # a reminder does not make its owner busy
        calendar.add_component(event)
    return calendar.to_ical()


def _occurrences(now: datetime) -> Iterator[tuple[Task, datetime]]:
    """Yield the recent and the coming reminders. Suggestions are left out."""
    past = Delivery.objects.filter(due_at__gte=now - PAST, task__from_policy=False)
    past = past.exclude(state=Delivery.State.WITHDRAWN).exclude(task__state=Task.State.CANCELLED)
    for delivery in past.select_related("task").order_by("-due_at")[:MOST_TASKS]:
        yield delivery.task, delivery.due_at
    coming = Task.objects.scheduled().with_obstacles().filter(from_policy=False)
    coming = coming.filter(Q(obstacle__in=["", Hold.NO_CHANNEL]) | CONFIRMED)
    for task in coming.select_related("policy").order_by("due_at")[:MOST_TASKS]:
        yield task, (moment := task.due_at)
        end = min(now + AHEAD, task.expires_at or now + AHEAD)
        for _ in range(MOST_REPEATS):
            if not (following := task.series.after(max(moment, now))) or following >= end:
                break
            yield task, (moment := following)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
