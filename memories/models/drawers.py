from functools import reduce
from operator import or_

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import F, Q
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from memories.callers import Caller
from memories.models.base import PublicModel, one_of, revisions
from memories.models.sources import Source
from memories.models.wings import Room, Wing
from memories.scope import REAL_WORLD, Scope
from memories.transport import without_transport


class Kind(models.TextChoices):
    TURN = "turn", _("Turn of a conversation")
    PASSAGE = "passage", _("Passage of a file")
    NOTE = "note", _("Note")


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
    SUPERSEDED = "superseded", _("Superseded")
    REFUTED = "refuted", _("Refuted")
    RETRACTED = "retracted", _("Retracted")
    ARCHIVED = "archived", _("Archived")


# Somebody chose to keep these, so wake-up considers them however old they are.
STANDS_OUT = Q(kind=Kind.NOTE) | Q(pinned=True) | Q(importance__gt=0.5)


class DrawerQuerySet(models.QuerySet["Drawer"]):
    def visible_to(self, caller: Caller) -> "DrawerQuerySet":
        return self if caller.wing_ids is None else self.filter(wing__in=caller.wing_ids)

    def recallable(self, scope: Scope) -> "DrawerQuerySet":
        """The one rule for what may be recalled. Every search and listing starts here."""
        conditions = [
            Q(status=Status.ACTIVE, wing__in=scope.wing_ids, world=scope.world),
            Q(persona__in={"", scope.persona}),
            Q(valid_from=None) | Q(valid_from__lte=scope.at),
            Q(valid_to=None) | Q(valid_to__gt=scope.at),
        ]
        if scope.rooms is not None:
            rooms = dict(scope.rooms)
            conditions.append(Q(room__in=list(rooms)) | Q(also_in__overlap=list(rooms.values())))
        if scope.during:
            periods = (
                Q(occurred_at__gte=start, occurred_at__lt=end) for start, end in scope.during
            )
            conditions.append(reduce(or_, periods))
        filters = {
            "kind__in": scope.kind,
            "origin__in": scope.origin,
            "speaker__iexact": scope.speaker,
            "occurred_at__gte": scope.since,
            "occurred_at__lt": scope.before,
        }
        return self.filter(*conditions, **{name: value for name, value in filters.items() if value})

    def with_places(self) -> "DrawerQuerySet":
        return self.select_related("wing", "room", "source")


class Drawer(PublicModel):
    """Verbatim text: whatever can be recalled, cited or corrected."""

    text = models.TextField(_("text"))
    kind = models.CharField(_("kind"), choices=Kind, default=Kind.NOTE)
    origin = models.CharField(_("origin"), choices=Origin)
    speaker = models.CharField(_("speaker"), blank=True)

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
        verbose_name=_("superseded by"),
        null=True,
        blank=True,
    )
    importance = models.FloatField(_("importance"), default=0.5)
    pinned = models.BooleanField(_("pinned"), default=False)
    revision = models.PositiveIntegerField(_("revision"), default=1)

    objects = DrawerQuerySet.as_manager()
    history = revisions(no_db_index=["uid", "source", "room", "superseded_by"])

    class Meta:
        verbose_name = _("drawer")
        verbose_name_plural = _("drawers")
        indexes = [
            models.Index(fields=["wing", "occurred_at"], name="drawer_by_wing_and_time"),
            models.Index(fields=["source", "position"], name="drawer_by_place"),
            models.Index(fields=["occurred_at"], name="drawer_by_time"),
            models.Index(fields=["wing"], condition=STANDS_OUT, name="drawer_that_stands_out"),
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
        return self.text if self.kind == Kind.PASSAGE else without_transport(self.text)

    def put_in(self, source: Source, position: int) -> None:
        """Give a new drawer its source, whose scope it takes."""
        self.source, self.position = source, position
        self.persona, self.world = source.persona, source.world
