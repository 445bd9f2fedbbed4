"""What holds now: putting a later statement before the earlier one that it seems to replace.

This changes only order and labels. No drawer is superseded on a guess.
"""

import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import islice

import numpy as np

from memories.drawers.duplicates import UNDATED, are_duplicates
from memories.models import Drawer, Kind, Origin, VectorSpace, Wing
from memories.models.drawers import NOTE_KINDS
from memories.providers.base import Vectors
from memories.recall.exchanges import Exchange
from memories.recall.hits import JUST_BELOW, Hit, best_first
from memories.recall.statements import Stated, read_nearest
from memories.scope import Scope
from memories.sentences.classifier import SentenceKind, classify
from memories.sentences.pairs import (
    REPLACES,
    Said,
    rarest_shared,
    replacement_chance,
    shared_rarity,
)

ANNOUNCES = 0.5  # from this chance up, a statement says that it is a change
GOES_FIRST = 0.3  # a weaker sign is enough to change the order
# A turn may say several things, and the change that matters is to the one that was asked about.
# So a change's chance doubles with each step that its cosine to the query is above the usual.
USUAL_CLOSENESS, USUAL_UNANNOUNCED, DOUBLING_STEP = 0.19, 0.29, 0.135
CLOSENESS_OF_A_WORD = 0.4  # without vectors, that of a change which shares a word with the query
HITS_CHECKED, HITS_FOLLOWED, CHANGES_NEARBY = 8, 3, 10
SAME_SUBJECT, SAME_TASK = 0.5, 0.5
HITS_TRADED, MATCH_ALIKE = 12, 0.85
SURELY_REPLACES = 0.7
ONE_SUBJECT = 0.45  # a cosine
RIVALS = 6  # compared with each statement
_SERIAL = re.compile(r"\d{3}|_\w*\d")
_DONE = (SentenceKind.TODO, SentenceKind.MILESTONE)
_PERSONAL = (SentenceKind.RULE, SentenceKind.PREFERENCE, SentenceKind.FACT)


def find_replacements(
    earlier: Sequence[Stated],
    later: Sequence[Stated],
    exchanges: Mapping[int, Exchange],
    least: float = REPLACES,
    query: Said | None = None,
) -> dict[Stated, tuple[Stated, float]]:
    """Map each of `earlier` that was replaced to its likeliest replacement, with that chance.

    With a `query`, a replacement counts for more the more it has to do with it.
    """

    @cache
    def in_context(statement: Stated, finishes: bool = False) -> Said:
        exchange = exchanges.get(statement.drawer.pk) or Exchange()
        return Said(
            text=statement.text,
            vectors=[*([] if statement.vector is None else [statement.vector]), *exchange.vectors],
            context=[turn.text for turn in exchange.turns],
            change=max(statement.change, exchange.change, finishes),
            edited_files=exchange.edits,
        )

    replaced = {}
    for old in earlier:
        newer = [each for each in later if each.order > old.order]
        rivals = islice(
            (x for x in _nearest_first(old, newer) if _may_replace(x, old, exchanges)), RIVALS
        )
        said, floor = in_context(old), least if query is None else 0
        chances = {
            new: replacement_chance(said, in_context(new, (old.kind, new.kind) == _DONE), floor)
            for new in rivals
        }
        weighed = {x: chances[x] * _pertinence(query, said, in_context(x)) for x in chances}
        if not weighed or weighed[best := max(weighed, key=weighed.__getitem__)] < least:
            continue
        if _names_the_same(old.kind, in_context(old), in_context(best)):
            replaced[old] = best, chances[best]
    return replaced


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
        alike.sort(key=lambda hit: hit.candidate.occurred_at or UNDATED, reverse=True)
        for hit, score in zip(alike, scores, strict=True):
            hit.score = score
    return best_first(hits)


def _match_alike(best: Hit, other: Hit) -> bool:
    has_vectors = best.vector is not None and other.vector is not None
    is_near = not has_vectors or best.vector.dot(other.vector) >= ONE_SUBJECT
    return is_near and other.score >= MATCH_ALIKE * best.score


def put_latest_first(
    hits: list[Hit],
    changes: list[Stated],
    exchanges: Mapping[int, Exchange],
    query: Said,
) -> list[Hit]:
    """Raise each replacement, with its exchange, above the hit that it replaces."""
    checked = {_as_statement(hit): hit for hit in hits[:HITS_CHECKED] if _can_age(hit)}
    on_topic = {hit.candidate.id for hit in checked.values()}
    later = [*changes, *(each for each in checked if not _is_advice(each, exchanges))]
    replaced = find_replacements([*checked], later, exchanges, GOES_FIRST, query)
    # In a wing on one subject, many changes look related. Of those that are no hits, one is let in.
    outside = [(chance, new.drawer.pk) for new, chance in replaced.values()]
    surest = max((each for each in outside if each[1] not in on_topic), default=(0, 0))[1]
    replaced = {old: x for old, x in replaced.items() if x[0].drawer.pk in {*on_topic, surest}}
    by_id = {hit.candidate.id: hit for hit in hits}
    oldest_first = sorted(replaced, key=lambda each: each.order)
    for old in oldest_first:
        (new, chance), stale = replaced[old], checked[old]
        exchange = exchanges.get(new.drawer.pk) or Exchange()
        # "Make it 100" needs the reply that says what was changed, and that needs its reason.
        partners = exchange.turns if exchange.has_tools or new.is_from_a_reply else []
        for drawer in (new.drawer, *partners):
            current = by_id.setdefault(drawer.pk, Hit.of(drawer, 0))
            current.score = max(current.score, stale.score)
        by_id[new.drawer.pk].statement = by_id[new.drawer.pk].statement or new.text
        edits_confirm_it = exchange.edits and chance >= SURELY_REPLACES
        is_sure = edits_confirm_it or (chance >= REPLACES and _replaces_by_itself(new, old))
        stale.replaced_by = new.drawer if is_sure else None
    for old in reversed(oldest_first):
        ceiling = JUST_BELOW * by_id[replaced[old][0].drawer.pk].score
        same_exchange = (exchanges.get(old.drawer.pk) or Exchange()).turns
        for hit in (checked[old], *(by_id[each.pk] for each in same_exchange if each.pk in by_id)):
            hit.score = min(hit.score, ceiling)
    return best_first(list(by_id.values()))


