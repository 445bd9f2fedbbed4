"""Adding, ending and superseding facts."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Required, Unpack

from django.db import transaction
from django.db.models import Max, Min
from django.utils import timezone

from knowledge import conflicts
from knowledge.entities import WingEntities
from knowledge.models import Entity, Fact, Predicate, predicate_key
from knowledge.queries import get_fact
from knowledge.windows import Window
from memories.callers import Caller
from memories.corrections.correct import superseded_by
from memories.corrections.targets import guarded_among, lock_drawers, require_holding, revise_as
from memories.drawers.evidence import citations, link
from memories.drawers.notes import DrawerFields, draft, store_with_evidence
from memories.drawers.store import descendants, follow_up, revise, write_revisions
from memories.errors import Conflict, InvalidInput, NotFound
from memories.models import HOLDING, Doubt, Drawer, Evidence, Kind, Status
from memories.models.drawers import AGENT_ORIGINS
from memories.recall.scope import scope_for
from memories.scope import PlaceFilter
from memories.text.masking import masked_object


class CitingFields(DrawerFields, total=False):
    """A new drawer's fields, with its wing and the drawers that it rests on."""

    wing: Required[str]
    evidence: Sequence[str]
    quotes: Mapping[str, str]


class FactFields(CitingFields, total=False):
    subject: Required[str]
    predicate: Required[str]
    object: Required[str]
    subject_type: str
    object_type: str
    confidence: float


class _Statement:
    """A fact that a caller has stated, with its entities looked up. It is not stored yet."""

    def __init__(
        self,
        caller: Caller,
        *,
        wing: str,
        subject: str,
        predicate: str,
        object: str,
        subject_type: str = "",
        object_type: str = "",
        confidence: float = 1,
        evidence: Sequence[str] = (),
        quotes: Mapping[str, str] | None = None,
        **fields: Unpack[DrawerFields],
    ) -> None:
        object = masked_object(subject, predicate, object)
        text = f"{subject} {predicate.replace('_', ' ')} {object}"
        fields["kind"] = Kind.FACT
        self.drawer = draft(
            caller,
            wing=wing,
            text=text,
            is_derived=bool(evidence) and not caller.is_owner,
            **fields,
        )
        register = WingEntities(self.drawer.wing_id, self.drawer.world, self.drawer.persona)
        self.links = citations(caller, self.drawer, evidence, quotes)
        self.fact = Fact(
            subject=register.enter(subject, subject_type),
            predicate=predicate,
            predicate_key=predicate_key(predicate),
            object=register.enter(object, object_type),
            confidence=confidence,
        )
        # The stored facts with this subject and predicate, whatever their object.
        self.values = (
            self.fact.subject.facts_about.filter(
                predicate_key=self.fact.predicate_key, drawer__status__in=HOLDING
            )
            .select_related("drawer")
            .order_by("pk")
        )

    def rests_on(self, drawer: Drawer) -> bool:
        """Return whether the statement cites the drawer, or anything derived from the drawer."""
        derived = {drawer.pk, *descendants([drawer.pk], Evidence.objects.in_force())}
        return any(link.cited_id in derived for link in self.links)

    def store(self, reason: str) -> Drawer:
        store_with_evidence(self.drawer, self.links, reason=reason)
        self.fact.drawer = self.drawer
        self.fact.save(force_insert=True)
        return self.drawer


@transaction.atomic
def add_fact(*, caller: Caller, **given: Unpack[FactFields]) -> Fact:
    """Store a fact. Stating the same fact again returns the existing one, with any new evidence
    added. A fact that overlaps another value of a single-valued predicate is held for review, and
    the reply names the conflict."""
    statement = _Statement(caller, **given)
    drawer, known = statement.drawer, _find_same_fact(statement)
    # A person's statement is stored as a new fact, and supersedes an agent's identical one.
    outranks = known and drawer.origin not in AGENT_ORIGINS and known.drawer.origin in AGENT_ORIGINS
    if known and (not outranks or statement.rests_on(known.drawer)):
        add_evidence(caller, known.drawer, given.get("evidence", ()), given.get("quotes", {}))
        return get_fact(caller=caller, id=known.drawer.uid)
    if known:
        drawer.valid_from, drawer.valid_to = known.window
    elif not drawer.valid_from:
        drawer.valid_from = _earliest_start(statement)
    if drawer.origin in AGENT_ORIGINS and not caller.is_owner and _was_refuted(statement):
        drawer.status, drawer.doubt = Status.NEEDS_REVIEW, Doubt.REPEATS
    statement.store("Added")
    if known:
        revise([known.pk], reason="A person stated it", unreviewed=False, **superseded_by(drawer))
    conflicts.reconcile([drawer.pk])
    return get_fact(caller=caller, id=drawer.uid)


