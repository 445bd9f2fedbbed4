"""The models for entities, facts, conflicts, tunnels, topic families, proposals and visits."""

import unicodedata

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import MD5, Greatest, Least
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from knowledge.windows import Window
from memories.models import HOLDING, REAL_WORLD, Drawer, Room, Wing
from memories.models.base import PublicModel, one_of, revisions
from memories.models.shelves import Shelf
from memories.scope import Scope


def name_key(name: str) -> str:
    """Normalise a name for comparison: case, spacing and Unicode variants make no difference."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("’", "'").split())


def predicate_key(predicate: str) -> str:
    """Normalise a predicate, so that `works at`, `Works-At` and `works_at` are the same."""
    return name_key(predicate.replace("_", " ").replace("-", " ")).replace(" ", "_") or predicate


class EntityQuerySet(models.QuerySet["Entity"]):
    def within(self, scope: Scope) -> "EntityQuerySet":
        personas = {"", scope.persona}
        return self.filter(wing__in=scope.wing_ids, world=scope.world, persona__in=personas)

    def called(self, *names: str) -> "EntityQuerySet":
        """Keep the entities that have one of these names or aliases."""
        return self.filter(keys__overlap=list(map(name_key, names)))

    def known_as(self, *names: str) -> "EntityQuerySet":
        """Like `called`, but an alias in one wing also finds the entity's name in other wings."""
        return self.called(*names, *self.called(*names).values_list("key", flat=True))


class Entity(PublicModel):
    """Someone or something that facts are about.

    An entity belongs to one wing, world and persona, so that its names never show elsewhere. A read
    treats the entities of the same name in its scope as one.
    """

    wing = models.ForeignKey(Wing, models.CASCADE, related_name="entities", verbose_name=_("wing"))
    world = models.CharField(_("world"), default=REAL_WORLD)
    persona = models.CharField(_("persona"), blank=True)
    name = models.CharField(_("name"))
    type = models.CharField(_("type"), blank=True)
    aliases = ArrayField(models.CharField(), verbose_name=_("aliases"), default=list, blank=True)
    key = models.TextField(help_text="The name, as it is compared.")
    keys = ArrayField(models.TextField(), help_text="The name and the aliases, likewise.")

    objects = EntityQuerySet.as_manager()

    class Meta:
        verbose_name = _("person or thing")
        verbose_name_plural = _("people and things")
        indexes = [GinIndex(fields=["keys"], name="entity_by_any_name")]
        constraints = [
            # The key is hashed, because a long name would not fit in the index.
            models.UniqueConstraint("wing", "world", "persona", MD5("key"), name="entity_is_unique")
        ]

    def __str__(self) -> str:
        return self.name

    def set_names(self, name: str, aliases: list[str]) -> None:
        spellings: dict[str, str] = {}
        for each in [name, *aliases]:
            spellings.setdefault(name_key(each), each)
        self.name, *self.aliases = spellings.values()
        self.key, self.keys = name_key(name), list(spellings)


class Predicate(models.Model):
    """The owner's setting for a predicate. A predicate with no row can have several values."""

    key = models.CharField(_("relation"), unique=True)
    single_valued = models.BooleanField(
        _("single-valued"), default=True, help_text=_("A subject has one value at a time.")
    )

    class Meta:
        verbose_name = _("relation")
        verbose_name_plural = _("relations")

    def __str__(self) -> str:
        return self.key.replace("_", " ")


class Fact(models.Model):
    """The subject, predicate and object of a `fact` drawer.

    The fact's dates, status and evidence are kept on the drawer.
    """

    drawer = models.OneToOneField(Drawer, models.CASCADE, primary_key=True, related_name="fact")
    subject = models.ForeignKey(
        Entity, models.PROTECT, related_name="facts_about", verbose_name=_("subject")
    )
    predicate = models.CharField(_("relation"))
    predicate_key = models.CharField(db_index=True)
    object = models.ForeignKey(
        Entity, models.PROTECT, related_name="facts_naming", verbose_name=_("object")
    )
    confidence = models.FloatField(_("confidence"), default=1)

    class Meta:
        verbose_name = _("fact")
        verbose_name_plural = _("facts")
        constraints = [
            models.CheckConstraint(
                condition=Q(confidence__range=(0, 1)), name="fact_confidence_is_a_share"
            )
        ]

    def __str__(self) -> str:
        return str(self.drawer)

    @property
    def window(self) -> Window:
        return Window(self.drawer.valid_from, self.drawer.valid_to)


