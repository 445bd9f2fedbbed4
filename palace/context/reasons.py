"""Answering "why did we…?". A search finds the decision, but its reason was said beside it."""

from memories.models import Kind, Origin
from memories.recall.episodes import is_nudge
from memories.recall.hits import Hit
from memories.recall.readings import asks_for_a_reason
from memories.recall.search import Search
from memories.recall.sessions import talk_around
from memories.scope import Scope
from palace.context.budget import Quote, Section, short_day
from palace.context.episodes import REQUEST_TOKENS, both_ends

HITS_CONSIDERED = 4
TURNS_BEFORE, TURNS_AFTER = 4, 3


def reasons_for(run: Search, hits: list[Hit], scope: Scope) -> list[Section]:
    """Quote the talk around the turn that is most to the point, if the query asks for a reason."""
    said = [hit for hit in hits[:HITS_CONSIDERED] if _is_said(hit)]
    if not (said and asks_for_a_reason(run.questions[0])):
        return []
    turn, found = max(said, key=lambda hit: hit.relevance).drawer, {hit.drawer for hit in hits}
    talk = talk_around(scope, turn, TURNS_BEFORE, TURNS_AFTER)
    others = (each for each in talk if each not in found and not is_nudge(each.words))
    quotes = [Quote(each, both_ends(each.words, REQUEST_TOKENS)) for each in others]
    return [Section(f"What else was said then, {short_day(turn.occurred_at)}", quotes)]


def _is_said(hit: Hit) -> bool:
    return hit.drawer.kind == Kind.TURN and hit.drawer.origin in (Origin.USER, Origin.ASSISTANT)
