"""Changing a drawer's status: confirm, supersede, refute, retract and archive."""

from collections.abc import Collection, Sequence
from typing import Unpack

from django.db import transaction
from django.db.models import Case, DateTimeField, Q, Value, When
from django.utils import timezone

from memories.callers import Caller
from memories.corrections.correct import check_can_replace, overrule_corrections, superseded_by
from memories.corrections.targets import (
    CorrectionResult,
    Targets,
    build_result,
    lock_drawers,
    require_holding,
    revise_as,
)
from memories.drawers import evidence
from memories.drawers.store import descendants, revise
from memories.errors import Conflict, Forbidden, InvalidInput
from memories.models import Doubt, Drawer, Evidence, Kind, Relation, Status
from memories.recall.similar import Likeness


@transaction.atomic
def confirm(
    *, caller: Caller, reason: str = "Confirmed", **targets: Unpack[Targets]
) -> CorrectionResult:
    """Vouch for drawers as they are, without changing their origin.

    A drawer that needed review is recalled again, and so are the drawers that were in review only
    because of it.
    """
    drawers = lock_drawers(caller, **targets)
    require_holding(caller, drawers)
    evidence.renew_broken_links(drawers)
    for drawer in drawers:
        overrule_corrections(caller, drawer, reason)
    revise_as(caller, drawers, reason=reason, status=Status.ACTIVE, doubt="", confirmed=True)
    return build_result(caller, drawers[0].uid)


@transaction.atomic
def supersede(
    *, caller: Caller, by: str, reason: str, **targets: Unpack[Targets]
) -> CorrectionResult:
    """Record that drawers were right until the drawer `by` took over.

    A search with `as_of` still finds them for the time before the newer drawer began to apply.
    """
    drawers, (successor,) = lock_drawers(caller, **targets), lock_drawers(caller, by)
    require_holding(caller, drawers)
    _check_successor(successor, drawers)
    if not caller.is_owner and successor.kind != Kind.AGREEMENT:
        _refuse_agreements(drawers)
    began = min(successor.valid_from or successor.occurred_at or timezone.now(), timezone.now())
    held = When(status=Status.ACTIVE, then=Value(began, DateTimeField()))
    revise_as(caller, drawers, reason=reason, held_until=Case(held), **superseded_by(successor))
    return build_result(caller, drawers[0].uid)


def refute(*, caller: Caller, reason: str, **targets: Unpack[Targets]) -> CorrectionResult:
    """Mark drawers as false. The reply lists similar drawers that are still active."""
    return _withdraw(caller, Status.REFUTED, reason, targets)


def retract(*, caller: Caller, reason: str, **targets: Unpack[Targets]) -> CorrectionResult:
    """Take drawers back. The reply lists similar drawers that are still active."""
    return _withdraw(caller, Status.RETRACTED, reason, targets)


def archive(*, caller: Caller, reason: str, **targets: Unpack[Targets]) -> CorrectionResult:
    """Take drawers out of recall because they no longer matter, although they were not wrong."""
    return _withdraw(caller, Status.ARCHIVED, reason, targets)


def queue_uncorrected(withdrawn: Collection[int]) -> None:
    """Queue for review the drawers whose corrections have just been withdrawn."""
    corrections = Evidence.objects.filter(drawer__in=withdrawn, relation=Relation.CORRECTS)
    corrected = Q(pk__in=set(corrections.values_list("cited", flat=True)))
    # Drawers that a correction named in `also` have no evidence link to the correction.
    alongside = Q(superseded_by__corrected=True, held_until=None, left_source=False)
    uncorrected = Drawer.objects.filter(
        corrected | (alongside & ~Q(kind=Kind.FACT)),
        status=Status.SUPERSEDED,
        superseded_by__in=withdrawn,
    ).exclude(pk__in=withdrawn)
    revise(
        list(uncorrected.values_list("pk", flat=True)),
        reason="Its correction was withdrawn",
        status=Status.NEEDS_REVIEW,
        doubt=Doubt.UNCORRECTED,
        held_until=None,
        superseded_by=None,
    )


@transaction.atomic
def _withdraw(caller: Caller, status: Status, reason: str, targets: Targets) -> CorrectionResult:
    drawers = lock_drawers(caller, **targets)
    # A drawer that mining retired is revised too, so that its file cannot bring it back.
    changing = [drawer for drawer in drawers if drawer.status != status or drawer.left_source]
    if not caller.is_owner:
        require_holding(caller, [drawer for drawer in changing if not drawer.left_source])
        _refuse_agreements(changing)
    revise_as(caller, changing, reason=reason, status=status, held_until=None, left_source=False)
    queue_uncorrected([drawer.pk for drawer in changing])
    similar = [] if status == Status.ARCHIVED else Likeness(drawers).still_active(caller)
    return build_result(caller, drawers[0].uid, similar)


def _refuse_agreements(drawers: Sequence[Drawer]) -> None:
    for drawer in drawers:
        if drawer.kind == Kind.AGREEMENT:
            raise Forbidden(
                f"Only the owner ends the role agreement {drawer.uid}. If the user has changed "
                "their mind, cite their words in a new agreement that supersedes it."
            )


def _check_successor(successor: Drawer, drawers: Sequence[Drawer]) -> None:
    if successor in drawers:
        raise InvalidInput("by: A drawer cannot supersede itself. Name the newer drawer.")
    if successor.status != Status.ACTIVE:
        raise Conflict(f"by: {successor.uid} is {successor.status}. Name an active drawer.")
    if successor.valid_from and successor.valid_from > timezone.now():
        raise Conflict(f"by: {successor.uid} does not hold yet. Try again once it is valid.")
    for drawer in drawers:
        check_can_replace(successor, drawer, "by")
    if successor.pk in descendants([each.pk for each in drawers], Evidence.objects.in_force()):
        raise InvalidInput(f"by: {successor.uid} rests on a drawer that it would supersede.")
