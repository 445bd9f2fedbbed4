from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils.translation import gettext_lazy as _

from memories.models import Drawer, Job
from memories.models.base import one_of, revisions
from memories.models.shelves import Shelf


class Volume(Shelf):
    """Drawers and families that were chosen and put in order, to be read as a timeline."""

    title = models.CharField(_("title"))
    # Ids and not keys, so that a revision holds the order. One that was erased leads nowhere.
    entries = ArrayField(models.TextField(), verbose_name=_("entries"))

    history = revisions()

    class Meta:
        verbose_name = _("volume")
        verbose_name_plural = _("volumes")
        constraints = [one_of("volume", "state", Shelf.State)]

    def __str__(self) -> str:
        return self.title


class Form(models.TextChoices):
    CONVERSATION = "conversation", _("Summary of a conversation")
    FAMILY = "family", _("Summary of a topic")
    VOLUME = "volume", _("Prose of a volume")
    DAY = "day", _("Diary of a day")
    PORTRAIT = "portrait", _("Portrait of a person")
    SELF = "self", _("An agent's own story")


class Narrative(models.Model):
    """What a drawer of the kind `narrative` was written about. It cites all that was read."""

    drawer = models.OneToOneField(
        Drawer, models.CASCADE, primary_key=True, related_name="narrative"
    )
    form = models.CharField(_("form"), choices=Form)
    subject = models.TextField(
        _("subject"),
        db_index=True,
        help_text=_("A source's, family's or volume's id, a day, or a name."),
    )
    all_wings = models.BooleanField(
        default=False, help_text=_("It draws on all that are not private.")
    )
    published = models.BooleanField(_("published"), default=False)

    class Meta:
        verbose_name = _("narrative")
        verbose_name_plural = _("narratives")
        constraints = [one_of("narrative", "form", Form)]

    def __str__(self) -> str:
        return str(self.drawer)


class Writing(models.Model):
    """How far a job has read towards a narrative. Its notes are made of stored text, which a
    job's own row may not hold."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="+")
    drawers = ArrayField(models.BigIntegerField())
    revisions = ArrayField(models.IntegerField(), default=list, help_text="Of those read so far.")
    notes = ArrayField(models.TextField(), default=list)
    folded = models.PositiveIntegerField(
        default=0, help_text="Notes that this round has condensed."
    )

    def __str__(self) -> str:
        return f"writing of job {self.job_id}"
