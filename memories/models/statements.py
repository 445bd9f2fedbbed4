"""The lasting statements found in drawers, and what the owner has decided about them."""

from django.db import models
from pgvector.django import HalfVectorField

from memories.models.drawers import Drawer
from memories.models.indexes import VectorSpace
from memories.models.wings import Wing

# The statements that searches read, as SQL. Indexes cover just these rows, so a wider condition
# needs a migration that builds them again.
OF_THE_USER = "certainty >= 0.15 AND NOT is_reply"
CHANGES = "certainty >= 0.15 AND change >= 0.2"
_NEWEST = (models.F("occurred_at").desc(nulls_last=True), models.F("id").desc())


class Statement(models.Model):
    """One sentence of a drawer that may state a rule, preference, fact, decision, task or result.

    This is an index: it holds no words, has no history, and can be rebuilt at any time.
    """

    drawer = models.ForeignKey(Drawer, models.CASCADE, related_name="statements")
    wing = models.ForeignKey(Wing, models.DO_NOTHING, related_name="+")
    start = models.PositiveIntegerField(help_text="Where it starts in the drawer's text.")
    end = models.PositiveIntegerField()
    kind = models.CharField()
    is_reply = models.BooleanField(help_text="An assistant said it in a conversation.")
    certainty = models.FloatField(help_text="The chance that it lasts.")
    support = models.FloatField(help_text="What its context adds to its log odds of lasting.")
    change = models.FloatField(help_text="The chance that it replaces an earlier statement.")
    restricts = models.FloatField(default=0, help_text="The chance that it rules something out.")
    everywhere = models.BooleanField(help_text="It also holds outside its wing.")
    choice = models.CharField(blank=True, help_text="A copy of the owner's `RuleChoice`, if any.")
    is_settled = models.BooleanField(
        default=False, help_text="`everywhere` is known, so the classifier may not change it."
    )
    space = models.ForeignKey(
        VectorSpace, models.SET_NULL, related_name="+", null=True, db_index=False
    )
    vector = HalfVectorField(null=True)
    occurred_at = models.DateTimeField(null=True, help_text="A copy of its drawer's.")

    class Meta:
        indexes = [
            models.Index(
                fields=["wing"], condition=models.Q(everywhere=True), name="statement_everywhere"
            ),
            models.Index(
                "wing", "everywhere", "kind", "is_reply", *_NEWEST, name="statement_by_time"
            ),
            models.Index(
                "wing",
                "everywhere",
                *_NEWEST,
                condition=models.Q(change__gte=0.2),
                name="statement_that_changes",
            ),
            models.Index(fields=["wing"], condition=~models.Q(choice=""), name="statement_chosen"),
            models.Index(
                fields=["wing"],
                condition=models.Q(kind="rule", is_settled=False, space__isnull=False),
                name="rule_that_may_spread",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.kind} in drawer {self.drawer_id}"


class RuleChoice(models.Model):
    """The owner's word on a statement. It also covers the same sentence elsewhere in the wing."""

    class Holds(models.TextChoices):
        NOWHERE = "nowhere"
        HERE = "here"
        EVERYWHERE = "everywhere"

    drawer = models.ForeignKey(Drawer, models.CASCADE, related_name="+")
    sentence_hash = models.CharField(db_collation="C")
    holds = models.CharField(choices=Holds)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["sentence_hash", "drawer"], name="choice_is_unique")
        ]

    def __str__(self) -> str:
        return f"drawer {self.drawer_id} holds {self.holds}"
