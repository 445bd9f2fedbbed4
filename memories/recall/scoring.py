"""Scoring candidates by named signals, each from the drawer and its own conversation alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from memories.indexing import postings
from memories.models import Origin
from memories.recall import code
from memories.recall.hits import Options
from memories.recall.neighbourhood import WIDE, Context, Floats, Neighbourhood
from memories.recall.query import Person, Question
from memories.recall.sql import Candidate

# `python -m benchmarks.fit_ranking` fits these weights, apart from those in BY_HAND.
BY_MEANING = {
    "meaning": 0.71,  # its own cosine
    "meaning_near": 0.51,  # the best cosine within two turns, its own included
    "conversation": 0.4,  # the same, anywhere in what was fetched of its conversation
    "answers": 0.27,  # the cosine of the turn before, if that one asks something
}
BY_WORDS = {
    "words": 0.27,  # its BM25, over the question's total IDF
    "words_near": 0.36,  # the same, with each term at its best within two turns
    "words_wide": 0.26,  # the same, within four
    "repeats": 0.5,  # it holds nearly all of a long question, or of a few keywords
    "cue": 1.0,  # it holds an identifier or a quoted phrase
    "defines": 0.5,  # it defines a symbol that was asked for
}
BY_SETTING = {
    "speaker": 0.19,  # a person asked about said it, or it names them in their absence
    "date": 0.67,  # it is from the time asked about
    "when": 0.2,  # the question asks when, and it says when
    "fresh": 0.31,  # it adds to the turn before, and does not just echo it
    "long": -0.54,  # it is a long turn, which is near to many questions and fills the budget
    "lasting": 0.27,  # the user asks about themselves, and it is a lasting statement
    "assistant": -0.22,  # the user asks about themselves, and it is only an assistant's talk
    "tool": -0.8,  # it is a tool's trace, and the query quotes nothing of it
}
WEIGHTS = BY_MEANING | BY_WORDS | BY_SETTING
# These are for exact lookups and agents' logs, which the public sets do not have.
BY_HAND = ("repeats", "cue", "defines", "tool")

NEAR = {0: 1.0, -1: 1.0, 1: 0.7, -2: 0.7, 2: 0.5}
LONG_BYTES = 1000
REPEAT_TERMS = 6
# A weaker cue helps a drawer's rank, but does not make it relevant.
TELLING_CUE = 0.5
# How sure a full match of words or dates makes it that a drawer is relevant. One that asks a
# question resembles other questions, without saying anything.
BY_ITS_WORDS, BY_ITS_DATE, LOST_BY_ASKING = 0.8, 0.35, 0.3
# People tell of things for a while after they happen.
TOLD_WITHIN = timedelta(days=7)
# With no vector yet, a drawer is taken to be this close for holding all of the question's words.
COSINE_OF_FULL_MATCH = 0.7


@dataclass(frozen=True)
class Scored:
    signals: dict[str, Floats]  # weighted, so they add up to the total
    total: Floats
    relevance: Floats  # from 0 to 1, and comparable between queries


def terms_needed(question: Question) -> list[str]:
    traits = [postings.ASKS, postings.SAYS_WHEN, postings.FRESH, *code.marks_needed(question)]
    asked = [*question.idf, *question.cues, *question.definitions, *question.date_terms]
    names = [term for person in question.people for term in person.terms]
    return list(dict.fromkeys(asked + names + traits))


def by_speaker(candidate: Candidate, question: Question) -> float:
    marks = postings.speaker_marks(candidate.speaker)
    return max((person.worth for person in question.people if person.mark in marks), default=0)


def by_date(candidate: Candidate, question: Question) -> float:
    if at := candidate.occurred_at:
        for start, end in reversed(question.when.periods):
            if start <= at:
                return 1 if at < end else 0.5 * (at < end + TOLD_WITHIN)
    return 0


def score(
    question: Question, found: Neighbourhood, quoted: Mapping[Candidate, float], options: Options
) -> Scored:
    candidates, context = found.candidates, Context(found.candidates)
    nothing = np.zeros(len(candidates))

    def strongest(worths: Mapping[str, float]) -> Floats:
        return np.max([nothing, *(w * (found.weights[t] > 0) for t, w in worths.items())], axis=0)

    idf = np.array(list(question.idf.values()))
    share = idf / (idf.sum() or 1)
    held = np.reshape([found.weights[term] for term in question.idf], (len(idf), len(candidates)))
    coverage = share @ (held > 0)
    unknown = np.isnan(found.cosines)
    cosine = np.where(unknown, COSINE_OF_FULL_MATCH * coverage, found.cosines).clip(0, 1)
    cosine *= code.trust_in_cosine(found.weights, coverage)
    cue = np.maximum(
        strongest(question.cues), [quoted.get(candidate, 0) for candidate in candidates]
    )

    def holds_all(terms: list[str]) -> Floats:
        return np.sign(np.min([found.weights[term] for term in terms] or [nothing], axis=0))

    def from_or_about(person: Person) -> Floats:
        said = np.array([person.mark in postings.speaker_marks(x.speaker) for x in candidates])
        is_absent = context.best_in_conversation(said * 1.0) == 0
        return person.worth * np.maximum(said, holds_all(person.terms) * is_absent)

    origins = np.array([candidate.origin for candidate in candidates])
    values = {
        "meaning": cosine,
        "meaning_near": np.max([context.at(offset, cosine) for offset in NEAR], axis=0),
        "conversation": context.best_in_conversation(cosine),
        "answers": context.at(-1, cosine * found.weights[postings.ASKS]),
        "words": share @ held,
        "words_near": share @ np.max([w * context.at(n, held) for n, w in NEAR.items()], axis=0),
        "words_wide": share @ np.max([context.at(offset, held) for offset in WIDE], axis=0),
        "repeats": (2 * coverage - 1).clip(0) * (len(idf) >= REPEAT_TERMS or question.is_keywords),
        "cue": cue,
        "defines": strongest({m: 1 if "." in m else 0.7 for m in question.definitions}),
        "speaker": np.max([nothing, *map(from_or_about, question.people)], axis=0),
        "date": np.maximum(
            [by_date(candidate, question) for candidate in candidates],
            holds_all(question.date_terms),
        ),
        "when": found.weights[postings.SAYS_WHEN] * question.asks_when,
        "fresh": np.where(context.is_turn, found.weights[postings.FRESH], 1),
        "long": context.is_turn * (found.sizes / LONG_BYTES).clip(max=1),
        "lasting": question.is_about_the_user * found.lasting,
        "assistant": question.is_about_the_user * context.is_turn * (origins == Origin.ASSISTANT),
        "tool": (origins == Origin.TOOL) * (1 - np.maximum(cue, coverage**2).clip(max=1)),
    }
    weights = (
        {name: weight * options.vector_weight for name, weight in BY_MEANING.items()}
        | {name: weight * options.word_weight for name, weight in BY_WORDS.items()}
        | BY_SETTING
    )
    signals = {name: weight * values[name] for name, weight in weights.items()}
    signals["place"] = code.gain_by_place(question, found.weights) * sum(signals.values())

    # One word of a two-word prompt is less evidence than three of six, so a word is held back.
    matched = np.maximum(
        coverage * idf.sum() / (idf.sum() + question.rarest), cue.clip(max=1) * (cue >= TELLING_CUE)
    )
    closeness = np.maximum(cosine, values["answers"])
    if unknown.all():
        # By words alone. Texts that share half their words are more than half as close in meaning.
        closeness = COSINE_OF_FULL_MATCH * np.sqrt(coverage)
    on_time = values["date"] * question.asks
    relevance = 1 - (1 - closeness) * (1 - BY_ITS_WORDS * matched) * (1 - BY_ITS_DATE * on_time)
    relevance *= 1 - LOST_BY_ASKING * found.weights[postings.ASKS] * (1 - matched)
    return Scored(signals, np.sum(list(signals.values()), axis=0), relevance)
