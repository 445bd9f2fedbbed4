"""The index of lasting statements: found by their words at once, and refined when embedded."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
from django.db import transaction
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Left
from pgvector import HalfVector
from pgvector.django import MaxInnerProduct

from memories import limits
from memories.models import (
    Drawer,
    Embedding,
    Kind,
    Origin,
    RuleChoice,
    Source,
    Statement,
    Status,
    VectorSpace,
    Wing,
)
from memories.models.drawers import NOTE_KINDS
from memories.providers.base import Vectors
from memories.readers.chats.people.messages import AMONG_PEOPLE
from memories.readers.chats.turns import SUMMARY
from memories.sentences.classifier import LASTING, Label, SentenceKind, classify
from memories.sentences.find import (
    FROM_AN_ASSISTANT,
    FROM_THE_USER,
    SEEMS,
    Found,
    chance_of_acknowledging,
    find_in_message,
    find_in_reply,
    with_support,
)
from memories.sentences.split import Span
from memories.text.locators import CONFINED
from memories.text.storable import digest
from memories.text.wrappers import blank_out_wrapping

Holds = RuleChoice.Holds

# Tool output, pastes, other people and ordinary files never state the user's rules.
MAY_STATE = (
    Q(kind=Kind.TURN, origin__in=[Origin.USER, Origin.ASSISTANT])
    | Q(kind__in=NOTE_KINDS)
    | Q(kind=Kind.PASSAGE, source__format=Source.MEMORY)
)
# A rule that wrongly reaches every project does more harm than a taste that does.
RULE_FOR_ALL, ABOUT_THE_PERSON = 0.7, 0.5
PARTS_READ = 6  # of a long prompt; the rest is almost surely pasted
REPLY_WITHIN = 12  # drawers after a prompt, the others being tool calls
# A rule that the user gave in this many projects, in nearly the same words, holds in all.
SEVERAL_PROJECTS, SAME_RULE = 3, 0.85


def add(drawers: Sequence[Drawer]) -> list[Drawer]:
    """Index new drawers, and return the earlier prompts that were indexed again.

    A prompt is stored before its reply, which may show that the prompt stated a rule.
    """
    replies = [each for each in drawers if _is_reply(each)]
    acknowledging = [each.pk for each in replies if chance_of_acknowledging(each.text)]
    answered = (
        _pair_with_prompts(Drawer.objects.filter(pk__in=acknowledging)) if acknowledging else {}
    )
    _index(drawers, answered)
    if not (earlier := answered.keys() - {each.pk for each in drawers}):
        return []
    return replace(list(Drawer.objects.filter(pk__in=earlier).select_related("source")))


@transaction.atomic
def replace(drawers: Sequence[Drawer]) -> list[Drawer]:
    """Index stored drawers again, and return those that have a statement."""
    # Wait for `refine`, or it would write the old statements back.
    stored = Drawer.objects.filter(pk__in=[each.pk for each in drawers]).order_by("pk")
    list(stored.select_for_update(no_key=True).values("pk"))
    Statement.objects.filter(drawer__in=drawers).delete()
    places = defaultdict(list)
    for each in drawers:
        if (each.kind, each.origin) == (Kind.TURN, Origin.USER):
            places[each.source_id].append(each.position)
    following = Q(pk__in=[])
    for source, positions in places.items():
        following |= Q(
            source=source, position__range=(min(positions), max(positions) + REPLY_WITHIN)
        )
    return _index(drawers, _pair_with_prompts(Drawer.objects.filter(following)))


def copy_dates(drawer_ids: Collection[int]) -> None:
    """Call this when drawers get another date, as the newest statements are found by their own."""
    date = Subquery(Drawer.objects.filter(pk=OuterRef("drawer")).values("occurred_at"))
    Statement.objects.filter(drawer__in=drawer_ids).update(occurred_at=date)


def _pair_with_prompts(turns: QuerySet[Drawer]) -> dict[int, str]:
    """Return the text of each first reply among the turns, by the key of the prompt before it."""
    before = Drawer.objects.filter(
        source=OuterRef("source"),
        position__range=(OuterRef("position") - REPLY_WITHIN, OuterRef("position") - 1),
        origin__in=[Origin.USER, Origin.ASSISTANT],
    )
    replies = turns.filter(kind=Kind.TURN, origin=Origin.ASSISTANT, status=Status.ACTIVE, part=0)
    previous = Subquery(before.order_by("-position").values("pk")[:1])
    paired = replies.annotate(previous=previous).values_list("previous", Left("text", 600))
    return {pk: text for pk, text in paired if pk}


def _index(drawers: Sequence[Drawer], replies: Mapping[int, str]) -> list[Drawer]:
    found = [(d, each) for d in drawers for each in _find_in(d, replies.get(d.pk, ""))]
    choices = RuleChoice.objects.filter(drawer__wing__in={each.wing_id for each, _ in found})
    chosen = {
        (wing, sentence): holds
        for wing, sentence, holds in choices.values_list("drawer__wing", "sentence_hash", "holds")
    }
    rows = []
    for drawer, each in found:
        key = (drawer.wing_id, sentence_hash(drawer, each.span.of(drawer.text)))
        if (choice := chosen.get(key, "")) or each.is_worth_a_vector or drawer.kind in NOTE_KINDS:
            rows.append(_build(drawer, each, choice))
    Statement.objects.bulk_create(rows)
    return list(dict.fromkeys(row.drawer for row in rows))


def sentence_hash(drawer: Drawer, sentence: str) -> str:
    """Name a sentence for a `RuleChoice`. A whole note goes by its id, so it can be reworded."""
    if drawer.kind in NOTE_KINDS and sentence == drawer.text:
        return digest("note", drawer.uid)
    return digest("sentence of a rule", " ".join(sentence.casefold().split()).rstrip(".!。！"))


def texts_within(drawers: Mapping[int, str]) -> list[str]:
    """Return the sentences to embed for these drawers, which are given as keys and texts."""
    spans = Statement.objects.filter(drawer__in=drawers).values_list("drawer", "start", "end")
    return [drawers[pk][start:end] for pk, start, end in spans]


def vectors_in_copies(texts: Mapping[str, str], space: VectorSpace) -> dict[str, list[Vectors]]:
    """Return the vectors of the sentences in drawers that have one of these texts, by hash."""
    copies = Embedding.objects.filter(space=space, text_hash__in=texts, ordinal=0)
    hashes = dict(copies.distinct("text_hash").values_list("drawer", "text_hash"))
    rows = Statement.objects.filter(drawer__in=hashes, space=space)
    return {
        texts[hashes[pk]][start:end]: [vector]
        for pk, start, end, vector in rows.values_list("drawer", "start", "end", "vector")
    }


def refine(
    drawers: Sequence[Drawer], space: VectorSpace, vectors: Mapping[str, Vectors]
) -> set[int]:
    """Give the drawers' statements their vectors, and judge them again with those.

    Return the keys of the drawers with a statement that was found while the model ran.
    """
    rows = Statement.objects.filter(drawer__in=drawers).select_related("drawer__source")
    unfinished = set()
    for row in rows.defer("vector"):
        if (text := row.drawer.text[row.start : row.end]) not in vectors:
            unfinished.add(row.drawer_id)
        if not len(vectors.get(text, ())):  # an endpoint may also have refused it
            continue
        row.space, row.vector = space, np.asarray(vectors[text][0], np.float32)
        label = classify(text, row.vector, space.model, is_reply=row.is_reply)
        _judge(row, label)
        if not row.is_settled:
            row.everywhere = _seems_general(label) or _is_said_elsewhere(row)
        row.save()
    return unfinished


def _is_reply(drawer: Drawer) -> bool:
    return (drawer.kind, drawer.origin) == (Kind.TURN, Origin.ASSISTANT)


def _find_in(drawer: Drawer, reply: str) -> Iterator[Found]:
    if drawer.origin == Origin.TOOL:
        return
    if drawer.kind in NOTE_KINDS and len(drawer.text) <= limits.RULE_CHARACTERS:
        yield Found(Span(0, len(drawer.text)), classify(drawer.text))
    elif drawer.kind in NOTE_KINDS:
        yield from (each for each in find_in_message(drawer.text) if each.is_worth_a_vector)
    elif _is_from_memory_file(drawer):
        yield from find_in_message(drawer.text)
    elif _is_reply(drawer):
        yield from () if SUMMARY in drawer.locator else find_in_reply(drawer.text)
    elif drawer.kind == Kind.TURN and drawer.origin == Origin.USER and drawer.part < PARTS_READ:
        before = _read_earlier_parts(drawer)
        for each in find_in_message(blank_out_wrapping(before + drawer.text), reply):
            if each.span.end > len(before):
                each.span = Span(max(each.span.start - len(before), 0), each.span.end - len(before))
                yield each


def _is_from_memory_file(drawer: Drawer) -> bool:
    source = drawer.source if drawer.kind == Kind.PASSAGE else None
    return bool(source and source.format == Source.MEMORY)


def _read_earlier_parts(drawer: Drawer) -> str:
    """A long turn is several drawers, and an earlier one may open a quotation or a code block."""
    if not (drawer.part and drawer.source_id):
        return ""
    places = range(drawer.position - drawer.part, drawer.position)
    parts = Drawer.objects.filter(source=drawer.source_id, position__in=places, origin=Origin.USER)
    return "".join(parts.order_by("position").values_list("text", flat=True))


def _build(drawer: Drawer, found: Found, choice: str) -> Statement:
    row = Statement(drawer=drawer, wing_id=drawer.wing_id, choice=choice, **found.span._asdict())
    row.support, row.occurred_at = found.support, drawer.occurred_at
    if choice:
        row.everywhere, row.is_settled = choice == Holds.EVERYWHERE, True
    elif not _may_hold_everywhere(drawer):
        row.everywhere, row.is_settled = False, True
    else:
        row.everywhere = found.is_widened or _seems_general(found.label)
        row.is_settled = found.is_widened
    _judge(row, found.label)
    return row


def _judge(row: Statement, label: Label) -> None:
    row.is_reply = _is_reply(row.drawer)
    kinds = LASTING if row.choice else FROM_AN_ASSISTANT if row.is_reply else FROM_THE_USER
    if not row.choice and _is_among_people(row.drawer):  # what is asked of a person binds no agent
        kinds = [kind for kind in kinds if kind not in (SentenceKind.RULE, SentenceKind.SCOPE)]
    row.kind, row.change, row.restricts = label.likeliest(kinds), label.change, label.restricts
    row.certainty = with_support(label.chance(*kinds), row.support)
    is_note = row.drawer.kind in NOTE_KINDS
    is_doubtful = label.chance(row.kind, SentenceKind.REQUEST) < SEEMS
    if is_note and is_doubtful and row.kind != SentenceKind.MILESTONE:
        row.kind = SentenceKind.DECISION  # a note lasts whatever it says, but that makes it no rule
    if row.kind == SentenceKind.SCOPE or (row.choice and is_note):
        row.kind = SentenceKind.RULE
    if row.choice or is_note:  # somebody has judged it already
        row.certainty = float(row.choice != Holds.NOWHERE)


def _seems_general(label: Label) -> bool:
    is_personal = label.likeliest(LASTING) in (SentenceKind.PREFERENCE, SentenceKind.FACT)
    return label.everywhere >= (ABOUT_THE_PERSON if is_personal else RULE_FOR_ALL)


def _may_hold_everywhere(drawer: Drawer) -> bool:
    """Only what the user told an agent leaves its wing by itself.

    Whoever adds a note, or posts a conversation through the API, chooses its wing on purpose. So
    does whoever limits a token to some wings.
    """
    if CONFINED in drawer.locator:
        return False
    is_said = (drawer.kind, drawer.origin) == (Kind.TURN, Origin.USER)
    return is_said and bool(
        drawer.source and drawer.source.format not in (Source.POSTED, *AMONG_PEOPLE)
    )


def _is_among_people(drawer: Drawer) -> bool:
    return bool(drawer.source and drawer.source.format in AMONG_PEOPLE)


def _is_said_elsewhere(row: Statement) -> bool:
    if row.kind != SentenceKind.RULE:
        return False
    rules = Statement.objects.filter(kind=row.kind, space=row.space, is_settled=False).filter(
        ~Q(wing__sharing=Wing.Sharing.PRIVATE) & ~Q(wing=row.wing_id),
        drawer__status=Status.ACTIVE,
        drawer__world=row.drawer.world,
        drawer__persona=row.drawer.persona,
    )
    distance = MaxInnerProduct("vector", HalfVector(row.vector))
    same = rules.alias(distance=distance).filter(distance__lte=-SAME_RULE)
    return len({row.wing_id, *same.values_list("wing", flat=True)}) >= SEVERAL_PROJECTS
