"""The admin's pages for reminders, and for agents' suggestions."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from contacts import notices
from contacts.holds import Hold
from contacts.models import ContactKind, Notice, Policy, Suggestion, Task
from contacts.outlook import outlook_of
from contacts.policies import GENERAL_WING
from contacts.recurrence import Recurrence
from memories.admin.actions import RARE, ActionForm, ActionFormAdmin
from memories.admin.base import HistoryAdmin, ReadOnlyAdmin, render_links
from memories.admin.fields import MomentField, MultilineField, place_field

DELIVERIES_SHOWN = 20


class TaskAction(ActionForm):
    """An action that runs the operation `<name>_contact_task` on each chosen task."""

    @staticmethod
    def suits(task: Task) -> bool:
        return task.state not in Task.FINAL

    def run(self) -> None:
        for task in self.rows:
            self.operate(f"{self.name}_contact_task", id=task.uid, **self.answers)
        self.tell_outlook(self.rows[0].uid)

    def tell_outlook(self, id: str) -> None:
        """Add to the report of one reminder when it will go out, or why it will not."""
        task = Task.objects.for_showing().get(uid=id)
        if len(self.rows) <= 1 and task.state == Task.State.SCHEDULED:
            self.report = f"{self.report} {outlook_of(task).without_commands}"


class Confirm(TaskAction):
    name, title, template = "confirm", _("Yes, remind me"), "admin/contacts/preview.html"
    explanation = _("The reminder is sent to you at its time.")
    report = _("The reminder is confirmed.")

    @staticmethod
    def suits(task: Task) -> bool:
        return task.state not in Task.FINAL and (
            not task.confirmed or task.obstacle in (Hold.MEMORY_CHANGED, Hold.UNCONFIRMED)
        )

    changes: dict[str, bool] = {}

    # The revisions that the page showed. Confirming fails if an agent has edited a task since.
    seen = forms.JSONField(widget=forms.HiddenInput, required=False)

    def suggestions(self) -> dict[str, Any]:
        return {"seen": {task.uid: task.revision for task in self.rows}}

    def run(self) -> None:
        seen = self.cleaned_data["seen"] if isinstance(self.cleaned_data["seen"], dict) else {}
        for task in self.rows:
            self.operate(
                "confirm_contact_task",
                id=task.uid,
                expected_revision=seen.get(task.uid),
                **self.changes,
            )
        self.tell_outlook(self.rows[0].uid)


class AllowInQuietHours(Confirm):
    name, title = "allow", _("Allow in quiet hours")
    explanation = _("It is sent at its time even during your quiet hours.")
    report = _("It may now go out during quiet hours.")
    group = RARE
    changes = {"in_quiet_hours": True}

    @staticmethod
    def suits(task: Task) -> bool:
        return task.state == Task.State.SCHEDULED and not task.in_quiet_hours


class Resend(TaskAction):
    name, title = "resend", _("Send again")
    explanation = _("It goes out once more. If it did arrive, you get it twice.")
    report = _("It is being sent again.")

    @staticmethod
    def suits(task: Task) -> bool:
        has_failed = task.state in (Task.State.FAILED, Task.State.UNCERTAIN, Task.State.EXPIRED)
        # A task that repeats, is being retried or missed one channel has only its notice to show.
        return has_failed or task.notices.filter(kind=Notice.Kind.UNDELIVERED).exists()


class Dismiss(TaskAction):
    name, title = "dismiss", _("Dismiss")
    explanation = _("Its notice leaves the Overview. Any repeats go on.")
    report = _("The notice is dismissed.")

    @staticmethod
    def suits(task: Task) -> bool:
        return notices.for_overview().filter(task=task).exists()


class Pause(TaskAction):
    name, title = "pause", _("Pause")
    explanation = _("Nothing is sent until you resume it.")
    report = _("The reminder is paused.")

    @staticmethod
    def suits(task: Task) -> bool:
        return task.state == Task.State.SCHEDULED


class Resume(TaskAction):
    name, title = "resume", _("Resume")
    explanation = _("A paused reminder goes on, and a message that failed is sent again.")
    report = _("The reminder is resumed.")

    @staticmethod
    def suits(task: Task) -> bool:
        if task.state == Task.State.SCHEDULED:  # a repeating one stays so after a failure
            return task.deliveries.failed_last().exists()
        return task.state in (Task.State.PAUSED, Task.State.FAILED)


class Snooze(TaskAction):
    name, title = "snooze", _("Snooze")
    explanation = _("It is put off until the time that you give.")
    report = _("The reminder is put off.")
    minutes = forms.IntegerField(label=_("For so many minutes"), required=False)
    until = MomentField(label=_("Or until"), required=False)


class Complete(TaskAction):
    name, title, is_final = "complete", _("Mark as done"), True
    explanation = _("This ends its repeats too, for good.")
    report = _("The reminder is marked as done.")


class Cancel(TaskAction):
    name, title, is_final = "cancel", _("Cancel the reminder"), True
    explanation = _("It is never sent, and cannot be taken up again.")
    report, is_dangerous = _("The reminder is cancelled."), True


class Edit(TaskAction):
    name, title, most_rows = "edit", _("Edit"), 1
    explanation = _("The reminder is sent with the words and at the time that you give.")
    report = _("The reminder is saved.")
    folded = ["reason", "kind", "lunar_date", "expires_at", "policy", "wing"]
    text = MultilineField(label=_("Message"))
    reason = forms.CharField(label=_("Reason"))
    due_at = MomentField(label=_("When"))
    kind = forms.ChoiceField(label=_("Kind"), choices=ContactKind.choices)
    recurrence = forms.ChoiceField(label=_("Repeats"), choices=Recurrence.choices)
    lunar_date = forms.CharField(
        label=_("Lunar month and day"), required=False, help_text=_("Such as 08-15.")
    )
    expires_at = MomentField(label=_("Expires"), required=False)
    policy = forms.ModelChoiceField(
        Policy.objects.all(), label=_("Policy"), to_field_name="uid", required=False
    )

    def suggestions(self) -> dict[str, Any]:
        shown = {name: getattr(task, name) for task in self.rows for name in self.fields}
        return shown | {"policy": self.rows[0].policy.uid} if self.rows else {}

    def clean_policy(self) -> str | None:
        return self.cleaned_data["policy"] and self.cleaned_data["policy"].uid

    def run(self) -> None:
        changes = {name: self.cleaned_data[name] for name in self.changed_data}
        if not changes.get("lunar_date"):
            changes.pop("lunar_date", None)
        self.operate("update_contact_task", id=self.rows[0].uid, **changes)
        self.tell_outlook(self.rows[0].uid)


class AddTask(Edit):
    name, title = "add", _("Add a reminder")
    reason = forms.CharField(label=_("Reason"), required=False)
    wing = place_field("wing", required=False)
    in_quiet_hours = forms.BooleanField(label=_("Allow in quiet hours"), required=False)
    field_order = ["text", "due_at", "recurrence", "in_quiet_hours"]

    def clean_wing(self) -> str:
        return self.cleaned_data["wing"] or GENERAL_WING

    def run(self) -> HttpResponse:  # type: ignore[override]
        task = self.operate("create_contact_task", confirmed=True, **self.answers)
        self.tell_outlook(task["id"])
        return redirect("admin:index")  # which warns if the server may not be running by then


class StateFilter(admin.SimpleListFilter):
    """Filters tasks by state. By default it shows the scheduled and paused tasks."""

    title, parameter_name = _("state"), "stage"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [*Task.State.choices, ("all", _("All"))]

    def choices(self, changelist: Any) -> Any:
        first, *others = super().choices(changelist)
        return [{**first, "display": _("Upcoming")}, *others]

    def queryset(self, request: HttpRequest, tasks: QuerySet[Task]) -> QuerySet[Task]:
        # A task's own page posts its actions to this list, whatever the task's state.
        if self.value() == "all" or request.method == "POST":
            return tasks
        return tasks.filter(state__in=[self.value()] if self.value() else Task.UPCOMING)


@admin.register(Task)
class TaskAdmin(ActionFormAdmin, HistoryAdmin, ReadOnlyAdmin):
    add_step: type[ActionForm] | None = AddTask
    steps = [
        Confirm,
        AllowInQuietHours,
        Edit,
        Snooze,
        Pause,
        Resume,
        Resend,
        Dismiss,
        Complete,
        Cancel,
    ]
    list_display = ["__str__", "due_at", "recurrence", "kind", "outlook", "wing", "policy"]
    list_filter: Any = [StateFilter, "kind", "policy", "wing"]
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
        "in_quiet_hours",
        "request",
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

    @admin.display(description=_("what happens next"))
    def outlook(self, task: Task) -> str:
        return outlook_of(task).without_commands

    @admin.display(description=_("deliveries"))
    def sent(self, task: Task) -> str:
        latest = task.deliveries.order_by("-pk")[:DELIVERIES_SHOWN]
        return render_links((each, each.get_state_display()) for each in latest)


@admin.register(Suggestion)
class SuggestionAdmin(TaskAdmin):
    add_step = None
    list_display = ["__str__", "reason", "due_at", "outlook", "wing", "policy"]
    list_filter = ["kind", "policy", "wing"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).suggestions()

    def history_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        return redirect("admin:contacts_task_history", object_id)
