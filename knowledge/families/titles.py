"""Choosing a family's title: words that its drawers use and the rest of the wing seldom does."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Left

from knowledge.families.grouping import lock_families
from knowledge.models import Family
from knowledge.organise import visits
from memories.models import Drawer, Status
from memories.text.terms import STOP_CHARACTERS, STOP_PHRASES, is_unspaced, terms_of, tokens_of
from memories.text.wrappers import without_wrapping

TITLE_WORDS = 3
MEMBERS_READ, OTHERS_READ, CHARACTERS_READ = 60, 1500, 600
RETITLE_GROWTH = 1.25  # a family that has grown by this factor gets a new title
_NAMING = re.compile(r"n|v$|vn|an|l|i|j|s")  # jieba's nouns, verbs, idioms and places
_MASK = re.compile(r"\[masked [a-z ]+\]")


def families_to_retitle(wing_id: int | None) -> list[Family]:
    """Return the families that have grown enough, or have lost a member and perhaps a word."""
    # Only those that gained a member or have one that was set aside need to be counted.
    drawers = Drawer.objects.filter(wing=wing_id, membership__family__isnull=False).order_by()
    new = visits.revised_lately(drawers, wing_id, visits.Step.GROUP).values("membership__family")
    aside = drawers.exclude(status=Status.ACTIVE).values("membership__family")
    touched = [each["membership__family"] for each in new.union(aside)]
    members = Count("memberships", filter=Q(memberships__drawer__status=Status.ACTIVE))
    families = Family.objects.filter(wing=wing_id, merged_into=None)
    families = families.filter(Q(pk__in=touched) | Q(titled_size=0)).annotate(size=members)
    changed = Q(size__lt=F("titled_size")) | Q(size__gt=RETITLE_GROWTH * F("titled_size"))
    return list(families.filter(changed).defer("centre"))


def families_with_stale_titles(wing_ids: Sequence[int]) -> QuerySet[Family]:
    """Return the families whose title has a word that none of their members contains any more."""
    members = Drawer.objects.filter(membership__family=OuterRef("pk"))
    has_stray_word = Q()
    for index in range(TITLE_WORDS):
        is_used = Exists(members.filter(text__icontains=OuterRef(f"words__{index}")))
        has_stray_word |= Q(~is_used, words__len__gt=index)
    return Family.objects.filter(has_stray_word, wing__in=wing_ids).defer("centre")


class Titler:
    """Chooses titles for one wing's families. The wing's word counts are read only once."""

    def __init__(self, wing_id: int | None) -> None:
        self._wing_id = wing_id

    @cached_property
    def _wing_word_counts(self) -> tuple[Counter[str], int]:
        texts = _sample_texts(visits.organisable_drawers(self._wing_id), OTHERS_READ)
        return Counter(key for text in texts for key in dict(_words_in(text))), len(texts)

    @transaction.atomic
    def retitle(self, family: Family) -> None:
        lock_families(family.wing_id)  # so that no erased word gets into a title
        members = Drawer.objects.filter(membership__family=family, status=Status.ACTIVE)
        words = distinctive_words(_sample_texts(members, MEMBERS_READ), *self._wing_word_counts)
        Family.objects.filter(pk=family.pk).update(words=words, titled_size=members.count())


def distinctive_words(texts: Sequence[str], wing_counts: Counter[str], total: int) -> list[str]:
    """Choose the words that are frequent in `texts` and rare in the wing.

    `wing_counts` says how many of `total` sampled texts of the wing contain each word.
    """
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for text in texts:
        for key, word in dict(_words_in(text)).items():
            spellings[key][word] += 1

    def worth(key: str) -> tuple[bool, float, str]:
        own = spellings[key].total()
        share, usual = own / len(texts), (max(wing_counts[key], 1)) / (total + 1)
        return own > 1, share * math.log(1 + share / usual) ** 2, key

    chosen: list[str] = []
    for key in sorted(spellings, key=worth, reverse=True):
        word = spellings[key].most_common(1)[0][0]
        if len(chosen) < TITLE_WORDS and not any(_overlap(word, each) for each in chosen):
            chosen.append(word)
    return chosen


def _overlap(one: str, other: str) -> bool:
    return one.casefold() in other.casefold() or other.casefold() in one.casefold()


def _sample_texts(drawers: QuerySet[Drawer], count: int) -> list[str]:
    """Return the texts of a sample. Ordering by the random ids makes it the same in every run."""
    chosen = list(drawers.order_by("uid").values_list("pk", flat=True)[:count])
    return list(
        Drawer.objects.filter(pk__in=chosen).values_list(Left("text", CHARACTERS_READ), flat=True)
    )


def _words_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield each word of the text as a pair: the key that all its forms share, and its spelling."""
    for token in tokens_of(_MASK.sub("", without_wrapping(text))):
        if is_unspaced(token):
            yield from ((word, word) for word in _chinese_words(token))
        elif 2 < len(token) < 30 and any(map(str.isalpha, token)) and (terms := terms_of(token)):
            yield terms[0], token


def _chinese_words(run: str) -> Iterable[str]:
    import rjieba  # imported late, because its dictionary takes about 60 MB

    return (
        word
        for word, part_of_speech in rjieba.tag(run)
        if len(word) > 1
        and _NAMING.match(part_of_speech)
        and not (STOP_CHARACTERS.issuperset(word) or STOP_PHRASES.fullmatch(word))
    )
