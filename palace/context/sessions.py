"""Listing past sessions with their episodes."""

from collections import defaultdict
from typing import Any, Unpack

from django.db.models import Q

from memories.callers import Caller
from memories.models import Folder
from memories.paths import relative_to_any
from memories.recall.episodes import Episode
from memories.recall.scope import Filters, scope_for
from memories.recall.sessions import Session, edits_of, latest_sessions

USUAL_LIMIT = 20


def list_sessions(
    *,
    caller: Caller,
    file: str = "",
    limit: int = USUAL_LIMIT,
    episodes: int | None = None,
    **filters: Unpack[Filters],
) -> dict[str, list[dict[str, Any]]]:
    """List the latest sessions with agents. Each episode of a session has what was asked, edited,
    run and committed, and how it ended."""
    scope = scope_for(caller, **filters)
    condition = Q(source__in=edits_of(scope, file).values("source")) if file else Q()
    sessions = latest_sessions(scope, limit, condition, turns_read=None)
    folders = defaultdict(list)
    for folder in Folder.objects.filter(wing__in=scope.wing_ids):
        folders[folder.wing_id].append(folder.path)
    described = (_describe_session(x, episodes, folders[x.source.wing_id]) for x in sessions)
    return {"results": list(described)}


def _describe_session(session: Session, most: int | None, folders: list[str]) -> dict[str, Any]:
    if most:
        episodes, has_earlier = session.last_episodes(most)
    else:
        episodes, has_earlier = [each for each in session.episodes if each.request], False
    ending = Episode([turn for each in episodes for turn in each.turns] or session.turns)
    return {
        "source": session.source,
        "wing": session.opening[0].wing.name,
        "started_at": session.opening[0].occurred_at,
        "ended_at": ending.turns[-1].occurred_at,
        "branch": ending.branch,
        "episodes": [_describe_episode(each, folders) for each in episodes],
        "has_earlier": has_earlier,
    }


def _describe_episode(episode: Episode, folders: list[str]) -> dict[str, Any]:
    return {
        "request": episode.request,
        "reply": episode.closing_reply,
        "edited": list(dict.fromkeys(relative_to_any(each, folders) for each in episode.edited)),
        "commands": [call.trace.argument for call in episode.commands],
        "commits": list(episode.commits),
        "still_failing": [call.trace.argument for call in episode.still_failing],
    }
