"""What a narrative can be about, and which drawers the model reads for each kind of subject."""

import re
from dataclasses import asdict, dataclass
from typing import Any, TypedDict, Unpack

from django.db.models import Q, QuerySet
from django.utils import timezone

from diary import volumes
from diary.entries import diary_wing
from diary.models import Form, Narrative
from knowledge.families import curate
from knowledge.models import Entity
from memories.callers import SCHEDULER
from memories.errors import InvalidInput, NotFound
from memories.models import REAL_WORLD, Drawer, Kind, Origin, Source, Wing
from memories.recall.surroundings import in_place
from memories.scope import Scope
from memories.text.dates import parse_period
from memories.text.terms import is_unspaced
from memories.wings.manage import find_wing

INSTRUCTIONS: dict[str, str] = {
    Form.CONVERSATION: (
        "Summarise this conversation or document: what it was about, what was "
        "decided, and what was left open."
    ),
    Form.FAMILY: (
        "Summarise what these records say about their topic, and how that changed over time."
    ),
    Form.VOLUME: "Tell these records as one story, in the order given, with their dates.",
    Form.DAY: (
        "Write the diary entry of this day: what happened, what was decided and what was learned."
    ),
    Form.PORTRAIT: (
        "Write a portrait of the person named in `subject`: who they are, what they "
        "care about, and how they have changed. Say nothing of others except as it bears on them."
    ),
    Form.SELF: (
        "You are the assistant named in `subject`. In the first person, tell what you "
        "have worked on, agreed to and learned. Do not guess at your own nature."
    ),
}


class SubjectScope(TypedDict, total=False):
    world: str
    persona: str
    all_wings: bool


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What one narrative is about. `subject` is an id, a day or a name, depending on `form`."""

    form: str
    subject: str
    wing_id: int
    world: str = REAL_WORLD
    persona: str = ""
    all_wings: bool = False

    @classmethod
    def of(cls, narrative: Narrative) -> "Subject":
        place = {name: getattr(narrative.drawer, name) for name in ("wing_id", "world", "persona")}
        return cls(
            form=narrative.form, subject=narrative.subject, all_wings=narrative.all_wings, **place
        )

    @property
    def as_payload(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "wing_id"}

    def narratives(self) -> QuerySet[Narrative]:
        place = {
            "drawer__wing": self.wing_id,
            "drawer__world": self.world,
            "drawer__persona": self.persona,
        }
        return Narrative.objects.filter(form=self.form, subject__iexact=self.subject, **place)

    def title(self) -> str:
        """Return the title to show the model. It is never stored, as its words may be erased."""
        if self.form in (Form.DAY, Form.PORTRAIT, Form.SELF):
            return self.subject
        return str(_get_subject_row(self.form, self.subject))

    def drawer_ids(self) -> list[int]:
        """Return the drawers to read: oldest first, or in a volume's or conversation's order."""
        if self.form == Form.VOLUME:
            entries = volumes.resolve_entries(_get_subject_row(self.form, self.subject))
            ids = [pk for entry in entries for pk in entry.drawer_ids]
        elif self.form == Form.CONVERSATION:
            places = Drawer.objects.filter(source__uid=self.subject).order_by("position", "pk")
            ids = [each.pk for _, each in in_place(list(places.defer("text")), self._scope())]
        else:
            about = self.readable().filter(self._subject_filter())
            return list(
                about.order_by("occurred_at", "position", "pk").values_list("pk", flat=True)
            )
        allowed = set(self.readable().filter(pk__in=ids).values_list("pk", flat=True))
        return [pk for pk in dict.fromkeys(ids) if pk in allowed]

    def has_drawers(self) -> bool:
        if self.form in (Form.VOLUME, Form.CONVERSATION):
            return bool(self.drawer_ids())
        return self.readable().filter(self._subject_filter()).exists()

    def readable(self) -> QuerySet[Drawer]:
        drawers = Drawer.objects.recallable(self._scope()).exclude(kind=Kind.NARRATIVE)
        if self.form == Form.VOLUME:
            return drawers
        # Extracted drawers are left out, because they only repeat sources that are read anyway.
        return drawers.exclude(origin=Origin.TOOL).filter(Q(generated_by="") | Q(kind=Kind.PASSAGE))

    def _scope(self) -> Scope:
        others = Wing.objects.exclude(sharing=Wing.Sharing.PRIVATE).values_list("pk", flat=True)
        wing_ids = (self.wing_id, *(others if self.all_wings else ()))
        return Scope(wing_ids=wing_ids, at=timezone.now(), world=self.world, persona=self.persona)

    def _subject_filter(self) -> Q:
        match self.form:
            case Form.FAMILY:
                return Q(membership__family=_get_subject_row(self.form, self.subject))
            case Form.DAY:
                start, end = parse_period(self.subject)
                return Q(occurred_at__gte=start, occurred_at__lt=end) & ~Q(kind=Kind.PASSAGE)
            case Form.SELF:
                shared = Q(kind__in=[Kind.AGREEMENT, Kind.EXPERIENCE, Kind.RELATIONSHIP])
                return ~Q(kind__in=[Kind.TURN, Kind.PASSAGE]) & (
                    Q(entry__agent__iexact=self.subject)
                    | Q(kind=Kind.CHECKPOINT, speaker__iexact=self.subject)
                    | shared
                )
        return self._about_person()

    def _about_person(self) -> Q:
        if self.subject.casefold() == Origin.USER:
            return Q(origin=Origin.USER)
        entities = Entity.objects.within(self._scope()).known_as(self.subject)
        names = {self.subject, *(name for each in entities for name in (each.name, *each.aliases))}
        words = "|".join(
            re.escape(n) if is_unspaced(n) else rf"(?<![a-z]){re.escape(n)}(?![a-z])" for n in names
        )
        return Q(text__iregex=words) | Q(speaker__iregex=f"^({words})$")


def resolve_subject(
    *, form: str, subject: str, wing: str = "", **scope: Unpack[SubjectScope]
) -> Subject:
    """Validate a request's subject.

    A source, family or volume brings its own wing, world and persona. For other forms the caller
    names them.
    """
    if form in (Form.CONVERSATION, Form.FAMILY, Form.VOLUME):
        if wing or scope:
            raise InvalidInput(
                f"{'wing' if wing else min(scope)}: Leave this out. A {form} has its own scope."
            )
        row = _get_subject_row(form, subject)
        return Subject(
            form=form, subject=row.uid, wing_id=row.wing_id, world=row.world, persona=row.persona
        )
    if form == Form.DAY:
        try:
            start, end = parse_period(subject)
        except InvalidInput as error:
            raise InvalidInput(f"subject: {error}") from None
        if (end - start).days > 1:
            raise InvalidInput("subject: Name one day, such as 2026-03-14.")
        subject = timezone.localdate(start).isoformat()
    if not (wing or form == Form.SELF):
        raise InvalidInput("wing: Name the wing to read. The result is stored there too.")
    home = find_wing(SCHEDULER, wing or diary_wing(subject))
    return Subject(form=form, subject=subject, wing_id=home.pk, **scope)


def _get_subject_row(form: str, id: str) -> Any:
    if form == Form.FAMILY:
        return curate.get_family(caller=SCHEDULER, id=id)
    if form == Form.VOLUME:
        return volumes.get_volume(caller=SCHEDULER, id=id)
    if source := Source.objects.filter(uid=id).first():
        return source
    raise NotFound(f"No source has the id {id!r}. Use the `source_id` of one of its drawers.")
