"""The page for browsing and searching memories."""

from datetime import timedelta
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from memories.admin import corrections
from memories.admin.actions import operate
from memories.admin.fields import DayField
from memories.admin.notes import Move
from memories.admin.wording import plain
from memories.errors import PalaceError
from memories.models import Drawer, Origin, Posting, Status, Wing
from memories.models.drawers import of_kinds
from memories.serializers.drawers import KINDS
from memories.text.dates import parse_moment
from memories.text.terms import terms_of
from palace.console.pages import ScopeForm, browsable_drawers, optional_choice, render_page
from palace.context.search import WORTH_READING

PAGE_SIZE, HITS_SHOWN = 30, 15
# The index knows only whole words, so a part of one is looked for in just so many drawers.
NEWEST_READ = 5000
TERMS_COMPARED = 8

BULK_STEPS = [Move, corrections.Archive, corrections.Erase]


class BrowseForm(ScopeForm):
    query = forms.CharField(label=_("Search"), required=False, max_length=2000)
    room = forms.CharField(required=False)
    origin = optional_choice(Origin.choices, _("Who said it"))
    kind = optional_choice(KINDS, _("Kind"))
    status = forms.ChoiceField(
        label=_("Status"),
        required=False,
        choices=[("", Status.ACTIVE.label), *Status.choices[1:], ("any", _("All"))],
    )
    since = DayField(label=_("From"))
    until = DayField(label=_("To"))
    cursor = forms.IntegerField(required=False, min_value=1, max_value=2**62)
    field_order = ["origin", "kind", "status", "since", "until"]


def browse(request: HttpRequest) -> HttpResponse:
    """List memories by wing and room. The search box runs the same search that agents get."""
    form = BrowseForm(request)
    asked, notes = form.as_arguments, []
    cursor, status = asked.pop("cursor", None), asked.pop("status", "")
    if until := form.given.get("until"):
        asked["before"] = str(until + timedelta(days=1))
        del asked["until"]
    wing, is_recall = form.given.get("wing"), "query" in asked and not status
    if is_recall:
        drawers, notes, following = *_run_search(request, asked), None
    else:
        if "query" in asked:
            notes = [_("Agents recall only what is in use, so this looks for the exact words.")]
        rows = _list_drawers(wing, asked, status)
        drawers = list((rows.filter(pk__lt=cursor) if cursor else rows)[: PAGE_SIZE + 1])
        drawers, following = drawers[:PAGE_SIZE], len(drawers) > PAGE_SIZE and drawers[-2].pk
    return render_page(
        request,
        "memories",
        _("Memories"),
        form=form,
        drawers=drawers,
        notes=[*form.errors.get("query", ()), *form.errors.get("wing", ()), *notes],
        is_recall=is_recall,
        following=following,
        bulk_steps=[Move, corrections.Restore] if status else BULK_STEPS,
        wings=Wing.objects.all(),
        wing=wing,
        rooms=wing.rooms.order_by("name") if wing else (),
        is_filtered=bool(form.given.keys() - {"query", "wing", "room", "cursor"} or form.errors),
    )


def _run_search(request: HttpRequest, asked: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    """Return the drawers that a search finds, and its notes or its error message."""
    try:
        reply = operate(request, "search", limit=HITS_SHOWN, min_score=WORTH_READING, **asked)
    except PalaceError as error:
        return [], [plain(str(error))]
    ids = [hit["id"] for hit in reply["results"]]
    found = Drawer.objects.with_places().in_bulk(ids, field_name="uid")
    return [found[id] for id in ids if id in found], list(map(plain, reply["notes"]))


def _list_drawers(wing: Wing | None, asked: dict[str, Any], status: str) -> QuerySet[Drawer]:
    """List drawers, newest first. Unless filtered, that includes every wing, world and persona."""
    filters = {
        "wing": wing,
        "text__icontains": asked.get("query"),
        "origin": asked.get("origin"),
        "status": status != "any" and (status or Status.ACTIVE),
        "world__iexact": asked.get("world"),
        "persona__iexact": asked.get("persona"),
        "occurred_at__gte": "since" in asked and parse_moment(asked["since"]),
        "occurred_at__lt": "before" in asked and parse_moment(asked["before"]),
    }
    is_narrowed = status or asked.keys() & {"room", "origin", "kind"}
    drawers = Drawer.objects.all() if is_narrowed else browsable_drawers()
    drawers = drawers.filter(**{name: value for name, value in filters.items() if value})
    if status == "any" and "query" in asked:
        drawers = drawers.filter(pk__in=_may_contain(asked["query"], wing))
    if room := asked.get("room"):
        drawers = drawers.filter(Q(room__name=room) | Q(also_in__contains=[room]))
    if kind := asked.get("kind"):
        drawers = drawers.filter(of_kinds([kind]))
    return drawers.with_places().order_by("-pk")


def _may_contain(words: str, wing: Wing | None) -> QuerySet[Any]:
    """Return the keys of the newest drawers, and of all that have the rarest of these words."""
    place = {"wing": wing} if wing else {}
    newest = Drawer.objects.filter(**place).order_by("-pk").values("pk")[:NEWEST_READ]
    holders = [
        Posting.objects.filter(term=term, **place).values("drawer")
        for term in list(dict.fromkeys(terms_of(words)))[:TERMS_COMPARED]
    ]
    # A word that no drawer has may be the end or the start of a longer one.
    counted = [(count, each) for each in holders if (count := each[:NEWEST_READ].count())]
    return newest.union(min(counted, key=lambda pair: pair[0])[1]) if counted else newest
