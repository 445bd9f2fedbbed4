"""Replacing a drawer's wrong text, either as a new revision or as a new drawer."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from memories.callers import Caller, Role
from memories.corrections.targets import (
    CorrectionResult,
    build_result,
    guarded_among,
    lock_drawers,
    require_holding,
    revise_as,
)
from memories.drawers.evidence import citations, relink, renew_broken_links
from memories.drawers.notes import store_with_evidence
from memories.drawers.store import revise
from memories.drawers.versions import corrections_against
from memories.errors import Forbidden, InvalidInput
from memories.models import Doubt, Drawer, Evidence, Kind, Origin, Relation, Status
from memories.models.drawers import CLOSED, NOTE_KINDS
from memories.recall.scope import scope_around
from memories.recall.similar import Likeness
from memories.text.terms import UNSPACED

TURNS_TRIED = 20

_LETTER = rf"[^\W{UNSPACED}]"
_CLAUSE_END = re.compile(r"[.,;:!?\n。，；：！？]|\bbut\b|但|而是")
_NEGATION = re.compile(r"\b(?:not|never|cannot)\b|n['’]t\b|[不没别未非]", re.IGNORECASE)

# The text of a fact mirrors a row in another app, which new words would contradict.
STRUCTURED_KINDS = {Kind.FACT}


@transaction.atomic
def correct(
    *,
    caller: Caller,
    id: str,
    text: str,
    reason: str,
    also: Sequence[str] = (),
    expected_revision: int | None = None,
    origin: str = "",
    evidence: Sequence[str] = (),
    quotes: Mapping[str, str] | None = None,
) -> CorrectionResult:
    """Replace a drawer's text, and return the drawer that now has the right words.

    The owner's correction becomes a new revision, and so does an agent's correction of a drawer
    that an agent wrote. Any other correction becomes a new drawer, which is listed for the owner's
    review. The corrected drawer supersedes the drawers in `also`.
    """
    wrong, *others = lock_drawers(caller, id, also, expected_revision)
    require_holding(caller, [wrong, *others])
    if text == wrong.text and not (others or evidence):
        raise InvalidInput("text: The drawer says this already. Give the right words.")
    caller.check_speaks_for(wrong.persona, wrong.uid, "Retract it, or add a note of your own.")
    _check_kind(caller, wrong)
    for other in others:
        check_can_replace(wrong, other, "also")
    likeness = Likeness([wrong, *others])

    if wrong.kind not in STRUCTURED_KINDS and (caller.is_owner or not guarded_among([wrong])):
        links = citations(caller, wrong, evidence, quotes)
        right = _reword(caller, wrong, text, reason, links)
        revise_as(caller, others, reason=reason, **superseded_by(right))
    else:
        right = _build_replacement(caller, wrong, text)
        links = _set_origin_and_evidence(caller, right, wrong, origin, evidence, quotes)
        is_guarded = right.origin == Origin.USER or guarded_among([wrong, *others])
        right.unreviewed = bool(is_guarded) and not caller.is_owner
        links.append(Evidence(relation=Relation.CORRECTS, cited=wrong, revision=wrong.revision))
        store_with_evidence(right, links, reason=reason)
        # A commitment that was closed must stay closed.
        for closing in wrong.citations.filter(relation__in=CLOSED):
            right.citations.create(
                drawer_id=closing.drawer_id, relation=closing.relation, revision=1, from_revision=1
            )
        # Reviewing the replacement also settles any review that the replaced drawers awaited.
        replaced = [each.pk for each in [wrong, *others]]
        revise(replaced, reason=reason, unreviewed=False, **superseded_by(right))
    return build_result(caller, right.uid, likeness.still_active(caller, instead=right))


def superseded_by(successor: Drawer) -> dict[str, Any]:
    """Return the changes that mark a drawer as superseded by `successor`."""
    return {"status": Status.SUPERSEDED, "superseded_by": successor, "left_source": False}


def overrule_corrections(caller: Caller, passage: Drawer, reason: str) -> None:
    """Let a held-back passage replace the corrections against it, so that one version holds."""
    overruled = corrections_against(passage)
    revise_as(caller, overruled, reason=reason, **superseded_by(passage))


def check_can_replace(successor: Drawer, drawer: Drawer, field: str) -> None:
    if successor.world != drawer.world or successor.persona not in ("", drawer.persona):
        raise InvalidInput(
            f"{field}: {successor.uid} and {drawer.uid} are of different worlds or personas, "
            "so one cannot take the other's place."
        )


def _check_kind(caller: Caller, drawer: Drawer) -> None:
    if drawer.kind == Kind.ASSESSMENT:
        raise InvalidInput(f"{drawer.uid} is an assessment. Retract it, and assess the case again.")
    if caller.is_owner:
        return
    # The replacement would be a plain note, which is recalled differently from these kinds.
    is_guarded = drawer.kind in (Kind.HYPOTHESIS, Kind.CHECKPOINT) and guarded_among([drawer])
    if is_guarded or is_under_test(drawer) or drawer.kind == Kind.AGREEMENT:
        raise Forbidden(
            f"Only the owner can reword {drawer.uid}. "
            f"Record a new {drawer.kind} that supersedes it."
        )


def is_under_test(drawer: Drawer) -> bool:
    """Tell whether a drawer is a hypothesis with predictions. New text would inherit its score."""
    tests = drawer.citations.filter(relation=Relation.STEMS_FROM)
    return drawer.kind == Kind.HYPOTHESIS and tests.exists()


def _reword(
    caller: Caller, drawer: Drawer, text: str, reason: str, links: list[Evidence]
) -> Drawer:
    changes: dict[str, Any] = {"text": text, "corrected": True} if text != drawer.text else {}
    if links:
        relink(drawer, links)
    elif caller.is_owner:
        renew_broken_links([drawer])
    if caller.is_owner:
        overrule_corrections(caller, drawer, reason)
    # An agent brings a stale drawer back only by giving it evidence that holds.
    if caller.is_owner or (links and drawer.doubt == Doubt.EVIDENCE):
        changes |= {"status": Status.ACTIVE, "doubt": "", "confirmed": caller.is_owner}
    revise_as(caller, [drawer], reason=reason, **changes)
    return Drawer.objects.get(pk=drawer.pk)


def _build_replacement(caller: Caller, wrong: Drawer, text: str) -> Drawer:
    """Return an unsaved drawer with the right text, valid for the same time as the wrong drawer."""
    now = timezone.now()
    was_said_earlier = wrong.occurred_at and wrong.occurred_at < min(now, wrong.valid_to or now)
    return Drawer(
        text=text,
        kind=wrong.kind if wrong.kind in NOTE_KINDS else Kind.NOTE,
        wing_id=wrong.wing_id,
        room_id=wrong.room_id,
        also_in=wrong.also_in,
        tags=wrong.tags,
        persona=wrong.persona,
        world=wrong.world,
        occurred_at=now,
        valid_from=wrong.valid_from or (wrong.occurred_at if was_said_earlier else None),
        valid_to=wrong.valid_to,
        importance=wrong.importance,
        pinned=wrong.pinned and caller.has_role(Role.HOST),
        corrected=True,
        confirmed=caller.is_owner,
    )


def _set_origin_and_evidence(
    caller: Caller,
    replacement: Drawer,
    wrong: Drawer,
    origin: str,
    evidence: Sequence[str],
    quotes: Mapping[str, str] | None,
) -> list[Evidence]:
    """Decide whose words the replacement is, and return its links to evidence."""
    links = citations(caller, replacement, evidence, quotes)
    if any(link.cited_id == wrong.pk for link in links):
        raise InvalidInput(f"evidence: {wrong.uid} is the drawer that is being corrected.")
    if caller.is_owner or (origin and caller.has_role(Role.HOST)):
        replacement.origin = origin or Origin.USER
    elif origin in ("", Origin.USER) and (
        turn := _find_later_turn(caller, replacement.text, wrong)
    ):
        replacement.origin, replacement.speaker = Origin.USER, turn.speaker
        replacement.occurred_at = turn.occurred_at
        links = [link for link in links if link.cited_id != turn.pk]
        links += citations(caller, replacement, [turn.uid], {turn.uid: replacement.text.strip()})
    elif origin == Origin.USER:
        raise Forbidden(
            "origin: A correction is the user's only when its whole text is verbatim from a later "
            "turn of theirs. Quote them exactly, or leave the origin out."
        )
    else:
        replacement.origin = origin or Origin.ASSISTANT
    return links


def _find_later_turn(caller: Caller, text: str, wrong: Drawer) -> Drawer | None:
    """Find a turn after the wrong drawer in which the user said exactly this text."""
    later = Q(occurred_at__gt=wrong.occurred_at or wrong.created_at)
    if wrong.source_id:
        later = (later & ~Q(source=wrong.source_id)) | Q(
            source=wrong.source_id, position__gt=wrong.position
        )
    turns = Drawer.objects.recallable(scope_around(caller, wrong)).filter(
        later, kind=Kind.TURN, origin=Origin.USER, persona__in={"", wrong.persona}
    )
    holding = turns.filter(text__contains=text.strip()).order_by("occurred_at", "pk")
    return next(
        (turn for turn in holding[:TURNS_TRIED] if contains_quote(turn.words, text.strip())), None
    )


def contains_quote(turn: str, quote: str) -> bool:
    """Tell whether a turn has the quote in whole words, with no negation cut off before it.

    For example, "I do not eat meat" does not contain the quote "eat meat".
    """
    start = f"(?<!{_LETTER})" if re.match(_LETTER, quote[0]) else ""
    end = f"(?!['’]?{_LETTER})" if re.match(_LETTER, quote[-1]) else ""
    return any(
        not _NEGATION.search(_CLAUSE_END.split(turn[: match.start()])[-1])
        for match in re.finditer(start + re.escape(quote) + end, turn)
    )
