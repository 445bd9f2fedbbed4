"""The timeline page and the calendar page."""

import calendar
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import reduce
from operator import or_
from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.db.models import Count, F, Q
from django.db.models.functions import TruncDate
from django.http import HttpRequest, HttpResponse
from django.utils import formats, timezone
from django.utils.translation import gettext_lazy as _

from contacts.models import CalendarFeed, Task
from contacts.outlook import outlook_of
from contacts.recurrence import Recurrence
from knowledge import queries
from knowledge.models import Entity, Fact
from memories.admin.actions import operate
from memories.admin.fields import DayField, NameField
from memories.callers import COMMAND_LINE
from memories.models import Drawer, DrawerQuerySet, Kind
from memories.text.dates import parse_moment
from palace.console.pages import FilterForm, ScopeForm, browsable_drawers, render_page

MEMORIES_SHOWN, FACTS_SHOWN, ENTRIES_PER_DAY = 40, 40, 3
MOST_TASKS = 300
DAY = timedelta(days=1)


class TimelineForm(ScopeForm):
    entity = NameField("entity", label=_("Facts about"), required=False, max_length=500)
    until = DayField(label=_("Up to"))
    skip = forms.IntegerField(
        required=False, min_value=0, max_value=100_000, widget=forms.HiddenInput
    )
    field_order = ["entity", "until"]


class CalendarForm(FilterForm):
    day = DayField()


def timeline(request: HttpRequest) -> HttpResponse:
    form = TimelineForm(request)
    given, skip = form.given, form.given.get("skip", 0)
    dated = _filter_drawers(given).exclude(occurred_at=None).exclude(kind=Kind.FACT)
    if entity := given.get("entity"):
        dated = dated.filter(_mentions(entity))
    if until := given.get("until"):
        dated = dated.filter(occurred_at__lt=_start_of(until + DAY))
    drawers = list(
        dated.with_places().order_by("-occurred_at", "-pk")[skip : skip + MEMORIES_SHOWN + 1]
    )
    facts = queries.fact_timeline(caller=COMMAND_LINE, entity=given.get("entity", ""), **form.place)
    if until:
        facts = facts.exclude(drawer__valid_from__gte=_start_of(until + DAY))
    shown = list(facts.order_by("-pk").values_list("pk", flat=True)[: FACTS_SHOWN + 1])
    latest = Fact.objects.filter(pk__in=shown[:FACTS_SHOWN]).select_related("drawer")
    by_start = F("drawer__valid_from").asc(nulls_first=True)
    in_order = latest.order_by("subject", "predicate_key", by_start)
    return render_page(
        request,
        "timeline",
        _("Timeline"),
        form=form,
        drawers=drawers[:MEMORIES_SHOWN],
        following=len(drawers) > MEMORIES_SHOWN and skip + MEMORIES_SHOWN,
        has_more_facts=len(shown) > FACTS_SHOWN,
        **_lay_out_bars([each.drawer for each in in_order]),
    )


def calendar_page(request: HttpRequest) -> HttpResponse:
    form = CalendarForm(request)
    first = form.given.get("day", timezone.localdate()).replace(day=1)
    first_weekday = (formats.get_format("FIRST_DAY_OF_WEEK") - 1) % 7  # Django's 0 is Sunday
    weeks = calendar.Calendar(first_weekday).monthdatescalendar(first.year, first.month)
    start, end = _start_of(weeks[0][0]), _start_of(weeks[-1][-1] + DAY)

    within = _filter_drawers(form.given).filter(occurred_at__gte=start, occurred_at__lt=end)
    counts = dict(within.values_list(TruncDate("occurred_at")).annotate(Count("pk")))
    entries, contacts = defaultdict(list), defaultdict(list)
    for entry in within.filter(kind=Kind.DIARY).order_by("occurred_at")[:1000]:
        entries[timezone.localdate(entry.occurred_at)].append(entry)
    for moment, task in sorted(_task_occurrences(form.given, start, end), key=lambda pair: pair[0]):
        contacts[timezone.localdate(moment)].append((moment, task))
    cells = [
        [
            {
                "day": day,
                "count": counts.get(day),
                "entries": entries[day][:ENTRIES_PER_DAY],
                "contacts": contacts[day],
            }
            for day in week
        ]
        for week in weeks
    ]
    steps = {"before": (first - DAY).replace(day=1), "after": (first + 31 * DAY).replace(day=1)}
    return render_page(
        request,
        "calendar",
        _("Calendar"),
        form=form,
        first=first,
        weeks=cells,
        today=timezone.localdate(),
        feed_address=_change_feed(request),
        has_feed=CalendarFeed.objects.exists(),
        **steps,
    )


def _change_feed(request: HttpRequest) -> str:
    """Make or revoke the calendar feed's address if a button asks for it. Return a new address."""
    if (verb := request.POST.get("feed")) not in ("create", "revoke"):
        return ""
    if not request.user.has_perm("contacts.change_policy"):
        raise PermissionDenied
    path = operate(request, f"{verb}_calendar_feed")["path"]
    return request.build_absolute_uri(path) if path else ""


def _filter_drawers(given: dict[str, Any]) -> DrawerQuerySet:
    lookups = {"wing": "wing", "world": "world__iexact", "persona": "persona__iexact"}
    return browsable_drawers().filter(
        **{lookups[name]: given[name] for name in lookups if name in given}
    )


def _mentions(entity: str) -> Q:
    """Match the drawers that contain any name of a person or thing."""
    known = Entity.objects.known_as(entity)
    names = {entity, *(name for each in known for name in (each.name, *each.aliases))}
    return reduce(or_, (Q(text__icontains=name) for name in names))


def _start_of(day: date) -> datetime:
    return parse_moment(day.isoformat())


def _lay_out_bars(facts: list[Drawer]) -> dict[str, Any]:
    """Place each fact's period on one axis, in percent. The margins are for open-ended periods."""
    windows = [(each.valid_from, each.held_until or each.valid_to) for each in facts]
    now = timezone.now()
    edges = [now, now - 30 * DAY, *(edge for window in windows for edge in window if edge)]
    first, span = min(edges), max(edges) - min(edges)

    def place(moment: datetime | None, default: float) -> float:
        return round(5 + 90 * (moment - first) / span, 2) if moment else default

    bars = [
        {
            "drawer": fact,
            "start": start,
            "end": end,
            "left": place(start, 0),
            "width": max(place(end, 100) - place(start, 0), 0.5),
            "is_over": end and end <= now,
        }
        for fact, (start, end) in zip(facts, windows, strict=True)
    ]
    return {
        "bars": bars,
        "axis": [first + span * step / 3 for step in range(4)],
        "now": place(now, 0),
    }


def _task_occurrences(
    given: dict[str, Any], start: datetime, end: datetime
) -> Iterator[tuple[datetime, Task]]:
    """Yield each time in the period at which a reminder goes out, with the reminder."""
    tasks = Task.objects.filter(state__in=[Task.State.SCHEDULED, Task.State.SENT], due_at__lt=end)
    tasks = tasks.exclude(recurrence=Recurrence.NONE, due_at__lt=start).for_showing()
    for task in (tasks.filter(wing=given["wing"]) if "wing" in given else tasks)[:MOST_TASKS]:
        moment: datetime | None = task.due_at if task.due_at >= start else task.series.after(start)
        while moment and moment < min(end, task.expires_at or end):
            # Quiet hours or a daily cap may hold the next message back.
            held_until = outlook_of(task).send_at if moment == task.due_at else None
            yield max(moment, held_until or moment), task
            moment = task.series.after(moment) if task.state == Task.State.SCHEDULED else None
