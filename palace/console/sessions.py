"""The list of sessions, and a session's page: its turns by episode, and what it was handed."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import Any

from django.core.paginator import Paginator
from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _

from memories.admin.base import steps_for
from memories.admin.sources import with_opening
from memories.models import Drawer, Source, Status
from memories.recall.episodes import Episode, split_into_episodes
from memories.text.storable import digest
from palace.console.pages import FilterForm, paginate, render_page
from palace.console.search import BULK_STEPS
from palace.hosts.context_window import KEEP
from palace.hosts.handed import Reason
from palace.models import HandedDrawer

TURNS_ON_A_PAGE = 300
FEW_SESSIONS, RECENT_DRAWERS = 2000, 10_000


@dataclass
class Handover:
    """What a session was handed at one event."""

    occasion: str
    at: datetime
    lines: list[dict[str, Any]] = field(default_factory=list)


def latest_sessions() -> QuerySet[Source]:
    """Return the conversations, latest first, each with `last_at` and its `opening` words."""
    turns = Drawer.objects.filter(source=OuterRef("pk"))
    sessions = Source.objects.filter(kind=Source.Kind.CONVERSATION, archived_at=None).annotate(
        last_at=Subquery(turns.order_by("-position").values("occurred_at")[:1]),
    )
    return (
        with_opening(sessions)
        .select_related("wing")
        .order_by(F("last_at").desc(nulls_last=True), "-pk")
    )


def session_list(request: HttpRequest) -> HttpResponse:
    form = FilterForm(request)
    sessions = latest_sessions().filter(**form.given)
    rows = paginate(request, sessions)
    if rows.paginator.count > FEW_SESSIONS:  # sorting them all is slow, and seldom needed
        first, last = rows.start_index(), rows.end_index()
        recent = list(_only_recent(sessions, form.given)[first - 1 : last])
        if len(recent) > last - first:
            rows.object_list = recent
    return render_page(request, "sessions", _("Sessions"), form=form, rows=rows)


def _only_recent(sessions: QuerySet[Source], place: dict[str, Any]) -> QuerySet[Source]:
    """Keep the head of the list: the sessions that end among the newest drawers."""
    drawers = Drawer.objects.filter(occurred_at__isnull=False, **place)
    times = drawers.order_by("-occurred_at").values_list("occurred_at", flat=True)
    if not (since := times[RECENT_DRAWERS:].first()):
        return sessions
    spoken_in = drawers.filter(occurred_at__gt=since).values("source")
    return sessions.filter(Q(last_at__gt=since), pk__in=spoken_in)


def session(request: HttpRequest, id: str) -> HttpResponse:
    """Show a whole conversation or file. `at` names a position that the page must include."""
    source = get_object_or_404(Source.objects.select_related("wing"), uid=id)
    turns = source.drawers.filter(Q(left_source=False) | Q(status=Status.ACTIVE))
    turns = turns.with_places().select_related("superseded_by").order_by("position", "pk")
    number: Any = request.GET.get("page")
    if not number and (at := request.GET.get("at", "")[:9]).isdecimal():
        number = 1 + turns.filter(position__lt=at).count() // TURNS_ON_A_PAGE
    page: Any = Paginator(turns, TURNS_ON_A_PAGE).get_page(number)
    is_chat = source.kind == Source.Kind.CONVERSATION
    episodes = list(split_into_episodes(page)) if is_chat else [Episode(list(page))]
    before, after = _place_handovers(source, turns) if is_chat else ({}, {})
    for turn in page:
        turn.handed_before, turn.handed_after = before.get(turn.pk), after.get(turn.pk)
    return render_page(
        request,
        "session",
        source.title or _("Session"),
        source=source,
        rows=page,
        episodes=episodes,
        is_chat=is_chat,
        has_handovers=bool(before or after),
        days_kept=KEEP.days,
        bulk_steps=BULK_STEPS,
        **steps_for(source),
    )


Placed = dict[int, list[Handover]]


def _place_handovers(source: Source, turns: QuerySet[Drawer]) -> tuple[Placed, Placed]:
    """Return the handovers that come before each turn, and those that come after it.

    A prompt's handover follows that prompt. Any other goes by its time.
    """
    before: Placed = defaultdict(list)
    after: Placed = defaultdict(list)
    handovers = _handovers_of(source)
    places = list(turns.values_list("pk", "turn_key", "occurred_at")) if handovers else []
    last_part = {key: pk for pk, key, _at in places}
    prompts = dict(source.captures.values_list("at", "turn_key"))
    dated = sorted((at, pk) for pk, _key, at in places if at)
    for each in handovers if dated else ():
        following = bisect_left(dated, (each.at, 0))
        if each.occasion == "prompt" and (prompt := last_part.get(prompts.get(each.at, "-"))):
            after[prompt].append(each)
        elif following < len(dated):
            before[dated[following][1]].append(each)
        else:
            after[dated[-1][1]].append(each)
    return before, after


def _handovers_of(source: Source) -> list[Handover]:
    rows = HandedDrawer.objects.filter(session=digest(source.key)).order_by("at", "pk")
    then = Drawer.history.filter(id=OuterRef("drawer"), revision=OuterRef("revision"))
    rows = rows.select_related("drawer").annotate(text_then=Subquery(then.values("text")[:1]))
    return [
        Handover(occasion, at, [_line_of(row) for row in _by_reason(list(lines))])
        for (occasion, at), lines in groupby(rows, key=lambda row: (row.occasion, row.at))
    ]


def _by_reason(rows: list[HandedDrawer]) -> list[HandedDrawer]:
    reasons = [row.reason for row in rows]
    return sorted(rows, key=lambda row: reasons.index(row.reason))


def _line_of(row: Any) -> dict[str, Any]:
    drawer, text = row.drawer, row.text_then or row.drawer.text
    return {
        "drawer": drawer,
        "text": text[row.start : row.end] if row.end else text,
        "reason": Reason(row.reason).label,
        "signals": row.signals,
        "has_changed": text != drawer.text or drawer.status != Status.ACTIVE,
    }
