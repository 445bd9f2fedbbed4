"""The one pipeline behind every entrance: clean, rank, rerank, calibrate, thin out."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from memories.errors import Unavailable
from memories.indexing.vectors import EMBED_JOB
from memories.models import Job, VectorSpace
from memories.providers import embedders
from memories.recall import diversity, reranking
from memories.recall.asking.cleaning import readings
from memories.recall.channels.meaning import Meaning, serving_space
from memories.recall.duplicates import are_duplicates
from memories.recall.hits import Hit, best_first, calibrate, freshness
from memories.recall.options import Options
from memories.recall.ranking import Ranking
from memories.recall.reach import Reach
from memories.recall.reading import read
from memories.recall.trace import Trace
from memories.recall.transport import without_transport
from memories.scope import Scope

RIVAL_READING = 0.9
# Read beyond the limit, so that diversity has something to choose from.
SPARE_HITS = 10

_embedding = ThreadPoolExecutor(16, "embed-query")


@dataclass(frozen=True)
class Found:
    hits: list[Hit]
    trace: Trace


def search(query: str, scope: Scope, options: Options) -> Found:
    run = _Search(scope, options)
    if not scope.wing_ids or scope.rooms == ():
        return Found([], run.trace)
    query = without_transport(query) or query
    questions = run.clean(query)
    hits = run.rank(query, questions)
    hits = run.rerank(questions[0], hits)
    hits = run.calibrate(hits)
    hits = run.collapse(hits)
    hits = run.diversify(hits)
    return Found(hits, run.trace)


class _Search:
    def __init__(self, scope: Scope, options: Options) -> None:
        self.reach = Reach(scope)
        self.options = options
        self.trace = Trace()
        self.space: VectorSpace | None = None

    def clean(self, query: str) -> list[str]:
        with self.trace.stage("clean") as stage:
            questions = readings(query)
            stage.detail = {"questions": questions}
        return questions

    def rank(self, query: str, questions: list[str]) -> list[Hit]:
        """A drawer that answers either reading counts, at the better of its scores."""
        embeddings = self._start_embedding(questions)
        ranking = Ranking(query, self.reach, self.options, self.trace)
        best: dict[int, Hit] = {}
        for trust, question, embedding in zip(
            (1, RIVAL_READING), questions, embeddings, strict=False
        ):
            for hit in ranking.of(question, embedding):
                hit.score *= trust
                if hit.place.id not in best or hit.score > best[hit.place.id].score:
                    best[hit.place.id] = hit
        return best_first(list(best.values()))

    def rerank(self, question: str, hits: list[Hit]) -> list[Hit]:
        count = self.options.depth.reranked
        if not count or not reranking.can_read(question):
            return hits
        with self.trace.stage("rerank") as stage:
            top = read(hits[:count], self.reach, self.space)
            try:
                reranking.rerank(question, top)
            except Unavailable as error:
                self.trace.notes.append(f"Searched without the cross-encoder. {error}")
            return stage.keeps(best_first(top)) + hits[count:]

    def calibrate(self, hits: list[Hit]) -> list[Hit]:
        with self.trace.stage("calibrate") as stage:
            calibrate(hits)
            for hit in hits:
                hit.score *= freshness(hit.place, self.reach.scope.at, self.options.half_life_days)
            return stage.keeps(self._above_minimum(best_first(hits)))

    def collapse(self, hits: list[Hit]) -> list[Hit]:
        """Read the best hits' drawers, a page at a time until enough are no duplicates."""
        wanted = self.options.limit + SPARE_HITS
        kept: list[Hit] = []
        with self.trace.stage("collapse") as stage:
            while hits and len(kept) < wanted:
                page, hits = hits[:wanted], hits[wanted:]
                for hit in read(page, self.reach, self.space):
                    if self.options.collapse and (twin := _twin(hit, kept)):
                        self.trace.drop([hit.place], f"near-duplicate of {twin.drawer.uid}")
                    else:
                        kept.append(hit)
            self.trace.drop((hit.place for hit in hits), "beyond the limit")
            return stage.keeps(kept)

    def diversify(self, hits: list[Hit]) -> list[Hit]:
        with self.trace.stage("diversify") as stage:
            if self.options.mmr_lambda < 1 and len(hits) > 1:
                likeness = diversity.likeness_of(hits, self.space)
                hits = diversity.diversify(hits, likeness, self.options.mmr_lambda)
            self.trace.drop((hit.place for hit in hits[self.options.limit :]), "beyond the limit")
            return stage.keeps(self._above_minimum(hits[: self.options.limit]))

    def _start_embedding(self, questions: list[str]) -> list[Future[Meaning] | None]:
        if self.options.vector_weight:
            self.space = serving_space(self.reach)
            if space := self.space:
                return [_embedding.submit(_meaning_of, question, space) for question in questions]
            if self.reach.size:
                held = Job.objects.open().filter(kind=EMBED_JOB).exclude(message="").first()
                cause = held.message if held else "The embedding model has not run yet."
                self.trace.notes.append(f"Searched by words only. {cause}")
        return [None] * len(questions)

    def _above_minimum(self, hits: list[Hit]) -> list[Hit]:
        least = self.options.min_score
        self.trace.drop((hit.place for hit in hits if hit.score < least), f"scored under {least}")
        return [hit for hit in hits if hit.score >= least]


def _meaning_of(question: str, space: VectorSpace) -> Meaning:
    return Meaning(space, embedders.with_fingerprint(space.fingerprint).embed_query(question))


def _twin(hit: Hit, kept: list[Hit]) -> Hit | None:
    """The same words from another mouth are another fact."""
    drawer = hit.drawer
    for other in kept:
        same_voice = (other.drawer.origin, other.drawer.speaker) == (drawer.origin, drawer.speaker)
        if same_voice and are_duplicates(other.drawer.text, drawer.text):
            return other
    return None
