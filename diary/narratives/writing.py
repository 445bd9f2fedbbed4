"""The job that writes a narrative.

The model takes notes on the drawers, one request at a time. The notes are condensed until they fit
in one request, and the narrative is written from them. Progress is saved after each step.
"""

import re
import time
from collections.abc import Collection
from functools import partial
from itertools import compress
from typing import Any

from django.db.models import QuerySet

from diary.models import Form, Narrative, Writing
from diary.narratives.subjects import INSTRUCTIONS, Subject
from memories.callers import Caller, Role
from memories.chunking.spans import split_evenly
from memories.db import audit
from memories.db.locks import lock_until_commit, retry_on_deadlock
from memories.drawers import evidence
from memories.drawers.notes import draft, store_with_evidence
from memories.drawers.store import follow_up, revise
from memories.errors import BadReply, NotFound
from memories.models import HOLDING, Drawer, Evidence, Job, Kind, Origin, Purpose, Status, Wing
from memories.providers.endpoints import chat
from memories.providers.endpoints.endpoint import Endpoint, role_for
from memories.text.dates import parse_period

NARRATE_JOB = "narrate"
NARRATOR = Caller("narration", Role.AGENT)
ROOM = "narratives"
REQUEST_TOKENS = chat.PROMPT_TOKENS - 400  # the rest is for the instructions and the subject
PART_TOKENS = REQUEST_TOKENS // 2
LONGEST_NOTE_TOKENS = 2000
DRAWERS_AT_ONCE = 200

_STYLE = (
    "Use only what the records say, tell a person's own words from an assistant's, and write plain "
    "prose in the records' main language."
)
_NOTE_TAKING = (
    "This is one part of the material. Do not write the result yet: write notes for it, of at most "
    "200 words, with names, dates and who said what."
)
_WORD_LIMITS: dict[str, int] = {Form.VOLUME: 600}
_DEFAULT_WORD_LIMIT = 150
_JSON = re.compile(r'(?:```\w*)?[\s\[]*\{\s*"')


def narrate(job: Job, deadline: float) -> bool:
    """Run one slice of the job. Returns whether the job is finished."""
    subject = Subject(wing_id=job.wing_id or 0, **job.payload)
    try:
        writer = _Writer(job, subject, Endpoint(role_for(Purpose.SUMMARY)))
        while not writer.step():
            if time.monotonic() > deadline:
                return False
    except NotFound:  # the subject was erased
        pass
    return True


