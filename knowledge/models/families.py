from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from memories.models import Drawer
from memories.models.base import one_of, revisions
from memories.models.shelves import Shelf


class Family(Shelf):
    """Drawers on one topic. It stays the same family as they come and go."""

    name = models.CharField(_("name"), blank=True, help_text=_("The title that the owner gave it."))
    merged_into = models.ForeignKey(
        "self", models.CASCADE, related_name="absorbed", null=True, blank=True
    )
    is_curated = models.BooleanField(
        default=False, help_text=_("The owner has changed it, so grouping joins it to no other.")
    )

    # These are derived from its members, and so have no revisions.
    words = ArrayField(models.TextField(), default=list)
    titled_size = models.PositiveIntegerField(default=0, help_text="When `words` were chosen.")
    centre = models.BinaryField(null=True, help_text="The mean of its members' vectors.")
    weight = models.PositiveIntegerField(default=0, help_text="How many are in that mean.")
    space = models.CharField(blank=True, help_text="The fingerprint of their embedding model.")

    history = revisions(excluded_fields=["words", "titled_size", "centre", "weight", "space"])

    class Meta:
        verbose_name = _("topic family")
        verbose_name_plural = _("topic families")
        constraints = [
            one_of("family", "state", Shelf.State),
            models.CheckConstraint(
                condition=~Q(merged_into=models.F("id")), name="family_is_merged_into_another"
            ),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def title(self) -> str:
        comma = ", " if "".join(self.words).isascii() else "、"
        return self.name or comma.join(self.words) or str(_("Untitled"))


class Membership(models.Model):
    """A drawer's family. With none, the drawer waits for others of its topic."""

    drawer = models.OneToOneField(
        Drawer, models.CASCADE, primary_key=True, related_name="membership"
    )
    family = models.ForeignKey(Family, models.CASCADE, related_name="memberships", null=True)
    by_owner = models.BooleanField(default=False, help_text="So it stays if its words change.")

    def __str__(self) -> str:
        return f"drawer {self.drawer_id} in family {self.family_id}"