@transaction.atomic
def invalidate_fact(
    *,
    caller: Caller,
    id: str = "",
    subject: str = "",
    predicate: str = "",
    object: str = "",
    at: datetime | None = None,
    reason: str = "It no longer holds",
    expected_revision: int | None = None,
    **place: Unpack[PlaceFilter],
) -> Fact:
    """End a fact, now or at another time. A query as of an earlier date still finds it. If the fact
    was never true, retract or refute its drawer instead."""
    at = at or timezone.now()
    if id:
        facts = [get_fact(caller=caller, id=id)]
    else:
        facts = _find_by_triple(caller, subject, predicate, object, place)
    first, *others = (fact.drawer.uid for fact in _facts_that_can_end(facts, at))
    drawers = lock_drawers(caller, first, others, expected_revision)
    require_holding(caller, drawers)
    revise_as(caller, drawers, reason=reason, valid_to=at)
    return get_fact(caller=caller, id=first)


@transaction.atomic
def supersede_fact(
    *,
    caller: Caller,
    old_object: str = "",
    at: datetime | None = None,
    reason: str = "It changed",
    **given: Unpack[FactFields],
) -> Fact:
    """End a subject's current value for a predicate, and start a new value at the same moment."""
    at = at or timezone.now()
    given["valid_from"] = at
    statement = _Statement(caller, **given)
    values = list(statement.values.select_for_update(of=["drawer"], no_key=True))
    earlier = [fact for fact in values if fact.object_id != statement.fact.object_id]
    if old_object:
        old_object = masked_object(given["subject"], given["predicate"], old_object)
        named = Entity.objects.filter(wing=statement.drawer.wing_id).called(old_object)
        earlier = [fact for fact in earlier if fact.object in named]
    if not earlier:
        value = repr(old_object) if old_object else "another value"
        raise NotFound(
            f"{given['subject']!r} has no fact {given['predicate']!r} with "
            f"{value} in this wing. Add the fact instead."
        )
    earlier = _facts_that_can_end(earlier, at)
    ending = [fact.drawer for fact in earlier]
    if len({fact.object_id for fact in earlier}) > 1 and not _is_single_valued(statement):
        raise InvalidInput("old_object: Several values hold at that time. Name the one that ends.")

    # The new value may have been stated already, without a date or in conflict with the old one.
    same = [fact for fact in values if fact.object_id == statement.fact.object_id]
    later = [fact for fact in same if fact.window.overlaps(Window(at, None))]
    waiting = [fact.drawer for fact in later if fact.drawer.status == Status.NEEDS_REVIEW]
    holding = (fact.drawer for fact in later if fact.window.holds_at(at))
    if standing := next((drawer for drawer in holding if drawer not in waiting), None):
        revise_as(caller, ending, reason=reason, valid_to=at, superseded_by=standing)
        return get_fact(caller=caller, id=standing.uid)

    # A value that is inserted between two others lasts until the next one begins.
    following = statement.values.filter(drawer__valid_from__in=[d.valid_to for d in ending])
    statement.drawer.valid_to = following.aggregate(first=Min("drawer__valid_from"))["first"]
    guarded = bool(guarded_among([*ending, *waiting]))
    statement.drawer.unreviewed = guarded and not caller.is_owner
    new = statement.store(reason)
    # All the revisions are written before conflicts are checked, or the new value would raise one.
    write_revisions([each.pk for each in waiting], reason, **superseded_by(new))
    write_revisions([each.pk for each in ending], reason, valid_to=at, superseded_by=new)
    follow_up([each.pk for each in [*waiting, *ending, new]])
    return get_fact(caller=caller, id=new.uid)


