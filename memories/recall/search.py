"""The steps of a search, in order: clean, rank, rerank, relate, consult, calibrate, add lasting
statements, thin out, and bring up to date."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property

from memories.errors import Unavailable
from memories.indexing.centre import centred
from memories.indexing.vectors import EMBED_JOB
from memories.models import Drawer, Job, ModelRole, Purpose, VectorSpace
from memories.providers import embedders
from memories.recall import answers, deep, diversity, latest, statements
from memories.recall.channels import Meaning, serving_space
from memories.recall.diversity import Repeats
from memories.recall.exchanges import read_exchanges
from memories.recall.hits import (
    Hit,
    Options,
    Trace,
    below_their_evidence,
    best_first,
    calibrate,
    freshness,
)
from memories.recall.loading import load
from memories.recall.ranking import Ranking
from memories.recall.readings import asks_for_a_reason, readings
from memories.recall.sql import Candidate, ScopeSql
from memories.scope import Scope
from memories.sentences.classifier import KINDS, Label, SentenceKind, classify
from memories.sentences.pairs import Said
from memories.text.secrets import mask
from memories.text.wrappers import without_wrapping

RIVAL_READING = 0.9
HITS_OF_A_FOLLOW_UP = 3
# Read beyond the limit, so that diversity has something to choose from.
SPARE_HITS = 5

Exclude = Callable[[Candidate | Drawer], bool]

_embedding = ThreadPoolExecutor(16, "embed-query")


class Search:
    """One query. Embedding takes longest, so it starts at once in another thread."""

    def __init__(self, query: str, options: Options, relations: deep.Relations) -> None:
        self.options = options
        self.relations = relations
        self.trace = Trace()
        with self.trace.stage("clean") as stage:
            self.query = without_wrapping(query) or query
            self.questions = readings(self.query)
            stage.detail = {"questions": self.questions}
        self.space = serving_space() if options.vector_weight else None
        self._deadline = time.monotonic() + (options.embedding_seconds or math.inf)
        is_sent = self.space and self.space.served_as
        self._embedded = self._masked_questions if is_sent else self.questions
        self._embeddings = [self._start_embedding(question) for question in self._embedded]

    @cached_property
    def _masked_questions(self) -> list[str]:
        """The readings that a model endpoint may see.

        The whole query is masked first, because a part of a secret would not be recognised.
        """
        if (masked := mask(self.query)) == self.query:
            return self.questions
        found = readings(masked)
        return [found[min(number, len(found) - 1)] for number in range(len(self.questions))]

    def within(self, scope: Scope, exclude: Exclude | None = None) -> list[Hit]:
        if not scope.wing_ids or scope.rooms == ():
            return []
        hits = self._rerank(self.rank(scope, exclude))
        hits = self._relate(hits)
        hits = self._consult(hits)
        hits = self._calibrate(hits)
        # A question that names a time, a person or exact words has said what it wants. A request
        # such as "What should I cook today?" has not.
        question = None if self.options.is_for_a_request else self.ranking.question
        if not (question and question.is_exact):
            hits = self._add_statements(hits)
        hits = self._diversify(self._collapse(hits))
        if question and (question.when.periods or question.phrases):
            return hits
        return self._bring_up_to_date(hits)

    def rank(self, scope: Scope, exclude: Exclude | None = None) -> list[Hit]:
        """Return every candidate in the order of its signals, which is a search's first step."""
        self._begin(scope, exclude)
        self.ranking = Ranking(self.query, self.scope_sql, self.options, self.trace)
        return [hit for hit in self._rank_each_reading() if not self._exclude(hit.candidate)]

    def rules_within(self, scope: Scope, exclude: Exclude | None = None) -> list[Hit]:
        """Return only the user's rules that bear on the query."""
        self._begin(scope, exclude)
        hits = self._add_statements([], kinds=[SentenceKind.RULE])
        return self._bring_up_to_date(self._collapse(hits))

    @cached_property
    def meaning(self) -> Meaning | None:
        """The vector of the query's likeliest question. Reading it waits for the embedder."""
        with suppress(Unavailable):
            return self._embeddings[0].result() if self._embeddings[0] else None
        return None

    @cached_property
    def label(self) -> Label:
        """What kind of sentence the query is."""
        if self.meaning and self.space:
            return classify(self.questions[0], self.meaning.vector, self.space.model)
        return classify(self.questions[0])

    @property
    def _is_of_now(self) -> bool:
        """A problem, or a question for a reason, is answered by what happened at the time."""
        return self.label.kind != SentenceKind.PROBLEM and not asks_for_a_reason(self.questions[0])

    def _begin(self, scope: Scope, exclude: Exclude | None) -> None:
        self.scope_sql = ScopeSql(scope)
        self._exclude = exclude or (lambda _: False)

    def _add_statements(self, hits: list[Hit], kinds: Sequence[SentenceKind] = KINDS) -> list[Hit]:
        if not self.meaning:
            return hits
        with self.trace.stage("statements") as stage:
            found = statements.bearing_on(
                self.questions[0], self.meaning, self.scope_sql.scope, self.options.limit
            )
            found = [x for x in found if x.kind in kinds and not self._exclude(x.drawer)]
            for each in found:
                each.score *= self._freshness(each.drawer)
            least = max(self.options.min_score, statements.WORTH_SHOWING)
            found = [each for each in found if each.score >= least]
            return stage.keeps(statements.merge_into(hits, found))

    def _bring_up_to_date(self, hits: list[Hit]) -> list[Hit]:
        """Read the best hits with their exchanges, to add answers and later changes."""
        scope, query = self.scope_sql.scope, self.meaning.vector if self.meaning else None
        with self.trace.stage("latest") as stage:
            hits = latest.favour_newer(hits)
            changes = latest.changes_near(hits, query, scope, self.space) if self._is_of_now else []
            changes = [each for each in changes if not self._exclude(each.drawer)]
            drawers = [x.drawer for x in hits[: latest.HITS_CHECKED]] + [x.drawer for x in changes]
            exchanges = read_exchanges(drawers, scope, self.space)
            hits = answers.add_later_answers(answers.add_answers(hits, exchanges), exchanges)
            asked = Said(self.questions[0], [] if query is None else [query])
            hits = latest.put_latest_first(hits, changes, exchanges, asked)
            for hit in hits:
                hit.is_dropped = exchanges[hit.candidate.id].is_dropped
            hits = [hit for hit in hits if not self._exclude(hit.candidate)]
            return stage.keeps(self._within_limit(self._above_minimum(hits)))

    def _start_embedding(self, question: str) -> Future[Meaning] | None:
        if not (self.space and self.space.served_as):
            return _embedding.submit(_meaning_of, question, self.space) if self.space else None
        # In this thread, whose connection reads the role and counts its tokens.
        done: Future[Meaning] = Future()
        try:
            done.set_result(_meaning_of(question, self.space, self._deadline))
        except Unavailable as error:
            done.set_exception(error)
        return done

    def _rank_each_reading(self) -> list[Hit]:
        """Rank the drawers for each reading of the query, and keep each drawer's best score."""
        if self.options.vector_weight and not self.space and self.scope_sql.size:
            self.trace.notes.append(f"Searched by words only. {_why_no_vectors()}")
        best: dict[int, Hit] = {}
        embed = self._start_embedding if self._embedded == self.questions else None
        for number, question in enumerate(self.questions):
            for hit in self.ranking.of(question, self._embeddings[number], embed):
                hit.score *= RIVAL_READING**number
                if hit.candidate.id not in best or hit.score > best[hit.candidate.id].score:
                    best[hit.candidate.id] = hit
        return best_first(list(best.values()))

    def _rerank(self, hits: list[Hit]) -> list[Hit]:
        count = self.options.depth.reranked
        if not (count and (role := ModelRole.objects.filter(role=Purpose.RERANK).first())):
            return hits
        with self.trace.stage("rerank") as stage:
            top = load(hits[:count], self.scope_sql, self.space)
            try:
                deep.rerank(role, self._masked_questions[0], top)
            except Unavailable as error:
                self.trace.notes.append(f"Searched without the rerank model. {error}")
            return stage.keeps(best_first(top)) + hits[count:]

    def _relate(self, hits: list[Hit]) -> list[Hit]:
        if not self.options.depth.follows_relations:
            return hits
        with self.trace.stage("relate") as stage:
            related = deep.follow(self.relations, self.questions[0], hits, self.ranking)
            merged = {hit.candidate.id: hit for hit in hits + stage.keeps(related)}
            return best_first(list(merged.values()))

    def _consult(self, hits: list[Hit]) -> list[Hit]:
        is_wanted = self.options.depth.consults and self.options.consult
        if not (is_wanted and (role := ModelRole.objects.filter(role=Purpose.SUMMARY).first())):
            return hits
        with self.trace.stage("consult") as stage:
            top = load(hits[: deep.HITS_SHOWN], self.scope_sql, self.space)
            try:
                advice = deep.consult(role, self._masked_questions[0], top)
            except Unavailable as error:
                self.trace.notes.append(f"Searched without the language model. {error}")
                return hits
            deep.put_first(advice.helpful, top)
            stage.detail = {"queries": advice.queries}
            merged = {hit.candidate.id: hit for hit in hits}
            ceiling = max((hit.score for hit in hits), default=float("inf"))
            for query in advice.queries:
                found = best_first(self.ranking.of(query, self._start_embedding(query)))
                for hit in found[:HITS_OF_A_FOLLOW_UP]:
                    hit.score = RIVAL_READING * min(hit.score, ceiling)
                    merged[hit.candidate.id] = max(
                        hit, merged.get(hit.candidate.id, hit), key=lambda each: each.score
                    )
            return stage.keeps(best_first(list(merged.values())))

    def _calibrate(self, hits: list[Hit]) -> list[Hit]:
        with self.trace.stage("calibrate") as stage:
            calibrate(hits)
            for hit in hits:
                hit.score *= self._freshness(hit.candidate)
            return stage.keeps(self._above_minimum(best_first(hits)))

    def _collapse(self, hits: list[Hit]) -> list[Hit]:
        """Load the best hits' drawers, a page at a time, until enough of them are distinct."""
        wanted, repeats = self.options.limit + SPARE_HITS, Repeats()
        kept: list[Hit] = []
        with self.trace.stage("collapse") as stage:
            while hits and len(kept) < self.options.limit:
                page, hits = hits[:wanted], hits[wanted:]
                for hit in load(page, self.scope_sql, self.space):
                    if not self.options.collapse or repeats.admit(hit):
                        kept.append(hit)
            self.trace.drop((hit.candidate for hit in hits), "beyond the limit")
            if self.options.collapse:
                repeats.look_further(hits, self.scope_sql, self.space)
                kept = repeats.collapse(self.trace)
            return stage.keeps(below_their_evidence(answers.demote_chatter(kept)))

    def _diversify(self, hits: list[Hit]) -> list[Hit]:
        with self.trace.stage("diversify") as stage:
            if self.options.mmr_lambda < 1 and len(hits) > 1:
                likeness = diversity.likeness_of(hits, self.space)
                diversity.spare_variants(hits, likeness)
                hits = diversity.diversify(hits, likeness, self.options.mmr_lambda)
            return stage.keeps(self._above_minimum(self._within_limit(hits)))

    def _freshness(self, drawer: Candidate | Drawer) -> float:
        return freshness(drawer, self.scope_sql.scope.at, self.options.half_life_days)

    def _within_limit(self, hits: list[Hit]) -> list[Hit]:
        self.trace.drop((hit.candidate for hit in hits[self.options.limit :]), "beyond the limit")
        return hits[: self.options.limit]

    def _above_minimum(self, hits: list[Hit]) -> list[Hit]:
        least = self.options.min_score
        self.trace.drop(
            (hit.candidate for hit in hits if hit.score < least), f"scored under {least}"
        )
        return [hit for hit in hits if hit.score >= least]


def _meaning_of(question: str, space: VectorSpace, deadline: float = math.inf) -> Meaning:
    vector = embedders.of_space(space, deadline).embed_query(question)
    return Meaning(space, centred(vector, space.centre))


def _why_no_vectors() -> str:
    held = Job.objects.open().filter(kind=EMBED_JOB).exclude(message="").first()
    return held.message if held else "The embedding model has not run yet."
