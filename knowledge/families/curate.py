"""Reading topic families, and the owner's edits to them, which later grouping respects."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any, Unpack

from django.contrib.postgres.expressions import ArraySubquery
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from knowledge.families import grouping, titles
from knowledge.models import Family, Membership
from memories.callers import Caller
from memories.db import audit
from memories.errors import Conflict, InvalidInput, NotFound
from memories.models import Drawer, DrawerQuerySet, Status, Wing
from memories.recall.scope import place_for
from memories.scope import PlaceFilter

SHOWN_STATES = (Family.State.DRAFT, Family.State.PUBLISHED)


def list_families(
    *, caller: Caller, state: Sequence[str] = SHOWN_STATES, **place: Unpack[PlaceFilter]
) -> QuerySet[Family]:
    """List topic families with the ids of their drawers. Archived families are left out unless
    `state` asks for them."""
    families = Family.objects.filter(place_for(caller, **place), state__in=state, merged_into=None)
    return _with_member_ids(families).filter(Exists(_current_members()))


def get_family(*, caller: Caller, id: str) -> Family:
    """Get one topic family. The id of a merged family leads to the family that it was merged
    into."""
    named = Family.objects.filter(caller.sees(), uid=id).values_list("merged_into", "pk").first()
    if not named:
        raise NotFound(f"No family has the id {id!r}. `palace family list` shows them.")
    return _with_member_ids(Family.objects.filter(pk=named[0] or named[1])).get()


@transaction.atomic
def update_family(*, caller: Caller, id: str, title: str | None = None, state: str = "") -> Family:
    """Rename, publish or archive a topic family. An empty title restores the automatic one. An
    archived family still collects new drawers on its topic, so the topic does not reappear."""
    if title is None and not state:
        raise InvalidInput("Give a `title` or a `state`.")
    (family,) = _lock_families(caller, id)
    changes = {"name": family.name if title is None else title, "state": state or family.state}
    family.revise("Changed", is_curated=True, **changes)
    return get_family(caller=caller, id=id)


@transaction.atomic
def merge_families(*, caller: Caller, id: str, into: str) -> Family:
    """Move all of a family's drawers to another family. Later drawers on its topic go there too."""
    absorbed, target = _lock_families(caller, id, into)
    if absorbed == target:
        raise InvalidInput("into: A family cannot be merged into itself. Name another family.")
    if grouping.place_of(absorbed) != grouping.place_of(target):
        raise InvalidInput("into: That family belongs to another wing, world or persona.")
    absorbed.is_curated = True
    grouping.merge_family(target, absorbed, "Merged by the owner")
    target.revise("Another was merged into it", is_curated=True)
    titles.Titler(target.wing_id).retitle(target)
    return get_family(caller=caller, id=into)


@transaction.atomic
def split_family(*, caller: Caller, id: str, members: Sequence[str], title: str = "") -> Family:
    """Move some of a family's drawers to a new family, and return the new family."""
    (family,) = _lock_families(caller, id)
    leaving = family.memberships.filter(drawer__uid__in=members)
    for uid in set(members).difference(leaving.values_list("drawer__uid", flat=True)):
        raise InvalidInput(f"members: {uid[:40]!r} is not in this family.")
    if not members or not members_of(family).exclude(uid__in=members).exists():
        raise Conflict("members: Name some of the family's drawers, but not all of them.")
    new = Family.objects.create(
        wing=family.wing, world=family.world, persona=family.persona, name=title, is_curated=True
    )
    audit.note(new)
    leaving.update(family=new, by_owner=True)
    family.revise("Split", is_curated=True)
    grouping.reset_centres(Family.objects.filter(Q(pk=family.pk) | Q(merged_into=family)))
    titler = titles.Titler(family.wing_id)
    for each in (family, new):
        titler.retitle(each)
    return get_family(caller=caller, id=new.uid)


def members_of(family: Family) -> DrawerQuerySet:
    return Drawer.objects.recallable(family.scope).filter(membership__family=family)


def remove_erased_members(
    drawer_ids: Collection[int], wing: Wing | None, **signal: Any
) -> QuerySet[Family]:
    """Take erased drawers out of their families, and return the families to erase with a wing.

    Titles and centres are derived from the members' words, so they are worked out again.
    """
    wings = Drawer.history.filter(id__in=drawer_ids).values_list("wing", flat=True)
    for wing_id in (wing_ids := list(wings.order_by("wing_id").distinct())):
        grouping.lock_families(wing_id)
    own = Membership.objects.filter(drawer__in=drawer_ids)
    touched = list(Family.objects.filter(pk__in=own.values("family")))
    own.delete()
    grouping.reset_centres(
        Family.objects.filter(Q(pk__in=[each.pk for each in touched]) | Q(merged_into__in=touched))
    )
    titler = cache(titles.Titler)
    for family in {*touched, *titles.families_with_stale_titles(wing_ids)}:
        if not wing or family.wing_id != wing.pk:
            titler(family.wing_id).retitle(family)
    return Family.objects.filter(wing=wing) if wing else Family.objects.none()


def _with_member_ids(families: QuerySet[Family]) -> QuerySet[Family]:
    ids = ArraySubquery(_current_members().order_by("occurred_at", "pk").values("uid"))
    return families.annotate(members=ids).select_related("wing").defer("centre")


def _current_members() -> QuerySet[Drawer]:
    """Return a subquery for a family's drawers.

    A drawer that has moved to another wing, world or persona is left out at once, although it keeps
    its membership until grouping runs again.
    """
    own = {name: OuterRef(name) for name in ("wing", "world", "persona")}
    return Drawer.objects.filter(membership__family=OuterRef("pk"), status=Status.ACTIVE, **own)


def _lock_families(caller: Caller, *ids: str) -> list[Family]:
    """Lock the families' wings and read the families again, as grouping may have merged them."""
    for wing_id in sorted({get_family(caller=caller, id=id).wing_id for id in ids}):
        grouping.lock_families(wing_id)
    families = [Family.objects.get(pk=get_family(caller=caller, id=id).pk) for id in ids]
    audit.note(*families)
    return families
