"""Weighing the turns of a conversation with an agent: answers before questions, chatter last."""

from collections.abc import Mapping

from memories.chunking.spans import size
from memories.models import Drawer, Kind, Origin
from memories.models.drawers import NOTE_KINDS
from memories.recall.episodes import is_nudge
from memories.recall.exchanges import Exchange
from memories.recall.hits import JUST_BELOW, Hit, best_first
from memories.recall.scoring import WEIGHTS
from memories.sentences.classifier import Label, SentenceKind, classify
from memories.sentences.find import SEEMS
from memories.sentences.split import split_sentences

HITS_FOLLOWED = 4
ONLY_ASKS = 0.6
CHATTER_KEEPS = 0.5  # of its score
# From this relevance up, a turn was asked for by its own words, whatever it is.
ASKED_FOR = 0.75
ANSWERS = 0.5 * WEIGHTS["answers"]  # from this signal up, it answers a question like the query
MAY_ANSWER = 0.3  # a relevance
SHORT_REPLY = 400  # bytes; a longer one has something to say, though it opens with "I don't know"
_TALKING = (Origin.USER, Origin.ASSISTANT)
_ASKING = (SentenceKind.QUESTION, SentenceKind.RECAP, SentenceKind.PROFILE)


def demote_chatter(hits: list[Hit]) -> list[Hit]:
    """A "thanks" or "go on" ranks well only because of the turns around it."""
    for hit in hits:
        is_said = hit.candidate.kind == Kind.TURN and hit.candidate.origin in _TALKING
        is_wanted = hit.relevance >= ASKED_FOR or hit.signals.get("answers", 0) >= ANSWERS
        is_wanted |= hit.signals.get("speaker", 0) > 0  # the query names who said it
        if is_said and not is_wanted and is_nudge(hit.drawer.words):
            hit.score *= CHATTER_KEEPS
    return best_first(hits)


def add_answers(hits: list[Hit], exchanges: Mapping[int, Exchange]) -> list[Hit]:
    """Put an answer before its question, and the report on some work after its request or call."""
    by_id = {hit.candidate.id: hit for hit in hits}
    for hit in hits[:HITS_FOLLOWED]:
        exchange = exchanges.get(hit.candidate.id)
        if not (exchange and exchange.reply) or hit.candidate.origin == Origin.ASSISTANT:
            continue
        labels = [] if hit.statement else _label_prompt(hit.drawer)
        asks = _only_asks(labels)
        if asks or exchange.has_tools or any(x.kind == SentenceKind.PROBLEM for x in labels):
            answer = by_id.setdefault(exchange.reply.pk, Hit.of(exchange.reply, 0))
            answer.score = max(answer.score, hit.score if asks else JUST_BELOW * hit.score)
            hit.score = min(hit.score, JUST_BELOW * answer.score) if asks else hit.score
    return best_first(list(by_id.values()))


def add_later_answers(hits: list[Hit], exchanges: Mapping[int, Exchange]) -> list[Hit]:
    """Put what was said later before a question that got no answer, and its "I don't know"."""
    for hit in hits[:HITS_FOLLOWED]:
        if not _tells_nothing(hit, exchanges):
            continue
        later = (each for each in hits if each.relevance >= MAY_ANSWER and _is_later(each, hit))
        telling = (each for each in later if not _tells_nothing(each, exchanges))
        if answer := max(telling, key=lambda each: each.relevance, default=None):
            answer.score = max(answer.score, hit.score)
            hit.score = min(hit.score, JUST_BELOW * answer.score)
    return best_first(hits)


def _is_later(one: Hit, other: Hit) -> bool:
    """Whether it is from a later time, or is a note, which holds at any time."""
    if one.candidate.kind != Kind.TURN:
        return one.candidate.kind in NOTE_KINDS
    return one.candidate.time > other.candidate.time


def _tells_nothing(hit: Hit, exchanges: Mapping[int, Exchange]) -> bool:
    exchange = exchanges.get(hit.candidate.id)
    if not (exchange and exchange.prompt) or hit.candidate.origin == Origin.OTHER_PERSON:
        return False
    if not exchange.reply:
        is_prompt = hit.drawer == exchange.prompt and not hit.statement
        return is_prompt and _only_asks(_label_prompt(hit.drawer))
    if size(text := exchange.reply.words) > SHORT_REPLY:
        return False
    labels = (classify(each.of(text), is_reply=True) for each in split_sentences(text))
    cannot = any(label.chance(SentenceKind.UNKNOWN) >= SEEMS for label in labels)
    return cannot and any(x.chance(*_ASKING) >= SEEMS for x in _label_prompt(exchange.prompt))


def _only_asks(labels: list[Label]) -> bool:
    return min((label.chance(*_ASKING) for label in labels), default=0) >= ONLY_ASKS


def _label_prompt(turn: Drawer) -> list[Label]:
    words = turn.words if turn.origin == Origin.USER else ""
    labels = (classify(each.of(words)) for each in split_sentences(words))
    return [label for label in labels if label.kind != SentenceKind.CHATTER]
