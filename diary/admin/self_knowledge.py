"""The admin's pages for role agreements, hypotheses and predictions."""

from itertools import groupby
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Prefetch
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.functional import SimpleLazyObject
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from diary.admin.base import DrawerDetailAdmin, DrawerKindAdmin, evidence_links
from diary.models import Agreement, Hypothesis, Prediction
from diary.track_record import score_of
from memories.admin import corrections
from memories.admin.actions import ActionForm, CreateInWingForm
from memories.admin.base import render_links
from memories.admin.fields import MemoriesField, MultilineField, OneOfField
from memories.models import REAL_WORLD, Kind


class AddAgreement(CreateInWingForm):
    name, title = "record_agreement", _("Add a role agreement")
    explanation = _(
        "What you agree about an agent's role opens each of its sessions. It must cite your own "
        "words."
    )
    report = _("The agreement is saved.")
    field_order = ["text"]
    text = MultilineField(label=_("Text"))
    evidence = MemoriesField()


@admin.register(Agreement)
class AgreementAdmin(DrawerKindAdmin):
    kind, add_step = Kind.AGREEMENT, AddAgreement
    steps = [corrections.Correct, corrections.Archive, corrections.Confirm]
    list_display = ["__str__", "wing", "persona", "occurred_at", "status", "unreviewed"]
    list_filter = ["status", "wing"]
    fields = ["text", "rests_on", *list_display[1:], "memory"]


class AddHypothesis(AddAgreement):
    name, title = "record_hypothesis", _("Add a hypothesis")
    explanation = _(
        "A hypothesis is a guess about how an agent behaves. It is tested by predictions, and "
        "never recalled as a fact."
    )
    report = _("The hypothesis is saved.")
    context = forms.CharField(label=_("Where it applies"))
    basis = forms.CharField(label=_("Basis"), required=False)
    agent_version = forms.CharField(label=_("Agent version"))


class Predict(ActionForm):
    name, title, most_rows = "predict", _("Predict a case"), 1
    explanation = _("It tests the hypothesis, and cannot be changed afterwards.")
    report = _("The prediction is saved.")
    case = forms.CharField(label=_("What may happen, and on which occasion"))
    probability = forms.FloatField(label=_("Probability, from 0 to 1"))
    generic_probability = forms.FloatField(label=_("The same for a generic agent"), required=False)
    information = forms.CharField(label=_("What is known now"), required=False)

    suits = staticmethod(corrections.RevisionForm.suits)

    def run(self) -> None:
        self.operate(self.name, hypothesis=self.rows[0].drawer.uid, **self.answers)


@admin.register(Hypothesis)
class HypothesisAdmin(DrawerDetailAdmin):
    add_step, steps = AddHypothesis, [Predict, corrections.Refute, corrections.Archive]
    list_display = ["__str__", "agent_version", "wing", "status", "summary"]
    list_filter = ["agent_version", "drawer__status", "drawer__wing"]
    list_before_template = "admin/diary/versions.html"
    fields = [
        "verbatim",
        "context",
        "basis",
        "agent_version",
        "status",
        "evidence",
        "score",
        "counterexamples",
        "cases",
        "memory",
    ]

    def get_queryset(self, request: HttpRequest) -> Any:
        cases = Prefetch("predictions", Prediction.objects.for_showing().order_by("-pk"))
        return super().get_queryset(request).prefetch_related(cases)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return super().changelist_view(request, {"versions": SimpleLazyObject(_scores_by_version)})

    @admin.display(description=_("score"))
    def summary(self, hypothesis: Hypothesis) -> str:
        score = score_of(hypothesis.predictions.all())
        return render_to_string("admin/diary/score_line.html", {"score": score})

    @admin.display(description=_("score"))
    def score(self, hypothesis: Hypothesis) -> str:
        return render_to_string(
            "admin/diary/score.html", {"score": score_of(hypothesis.predictions.all())}
        )

    @admin.display(description=_("counterexamples"))
    def counterexamples(self, hypothesis: Hypothesis) -> str:
        return _prediction_links(
            each for each in hypothesis.predictions.all() if each.is_counterexample
        )

    @admin.display(description=_("other cases"))
    def cases(self, hypothesis: Hypothesis) -> str:
        return _prediction_links(
            each for each in hypothesis.predictions.all() if not each.is_counterexample
        )


class Assess(ActionForm):
    name, title, most_rows = "assess_prediction", _("Say what happened"), 1
    explanation = _(
        "It counts towards the agent's score. Cite your own words, or a tool's, from after the "
        "prediction."
    )
    report = _("The outcome is saved.")
    outcome = OneOfField(
        label=_("Did it come true?"),
        choices=[("true", _("Yes")), ("false", _("No")), ("null", _("Undecided"))],
    )
    evidence = MemoriesField()
    note = forms.CharField(label=_("What happened"), required=False)

    @staticmethod
    def suits(prediction: Prediction) -> bool:
        return prediction.outcome is None

    def run(self) -> None:
        self.operate(self.name, id=self.rows[0].drawer.uid, **self.answers)


@admin.register(Prediction)
class PredictionAdmin(DrawerDetailAdmin):
    steps = [Assess]
    list_display = [
        "__str__",
        "probability",
        "generic_probability",
        "standing",
        "hypothesis",
        "when",
    ]
    list_filter = ["hypothesis__agent_version", "drawer__wing"]
    fields = ["verbatim", "information", *list_display[1:], "assessments", "memory"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).for_showing()

    @admin.display(description=_("outcome"))
    def standing(self, prediction: Prediction) -> Any:
        return prediction.state.label

    @admin.display(description=_("assessments and their evidence"))
    def assessments(self, prediction: Prediction) -> str:
        drawers = [
            each.drawer for each in prediction.assessments.select_related("drawer").order_by("-pk")
        ]
        return render_links(
            (each, format_html("({}) {}", each.get_status_display(), evidence_links(each)))
            for each in drawers
        )


def _prediction_links(cases: Any) -> str:
    return render_links((each, f"{each.probability:.0%} · {each.state.label}") for each in cases)


def _scores_by_version() -> list[tuple[str, Any]]:
    real = Prediction.objects.filter(drawer__world=REAL_WORLD)
    cases = real.for_showing().order_by("hypothesis__agent_version")
    return [
        (version, score_of(own))
        for version, own in groupby(cases, lambda each: each.hypothesis.agent_version)
    ]
