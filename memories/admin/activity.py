"""The admin's pages for background jobs and the audit trail."""

from typing import Any

from django.apps import apps
from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from memories import jobs
from memories.admin.actions import ActionForm, ActionFormAdmin
from memories.admin.base import ReadOnlyAdmin, ValuesFilter, render_links
from memories.admin.wording import actor_in_words, name_in_words, plain, translated
from memories.callers import console_caller
from memories.db import audit
from memories.models import AuditEntry, Drawer, Job
from memories.models.jobs import job_name

DRAWERS_SHOWN = 50


class Retry(ActionForm):
    name, title = "retry", _("Try again now")
    explanation = _("The work goes on from where it stopped.")
    report = _("It has started again.")

    @staticmethod
    def suits(job: Job) -> bool:
        return job.state == Job.State.FAILED or (job.state != Job.State.DONE and bool(job.message))

    @property
    def listed(self) -> list[Any]:
        return [job_name(job.kind) for job in super().listed]

    def run(self) -> None:
        with audit.recording("retry_jobs", console_caller(self.request)):
            audit.note(*self.rows)
            jobs.retry(Job.objects.filter(pk__in=[job.pk for job in self.rows]))


@admin.register(Job)
class JobAdmin(ActionFormAdmin, ReadOnlyAdmin):
    steps = [Retry]
    list_display = ["work", "source", "state", "progress", "trouble", "created_at", "finished_at"]
    fields = [*list_display, "attempts"]
    list_select_related = ["source"]
    list_filter = ["state"]

    @admin.display(description=_("work"), ordering="kind")
    def work(self, job: Job) -> str:
        return job_name(job.kind)

    @admin.display(description=_("progress"))
    def progress(self, job: Job) -> str:
        return f"{job.done:,} / {job.total:,}" if job.total else "-"

    @admin.display(description=_("message"))
    def trouble(self, job: Job) -> str:
        return plain(job.message) or "-"


class ActionFilter(ValuesFilter):
    in_words = staticmethod(name_in_words)


@admin.register(AuditEntry)
class AuditAdmin(ReadOnlyAdmin):
    list_display = ["at", "who", "what", "touched", "why"]
    fields = [*list_display, "role", "token", "drawers", "uid"]
    list_filter = ["role", ("action", ActionFilter)]
    search_fields = ["actor", "=uid"]
    ordering = ["-pk"]
    show_full_result_count = False

    @admin.display(description=_("who"), ordering="actor")
    def who(self, entry: AuditEntry) -> str:
        return actor_in_words(entry.actor)

    @admin.display(description=_("action"), ordering="action")
    def what(self, entry: AuditEntry) -> str:
        return name_in_words(entry.action)

    @admin.display(description=_("reason"))
    def why(self, entry: AuditEntry) -> str:
        return translated(entry.reason) or "-"

    @admin.display(description=_("what it touched"))
    def touched(self, entry: AuditEntry) -> str:
        names = {model._meta.model_name: model._meta.verbose_name for model in apps.get_models()}
        counted = (
            f"{names.get(model, model)} × {count:,}" for model, count in entry.counts.items()
        )
        return ", ".join(counted) or "-"

    @admin.display(description=_("memories"))
    def drawers(self, entry: AuditEntry) -> str:
        revised = Drawer.history.filter(history_change=entry.uid).values("id")
        drawers = Drawer.objects.filter(pk__in=revised).order_by("pk")[:DRAWERS_SHOWN]
        return render_links((drawer, "") for drawer in drawers)
