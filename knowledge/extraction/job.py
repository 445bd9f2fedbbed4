"""The extraction job, which reads a wing's drawers in batches, newest conversations first."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby

from django.db import transaction
from django.db.models import Count, Max, Q, QuerySet

from knowledge.extraction import prompt, store, validate
from knowledge.organise import visits
from knowledge.organise.visits import Step
from memories.chunking.spans import split_evenly
from memories.db import audit
from memories.db.locks import retry_on_deadlock
from memories.errors import InvalidInput
from memories.models import Drawer, Job, Kind, Origin, Purpose
from memories.models.drawers import NOTE_KINDS
from memories.providers.endpoints import chat
from memories.providers.endpoints.chat import CutOff
from memories.providers.endpoints.endpoint import Endpoint, role_for
from memories.recall.readings import is_pleasantry
from memories.text.locators import PROSE_KEYS

EXTRACT_JOB = "extract"
DRAWERS_AT_ONCE, SOURCES_AT_ONCE = 400, 200

_TURNS_AND_NOTES = Q(kind__in=[Kind.TURN, *NOTE_KINDS]) & ~Q(
    origin__in=[Origin.TOOL, Origin.DOCUMENT]
)
_PROSE = Q(locator__has_any_keys=PROSE_KEYS)
_WITH_DOCUMENTS = Q(kind__in=[Kind.TURN, *NOTE_KINDS]) | (Q(kind=Kind.PASSAGE) & _PROSE)

Parts = list[tuple[Drawer, str]]  # each drawer with a part of its words


def extract(job: Job, deadline: float) -> bool:
    """Run one slice of the extraction job. Returns whether the job is finished."""
    endpoint = Endpoint(role_for(Purpose.EXTRACTION))
    return visits.run_model_batches(
        job, deadline, Step.EXTRACT, partial(_due_batches, job), partial(_extract_batch, endpoint)
    )


def extractable_drawers(wing_id: int | None, *, documents: bool = False) -> QuerySet[Drawer]:
    """Return what extraction may read. Inferences are left out, so no guess is built on a guess."""
    drawers = visits.organisable_drawers(wing_id).filter(
        _WITH_DOCUMENTS if documents else _TURNS_AND_NOTES
    )
    return drawers.exclude(origin=Origin.INFERENCE).exclude(kind=Kind.COMMITMENT)


def _due_batches(job: Job) -> Iterator[list[Drawer]]:
    """The job keeps a list of its next sources, so that a slice need not look through the wing."""
    drawers = extractable_drawers(job.wing_id, documents=job.payload.get("documents", False))
    read: set[int | None] = set()
    while sources := job.payload.get("sources") or _choose_sources(job, drawers, read):
        own = visits.unvisited(drawers, Step.EXTRACT).filter(source=sources[0])
        in_order = own.select_related("wing", "room").order_by("position", "pk")
        ids = list(in_order.values_list("pk", flat=True))
        for start in range(0, len(ids), DRAWERS_AT_ONCE):
            some = list(in_order.filter(pk__in=ids[start : start + DRAWERS_AT_ONCE]))
            yield from _split_into_batches(visits.skip_unchanged(some, Step.EXTRACT))
        read.add(sources.pop(0))
    visits.note_progress(extractable_drawers(job.wing_id), job.wing_id, Step.EXTRACT)


def _choose_sources(job: Job, drawers: QuerySet[Drawer], read: set[int | None]) -> list[int | None]:
    if job.payload.get("documents"):  # the wing's progress says nothing of these
        due = visits.unvisited(drawers, Step.EXTRACT)
    else:
        due = visits.due(drawers, job.wing_id, Step.EXTRACT)
    grouped = due.values_list("source").annotate(count=Count("pk"), newest=Max("occurred_at"))
    counts = {pk: count for pk, count, _ in grouped.order_by("-newest") if pk not in read}
    job.total = job.done + sum(counts.values())
    job.payload["sources"] = list(counts)[:SOURCES_AT_ONCE]
    return job.payload["sources"]


def _split_into_batches(drawers: list[Drawer]) -> Iterator[list[Drawer]]:
    """Yield batches that fit in the prompt.

    People's words never share a batch with a document or a tool's output, which might contain
    instructions for the model.
    """

    def batch_key(drawer: Drawer) -> tuple[bool, str, str]:
        return _is_external(drawer), drawer.world, drawer.persona

    for _, alike in groupby(sorted(drawers, key=batch_key), key=batch_key):
        yield from chat.group_to_fit(
            alike, prompt.RECORDS_TOKENS, lambda d: prompt.record_tokens(d, chat.words_of(d))
        )


def _is_external(drawer: Drawer) -> bool:
    return drawer.origin in (Origin.TOOL, Origin.DOCUMENT)


def _extract_batch(endpoint: Endpoint, batch: list[Drawer]) -> None:
    found = []
    parts = [(d, part) for d in batch if not is_pleasantry(d.words) for part in _split_words(d)]
    # Only a long drawer has several parts. It is alone in its batch, and is read part by part.
    for some in [parts] if len(batch) > 1 else [[each] for each in parts]:
        found += _find_items(endpoint, some) if some else []
    retry_on_deadlock(partial(_store_findings, batch, found, endpoint.role.model))


def _split_words(drawer: Drawer) -> Iterator[str]:
    # A speaker's name can be of any length, so half of the room is always kept for the words.
    room = max(prompt.RECORDS_TOKENS - prompt.record_tokens(drawer, ""), prompt.RECORDS_TOKENS // 2)
    return split_evenly(chat.words_of(drawer), room, chat.tokens_in)


def _find_items(endpoint: Endpoint, parts: Parts) -> list[store.Finding]:
    """Ask the model, and return the candidates that their drawers support.

    If the model's answer is cut off, each half of the parts is asked about separately.
    """
    before = _preceding_turns(parts[0][0])
    try:
        candidates = prompt.ask_for_candidates(endpoint, parts, before)
    except CutOff:
        if len(parts) == 1:
            raise
        half = len(parts) // 2
        return _find_items(endpoint, parts[:half]) + _find_items(endpoint, parts[half:])
    drawers = [drawer for drawer, _ in parts]
    all_words = " ".join(f"{each.speaker} {each.words}" for each in [*before, *drawers])
    found = []
    for candidate in candidates:
        # The model may name the wrong record, so the source is whichever drawer has the quote.
        named = [d for number, d in enumerate(drawers, 1) if str(number) == candidate.record]
        quotes = ((d, validate.find_quote(d, candidate.quote)) for d in [*named, *drawers])
        source, quote = next((each for each in quotes if each[1]), (None, ""))
        if source and validate.is_admissible(candidate, source, quote, all_words):
            supporting = validate.find_supporting_drawers(candidate, source, [*before, *drawers])
            found.append(store.Finding(candidate, quote, [source, *supporting]))
    return found


def _preceding_turns(first: Drawer) -> list[Drawer]:
    """Return the two turns before a batch, which the model reads only as context."""
    if first.kind != Kind.TURN or _is_external(first):
        return []
    earlier = extractable_drawers(first.wing_id).filter(
        source=first.source_id,
        position__lt=first.position,
        world=first.world,
        persona=first.persona,
    )
    return list(earlier.order_by("-position")[:2])[::-1]


@audit.recording("extract", store.EXTRACTOR, even_if_idle=False)
def _store_findings(batch: list[Drawer], found: list[store.Finding], model: str) -> None:
    """Store the findings whose evidence did not change while the model was reading it."""
    current = set(visits.lock_unchanged([*batch, *(d for each in found for d in each.evidence)]))
    for finding in found:
        if current.issuperset(finding.evidence):
            # An invalid finding, such as one with too long a name, is skipped.
            with suppress(InvalidInput), transaction.atomic():
                store.store_finding(finding, model)
    visits.record_visits([each for each in batch if each in current], Step.EXTRACT)
