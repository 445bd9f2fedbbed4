"""The model for a contact task, and the query that says what holds a task back."""

from typing import Any

from django.db import models
from django.db.models import Case, Exists, F, OuterRef, Q, Value, When
from django.db.models.functions import MD5, Concat
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from contacts.holds import Hold
from contacts.models.channels import Channel
from contacts.models.policies import ContactKind, Policy
from contacts.recurrence import Recurrence, Series
from memories.db import audit
from memories.models import REAL_WORLD, Drawer, Status, Wing
from memories.models.base import PublicModel, one_of, revisions

# A prompt is retracted once its session's log shows that the user did not write it.
CONFIRMED = Q(confirmed=True) & (Q(request=None) | ~Q(request__status=Status.RETRACTED))
# The tasks that the owner set or confirmed. The daily cap and the interval are for the others.
WANTED = Q(from_policy=False) & (CONFIRMED | Q(set_by_owner=True))


def drawer_digest(drawer: str = "") -> MD5:
    """Hash a drawer's text and world, to detect a change. `drawer` is the lookup prefix."""
    return MD5(Concat(f"{drawer}world", f"{drawer}text", output_field=models.TextField()))


class TaskQuerySet(models.QuerySet["Task"]):
    def scheduled(self) -> "TaskQuerySet":
        return self.filter(state=Task.State.SCHEDULED)

    def with_obstacles(self) -> "TaskQuerySet":
        """Annotate each task with `obstacle`: the hold that makes it a suggestion, or ""."""
        listed = Policy.wings.through.objects.filter(
            policy=OuterRef("policy"), wing=OuterRef("wing")
        )
        is_allowed = (
            (Q(policy__all_wings=True) | Exists(listed))
            & (Q(policy__persona="") | Q(policy__persona=F("persona")))
            & Q(policy__allowed_kinds__contains=[F("kind")], policy__max_per_day__gt=0)
        )
        has_changed = Q(drawer__revision__gt=F("drawer_revision")) & ~Q(
            drawer__status=Status.ACTIVE, drawer_gist=drawer_digest("drawer__")
        )
        has_channel = Exists(Channel.objects.filter(policy=OuterRef("policy")))
        conditions = {
            Hold.POLICY_OFF: Q(policy__enabled=False),
            Hold.OUTSIDE_POLICY: ~is_allowed,
            Hold.MEMORY_CHANGED: has_changed,
            Hold.UNCONFIRMED: Q(policy__require_confirmation=True) & ~CONFIRMED,
            Hold.NO_CHANNEL: Q(policy__callback_url="", policy__in_sessions=False) & ~has_channel,
        }
        cases = (When(condition, then=Value(hold.value)) for hold, condition in conditions.items())
        return self.annotate(obstacle=Case(*cases, default=Value("")))  # type: ignore[no-redef]

    def suggestions(self) -> "TaskQuerySet":
        return self.scheduled().with_obstacles().filter(~Q(obstacle=""))

    def claimable(self) -> "TaskQuerySet":
        """Keep the scheduled tasks that lack only a way out, so that a host may claim them."""
        return self.scheduled().with_obstacles().filter(Q(obstacle=Hold.NO_CHANNEL))

    def for_showing(self) -> "TaskQuerySet":
        # Prefetching gives a policy's tasks one Policy object, and therefore one cached forecast.
        return (
            self.with_obstacles()
            .select_related("wing", "drawer", "request")
            .prefetch_related("policy")
        )


