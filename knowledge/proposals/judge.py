"""The job in which the conflict model compares drawers. Its verdicts become proposals."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from django.db.models import Q, QuerySet
from pgvector import HalfVector
from pgvector.django import MaxInnerProduct

from knowledge.models import Conflict, Fact, Proposal, Verdict
from knowledge.organise import visits
from knowledge.organise.visits import Step
from knowledge.proposals import pairs
from memories.callers import Caller, Role
from memories.db import audit
from memories.models import HOLDING, Drawer, Embedding, Job, Purpose, Status
from memories.providers.endpoints import chat
from memories.providers.endpoints.endpoint import Endpoint, role_for
from memories.recall.channels import serving_space
from memories.text.storable import storable

JUDGE_JOB = "judge"
JUDGE = Caller("conflict judgement", Role.AGENT)
MOST_COMPARED = 4
LEAST_SIMILARITY = 0.38  # the cosine between two drawers' centred vectors
CHARACTERS_SHOWN = 1000

INSTRUCTIONS = """\
You keep one person's memory free of contradictions. Compare the `statement` with each of `others`.
Answer with JSON: {"verdicts": [{"other": 1, "verdict": "...", "holds": "...", "reason": "..."}]}, \
with one entry for each of `others`.
- "coexist": both can be true. So it is if they are about different people, things, projects, \
roles, fictions or periods of time, or if one only adds detail. When in doubt, answer this.
- "supersede": one was true, and then things changed and the other took its place.
- "refute": they are about the same time, and one of them must be wrong.
`holds` is "statement" or "other": the one that is true now. A person's own words weigh more than \
an inference. `reason` is one sentence, in the language of the statements."""


class Judgement(NamedTuple):
    other: Drawer
    verdict: str
    holds: str  # "statement" or "other": the drawer that is true now
    reason: str


def judge(job: Job, deadline: float) -> bool:
    """Run one slice of the job. Returns whether the job is finished."""

    def batches() -> Iterator[list[Drawer]]:
        drawers = drawers_to_judge(job.wing_id)
        for batch, left in visits.due_batches(drawers, job.wing_id, Step.JUDGE, 1):
            job.total = job.done + left + 1
            yield from filter(None, [batch])

    endpoint = Endpoint(role_for(Purpose.CONFLICT))
    return visits.run_model_batches(
        job, deadline, Step.JUDGE, batches, partial(_judge_drawer, endpoint)
    )


def drawers_to_judge(wing_id: int | None) -> QuerySet[Drawer]:
    """Return the wing's notes and facts, and any other drawers that a rule has flagged."""
    by_rule = Proposal.objects.filter(state=Proposal.State.OPEN, judged_by="").values("second")
    challengers = Conflict.objects.filter(state=Conflict.State.OPEN).values("challenger")
    active = Drawer.objects.filter(wing=wing_id, status=Status.ACTIVE).values("pk")
    # A union, as with OR every drawer of the wing would be tested.
    chosen = active.filter(pairs.NOTES_AND_FACTS).union(active.filter(pk__in=by_rule), challengers)
    return Drawer.objects.filter(pk__in=chosen, wing=wing_id)


def _judge_drawer(endpoint: Endpoint, batch: list[Drawer]) -> None:
    (drawer,) = batch
    suspected = _suspected_rivals(drawer)
    others = [
        each
        for each in dict.fromkeys([*suspected, *_similar_drawers(drawer)])
        if _needs_verdict(drawer, each)
    ][:MOST_COMPARED]
    room = chat.tokens_left_for_data(INSTRUCTIONS) - _record_tokens(drawer)
    groups = chat.group_to_fit(others, room, _record_tokens)
    verdicts = [verdict for some in groups for verdict in _ask_for_verdicts(endpoint, drawer, some)]
    with audit.recording("judge", JUDGE, even_if_idle=False):
        if drawer not in (current := visits.lock_unchanged([drawer, *others])):
            return
        for other, verdict, holds, reason in verdicts:
            # "Both hold" is worth the owner's time only if a rule had reported a conflict.
            if other in current and (verdict != Verdict.COEXIST or other in suspected):
                first, second = (other, drawer) if holds == "statement" else (drawer, other)
                pairs.propose(first, second, verdict, reason, endpoint.role.model)
        visits.record_visits(batch, Step.JUDGE)


