"""Tagging drawers as decisions, preferences, milestones, problems and feelings."""

from collections import defaultdict
from collections.abc import Iterator

from django.db.models import Case, F, QuerySet, Value, When

from memories.drawers.store import revise
from memories.models import Drawer, Origin, Status
from memories.models.drawers import USUAL_IMPORTANCE, Tag
from memories.sentences.classifier import SentenceKind, classify
from memories.sentences.split import split_sentences

SURE = 0.4
IMPORTANCE = {
    Tag.PREFERENCE: 0.7,
    Tag.DECISION: 0.7,
    Tag.MILESTONE: 0.65,
    Tag.PROBLEM: 0.6,
    Tag.EMOTIONAL: 0.6,
}
# An assistant that says "I love that" has told nothing about anybody.
PERSONAL = {Tag.PREFERENCE, Tag.EMOTIONAL}

_KINDS = {tag: [SentenceKind(tag)] for tag in Tag}
_KINDS[Tag.PREFERENCE].append(SentenceKind.RULE)


def tags_of(text: str) -> list[Tag]:
    found = {tag for tag, _ in _tag_sentences(text)}
    return [tag for tag in Tag if tag in found]


def sentences_saying(text: str, tag: Tag) -> list[str]:
    return [sentence for found, sentence in _tag_sentences(text) if found == tag]


def tag(drawers: QuerySet[Drawer]) -> int:
    """Tag the drawers that have no tags yet, and raise their importance. Return how many."""
    untagged = drawers.filter(tags=[], status=Status.ACTIVE).exclude(origin=Origin.TOOL)
    by_tags = defaultdict(list)
    for drawer in untagged.only("text", "kind", "origin", "locator").iterator():
        barred = PERSONAL if drawer.origin == Origin.ASSISTANT else ()
        if tags := tuple(each for each in tags_of(drawer.words) if each not in barred):
            by_tags[tags].append(drawer.pk)
    for tags, ids in by_tags.items():
        raised = When(importance=USUAL_IMPORTANCE, then=Value(max(IMPORTANCE[t] for t in tags)))
        importance = Case(raised, default=F("importance"))
        revise(ids, reason=f"Marked as {', '.join(tags)}", tags=list(tags), importance=importance)
    return sum(map(len, by_tags.values()))


def _tag_sentences(text: str) -> Iterator[tuple[Tag, str]]:
    for span in split_sentences(text):
        label = classify(span.of(text), is_reply=True)  # it may be an assistant's
        yield from ((tag, span.of(text)) for tag in Tag if label.chance(*_KINDS[tag]) >= SURE)
