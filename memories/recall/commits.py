"""Finding commits by time or by file, and the episodes of work that made them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q

from memories.models import Drawer, DrawerQuerySet, Kind, Origin, Posting, Source
from memories.recall.episodes import SHELL, Episode, commits_in
from memories.recall.sessions import episodes_around
from memories.scope import Scope
from memories.text.locators import COMMIT, FILES

# A call is dated when the agent asks for it, which may be long before the user allows it.
CALL_BEFORE, CALL_AFTER = timedelta(hours=1), timedelta(minutes=1)
# A quiet `git commit` prints nothing to recognise it by, so it must be this near.
QUIET_WITHIN = timedelta(seconds=30)

_COMMITS = re.compile(r"\bgit\b.*\bcommit\b")


def commits_within(scope: Scope, *, file: str = "", terms: Collection[str] = ()) -> DrawerQuerySet:
    """Return the commits, newest first. They changed `file`, and have one of `terms`, if given."""
    histories = Source.objects.filter(wing__in=scope.wing_ids, format=Source.HISTORY)
    commits = Drawer.objects.recallable(scope).filter(source__in=histories, locator__has_key=COMMIT)
    if file:
        commits = commits.filter(**{f"locator__{FILES}__iregex": rf'["/]{re.escape(file)}"'})
    if terms:
        commits = commits.filter(
            Exists(Posting.objects.filter(drawer=OuterRef("pk"), term__in=terms))
        )
    return commits.with_places().order_by("-occurred_at", "position")


def episodes_that_made(scope: Scope, commits: Sequence[Drawer]) -> dict[Drawer, Episode]:
    """Return the episode of each commit that an agent made in a stored session.

    The link is worked out when it is needed, so either of the two may be mined first, or erased.
    """
    scope = replace(
        scope, rooms=None, kind=(), origin=(), speaker="", since=None, before=None, during=()
    )
    near = Q(pk__in=[])
    for each in commits:
        if each.occurred_at and COMMIT in each.locator:
            times = (each.occurred_at - CALL_BEFORE, each.occurred_at + CALL_AFTER)
            near |= Q(wing=each.wing_id, occurred_at__range=times)
    commands = Drawer.objects.recallable(scope).filter(
        near, kind=Kind.TURN, origin=Origin.TOOL, speaker=SHELL, text__contains="commit"
    )
    calls = list(commands.order_by("occurred_at", "pk"))
    made = {commit: call for commit in commits if (call := _call_that_made(commit, calls))}
    around = episodes_around(scope, list(made.values())) if made else []
    holding = {turn: episode for episode, *_ in around for turn in episode.turns}
    return {commit: holding[call] for commit, call in made.items() if call in holding}


def _call_that_made(commit: Drawer, calls: list[Drawer]) -> Drawer | None:
    """Go by the id that git printed. A rebase changes it, so then go by subject, or else time."""
    if not (COMMIT in commit.locator and (written := commit.occurred_at)):
        return None
    subject, likely = commit.text.partition("\n")[0], []
    for call in calls:
        printed = commits_in(call.text)
        if any(commit.locator[COMMIT].startswith(id) for id, _ in printed):
            return call
        if not (_COMMITS.search(call.text) and call.occurred_at):
            continue
        apart, is_named = abs(written - call.occurred_at), subject in call.text
        if (is_named and apart <= CALL_BEFORE) or (not printed and apart <= QUIET_WITHIN):
            likely.append((not is_named, apart, call))
    return min(likely, key=lambda each: each[:2])[2] if likely else None
