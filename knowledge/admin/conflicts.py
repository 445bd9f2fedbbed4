from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from knowledge.models import Conflict, Predicate
from memories.admin.base import ReadOnly
from memories.admin.forms import A_DATE
from memories.admin.steps import Step, WithSteps


class MarkPredicate(Step):
    name, title = "mark", _("Mark as single-valued")
    explanation = _("A second value that overlaps the first then waits as a conflict.")
    predicate = forms.CharField(label=_("Predicate"))

    def run(self) -> None:
        self.operate("set_predicate", single_valued=True, **self.answers)


class UnmarkPredicate(Step):
    name, title = "unmark", _("Allow several values")

    def run(self) -> None:
        for predicate in self.rows:
            self.operate("set_predicate", predicate=predicate.key, single_valued=False)


@admin.register(Predicate)
class PredicateAdmin(WithSteps, ReadOnly):
    add_step, steps = MarkPredicate, [UnmarkPredicate]
    list_display = ["key", "single_valued"]


class Settle(Step):
    name, title, is_final = "settle_conflict", _("Settle"), True
    template = "admin/knowledge/sides.html"
    keep = forms.ChoiceField(
        label=_("Which is right?"),
        choices=[
            ("succession", _("Each in its time: one followed the other")),
            ("standing", _("The standing fact")),
            ("challenger", _("The challenger")),
            ("both", _("Both, at once")),
        ],
    )
    at = forms.CharField(label=_("When it changed"), required=False, help_text=A_DATE)

    def run(self) -> None:
        for conflict in self.rows:
            if Conflict.objects.filter(pk=conflict.pk).exists():  # or another's verdict ended it
                self.operate(self.name, id=conflict.uid, **self.answers)


@admin.register(Conflict)
class ConflictAdmin(WithSteps, ReadOnly):
    steps = [Settle]
    fields = list_display = ["challenger", "standing", "created_at"]
    list_select_related = ["standing", "challenger"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Conflict]:
        return super().get_queryset(request).filter(state=Conflict.State.OPEN)
