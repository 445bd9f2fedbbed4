"""The pages for the diary, topics, volumes, and what agents believe about themselves."""

from typing import Any

from django.db.models import Max, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from diary import scoring, track_record, volumes
from diary.models import Form, Hypothesis, Prediction, Volume
from knowledge.families import curate
from knowledge.models import Family
from memories.admin.base import steps_for
from memories.callers import COMMAND_LINE
from memories.errors import NotFound
from memories.models import HOLDING, Drawer, Kind, Status
from palace.console.pages import PAGE_SIZE, FilterForm, paginate, render_page

PLOT_SIZE = 200  # the side of the calibration plot, in SVG units


def diary(request: HttpRequest) -> HttpResponse:
    form = FilterForm(request)
    written = Q(kind=Kind.DIARY) | Q(kind=Kind.NARRATIVE, narrative__form__in=[Form.DAY, Form.SELF])
    entries = Drawer.objects.with_places().filter(
        written, kind__in=[Kind.DIARY, Kind.NARRATIVE], status=Status.ACTIVE, **form.given
    )
    return render_page(
        request,
        "diary",
        _("Diary"),
        form=form,
        rows=paginate(request, entries.order_by("-occurred_at", "-pk")),
    )


def topics(request: HttpRequest) -> HttpResponse:
    form = FilterForm(request)
    families = Family.objects.filter(merged_into=None, state__in=curate.SHOWN_STATES, **form.given)
    largest = (
        families.filter(titled_size__gt=0)
        .select_related("wing")
        .defer("centre")
        .order_by("-state", "-titled_size", "pk")
    )
    return render_page(
        request, "topics", _("Topics"), form=form, rows=paginate(request, largest, 3 * PAGE_SIZE)
    )


def topic(request: HttpRequest, id: str) -> HttpResponse:
    if not (named := Family.objects.filter(uid=id).select_related("merged_into").first()):
        raise Http404
    family = named.merged_into or named
    members = curate.members_of(family).with_places().order_by("occurred_at", "pk")
    return render_page(
        request,
        "topic",
        family.title,
        rows=paginate(request, members, 2 * PAGE_SIZE),
        **_summary_context(family),
    )


def volume_list(request: HttpRequest) -> HttpResponse:
    form = FilterForm(request)
    shown = Volume.objects.filter(state__in=curate.SHOWN_STATES, **form.given).select_related(
        "wing"
    )
    return render_page(
        request, "volumes", _("Volumes"), form=form, rows=paginate(request, shown.order_by("-pk"))
    )


def volume(request: HttpRequest, id: str) -> HttpResponse:
    try:
        found = volumes.read_volume(caller=COMMAND_LINE, id=id)
    except NotFound:
        raise Http404 from None
    return render_page(
        request,
        "volume",
        found.volume.title,
        chapters=found.chapters,
        **_summary_context(found.volume),
    )


def self_knowledge(request: HttpRequest) -> HttpResponse:
    versions = list(
        Hypothesis.objects.values_list("agent_version", flat=True)
        .annotate(last=Max("pk"))
        .order_by("-last")
    )
    version = request.GET.get("version", "")
    version = version if version in versions else next(iter(versions), "")
    cases = list(
        Prediction.objects.filter(hypothesis__agent_version=version).for_showing().order_by("-pk")
    )
    held = Hypothesis.objects.filter(agent_version=version, drawer__status__in=HOLDING)
    score = track_record.score_of(cases)
    generic = [
        scoring.Case(each.generic_probability, None, each.outcome)
        for each in cases
        if each.outcome is not None and each.generic_probability is not None
    ]
    return render_page(
        request,
        "self_knowledge",
        _("Self-knowledge"),
        agreements=Drawer.objects.filter(kind=Kind.AGREEMENT, status=Status.ACTIVE).with_places()[
            :100
        ],
        versions=versions,
        version=version,
        score=score,
        enough=scoring.ENOUGH_CASES,
        curves={
            "own": _calibration_points(score),
            "generic": _calibration_points(scoring.score(generic)),
        },
        records=track_record.records_of(held.select_related("drawer").order_by("-pk")[:100], cases),
    )


def _summary_context(row: Family | Volume) -> dict[str, Any]:
    prose = Drawer.objects.filter(narrative__subject=row.uid, status__in=HOLDING).with_places()
    return {"row": row, "prose": prose.first(), **steps_for(row)}


def _calibration_points(score: scoring.Score) -> list[dict[str, Any]]:
    return [
        {
            "x": round(PLOT_SIZE * each.mean_probability),
            "y": round(PLOT_SIZE * (1 - each.share_true)),
            "r": min(3 + each.cases // 3, 9),
            "bin": each,
        }
        for each in score.calibration
    ]
