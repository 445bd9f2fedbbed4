"""Bringing a source's drawers in line with a new version of its file."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Case, DateTimeField, Exists, OuterRef, Value, When
from django.utils import timezone
from rapidfuzz import fuzz

from memories.chunking.sentences import sentence_spans, sentences_of
from memories.db import audit
from memories.drawers.store import BATCH, revise, store
from memories.indexing import postings, vectors
from memories.indexing.code import is_code
from memories.models import HOLDING, AuditEntry, Doubt, Drawer, Source, Status
from memories.text.locators import FILE, ROLE
from memories.text.masking import count_marks

RETIRED_STATUSES = (Status.SUPERSEDED, Status.ARCHIVED)
REVIVED = Case(When(doubt="", then=Value(Status.ACTIVE)), default=Value(Status.NEEDS_REVIEW))
SAME_TURN_SIMILARITY = 70


@dataclass(frozen=True)
class VersionChanges:
    added: int = 0
    retired: int = 0
    held_back: int = 0
    masked: int = 0


def apply_version(
    source: Source, drafts: list[Drawer], *, refile: bool, only_grows: bool
) -> VersionChanges:
    """Keep the drawers whose text is still in the file, supersede the others, and add new ones.

    With `refile`, the kept drawers also move to their drafts' rooms. With `only_grows`, which suits
    conversations, a drawer that the file no longer has stays unless it was reworded.
    """
    old = list(source.drawers.select_for_update(no_key=True).order_by("position", "pk"))
    twins = _match_drafts(old, drafts)
    kept = {twin.pk for twin in twins if twin}
    added = [draft for twin, draft in zip(twins, drafts, strict=True) if not twin]
    # A correction that mining retired still counts, since a checkout may bring the file back.
    mined = [d for d in old if d.mined_hash and (d.corrected or not d.left_source)]
    departed = [drawer for drawer in mined if drawer.pk not in kept]
    still_needed = _hold_back_repeats(departed, added)

    # Old and new drawers are paired by their anchor: the last unchanged drawer before them.
    fresh = _group_by_anchor(
        [(twin.pk if twin else None, d) for twin, d in zip(twins, drafts, strict=True)]
    )
    gone = _group_by_anchor(
        [
            (drawer.pk if drawer.pk in kept else None, drawer)
            for drawer in old
            if not drawer.left_source and (drawer.pk in kept or _is_mined_and_holding(drawer))
        ]
    )
    successors: dict[int, Drawer | None] = {}
    staying: dict[int | None, list[Drawer]] = defaultdict(list)
    for anchor, drawers in gone.items():
        candidates = fresh.get(anchor, [])
        for index, drawer in enumerate(drawers):
            successor = candidates[min(index, len(candidates) - 1)] if candidates else None
            reworded = not only_grows or _is_rewording(successor, drawer, same_chat=bool(kept))
            if reworded and drawer.pk not in still_needed:
                successors[drawer.pk] = successor
            else:
                staying[anchor].append(drawer)

    order = [(drawer, drawer) for drawer in staying[None]]
    for twin, draft in zip(twins, drafts, strict=True):
        order.append((twin or draft, draft))
        order += [(drawer, drawer) for drawer in staying[twin.pk]] if twin else []
    _set_positions(source, order, reindex=refile)

    for drawer in departed:
        if only_grows and (successor := successors.get(drawer.pk)):
            # A turn that was refiled stays there when it is reworded.
            successor.world, successor.wing_id = drawer.world, drawer.wing_id
            successor.room_id = drawer.room_id
    store(added, reason="Mined")
    _supersede(successors)
    wanted = kept | still_needed
    revived = [
        d.pk for d in old if d.pk in wanted and d.left_source and d.status in RETIRED_STATUSES
    ]
    revise(
        revived,
        reason="Its file has these words again",
        status=REVIVED,
        superseded_by=None,
        held_until=None,
        left_source=False,
    )
    if refile:
        _refile(source, [(twin, draft) for twin, draft in zip(twins, drafts, strict=True) if twin])
    held_back = sum(draft.status == Status.NEEDS_REVIEW for draft in added)
    masked = count_marks(draft.text[draft.locator.get("overlap", 0) :] for draft in added)
    return VersionChanges(len(added) + len(revived), len(successors), held_back, masked)


def archive(source: Source, *, reason: str) -> int:
    """Take a source and its drawers out of recall. Return how many drawers were archived."""
    holding = list(source.drawers.filter(status__in=HOLDING).values_list("pk", flat=True))
    revise(holding, reason=reason, status=Status.ARCHIVED, left_source=True)
    source.archived_at = timezone.now()
    source.save()
    audit.note(source)
    return len(holding)


def correction_of(drawer: Drawer) -> Drawer | None:
    """Return the correction that now stands for a drawer, which may be the drawer itself."""
    seen = set()
    while not _is_standing(drawer) and drawer.superseded_by and drawer.pk not in seen:
        seen.add(drawer.pk)
        drawer = drawer.superseded_by
    return drawer if drawer.corrected and _is_standing(drawer) else None


def corrections_against(passage: Drawer) -> list[Drawer]:
    """Return the standing corrections of the words that a held-back passage repeats."""
    if passage.doubt != Doubt.REPEATS or not passage.source:
        return []
    changed = passage.source.drawers.filter(revision__gt=1).in_bulk()
    own = passage.history.get(revision=1)
    # A passage from the same version of the file is a neighbour, and not an older copy.
    older = Drawer.history.filter(id__in=changed, revision=1).exclude(
        history_change=own.history_change
    )
    found = (
        right
        for pk, mined in older.values_list("id", "text")
        if (right := correction_of(changed[pk]))
        and right.status in HOLDING
        and sentences_of(own.text) & (sentences_of(mined) - sentences_of(right.text))
    )
    return list(dict.fromkeys(found))


def _hold_back_repeats(departed: Sequence[Drawer], fresh: Sequence[Drawer]) -> set[int]:
    """Mark for review each new draft that repeats words which were corrected or withdrawn.

    `departed` are the drawers whose text the file no longer has unchanged. Return the keys of those
    whose correction is still needed.
    """
    changed = {each.pk: each for each in departed if each.corrected or not _is_standing(each)}
    if not (changed and fresh):
        return set()
    vouched = sentences_of(
        *(each.text for each in departed if each.confirmed and _is_standing(each))
    )
    offered = [(draft, sentences_of(draft.text)) for draft in fresh]
    in_file = set().union(*(sentences for _, sentences in offered))

    needed = set()
    for pk, mined in Drawer.history.filter(id__in=changed, revision=1).values_list("id", "text"):
        wrong = sentences_of(mined)
        if right := correction_of(changed[pk]):
            wrong -= sentences_of(right.text)
        elif not _is_all_there(mined, in_file):
            continue  # nobody said which part was wrong, so the edit may have fixed it
        for draft, sentences in offered:
            if sentences & (wrong - vouched):
                draft.status, draft.doubt = Status.NEEDS_REVIEW, Doubt.REPEATS
                needed.add(pk)
    return needed


def _is_all_there(text: str, sentences: set[str]) -> bool:
    """Tell whether every word of the text is in one of these sentences."""
    missing = {at for start, end, _ in sentence_spans(text) for at in range(start, end)}
    for start, end, words in sentence_spans(text):
        if words in sentences:
            missing.difference_update(range(start, end))
    return not any(text[at].isalnum() for at in missing)


def _is_standing(drawer: Drawer) -> bool:
    """Tell whether a drawer holds, or held until mining retired it."""
    return drawer.status in HOLDING or drawer.left_source


def _match_drafts(old: list[Drawer], drafts: list[Drawer]) -> list[Drawer | None]:
    """Return, for each draft, the stored drawer that was mined from the same words, or None."""
    by_words: dict[str, deque[Drawer]] = defaultdict(deque)
    for drawer in sorted(
        old, key=lambda drawer: (drawer.left_source, drawer.status not in HOLDING)
    ):
        by_words[drawer.mined_hash].append(drawer)
    return [by_words[d.mined_hash].popleft() if by_words[d.mined_hash] else None for d in drafts]


def _is_mined_and_holding(drawer: Drawer) -> bool:
    return bool(drawer.mined_hash) and drawer.status in HOLDING


def _group_by_anchor(row: list[tuple[int | None, Drawer]]) -> dict[int | None, list[Drawer]]:
    """Group the changed drawers under the key of the last unchanged drawer before them."""
    groups: dict[int | None, list[Drawer]] = {}
    anchor = None
    for unchanged_id, drawer in row:
        if unchanged_id:
            anchor = unchanged_id
        else:
            groups.setdefault(anchor, []).append(drawer)
    return groups


def _is_rewording(new: Drawer | None, old: Drawer, *, same_chat: bool) -> bool:
    if new is None or new.speaker != old.speaker or not same_chat:
        return False
    return new.text.startswith(old.text) or fuzz.ratio(new.text, old.text) >= SAME_TURN_SIMILARITY


def _set_positions(source: Source, order: list[tuple[Drawer, Drawer]], *, reindex: bool) -> None:
    """Give each drawer its draft's position and locator, without writing a new revision."""
    moved, relabelled = [], []
    for position, (drawer, draft) in enumerate(order):
        if drawer.pk and (reindex or _labels(drawer) != _labels(draft)):
            relabelled.append(drawer)
        if drawer.pk and (drawer.position, drawer.locator) != (position, draft.locator):
            moved.append(drawer)
        drawer.position, drawer.locator = position, draft.locator
        if not drawer.pk:
            drawer.put_in(source, position)
    Drawer.objects.bulk_update(moved, ["position", "locator"], BATCH)
    postings.replace(relabelled)
    if placed := list(filter(is_code, relabelled)):  # its place is embedded with it
        vectors.queue(placed, live=False)


