"""Placing new or changed drawers in topic families. Other drawers stay in their families."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from django.db import connection, transaction
from django.db.models import BinaryField, Func, Q, QuerySet

from knowledge.families.clustering import (
    LEAST_MEMBERS,
    agglomerate,
    same_topic_from,
    settle,
    subtract_wing_mean,
)
from knowledge.models import Family, Membership
from knowledge.organise import visits
from knowledge.organise.visits import Step
from memories.db.locks import lock_until_commit
from memories.models import Drawer, Embedding, Evidence, Kind, Origin, Status, VectorSpace
from memories.providers.base import Vectors
from memories.recall.readings import is_pleasantry
from memories.text.terms import terms_of

BATCH_SIZE = 1500
# This many of the newest drawers that found no family are tried again with each batch.
UNGROUPED_RETRIED = 750
CENTRE_SAMPLE = 500

# A drawer's vector is mixed with those of its evidence and of its neighbours, with these weights.
EVIDENCE_WEIGHT = 0.5
NEIGHBOUR_WEIGHT = 0.3
# A conversation can change subject at any turn, so a neighbour counts only if it is this similar.
SAME_SUBJECT = 0.2
LEAST_TERMS = 3  # a turn with fewer search terms has no topic

_NEIGHBOURS = """
SELECT own.id, near.id FROM memories_drawer own
CROSS JOIN LATERAL (
    SELECT id FROM memories_drawer
    WHERE source_id = own.source_id AND position IN (own.position - 1, own.position + 1)
    AND status = 'active' AND wing_id = own.wing_id AND world = own.world LIMIT 2
) near
WHERE own.id = ANY(%s::bigint[])
"""


@transaction.atomic
def group_drawers(drawers: Sequence[Drawer], space: VectorSpace) -> None:
    """Place a batch of one wing's drawers in families. A drawer that the owner placed stays put."""
    if not drawers:
        return
    lock_families(drawers[0].wing_id)
    placed = Membership.objects.filter(drawer__in=drawers).select_related("family")
    homes = {
        each.drawer_id: place_of(each.family) for each in placed if each.by_owner and each.family
    }
    scopes, staying = defaultdict(list), set()
    for drawer in drawers:
        if homes.get(drawer.pk) == place_of(drawer):
            staying.add(drawer.pk)
        elif _has_topic(drawer):
            scopes[drawer.world, drawer.persona].append(drawer.pk)
    # Clear the titles now. They may hold words of the drawers that are leaving, and a later erasure
    # of those drawers would no longer find these families.
    Family.objects.filter(pk__in=placed.values("family")).update(words=[], titled_size=0)
    placed.exclude(drawer__in=staying).delete()
    for (world, persona), ids in scopes.items():
        _group_within(
            {"wing_id": drawers[0].wing_id, "world": world, "persona": persona}, ids, space
        )
    visits.record_visits(drawers, Step.GROUP)


def lock_families(wing_id: int | None) -> None:
    lock_until_commit(f"families of wing {wing_id}")


def merge_family(family: Family, other: Family, reason: str) -> None:
    """Move the drawers of `other` to `family`. The id of `other` then leads to `family`."""
    other.memberships.update(family=family)
    other.absorbed.update(merged_into=family)
    other.revise(reason, merged_into=family, words=[])


def reset_centres(families: QuerySet[Family]) -> None:
    """Clear the families' centres and titles, so that both are computed again from the members."""
    families.update(centre=None, space="", words=[], titled_size=0)


def place_of(row: Drawer | Family) -> tuple[int, str, str]:
    return row.wing_id, row.world, row.persona


def _group_within(place: dict[str, Any], new: list[int], space: VectorSpace) -> None:
    """Cluster new drawers with the families and ungrouped drawers of their world and persona."""
    ungrouped = Drawer.objects.filter(
        status=Status.ACTIVE, membership__isnull=False, membership__family=None, **place
    )
    features = _topic_vectors(
        [*new, *ungrouped.order_by("-pk").values_list("pk", flat=True)[:UNGROUPED_RETRIED]], space
    )
    if not features:
        return
    ids, rows = list(features), np.stack(list(features.values()))
    families = _load_with_centres(Family.objects.filter(**place), space)
    means = np.vstack([rows, *map(_centre, families)])
    sizes = np.array([1] * len(ids) + [each.weight for each in families])
    points = subtract_wing_mean(means, np.average(means, 0, sizes).astype(np.float32), sizes.sum())

    # A family takes part only if it is the nearest to some drawer, which bounds the work.
    near = (
        (points[: len(ids)] @ points[len(ids) :].T).argmax(axis=1)
        if families
        else np.array([], int)
    )
    taking_part = [*range(len(ids)), *(len(ids) + np.unique(near))]
    is_family = np.array(taking_part) >= len(ids)
    is_curated = np.array(
        [row >= len(ids) and families[row - len(ids)].is_curated for row in taking_part]
    )
    memberships = []
    threshold, rows, counts = same_topic_from(sizes.sum()), points[taking_part], sizes[taking_part]
    clusters = agglomerate(rows, counts, is_curated, is_family, threshold)
    for cluster in settle(clusters, rows, counts, len(ids), threshold):
        own = [taking_part[each] for each in cluster]
        members = [ids[row] for row in own if row < len(ids)]
        joined = [families[row - len(ids)] for row in own if row >= len(ids)]
        home = None
        if len(own) > 1 and (joined or len(members) >= LEAST_MEMBERS):
            home = _join_families(
                joined or [Family.objects.create(**place)],
                np.average(means[own], 0, sizes[own]),
                sizes[own].sum(),
                space,
            )
        memberships += [Membership(drawer_id=pk, family_id=home) for pk in members]
    Membership.objects.bulk_create(
        memberships, update_conflicts=True, unique_fields=["drawer"], update_fields=["family"]
    )


