from collections.abc import Collection, Iterator
from datetime import datetime
from functools import cached_property, reduce
from operator import or_
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Exists, F, OuterRef, Q, Subquery, Value
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from memories.callers import Caller
from memories.models.base import PublicModel, one_of, revisions
from memories.models.sources import Source
from memories.models.wings import Room, Wing
from memories.scope import REAL_WORLD, Scope, Tense
from memories.text.wrappers import without_wrapping


class Kind(models.TextChoices):
    TURN = "turn", _("Turn of a conversation")
    PASSAGE = "passage", _("Passage of a file")
    NOTE = "note", _("Note")
    FACT = "fact", _("Fact")
    DIARY = "diary", _("Diary entry")
    CONTACT = "contact", _("Message sent to the user")
    PROCEDURE = "procedure", _("Procedure")
    EXPERIENCE = "experience", _("Shared experience")
    RELATIONSHIP = "relationship", _("Relationship")
    COMMITMENT = "commitment", _("Commitment")
    OUTCOME = "outcome", _("Outcome of a commitment")
    CHECKPOINT = "checkpoint", _("Checkpoint")
    NARRATIVE = "narrative", _("Summary or portrait")
    AGREEMENT = "agreement", _("Role agreement")
    HYPOTHESIS = "hypothesis", _("Hypothesis")
    PREDICTION = "prediction", _("Prediction")
    ASSESSMENT = "assessment", _("Assessment")


# Plain text that somebody chose to keep. Any of these can be written as a drawer.
NOTE_KINDS = (Kind.NOTE, Kind.PROCEDURE, Kind.EXPERIENCE, Kind.RELATIONSHIP, Kind.COMMITMENT)
# An agent's guesses about itself. Ordinary recall would hand them back to it as if they were known.
SELF_KINDS = (Kind.HYPOTHESIS, Kind.PREDICTION, Kind.ASSESSMENT)


class Tag(models.TextChoices):
    """What a drawer's words are, besides a turn or a passage. Filters take these as kinds."""

    DECISION = "decision", _("Decision")
    PREFERENCE = "preference", _("Preference")
    MILESTONE = "milestone", _("Milestone")
    PROBLEM = "problem", _("Problem")
    EMOTIONAL = "emotional", _("Emotional")


class Origin(models.TextChoices):
    USER = "user", _("The user")
    OTHER_PERSON = "other_person", _("Another person")
    ASSISTANT = "assistant", _("An assistant")
    TOOL = "tool", _("A tool")
    DOCUMENT = "document", _("A document")
    INFERENCE = "inference", _("A model's inference")


class Status(models.TextChoices):
    ACTIVE = "active", _("Active")
    NEEDS_REVIEW = "needs_review", _("Needs review")
    SUPERSEDED = "superseded", _("Replaced")
    REFUTED = "refuted", _("Wrong")
    RETRACTED = "retracted", _("Taken back")
    ARCHIVED = "archived", _("Forgotten")


class Doubt(models.TextChoices):
    """Why a drawer needs review."""

    EVIDENCE = "evidence", _("Its evidence changed")
    CONFLICT = "conflict", _("It conflicts with another")
    UNCORRECTED = "uncorrected", _("Its correction was withdrawn")
    REPEATS = "repeats", _("It repeats words that were corrected")


HOLDING = (Status.ACTIVE, Status.NEEDS_REVIEW)
PEOPLE = (Origin.USER, Origin.OTHER_PERSON)
AGENT_ORIGINS = (Origin.ASSISTANT, Origin.INFERENCE)
AGENTS_OWN = Q(origin__in=AGENT_ORIGINS, confirmed=False, pinned=False, unreviewed=False)
FOR_REVIEW = Q(status=Status.NEEDS_REVIEW) | Q(unreviewed=True)

OPEN, CLOSED = "open", ("kept", "dropped")  # the states of a commitment

