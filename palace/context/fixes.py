"""Telling an agent how a problem was dealt with before: what helped, and what did not."""

from collections.abc import Iterator, Sequence

from memories.models import Drawer, Origin
from memories.recall.episodes import SHELL, Call, Episode, is_nudge
from memories.recall.fixes import turns_with_error, work_on
from memories.recall.hits import RELEVANT, Hit
from memories.recall.search import Exclude, Search
from memories.recall.statements import CLOSE_MATCHES
from memories.scope import Scope
from memories.sentences.classifier import SentenceKind, classify
from memories.sentences.split import split_sentences
from memories.text.errors import signatures_of
from memories.text.terms import terms_of
from memories.text.tokens import clipped
from palace.context.budget import Quote, Section, list_files, short_day
from palace.context.episodes import (
    LINE_TOKENS,
    MOST_ERRORS,
    REPLY_TOKENS,
    both_ends,
    command_and_error,
)

MOST_DEAD_ENDS = 2
SEEMS_A_PROBLEM = 0.4
DESCRIBING_TERMS = 4
CLOSE_MATCH = 0.8  # a relevance


def known_error(scope: Scope, text: str, exclude: Exclude | None = None) -> list[Section]:
    """Tell of the earlier times at which the error message in `text` was met."""
    turns = [each for each in turns_with_error(scope, text) if not (exclude and exclude(each))]
    return _describe_fixes(scope, turns[: MOST_ERRORS + 1], "This error")[:MOST_ERRORS]


def similar_problem(run: Search, hits: list[Hit], scope: Scope) -> list[Section]:
    """A problem that is put in other words is found by the search, but its fix is not."""
    own = signatures_of(run.query)
    is_a_problem = bool(own) or run.label.chance(SentenceKind.PROBLEM) >= SEEMS_A_PROBLEM
    # A message would have been known by its wording, and a few words are like too many problems.
    is_described = is_a_problem and not own and len(terms_of(run.query)) >= DESCRIBING_TERMS
    least = RELEVANT if is_described else CLOSE_MATCH
    turns = [
        hit.drawer
        for hit in hits[:CLOSE_MATCHES]
        if hit.relevance >= least and _shows_a_problem(hit.drawer, is_expected=is_a_problem)
    ]
    # The search may have found a failed attempt, and the work began with the first of them.
    same_session = [each for each in turns if each.source_id == turns[0].source_id]
    first = sorted(same_session, key=lambda each: each.position)[:1]
    return _describe_fixes(scope, first, "A problem like this")


def _shows_a_problem(turn: Drawer, *, is_expected: bool) -> bool:
    if turn.origin == Origin.TOOL:
        return (is_expected and turn.speaker == SHELL) or bool(signatures_of(turn.text))
    if not (is_expected and turn.origin == Origin.USER):
        return False
    labels = (classify(each.of(turn.words)) for each in split_sentences(turn.words))
    is_told = any(label.chance(SentenceKind.PROBLEM) >= SEEMS_A_PROBLEM for label in labels)
    return is_told or bool(signatures_of(turn.text))


def _describe_fixes(scope: Scope, errors: Sequence[Drawer], subject: str) -> list[Section]:
    sections = []
    for error, episode in work_on(scope, errors).items() if errors else ():
        if quotes := list(_describe_fix(error, episode)):
            outcome = "and not solved" if episode.still_failing else ""
            heading = f"{subject} was met on {short_day(error.occurred_at)} {outcome}".strip()
            sections.append(Section(heading, quotes, share=0.4))
    return sections


def _describe_fix(error: Drawer, episode: Episode) -> Iterator[Quote]:
    # With no tool to show where the work ended, the last advice is the one that helped.
    advice = [each for each in episode.replies if not is_nudge(each.words)]
    if not (closing := episode.closing_reply if episode.calls or not advice else advice[-1]):
        return
    yield Quote(closing, both_ends(closing.words, REPLY_TOKENS), "How it ended")
    later = [turn for turn in episode.turns if error.position < turn.position < closing.position]
    # What the assistant said after a failure, or just before its last edits, explains the rest.
    told = [turn for turn in later if turn.origin == Origin.ASSISTANT]
    for reply in sorted(told, key=lambda turn: -len(turn.text))[:MOST_DEAD_ENDS]:
        yield Quote(reply, both_ends(reply.words, REPLY_TOKENS // 2), "On the way")
    failures = [call for call in episode.commands if call.failed and call.drawer in later]
    for call in failures[-MOST_DEAD_ENDS:]:
        yield Quote(call.drawer, command_and_error(call), "Tried in vain")
    for call in _run_before_it_passed(error, episode)[-MOST_DEAD_ENDS:]:
        command = f"`{clipped(call.trace.argument, LINE_TOKENS)}`"
        yield Quote(call.drawer, command, "Run just before it passed")
    if edited := episode.edited:
        yield Quote(list(edited.values())[-1], list_files(list(edited)), "Edited")


def _run_before_it_passed(error: Drawer, episode: Episode) -> list[Call]:
    """A fix may be a command, such as a migration, which no edit and no reply names."""
    failing = [call.trace.argument for call in episode.commands if call.drawer == error]
    between: list[Call] = []
    for call in (each for each in episode.commands if each.drawer.position > error.position):
        if call.trace.argument in failing and not call.failed:
            return between
        between = [] if call.failed else [*between, call]
    return []