def add_evidence(
    caller: Caller, known: Drawer, evidence: Sequence[str], quotes: Mapping[str, str]
) -> None:
    """Link new evidence to a stored drawer.

    Only the owner may add evidence to a person's statement. Otherwise the statement would become
    doubtful whenever an agent's note was withdrawn.
    """
    (known,) = lock_drawers(caller, known.uid)
    cited = set(known.evidence.in_force().values_list("cited__uid", flat=True))
    new = [uid for uid in evidence if uid not in cited]
    if new and (known.is_agents_own or caller.is_owner):
        quotes = {uid: quote for uid, quote in quotes.items() if uid in new}
        links = citations(caller, known, new, quotes)
        link(known, links, from_revision=known.revision + 1)
        revise([known.pk], reason="Stated again, with more evidence")


def _find_same_fact(statement: _Statement) -> Fact | None:
    """Return the stored fact that the statement repeats, unless the statement gives other dates."""
    start, end = statement.drawer.valid_from, statement.drawer.valid_to
    for fact in statement.values.filter(object=statement.fact.object):
        window = fact.window
        is_over = window.end and window.end <= timezone.now()
        is_stale = (fact.drawer.status, fact.drawer.doubt) == (Status.NEEDS_REVIEW, Doubt.EVIDENCE)
        same_start = start == window.start or not (start or (is_over and not end))
        same_end = end == window.end or not (end or (is_over and not start))
        if same_start and same_end and not is_stale:
            return fact
    return None


def _was_refuted(statement: _Statement) -> bool:
    fact = statement.fact
    same = fact.subject.facts_about.filter(predicate_key=fact.predicate_key, object=fact.object)
    window = Window(statement.drawer.valid_from, statement.drawer.valid_to)
    refuted = same.filter(drawer__status=Status.REFUTED).select_related("drawer")
    return any(each.window.overlaps(window) for each in refuted)


def _earliest_start(statement: _Statement) -> datetime | None:
    """Choose a start for an undated fact: the end of the last fact that it follows, if any."""
    rivals = statement.values.filter(drawer__valid_to__lte=timezone.now())
    if end := statement.drawer.valid_to:
        rivals = rivals.filter(drawer__valid_to__lt=end)
    if not _is_single_valued(statement):
        rivals = rivals.filter(object=statement.fact.object)
    return rivals.aggregate(last=Max("drawer__valid_to"))["last"]


def _is_single_valued(statement: _Statement) -> bool:
    return Predicate.objects.filter(key=statement.fact.predicate_key, single_valued=True).exists()


def _find_by_triple(
    caller: Caller, subject: str, predicate: str, object: str, place: PlaceFilter
) -> list[Fact]:
    entities = Entity.objects.within(scope_for(caller, **place))
    facts = Fact.objects.filter(
        subject__in=entities.known_as(subject),
        predicate_key=predicate_key(predicate),
        object__in=entities.known_as(object, masked_object(subject, predicate, object)),
        drawer__status__in=HOLDING,
    )
    if found := list(facts.select_related("drawer").order_by("pk")):
        return found
    raise NotFound(f"There is no fact {subject!r} {predicate!r} {object!r}. Check its spelling.")


def _facts_that_can_end(facts: Sequence[Fact], at: datetime) -> list[Fact]:
    """Return the facts that can end at this moment, or raise an error that says why none can."""
    if ending := [fact for fact in facts if fact.window.can_end_at(at)]:
        return ending
    start, end = facts[-1].window
    if end and end <= at:
        raise Conflict(f"{facts[-1].drawer.uid} ended already, at {end.isoformat()}.")
    raise InvalidInput(
        f"at: {facts[-1].drawer.uid} begins at {start and start.isoformat()}, so it cannot end "
        f"at {at.isoformat()}. If it never held, retract it."
    )
