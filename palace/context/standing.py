"""The parts of a briefing that quote lasting statements: rules, facts, decisions and tasks."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from memories.models import Kind, Origin
from memories.models.drawers import NOTE_KINDS
from memories.readers.chats import chatgpt, claude_ai, transcript
from memories.recall.standing import Standing, read_standing
from memories.recall.statements import Stated
from memories.scope import Scope
from memories.sentences.classifier import SentenceKind
from memories.text.tokens import clipped
from palace.context.budget import Quote

SURE = 0.85
TASK_AT_WORK = 0.65  # a less certain one is usually a request, which was carried out at once
STATEMENT_TOKENS, EARLIER_TOKENS = 110, 30
# Nobody reports every task as done, so an old one is left to search.
USERS_TASK_LASTS, ASSISTANTS_TASK_LASTS = timedelta(days=60), timedelta(days=21)
# What the user once told another chat product is no rule for today's agents in other wings.
_EXPORTS = {chatgpt.FORMAT, claude_ai.FORMAT, transcript.FORMAT}


class Statements:
    """Sorts what holds in a scope by the heading that it belongs under."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.standing = [each for each in read_standing(scope) if self._belongs(each.statement)]

    def _of_kind(self, *kinds: SentenceKind) -> list[Standing]:
        return [each for each in self.standing if each.kind in kinds]

    def rules(self) -> Iterator[Quote]:
        """The owner's choices come first, then what was said most often, then the surest."""
        rules = filter(_is_the_users, self._of_kind(SentenceKind.RULE))
        return _quotes_of(sorted(rules, key=_weight, reverse=True))

    def about_the_user(self, *, at_work: bool = False) -> Iterator[Quote]:
        """At work, or from another wing, a doubtful fact is usually a remark made in passing."""
        found = [
            each
            for each in self._of_kind(SentenceKind.PREFERENCE, SentenceKind.FACT)
            if _is_the_users(each)
            and (
                each.statement.certainty >= SURE
                or (not at_work and each.statement.drawer.wing_id in self._scope.wing_ids)
            )
        ]
        return _quotes_of(sorted(found, key=_weight, reverse=True))

    def decisions(self) -> Iterator[Quote]:
        found = self._of_kind(SentenceKind.DECISION)
        found = [x for x in found if x.earlier or x.statement.certainty >= TASK_AT_WORK]
        found = [each for each in found if each.statement.drawer.kind not in NOTE_KINDS]
        return _quotes_of(
            sorted(found, key=lambda each: not (each.earlier or each.statement.change >= 0.5))
        )

    def tasks(self, *, at_work: bool) -> Iterator[Quote]:
        """Quote what the user or an assistant left for later, and nobody has reported as done."""
        tasks = [each.statement for each in self._of_kind(SentenceKind.TODO)]
        # An assistant's "I'll keep that on the list" only echoes the prompt before it.
        asked = {
            (x.drawer.source_id, x.drawer.position + 1) for x in tasks if not x.is_from_a_reply
        }
        own = (x for x in tasks if (x.drawer.source_id, x.drawer.position) not in asked)
        recent = (x for x in own if self._is_recent(x) and x.certainty >= TASK_AT_WORK * at_work)
        return map(_quote, sorted(recent, key=lambda x: (x.certainty < SURE, x.is_from_a_reply)))

    def covered_drawers(self) -> set[int]:
        """Return the notes that were replaced, and the memory files' passages that gave a rule."""
        earlier = (old.drawer for each in self.standing for old in each.earlier)
        rules = (each.statement.drawer for each in self._of_kind(SentenceKind.RULE))
        quoted = {each.pk for each in rules if each.kind == Kind.PASSAGE}
        return quoted | {each.pk for each in earlier if each.kind in NOTE_KINDS}

    def _belongs(self, statement: Stated) -> bool:
        drawer = statement.drawer
        is_from_export = bool(drawer.source and drawer.source.format in _EXPORTS)
        return (
            drawer.wing_id in self._scope.wing_ids or bool(statement.choice) or not is_from_export
        )

    def _is_recent(self, task: Stated) -> bool:
        lasts = ASSISTANTS_TASK_LASTS if task.is_from_a_reply else USERS_TASK_LASTS
        # By the newest statement and not by the clock, so that a holiday closes nothing.
        is_recent = task.order[0] + lasts >= self.standing[0].statement.order[0]
        return is_recent and task.drawer.kind != Kind.COMMITMENT  # which has a state of its own


def _quotes_of(entries: Iterable[Standing]) -> Iterator[Quote]:
    """Quote each statement, followed by the last one that it replaced."""
    for entry in entries:
        yield _quote(entry.statement)
        for old in entry.earlier[:1]:
            remark = f"earlier than {entry.statement.drawer.uid}"
            yield Quote(old.drawer, clipped(old.text, EARLIER_TOKENS), remarks=(remark,))


def _quote(statement: Stated) -> Quote:
    is_general_rule = statement.everywhere and statement.kind == SentenceKind.RULE
    remarks = ("all projects",) * is_general_rule
    return Quote(statement.drawer, clipped(statement.text, STATEMENT_TOKENS), remarks=remarks)


def _is_the_users(entry: Standing) -> bool:
    """Tell whether the user vouches for a statement.

    A memory file counts, as the user can read and edit it. An agent's note does not.
    """
    statement = entry.statement
    is_own = statement.drawer.origin in (Origin.USER, Origin.DOCUMENT) or statement.drawer.confirmed
    return is_own or bool(statement.choice)


def _weight(entry: Standing) -> tuple[bool, int, float]:
    return bool(entry.statement.choice), entry.repeats, entry.statement.certainty
