"""The owner's say over lasting statements: listing them, adding one, and where each one holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

from django.db import transaction

from memories.callers import Caller
from memories.db import audit
from memories.drawers.notes import add_drawer
from memories.errors import InvalidInput, NotFound
from memories.indexing import statements, vectors
from memories.models import Drawer, Origin, RuleChoice, Statement, Wing
from memories.recall.lookup import get_drawer
from memories.recall.scope import Filters, scope_for
from memories.recall.standing import read_standing
from memories.recall.statements import Stated, read_dropped
from memories.sentences.classifier import LASTING

MOST_OF_EACH_KIND = 600
Holds = RuleChoice.Holds


@dataclass(frozen=True)
class Rule:
    """A lasting statement as the owner sees it."""

    drawer: Drawer
    start: int
    text: str
    kind: str
    holds: str
    is_chosen: bool
    replaces: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return f"{self.drawer.uid}@{self.start}" if self.start else self.drawer.uid


def list_rules(
    *, caller: Caller, dropped: bool = False, **filters: Unpack[Filters]
) -> dict[str, list[Rule]]:
    """List the rules, preferences, facts, decisions and tasks that Palace found in what the user
    said, and that hold now. With a wing, these are the ones that its agents can be told."""
    filters["shared"] = True
    scope = scope_for(caller, **filters)
    if dropped:
        return {"results": [_as_rule(each) for each in read_dropped(scope, MOST_OF_EACH_KIND)]}
    standing = read_standing(scope, MOST_OF_EACH_KIND)
    rules = [_as_rule(each.statement, each.earlier) for each in standing if each.kind in LASTING]
    return {"results": rules}


@transaction.atomic
def add_rule(*, caller: Caller, wing: str, text: str, everywhere: bool = False) -> Rule:
    """Add a rule in the user's words. It opens every session in the wing, or in all wings."""
    drawer = add_drawer(caller=caller, wing=wing, text=text, origin=Origin.USER, if_new=True)
    return set_rule(
        caller=caller, id=drawer.uid, holds=Holds.EVERYWHERE if everywhere else Holds.HERE
    )


@transaction.atomic
def set_rule(*, caller: Caller, id: str, holds: str) -> Rule:
    """Say where a statement holds: `here` in its own wing, `everywhere`, or `nowhere`, which drops
    it from what agents are told. Its drawer stays, and can still be found by searching."""
    row = find_statement(caller, id)
    drawer, text = row.drawer, row.drawer.text[row.start : row.end]
    _check_can_hold(drawer.wing, holds)
    sentence = statements.sentence_hash(drawer, text)
    RuleChoice.objects.filter(drawer__wing=drawer.wing_id, sentence_hash=sentence).delete()
    RuleChoice.objects.create(drawer=drawer, sentence_hash=sentence, holds=holds)
    audit.note(drawer)

    stating = Statement.objects.filter(wing=drawer.wing_id).values("drawer")
    same = Drawer.objects.filter(pk__in=stating, text__icontains=text.rstrip(".!。！"))
    locked = same.select_for_update(no_key=True, of=["self"]).select_related("source")
    vectors.queue(statements.replace(list(locked.order_by("pk"))), live=True)
    kind = drawer.statements.get(start=row.start).kind
    return Rule(drawer, row.start, text, kind, holds, is_chosen=True)


def find_statement(caller: Caller, id: str) -> Statement:
    uid, _, start = id.partition("@")
    drawer = get_drawer(caller=caller, id=uid)
    found = list(drawer.statements.order_by("start"))
    named = [each for each in found if str(each.start) == (start or "0")]
    if not named and (start or len(found) != 1):
        raise NotFound(f"{id!r} is not the id of a rule. `palace rules` lists the ids.")
    return (named or found)[0]


def _check_can_hold(wing: Wing, holds: str) -> None:
    if (wing.sharing, holds) == (Wing.Sharing.PRIVATE, Holds.EVERYWHERE):
        raise InvalidInput(
            f"holds: Nothing leaves the private wing {wing}. Add the rule elsewhere."
        )
    if (wing.sharing, holds) == (Wing.Sharing.SHARED, Holds.HERE):
        raise InvalidInput(
            f"holds: Every project reads the shared wing {wing}. Keep the rule in a project's wing "
            "instead, or let it hold everywhere."
        )


def _as_rule(statement: Stated, earlier: Sequence[Stated] = ()) -> Rule:
    is_general = statement.everywhere or statement.drawer.wing.sharing == Wing.Sharing.SHARED
    return Rule(
        drawer=statement.drawer,
        start=statement.start,
        text=statement.text,
        kind=[statement, *earlier][-1].kind,
        holds=statement.choice or (Holds.EVERYWHERE if is_general else Holds.HERE),
        is_chosen=bool(statement.choice),
        replaces=tuple(each.text for each in earlier),
    )
