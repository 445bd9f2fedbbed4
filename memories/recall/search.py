"""Hybrid search: the one pipeline behind every entrance."""

from dataclasses import dataclass, field
from datetime import datetime

from memories.callers import Caller
from memories.errors import Unavailable
from memories.indexing.vectors import EMBED_JOB
from memories.models import REAL_WORLD, Drawer, Job, VectorSpace
from memories.providers import embedders
from memories.recall.meaning import Meaning
from memories.recall.scoping import scope_for, size_of
from memories.recall.words import best_by_words

CANDIDATES = {"fast": 100, "deep": 400}


@dataclass
class Results:
    results: list[Drawer] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def search(
    *,
    caller: Caller,
    query: str,
    wing: str = "",
    room: str = "",
    persona: str = "",
    world: str = REAL_WORLD,
    since: datetime | None = None,
    before: datetime | None = None,
    limit: int = 10,
    mode: str = "fast",
) -> Results:
    """The drawers that best answer a query, by its words and its meaning, best first."""
    found = Results()
    scope = scope_for(
        caller, wing=wing, room=room, persona=persona, world=world, since=since, before=before
    )
    if not scope.wing_ids:
        found.notes += [f"No wing is named {wing!r}."] if wing else []
        return found
    if not (size := size_of(scope)):
        return found

    words = best_by_words(query, scope, size, CANDIDATES[mode])
    cosines: dict[int, float] = {}
    try:
        meaning = _meaning_of(query)
        cosines = meaning.of(words) | meaning.best(scope, size, CANDIDATES[mode])
    except Unavailable as error:
        found.notes.append(f"Searched by words only. {error}")

    scores = {pk: (words.get(pk, 0) + cosines.get(pk, 0)) / 2 for pk in {*words, *cosines}}
    best = sorted(scores, key=lambda pk: (scores[pk], pk), reverse=True)[:limit]
    drawers = Drawer.objects.recallable(scope).with_places().in_bulk(best)
    for pk in filter(drawers.__contains__, best):
        drawers[pk].score = round(scores[pk], 4)  # type: ignore[attr-defined]
        found.results.append(drawers[pk])
    return found


def _meaning_of(query: str) -> Meaning:
    space = VectorSpace.objects.filter(serving=True).first()
    if not space:
        held = Job.objects.open().filter(kind=EMBED_JOB).exclude(message="").first()
        raise Unavailable(held.message if held else "The embedding model has not run yet.")
    return Meaning(space, embedders.with_fingerprint(space.fingerprint).embed_query(query))
