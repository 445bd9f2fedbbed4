"""The admin's pages for diary entries, checkpoints and commitments."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from diary.admin.base import DrawerDetailAdmin, DrawerKindAdmin
from diary.models import Checkpoint, Commitment, Entry
from memories.admin import corrections
from memories.admin.actions import ActionForm, CreateInWingForm, scope_arguments
from memories.admin.base import render_links
from memories.admin.fields import LinesField, MemoriesField, MultilineField, NameField, OneOfField
from memories.models import HOLDING, Drawer, Kind
from memories.models.drawers import CLOSED, OPEN

COMMITMENT_STATES = {OPEN: _("Open"), "kept": _("Kept"), "dropped": _("Dropped")}


class WriteEntry(ActionForm):
    name, title = "write_diary", _("Add a diary entry")
    explanation = _("It goes into that agent's diary, which the agent can read back.")
    report = _("The diary entry is saved.")
    agent = NameField("agent", label=_("Agent"))
    topic = forms.CharField(label=_("Topic"), required=False)
    text = MultilineField(label=_("Entry"))

    def run(self) -> None:
        self.operate(self.name, **self.answers)


@admin.register(Entry)
class EntryAdmin(DrawerDetailAdmin):
    add_step, steps = WriteEntry, [corrections.Archive]
    list_display = ["__str__", "agent", "topic", "when", "status"]
    list_filter = ["agent", "drawer__occurred_at", "drawer__status"]
    fields = ["verbatim", "agent", "topic", "when", "status", "memory"]

    @admin.display(description=_("topic"))
    def topic(self, entry: Entry) -> str:
        return entry.drawer.room.name


class WriteCheckpoint(CreateInWingForm):
    name, title = "write_checkpoint", _("Add a checkpoint")
    explanation = _(
        "A checkpoint says where a piece of work stands. It opens each session in its wing until "
        "the work is finished."
    )
    report = _("The checkpoint is saved.")
    folded = ["goals", "progress", "unverified", "commitments", "world", "persona"]
    work = forms.CharField(label=_("Piece of work"), required=False)
    pick_up = MultilineField(label=_("Where to pick up"), required=False)
    goals = LinesField(label=_("Goals"))
    progress = LinesField(label=_("Confirmed progress"))
    unverified = LinesField(label=_("Not yet verified"))
    blockers = LinesField(label=_("Blockers"))
    commitments = LinesField(label=_("Commitments"))


class Finish(ActionForm):
    name, title = "finish", _("Mark the work as finished")
    explanation = _("It then no longer opens the agent's sessions.")
    report = _("The work is marked as finished.")

    @staticmethod
    def suits(checkpoint: Checkpoint) -> bool:
        return not checkpoint.finished and checkpoint.drawer.status in HOLDING

    def run(self) -> None:
        for each in self.rows:
            self.operate(
                "write_checkpoint", work=each.work, finished=True, **scope_arguments(each.drawer)
            )


@admin.register(Checkpoint)
class CheckpointAdmin(DrawerDetailAdmin):
    add_step, steps = WriteCheckpoint, [Finish, corrections.Archive]
    list_display = ["work", "wing", "when", "finished", "status"]
    list_filter = ["drawer__status", "finished", "drawer__wing"]
    fields = ["verbatim", *list_display, "evidence", "memory"]


class AddCommitment(CreateInWingForm):
    name, title = "add_drawer", _("Add a commitment")
    explanation = _("Agents are told that it is still open, until you say how it ended.")
    report = _("The commitment is saved.")
    field_order = ["text"]
    text = MultilineField(label=_("What was promised"))

    def run(self) -> None:
        self.operate(self.name, kind=Kind.COMMITMENT, **self.answers)


class Close(ActionForm):
    name, title = "close_commitment", _("Say how it ended")
    explanation = _("Agents are no longer told that it is open, and its reminders are cancelled.")
    report, folded = _("The commitment is closed."), ["evidence"]
    outcome = OneOfField(
        label=_("Outcome"), choices=[(each, COMMITMENT_STATES[each]) for each in CLOSED]
    )
    note = forms.CharField(label=_("What happened"), required=False)
    evidence = MemoriesField(required=False)

    @staticmethod
    def suits(commitment: Drawer) -> bool:
        return commitment.commitment_state == OPEN

    def run(self) -> None:
        for commitment in self.rows:
            self.operate(self.name, id=commitment.uid, **self.answers)


class CommitmentStateFilter(admin.SimpleListFilter):
    title, parameter_name = _("state"), "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return list(COMMITMENT_STATES.items())

    def queryset(self, request: HttpRequest, commitments: Any) -> Any:
        return commitments.filter(commitment_state=self.value()) if self.value() else commitments


@admin.register(Commitment)
class CommitmentAdmin(DrawerKindAdmin):
    kind, add_step, steps = Kind.COMMITMENT, AddCommitment, [Close, corrections.Archive]
    list_display = ["__str__", "state", "origin", "wing", "occurred_at", "status"]
    list_filter = [CommitmentStateFilter, "status", "wing"]
    fields = ["text", *list_display[1:], "outcomes", "rests_on", "memory"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).commitments()

    @admin.display(description=_("state"))
    def state(self, commitment: Drawer) -> Any:
        return COMMITMENT_STATES[commitment.commitment_state]

    @admin.display(description=_("outcome"))
    def outcomes(self, commitment: Drawer) -> str:
        closings = commitment.citations.filter(relation__in=CLOSED).select_related("drawer")
        return render_links((link.drawer, link.drawer.get_status_display()) for link in closings)
