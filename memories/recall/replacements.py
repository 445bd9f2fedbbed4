"""Finding, for each of some statements, the later one that seems to replace it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import islice

import numpy as np

from memories.models import Wing
from memories.recall.exchanges import Exchange
from memories.recall.statements import Stated
from memories.sentences.classifier import SentenceKind, classify
from memories.sentences.pairs import (
    REPLACES,
    Said,
    rarest_shared,
    replacement_chance,
    shared_rarity,
)

RIVALS = 6  # compared with each statement
SAME_SUBJECT, SAME_TASK = 0.5, 0.5
SURELY_REPLACES = 0.7
_PERSONAL = (SentenceKind.RULE, SentenceKind.PREFERENCE, SentenceKind.FACT)
_NO_EXCHANGE = Exchange()

Exchanges = Mapping[int, Exchange]  # by the key of a drawer


def find_replacements(
    earlier: Sequence[Stated],
    later: Sequence[Stated],
    exchanges: Exchanges,
    least: float = REPLACES,
    weigh: Callable[[Said, Said], float] | None = None,
) -> dict[Stated, tuple[Stated, float]]:
    """Map each of `earlier` that was replaced to its likeliest replacement, with that chance.

    `weigh` gives a factor for the chance of an earlier and a later statement.
    """

    @cache
    def in_context(statement: Stated, finishes: bool) -> Said:
        exchange = exchange_of(statement, exchanges)
        return Said(
            text=statement.text,
            vectors=[*([] if statement.vector is None else [statement.vector]), *exchange.vectors],
            context=[turn.text for turn in exchange.turns],
            change=max(statement.change, exchange.change, finishes),
            edited_files=exchange.edits,
        )

    replaced, candidates = {}, _Candidates(later)
    for old in earlier:
        rivals = (x for x in candidates.nearest_after(old) if _may_replace(x, old, exchanges))
        said, chances, weighed = in_context(old, False), {}, {}
        for new in islice(rivals, RIVALS):
            finishes = (old.kind, new.kind) == (SentenceKind.TODO, SentenceKind.MILESTONE)
            chance = replacement_chance(said, in_context(new, finishes), 0 if weigh else least)
            weight = chance * weigh(said, in_context(new, False)) if weigh else chance
            if weight >= least:
                chances[new], weighed[new] = chance, weight
        best = max(weighed, key=weighed.__getitem__, default=None)
        if best and _names_the_same(old.kind, said, in_context(best, False)):
            replaced[old] = best, chances[best]
    return replaced


def replaces_by_itself(new: Stated, old: Stated) -> bool:
    """Tell whether the statements' own words show a replacement, without their exchanges."""
    change = new.change or classify(new.text).change
    earlier, later = (
        Said(each.text, [] if each.vector is None else [each.vector], change=change)
        for each in (old, new)
    )
    names_the_same = rarest_shared(earlier.terms, later.terms) >= SAME_SUBJECT
    return names_the_same and replacement_chance(earlier, later) >= SURELY_REPLACES


def exchange_of(statement: Stated, exchanges: Exchanges) -> Exchange:
    return exchanges.get(statement.drawer.id, _NO_EXCHANGE)


class _Candidates:
    """The statements that may be replacements, with their vectors in one matrix."""

    def __init__(self, statements: Sequence[Stated]) -> None:
        self._statements = statements
        self._embedded = [each for each in statements if each.vector is not None]
        self._vectors = np.array([each.vector for each in self._embedded])

    def nearest_after(self, old: Stated) -> Iterable[Stated]:
        """Return the later ones, nearest first: by meaning, or by words if one has no vector."""
        newer = [each for each in self._statements if each.order > old.order]
        if len(newer) <= RIVALS:
            return newer
        if old.vector is None or any(each.vector is None for each in newer):
            return sorted(newer, key=lambda each: -shared_rarity(old.terms, each.terms))
        places = np.argsort(-np.einsum("si,i->s", self._vectors, old.vector), kind="stable")
        return (x for x in map(self._embedded.__getitem__, places) if x.order > old.order)


def _may_replace(new: Stated, old: Stated, exchanges: Exchanges) -> bool:
    if new.drawer.id == old.drawer.id:
        return False
    # What is said in one project does not change what holds in another.
    is_local = new.drawer.wing_id == old.drawer.wing_id
    if not (is_local or new.everywhere or new.drawer.wing.sharing == Wing.Sharing.SHARED):
        return False
    before, after = exchange_of(old, exchanges), exchange_of(new, exchanges)
    if before.prompt and after.prompt and before.prompt.id == after.prompt.id:
        return False
    if not new.is_from_a_reply or old.is_from_a_reply or old.kind == SentenceKind.TODO:
        return True
    # An assistant changes things by working on them, and cannot overrule what the user is or wants.
    return after.has_tools and old.kind not in _PERSONAL


def _names_the_same(kind: SentenceKind, earlier: Said, later: Said) -> bool:
    """Rules and tasks resemble each other by their form, so theirs must be the same subject."""
    if kind == SentenceKind.RULE:
        return rarest_shared(earlier.all_terms, later.all_terms) >= SAME_SUBJECT
    return kind != SentenceKind.TODO or shared_rarity(earlier.terms, later.all_terms) >= SAME_TASK