def contradicted_by(note: Drawer, vector: Vectors | None, hits: list[Hit]) -> list[Drawer]:
    """Return the hits that a new note may replace. A note rarely says that it is a change."""
    new = Stated(note, 0, note.words, SentenceKind.REMARK, change=1, vector=vector)
    new.everywhere = True  # so that a conflict with another wing is named too
    others = (hit for hit in hits if _can_age(hit) and not hit.replaced_by)
    stating = (
        x for x in others if x.candidate.origin == Origin.USER or x.candidate.kind in NOTE_KINDS
    )
    earlier = [x for x in map(_as_statement, stating) if not are_duplicates(x.text, new.text)]
    replaced = find_replacements(earlier, [new], {}, GOES_FIRST)
    return [old.drawer for old in replaced][:HITS_FOLLOWED]


def _pertinence(query: Said | None, earlier: Said, later: Said) -> float:
    """Weigh a change by how much it has to do with what was asked."""
    if not query:
        return 1
    # To someone who asks for ticket 123, a note on ticket 456 is no news.
    named = (query.terms & earlier.terms) - later.all_terms
    if later.change < ANNOUNCES and any(map(_SERIAL.search, named)):
        return 0
    cosines = (float(asked.dot(each)) for asked in query.vectors for each in later.vectors)
    usual = USUAL_CLOSENESS if later.change >= ANNOUNCES else USUAL_UNANNOUNCED
    by_words = CLOSENESS_OF_A_WORD if query.terms & later.all_terms else usual
    return math.exp2((max(cosines, default=by_words) - usual) / DOUBLING_STEP)


def _names_the_same(kind: SentenceKind, earlier: Said, later: Said) -> bool:
    """Rules and tasks resemble each other by their form, so theirs must be the same subject."""
    if kind == SentenceKind.RULE:
        return rarest_shared(earlier.all_terms, later.all_terms) >= SAME_SUBJECT
    return kind != SentenceKind.TODO or shared_rarity(earlier.terms, later.all_terms) >= SAME_TASK


def _replaces_by_itself(new: Stated, old: Stated) -> bool:
    """In a wing on one subject all exchanges are alike, so a label needs the statements' own words.

    A wrong order costs little, but an agent disregards what is labelled as earlier.
    """
    change = new.change or classify(new.text).change
    earlier, later = (
        Said(each.text, [] if each.vector is None else [each.vector], change=change)
        for each in (old, new)
    )
    names_the_same = rarest_shared(earlier.terms, later.terms) >= SAME_SUBJECT
    return names_the_same and replacement_chance(earlier, later) >= SURELY_REPLACES


def _nearest_first(statement: Stated, others: Sequence[Stated]) -> Sequence[Stated]:
    if len(others) <= RIVALS:
        return others
    if statement.vector is None or any(each.vector is None for each in others):
        terms = statement.terms
        return sorted(others, key=lambda each: -shared_rarity(terms, each.terms))
    cosines = np.einsum("si,i->s", np.array([each.vector for each in others]), statement.vector)
    return [others[place] for place in np.argsort(-cosines, kind="stable")]


def _can_age(hit: Hit) -> bool:
    """Facts have validity windows, a file has versions, and other people speak for themselves."""
    is_ours = hit.candidate.origin in (Origin.USER, Origin.ASSISTANT, Origin.INFERENCE)
    return is_ours and hit.candidate.kind != Kind.FACT


def _is_advice(statement: Stated, exchanges: Mapping[int, Exchange]) -> bool:
    """An assistant that used no tool has only talked, which changes nothing."""
    exchange = exchanges.get(statement.drawer.pk) or Exchange()
    return statement.is_from_a_reply and not exchange.has_tools


def _as_statement(hit: Hit) -> Stated:
    text = hit.statement or hit.drawer.words
    return Stated(hit.drawer, -1, text, SentenceKind.REMARK, vector=hit.vector)


def _may_replace(new: Stated, old: Stated, exchanges: Mapping[int, Exchange]) -> bool:
    if new.drawer == old.drawer:
        return False
    # What is said in one project does not change what holds in another.
    is_general = new.everywhere or new.drawer.wing.sharing == Wing.Sharing.SHARED
    if new.drawer.wing_id != old.drawer.wing_id and not is_general:
        return False
    before, after = (exchanges.get(each.drawer.pk) or Exchange() for each in (old, new))
    if before.prompt and before.prompt == after.prompt:
        return False
    if not new.is_from_a_reply or old.is_from_a_reply or old.kind == SentenceKind.TODO:
        return True
    # An assistant changes things by working on them, and cannot overrule what the user is or wants.
    return after.has_tools and old.kind not in _PERSONAL
