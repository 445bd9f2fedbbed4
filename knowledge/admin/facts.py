"""The admin's pages for facts, and for conflicts between them."""

from datetime import datetime, time
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import F, Max, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.dateparse import parse_date
from django.utils.functional import SimpleLazyObject
from django.utils.translation import gettext_lazy as _
from unfold.contrib.filters.admin import TextFilter

from knowledge.models import Conflict, Entity, Fact, predicate_key
from knowledge.queries import recallable_facts
from memories.admin import corrections
from memories.admin.actions import (
    MATTER,
    ActionForm,
    ActionFormAdmin,
    CreateInWingForm,
    operate,
    scope_arguments,
)
from memories.admin.base import ReadOnlyAdmin, ValuesFilter, admin_url_of, end_of_day
from memories.admin.fields import DayField, MemoriesField, NameField, OneOfField
from memories.admin.wording import plain
from memories.callers import console_caller
from memories.db import audit
from memories.drawers.store import revise, write_revisions
from memories.errors import InvalidInput
from memories.models import HOLDING, REAL_WORLD, Drawer, Wing
from memories.scope import Scope, Tense
from memories.text.dates import parse_moment

MARKS = ("pinned", "confirmed", "importance")


class AddFact(CreateInWingForm):
    name, title = "add_fact", _("Add a fact")
    explanation = _(
        "A fact is a short statement, such as “Tom works at Acme”, with the time in which it holds."
    )
    report: Any = _("The fact is saved.")
    subject = NameField("entity", label=_("Who or what"), help_text=_("Such as “Tom”."))
    predicate = NameField("relation", label=_("Relation"), help_text=_("Such as “works at”."))
    object = NameField("entity", label=_("Value"), help_text=_("Such as “Acme”."))
    valid_from = DayField(label=_("True from"))
    valid_to = DayField(label=_("No longer true from"))
    evidence = MemoriesField(required=False)
    field_order = ["subject", "predicate", "object", "wing", "valid_from", "valid_to", "evidence"]
    folded = ["evidence", "world", "persona"]

    def run(self) -> None:
        answers = self.answers
        if not answers.keys() & {"valid_from", "valid_to"} and (start := self._last_end()):
            answers["valid_from"] = start.isoformat()
            self.report = _(
                "It holds from %s, when the value before it ended. You can change its dates."
            ) % _format_moment(start)
        _warn_of_conflicts(self.request, self.operate(self.name, **answers))

    def _last_end(self) -> datetime | None:
        """Return when the subject's last value ended, unless one of its values still holds."""
        asked = self.cleaned_data
        named = Entity.objects.called(asked["subject"]).filter(
            wing=Wing.objects.named(asked["wing"]),
            world__iexact=asked["world"] or REAL_WORLD,
            persona__iexact=asked["persona"],
        )
        values = Drawer.objects.filter(
            fact__subject__in=named,
            fact__predicate_key=predicate_key(asked["predicate"]),
            status__in=HOLDING,
        )
        if values.exclude(valid_to__lte=timezone.now()).exists():
            return None
        return values.aggregate(last=Max("valid_to"))["last"]


def _warn_of_conflicts(request: HttpRequest, added: dict[str, Any]) -> None:
    if added["conflicts"]:
        messages.warning(request, _("It waits in Review, as another value holds at the same time."))


def _ended_by(drawers: list[Drawer]) -> list[Drawer]:
    """Return the values that ended because these facts took their place."""
    return list(Drawer.objects.filter(superseded_by__in=drawers, status__in=HOLDING))


def _before_it_was_replaced(drawer: Drawer) -> Any:
    return drawer.history.filter(superseded_by=None).order_by("revision").last()


def _hand_on(old: Drawer, new: Drawer, reason: str) -> None:
    """Give a fact that was stored again its marks, and its links to the values on each side."""
    marks = {name: kept for name in MARKS if (kept := getattr(old, name))}
    if old.superseded_by and new.valid_to:
        # Its history needs a revision without the successor, to go back to if that is mistaken.
        own_end = getattr(_before_it_was_replaced(old), "valid_to", None)
        is_later = own_end and own_end > new.valid_to
        write_revisions([new.pk], reason, **marks, valid_to=own_end if is_later else None)
        revise([new.pk], reason=reason, valid_to=new.valid_to, superseded_by=old.superseded_by)
    elif any(getattr(new, name) != kept for name, kept in marks.items()):
        revise([new.pk], reason=reason, **marks)
    ended = [each.pk for each in _ended_by([old])]
    revise(ended, reason=reason, valid_to=new.valid_from, superseded_by=new)


