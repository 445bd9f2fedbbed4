"""What holds now: putting a later statement before the earlier hit that it seems to replace.

This changes only order and labels. No drawer is superseded on a guess.
"""

from functools import partial

import numpy as np

from memories.drawers.duplicates import are_duplicates
from memories.indexing.postings import is_asking
from memories.models import Drawer, Kind, Origin, VectorSpace
from memories.models.drawers import NOTE_KINDS
from memories.providers.base import Vectors
from memories.recall.exchanges import Exchange
from memories.recall.hits import JUST_BELOW, Hit, best_first
from memories.recall.pertinence import pertinence
from memories.recall.replacements import (
    SURELY_REPLACES,
    Exchanges,
    exchange_of,
    find_replacements,
    replaces_by_itself,
)
from memories.recall.statements import Stated, read_nearest
from memories.scope import Scope
from memories.sentences.classifier import SentenceKind
from memories.sentences.pairs import REPLACES, Said

GOES_FIRST = 0.3  # the chance of a replacement that is enough to change the order
HITS_CHECKED, HITS_FOLLOWED, CHANGES_NEARBY = 8, 3, 10
HITS_TRADED, MATCH_ALIKE = 12, 0.85
ONE_SUBJECT = 0.45  # a cosine


def changes_near(
    hits: list[Hit], query: Vectors | None, scope: Scope, space: VectorSpace | None
) -> list[Stated]:
    """Look forward from the best hits, as what replaced them may share no word with the query."""
    best = [hit for hit in hits[:HITS_CHECKED] if _can_age(hit) and hit.vector is not None]
    if not (space and best) or query is None:
        return []
    aim = np.mean([query, *(hit.vector for hit in best[:HITS_FOLLOWED])], axis=0)
    return read_nearest(scope, space, aim, CHANGES_NEARBY, changes=True)


def favour_newer(hits: list[Hit]) -> list[Hit]:
    """Let the user's statements trade places, so that of those that match alike the newest leads.

    People often state a new figure or taste with no sign that it is a change.
    """
    stating = (hit for hit in hits[:HITS_TRADED] if hit.statement or hit.signals.get("lasting"))
    said = [hit for hit in stating if hit.candidate.origin == Origin.USER]
    while said:
        alike = [hit for hit in said if hit is said[0] or _match_alike(said[0], hit)]
        scores = [hit.score for hit in alike]
        said = [hit for hit in said if all(hit is not each for each in alike)]
        alike.sort(key=lambda hit: hit.candidate.time, reverse=True)
        for hit, score in zip(alike, scores, strict=True):
            hit.score = score
    return best_first(hits)


def _match_alike(best: Hit, other: Hit) -> bool:
    has_vectors = best.vector is not None and other.vector is not None
    is_near = not has_vectors or best.vector.dot(other.vector) >= ONE_SUBJECT
    return is_near and other.score >= MATCH_ALIKE * best.score


def put_latest_first(
    hits: list[Hit], changes: list[Stated], exchanges: Exchanges, query: Said
) -> list[Hit]:
    """Raise each replacement, with its exchange, above the hit that it replaces."""
    checked = {_as_statement(hit): hit for hit in hits[:HITS_CHECKED] if _can_age(hit)}
    replaced = _find_replaced([*checked], changes, exchanges, query)
    by_id = {hit.candidate.id: hit for hit in hits}
    oldest_first = sorted(replaced, key=lambda each: each.order)
    for old in oldest_first:
        (new, chance), stale = replaced[old], checked[old]
        exchange = exchange_of(new, exchanges)
        # "Make it 100" needs the reply that says what was changed, and that needs its reason.
        partners = exchange.turns if exchange.has_tools or new.is_from_a_reply else []
        for drawer in (new.drawer, *partners):
            current = by_id.setdefault(drawer.pk, Hit.of(drawer, 0))
            share = 1 if drawer == new.drawer else JUST_BELOW**0.5
            current.score = max(current.score, share * stale.score)
        by_id[new.drawer.pk].statement = by_id[new.drawer.pk].statement or new.text
        stale.replaced_by = new.drawer if _is_sure(new, old, chance, exchange) else None
    for old in reversed(oldest_first):
        ceiling = JUST_BELOW * by_id[replaced[old][0].drawer.pk].score
        same_exchange = exchange_of(old, exchanges).turns
        for hit in (checked[old], *(by_id[each.pk] for each in same_exchange if each.pk in by_id)):
            hit.score = min(hit.score, ceiling)
    return best_first(list(by_id.values()))


def _find_replaced(
    hits: list[Stated], changes: list[Stated], exchanges: Exchanges, query: Said
) -> dict[Stated, tuple[Stated, float]]:
    """Map the hits that another hit or a change replaces to that, with the chance of it."""
    later = [*changes, *(each for each in hits if not _is_advice(each, exchanges))]
    replaced = find_replacements(hits, later, exchanges, GOES_FIRST, partial(pertinence, query))
    # In a wing on one subject, many changes look related. Of those that are no hits, one is let in.
    let_in = {each.drawer.pk for each in hits}
    found = ((chance, new.drawer.pk) for new, chance in replaced.values())
    if others := [(chance, pk) for chance, pk in found if pk not in let_in]:
        let_in.add(max(others)[1])
    return {old: each for old, each in replaced.items() if each[0].drawer.pk in let_in}


def _is_sure(new: Stated, old: Stated, chance: float, exchange: Exchange) -> bool:
    """A wrong order costs little, but an agent disregards what is labelled as earlier.

    In a wing on one subject all exchanges are alike, so a label needs edits or the very words.
    """
    if exchange.edits and chance >= SURELY_REPLACES:
        return True
    return chance >= REPLACES and replaces_by_itself(new, old)


def contradicted_by(note: Drawer, vector: Vectors | None, hits: list[Hit]) -> list[Drawer]:
    """Return the hits that a new note may replace. A note rarely says that it is a change."""
    new = Stated(note, 0, note.words, SentenceKind.REMARK, change=1, vector=vector)
    new.everywhere = True  # so that a conflict with another wing is named too
    others = (hit for hit in hits if _can_age(hit) and not hit.replaced_by)
    others = (hit for hit in others if hit.statement or not is_asking(hit.drawer.words))
    stating = (
        x for x in others if x.candidate.origin == Origin.USER or x.candidate.kind in NOTE_KINDS
    )
    earlier = [x for x in map(_as_statement, stating) if not are_duplicates(x.text, new.text)]
    replaced = find_replacements(earlier, [new], {}, GOES_FIRST)
    return [old.drawer for old in replaced][:HITS_FOLLOWED]


def _can_age(hit: Hit) -> bool:
    """Facts have validity windows, a file has versions, and other people speak for themselves."""
    is_ours = hit.candidate.origin in (Origin.USER, Origin.ASSISTANT, Origin.INFERENCE)
    return is_ours and hit.candidate.kind != Kind.FACT


def _is_advice(statement: Stated, exchanges: Exchanges) -> bool:
    """An assistant that used no tool has only talked, which changes nothing."""
    return statement.is_from_a_reply and not exchange_of(statement, exchanges).has_tools


def _as_statement(hit: Hit) -> Stated:
    text = hit.statement or hit.drawer.words
    return Stated(hit.drawer, -1, text, SentenceKind.REMARK, vector=hit.vector)
