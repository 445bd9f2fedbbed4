"""Answering what no single drawer answers: "where did we stop?", "what are my rules?", an error."""

import re
from dataclasses import replace
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from memories.readers.chats.turns import BRANCH
from memories.recall.search import Exclude, Search
from memories.recall.sessions import Session, edits_of, episodes_around, latest_sessions
from memories.scope import Scope
from memories.sentences.classifier import SentenceKind, classify
from memories.sentences.pairs import shared_rarity
from memories.text.periods import when_in
from memories.text.terms import is_unspaced, terms_of
from palace.context import briefing, episodes
from palace.context.budget import Section
from palace.context.fixes import known_error
from palace.context.standing import Statements

CHECKPOINT_TOKENS = 450
NAMES_A_SUBJECT = 3.5  # rare terms; such a question is left to the search
VERY_SURE, SURE, SURE_WITH_A_TIME, SURE_WITH_A_FILE = 0.9, 0.5, 0.3, 0.2
MOST_SESSIONS, MOST_EDITS = 5, 40
LATELY = timedelta(days=2)

_FILE = re.compile(r"[\w./-]*\w\.[a-z]\w{0,7}\b|\b[A-Z][a-z]+file\b", re.ASCII)
_NAME = re.compile(r"\w[\w./-]*", re.ASCII)


def recap_for(run: Search, scope: Scope, exclude: Exclude | None = None) -> list[Section]:
    """Return the sections that answer the query, or none if it is an ordinary search."""
    if is_filtered(scope):
        return []
    if known := known_error(scope, run.query, exclude):
        return known
    question = run.questions[0]
    has_a_subject = _names_a_subject(question, run.label.chance(SentenceKind.RECAP) >= VERY_SURE)
    if run.label.chance(SentenceKind.PROFILE) >= SURE and not has_a_subject:
        statements = Statements(scope)
        return [
            Section(briefing.RULES, list(statements.rules()), 0.3),
            Section("About the user", list(statements.about_the_user()), 0.3),
        ]
    files = files_in(question)
    when = when_in(question, timezone.localtime(scope.at))
    least = SURE_WITH_A_FILE if files else SURE_WITH_A_TIME if when.periods else SURE
    if _chance_of_a_recap(run, when.words) < least:
        return []
    if files:
        return [section for file in files[:2] for section in _work_on_file(scope, file)]
    if periods := when.periods:
        found = _describe_sessions(replace(scope, during=periods))
        # After midnight or a day off, "today" and "yesterday" still mean the last session.
        is_lately = any(scope.at - LATELY < start <= scope.at for start, _ in periods)
        if is_lately and not (found or has_a_subject):
            found = list(briefing.last_session(_other_sessions(scope, exclude)))
        is_not_over = any(start <= scope.at < end for start, end in periods)
        return (_still_open(scope) if is_not_over and not has_a_subject else []) + found
    on_branch = Q(**{f"locator__{BRANCH}__in": _NAME.findall(question)})
    found = _describe_sessions(scope, on_branch)
    return found if found or has_a_subject else _where_we_stopped(scope, exclude)


def _chance_of_a_recap(run: Search, date: str) -> float:
    """The classifier knows few ways to write a date, so it also gets one that it knows."""
    labels = [run.label]
    if date:
        usual = " yesterday " if date.isascii() else "昨天"
        labels.append(classify(run.questions[0].replace(date, usual).replace("on  ", "")))
    return max(label.chance(SentenceKind.RECAP) for label in labels)


def _names_a_subject(question: str, is_surely_a_recap: bool) -> bool:
    terms = {term for term in terms_of(question) if len(term) > 1}
    # Every other pair of characters straddles two words, and is rare without naming anything.
    pairs = set(filter(is_unspaced, terms)) if is_surely_a_recap else set()
    return shared_rarity(terms, terms) - shared_rarity(pairs, pairs) / 2 >= NAMES_A_SUBJECT


def files_in(question: str) -> list[str]:
    return _FILE.findall(question)


def is_filtered(scope: Scope) -> bool:
    """A recap needs whole sessions, which a filter would cut. A fiction has whole sessions too."""
    return replace(scope, world="real").is_narrowed


def _work_on_file(scope: Scope, file: str) -> list[Section]:
    # Of a session's edits, the first is kept, as its request says what the change was for.
    edits = list({each.source_id: each for each in edits_of(scope, file)[:MOST_EDITS]}.values())
    found = episodes_around(scope, edits[:MOST_SESSIONS])
    quotes = [quote for episode, *_ in found for quote in episodes.describe_briefly(episode)]
    return [Section(f"Work that edited {file}, newest first", quotes)] if quotes else []


def _describe_sessions(scope: Scope, condition: Q | None = None) -> list[Section]:
    sessions = list(
        filter(episodes.is_about_something, latest_sessions(scope, MOST_SESSIONS, condition))
    )
    return [
        Section(
            episodes.heading_of(session, f"Session {number} of {len(sessions)}"),
            list(episodes.describe_session(session, episodes=5)),
            share=0.5 / len(sessions),
        )
        for number, session in zip(range(len(sessions), 0, -1), sessions, strict=True)
    ]


def _still_open(scope: Scope) -> list[Section]:
    tasks = list(Statements(scope).tasks(at_work=False))
    return [Section(briefing.STILL_OPEN, tasks, 0.4)] if tasks else []


def _other_sessions(scope: Scope, exclude: Exclude | None) -> list[Session]:
    """The session that asks is left out, since the agent has it in view."""
    recent = briefing.recent_sessions(scope)
    return [each for each in recent if not (exclude and exclude(each.opening[0]))]


def _where_we_stopped(scope: Scope, exclude: Exclude | None) -> list[Section]:
    stopped = briefing.where_work_stopped(scope, Statements(scope), _other_sessions(scope, exclude))
    return [
        each
        for each in (briefing.checkpoint_section(scope, CHECKPOINT_TOKENS), *stopped)
        if each.items
    ]
