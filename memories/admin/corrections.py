"""The console's actions for a memory that is wrong, out of date, unwanted or up for review."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from memories.admin.actions import MATTER, RARE, USUAL, ActionForm, drawer_of
from memories.admin.fields import MemoriesField
from memories.drawers.store import descendants
from memories.models import HOLDING, Doubt, Drawer, Evidence, Kind, Status

DEPENDANTS_SHOWN = 5
NO_REASON = "Changed in the console"


def dependants_of(rows: Sequence[Any]) -> dict[str, Any]:
    """Count and list the memories in use that were derived from these."""
    derived = descendants([row.pk for row in rows], Evidence.objects.in_force())
    at_stake = Drawer.objects.filter(pk__in=derived, status=Status.ACTIVE).order_by("pk")
    return {"count": at_stake.count(), "first": at_stake[:DEPENDANTS_SHOWN]}


class RevisionForm(ActionForm):
    """An action that runs an operation on the first drawer, with the others in `also`."""

    operation = ""  # by default, the action's name
    template, folded = "admin/memories/dependants.html", ["reason"]
    reason = forms.CharField(
        label=_("Reason"), required=False, help_text=_("It is kept in the memory's history.")
    )

    @staticmethod
    def suits(row: Any) -> bool:
        return drawer_of(row).status in HOLDING

    def clean_reason(self) -> str:
        return self.cleaned_data["reason"] or NO_REASON

    def details(self) -> dict[str, Any]:
        return dependants_of(self.rows)

    def run(self) -> HttpResponse | None:
        self.revise(**self.answers)
        return None

    def revise(self, **answers: object) -> None:
        first, *others = (drawer_of(row).uid for row in self.rows)
        answers |= {"also": others} if others else {}
        reply = self.operate(self.operation or self.name, id=first, **answers)
        if similar := [drawer["id"] for drawer in reply.get("similar", ())]:
            warning = ngettext(
                "%d similar memory is still in use. Check it for the same mistake.",
                "%d similar memories are still in use. Check them for the same mistake.",
                len(similar),
            )
            link = f"{reverse('admin:memories_drawer_changelist')}?uid__in={','.join(similar)}"
            text = format_html(
                '<a class="underline" href="{}">{}</a>', link, warning % len(similar)
            )
            messages.warning(self.request, text)


class Refute(RevisionForm):
    name, title, group = "refute", _("It is wrong"), MATTER
    button = _("Mark it as wrong")
    explanation = _("It was never true. Agents stop recalling it, and you can bring it back.")
    report = _("It is marked as wrong, and agents no longer recall it.")


class Correct(RevisionForm):
    name, title, group = "correct", _("It is wrong"), MATTER
    button = _("Save the correction")
    explanation = _("Give the right words, and agents recall those instead.")
    report = _("Agents now recall the new words. The old ones are in its history.")
    text = forms.CharField(
        label=_("The right words"), widget=forms.Textarea({"rows": 6}), strip=False, required=False
    )
    has_no_truth = forms.BooleanField(
        label=_("None of it is right. Just stop recalling it"), required=False
    )
    field_order = ["text", "has_no_truth"]

    def __init__(self, request: HttpRequest, rows: Sequence[Any]) -> None:
        super().__init__(request, rows)
        if len(rows) > 1:
            self.fields["text"].help_text = _("These words replace all the memories listed above.")

    @staticmethod
    def suits(row: Any) -> bool:
        return row.status in HOLDING and row.kind != Kind.FACT  # a fact has actions of its own

    def suggestions(self) -> dict[str, Any]:
        return {"text": self.rows[0].text}

    def clean_text(self) -> str:
        """Undo the browser's CRLF line ends, unless the drawer's own text has them."""
        text = self.cleaned_data["text"]
        return text if "\r\n" in self.rows[0].text else text.replace("\r\n", "\n")

    def run(self) -> None:
        answers = self.answers
        if answers.pop("has_no_truth"):
            answers.pop("text", None)
            self.operation, self.report = Refute.name, Refute.report
        self.revise(**answers)


class Reword(Correct):
    """The same as `Correct`, where nothing has been called wrong."""

    name, title, operation = "reword", _("Edit"), "correct"
    group = RARE


class Supersede(RevisionForm):
    name, title, group = "supersede", _("It is out of date"), MATTER
    button = _("Replace it")
    explanation = _("Say what holds now. The old words are kept for questions about the past.")
    report = _("Agents now recall the newer memory in its place.")
    by = MemoriesField(label=_("What holds now"), is_single=True)

    suits = staticmethod(Correct.suits)

    def run(self) -> None:
        self.revise(**self.answers | {"by": self.cleaned_data["by"][0]})


class Archive(RevisionForm):
    name, title, group = "archive", _("Forget it"), MATTER
    explanation = _("Agents stop recalling it. It stays stored, and you can bring it back.")
    report = _("Agents no longer recall it. To bring it back, filter Memories by “Forgotten”.")


class Confirm(RevisionForm):
    name, title, template, group = "confirm", _("Vouch for it"), "", RARE
    explanation = _("Agents are told that you confirmed it, whoever said it first.")
    report = _("It is marked as confirmed by you.")


class Restore(RevisionForm):
    name, title, template = "restore", _("Bring back"), ""
    explanation = _("Agents recall it again, and any correction that took its place is taken back.")
    report = _("It is in use again.")

    @staticmethod
    def suits(row: Any) -> bool:
        return drawer_of(row).status not in HOLDING


class RollBack(RevisionForm):
    name, title, template = "roll_back", _("Roll back"), "admin/memories/earlier.html"
    explanation = _("The memory becomes what it was then. Its history keeps both versions.")
    report = _("It is as it was at that revision.")

    def __init__(self, request: HttpRequest, rows: Sequence[Any], *, earlier: Any) -> None:
        super().__init__(request, rows)
        self.earlier = earlier

    def run(self) -> None:
        self.revise(to_revision=self.earlier.revision, **self.answers)


class KeepChange(RevisionForm):
    name, title, operation, template = "keep_change", _("Keep the change"), "accept", ""
    explanation = _("What the agent changed stays as it is, with your approval.")
    report = _("The agent's change stays.")

    @staticmethod
    def suits(row: Any) -> bool:
        return drawer_of(row).unreviewed


class UndoChange(KeepChange):
    name, title, operation = "undo_change", _("Undo the change"), "reject"
    explanation = _("The memory goes back to what it was before the agent changed it.")
    report = _("The agent's change is undone.")


def _doubt_about(row: Any) -> str:
    drawer = drawer_of(row)
    return drawer.doubt if drawer.status == Status.NEEDS_REVIEW and not drawer.unreviewed else ""


class StillHolds(KeepChange):
    name, title = "accept", _("It still holds")
    explanation = _("Agents recall it again as it is, confirmed by you.")
    report = Restore.report

    @staticmethod
    def suits(row: Any) -> bool:
        return _doubt_about(row) not in ("", Doubt.REPEATS)


class NoLongerHolds(StillHolds):
    name, title, operation = "reject", _("It no longer holds"), "reject"
    explanation = _("It is taken back, and agents are not told it again.")
    report = _("It is taken back.")


class UseNewWords(KeepChange):
    name, title = "use_new_words", _("Use the new words")
    explanation = _("Agents recall the new words, and no longer your earlier correction.")
    report = _("The new words have replaced your correction.")

    @staticmethod
    def suits(row: Any) -> bool:
        return _doubt_about(row) == Doubt.REPEATS


class KeepCorrection(UseNewWords):
    name, title, operation = "keep_correction", _("Keep my correction"), "reject"
    explanation = _("Your correction stays in use, and none of the new words are recalled.")
    report = _("Your correction stays, and the new words are taken back.")


REVIEW_STEPS = [KeepChange, UndoChange, StillHolds, NoLongerHolds, UseNewWords, KeepCorrection]


class Erase(ActionForm):
    name, title, group = "erase", _("Erase for good"), MATTER
    explanation = _(
        "It is deleted with its history and all that was derived from it. This cannot be undone."
    )
    report: Any = _("It is erased.")
    is_final = is_dangerous = True
    template = "admin/memories/erasure.html"
    most_rows = 100

    def details(self) -> list[dict[str, Any]]:
        return [self._operate_on(row, "preview_{}_erasure") for row in self.rows]

    def run(self) -> None:
        erased = originals = 0
        for row in self.rows:
            # An earlier row's erasure may have taken this row too.
            if type(row)._default_manager.filter(pk=row.pk).exists():
                counts = self._operate_on(row, "erase_{}")
                erased += counts["drawers"] + counts["derived"]
                originals += counts["originals"]
        self.report = _("Memories erased for good: %d.") % erased
        if originals:
            messages.info(self.request, _("Palace's copies of files deleted: %d.") % originals)

    def _operate_on(self, row: Any, operation: str) -> dict[str, Any]:
        row = drawer_of(row)
        kind = row._meta.concrete_model._meta.model_name
        target = {"wing": row.name} if kind == "wing" else {"id": row.uid}
        return self.operate(operation.format(kind), **target)


class EraseWhole(Erase):
    """Erases a source or a wing."""

    group = USUAL
