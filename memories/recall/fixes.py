"""Finding where an error was met before, and the work that followed until it was fixed."""

import math
from collections.abc import Sequence
from dataclasses import replace

from memories.models import Drawer, Kind, Origin
from memories.recall import channels
from memories.recall.episodes import SHELL, Episode
from memories.recall.sessions import NEWEST_FIRST, episodes_around
from memories.recall.sql import ScopeSql
from memories.scope import Scope
from memories.sentences.classifier import SentenceKind
from memories.text.errors import is_same_error, signatures_of

ERRORS_COMPARED = 30
# A fix may take a few more prompts than the one during which the error came up.
EPISODES_TO_A_FIX = 3


def turns_with_error(scope: Scope, text: str) -> list[Drawer]:
    """Return the turns that showed the error in `text`: each session's first, newest first."""
    if not (scope.wing_ids and (wanted := signatures_of(text)[-5:])):
        return []
    scope_sql = ScopeSql(replace(scope, kind=(Kind.TURN,)))
    counts = scope_sql.count({term for each in wanted for term in each.terms}, exist=())
    worths = {term: 1 / (1 + math.log(count)) for term, count in counts.items() if count}
    candidates = channels.by_terms(
        scope_sql, worths, counts, limit=ERRORS_COMPARED, effort=channels.CUE_EFFORT
    )
    turns = scope_sql.drawers.filter(pk__in=[each.id for each in candidates])
    same = [
        turn
        for turn in turns.exclude(origin=Origin.ASSISTANT).order_by(*NEWEST_FIRST)
        if is_same_error(wanted, signatures_of(turn.text))
    ]
    return list({turn.source_id: turn for turn in same}.values())


def work_on(scope: Scope, errors: Sequence[Drawer]) -> dict[Drawer, Episode]:
    """Return, for each turn that showed an error, what was done about it as one episode."""
    following = episodes_around(scope, errors)
    return {
        error: _until_fixed(episodes)
        for error in errors
        for episodes in following
        if error in episodes[0].turns
    }


def _until_fixed(episodes: list[Episode]) -> Episode:
    work = episodes[0]
    for following in episodes[1:EPISODES_TO_A_FIX]:
        if not _goes_on(work, following):
            break
        work = Episode(work.turns + following.turns)
    return work


def _goes_on(work: Episode, following: Episode) -> bool:
    """Tell whether the following episode is about the same problem."""

    def is_asked(*kinds: SentenceKind) -> bool:
        return any(label.chance(*kinds) >= 0.5 for label in following.labels)

    if failing := {call.program for call in work.still_failing}:
        runs_it_again = any(call.program in failing for call in following.commands)
        return runs_it_again or not is_asked(SentenceKind.REQUEST)
    if work.turns[-1].origin == Origin.TOOL:  # the user cut it short
        return not is_asked(SentenceKind.REQUEST)
    return not (_was_checked(work) or is_asked(SentenceKind.REQUEST, SentenceKind.QUESTION))


def _was_checked(work: Episode) -> bool:
    """Tell whether something was changed or tried, and a command then passed."""
    was_tried = work.edited or any(call.failed for call in work.calls)
    return bool(was_tried) and work.calls[-1].trace.tool == SHELL
