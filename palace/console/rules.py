"""The rules page: the lasting statements that agents are told, and the owner's say over them."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.dateparse import parse_datetime
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from memories import limits
from memories.admin.actions import (
    ActionForm,
    operate,
    page_to_return_to,
    run_step,
    scope_arguments,
)
from memories.admin.corrections import NO_REASON
from memories.admin.fields import MultilineField, place_field
from memories.callers import console_caller
from memories.corrections.rules import find_statement
from memories.errors import NotFound
from memories.models import RuleChoice, Statement, Wing
from memories.models.drawers import NOTE_KINDS
from memories.sentences.classifier import SentenceKind
from palace.console.pages import ScopeForm, render_page

Holds = RuleChoice.Holds
HEADINGS = {
    SentenceKind.RULE: _("Rules"),
    SentenceKind.PREFERENCE: _("Preferences"),
    SentenceKind.FACT: _("About you"),
    SentenceKind.DECISION: _("Decisions"),
    SentenceKind.TODO: _("Still open"),
}
REPORTS: dict[str, Any] = {
    Holds.HERE: _("“%(text)s” now holds in %(wing)s only."),
    Holds.EVERYWHERE: _("“%(text)s” now holds in all wings."),
    Holds.NOWHERE: _("“%(text)s” is dropped. You can bring it back on the Rules page."),
}


class AddRule(ActionForm):
    name, title = "add_rule", _("Add a rule")
    explanation = _("Every session in the wing opens with it, and agents are told to follow it.")
    report = REPORTS[Holds.HERE]
    text = forms.CharField(
        label=_("The rule, in your words"),
        max_length=limits.RULE_CHARACTERS,
        widget=forms.TextInput({"placeholder": _("Never push to main.")}),
    )
    wing = place_field("wing")
    everywhere = forms.BooleanField(label=_("It holds in all wings"), required=False)

    def clean_everywhere(self) -> bool:
        wing = Wing.objects.named(self.cleaned_data.get("wing", ""))
        sharing, everywhere = wing and wing.sharing, self.cleaned_data["everywhere"]
        if everywhere and sharing == Wing.Sharing.PRIVATE:
            raise forms.ValidationError(_("Nothing leaves a private wing. Choose another wing."))
        return everywhere or sharing == Wing.Sharing.SHARED

    def run(self) -> HttpResponse:
        added = self.operate(self.name, **self.cleaned_data)
        self.report = REPORTS[added["holds"]] % added
        return redirect(reverse("console:rules", query={"wing": added["wing"]}))


class RuleForm(ActionForm):
    """An action on one statement. Unless it says otherwise, its name is where that will hold."""

    report = REPORTS[Holds.HERE]

    @property
    def listed(self) -> list[str]:
        return [_words_of(row) for row in self.rows]

    def run(self) -> None:
        rule = self.set_holds(self.name)
        self.report = REPORTS[rule["holds"]] % rule

    def set_holds(self, holds: str) -> dict[str, Any]:
        (row,) = self.rows
        return self.operate("set_rule", id=f"{row.drawer.uid}@{row.start}", holds=holds)


class KeepHere(RuleForm):
    name, title = Holds.HERE, _("Use only in its wing")
    explanation = _("Agents are told this in the wing where you said it, and in no other.")


class UseEverywhere(RuleForm):
    name, title = Holds.EVERYWHERE, _("Use in all wings")
    explanation = _("Agents are told this in every project.")


class Drop(RuleForm):
    name, title = Holds.NOWHERE, pgettext_lazy("rules", "Drop")
    explanation = _(
        "Agents are no longer told this. What you said stays stored, and you can bring it back."
    )


class EditRule(RuleForm):
    name, title, button = "edit", _("Edit"), _("Save")
    explanation = _(
        "Agents are told the new words instead. A conversation keeps what was said in it."
    )
    report = _("Agents are now told the new words.")
    text = MultilineField(label=_("The new words"), max_length=limits.RULE_CHARACTERS)

    def suggestions(self) -> dict[str, Any]:
        return {"text": _words_of(self.rows[0])}

    def clean_text(self) -> str:
        if self.cleaned_data["text"] == self.initial["text"]:
            raise forms.ValidationError(_("It says this already. Change the words."))
        return self.cleaned_data["text"]

    def run(self) -> None:
        (row,), text = self.rows, self.cleaned_data["text"]
        drawer, sharing = row.drawer, row.drawer.wing.sharing
        if drawer.kind in NOTE_KINDS and _words_of(row) == drawer.text:
            self.operate("correct", id=drawer.uid, text=text, reason=NO_REASON)
            return
        is_general = sharing == Wing.Sharing.SHARED or (
            row.everywhere and sharing != Wing.Sharing.PRIVATE
        )
        self.set_holds(Holds.NOWHERE)
        note = self.operate("add_drawer", text=text, **scope_arguments(drawer))
        self.operate(
            "set_rule", id=note["id"], holds=Holds.EVERYWHERE if is_general else Holds.HERE
        )


STEPS: dict[str, type[RuleForm]] = {
    step.name: step for step in (EditRule, KeepHere, UseEverywhere, Drop)
}


def rules(request: HttpRequest) -> HttpResponse:
    form = ScopeForm(request)
    standing = list_rules(request, **form.place)
    return render_page(
        request,
        "rules",
        _("Rules"),
        form=form,
        groups=[
            (heading, of_kind)
            for kind, heading in HEADINGS.items()
            if (of_kind := [each for each in standing if each["kind"] == kind])
        ],
        dropped=list_rules(request, dropped=True, **form.place),
    )


def add_rule(request: HttpRequest) -> HttpResponse:
    return run_step(AddRule(request, []), page_to_return_to(request) or reverse("console:rules"))


def change_rule(request: HttpRequest, id: str, action: str) -> HttpResponse:
    if action not in STEPS:
        raise Http404
    back = page_to_return_to(request) or reverse("console:rules")
    try:
        statement = find_statement(console_caller(request), id)
    except NotFound:
        messages.error(request, _("That was changed or erased since you opened the page."))
        return redirect(back)
    return run_step(STEPS[action](request, [statement]), back)


def list_rules(request: HttpRequest, **asked: Any) -> list[dict[str, Any]]:
    """List statements for console/parts/rule_buttons.html, each with the actions that suit it."""
    found = operate(request, "list_rules", **asked)["results"]
    sharing = dict(Wing.objects.values_list("name", "sharing"))
    barred: dict[str, str] = {
        Wing.Sharing.PRIVATE: Holds.EVERYWHERE,
        Wing.Sharing.SHARED: Holds.HERE,
    }
    for rule in found:
        unsuited = {rule["holds"], barred.get(sharing[rule["wing"]])}
        unsuited |= {EditRule.name} if rule["holds"] == Holds.NOWHERE else set()
        rule["steps"] = [step for name, step in STEPS.items() if name not in unsuited]
        rule["occurred_at"] = parse_datetime(rule["occurred_at"] or "")
    return found


def _words_of(statement: Statement) -> str:
    return statement.drawer.text[statement.start : statement.end]
