from datetime import datetime
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from contacts.models import ContactKind, Policy, Suggestion, Task
from contacts.outlook import outlook_of
from contacts.recurrence import Recurrence
from memories.admin.base import ReadOnly, WithHistory, linked
from memories.admin.forms import Words
from memories.admin.steps import Step, WithSteps
from memories.models import Wing

DELIVERIES_SHOWN = 20
_A_TIME = _("Such as 2026-03-14 09:30, in the policy's time zone.")


class Steer(Step):
    """Its name is the operation's verb."""

    @staticmethod
    def suits(task: Task) -> bool:
        return task.state not in Task.FINAL

    def run(self) -> None:
        for task in self.rows:
            self.operate(f"{self.name}_contact_task", id=task.uid, **self.answers)


class Confirm(Steer):
    name, title, template = "confirm", _("Confirm"), "admin/contacts/preview.html"

    @staticmethod
    def suits(task: Task) -> bool:
        return task.state not in Task.FINAL and (
            not task.confirmed or task.obstacle == "memory_changed"
        )

    # What is confirmed is what was on the page, though an agent may have edited it since.
    seen = forms.JSONField(widget=forms.HiddenInput, required=False)

    def suggestions(self) -> dict[str, Any]:
        return {"seen": {task.uid: task.revision for task in self.rows}}

    def run(self) -> None:
        seen = self.cleaned_data["seen"] if isinstance(self.cleaned_data["seen"], dict) else {}
        for task in self.rows:
            self.operate("confirm_contact_task", id=task.uid, expected_revision=seen.get(task.uid))


class Pause(Steer):
    name, title = "pause", _("Pause")

    @staticmethod
    def suits(task: Task) -> bool:
        return task.state == Task.State.SCHEDULED


class Resume(Steer):
    name, title = "resume", _("Resume")

    @staticmethod
    def suits(task: Task) -> bool:
        return task.state in (Task.State.PAUSED, Task.State.FAILED)


class Snooze(Steer):
    name, title = "snooze", _("Snooze")
    minutes = forms.IntegerField(label=_("For so many minutes"), required=False)
    until = forms.CharField(label=_("Or until"), required=False, help_text=_A_TIME)


class Complete(Steer):
    name, title, is_final = "complete", _("Mark as done"), True
    explanation = _("This ends its repeats too, for good.")


class Cancel(Steer):
    name, title, is_final = "cancel", _("Cancel the task"), True
    explanation = _("It cannot be taken up again.")


class Edit(Steer):
    name, title, most_rows = "edit", _("Edit"), 1
    text = Words(label=_("Message"))
    reason = forms.CharField(label=_("Reason"))
    due_at = forms.CharField(label=_("When"), help_text=_A_TIME)
    kind = forms.ChoiceField(label=_("Kind"), choices=ContactKind.choices)
    recurrence = forms.ChoiceField(label=_("Repeats"), choices=Recurrence.choices)
    lunar_date = forms.CharField(
        label=_("Lunar month and day"), required=False, help_text=_("Such as 08-15.")
    )
    expires_at = forms.CharField(label=_("Expires"), required=False)
    policy = forms.ModelChoiceField(
        Policy.objects.all(), label=_("Policy"), to_field_name="uid", required=False
    )

    def suggestions(self) -> dict[str, Any]:
        shown = {name: getattr(task, name) for task in self.rows for name in self.fields}
        return {name: self._as_typed(value) for name, value in shown.items()}

    def clean_policy(self) -> str | None:
        return self.cleaned_data["policy"] and self.cleaned_data["policy"].uid

    def run(self) -> None:
        changes = {name: self.cleaned_data[name] for name in self.changed_data}
        if not changes.get("lunar_date"):
            changes.pop("lunar_date", None)
        self.operate("update_contact_task", id=self.rows[0].uid, **changes)

    def _as_typed(self, value: Any) -> Any:
        if isinstance(value, datetime):
            return f"{value.astimezone(self.rows[0].policy.zone):%Y-%m-%d %H:%M}"
        return value.uid if isinstance(value, Policy) else value


class AddTask(Edit):
    name, title = "add", _("Add a contact task")
    wing = forms.ModelChoiceField(Wing.objects.all(), label=_("Wing"))

    def clean_wing(self) -> str:
        return self.cleaned_data["wing"].name

    def run(self) -> None:
        self.operate("create_contact_task", confirmed=True, **self.answers)


class Stage(admin.SimpleListFilter):
    """What is still to come, unless another state is chosen."""

    title, parameter_name = _("state"), "stage"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [*Task.State.choices, ("all", _("All"))]

    def choices(self, changelist: Any) -> Any:
        first, *others = super().choices(changelist)
        return [{**first, "display": _("Upcoming")}, *others]

    def queryset(self, request: HttpRequest, tasks: QuerySet[Task]) -> QuerySet[Task]:
        if self.value() == "all" or request.method == "POST":  # a task's own page posts here too
            return tasks
        return tasks.filter(
            state__in=[self.value()] if self.value() else [Task.State.SCHEDULED, Task.State.PAUSED]
        )


@admin.register(Task)
class TaskAdmin(WithSteps, WithHistory, ReadOnly):
    add_step: type[Step] | None = AddTask
    steps = [Confirm, Edit, Snooze, Pause, Resume, Complete, Cancel]
    list_display = ["__str__", "due_at", "recurrence", "kind", "outlook", "wing", "policy"]
    list_filter: Any = [Stage, "kind", "policy", "wing"]
    fields = [
        "text",
        "reason",
        "outlook",
        "due_at",
        "recurrence",
        "lunar_date",
        "expires_at",
        "kind",
        "confirmed",
        "drawer",
        "policy",
        "wing",
        "persona",
        "uid",
        "sent",
    ]
    search_fields = ["text", "reason"]
    ordering = ["due_at"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return Task.objects.for_showing().order_by(*self.ordering)

    @admin.display(description=_("outlook"))
    def outlook(self, task: Task) -> str:
        return outlook_of(task)["summary"]

    @admin.display(description=_("deliveries"))
    def sent(self, task: Task) -> str:
        latest = task.deliveries.order_by("-pk")[:DELIVERIES_SHOWN]
        return linked((each, each.get_state_display()) for each in latest)


@admin.register(Suggestion)
class SuggestionAdmin(TaskAdmin):
    add_step = None
    list_display = ["__str__", "reason", "due_at", "outlook", "wing", "policy"]
    list_filter = ["kind", "policy", "wing"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).suggestions()

    def history_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        return redirect("admin:contacts_task_history", object_id)