def _record_tokens(drawer: Drawer) -> int:
    return chat.tokens_in(chat.record_of(drawer, CHARACTERS_SHOWN, other=MOST_COMPARED))


def _suspected_rivals(drawer: Drawer) -> list[Drawer]:
    """Return the drawers that an open proposal or conflict already sets against this drawer."""
    by_rule = Proposal.objects.open().filter(second=drawer).exclude(verdict=Verdict.DUPLICATE)
    standing = drawer.conflicts.filter(state=Conflict.State.OPEN).values("standing")
    named = Q(pk__in=by_rule.values("first")) | Q(pk__in=standing)
    return list(Drawer.objects.filter(named, status__in=HOLDING))


def _similar_drawers(drawer: Drawer) -> Iterator[Drawer]:
    """Yield other values of a fact's predicate, then the notes and facts nearest in meaning."""
    kept = Drawer.objects.filter(
        pairs.in_same_place(drawer), pairs.NOTES_AND_FACTS, status=Status.ACTIVE
    )
    if fact := Fact.objects.filter(drawer=drawer).first():
        yield from kept.filter(
            fact__subject=fact.subject_id, fact__predicate_key=fact.predicate_key
        ).order_by("-pk")[:MOST_COMPARED]
    vectors = Embedding.objects.filter(space=serving_space(), ordinal=0)
    if own := vectors.filter(drawer=drawer).first():
        near = vectors.filter(drawer__in=kept).alias(
            distance=MaxInnerProduct("vector", HalfVector(own.vector))
        )
        nearest = (
            near.filter(distance__lte=-LEAST_SIMILARITY)
            .order_by("distance")
            .select_related("drawer")
        )
        yield from (each.drawer for each in nearest[:MOST_COMPARED])


def _needs_verdict(drawer: Drawer, other: Drawer) -> bool:
    """Return whether to ask about this pair. It is asked once, when the newer drawer is visited."""
    known = pairs.proposals_on(drawer, other)
    if (
        known.exclude(state=Proposal.State.OPEN, judged_by="").exists()
        or known.filter(verdict=Verdict.DUPLICATE).exists()
    ):
        return False
    comes_later = (
        other.pk > drawer.pk
        and not known.exists()
        and visits.unvisited(
            drawers_to_judge(other.wing_id).filter(pk=other.pk), Step.JUDGE
        ).exists()
    )
    return not comes_later and pairs.can_clash(drawer, other)


def _ask_for_verdicts(endpoint: Endpoint, drawer: Drawer, others: list[Drawer]) -> list[Judgement]:
    data = {
        "statement": chat.record_of(drawer, CHARACTERS_SHOWN),
        "others": [
            chat.record_of(each, CHARACTERS_SHOWN, other=number)
            for number, each in enumerate(others, 1)
        ],
    }
    answer = chat.ask_for_object(endpoint, INSTRUCTIONS, data)
    try:
        given = {int(each["other"]): each for each in answer["verdicts"]}
        verdicts = [
            Judgement(
                other,
                given[n]["verdict"],
                given[n].get("holds"),
                storable(given[n]["reason"].strip())[:500],
            )
            for n, other in enumerate(others, 1)
        ]
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise chat.malformed(endpoint, "it lacks a verdict with a reason for each pair") from None
    for _, verdict, holds, reason in verdicts:
        names_one = holds in ("statement", "other")
        is_decided = names_one and verdict in (Verdict.SUPERSEDE, Verdict.REFUTE)
        if not (reason and (is_decided or verdict == Verdict.COEXIST)):
            raise chat.malformed(endpoint, "a verdict is unknown, or lacks `reason` or `holds`")
    return verdicts