class Task(PublicModel):
    """A message for the user, and when it is due."""

    class State(models.TextChoices):
        SCHEDULED = "scheduled", _("Scheduled")
        PAUSED = "paused", _("Paused")
        # The next four are results of a task with no further repeat. It can still be rescheduled.
        SENT = "sent", _("Sent")
        UNCERTAIN = "uncertain", _("Uncertain")
        FAILED = "failed", _("Failed")
        EXPIRED = "expired", _("Expired")
        COMPLETED = "completed", _("Completed")
        CANCELLED = "cancelled", _("Cancelled")

    UPCOMING = (State.SCHEDULED, State.PAUSED)
    FINAL = (State.COMPLETED, State.CANCELLED)

    policy = models.ForeignKey(
        Policy, models.PROTECT, related_name="tasks", verbose_name=_("policy")
    )
    wing = models.ForeignKey(Wing, models.PROTECT, related_name="+", verbose_name=_("wing"))
    persona = models.CharField(_("persona"), blank=True)
    world = models.CharField(_("world"), default=REAL_WORLD)
    kind = models.CharField(_("kind"), choices=ContactKind, default=ContactKind.REMINDER)
    text = models.TextField(_("message"))
    reason = models.TextField(_("reason"))

    drawer = models.ForeignKey(
        Drawer,
        models.SET_NULL,
        related_name="+",
        verbose_name=_("stems from"),
        null=True,
        blank=True,
    )
    drawer_revision = models.PositiveIntegerField(default=0)
    drawer_gist = models.CharField(blank=True)
    request = models.ForeignKey(
        Drawer,
        models.SET_NULL,
        related_name="+",
        verbose_name=_("asked for in"),
        null=True,
        blank=True,
    )

    due_at = models.DateTimeField(_("due"))
    expires_at = models.DateTimeField(_("expires"), null=True, blank=True)
    recurrence = models.CharField(_("repeats"), choices=Recurrence, default=Recurrence.NONE)
    # These have no time zone, so that repeats keep their local time if the policy's zone changes.
    first_day = models.DateField(_("first day"))
    time_of_day = models.TimeField(_("time of day"))
    lunar_date = models.CharField(_("lunar month and day"), blank=True)

    from_policy = models.BooleanField(default=False, help_text="It is the policy's daily greeting.")
    state = models.CharField(_("state"), choices=State, default=State.SCHEDULED)
    confirmed = models.BooleanField(_("confirmed"), default=False)
    set_by_owner = models.BooleanField(default=False)
    in_quiet_hours = models.BooleanField(_("allowed in quiet hours"), default=False)
    revision = models.PositiveIntegerField(_("revision"), default=0)
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    check_at = models.DateTimeField(
        null=True, blank=True, help_text=_("When a worker next looks at it, if one has to.")
    )

    objects = TaskQuerySet.as_manager()
    history = revisions(excluded_fields=["check_at"])

    obstacle: str  # annotated by `with_obstacles`

    class Meta:
        verbose_name = _("reminder")
        verbose_name_plural = _("reminders")
        indexes = [
            models.Index(fields=["check_at"], condition=~Q(check_at=None), name="task_to_check"),
            models.Index(
                fields=["policy", "due_at"], condition=Q(state="scheduled"), name="task_by_due_time"
            ),
        ]
        constraints = [
            one_of("task", "recurrence", Recurrence),
            models.CheckConstraint(
                condition=Q(state="scheduled") | Q(check_at=None),
                name="task_is_checked_while_scheduled",
            ),
        ]

    def __str__(self) -> str:
        return Truncator(" ".join(self.text[:200].split())).chars(80)

    @property
    def is_wanted(self) -> bool:
        """Whether the task is among WANTED."""
        is_retracted = self.request and self.request.status == Status.RETRACTED
        return not self.from_policy and (self.set_by_owner or (self.confirmed and not is_retracted))

    @property
    def why_it_waits(self) -> str:
        return Hold(self.obstacle).told_to_owner if self.obstacle else ""

    @property
    def series(self) -> Series:
        return Series(
            self.recurrence, self.first_day, self.time_of_day, self.policy.zone, self.lunar_date
        )

    def revise(self, why: str, /, **changes: Any) -> None:
        """Save the changes as a new revision. The caller must hold the lock on the task's row."""
        for name, value in changes.items():
            setattr(self, name, value)
        is_scheduled = self.state == self.State.SCHEDULED
        self.check_at = min(self.due_at, self.expires_at or self.due_at) if is_scheduled else None
        self.revision, self._change_reason = self.revision + 1, why
        self.save()
        audit.note(self)


class Suggestion(Task):
    """A proxy that gives the tasks that wait for someone to act their own list in the admin."""

    class Meta:
        proxy = True
        verbose_name = _("suggested reminder")
        verbose_name_plural = _("suggested reminders")
