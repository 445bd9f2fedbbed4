"""The statements that hold now in a scope, each with the earlier ones that it replaced."""

from dataclasses import dataclass, field, replace
from itertools import chain

from memories.drawers.duplicates import are_duplicates, similar_pairs
from memories.recall.channels import serving_space
from memories.recall.exchanges import read_exchanges
from memories.recall.replacements import find_replacements
from memories.recall.statements import Stated, read_changes, read_newest
from memories.scope import Scope
from memories.sentences.classifier import SentenceKind

READ_OF_EACH = 60


@dataclass
class Standing:
    statement: Stated
    earlier: list[Stated] = field(default_factory=list)  # what it replaced, newest first
    repeats: int = 0  # how often it was said before

    @property
    def kind(self) -> SentenceKind:
        """A change, such as "make it 100", is of the same kind as what it changes."""
        own, replaced = self.statement.kind, [each.kind for each in self.earlier]
        if SentenceKind.TODO in replaced and own != SentenceKind.TODO:
            return SentenceKind.MILESTONE
        return (
            replaced[-1]
            if replaced and own in (SentenceKind.DECISION, SentenceKind.MILESTONE)
            else own
        )


def read_standing(scope: Scope, limit: int = READ_OF_EACH) -> list[Standing]:
    """Return the certain statements that nothing has replaced, newest first."""
    space, own = serving_space(), replace(scope, other_wing_ids=())
    # Each group is read by itself, so that a flood of one cannot push out another.
    certain = [
        *read_newest(scope, space, SentenceKind.RULE, limit),
        *read_newest(scope, space, SentenceKind.PREFERENCE, limit),
        *read_newest(scope, space, SentenceKind.FACT, limit),
        *read_newest(own, space, SentenceKind.TODO, limit // 2),
        *read_newest(own, space, SentenceKind.DECISION, limit // 2),
        *read_newest(own, space, SentenceKind.TODO, limit // 6, from_replies=True),
    ]
    # One that is given another kind between two of those reads is in both.
    certain = sorted(dict.fromkeys(certain), key=lambda each: each.order, reverse=True)
    done = (
        read_newest(own, space, SentenceKind.MILESTONE, limit, from_replies=x)
        for x in (False, True)
    )
    changes = list(dict.fromkeys(chain(read_changes(scope, space, limit), *done)))
    exchanges = read_exchanges([each.drawer for each in (*certain, *changes)], scope, space)
    replaced = {
        old: new for old, (new, _) in find_replacements(certain, changes, exchanges).items()
    }
    replaced = _find_repeats(certain) | replaced
    standing = {each: Standing(each) for each in certain if each not in replaced}
    for old in filter(replaced.__contains__, certain):
        # The newer ones come first, so a replacement's own latest replacement is known by now.
        new = replaced[old] = replaced.get(replaced[old], replaced[old])
        holder = standing.setdefault(new, Standing(new))
        if _says_the_same(old, new):
            holder.repeats += 1
        else:
            holder.earlier.append(old)
    return sorted(standing.values(), key=lambda each: each.statement.order, reverse=True)


def _find_repeats(newest_first: list[Stated]) -> dict[Stated, Stated]:
    """Map each statement that was made again to its latest wording."""
    repeats: dict[Stated, Stated] = {}
    # The pairs come in order, so the latest wording is met first.
    for later, earlier in similar_pairs([each.text for each in newest_first]):
        new, old = newest_first[later], newest_first[earlier]
        if new not in repeats and old not in repeats and _says_the_same(old, new):
            repeats[old] = new
    return repeats


def _says_the_same(old: Stated, new: Stated) -> bool:
    reaches = new.everywhere or new.drawer.wing_id == old.drawer.wing_id
    return reaches and old.drawer.origin == new.drawer.origin and are_duplicates(old.text, new.text)