USUAL_IMPORTANCE = 0.5
# Somebody chose to keep these, so wake-up considers them however old they are.
STANDS_OUT = Q(kind__in=NOTE_KINDS) | Q(pinned=True) | Q(importance__gt=USUAL_IMPORTANCE)
# Nearly all drawers are of this sort, and the database keeps a `Tally` of them as they are written.
TALLIED = Q(
    kind__in=[Kind.TURN, Kind.PASSAGE],
    world=REAL_WORLD,
    persona="",
    also_in=[],
    valid_from__isnull=True,
    valid_to__isnull=True,
)
UNTALLIED = Q(status=Status.ACTIVE) & ~TALLIED


def of_kinds(names: Collection[str]) -> Q:
    """Match these kinds or tags. Tags are tested only if asked for, as that test has no index."""
    tags = [name for name in names if name in Tag.values]
    kinds = Q(kind__in=[name for name in names if name not in tags])
    return kinds | Q(tags__overlap=tags) if tags else kinds


class DrawerQuerySet(models.QuerySet["Drawer"]):
    def visible_to(self, caller: Caller) -> "DrawerQuerySet":
        return self.filter(caller.sees())

    def recallable(self, scope: Scope) -> "DrawerQuerySet":
        """The one rule for what may be recalled. Every search and listing starts here."""
        if scope.known_at:
            return self.filter(Exists(believed(scope).filter(id=OuterRef("pk"))))
        return self.filter(*_conditions(scope))

    def with_places(self) -> "DrawerQuerySet":
        return self.select_related("wing", "room", "source")

    def commitments(self, *states: str) -> "DrawerQuerySet":
        """Return the commitments, with `commitment_state`. A withdrawn outcome reopens one."""
        closings = Drawer.objects.filter(
            status=Status.ACTIVE, evidence__cited=OuterRef("pk"), evidence__relation__in=CLOSED
        )
        state = Coalesce(
            Subquery(closings.order_by("-pk").values("evidence__relation")[:1]), Value(OPEN)
        )
        found = self.filter(kind=Kind.COMMITMENT).annotate(**{"commitment_state": state})
        return found.filter(Q(commitment_state__in=states)) if states else found


