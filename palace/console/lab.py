"""The recall lab, which shows what an agent would get for a query, and why."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from memories.admin.actions import operate
from memories.admin.base import end_of_day
from memories.admin.fields import DayField, NameField
from memories.admin.wording import plain
from memories.callers import console_caller
from memories.errors import PalaceError
from memories.models import Drawer
from palace.console.pages import ScopeForm, render_page
from palace.context.search import SEARCH_TOKENS
from palace.context.wake_up import wake_up

CANDIDATES_SHOWN, DROPPED_SHOWN = 10, 40

STAGES = {
    "clean": _("Finding the question"),
    "understand": _("Reading names and dates"),
    "words": _("Searching by words"),
    "cues": _("Searching for exact phrases"),
    "embed": _("Working out the meaning"),
    "meaning": _("Searching by meaning"),
    "dates": _("Searching by date"),
    "former words": _("Searching corrected words"),
    "context": _("Reading the turns around"),
    "score": _("Scoring"),
    "rerank": _("Asking a second model"),
    "relate": _("Following facts"),
    "consult": _("Asking your summary model"),
    "calibrate": _("Putting scores on one scale"),
    "statements": _("Adding rules and decisions"),
    "collapse": _("Dropping repeats"),
    "diversify": _("Choosing for variety"),
    "latest": _("Putting what holds now first"),
}
# How each of the search's reasons for dropping a candidate starts.
DROPS = {
    "near-duplicate": _("It repeats another"),
    "scored under": _("Its score is too low"),
    "did not fit": _("It did not fit the budget"),
    "": _("Others ranked higher"),
}


def _number_field(label: Any, placeholder: float) -> forms.FloatField:
    return forms.FloatField(
        label=label,
        required=False,
        widget=forms.NumberInput({"placeholder": placeholder, "step": "any"}),
    )


class LabForm(ScopeForm):
    query = forms.CharField(label=_("Query"), required=False, max_length=20_000)
    room = NameField("room", label=_("Room"), required=False)
    as_of = DayField(label=_("As of"))
    mode = forms.ChoiceField(
        label=_("Mode"), required=False, choices=[("", _("Fast")), ("deep", _("Deep"))]
    )
    word_weight = _number_field(_("Weight of words"), 1)
    vector_weight = _number_field(_("Weight of meaning"), 1)
    mmr_lambda = _number_field(_("Relevance over variety"), 0.7)
    min_score = _number_field(_("Lowest score"), 0)
    budget = forms.IntegerField(
        label=_("Budget in tokens"),
        required=False,
        widget=forms.NumberInput({"placeholder": SEARCH_TOKENS}),
    )


def lab(request: HttpRequest) -> HttpResponse:
    form = LabForm(request)
    asked, place = form.as_arguments, form.place
    as_of = end_of_day(form.given["as_of"]) if "as_of" in form.given else None
    when = {"as_of": as_of.isoformat()} if as_of else {}
    asked |= when
    found: dict[str, Any] = {}
    try:
        found["waking"] = wake_up(caller=console_caller(request), as_of=as_of, **place)
        if "query" in asked:
            reply = operate(request, "search", explain=True, **{"budget": SEARCH_TOKENS} | asked)
            found |= _explanation_context(reply)
            found |= {
                "search": reply,
                "prompt": operate(request, "recall", query=asked["query"], **place, **when),
            }
    except PalaceError as error:
        found["error"] = plain(str(error))
    return render_page(request, "lab", _("Recall lab"), form=form, **found)


def _explanation_context(reply: dict[str, Any]) -> dict[str, Any]:
    stages, dropped = reply["explain"]["stages"], reply["explain"]["dropped"]
    for each in dropped:
        each["reason"] = next(DROPS[start] for start in DROPS if each["reason"].startswith(start))
    for stage in stages:
        stage["asked"] = stage["detail"].get("questions") or stage["detail"].get("queries")
        stage["title"] = STAGES.get(stage["name"], stage["name"])
        stage["best"] = sorted(stage["candidates"], key=lambda each: -each["score"])[
            :CANDIDATES_SHOWN
        ]
    # The candidates that were dropped last came nearest to being shown.
    rows = [
        *reply["results"],
        *dropped[-DROPPED_SHOWN:],
        *(each for stage in stages for each in stage["best"]),
    ]
    drawers = Drawer.objects.with_places().in_bulk({row["id"] for row in rows}, field_name="uid")
    for row in rows:
        row["drawer"] = drawers.get(row["id"])
        row["signals"] = reply["explain"]["signals"].get(row["id"], {})
    return {
        "stages": stages,
        "milliseconds": sum(stage["milliseconds"] for stage in stages) or 1,
        "dropped": dropped[-DROPPED_SHOWN:][::-1],
        "all_dropped": len(dropped),
    }
