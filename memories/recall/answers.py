"""Weighing the turns of a conversation with an agent: answers before questions, chatter last."""

from collections.abc import Mapping

from memories.models import Drawer, Kind, Origin
from memories.recall.episodes import is_nudge
from memories.recall.exchanges import Exchange
from memories.recall.hits import JUST_BELOW, Hit, best_first
from memories.recall.scoring import WEIGHTS
from memories.sentences.classifier import Label, SentenceKind, classify
from memories.sentences.split import split_sentences

HITS_FOLLOWED = 4
ONLY_ASKS = 0.6
CHATTER_KEEPS = 0.5  # of its score
# From this relevance up, a turn was asked for by its own words, whatever it is.
ASKED_FOR = 0.75
ANSWERS = 0.5 * WEIGHTS["answers"]  # from this signal up, it answers a question like the query
_ASKING = (SentenceKind.QUESTION, SentenceKind.RECAP, SentenceKind.PROFILE)


def demote_chatter(hits: list[Hit]) -> list[Hit]:
    """A "thanks" or "go on" ranks well only because of the turns around it."""
    for hit in hits:
        is_said = hit.candidate.kind == Kind.TURN and hit.candidate.origin in (
            Origin.USER,
            Origin.ASSISTANT,
        )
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
        asks = min((label.chance(*_ASKING) for label in labels), default=0) >= ONLY_ASKS
        if asks or exchange.has_tools or any(x.kind == SentenceKind.PROBLEM for x in labels):
            answer = by_id.setdefault(exchange.reply.pk, Hit.of(exchange.reply, 0))
            answer.score = max(answer.score, hit.score if asks else JUST_BELOW * hit.score)
            hit.score = min(hit.score, JUST_BELOW * answer.score) if asks else hit.score
    return best_first(list(by_id.values()))


def _label_prompt(turn: Drawer) -> list[Label]:
    words = turn.words if turn.origin == Origin.USER else ""
    labels = (classify(each.of(words)) for each in split_sentences(words))
    return [label for label in labels if label.kind != SentenceKind.CHATTER]
