"""Tables derived from drawers. They have no history, and can be rebuilt at any time."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from pgvector.django import HalfVectorField

from memories.models.drawers import Drawer
from memories.models.wings import Wing


class Posting(models.Model):
    """One term of one drawer. The key lets a wing's best matches be read from the index alone."""

    pk = models.CompositePrimaryKey("term", "wing", "weight", "drawer")
    # Checking two foreign keys for each of a drawer's terms would cost more than writing them.
    drawer = models.ForeignKey(Drawer, models.CASCADE, related_name="postings", db_constraint=False)
    wing = models.ForeignKey(
        Wing, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False
    )
    weight = models.SmallIntegerField(help_text="BM25's term frequency factor, in thousandths.")
    term = models.TextField(db_collation="C")

    class Meta:
        indexes = [
            models.Index(
                fields=["term", "weight"], include=["wing", "drawer"], name="posting_in_any_wing"
            )
        ]

    def __str__(self) -> str:
        return self.term


class VectorSpace(models.Model):
    """The vectors of one embedding model. Each space has HNSW indexes of its own."""

    id = models.SmallAutoField(primary_key=True)
    fingerprint = models.CharField(unique=True)
    model = models.TextField()
    dimensions = models.PositiveSmallIntegerField()
    served_as = models.JSONField(
        null=True, blank=True, help_text="The embedding role's terms, if an endpoint made it."
    )
    centre = ArrayField(
        models.FloatField(),
        default=list,
        blank=True,
        help_text="The mean vector of usual texts, which is taken out of all others.",
    )
    serving = models.BooleanField(
        default=False, help_text="Searches use this space, while any other is still being filled."
    )
    drawers_per_second = models.FloatField(
        null=True, blank=True, help_text="How fast it was filled lately."
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["serving"], condition=models.Q(serving=True), name="one_space_serves"
            )
        ]

    def __str__(self) -> str:
        return self.model


class Embedding(models.Model):
    """One window of a drawer's text, as a unit vector."""

    pk = models.CompositePrimaryKey("drawer", "space", "ordinal")
    drawer = models.ForeignKey(Drawer, models.CASCADE, related_name="embeddings", db_index=False)
    wing = models.ForeignKey(Wing, models.DO_NOTHING, related_name="+")
    space = models.ForeignKey(VectorSpace, models.CASCADE, related_name="+", db_index=False)
    ordinal = models.PositiveSmallIntegerField()
    text_hash = models.CharField(db_collation="C")
    vector = HalfVectorField()

    class Meta:
        indexes = [models.Index(fields=["text_hash"], name="embedding_by_text")]

    def __str__(self) -> str:
        return f"window {self.ordinal} of drawer {self.drawer_id}"


class PendingEmbedding(models.Model):
    """A drawer that still needs its vectors in one space."""

    pk = models.CompositePrimaryKey("drawer", "space")
    drawer = models.ForeignKey(Drawer, models.CASCADE, related_name="+", db_index=False)
    space = models.ForeignKey(VectorSpace, models.CASCADE, related_name="pending", db_index=False)
    priority = models.SmallIntegerField(default=2, help_text="The highest goes first.")
    said_at = models.DateTimeField(default=timezone.now, help_text="Next, the latest goes first.")

    class Meta:
        indexes = [
            models.Index(fields=["space", "priority", "said_at", "drawer"], name="embedding_order")
        ]

    def __str__(self) -> str:
        return f"drawer {self.drawer_id} in space {self.space_id}"


class Tally(models.Model):
    """A change in the number of a room's active drawers that are `TALLIED`.

    Triggers on the drawers' table write these, so that no way of writing can miss one. They only
    add rows, so that writers never wait for each other.
    """

    # Not foreign keys, as the last change to a room may be written while it is being deleted.
    wing = models.IntegerField()
    room = models.BigIntegerField()
    drawers = models.BigIntegerField()

    def __str__(self) -> str:
        return f"{self.drawers:+} in room {self.room}"
