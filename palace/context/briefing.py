"""The briefing that opens a session: the user's rules, where the work stopped, and what is open."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile

from django.db.models import F, Q
from django.db.models.functions import Length

from diary import checkpoints, self_knowledge
from diary.narratives import requests as narratives
from memories.drawers.duplicates import DuplicateIndex
from memories.models import Drawer, Kind, RuleChoice, Source, Wing
from memories.models.drawers import OPEN, STANDS_OUT
from memories.recall.scope import may_hold
from memories.recall.sessions import Session, latest_sessions
from memories.scope import Scope
from memories.text.tokens import clipped
from palace.context import episodes
from palace.context.budget import Page, Quote, Section
from palace.context.standing import Statements

TOKENS = 1400
RECENT_SESSIONS, MOST_ASIDES = 8, 3
MOST_OF_EACH = 30
OTHER_CHECKPOINTS = 3
BRIEF_TOKENS = 150

RULES = "The user's standing rules, in their own words. Unlike the rest, follow these"
STILL_OPEN = "Still open"
LAST_SESSION, LAST_WORK = "Last session", "Last session of work"
WORK = "Where the work stands"
_LISTED_ELSEWHERE = (Kind.AGREEMENT, Kind.CHECKPOINT, Kind.COMMITMENT, Kind.OUTCOME, Kind.NARRATIVE)


def write(
    page: Page, scope: Scope, *, current: Source | None = None, with_agreements: bool = True
) -> None:
    """Fill a page with a briefing. The `current` session is not told about itself."""
    statements = Statements(scope)
    sessions = recent_sessions(scope, current)
    notes = _kept_on_purpose(scope, statements)
    last = _where_work_ended(sessions)
    others = [line for x in sessions if x is not last for line in episodes.summarise_session(x)]
    about_the_user = list(statements.about_the_user(at_work=_is_work(sessions)))
    page.fill(
        [
            Section("Role agreements", _agreements(scope) if with_agreements else [], 0.3),
            checkpoint_section(scope, page.room_left),
            Section("Pinned", [each for each in notes if each.pinned], 0.25),
            Section(RULES, list(statements.rules()), 0.38),
            *where_work_stopped(scope, statements, sessions),
            Section("Decisions and changes", list(statements.decisions()), 0.05, is_by_date=True),
            Section("About the user", about_the_user, 0.3, is_by_date=True),
            Section("Summaries that the user has published", _published(scope), 0.2),
            Section("Notes", [each for each in notes if not each.pinned], 0.1),
            Section("Earlier sessions", others, 0.08),
            Section("What this project is", [] if sessions else list(_introduction(scope)), 0.3),
        ]
    )


def recent_sessions(scope: Scope, current: Source | None = None) -> list[Session]:
    """Return the latest sessions that were about something. Those of a shared wing do not count."""
    condition = ~Q(source=current) if current else Q()
    found = latest_sessions(_without_shared(scope), RECENT_SESSIONS, condition)
    return list(filter(episodes.is_about_something, found))


def where_work_stopped(
    scope: Scope, statements: Statements, sessions: list[Session]
) -> Iterator[Section]:
    yield from last_session(sessions)
    tasks = statements.tasks(at_work=_is_work(sessions))
    yield Section(STILL_OPEN, [*_commitments(scope), *tasks], 0.12)


def last_session(sessions: list[Session]) -> Iterator[Section]:
    if last := _where_work_ended(sessions):
        heading = episodes.heading_of(last, LAST_SESSION if last is sessions[0] else LAST_WORK)
        yield Section(heading, list(episodes.describe_session(last)), 0.16)


def _where_work_ended(sessions: list[Session]) -> Session | None:
    """A quick question on the side does not hide the session of work before it."""
    last = next(dropwhile(episodes.is_an_aside, sessions[: 1 + MOST_ASIDES]), None)
    return last if last and last.has_tools else next(iter(sessions), None)


def _is_work(sessions: list[Session]) -> bool:
    return any(session.has_tools and session.whole.edited for session in sessions)


def checkpoint_section(scope: Scope, room: int) -> Section:
    return Section(WORK, list(_checkpoints(scope, room)), 0.3)


def _checkpoints(scope: Scope, room: int) -> Iterator[Quote]:
    """The newest unfinished checkpoint comes whole, and a long or older one in brief."""
    if not may_hold(scope, Kind.CHECKPOINT):
        return
    unfinished = checkpoints.checkpoints_within(scope).filter(checkpoint__finished=False)
    is_shared = Q(wing__sharing=Wing.Sharing.SHARED)
    own_first = unfinished.alias(is_shared=is_shared).order_by("is_shared", "-pk")
    for number, checkpoint in enumerate(own_first[: 1 + OTHER_CHECKPOINTS]):
        most = BRIEF_TOKENS if number else room * 2 // 3
        if clipped(checkpoint.text, most) == checkpoint.text:
            yield Quote(checkpoint, checkpoint.text, remarks=("checkpoint",))
            continue
        parts = checkpoints.parse_checkpoint(checkpoint.text)
        vital = {name: parts[name] for name in ("pick_up", "blockers")}
        brief = clipped(checkpoints.format_checkpoint(checkpoint.checkpoint.work, vital), most)
        yield Quote(checkpoint, brief, remarks=("part of a checkpoint", "read for more"))
    for stale in checkpoints.checkpoints_needing_review(scope)[:OTHER_CHECKPOINTS]:
        warning = "It needs review, as its evidence changed. Read it before you go on."
        yield Quote(stale, warning, remarks=(stale.checkpoint.work,))


def _agreements(scope: Scope) -> list[Drawer]:
    if not may_hold(scope, Kind.AGREEMENT):
        return []
    return list(self_knowledge.agreements_within(scope)[:MOST_OF_EACH])


def _commitments(scope: Scope) -> list[Drawer]:
    if not may_hold(scope, Kind.COMMITMENT):
        return []
    owed = Drawer.objects.recallable(scope).commitments(OPEN).with_places()
    return list(owed.order_by("-importance", "-pk")[:MOST_OF_EACH])


def _published(scope: Scope) -> list[Drawer]:
    if not may_hold(scope, Kind.NARRATIVE):
        return []
    return list(narratives.published_within(scope)[:MOST_OF_EACH])


def _kept_on_purpose(scope: Scope, statements: Statements) -> list[Drawer]:
    """Return notes, and drawers that were pinned or marked important, most important first."""
    drawers = Drawer.objects.recallable(scope).filter(STANDS_OUT).with_places()
    drawers = drawers.exclude(statements__choice=RuleChoice.Holds.NOWHERE)
    drawers = drawers.exclude(kind__in=_LISTED_ELSEWHERE).order_by(
        "-pinned", "-importance", F("occurred_at").desc(nulls_last=True), "-pk"
    )
    found, replaced = list(drawers[: 3 * MOST_OF_EACH]), statements.covered_drawers()
    copies, distinct = DuplicateIndex(found), DuplicateIndex()
    newest = map(copies.newest_of, found)
    return [x for x in newest if (x.pinned or x.pk not in replaced) and not distinct.admit(x)]


def _introduction(scope: Scope) -> Iterator[Quote]:
    """Quote the top README's opening and its first commands, or else name the newest sources."""
    scope = _without_shared(scope)
    sources = Source.objects.filter(wing__in=scope.wing_ids, archived_at=None)
    readme = sources.filter(title__istartswith="readme").order_by(Length("key"), "key")[:1]
    passages = Drawer.objects.recallable(scope).with_places().order_by("position")
    opening = list(passages.filter(source__in=readme)[:MOST_OF_EACH])
    commands = [each for each in opening if "```" in each.text or "\n    " in each.text]
    for passage in dict.fromkeys([*opening[:1], *commands[:2]]):
        yield Quote(passage, clipped(passage.text, 2 * BRIEF_TOKENS))
    others = sources.exclude(kind=Source.Kind.FILE).order_by("-pk")[:RECENT_SESSIONS]
    for first in passages.filter(source__in=others, kind=Kind.PASSAGE, position=0):
        yield Quote(first, clipped(" ".join(first.text.split()), episodes.LINE_TOKENS))


def _without_shared(scope: Scope) -> Scope:
    own = Wing.objects.filter(pk__in=scope.wing_ids).exclude(sharing=Wing.Sharing.SHARED)
    return replace(scope, wing_ids=tuple(own.values_list("pk", flat=True)) or scope.wing_ids)
