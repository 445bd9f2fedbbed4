from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memories.models.base import PublicModel
from memories.models.sources import Source, Watch
from memories.models.wings import Wing

JOB_NAMES = {
    "embed": _("Indexing by meaning"),
    "mine": _("Reading files"),
    "sync": _("Syncing a folder"),
    "read": _("Reading pictures and sound"),
    "organise": _("Grouping by topic"),
    "extract": _("Extracting facts"),
    "judge": _("Judging conflicts"),
    "narrate": _("Writing a summary"),
    "reindex": _("Rebuilding the indexes"),
    "find_statements": _("Finding rules and decisions"),
    "backup": _("Backing up"),
}


def job_name(kind: str) -> str:
    return str(JOB_NAMES.get(kind, kind))


class JobQuerySet(models.QuerySet["Job"]):
    def open(self) -> "JobQuerySet":
        return self.filter(state__in=Job.OPEN_STATES)

    def due(self) -> "JobQuerySet":
        return self.open().filter(due_at__lte=timezone.now())


class Job(PublicModel):
    """The record of a piece of background work. django-q2 only runs it."""

    class State(models.TextChoices):
        PENDING = "pending", _("Pending")
        RUNNING = "running", _("Running")
        AWAITING_CONFIGURATION = "awaiting_configuration", _("Awaiting configuration")
        FAILED = "failed", _("Failed")
        DONE = "done", _("Done")

    OPEN_STATES = (State.PENDING, State.RUNNING, State.AWAITING_CONFIGURATION)

    kind = models.CharField(_("kind"))
    state = models.CharField(_("state"), choices=State, default=State.PENDING)
    wing = models.ForeignKey(
        Wing, models.CASCADE, related_name="jobs", verbose_name=_("wing"), null=True, blank=True
    )
    source = models.ForeignKey(
        Source, models.CASCADE, related_name="jobs", verbose_name=_("source"), null=True, blank=True
    )
    watch = models.ForeignKey(Watch, models.CASCADE, related_name="jobs", null=True, blank=True)
    payload = models.JSONField(
        default=dict, blank=True, help_text=_("Arguments, and where to resume. Never stored text.")
    )

    done = models.PositiveIntegerField(_("done"), default=0)
    total = models.PositiveIntegerField(_("total"), default=0)
    attempts = models.PositiveSmallIntegerField(
        _("attempts"), default=0, help_text=_("Since the job last made progress.")
    )
    # How often in a row its endpoint was overloaded.
    waits = models.PositiveIntegerField(default=0, editable=False)
    message = models.TextField(_("message"), blank=True)

    due_at = models.DateTimeField(
        _("due"),
        default=timezone.now,
        help_text=_("When a worker may next take it. For a running job, its lease's end."),
    )
    lease = models.UUIDField(null=True, blank=True, help_text=_("Names the run that holds it."))
    enqueued_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    finished_at = models.DateTimeField(_("finished"), null=True, blank=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        verbose_name = _("job")
        verbose_name_plural = _("jobs")
        indexes = [models.Index(fields=["state", "due_at"], name="job_by_due_time")]

    def __str__(self) -> str:
        return f"{job_name(self.kind)} {self.uid}"