def _join_families(joined: list[Family], centre: Vectors, weight: int, space: VectorSpace) -> int:
    """Merge the families into the largest, and return the id of the family for the new members."""
    family, *others = sorted(joined, key=lambda each: (-each.weight, each.pk))
    for other in others:
        merge_family(family, other, "It grew together with another")
        _set_centre(other, None, 0, space)
    _set_centre(family, centre, weight, space)
    return family.merged_into_id or family.pk


def _load_with_centres(families: QuerySet[Family], space: VectorSpace) -> list[Family]:
    """Return the families that have a centre in this vector space, computing missing centres.

    A family that the owner merged into another keeps its centre, so that new drawers on its topic
    follow the merge.
    """
    for family in families.filter(merged_into=None).exclude(space=space.fingerprint):
        members = family.memberships.filter(drawer__status=Status.ACTIVE)
        sample = members.order_by("drawer__uid").values_list("drawer", flat=True)[:CENTRE_SAMPLE]
        rows = list(_topic_vectors(list(sample), space).values())
        _set_centre(family, np.mean(rows, axis=0) if rows else None, members.count(), space)
    return list(families.filter(space=space.fingerprint, centre__isnull=False).order_by("pk"))


def _centre(family: Family) -> Vectors:
    return np.frombuffer(family.centre or b"", np.float32)


def _set_centre(family: Family, centre: Vectors | None, weight: int, space: VectorSpace) -> None:
    packed = None if centre is None else centre.astype(np.float32).tobytes()
    Family.objects.filter(pk=family.pk).update(
        centre=packed, weight=weight, space=space.fingerprint
    )


def _has_topic(drawer: Drawer) -> bool:
    if drawer.kind != Kind.TURN:
        return True
    words = drawer.words
    is_talk = drawer.origin != Origin.TOOL and not is_pleasantry(words)
    return is_talk and len(terms_of(words[:300])) >= LEAST_TERMS


def _topic_vectors(drawer_ids: Sequence[int], space: VectorSpace) -> dict[int, Vectors]:
    """Return a unit vector for each embedded drawer, mixed with those of its related drawers."""
    relations = list(_related_pairs(drawer_ids))
    own = _load_vectors({*drawer_ids, *(other for _, other, _ in relations)}, space)
    mixed = {pk: own[pk].copy() for pk in drawer_ids if pk in own}
    for pk, other, is_evidence in relations:
        if pk in mixed and other in own and (is_evidence or own[pk] @ own[other] >= SAME_SUBJECT):
            mixed[pk] += (EVIDENCE_WEIGHT if is_evidence else NEIGHBOUR_WEIGHT) * own[other]
    return {pk: _normalise(vector) for pk, vector in mixed.items()}


def _related_pairs(drawer_ids: Sequence[int]) -> Iterator[tuple[int, int, bool]]:
    """Yield a drawer's id, a related drawer's id, and whether evidence is what links them."""
    with connection.cursor() as cursor:
        cursor.execute(_NEIGHBOURS, [list(drawer_ids)])
        yield from ((pk, other, False) for pk, other in cursor.fetchall())
    links = Evidence.objects.in_force().filter(Q(drawer__in=drawer_ids) | Q(cited__in=drawer_ids))
    for derived, cited in links.exclude(drawer__kind=Kind.NARRATIVE).values_list("drawer", "cited"):
        yield from ((derived, cited, True), (cited, derived, True))


def _load_vectors(drawer_ids: Collection[int], space: VectorSpace) -> dict[int, Vectors]:
    # Parsing vectors as text would take longer than all the clustering.
    packed = Func("vector", function="halfvec_send", output_field=BinaryField())
    windows = defaultdict(list)
    for pk, data in Embedding.objects.filter(drawer__in=drawer_ids, space=space).values_list(
        "drawer", packed
    ):
        windows[pk].append(np.frombuffer(data, dtype=">f2", offset=4))
    return {pk: _normalise(np.sum(rows, axis=0, dtype=np.float32)) for pk, rows in windows.items()}


def _normalise(vector: Vectors) -> Vectors:
    return vector / (np.linalg.norm(vector) or 1)
