from django.db import models
from django.db.models import Q
from django.db.models.functions import MD5
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memories.models import HOLDING, Drawer
from memories.models.base import PublicModel, one_of


class Verdict(models.TextChoices):
    """What to do with the first drawer, for the second."""

    DUPLICATE = "duplicate", _("They say the same")
    COEXIST = "coexist", _("Both hold")
    SUPERSEDE = "supersede", _("The second took the first's place")
    REFUTE = "refute", _("The first is wrong")


class ProposalQuerySet(models.QuerySet["Proposal"]):
    def open(self) -> "ProposalQuerySet":
        """A correction of either drawer answers a proposal too."""
        return self.filter(
            state=Proposal.State.OPEN,
            first__status__in=HOLDING,
            second__status__in=HOLDING,
            first_hash=MD5("first__text"),
            second_hash=MD5("second__text"),
            second__wing=models.F("first__wing"),
            second__world=models.F("first__world"),
        ).filter(
            *(
                Q(**{f"{side}__valid_to": None}) | Q(**{f"{side}__valid_to__gt": timezone.now()})
                for side in ("first", "second")
            )
        )

    def for_showing(self) -> "ProposalQuerySet":
        places = ("wing", "room", "source")
        return self.select_related(
            *(f"{side}__{each}" for side in ("first", "second") for each in places)
        )


class Proposal(PublicModel):
    """Two drawers that seem to repeat or contradict each other. Both stay until the owner
    decides."""

    class State(models.TextChoices):
        OPEN = "open", _("Open")
        ACCEPTED = "accepted", _("Accepted")
        REJECTED = "rejected", _("Rejected")

    first = models.ForeignKey(Drawer, models.CASCADE, related_name="+", verbose_name=_("first"))
    second = models.ForeignKey(Drawer, models.CASCADE, related_name="+", verbose_name=_("second"))
    first_hash = models.CharField(db_index=True)
    second_hash = models.CharField()
    verdict = models.CharField(_("proposed"), choices=Verdict)
    reason = models.TextField(_("reason"))
    judged_by = models.TextField(
        _("judged by"), blank=True, help_text=_("A model, or else a rule.")
    )
    state = models.CharField(_("state"), choices=State, default=State.OPEN)
    created_at = models.DateTimeField(_("raised"), default=timezone.now)

    objects = ProposalQuerySet.as_manager()

    class Meta:
        verbose_name = _("proposal")
        verbose_name_plural = _("proposals")
        constraints = [
            one_of("proposal", "verdict", Verdict),
            models.CheckConstraint(
                condition=~Q(first=models.F("second")), name="proposal_is_of_two"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.first} / {self.second}"