class Conflict(PublicModel):
    """Two facts that cannot both hold. The challenger stays out of recall until this is settled."""

    class State(models.TextChoices):
        OPEN = "open", _("Open")
        COEXIST = "coexist", _("Both hold")

    standing = models.ForeignKey(
        Drawer, models.CASCADE, related_name="challenges", verbose_name=_("stored first")
    )
    challenger = models.ForeignKey(
        Drawer, models.CASCADE, related_name="conflicts", verbose_name=_("said later")
    )
    state = models.CharField(_("state"), choices=State, default=State.OPEN)
    created_at = models.DateTimeField(_("raised"), default=timezone.now)

    class Meta:
        verbose_name = _("conflict")
        verbose_name_plural = _("conflicts")
        constraints = [
            models.UniqueConstraint(fields=["standing", "challenger"], name="conflict_is_unique")
        ]

    def __str__(self) -> str:
        return f"{self.challenger} / {self.standing}"


class TunnelQuerySet(models.QuerySet["Tunnel"]):
    def within(self, scope: Scope) -> "TunnelQuerySet":
        """Keep the tunnels with both ends in scope. Any other would reveal a room outside it."""
        return self.filter(
            from_room__wing__in=scope.wing_ids,
            to_room__wing__in=scope.wing_ids,
            world=scope.world,
            persona__in={"", scope.persona},
        ).with_ends()

    def with_ends(self) -> "TunnelQuerySet":
        return self.select_related("from_room__wing", "to_room__wing", "from_drawer", "to_drawer")


class Tunnel(PublicModel):
    """An explicit link between two rooms, which can be followed in both directions."""

    from_room = models.ForeignKey(Room, models.CASCADE, related_name="+", verbose_name=_("from"))
    to_room = models.ForeignKey(Room, models.CASCADE, related_name="+", verbose_name=_("to"))
    from_drawer = models.ForeignKey(
        Drawer, models.SET_NULL, related_name="+", null=True, blank=True
    )
    to_drawer = models.ForeignKey(Drawer, models.SET_NULL, related_name="+", null=True, blank=True)
    label = models.TextField(_("label"), blank=True)
    world = models.CharField(_("world"), default=REAL_WORLD)
    persona = models.CharField(_("persona"), blank=True)
    by_owner = models.BooleanField(_("made by the owner"), default=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now)

    objects = TunnelQuerySet.as_manager()

    class Meta:
        verbose_name = _("tunnel")
        verbose_name_plural = _("tunnels")
        constraints = [
            models.CheckConstraint(condition=~Q(from_room=F("to_room")), name="tunnel_leads_away"),
            models.UniqueConstraint(
                Least("from_room", "to_room"),
                Greatest("from_room", "to_room"),
                "world",
                "persona",
                name="tunnel_is_unique",
            ),
        ]

    def __str__(self) -> str:
        return " ↔ ".join(f"{room.wing} / {room}" for room in (self.from_room, self.to_room))


