"""The doctor's checks of what cannot be rebuilt: originals, revisions and evidence."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from django.core.files.storage import default_storage
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from diary.models import Assessment, Checkpoint, Entry, Hypothesis, Narrative, Prediction
from knowledge.models import Fact
from memories.callers import COMMAND_LINE
from memories.db import audit, originals
from memories.drawers import store
from memories.models import Drawer, Evidence, Kind, Source, Status
from memories.models.drawers import HOLDING
from palace.database.tables import snapshot
from palace.doctor.findings import Finding, name_a_few, note

BATCH = 2000
# A drawer's fields that change only through a revision.
_REVISED_FIELDS = ("text", "kind", "origin", "status", "wing_id", "persona", "world")
# A drawer of one of these kinds also has a row in the given model.
_DETAIL_MODELS: dict[Kind, Any] = {
    Kind.FACT: Fact,
    Kind.DIARY: Entry,
    Kind.CHECKPOINT: Checkpoint,
    Kind.NARRATIVE: Narrative,
    Kind.HYPOTHESIS: Hypothesis,
    Kind.PREDICTION: Prediction,
    Kind.ASSESSMENT: Assessment,
}


def check_originals() -> Iterator[Finding]:
    stored, missing, damaged = set(_list_stored_originals()), [], []
    for name in (used := originals.in_use()):
        try:
            if not originals.is_intact(name):
                damaged.append(name)
        except OSError:
            missing.append(name)
    remedy = _(
        "Mine each file again with --force, upload it again, or copy it from the `originals` "
        "folder of a backup. Its text is still in its drawers."
    )
    for names, problem in (
        (missing, _("Originals are missing: %s.")),
        (damaged, _("Originals do not match their checksums: %s.")),
    ):
        if sources := Source.objects.filter(original__in=names):
            described = [f"{each.location} ({each.original.name})" for each in sources]
            yield Finding(problem % name_a_few(described), remedy)
    if unused := stored - set(used):
        yield note(
            _("No source has these originals: %s.") % name_a_few(unused),
            _("They may belong to another database, or be in the middle of being read."),
        )


def check_evidence() -> Iterator[Finding]:
    with snapshot():
        revisions = Drawer.history.order_by()
        latest = revisions.filter(id=OuterRef("pk"), revision=OuterRef("revision"))
        unrevised = _ids_by_key(
            Drawer.objects.filter(
                ~Exists(latest.filter(**{name: OuterRef(name) for name in _REVISED_FIELDS}))
            )
        )
        cited = revisions.filter(id=OuterRef("cited"), revision=OuterRef("revision"))
        is_there = Exists(cited) & Exists(Drawer.objects.filter(pk=OuterRef("cited")))
        dangling = Evidence.objects.filter(~is_there).values("drawer")
        unfounded = _ids_by_key(Drawer.objects.filter(pk__in=dangling))
        partial_rows = _find_missing_details()
        unflagged = _ids_by_key(Drawer.objects.filter(pk__in=set(_find_stale_drawers())))
    by_hand = _("Check each with `palace drawer show`, and correct it or restore a backup.")
    if unrevised:
        problem = _("Drawers differ from their latest revision, or have none: %s.")
        yield Finding(problem % name_a_few(unrevised.values()), by_hand)
    if unfounded:
        problem = _("Drawers cite a revision that is not there: %s.")
        yield Finding(problem % name_a_few(unfounded.values()), by_hand)
    if partial_rows:
        problem = _("Drawers lack the record of their kind, such as a fact's triple: %s.")
        yield Finding(problem % name_a_few(partial_rows.values()), by_hand)
    if unflagged:
        yield Finding(
            _("Drawers are recalled although their evidence has changed: %s.")
            % name_a_few(unflagged.values()),
            _("`palace doctor --fix` marks them for review."),
            fix=partial(_mark_for_review, list(unflagged)),
        )


def _list_stored_originals() -> Iterator[str]:
    with suppress(FileNotFoundError):
        for folder in default_storage.listdir("")[0]:
            yield from (f"{folder}/{name}" for name in default_storage.listdir(folder)[1])


def _find_missing_details() -> dict[int, str]:
    lacking: dict[int, str] = {}
    for kind, model in _DETAIL_MODELS.items():
        has_it = Exists(model.objects.filter(drawer=OuterRef("pk")))
        lacking |= _ids_by_key(Drawer.objects.filter(~has_it, kind=kind, status__in=HOLDING))
    return lacking


def _find_stale_drawers() -> Iterator[int]:
    citing = Evidence.objects.in_force().values("drawer")
    drawers = (
        Drawer.objects.filter(pk__in=citing, status=Status.ACTIVE).only("world").order_by("pk")
    )
    last = 0
    while batch := list(drawers.filter(pk__gt=last)[:BATCH]):
        yield from (link.drawer_id for link in store.broken_links(batch))
        last = batch[-1].pk


def _ids_by_key(drawers: QuerySet[Drawer]) -> dict[int, str]:
    return dict(drawers.values_list("pk", "uid"))


def _mark_for_review(drawer_ids: list[int]) -> None:
    with audit.recording("flag_stale_drawers", COMMAND_LINE):
        store.follow_up(drawer_ids)
