"""Storing an extracted item as an inference that cites its source. A repeat adds evidence."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone

from knowledge import facts
from knowledge.extraction.prompt import Candidate
from knowledge.extraction.validate import USER_NAMES
from knowledge.facts import CitingFields
from knowledge.models import Entity, Fact, name_key, predicate_key
from memories import limits
from memories.callers import Caller, Role
from memories.drawers.duplicates import are_duplicates, may_be_overruled
from memories.drawers.notes import add_drawer
from memories.models import Drawer, Kind, Origin, Status
from memories.models.drawers import OPEN, Tag
from memories.text.periods import day_named, is_past_tense
from memories.text.storable import checked_name

EXTRACTOR = Caller("extraction", Role.AGENT)
# This is below the default importance, so that wake-up lists the user's own words first.
IMPORTANCE = 0.4
# A commitment that was due, or else made, longer ago than this would only clutter wake-up.
COMMITMENT_LIFETIME = timedelta(days=30)
LONGEST_TEXT = 1000
_WITHDRAWN = (Status.RETRACTED, Status.REFUTED, Status.ARCHIVED)


class Finding(NamedTuple):
    """A candidate that has passed validation, with the drawers that support it."""

    candidate: Candidate
    quote: str
    evidence: list[Drawer]  # the first drawer contains the quote


def store_finding(finding: Finding, model: str) -> None:
    candidate, source = finding.candidate, finding.evidence[0]
    fields: CitingFields = {
        "wing": source.wing.name,
        "room": source.room.name,
        "world": source.world,
        "persona": source.persona,
        "origin": Origin.INFERENCE,
        "occurred_at": source.occurred_at,
        "importance": IMPORTANCE,
        "generated_by": model,
        "evidence": [each.uid for each in finding.evidence],
        "quotes": {source.uid: finding.quote},
    }
    if candidate.type in ("fact", "entity"):
        _store_fact(candidate, source, fields)
    elif candidate.type == "preference":
        _store_note(candidate.text, source, {**fields, "kind": Kind.NOTE, "tags": [Tag.PREFERENCE]})
    else:
        due = _parse_date(candidate.due, source, is_ahead=True)
        if (due or source.occurred_at or source.created_at) + COMMITMENT_LIFETIME > timezone.now():
            dated = f" (due {timezone.localdate(due)})" if due else ""
            _store_note(candidate.text + dated, source, {**fields, "kind": Kind.COMMITMENT})


def _store_fact(candidate: Candidate, source: Drawer, fields: CitingFields) -> None:
    is_user = name_key(candidate.subject) in USER_NAMES
    is_named = source.speaker.casefold() not in ("", "user", "human", "you")
    name = (source.speaker if is_named else "user") if is_user else candidate.subject
    subject, object = (
        checked_name(each, limits.ENTITY_CHARACTERS) for each in (name, candidate.object)
    )
    predicate = checked_name("is_a" if candidate.type == "entity" else candidate.predicate)

    entities = Entity.objects.filter(
        wing=source.wing_id, world=source.world, persona=source.persona
    )
    same = Fact.objects.filter(
        subject__in=entities.called(subject),
        predicate_key=predicate_key(predicate),
        object__in=entities.called(object),
    )
    if same.filter(_withdrawn_by_owner("drawer__")).exists():
        return
    is_past = is_past_tense(fields["quotes"][source.uid])
    since = _parse_date(candidate.since, source, is_ahead=False)
    until = _parse_date(candidate.until, source, is_ahead=not is_past)
    fields["valid_from"] = since
    fields["valid_to"] = until if not (since and until) or since < until else None
    subject_type = checked_name(object).lower() if candidate.type == "entity" else ""
    facts.add_fact(
        caller=EXTRACTOR,
        subject=subject,
        predicate=predicate,
        object=object,
        subject_type=subject_type,
        **fields,
    )


def _store_note(text: str, source: Drawer, fields: CitingFields) -> None:
    """Store a preference or commitment, or add evidence to one that was extracted before."""
    kind = fields["kind"]
    earlier = Drawer.objects.filter(
        wing=source.wing_id, world=source.world, persona=source.persona, kind=kind
    ).exclude(generated_by="")
    first_revisions = Drawer.history.filter(id__in=earlier.values("pk"), revision=1)
    duplicate_ids = [
        pk for pk, words in first_revisions.values_list("id", "text") if are_duplicates(words, text)
    ]
    same = earlier.filter(pk__in=duplicate_ids)
    if len(text) > LONGEST_TEXT or same.filter(_withdrawn_by_owner() | Q(corrected=True)).exists():
        return
    holding = same.filter(status=Status.ACTIVE)
    if kind == Kind.COMMITMENT:
        known = holding.commitments(OPEN).first()
    else:
        known = holding.order_by("occurred_at").last()
        if known and may_be_overruled(known, earlier, until=source.occurred_at):
            known = None
    if known:
        facts.add_evidence(EXTRACTOR, known, fields["evidence"], fields["quotes"])
    else:
        add_drawer(caller=EXTRACTOR, text=text, **fields)


def _parse_date(words: str, source: Drawer, *, is_ahead: bool) -> datetime | None:
    """Parse a date in words, provided that the source contains the words and is itself dated."""
    if not (words and source.occurred_at and words.casefold() in source.words.casefold()):
        return None
    return day_named(words, timezone.localtime(source.occurred_at), is_ahead=is_ahead)


def _withdrawn_by_owner(through: str = "") -> Q:
    """Match the drawers that the owner withdrew or corrected, which must not be extracted again.

    `through` is the lookup prefix that leads to the drawer, such as `drawer__`.
    """
    was_replaced = Q(
        **{
            f"{through}status": Status.SUPERSEDED,
            f"{through}held_until": None,
            f"{through}superseded_by__corrected": True,
        }
    )
    return Q(**{f"{through}status__in": _WITHDRAWN}) | was_replaced