class Family(Shelf):
    """A group of drawers on one topic. It keeps its id as drawers join and leave."""

    name = models.CharField(_("name"), blank=True, help_text=_("The title that the owner gave it."))
    merged_into = models.ForeignKey(
        "self", models.CASCADE, related_name="absorbed", null=True, blank=True
    )
    is_curated = models.BooleanField(
        default=False, help_text=_("The owner has changed it, so grouping joins it to no other.")
    )

    # These fields are derived from the members, so the history leaves them out.
    words = ArrayField(models.TextField(), default=list)
    titled_size = models.PositiveIntegerField(default=0, help_text="When `words` were chosen.")
    centre = models.BinaryField(null=True, help_text="The mean of its members' vectors.")
    weight = models.PositiveIntegerField(default=0, help_text="How many are in that mean.")
    space = models.CharField(blank=True, help_text="The fingerprint of their embedding model.")

    history = revisions(excluded_fields=["words", "titled_size", "centre", "weight", "space"])

    class Meta:
        verbose_name = _("topic")
        verbose_name_plural = _("topics")
        constraints = [
            one_of("family", "state", Shelf.State),
            models.CheckConstraint(
                condition=~Q(merged_into=F("id")), name="family_is_merged_into_another"
            ),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def title(self) -> str:
        comma = ", " if "".join(self.words).isascii() else "、"
        return self.name or comma.join(self.words) or str(_("Untitled"))


class Membership(models.Model):
    """The family that a drawer is in. `family` is null until enough drawers share its topic."""

    drawer = models.OneToOneField(
        Drawer, models.CASCADE, primary_key=True, related_name="membership"
    )
    family = models.ForeignKey(Family, models.CASCADE, related_name="memberships", null=True)
    by_owner = models.BooleanField(default=False, help_text="So it stays if its words change.")

    def __str__(self) -> str:
        return f"drawer {self.drawer_id} in family {self.family_id}"


class Verdict(models.TextChoices):
    """How the first drawer of a proposal relates to the second."""

    DUPLICATE = "duplicate", _("They say the same")
    COEXIST = "coexist", _("Both hold")
    SUPERSEDE = "supersede", _("The second took the first's place")
    REFUTE = "refute", _("The first is wrong")


class ProposalQuerySet(models.QuerySet["Proposal"]):
    def open(self) -> "ProposalQuerySet":
        """Keep the undecided proposals whose drawers still hold, unchanged and in one place."""
        return self.filter(
            state=Proposal.State.OPEN,
            first__status__in=HOLDING,
            second__status__in=HOLDING,
            first_hash=MD5("first__text"),
            second_hash=MD5("second__text"),
            second__wing=F("first__wing"),
            second__world=F("first__world"),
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
    """Two drawers that seem to repeat or contradict each other.

    Both are recalled as before until the owner decides.
    """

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
            models.CheckConstraint(condition=~Q(first=F("second")), name="proposal_is_of_two"),
        ]

    def __str__(self) -> str:
        return f"{self.first} / {self.second}"


class Visit(models.Model):
    """A record that one step of organising has processed a drawer. Jobs resume from these."""

    class Step(models.TextChoices):
        GROUP = "group"
        COMPARE = "compare"
        EXTRACT = "extract"
        JUDGE = "judge"

    pk = models.CompositePrimaryKey("drawer", "step")
    drawer = models.ForeignKey(Drawer, models.CASCADE, related_name="visits", db_index=False)
    step = models.CharField(choices=Step)
    revision = models.PositiveIntegerField()
    substance = models.CharField(help_text="A hash of its words and scope then.")
    has_failed = models.BooleanField(default=False, help_text="So a retry visits it again.")

    # The COMPARE step stores its results in these fields.
    opening = models.CharField(blank=True, help_text="A hash of a statement's first words.")
    tags = ArrayField(models.CharField(), default=list)

    class Meta:
        indexes = [
            models.Index(
                fields=["opening", "drawer"], condition=~Q(opening=""), name="visit_by_opening"
            ),
            models.Index(fields=["drawer"], condition=~Q(tags=[]), name="visit_with_tags"),
            models.Index(fields=["drawer"], condition=Q(has_failed=True), name="visit_that_failed"),
        ]

    def __str__(self) -> str:
        return f"{self.step} drawer {self.drawer_id}"


class Progress(models.Model):
    """How far a step has come in a wing. Only drawers that were revised later can be due."""

    pk = models.CompositePrimaryKey("wing", "step")
    wing = models.ForeignKey(Wing, models.CASCADE, related_name="+", db_index=False)
    step = models.CharField(choices=Visit.Step)
    history_id = models.BigIntegerField(help_text="The key of a revision of any drawer.")

    def __str__(self) -> str:
        return f"{self.step} wing {self.wing_id}"