class Drawer(PublicModel):
    """Verbatim text: whatever can be recalled, cited or corrected."""

    text = models.TextField(_("text"))
    kind = models.CharField(_("kind"), choices=Kind, default=Kind.NOTE)
    tags = ArrayField(
        models.CharField(choices=Tag), verbose_name=_("tags"), default=list, blank=True
    )
    origin = models.CharField(_("origin"), choices=Origin)
    speaker = models.CharField(_("speaker"), blank=True)
    generated_by = models.TextField(
        _("generated by"), blank=True, help_text=_("The model that Palace had write these words.")
    )

    wing = models.ForeignKey(
        Wing, models.PROTECT, related_name="drawers", verbose_name=_("wing"), db_index=False
    )
    room = models.ForeignKey(Room, models.PROTECT, related_name="drawers", verbose_name=_("room"))
    # Names in an array, since simple-history does not revise many-to-many fields reliably.
    also_in = ArrayField(
        models.CharField(), verbose_name=_("further rooms"), default=list, blank=True
    )
    persona = models.CharField(_("persona"), blank=True)
    world = models.CharField(_("world"), default=REAL_WORLD)

    source = models.ForeignKey(
        Source,
        models.PROTECT,
        related_name="drawers",
        verbose_name=_("source"),
        null=True,
        blank=True,
        db_index=False,
    )
    position = models.PositiveIntegerField(_("position"), default=0)
    locator = models.JSONField(_("place"), default=dict, blank=True)
    turn_key = models.CharField(
        blank=True, db_collation="C", help_text=_("The same in every copy of a turn.")
    )
    part = models.PositiveIntegerField(default=0, help_text=_("Counts the pieces of a long turn."))
    mined_hash = models.CharField(
        blank=True,
        help_text=_("Of the words as the source had them, whatever was corrected since."),
    )
    left_source = models.BooleanField(
        default=False,
        help_text=_("Mining retired this drawer, and revives it if the source has it again."),
    )

    occurred_at = models.DateTimeField(_("occurred"), null=True, blank=True)
    valid_from = models.DateTimeField(_("valid from"), null=True, blank=True)
    valid_to = models.DateTimeField(_("valid until"), null=True, blank=True)
    created_at = models.DateTimeField(_("stored"), default=timezone.now)

    status = models.CharField(_("status"), choices=Status, default=Status.ACTIVE)
    superseded_by = models.ForeignKey(
        "self",
        models.SET_NULL,
        related_name="supersedes",
        verbose_name=_("replaced by"),
        null=True,
        blank=True,
    )
    held_until = models.DateTimeField(
        _("held until"),
        null=True,
        blank=True,
        help_text=_("It was right until then, and was superseded because things changed."),
    )
    doubt = models.CharField(_("doubt"), choices=Doubt, blank=True)
    corrected = models.BooleanField(
        _("corrected"), default=False, help_text=_("These words come from a correction.")
    )
    confirmed = models.BooleanField(
        _("confirmed"), default=False, help_text=_("The owner vouches for it.")
    )
    unreviewed = models.BooleanField(
        _("awaits review"),
        default=False,
        help_text=_("An agent changed what a person said, and the owner has not looked yet."),
    )
    importance = models.FloatField(_("importance"), default=USUAL_IMPORTANCE)
    pinned = models.BooleanField(_("pinned"), default=False)
    revision = models.PositiveIntegerField(_("revision"), default=1)

    objects = DrawerQuerySet.as_manager()
    history = revisions(
        no_db_index=["uid", "superseded_by", "wing"],
        indexes=[models.Index(fields=["wing", "history_id"], name="revision_by_wing")],
    )

    class Meta:
        verbose_name = _("memory")
        verbose_name_plural = _("memories")
        indexes = [
            models.Index(fields=["wing", "occurred_at"], name="drawer_by_wing_and_time"),
            models.Index(fields=["source", "position"], name="drawer_by_place"),
            models.Index(fields=["occurred_at"], name="drawer_by_time"),
            models.Index(fields=["wing"], condition=STANDS_OUT, name="drawer_that_stands_out"),
            models.Index(
                fields=["kind", "wing"],
                condition=~Q(kind__in=[Kind.TURN, Kind.PASSAGE]),
                name="drawer_of_a_rare_kind",
            ),
            models.Index(
                fields=["wing", "room"], condition=Q(status=Status.ACTIVE), name="drawer_to_count"
            ),
            models.Index(
                fields=["status", "id"], condition=~Q(status=Status.ACTIVE), name="drawer_set_aside"
            ),
            models.Index(fields=["wing"], condition=UNTALLIED, name="drawer_untallied"),
            models.Index(fields=["origin"], name="drawer_by_origin"),
            GinIndex(fields=["tags"], name="drawer_by_tag"),
            GinIndex(fields=["also_in"], name="drawer_by_further_room"),
            models.Index(fields=["id"], condition=FOR_REVIEW, name="drawer_for_review"),
            models.Index(
                fields=["wing", "occurred_at"],
                condition=Q(origin=Origin.USER),
                name="drawer_of_the_user",
            ),
        ]
        constraints = [
            one_of("drawer", "origin", Origin),
            one_of("drawer", "status", Status),
            models.CheckConstraint(condition=~Q(text=""), name="drawer_has_text"),
            models.CheckConstraint(
                condition=Q(importance__range=(0, 1)), name="drawer_importance_is_a_share"
            ),
            models.CheckConstraint(
                condition=Q(valid_to__gt=F("valid_from")), name="drawer_ends_after_it_starts"
            ),
            models.CheckConstraint(
                condition=Q(held_until=None) | Q(status=Status.SUPERSEDED),
                name="drawer_held_until_it_was_superseded",
            ),
            models.UniqueConstraint(
                fields=["turn_key", "part", "wing"],
                condition=~Q(turn_key=""),
                name="turn_is_stored_once",
            ),
        ]

    def __str__(self) -> str:
        return Truncator(" ".join(self.text[:200].split())).chars(80)

    @property
    def words(self) -> str:
        """Its text without what a host wrapped around it. A file has no such wrapping."""
        if self.locator.get("transport"):
            return ""
        return self.text if self.kind == Kind.PASSAGE else without_wrapping(self.text)

    @cached_property
    def commitment_state(self) -> str:
        """Whether a commitment is open, kept or dropped. It is empty for any other kind."""
        if self.kind != Kind.COMMITMENT:
            return ""
        return next(
            (each.commitment_state for each in Drawer.objects.filter(pk=self.pk).commitments()), ""
        )

    @property
    def is_agents_own(self) -> bool:
        """Whether an agent may change it with no review: no person said it or vouched for it."""
        return self.origin in AGENT_ORIGINS and not (
            self.confirmed or self.pinned or self.unreviewed
        )

    def put_in(self, source: Source, position: int) -> None:
        """Set a new drawer's source, and copy the source's world and persona."""
        self.source, self.position = source, position
        self.persona, self.world = source.persona, source.world


