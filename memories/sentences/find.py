"""Picking out of a message the sentences that may state something lasting."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

from memories.chunking.spans import size
from memories.sentences.classifier import LASTING, Label, SentenceKind, classify, sigmoid, weights
from memories.sentences.split import Span, outer_clauses, split_clauses, split_sentences

# A finished task is no rule, but it closes a task that was open.
FROM_THE_USER = (*LASTING, SentenceKind.MILESTONE, SentenceKind.SCOPE)
FROM_AN_ASSISTANT = (SentenceKind.TODO, SentenceKind.DECISION, SentenceKind.MILESTONE)
# Words alone only preselect. The vector may raise a sentence from here to certain.
WORTH_A_VECTOR = 0.12
# The least chance at which a sentence is taken to acknowledge, widen or introduce a quotation.
SEEMS = 0.3
SURELY_EVERYWHERE = 0.7
# An assistant says what it did, and what is left, at the two ends of its reply.
EDGE_SENTENCES = 2
# Terse people spread one statement over several sentences of up to this size.
FRAGMENT_BYTES = 60
NEARLY = 0.85  # joined, they must keep this share of the better one's chance of lasting
LONGEST_PARAGRAPH = 4  # sentences; a longer one counts no further against each of them


@dataclass
class Found:
    span: Span
    label: Label
    support: float = 0  # what its place and the reply add to its log odds of lasting
    is_widened: bool = False  # one of its clauses, or the next sentence, says it holds everywhere

    @property
    def lasts(self) -> float:
        return self.label.chance(*FROM_THE_USER)

    @property
    def is_worth_a_vector(self) -> bool:
        return with_support(self.lasts, self.support) >= WORTH_A_VECTOR


def find_in_message(text: str, reply: str = "") -> list[Found]:
    """Label each sentence that the user wrote. `reply` is the assistant's answer, if known."""
    found, acknowledged = list(_label_sentences(text)), chance_of_acknowledging(reply)
    for _, line in groupby(found, key=lambda each: text.rfind("\n", 0, each.span.start)):
        sentences = list(line)
        rows = support_features([each.lasts for each in sentences], acknowledged)
        for each, features in zip(sentences, rows, strict=True):
            each.support = float(weights()["support"].dot([*features, 1]))
    return list(_join_fragments(text, found))


def find_in_reply(text: str) -> list[Found]:
    """Find what an assistant reports as done, decided or still to do."""
    sentences = list(split_sentences(text))
    edges = dict.fromkeys([*sentences[:EDGE_SENTENCES], *sentences[-EDGE_SENTENCES:]])
    found = (Found(each, classify(each.of(text), is_reply=True)) for each in edges)
    return [each for each in found if each.label.chance(*FROM_AN_ASSISTANT) >= SEEMS]


def chance_of_acknowledging(reply: str) -> float:
    """Return the chance that a reply opens by taking something on for good, or 0 if it is low."""
    opening = islice(split_sentences(reply), EDGE_SENTENCES)
    chances = (classify(each.of(reply), is_reply=True).chance(SentenceKind.ACK) for each in opening)
    return chance if (chance := max(chances, default=0)) >= SEEMS else 0


def support_features(chances: Sequence[float], acknowledged: float) -> Iterator[list[float]]:
    """Describe each sentence's place in its paragraph, given every sentence's chance of lasting."""
    length = math.log(min(len(chances), LONGEST_PARAGRAPH))
    for is_likeliest in (chance == max(chances) for chance in chances):
        yield [acknowledged * is_likeliest, acknowledged * (not is_likeliest), is_likeliest, length]


def with_support(chance: float, support: float) -> float:
    return float(sigmoid(log_odds(chance) + support))


def log_odds(chance: float) -> float:
    bounded = min(max(chance, 0.005), 0.995)
    return math.log(bounded / (1 - bounded))


def _label_sentences(text: str) -> Iterator[Found]:
    """What follows a lead-in such as "Dana wrote:" is not the user's, and is left out."""
    previous = None
    for sentence in split_sentences(text):
        label = classify(sentence.of(text))
        if label.chance(SentenceKind.QUOTE) >= SEEMS and _leads_in(text, sentence):
            return
        if previous and label.chance(SentenceKind.SCOPE) >= max(SEEMS, label.chance(*LASTING)):
            previous.is_widened = True
            previous.span = Span(previous.span.start, sentence.end)
            previous.label = max(
                previous.label, classify(previous.span.of(text)), key=lambda x: x.chance(*LASTING)
            )
        else:
            previous = _best_part(text, Found(sentence, label))
            previous.is_widened = previous.lasts >= SEEMS and _widens_itself(sentence.of(text))
            yield previous


def _widens_itself(sentence: str) -> bool:
    """Among the words of a long rule, "in all my projects" counts for too little."""
    return any(
        label.chance(SentenceKind.SCOPE) >= SEEMS and label.everywhere >= SURELY_EVERYWHERE
        for label in map(classify, outer_clauses(sentence))
    )


def _leads_in(text: str, sentence: Span) -> bool:
    rest = text[sentence.end : sentence.end + 2].lstrip(" ")
    return rest.startswith("\n") or any(colon in sentence.of(text) for colon in ":：")


def _best_part(text: str, sentence: Found) -> Found:
    """People also say lasting things in passing, as one clause of a question or a request."""
    if sentence.lasts >= SEEMS:
        return sentence
    spans = (each for each in split_clauses(text, sentence.span) if each != sentence.span)
    clauses = (Found(span, classify(span.of(text))) for span in spans)
    return max((x for x in clauses if x.lasts >= 0.5), key=lambda x: x.lasts, default=sentence)


def _join_fragments(text: str, found: list[Found]) -> Iterator[Found]:
    """Join a short sentence to its neighbour if the two make nearly as good a statement."""
    current = None
    for following in found:
        if current and (joined := _join(text, current, following)):
            current = joined
            continue
        if current:
            yield current
        current = following
    if current:
        yield current


def _join(text: str, first: Found, second: Found) -> Found | None:
    span, best = Span(first.span.start, second.span.end), max(first.lasts, second.lasts)
    sizes = [size(each.span.of(text)) for each in (first, second)]
    is_apart = text[first.span.end : second.span.start] not in ("", " ")
    if is_apart or min(sizes) > FRAGMENT_BYTES or sum(sizes) > 3 * FRAGMENT_BYTES:
        return None
    # Two statements that each stand alone may differ in where they hold, or be dropped one by one.
    if min(first.lasts, second.lasts) >= 0.7 or first.is_widened:
        return None
    joined = Found(span, classify(span.of(text)), max(first.support, second.support))
    joined.is_widened = second.is_widened
    return joined if joined.lasts >= NEARLY * best and joined.is_worth_a_vector else None
