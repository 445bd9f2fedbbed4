"""The models for a delivery, which is one sending of a task, and for its attempts."""

import json

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from contacts.models.policies import ContactKind, Policy
from contacts.models.tasks import Task
from memories.models import Drawer
from memories.models.base import PublicModel, one_of


class Outcome(models.TextChoices):
    SENT = "sent", _("Sent")
    UNREACHABLE = "unreachable", _("Not sent: no connection")
    DEFERRED = "deferred", _("Not sent: to be tried later")
    REJECTED = "rejected", _("Not sent: refused or dropped")
    AMBIGUOUS = "ambiguous", _("It may have arrived")


class DeliveryQuerySet(models.QuerySet["Delivery"]):
    def failed_last(self) -> "DeliveryQuerySet":
        """Keep the failed deliveries that are the latest of their task."""
        later = Delivery.objects.filter(task=OuterRef("task"), pk__gt=OuterRef("pk"))
        return self.filter(~Exists(later), state=Delivery.State.FAILED)


class Delivery(PublicModel):
    """The sending of one occurrence of a task. Every attempt uses the same id and body."""

    class State(models.TextChoices):
        SENDING = "sending", _("Being sent")
        RETRYING = "retrying", _("To be tried again")
        SENT = "sent", _("Sent")
        UNCERTAIN = "uncertain", _("Uncertain")
        FAILED = "failed", _("Failed")
        WITHDRAWN = "withdrawn", _("Withdrawn")

    OPEN = (State.SENDING, State.RETRYING)

    task = models.ForeignKey(
        Task, models.CASCADE, related_name="deliveries", verbose_name=_("reminder")
    )
    policy = models.ForeignKey(
        Policy, models.PROTECT, related_name="deliveries", verbose_name=_("policy"), db_index=False
    )
    kind = models.CharField(_("kind"), choices=ContactKind)
    due_at = models.DateTimeField(_("due"))
    body = models.TextField(_("body"))
    channel = models.TextField(blank=True, help_text="The policy's `route` at the last attempt.")

    state = models.CharField(_("state"), choices=State)
    wait_until = models.DateTimeField(
        null=True, blank=True, help_text=_("The next attempt, or the end of a host's claim.")
    )
    reached_at = models.DateTimeField(
        _("left"), null=True, blank=True, help_text=_("When it reached the user, or may have.")
    )
    drawer = models.ForeignKey(
        Drawer,
        models.SET_NULL,
        related_name="+",
        verbose_name=_("remembered as"),
        null=True,
        blank=True,
    )
    created_at = models.DateTimeField(_("created"), default=timezone.now)

    objects = DeliveryQuerySet.as_manager()

    class Meta:
        verbose_name = _("delivery")
        verbose_name_plural = _("deliveries")
        indexes = [
            models.Index(fields=["policy", "reached_at"], name="delivery_by_time"),
            models.Index(fields=["state"], condition=~Q(state="sent"), name="delivery_not_sent"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["task"],
                condition=Q(state__in=["sending", "retrying"]),
                name="task_has_one_open_delivery",
            ),
        ]

    def __str__(self) -> str:
        return str(Task(text=self.text))

    @property
    def text(self) -> str:
        return json.loads(self.body)["text"]


class Uncertain(Delivery):
    """A proxy that gives uncertain deliveries their own list in the admin."""

    class Meta:
        proxy = True
        verbose_name = _("uncertain delivery")
        verbose_name_plural = _("uncertain deliveries")


class Attempt(models.Model):
    """One try at sending. It is committed before the request, so it has no outcome at first."""

    delivery = models.ForeignKey(Delivery, models.CASCADE, related_name="attempts")
    started_at = models.DateTimeField(_("started"), default=timezone.now)
    outcome = models.CharField(_("outcome"), choices=Outcome, null=True, blank=True)  # noqa: DJ001
    detail = models.TextField(_("detail"), blank=True)

    class Meta:
        verbose_name = _("attempt")
        verbose_name_plural = _("attempts")
        ordering = ["pk"]
        constraints = [one_of("attempt", "outcome", Outcome)]

    def __str__(self) -> str:
        return self.detail
