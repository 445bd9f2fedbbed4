"""Storing and revising drawers. Every write goes through here, so the indexes never miss one."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import MD5
from django.utils import timezone

from memories.changes import current_actor, current_change
from memories.db import audit, signals
from memories.indexing import postings, statements, vectors
from memories.models import Doubt, Drawer, Evidence, Status

CREATED, CHANGED = "+", "~"  # simple-history's types of revision
_COLUMNS = ", ".join(f'"{field.column}"' for field in Drawer._meta.concrete_fields)
# simple-history's bulk write would carry every text to Python and back.
_COPY_TO_HISTORY = f"""
INSERT INTO memories_historicaldrawer (
    {_COLUMNS}, history_type, history_date, history_actor, history_change, history_change_reason
)
SELECT {_COLUMNS}, %s, %s, %s, %s, %s FROM memories_drawer WHERE id = ANY(%s::bigint[])
ORDER BY id RETURNING uid
"""  # noqa: S608


def write_revisions(drawer_ids: Collection[int], reason: str, **changes: Any) -> None:
    """Save the revisions and nothing else. `revise` also updates what depends on the drawers."""
    if not drawer_ids:
        return
    Drawer.objects.filter(pk__in=drawer_ids).update(revision=F("revision") + 1, **changes)
    audit.note_ids(Drawer, _copy_to_history(drawer_ids, CHANGED, reason))


def _copy_to_history(drawer_ids: Collection[int], type: str, reason: str) -> list[str]:
    signature: list[Any] = [type, timezone.now(), current_actor(), current_change(), reason]
    with connection.cursor() as cursor:
        cursor.execute(_COPY_TO_HISTORY, [*signature, list(drawer_ids)])
        return [uid for (uid,) in cursor.fetchall()]


# What a citation relies on. A drawer that differs in none of these is the same evidence.
_SUBSTANCE = (MD5("text"), "wing", "persona", "world", "valid_from", "valid_to")


def spread(changed: Collection[int]) -> set[int]:
    """Carry a change to everything derived from these drawers, and return what it affected.

    It works a level at a time, with no joins. After a burst of writes the planner may take these
    tables for empty, and its nested loops would then take minutes.
    """
    links = Evidence.objects.in_force()
    affected: set[int] = set()
    # The changed drawers are checked too, as a restored one may cite something that has changed.
    level = links.filter(Q(cited__in=changed) | Q(drawer__in=changed))
    while moved := _judge(set(level.values_list("drawer", flat=True))):
        affected |= moved
        level = links.filter(cited__in=moved)
    return affected


def broken_links(drawers: Iterable[Drawer]) -> list[Evidence]:
    """Return the citations whose cited drawer has since been withdrawn or changed."""
    worlds = {drawer.pk: drawer.world for drawer in drawers}
    links = list(Evidence.objects.in_force().filter(drawer__in=worlds))
    cited = Drawer.objects.filter(pk__in={link.cited_id for link in links}, status=Status.ACTIVE)
    now = {pk: rest for pk, *rest in cited.values_list("pk", "revision", "world")}
    revised = {x.cited_id for x in links if x.cited_id in now and x.revision != now[x.cited_id][0]}
    said = _substances(Drawer.history.filter(id__in=revised))

    def holds(link: Evidence) -> bool:
        revision, world = now.get(link.cited_id, (None, None))
        then, today = (said.get((link.cited_id, each)) for each in (link.revision, revision))
        return world == worlds[link.drawer_id] and then == today

    return [link for link in links if not holds(link)]


def _substances(revisions: QuerySet[Any]) -> dict[tuple[int, Any], list[Any]]:
    rows = revisions.order_by().values_list("id", "revision", *_SUBSTANCE)
    return {(pk, revision): substance for pk, revision, *substance in rows}


def _judge(drawer_ids: set[int]) -> set[int]:
    # Whoever is citing one of these commits first, and is then seen at the next level.
    locked = Drawer.objects.filter(pk__in=drawer_ids).select_for_update(no_key=True).order_by("pk")
    drawers = list(locked.only("status", "doubt", "held_until", "world"))
    broken = {link.drawer_id for link in broken_links(drawers)}
    stale, never_held, sound = [], [], []
    for drawer in drawers:
        if drawer.pk not in broken:
            if (drawer.status, drawer.doubt) == (Status.NEEDS_REVIEW, Doubt.EVIDENCE):
                sound.append(drawer.pk)
        elif drawer.status == Status.ACTIVE:
            stale.append(drawer.pk)
        elif drawer.held_until:
            never_held.append(drawer.pk)
    # The reasons name no drawer, since a reader of this one may not be allowed to see it.
    changed = "Its evidence changed"
    write_revisions(stale, changed, status=Status.NEEDS_REVIEW, doubt=Doubt.EVIDENCE)
    write_revisions(never_held, changed, held_until=None)
    write_revisions(sound, "Its evidence holds again", status=Status.ACTIVE, doubt="")
    return {*stale, *never_held, *sound}


BATCH = 500


@transaction.atomic(savepoint=False)
def store(drawers: Sequence[Drawer], *, reason: str, live: bool = False) -> None:
    """Save new drawers. They can be found by their words as soon as the transaction commits."""
    if drawers:
        Drawer.objects.bulk_create(drawers, BATCH)
        _copy_to_history([drawer.pk for drawer in drawers], CREATED, reason)
        audit.note(*drawers)
        postings.add(drawers)
        vectors.queue([*drawers, *statements.add(drawers)], live=live)


@transaction.atomic(savepoint=False)
def revise(drawer_ids: Collection[int], *, reason: str, **changes: Any) -> None:
    """Give each drawer a new revision, and bring the indexes and all that rests on it in line."""
    if not drawer_ids:
        return
    write_revisions(drawer_ids, reason, **changes)
    if "occurred_at" in changes:
        statements.copy_dates(drawer_ids)
    if changes.keys() & {"text", "wing_id"}:
        drawers = list(Drawer.objects.filter(pk__in=drawer_ids).select_related("source"))
        postings.replace(drawers)
        if "text" in changes:
            vectors.renew(drawers)
        else:
            vectors.move(drawers, changes["wing_id"])
    follow_up(drawer_ids)


def follow_up(drawer_ids: Collection[int]) -> None:
    if drawer_ids:
        affected = spread(drawer_ids)
        signals.revised.send(Drawer, drawer_ids={*drawer_ids, *affected})


def descendants(
    drawer_ids: Collection[int], links: QuerySet[Evidence], *, lock: bool = False
) -> set[int]:
    """Return all that was derived from these. With `lock`, nothing can be added meanwhile."""
    found: set[int] = set()
    level = set(drawer_ids)
    while level:
        level = set(links.filter(cited__in=level).values_list("drawer", flat=True)) - found
        if lock:
            list(
                Drawer.objects.filter(pk__in=level).select_for_update().order_by("pk").values("pk")
            )
        found |= level
    return found.difference(drawer_ids)


def roots(drawer_id: int, links: QuerySet[Evidence]) -> set[int]:
    """Return the original drawers that this one's evidence leads back to."""
    seen: set[int] = set()
    derived: set[int] = set()
    level = {drawer_id}
    while level:
        pairs = list(links.filter(drawer__in=level).values_list("drawer", "cited"))
        derived |= {drawer for drawer, _ in pairs}
        level = {cited for _, cited in pairs} - seen
        seen |= level
    return seen - derived