class ChangeDates(ActionForm):
    name, title, most_rows = "change_dates", _("Change its dates"), 1
    explanation = _(
        "It is stored again with the dates that you give, and the old entry is taken back."
    )
    report = _("The fact has its new dates.")
    template = corrections.RevisionForm.template
    valid_from = DayField(label=_("True from"))
    valid_to = DayField(label=_("No longer true from"))

    suits = staticmethod(corrections.RevisionForm.suits)

    def __init__(self, request: HttpRequest, rows: list[Fact]) -> None:
        super().__init__(request, rows)
        self.ended = _ended_by([rows[0].drawer])
        if self.ended:
            self.fields["valid_from"].required = True
            self.fields["valid_from"].help_text = _("The value that it replaced ends then.")

    def suggestions(self) -> dict[str, Any]:
        stored = {name: getattr(self.rows[0].drawer, name) for name in self.fields}
        return {name: moment and timezone.localdate(moment) for name, moment in stored.items()}

    def details(self) -> dict[str, Any]:
        return corrections.dependants_of(self.rows)

    def clean_valid_from(self) -> datetime | None:
        start = self._moment("valid_from")
        if start and any(each.valid_from and each.valid_from >= start for each in self.ended):
            raise forms.ValidationError(_("It must begin after the value that it replaced began."))
        return start

    def clean_valid_to(self) -> datetime | None:
        return self._moment("valid_to")

    def _moment(self, name: str) -> datetime | None:
        """The form shows only days, so a date that was left alone is taken from the drawer."""
        if name not in self.changed_data:
            return getattr(self.rows[0].drawer, name)
        day = self.cleaned_data[name]
        return day and timezone.make_aware(datetime.combine(day, time.min))

    def run(self) -> HttpResponse | None:
        (fact,) = self.rows
        if not self.changed_data:
            self.add_error("valid_from", _("These are its dates already."))
            return None
        drawer, reason = fact.drawer, "Its dates were wrong"
        cited = drawer.evidence.in_force().filter(cited__status__in=HOLDING)
        evidence = list(cited.values_list("cited__uid", flat=True))
        self.operate("retract", id=drawer.uid, reason=reason)
        added = self.operate(
            "add_fact",
            subject=fact.subject.name,
            predicate=fact.predicate,
            object=fact.object.name,
            origin=drawer.origin,
            evidence=evidence,
            confidence=fact.confidence,
            **scope_arguments(drawer),
            **{name: moment.isoformat() for name, moment in self.answers.items()},
        )
        new = Drawer.objects.get(uid=added["id"])
        with audit.recording("supersede_fact", console_caller(self.request), even_if_idle=False):
            _hand_on(drawer, new, reason)
        _warn_of_conflicts(self.request, self.operate("get_fact", id=new.uid))
        return redirect(admin_url_of(new.fact))


class Refute(corrections.Refute):
    """Withdraws facts, and lets the values that they had ended hold again."""

    reopen = forms.BooleanField(
        label=_("Let the value that it replaced hold again"), required=False, initial=True
    )

    def __init__(self, request: HttpRequest, rows: list[Fact]) -> None:
        super().__init__(request, rows)
        latest = [fact.drawer for fact in rows if not fact.drawer.valid_to]
        self.ended = _ended_by(latest)
        if not self.ended:
            del self.fields["reopen"]

    def run(self) -> None:
        answers = self.answers
        reopened = self.ended if answers.pop("reopen", False) else []
        self.revise(**answers)
        for drawer in reopened:
            if before := _before_it_was_replaced(drawer):
                self.operate(
                    "roll_back",
                    id=drawer.uid,
                    to_revision=before.revision,
                    reason=answers["reason"],
                )


class Invalidate(ActionForm):
    name, title, group = "invalidate_fact", _("It stopped being true"), MATTER
    button = _("End the fact")
    explanation = _("It gets an end date, and is recalled only for the time before that.")
    report = _("The fact has ended.")
    at = DayField(label=_("When, if not now"))
    reason = forms.CharField(label=_("Reason"), required=False)
    folded = ["reason"]

    @staticmethod
    def suits(row: Any) -> bool:
        end = row.drawer.valid_to
        return row.drawer.status in HOLDING and not (end and end <= timezone.now())

    def run(self) -> None:
        for fact in self.rows:
            self.operate(self.name, id=fact.drawer.uid, **self.answers)


class ChangeValue(Invalidate):
    name, title, most_rows = "supersede_fact", _("It has changed"), 1
    button, report = _("Save the new value"), _("The new value holds, and the old one has ended.")
    explanation = _("This fact ends, and the new one starts at the same moment.")
    object = NameField("entity", label=_("New value"))
    field_order = ["object"]

    suits = staticmethod(corrections.RevisionForm.suits)

    def clean_object(self) -> str:
        named = Entity.objects.called(self.cleaned_data["object"])
        if named.filter(pk=self.rows[0].object_id).exists():
            raise forms.ValidationError(_("It says this already. Change the words."))
        return self.cleaned_data["object"]

    def run(self) -> None:
        (fact,) = self.rows
        parts = {
            "subject": fact.subject.name,
            "predicate": fact.predicate,
            "old_object": fact.object.name,
        }
        self.operate(self.name, **parts, **scope_arguments(fact.drawer), **self.answers)


