"""What an agent may believe about itself, with how well that has held up, within a budget."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from diary import predictions, self_knowledge, track_record
from diary.models import Hypothesis, Prediction
from diary.track_record import TrackRecord
from memories.callers import Caller
from memories.models import Drawer, Kind, Status
from memories.recall.hits import Options
from memories.recall.scope import scope_for
from memories.recall.search import Search
from memories.scope import Scope
from memories.text.terms import terms_of
from memories.text.tokens import clipped
from palace.context.budget import Page

SELF_KNOWLEDGE_TOKENS = 1500
CASE_TOKENS = 60
BEARS_ON = 0.35
SHARED_TERMS_WORTH = 0.5
HYPOTHESES = "Hypotheses: the agent's guesses about itself, whatever their scores"


def read_self_knowledge(
    *,
    caller: Caller,
    agent_version: str,
    question: str = "",
    budget: int = SELF_KNOWLEDGE_TOKENS,
    older_versions: bool = False,
    revisions: bool = False,
    **where: Any,
) -> dict[str, Any]:
    """Role agreements, and the hypotheses of one agent_version that bear on a question. The scores
    are over all cases, whatever the question or the budget."""
    scope = scope_for(caller, shared=True, is_introspective=True, **where)
    hypotheses = Hypothesis.objects.filter(
        drawer__wing__in=scope.wing_ids,
        drawer__world=scope.world,
        drawer__persona__in={"", scope.persona},
    )
    newest_first = hypotheses.order_by("-pk").values_list("agent_version", flat=True)
    versions = list(dict.fromkeys([agent_version, *newest_first]))
    shown = versions if older_versions else versions[:1]
    cases = list(
        predictions.predictions_within(scope)
        .filter(hypothesis__agent_version__in=shown)
        .for_showing()
        .order_by("-pk")
    )
    scores = {
        v: track_record.score_of(c for c in cases if c.hypothesis.agent_version == v) for v in shown
    }

    page = Page(budget, notes=list(scope.notes))
    if len(shown) < len(versions):
        page.notes.append(
            f"There are other versions: {', '.join(versions[1:6])}. `older_versions` shows them."
        )
    page.add_remark(agent_version, scores[agent_version].summary, heading="Scores")
    for agreement in self_knowledge.agreements_within(scope):
        page.add(agreement, heading="Role agreements", most=budget // 4)

    if not revisions:
        hypotheses = hypotheses.filter(drawer__in=Drawer.objects.recallable(scope))
    found = track_record.records_of(
        hypotheses.filter(agent_version__in=shown).select_related("drawer__wing").order_by("-pk"),
        cases,
    )
    if question:
        found = _bearing_on(question, found, scope)
    kept = []
    for record in sorted(
        found,
        key=lambda each: (
            each.hypothesis.agent_version != agent_version,
            each.drawer.status != Status.ACTIVE,
        ),
    ):
        if revisions:
            record.earlier_wordings = track_record.earlier_wordings(caller, record.drawer)
        # Whole or not at all, so that no hypothesis is shown without its counterexamples.
        if page.add_remark(_label(record), "\n".join(_account(record)), heading=HYPOTHESES):
            kept.append(record)
        else:
            page.omitted += 1
    for version in shown[1:]:
        page.add_remark(version, scores[version].summary, heading="Scores")
    return page.reply() | {
        "agent_version": agent_version,
        "score": scores[agent_version],
        "agreements": page.results,
        "hypotheses": kept,
        "other_versions": [{"agent_version": each, "score": scores[each]} for each in shown[1:]],
    }


def _bearing_on(question: str, found: list[TrackRecord], scope: Scope) -> list[TrackRecord]:
    """By a search of the hypotheses and their cases, and by the words of where each applies."""
    own = replace(scope, kind=(Kind.HYPOTHESIS, Kind.PREDICTION))
    options = Options(limit=100, collapse=False, mmr_lambda=1, embedding_seconds=None)
    search = Search(question, options, lambda *_: {})
    hits = {hit.candidate.id: hit.score for hit in search.within(own)}
    asked = set(terms_of(question))

    def bearing(record: TrackRecord) -> float:
        shared = asked.intersection(terms_of(f"{record.hypothesis.context} {record.drawer.text}"))
        by_words = BEARS_ON + SHARED_TERMS_WORTH * len(shared) / len(asked) if shared else 0
        return max(by_words, *(hits.get(each.pk, 0) for each in [record.drawer, *record.cases]))

    worth = {record.drawer.pk: bearing(record) for record in found}
    return sorted(
        (each for each in found if worth[each.drawer.pk] >= BEARS_ON),
        key=lambda each: -worth[each.drawer.pk],
    )


def _label(record: TrackRecord) -> str:
    standing = "" if record.drawer.status == Status.ACTIVE else f", {record.drawer.status}"
    return f"{record.drawer.uid}, inference, {record.hypothesis.agent_version}{standing}"


def _account(record: TrackRecord) -> Iterator[str]:
    yield record.drawer.text
    yield f"Applies: {record.hypothesis.context}"
    if record.hypothesis.basis:
        yield f"Basis: {record.hypothesis.basis}"
    yield record.score.summary
    yield from (f"Counterexample {_case(each)}" for each in record.counterexamples)
    if more := record.counterexample_count - len(record.counterexamples):
        yield f"Earlier counterexamples: {more}."
    yield from (f"Still to assess {_case(each)}" for each in record.pending)
    yield from (f"Revision {each.revision} said: {each.text}" for each in record.earlier_wordings)


def _case(case: Prediction) -> str:
    said = (clipped(text, CASE_TOKENS) for text in (case.drawer.text, case.note) if text)
    return (
        f"({case.drawer.uid}, predicted {case.probability:.0%}, {case.state}): {' → '.join(said)}"
    )
