"""Deep mode's extra steps: reranking, related facts, and asking a language model."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from memories.models import ModelRole, Wing
from memories.providers.endpoints import chat, reranking
from memories.providers.endpoints.endpoint import Endpoint
from memories.recall.channels import candidates
from memories.recall.hits import Hit, best_first
from memories.recall.loading import load
from memories.recall.ranking import Ranking
from memories.scope import Scope
from memories.text.storable import storable

# Added to the score and not used in its place: alone, it ranks worse than the signals do.
RERANK_WEIGHT = 0.25
LOGIT_RANGE = 10


def rerank(role: ModelRole, question: str, hits: list[Hit]) -> None:
    """Add the rerank role's opinion to each hit's score."""
    passages = [f"{hit.drawer.speaker}: {hit.drawer.text}".removeprefix(": ") for hit in hits]
    logits = reranking.judge(Endpoint(role, is_urgent=True), question, passages) if hits else ()
    for hit, logit in zip(hits, logits, strict=True):
        hit.second_opinion = RERANK_WEIGHT * min(max(float(logit) / LOGIT_RANGE + 1, 0), 2)
        hit.score += hit.second_opinion


# Given texts with weights, returns the keys of related drawers with the weights that they inherit.
Relations = Callable[[Scope, Mapping[str, float]], dict[int, float]]

LEADS = 5
# How far a related drawer rises towards the score of what led to it.
PULL = 0.8


def follow(relations: Relations, question: str, hits: list[Hit], ranking: Ranking) -> list[Hit]:
    """Return the hits that facts relate to the question, which may be among `hits` already.

    Only a few are raised, so that an entity with many facts does not fill the results.
    """
    scope_sql = ranking.scope_sql
    leads = {hit.drawer.words: hit.score for hit in load(hits[:LEADS], scope_sql, None)}
    inherited = relations(scope_sql.scope, leads | {question: max(leads.values(), default=1)})
    known = {hit.candidate.id: hit for hit in hits}
    unknown = candidates(scope_sql.drawers.filter(pk__in=inherited.keys() - known), len(inherited))
    known |= {hit.candidate.id: hit for hit in ranking.of_candidates(unknown)}

    def raised(hit: Hit) -> float:
        return hit.score + PULL * (inherited[hit.candidate.id] - hit.score)

    behind = [known[pk] for pk in inherited if pk in known and known[pk].score < inherited[pk]]
    chosen = sorted(behind, key=raised, reverse=True)[: max(ranking.options.limit // 2, 1)]
    for hit in chosen:
        hit.by_relation = raised(hit) - hit.score
        hit.score += hit.by_relation
    return best_first(chosen)


HITS_SHOWN, CHARACTERS_SHOWN = 15, 400
FOLLOW_UPS = 3

INSTRUCTIONS = """\
You help to search one person's memory. Given a `question` and the `records` found so far, answer \
with JSON: {"helpful": [...], "queries": [...]}. `helpful` has the numbers of the records that \
help to answer it, best first. `queries` has up to three short searches for what is still \
missing, such as the next step of a question that takes two, or none if nothing is."""


class Advice(NamedTuple):
    helpful: list[Hit]
    queries: list[str]


def consult(role: ModelRole, question: str, hits: list[Hit]) -> Advice:
    """Ask the language model which hits help, and what else to search for.

    Nothing is sent if a hit is from a private wing.
    """
    if any(hit.drawer.wing.sharing == Wing.Sharing.PRIVATE for hit in hits):
        return Advice([], [])
    endpoint = Endpoint(role, is_urgent=True)
    records = [
        chat.record_of(hit.drawer, CHARACTERS_SHOWN, record=n) for n, hit in enumerate(hits, 1)
    ]
    answer = chat.ask_for_object(endpoint, INSTRUCTIONS, {"question": question, "records": records})
    helpful, queries = answer.get("helpful"), answer.get("queries")
    if not (isinstance(helpful, list) and isinstance(queries, list)):
        raise chat.malformed(endpoint, "it lacks `helpful` or `queries`")
    numbered = {str(number): hit for number, hit in enumerate(hits, 1)}
    chosen = [numbered[each] for each in dict.fromkeys(map(str, helpful)) if each in numbered]
    texts = (storable(each) for each in queries if isinstance(each, str))
    return Advice(chosen, [each[:200] for each in texts if each.strip()][:FOLLOW_UPS])


def put_first(helpful: list[Hit], hits: list[Hit]) -> None:
    """Move the helpful hits to the front. Each takes the score of the rank that it moves to."""
    chosen = {hit.candidate.id for hit in helpful}
    scores = [hit.score for hit in hits]
    for hit, score in zip(
        [*helpful, *(h for h in hits if h.candidate.id not in chosen)], scores, strict=True
    ):
        hit.second_opinion, hit.score = hit.second_opinion + score - hit.score, score
