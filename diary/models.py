"""The models for diary entries, checkpoints, self-knowledge, volumes and narratives."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Exists, OuterRef, Q, Subquery
from django.utils.translation import gettext_lazy as _

from memories.models import Drawer, Evidence, Job, Status
from memories.models.base import one_of, revisions
from memories.models.shelves import Shelf


class Entry(models.Model):
    """The agent whose diary a `diary` drawer belongs to. The drawer's room is the entry's topic."""

    drawer = models.OneToOneField(Drawer, models.CASCADE, primary_key=True, related_name="entry")
    agent = models.CharField(_("agent"), db_index=True)

    class Meta:
        verbose_name = _("diary entry")
        verbose_name_plural = _("diary entries")

    def __str__(self) -> str:
        return str(self.drawer)


class Checkpoint(models.Model):
    """The piece of work that a `checkpoint` drawer is about.

    The sections are stored only in the drawer's text, so that a correction or rollback covers them.
    """

    drawer = models.OneToOneField(
        Drawer, models.CASCADE, primary_key=True, related_name="checkpoint"
    )
    work = models.CharField(_("piece of work"))
    finished = models.BooleanField(_("finished"), default=False)

    class Meta:
        verbose_name = _("checkpoint")
        verbose_name_plural = _("checkpoints")

    def __str__(self) -> str:
        return self.work


class Commitment(Drawer):
    """A proxy that gives commitment drawers their own list in the admin."""

    class Meta:
        proxy = True
        verbose_name = _("commitment")
        verbose_name_plural = _("commitments")


class Agreement(Drawer):
    """A proxy that gives role agreement drawers their own list in the admin."""

    class Meta:
        proxy = True
        verbose_name = _("role agreement")
        verbose_name_plural = _("role agreements")


class Hypothesis(models.Model):
    """An agent's explanation of its own behaviour. The explanation is the drawer's text."""

    drawer = models.OneToOneField(
        Drawer, models.CASCADE, primary_key=True, related_name="hypothesis"
    )
    context = models.TextField(_("where it applies"))
    basis = models.TextField(_("basis"), blank=True)
    agent_version = models.CharField(_("agent version"), db_index=True)

    class Meta:
        verbose_name = _("hypothesis")
        verbose_name_plural = _("hypotheses")

    def __str__(self) -> str:
        return str(self.drawer)


class PredictionQuerySet(models.QuerySet["Prediction"]):
    def with_verdicts(self) -> "PredictionQuerySet":
        """Annotate each prediction with its latest assessment whose evidence still holds."""
        own = Assessment.objects.filter(prediction=OuterRef("pk"))
        has_evidence = Exists(Evidence.objects.in_force().filter(drawer=OuterRef("pk")))
        standing = own.filter(has_evidence, drawer__status=Status.ACTIVE).order_by("-pk")
        verdicts = {
            "outcome": Subquery(standing.values("outcome")[:1]),
            "assessment": Subquery(standing.values("drawer__uid")[:1]),
            "note": Subquery(standing.values("drawer__text")[:1]),
            "was_assessed": Exists(own),
        }
        return self.annotate(**verdicts)

    def for_showing(self) -> "PredictionQuerySet":
        return self.with_verdicts().select_related("drawer__wing", "hypothesis__drawer")


class Prediction(models.Model):
    """A probability that was given before the outcome was known. The drawer describes the case."""

    class State(models.TextChoices):
        OPEN = "open", _("Open")
        TRUE = "true", _("Came true")
        FALSE = "false", _("Did not come true")
        UNDECIDED = "undecided", _("Undecided")
        VOID = "void", _("Its assessment no longer holds")

    drawer = models.OneToOneField(
        Drawer, models.CASCADE, primary_key=True, related_name="prediction"
    )
    hypothesis = models.ForeignKey(
        Hypothesis,
        models.CASCADE,
        related_name="predictions",
        verbose_name=_("hypothesis"),
        db_index=False,
    )
    hypothesis_revision = models.PositiveIntegerField(_("revision of the hypothesis"))
    case_key = models.CharField(
        db_index=True, help_text=_("A hash of the case, whatever its spacing and capitals.")
    )
    information = models.TextField(_("what was known"), blank=True)
    probability = models.FloatField(_("probability"))
    generic_probability = models.FloatField(_("a generic agent's"), null=True, blank=True)

    objects = PredictionQuerySet.as_manager()

    # `with_verdicts` annotates these.
    outcome: bool | None
    assessment: str | None
    note: str | None
    was_assessed: bool

    class Meta:
        verbose_name = _("prediction")
        verbose_name_plural = _("predictions")
        constraints = [
            models.UniqueConstraint(
                fields=["hypothesis", "case_key"], name="case_is_predicted_once"
            ),
            models.CheckConstraint(
                condition=Q(probability__range=(0, 1), generic_probability__range=(0, 1)),
                name="prediction_is_a_probability",
            ),
        ]

    def __str__(self) -> str:
        return str(self.drawer)

    @property
    def state(self) -> "Prediction.State":
        if self.outcome is not None:
            return self.State.TRUE if self.outcome else self.State.FALSE
        if self.assessment:
            return self.State.UNDECIDED
        return self.State.VOID if self.was_assessed else self.State.OPEN

    @property
    def is_counterexample(self) -> bool:
        """Whether the outcome was the opposite of what the agent expected."""
        return self.outcome is not None and self.outcome != (self.probability >= 0.5)


class Assessment(models.Model):
    """The outcome of a prediction. Its drawer cites evidence, and needs review if that changes."""

    drawer = models.OneToOneField(Drawer, models.CASCADE, primary_key=True, related_name="+")
    prediction = models.ForeignKey(Prediction, models.CASCADE, related_name="assessments")
    outcome = models.BooleanField(_("outcome"), null=True, blank=True)

    class Meta:
        verbose_name = _("assessment")
        verbose_name_plural = _("assessments")

    def __str__(self) -> str:
        return str(self.drawer)


class Volume(Shelf):
    """An ordered selection of drawers and topic families, which is read as a timeline."""

    title = models.CharField(_("title"))
    # An array of public ids, so that each revision records the order. Erased ids are skipped.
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
    """The subject of a `narrative` drawer. The drawer cites everything that the model read."""

    drawer = models.OneToOneField(
        Drawer, models.CASCADE, primary_key=True, related_name="narrative"
    )
    form = models.CharField(_("form"), choices=Form)
    subject = models.TextField(
        _("subject"),
        db_index=True,
        help_text=_("A source's, topic's or volume's id, a day, or a name."),
    )
    all_wings = models.BooleanField(
        default=False, help_text=_("It draws on all that are not private.")
    )
    published = models.BooleanField(_("published"), default=False)

    class Meta:
        verbose_name = _("summary or portrait")
        verbose_name_plural = _("summaries and portraits")
        constraints = [one_of("narrative", "form", Form)]

    def __str__(self) -> str:
        return str(self.drawer)


class Writing(models.Model):
    """The progress of a job that is writing a narrative.

    The notes derive from stored text, which must not be put in the job's own row.
    """

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="+")
    drawers = ArrayField(models.BigIntegerField())
    revisions = ArrayField(models.IntegerField(), default=list, help_text="Of those read so far.")
    notes = ArrayField(models.TextField(), default=list)
    folded = models.PositiveIntegerField(
        default=0, help_text="Notes that this round has condensed."
    )

    def __str__(self) -> str:
        return f"writing of job {self.job_id}"
