"""Ranking the candidates for one reading of a query."""

from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime, timedelta

from memories.errors import Unavailable
from memories.recall import channels, neighbourhood, scoring
from memories.recall.channels import Meaning
from memories.recall.history import indexed_afresh, reworded_since
from memories.recall.hits import Hit, Options, Trace, freshness
from memories.recall.neighbourhood import Neighbourhood
from memories.recall.query import Question, understand
from memories.recall.sql import Candidate, Candidates, ScopeSql

FROM_A_PERIOD = 50

Embed = Callable[[str], Future[Meaning] | None]


class Ranking:
    def __init__(self, query: str, scope_sql: ScopeSql, options: Options, trace: Trace) -> None:
        self.query = query
        self.scope_sql = scope_sql
        self.options = options
        self.trace = trace
        self._asked: tuple[Question, Meaning | None] | None = None

    @property
    def question(self) -> Question | None:
        """The first reading of the query, once it has been ranked."""
        return self._asked[0] if self._asked else None

    def of(
        self, reading: str, embedding: Future[Meaning] | None, embed: Embed | None = None
    ) -> list[Hit]:
        """Rank the drawers for a question. Words are searched while it is still being embedded."""
        question = self._understand(reading)
        if embed and question.people and question.subject and question.idf:
            # With its name, a question about Ana is nearest to turns that greet her.
            embedding = embed(question.subject)
        by_words, by_cue, quoted = self._by_words(question)
        meaning = self._await(embedding)
        by_meaning = self._by_meaning(question, meaning)

        seeds = self._seeds(question, by_words, by_meaning, cued=by_cue | quoted)
        self._asked = self._asked or (question, meaning)
        hits = self._in_context(seeds, question, meaning, quoted)
        return (
            self._as_worded_then(hits, question, meaning) if self.scope_sql.scope.known_at else hits
        )

    def of_candidates(self, candidates: list[Candidate]) -> list[Hit]:
        """Score drawers that were found in another way, by the first reading."""
        return self._in_context(candidates, *self._asked, {}) if self._asked else []

    def _in_context(
        self,
        seeds: list[Candidate],
        question: Question,
        meaning: Meaning | None,
        quoted: Candidates,
    ) -> list[Hit]:
        if not seeds:
            return []
        # An assistant's question says what the user's answer is about, whoever the filter wants.
        context = self.scope_sql.whoever_spoke()
        with self.trace.stage("context") as stage:
            found = neighbourhood.around(seeds, scoring.terms_needed(question), meaning, context)
            stage.detail = {"seeds": len(seeds), "fetched": len(found.candidates)}
        with self.trace.stage("score") as stage:
            hits = self._scored(question, found, quoted)
            if context is not self.scope_sql:
                fetched = self.scope_sql.drawers.filter(pk__in=[hit.candidate.id for hit in hits])
                wanted = set(fetched.values_list("pk", flat=True))
                hits = [hit for hit in hits if hit.candidate.id in wanted]
            return stage.keeps(hits)

    def _scored(self, question: Question, found: Neighbourhood, quoted: Candidates) -> list[Hit]:
        if not found.candidates:
            return []
        scored = scoring.score(question, found, quoted, self.options)
        rows = zip(found.candidates, scored.total.tolist(), scored.relevance.tolist(), strict=True)
        return [Hit(*row, scored.signals, index) for index, row in enumerate(rows)]

    def _as_worded_then(
        self, hits: list[Hit], question: Question, meaning: Meaning | None
    ) -> list[Hit]:
        with self.trace.stage("former words") as stage:
            if not (former := reworded_since(self.scope_sql.scope)):
                return hits
            terms = scoring.terms_needed(question)
            found = indexed_afresh(list(former.values()), terms, meaning)
            again = stage.keeps([h for h in self._scored(question, found, {}) if h.relevance > 0])
            return [hit for hit in hits if hit.candidate.id not in former] + again

    def _understand(self, reading: str) -> Question:
        with self.trace.stage("understand") as stage:
            question = understand(reading, self.query, self.scope_sql)
            stage.detail = {
                "question": reading,
                "terms": {term: round(idf, 2) for term, idf in question.idf.items()},
                "cues": [*question.cues, *question.phrases],
                "speaker": " ".join(each.mark.removeprefix("@") for each in question.people),
                "date": question.when.words,
            }
        return question

    def _by_words(self, question: Question) -> tuple[Candidates, Candidates, Candidates]:
        if not self.options.word_weight:
            return {}, {}, {}
        depth, total = self.options.depth, sum(question.idf.values())
        with self.trace.stage("words") as stage:
            shares = {term: idf / total for term, idf in question.idf.items()}
            by_words = channels.by_terms(
                self.scope_sql,
                shares,
                question.counts,
                limit=depth.per_channel,
                effort=depth.postings,
            )
            stage.candidates = by_words.items()
        with self.trace.stage("cues") as stage:
            by_cue = channels.by_identifier(self.scope_sql, question)
            quoted = channels.by_quotation(self.scope_sql, question)
            stage.candidates = (by_cue | quoted).items()
        return by_words, by_cue, quoted

    def _await(self, embedding: Future[Meaning] | None) -> Meaning | None:
        with self.trace.stage("embed"):
            try:
                return embedding.result() if embedding else None
            except Unavailable as error:
                self.trace.notes.append(f"Searched by words only. {error}")
                return None

    def _by_meaning(self, question: Question, meaning: Meaning | None) -> Candidates:
        with self.trace.stage("meaning") as stage:
            found = meaning.best(self.scope_sql, self.options.depth.per_channel) if meaning else {}
            stage.candidates = found.items()

        # Among years of drawers, those of the right time may be nowhere near the top otherwise.
        periods, now = list(question.when.periods), self.scope_sql.scope.at
        if days := self.options.half_life_days:
            periods.append((now - timedelta(days=2 * days), now + timedelta(days=1)))
        if not periods or not (meaning or question.when.periods):
            return found
        with self.trace.stage("dates") as stage:
            then = self.scope_sql.during(periods)
            if meaning:
                dated = meaning.best(then, FROM_A_PERIOD, roughly=True)
            else:
                latest = channels.candidates(then.drawers.order_by("-occurred_at"), FROM_A_PERIOD)
                dated = dict.fromkeys(latest, 0.0)
            stage.candidates = dated.items()
        return found | dated

    def _seeds(
        self, question: Question, by_words: Candidates, by_meaning: Candidates, cued: Candidates
    ) -> list[Candidate]:
        """Choose the candidates that are worth scoring in full, by a rough score."""
        options = self.options
        nearest = sorted(by_meaning.values(), reverse=True)[: options.depth.per_channel]
        unknown_cosine = nearest[-1] if nearest else 0

        def rough(candidate: Candidate) -> tuple[float, datetime, int]:
            score = (
                options.vector_weight * by_meaning.get(candidate, unknown_cosine)
                + options.word_weight * (by_words.get(candidate, 0) + cued.get(candidate, 0))
                + scoring.BY_SETTING["speaker"] * scoring.by_speaker(candidate, question)
                + scoring.BY_SETTING["date"] * scoring.by_date(candidate, question)
            )
            score *= freshness(candidate, self.scope_sql.scope.at, options.half_life_days)
            return score, candidate.time, candidate.id

        ordered = sorted({*by_words, *by_meaning, *cued}, key=rough, reverse=True)
        count = options.depth.seeds
        self.trace.drop(ordered[count:], f"not among the best {count} candidates")
        return ordered[:count]