class AsOfFilter(TextFilter):
    title, parameter_name = _("holding on this date"), "as_of"

    def choices(self, changelist: Any) -> Any:
        for choice in super().choices(changelist):
            choice["form"].fields[self.parameter_name].widget.input_type = "date"
            yield choice

    def queryset(self, request: HttpRequest, facts: QuerySet[Fact]) -> QuerySet[Fact]:
        if not self.value():
            return facts
        try:
            as_of = parse_moment(self.value())
        except InvalidInput as error:
            messages.error(request, plain(str(error)))
            return facts.none()
        if day := parse_date(self.value()):  # a day means its end, as on the graph
            as_of = end_of_day(day)
        everywhere = Scope(
            wing_ids=tuple(Wing.objects.values_list("pk", flat=True)),
            at=as_of,
            tense=Tense.PAST,
            world=request.GET.get("drawer__world", REAL_WORLD),
            persona=request.GET.get("drawer__persona", ""),
        )
        return facts & recallable_facts(everywhere)


class RelationFilter(admin.SimpleListFilter):
    title, parameter_name = _("relation"), "relation"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        keys = Fact.objects.order_by("predicate_key").values_list("predicate_key", flat=True)
        return [(key, key.replace("_", " ")) for key in keys.distinct()]

    def queryset(self, request: HttpRequest, facts: QuerySet[Fact]) -> QuerySet[Fact]:
        return facts.filter(predicate_key=self.value()) if self.value() else facts


class FactValuesFilter(ValuesFilter):
    """Offers only the values that facts have. Django's own filter would scan every drawer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        path = self.field_path
        self.lookup_choices = Fact.objects.values_list(path, flat=True).distinct().order_by(path)


@admin.register(Fact)
class FactAdmin(ActionFormAdmin, ReadOnlyAdmin):
    """Facts are listed by their start, so that searching for an entity shows its timeline."""

    add_step = AddFact
    steps = [
        Refute,
        ChangeValue,
        Invalidate,
        corrections.Archive,
        corrections.Erase,
        ChangeDates,
        corrections.Restore,
        corrections.Confirm,
        *corrections.REVIEW_STEPS,
    ]
    fields = ["subject", "relation", "object", "since", "until", "confidence", "status", "memory"]
    list_display = ["subject", "relation", "object", "since", "until", "status", "wing"]
    list_display_links = ["relation"]
    list_filter = [
        AsOfFilter,
        "drawer__status",
        RelationFilter,
        "drawer__wing",
        ("drawer__world", FactValuesFilter),
        ("drawer__persona", FactValuesFilter),
    ]
    list_filter_submit = True
    list_select_related = ["subject", "object", "drawer__wing"]
    list_before_template = "admin/knowledge/fact_statistics.html"
    search_fields = ["drawer__text"]
    show_full_result_count = False
    ordering = [F("drawer__valid_from").asc(nulls_first=True), "pk"]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        statistics = SimpleLazyObject(lambda: operate(request, "fact_statistics"))
        return super().changelist_view(request, {"statistics": statistics})

    def get_search_results(self, request: HttpRequest, facts: QuerySet[Fact], term: str) -> Any:
        named = Entity.objects.known_as(term) if term else None
        if not named:
            return super().get_search_results(request, facts, term)
        return facts.filter(Q(subject__in=named) | Q(object__in=named)), False

    @admin.display(description=_("relation"), ordering="predicate")
    def relation(self, fact: Fact) -> str:
        return fact.predicate.replace("_", " ")

    @admin.display(description=_("since"), ordering="drawer__valid_from")
    def since(self, fact: Fact) -> Any:
        return _format_moment(fact.drawer.valid_from)

    @admin.display(description=_("until"), ordering="drawer__valid_to")
    def until(self, fact: Fact) -> Any:
        return _format_moment(fact.drawer.valid_to or fact.drawer.held_until)

    @admin.display(description=_("status"))
    def status(self, fact: Fact) -> str:
        return fact.drawer.get_status_display()

    @admin.display(description=_("wing"))
    def wing(self, fact: Fact) -> str:
        return fact.drawer.wing.name


def _format_moment(moment: datetime | None) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M}".removesuffix(" 00:00") if moment else "-"


class Settle(ActionForm):
    name, title, is_final = "settle_conflict", _("Choose which is right"), True
    button = _("Save my choice")
    explanation = _("Agents recall what you choose. A fact that is not right is marked as wrong.")
    report = _("The conflict is settled as you chose.")
    template = "admin/knowledge/sides.html"
    keep = OneOfField(
        label=_("Which is right?"),
        initial="succession",
        choices=[
            ("succession", _("Each in its time: one followed the other")),
            ("standing", _("Only the one that was stored first")),
            ("challenger", _("Only the one that was said later")),
            ("both", _("Both, at once")),
        ],
    )
    at = DayField(label=_("When it changed"))

    def run(self) -> None:
        for conflict in self.rows:
            # Settling an earlier conflict in the selection may have ended this one.
            if Conflict.objects.filter(pk=conflict.pk).exists():
                self.operate(self.name, id=conflict.uid, **self.answers)


@admin.register(Conflict)
class ConflictAdmin(ActionFormAdmin, ReadOnlyAdmin):
    steps = [Settle]
    fields = list_display = ["challenger", "standing", "created_at"]
    list_select_related = ["standing", "challenger"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Conflict]:
        return super().get_queryset(request).filter(state=Conflict.State.OPEN)