class Review(Drawer):
    """The drawers that wait for the owner, as a list of their own in the admin."""

    class Meta:
        proxy = True
        verbose_name = _("memory to review")
        verbose_name_plural = _("memories to review")


def revisions_at(moment: datetime) -> models.QuerySet[Any]:
    """Each drawer's revision that was the latest at that moment."""
    known = Drawer.history.filter(history_date__lte=moment).order_by()
    later = known.filter(id=OuterRef("id"), revision__gt=OuterRef("revision"))
    return known.filter(~Exists(later))


def believed(scope: Scope) -> models.QuerySet[Any]:
    """The revisions that could be recalled at the scope's `known_at`."""
    assert scope.known_at  # noqa: S101
    records = revisions_at(scope.known_at).filter(*_conditions(scope))
    if scope.still_in is None:
        return records
    return records.filter(Exists(Drawer.objects.filter(pk=OuterRef("id"), wing__in=scope.still_in)))


def _conditions(scope: Scope) -> Iterator[Q]:
    """Return a scope's filters, which work on both drawers and their revisions."""
    yield Q(wing__in=scope.wing_ids, world=scope.world, persona__in={"", scope.persona})
    yield from _holding(scope)
    if not scope.is_introspective:
        yield ~Q(kind__in=SELF_KINDS)
    if scope.rooms is not None:
        rooms = dict(scope.rooms)
        yield Q(room__in=list(rooms)) | Q(also_in__overlap=list(rooms.values()))
    if scope.during:
        yield reduce(or_, (Q(occurred_at__gte=a, occurred_at__lt=b) for a, b in scope.during))
    if scope.kind:
        yield of_kinds(scope.kind)
    filters = {
        "origin__in": scope.origin,
        "speaker__iexact": scope.speaker,
        "occurred_at__gte": scope.since,
        "occurred_at__lt": scope.before,
    }
    yield Q(**{name: value for name, value in filters.items() if value})


def _holding(scope: Scope) -> Iterator[Q]:
    active = Q(status=Status.ACTIVE)
    if scope.tense == Tense.ANY:
        yield active | Q(held_until__isnull=False)
        return
    yield Q(valid_from=None) | Q(valid_from__lte=scope.at)
    yield Q(valid_to=None) | Q(valid_to__gt=scope.at)
    if scope.tense == Tense.PRESENT:
        yield active
        return
    yield active | Q(held_until__gt=scope.at)
    # A fact with no start was true before it was told. Other words hold from when they were said.
    said = Q(occurred_at=None) | Q(occurred_at__lte=scope.at)
    yield Q(valid_from__isnull=False) | Q(kind=Kind.FACT) | said
