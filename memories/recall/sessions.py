"""Finding past sessions and episodes: the latest, those that edited a file, or met an error."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import groupby

from django.db.models import Q

from memories.models import Drawer, DrawerQuerySet, Kind, Origin, Room, Source
from memories.readers.chats.people.messages import AMONG_PEOPLE
from memories.readers.chats.tool_traces import EDIT_TOOLS
from memories.recall import channels
from memories.recall.episodes import Episode, split_into_episodes
from memories.recall.sql import ScopeSql
from memories.scope import Scope
from memories.text.errors import is_same_error, signatures_of
from memories.text.terms import terms_of

PROMPTS_SCANNED = 2000
# Of a long session, only so many turns are read at each end, or on each side of a turn.
TURNS_READ = 150
ERRORS_COMPARED = 30
# A fix may take a few more prompts than the one during which the error came up.
EPISODES_TO_A_FIX = 3


@dataclass
class Session:
    source: Source
    turns: list[Drawer]

    @cached_property
    def episodes(self) -> list[Episode]:
        return list(split_into_episodes(self.turns))

    @cached_property
    def whole(self) -> Episode:
        """All of the session's work, as if it had been one episode."""
        return Episode(self.turns)

    @property
    def ended_at(self) -> datetime | None:
        return self.turns[-1].occurred_at


def latest_sessions(
    scope: Scope, limit: int, condition: Q | None = None, turns_read: int | None = TURNS_READ
) -> list[Session]:
    """Return the sessions in which the user spoke last. `condition` narrows their prompts."""
    prompts = _turns(scope).filter(condition or Q(), origin=Origin.USER).exclude(occurred_at=None)
    latest = prompts.order_by("-occurred_at", "-pk").values_list("source", flat=True)
    sources = Source.objects.in_bulk(ids := list(dict.fromkeys(latest[:PROMPTS_SCANNED]))[:limit])
    sessions = (_read_session(scope, sources[pk], turns_read) for pk in ids if pk in sources)
    found = [session for session in sessions if session.turns]
    _give_places(found)
    return found


def _read_session(scope: Scope, source: Source, turns_read: int | None) -> Session:
    turns = _turns(scope).filter(source=source)
    found = list(turns.order_by("-position", "-pk")[:turns_read])[::-1]
    if len(found) == turns_read:
        opening = turns.filter(position__lt=found[0].position).order_by("position", "pk")
        found = [*opening[:turns_read], *found]
    return Session(source, found)


def _give_places(sessions: list[Session]) -> None:
    """Turns share a few wings and rooms. A join would build them anew for each of thousands."""
    room_ids = {turn.room_id for session in sessions for turn in session.turns}
    rooms = Room.objects.select_related("wing").in_bulk(room_ids)
    for session in sessions:
        for turn in session.turns:
            if room := rooms.get(turn.room_id):
                turn.source, turn.wing, turn.room = session.source, room.wing, room


def edits_of(scope: Scope, file: str) -> DrawerQuerySet:
    """Return the tool calls that edited a file, newest first. `file` is the end of its path."""
    edits = _turns(scope).filter(origin=Origin.TOOL, speaker__in=EDIT_TOOLS)
    for term in terms_of(file.rpartition("/")[2])[:1]:
        edits = edits.filter(postings__term=term)
    return edits.filter(text__regex=rf"^[^\n]*[ /\\]{re.escape(file)}[],]").order_by("-occurred_at")


def episodes_around(scope: Scope, turns: Sequence[Drawer]) -> list[list[Episode]]:
    """Return for each turn the episode that holds it, followed by the next ones of its session."""
    near = Q(pk__in=[])
    for turn in turns:
        positions = (turn.position - TURNS_READ, turn.position + TURNS_READ)
        near |= Q(source=turn.source_id, position__range=positions)
    read = _turns(scope).filter(near).with_places().order_by("source", "position", "pk")
    following: dict[int, list[Episode]] = {}
    for _, conversation in groupby(read, key=lambda turn: turn.source_id):
        episodes = list(split_into_episodes(conversation))
        for number, episode in enumerate(episodes):
            following |= dict.fromkeys((turn.pk for turn in episode.turns), episodes[number:])
    return [following[turn.pk] for turn in turns if turn.pk in following]


def episodes_with_error(scope: Scope, text: str, limit: int) -> list[tuple[Drawer, Episode]]:
    """Return the turns that showed the error in `text`, newest first, each with what came of it."""
    if not (scope.wing_ids and (wanted := signatures_of(text)[-5:])):
        return []
    scope_sql = ScopeSql(replace(scope, kind=(Kind.TURN,)))
    counts = scope_sql.count(frozenset().union(*wanted), exist=())
    worths = {term: 1 / (1 + math.log(count)) for term, count in counts.items() if count}
    candidates = channels.best(
        scope_sql, worths, counts, limit=ERRORS_COMPARED, effort=channels.EFFORT
    )
    turns = scope_sql.drawers.filter(pk__in=[each.id for each in candidates])
    same = [
        turn
        for turn in turns.exclude(origin=Origin.ASSISTANT).order_by("-occurred_at", "-pk")
        if is_same_error(wanted, signatures_of(turn.text))
    ]
    first_in_session = list({turn.source_id: turn for turn in same}.values())[: limit + 1]
    found = zip(first_in_session, episodes_around(scope, first_in_session), strict=False)
    return [(turn, _until_fixed(episodes)) for turn, episodes in found]


def _until_fixed(episodes: Iterable[Episode]) -> Episode:
    turns: list[Drawer] = []
    for episode in list(episodes)[:EPISODES_TO_A_FIX]:
        turns += episode.turns
        if episode.calls and not Episode(turns).still_failing:
            break
    return Episode(turns)


def _turns(scope: Scope) -> DrawerQuerySet:
    """Return the turns of sessions with an agent."""
    turns = Drawer.objects.recallable(scope).filter(kind=Kind.TURN, source__isnull=False)
    return turns.exclude(source__format__in=AMONG_PEOPLE)
