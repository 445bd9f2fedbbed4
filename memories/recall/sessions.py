"""Finding past sessions and episodes: the latest, those that edited a file, or hold a turn."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import groupby, tee

from django.db.models import Exists, OuterRef, Q

from memories.models import Drawer, DrawerQuerySet, Kind, Origin, Source
from memories.readers.chats.people.messages import AMONG_PEOPLE
from memories.readers.chats.tool_traces import EDIT_TOOLS
from memories.recall.episodes import Episode, split_into_episodes
from memories.recall.loading import DRAWER_COLUMNS, DRAWER_JOINS, build_drawers
from memories.recall.sql import ScopeSql
from memories.scope import Scope
from memories.text.terms import terms_of

PROMPTS_SCANNED = 2000
# Of a long session, only so many turns are read at each end, or on each side of a turn.
TURNS_READ = 150
OPENING_TURNS = 24
TURNS_PER_EPISODE = 4  # a first guess

_BETWEEN = f"""
SELECT {DRAWER_COLUMNS} FROM (
    SELECT id AS drawer_id FROM memories_drawer
    WHERE source_id = %(source)s AND kind = 'turn'
        AND (position, id) > (%(low)s, %(low_id)s) AND (position, id) < (%(high)s, %(high_id)s)
    ORDER BY position DIRECTION, id DIRECTION
) wanted {DRAWER_JOINS}
LIMIT %(limit)s
"""  # noqa: S608
NEWEST_FIRST = ("-occurred_at", "-pk")
_START, _END = (0, 0), (2**31 - 1, 0)  # each a position and a drawer's key


@dataclass
class Session:
    """A session whose turns are read when they are needed. Often its opening tells enough."""

    source: Source
    has_tools: bool
    scope_sql: ScopeSql
    turns_read: int | None

    @cached_property
    def opening(self) -> list[Drawer]:
        return self._read(OPENING_TURNS)

    @cached_property
    def turns(self) -> list[Drawer]:
        if len(self.opening) < OPENING_TURNS:
            return self.opening
        after = self.opening[-1].position, self.opening[-1].pk
        rest = self._read(self.turns_read, after, direction="DESC")[::-1]
        if len(rest) == self.turns_read:
            rest[:0] = self._read(len(rest) - OPENING_TURNS, after, (rest[0].position, rest[0].pk))
        return self.opening + rest

    @property
    def episodes(self) -> Iterator[Episode]:
        return copy(self._episodes)

    def last_episodes(self, count: int) -> tuple[list[Episode], bool]:
        """Return the last episodes that have a request, and whether there are earlier ones."""
        turns: list[Drawer] = []
        wanted, before = TURNS_PER_EPISODE * (count + 1), _END
        while True:
            turns[:0] = (read := self._read(wanted, before=before, direction="DESC"))[::-1]
            found = [each for each in split_into_episodes(turns) if each.request]
            # The first that was found may lack its beginning, so one more is needed.
            if len(found) > count or len(read) < wanted:
                return found[-count:], len(found) > count
            wanted, before = 2 * len(turns), (turns[0].position, turns[0].pk)

    @cached_property
    def whole(self) -> Episode:
        """All of the session's work, as if it had been one episode."""
        return Episode(self.turns)

    @property
    def ended_at(self) -> datetime | None:
        return self.turns[-1].occurred_at

    @cached_property
    def _episodes(self) -> Iterator[Episode]:
        """Copies of a `tee` each start at the beginning, and share what was worked out."""
        return tee(split_into_episodes(self._each_turn()), 1)[0]

    def _each_turn(self) -> Iterator[Drawer]:
        yield from self.opening
        yield from self.turns[OPENING_TURNS:]

    def _read(
        self,
        limit: int | None,
        after: tuple[int, int] = _START,
        before: tuple[int, int] = _END,
        direction: str = "ASC",
    ) -> list[Drawer]:
        sql = _BETWEEN.replace("DIRECTION", direction)
        bounds = dict(zip(("low", "low_id", "high", "high_id"), after + before, strict=True))
        return build_drawers(self.scope_sql.rows(sql, source=self.source.pk, limit=limit, **bounds))


def latest_sessions(
    scope: Scope, limit: int, condition: Q | None = None, turns_read: int | None = TURNS_READ
) -> list[Session]:
    """Return the sessions in which the user spoke last. `condition` narrows their prompts."""
    prompts = (
        turns_of_sessions(scope)
        .filter(condition or Q(), origin=Origin.USER)
        .exclude(occurred_at=None)
    )
    latest = prompts.order_by(*NEWEST_FIRST).values_list("source", flat=True)
    ids = list(dict.fromkeys(latest[:PROMPTS_SCANNED]))[:limit]
    calls = Drawer.objects.filter(source=OuterRef("pk"), origin=Origin.TOOL)
    sources = Source.objects.filter(pk__in=ids).annotate(has_tools=Exists(calls))
    scope_sql = ScopeSql(scope)
    sessions = {each.pk: Session(each, each.has_tools, scope_sql, turns_read) for each in sources}
    return [sessions[pk] for pk in ids if pk in sessions and sessions[pk].opening]


def edits_of(scope: Scope, file: str) -> DrawerQuerySet:
    """Return the tool calls that edited a file, newest first. `file` is the end of its path."""
    edits = turns_of_sessions(scope).filter(origin=Origin.TOOL, speaker__in=EDIT_TOOLS)
    parts = re.split(r"[/\\]", file)
    for term in terms_of(parts[-1])[:1]:
        edits = edits.filter(postings__term=term)
    ending = r"[/\\]".join(map(re.escape, parts))
    return edits.filter(text__regex=rf"^[^\n]*[ /\\]{ending}[],]").order_by(*NEWEST_FIRST)


def episodes_around(scope: Scope, turns: Sequence[Drawer]) -> list[list[Episode]]:
    """Return for each turn the episode that holds it, followed by the next ones of its session."""
    near = Q(pk__in=[])
    for turn in turns:
        positions = (turn.position - TURNS_READ, turn.position + TURNS_READ)
        near |= Q(source=turn.source_id, position__range=positions)
    read = turns_of_sessions(scope).filter(near).with_places().order_by("source", "position", "pk")
    following: dict[int, list[Episode]] = {}
    for _, conversation in groupby(read, key=lambda turn: turn.source_id):
        episodes = list(split_into_episodes(conversation))
        for number, episode in enumerate(episodes):
            following |= dict.fromkeys((turn.pk for turn in episode.turns), episodes[number:])
    return [following[turn.pk] for turn in turns if turn.pk in following]


def talk_around(scope: Scope, turn: Drawer, before: int, after: int) -> list[Drawer]:
    """Return so many prompts and replies from each side of a turn, in order."""
    talk = turns_of_sessions(scope).filter(source=turn.source_id, part=0).with_places()
    talk = talk.filter(origin__in=[Origin.USER, Origin.ASSISTANT]).order_by("position")
    earlier = list(talk.filter(position__lt=turn.position).reverse()[:before])
    return [*reversed(earlier), turn, *talk.filter(position__gt=turn.position)[:after]]


def turns_of_sessions(scope: Scope) -> DrawerQuerySet:
    """Return the turns of sessions with an agent."""
    turns = Drawer.objects.recallable(scope).filter(kind=Kind.TURN, source__isnull=False)
    return turns.exclude(source__format__in=AMONG_PEOPLE)