class _Writer:
    def __init__(self, job: Job, subject: Subject, endpoint: Endpoint) -> None:
        self._job, self._subject, self._endpoint = job, subject, endpoint
        self._saved = Writing.objects.filter(job=job)

    def step(self) -> bool:
        """Do the next step, and return whether the narrative is finished.

        An erasure deletes the saved progress, and the job then starts again from the beginning.
        So it does if the notes tell of a drawer that has since been made private or moved away.
        """
        writing = self._saved.first() or Writing.objects.create(
            job=self._job, drawers=self._subject.drawer_ids()
        )
        if self._has_read_too_much(writing):
            self._saved.delete()
            return False
        self._job.done, self._job.total = len(writing.revisions), len(writing.drawers)
        if len(writing.revisions) < len(writing.drawers):
            records = self._next_records(writing)
            if (
                not writing.notes
                and len(writing.revisions) == len(writing.drawers)
                and _fits(records)
            ):
                return self._finish(writing, records)
            writing.notes += [self._take_notes(some) for some in _split_into_requests(records)]
        elif len(writing.notes) > 1 and not _fits([{"notes": each} for each in writing.notes]):
            self._condense(writing)
        else:
            return self._finish(writing, [{"notes": each} for each in writing.notes])
        self._saved.update(revisions=writing.revisions, notes=writing.notes, folded=writing.folded)
        return False

    def _has_read_too_much(self, writing: Writing) -> bool:
        read = list(compress(writing.drawers, writing.revisions))
        readable = self._subject.readable().filter(pk__in=read).values("pk")
        active = Drawer.objects.filter(pk__in=read, status=Status.ACTIVE)
        return active.exclude(pk__in=readable).exists()

    def _next_records(self, writing: Writing) -> list[dict[str, Any]]:
        """Return the records for the next request, and note the revision of each drawer read.

        A drawer that may no longer be read is skipped, and noted as revision 0.
        """
        ids = writing.drawers[len(writing.revisions) :][:DRAWERS_AT_ONCE]
        found = self._subject.readable().filter(status=Status.ACTIVE).in_bulk(ids)
        records: list[dict[str, Any]] = []
        for drawer in map(found.get, ids):
            own = _records_of(drawer) if drawer else []
            if records and not _fits(records + own):
                break
            records += own
            writing.revisions.append(drawer.revision if drawer else 0)
        return records

    def _condense(self, writing: Writing) -> None:
        """Merge the next few notes into one. Working in rounds condenses all notes equally."""
        start = writing.folded if writing.folded < len(writing.notes) - 1 else 0
        rest = [{"notes": each} for each in writing.notes[start:]]
        count = max(len(next(iter(_split_into_requests(rest)))), 2)
        writing.notes[start : start + count] = [self._take_notes(rest[:count])]
        writing.folded = start + 1

    def _take_notes(self, records: list[dict[str, Any]]) -> str:
        if chat.tokens_in(notes := self._ask(_NOTE_TAKING, records)) > LONGEST_NOTE_TOKENS:
            raise BadReply("The summary model's notes are far longer than it was asked for.")
        return notes

    def _ask(self, length: str, records: list[dict[str, Any]]) -> str:
        instructions = f"{INSTRUCTIONS[self._subject.form]} {_STYLE} {length}"
        data = {"subject": self._subject.title(), "records": records}
        answer = chat.ask_about_data(self._endpoint, instructions, data)
        if _JSON.match(answer):  # a weak model may echo the request
            raise chat.malformed(self._endpoint, "it is JSON and not prose")
        return answer

    def _finish(self, writing: Writing, records: list[dict[str, Any]]) -> bool:
        if not records:
            self._saved.delete()
            return True
        text = self._ask(
            f"Write at most {_WORD_LIMITS.get(self._subject.form, _DEFAULT_WORD_LIMIT)} words.",
            records,
        )
        return retry_on_deadlock(partial(self._store, writing, text))

    @audit.recording("narrate", NARRATOR, even_if_idle=False)
    def _store(self, writing: Writing, text: str) -> bool:
        """Store the narrative. Returns False if a drawer that was read has since been erased."""
        read = {
            pk: revision
            for pk, revision in zip(writing.drawers, writing.revisions, strict=True)
            if revision
        }
        lock_until_commit(f"narratives of wing {self._subject.wing_id}")
        cited = Drawer.objects.filter(pk__in=read).select_for_update(no_key=True).order_by("pk")
        if not self._saved.delete()[0] or len(cited.values_list("pk")) < len(read):
            return False
        links = [Evidence(cited_id=pk, revision=revision) for pk, revision in read.items()]
        model = self._endpoint.role.model
        earlier = self._subject.narratives().filter(drawer__status__in=HOLDING)
        if (
            drawer := Drawer.objects.filter(pk__in=earlier.values("pk"))
            .select_for_update(no_key=True)
            .first()
        ):
            evidence.relink(drawer, links)
            fresh: dict[str, Any] = {
                "status": Status.ACTIVE,
                "doubt": "",
                "confirmed": False,
                "corrected": False,
            }
            revise([drawer.pk], reason="Written again", text=text, generated_by=model, **fresh)
            earlier.update(all_wings=self._subject.all_wings)
        else:
            self._store_new(text, model, links)
        return True

    def _store_new(self, text: str, model: str, links: list[Evidence]) -> None:
        about = self._subject
        drawer = draft(
            NARRATOR,
            wing=Wing.objects.get(pk=about.wing_id).name,
            room=ROOM,
            world=about.world,
            persona=about.persona,
            text=text,
            kind=Kind.NARRATIVE,
            origin=Origin.INFERENCE,
            generated_by=model,
            occurred_at=parse_period(about.subject)[0] if about.form == Form.DAY else None,
        )
        store_with_evidence(drawer, links, reason="Written")
        Narrative.objects.create(
            drawer=drawer, form=about.form, subject=about.subject, all_wings=about.all_wings
        )
        follow_up([drawer.pk])  # a cited drawer may have been corrected during the writing


def _records_of(drawer: Drawer) -> list[dict[str, Any]]:
    record = chat.record_of(drawer)
    parts = split_evenly(record["text"], PART_TOKENS, chat.tokens_in)
    return [record | {"text": part} for part in parts if part]


def _fits(records: list[dict[str, Any]]) -> bool:
    return sum(map(chat.tokens_in, records)) <= REQUEST_TOKENS


def _split_into_requests(records: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    return chat.group_to_fit(records, REQUEST_TOKENS)


def writings_to_erase(drawer_ids: Collection[int], **signal: Any) -> QuerySet[Writing]:
    """Return the saved progress of the jobs that were reading the erased drawers."""
    _delete_portrait_jobs(drawer_ids)
    return Writing.objects.filter(drawers__overlap=list(drawer_ids))


def _delete_portrait_jobs(drawer_ids: Collection[int]) -> None:
    """Delete the finished jobs of erased portraits, because they contain the person's name."""
    portraits = Narrative.objects.filter(drawer__in=drawer_ids, form=Form.PORTRAIT)
    for name, wing_id in portraits.values_list("subject", "drawer__wing"):
        own = Job.objects.filter(kind=NARRATE_JOB, wing=wing_id, payload__subject__iexact=name)
        own.exclude(state__in=Job.OPEN_STATES).delete()