def _labels(drawer: Drawer) -> list[object]:
    return list(map(drawer.locator.get, ("headings", "symbol", "defines", "sheet", FILE, ROLE)))


def _supersede(successors: dict[int, Drawer | None]) -> None:
    ids = list(successors)
    now = Value(timezone.now(), DateTimeField())
    for start in range(0, len(ids), BATCH):
        batch = ids[start : start + BATCH]
        pairs = [When(pk=pk, then=Value(new.pk)) for pk in batch if (new := successors[pk])]
        revise(
            batch,
            reason="Its file changed",
            status=Status.SUPERSEDED,
            superseded_by=Case(*pairs) if pairs else None,
            held_until=Case(When(status=Status.ACTIVE, then=now)),
            left_source=True,
        )


def _refile(source: Source, pairs: list[tuple[Drawer, Drawer]]) -> None:
    """Move kept drawers to their drafts' rooms, except for those that someone moved by hand."""
    moves = AuditEntry.objects.filter(action="move", uid=OuterRef("history_change"))
    revised = Drawer.history.filter(id__in=[twin.pk for twin, _ in pairs if twin.revision > 1])
    moved_by_hand = set(revised.filter(Exists(moves)).values_list("id", flat=True))
    misfiled = defaultdict(list)
    for twin, draft in pairs:
        is_elsewhere = (twin.room_id, twin.also_in) != (draft.room_id, draft.also_in)
        if is_elsewhere and twin.wing_id == source.wing_id and twin.pk not in moved_by_hand:
            misfiled[draft.room_id, tuple(draft.also_in)].append(twin.pk)
    for (room_id, also_in), ids in misfiled.items():
        revise(ids, reason="Refiled by mining", room_id=room_id, also_in=list(also_in))
