"""Finding secrets that were stored in the clear, and masking them as if on their way in.

Rows are changed in place and get no revision, so the drawers that cite them do not go stale.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from django.apps import apps
from django.conf import settings
from django.contrib.admin.models import LogEntry
from django.db import models
from django.db.models import Value
from django.db.models.functions import MD5
from django.utils.translation import gettext as _

from contacts.models import Task
from knowledge import entities
from knowledge.models import Entity, Fact, Family, Proposal, predicate_key
from memories.callers import COMMAND_LINE
from memories.db import audit, originals
from memories.drawers.captures import words_hash
from memories.indexing import postings, statements, vectors
from memories.models import Capture, Drawer, Evidence, Job, Origin, RuleChoice, Source, Statement
from memories.readers.decoding import decode
from memories.text.masking import find_in_object, masked, masked_object
from memories.text.secrets import (
    Secret,
    clip_secrets,
    find_secrets,
    join_secrets,
    replace_secrets,
    values,
)
from memories.text.storable import digest
from palace.context import identity
from palace.database import tables
from palace.database.readiness import OWN_APPS
from palace.doctor.findings import Finding, name_a_few

BATCH = 2000
# The sets below list what is not searched. Every other text column is, so none is forgotten.
_DERIVED_MODELS = {"posting", "embedding", "vectorspace", "tombstone", "bookmark", "capture"}
_IDENTIFIER_COLUMNS = {
    *"uid key keys path mined_from extra_paths original persona world also_in payload".split(),
    *"names subjects drawers entries history_change object_id fingerprint me".split(),
    *"wing.name wingalias.name room.name policy.name token.name".split(),
}
_OWN_CREDENTIALS = {
    *"policy.secret policy.previous_secret policy.callback_url".split(),
    *"delivery.channel channel.url".split(),
}
# JSON keys left alone: ids that a program chose, and Palace's own credentials in saved replies.
_KEPT_IN_JSON = re.compile(r"(?:^|_)(?:id|key)$|^(?:secret|token|callback_url)$")
_HASH_COLUMNS = re.compile(r"_(?:hash|key|gist|fingerprint)$|^(?:digest|recipe|stamp|event)$")


class Leak(NamedTuple):
    """A column of one row that holds a secret."""

    model: Any
    pk: Any
    column: str
    old: Any
    new: Any
    secrets: list[Secret]  # their positions, if the column is plain text


def check_secrets() -> Iterator[Finding]:
    if not settings.PALACE_MASK_SECRETS:
        return
    with tables.snapshot():
        places = _name_places(_find_leaks_and_repeats())
    if _identity_has_secrets():
        places.add(identity.identity_file().name)
    if places:
        yield Finding(
            _("Keys or passwords are stored in the clear: %s.") % name_a_few(places),
            _(
                "`palace doctor --fix` masks them for good. Backups and exports that you made "
                "keep them, so change any that are still in use."
            ),
            fix=mask_stored_secrets,
        )


def mask_stored_secrets() -> None:
    """Mask every stored secret. This counts as an erasure, so automatic backups expire too."""
    with audit.recording("erase_secrets", COMMAND_LINE):
        _mask_rows()
    if _identity_has_secrets():
        whole = decode(identity.identity_file().read_bytes()).text
        identity.set_identity(caller=COMMAND_LINE, text=masked(whole))


def find_leaks(known: Collection[tuple[str, str]] = ()) -> list[Leak]:
    """Search every table for secrets.

    `known` lists secrets with their kinds. These are found even where no label precedes them.
    """
    finder = _SecretFinder(known)
    leaks = list(_search_drawers(finder))
    for model in apps.get_models():
        is_ours = model._meta.app_label in OWN_APPS or model is LogEntry
        if is_ours and not model._meta.proxy and model._meta.model_name not in _DERIVED_MODELS:
            leaks += _search_table(model, finder)
    return leaks


class _SecretFinder:
    def __init__(self, known: Collection[tuple[str, str]]) -> None:
        self._kinds = {secret.lower(): kind for secret, kind in known}
        any_of = "|".join(map(re.escape, sorted(self._kinds, key=len, reverse=True)))
        self._known = re.compile(rf"(?<![a-z\d])(?:{any_of})(?![a-z\d])", re.ASCII | re.IGNORECASE)

    def find(self, text: str) -> list[Secret]:
        repeated = self._known.finditer(text) if self._kinds else ()
        secrets = (Secret(*each.span(), self._kinds[each[0].lower()]) for each in repeated)
        return join_secrets([*find_secrets(text), *secrets])

    def mask(self, value: Any) -> Any:
        """Mask a text, or every text in a list or in JSON."""
        if isinstance(value, dict):
            return {
                name: inner if _KEPT_IN_JSON.search(name) else self.mask(inner)
                for name, inner in value.items()
            }
        if isinstance(value, list):
            return list(map(self.mask, value))
        if isinstance(value, str) and len(value) >= 6:
            return replace_secrets(value, self.find(value))
        return value


def _search_drawers(finder: _SecretFinder) -> Iterator[Leak]:
    """Search drawers and their revisions.

    A drawer and its latest revision must be masked alike, or whatever cites it would seem stale.
    """
    objects = dict(_find_secret_objects())
    found: dict[tuple[int, str], list[Secret]] = {}

    def find(drawer_id: int, source_id: int | None, text: str) -> list[Secret]:
        if source_id:  # a mined drawer must end up exactly as mining would store it
            return find_secrets(text)
        name, secrets = objects.get(drawer_id, ("", []))
        in_object = (
            clip_secrets(secrets, len(name) - len(text), len(name)) if text.endswith(name) else []
        )
        return join_secrets([*finder.find(text), *in_object])

    # A long turn is cut into several drawers, perhaps between a label and its value.
    rows = _read_rows(Drawer.objects, "source", "turn_key", "text")
    for _key, turn in groupby(rows, lambda row: (row[1], row[2] or row[0])):
        parts, start = list(turn), 0
        secrets = find(parts[0][0], parts[0][1], "".join(text for *_, text in parts))
        for pk, *_columns, text in parts:
            own, start = clip_secrets(secrets, start, start + len(text)), start + len(text)
            if own:
                found[pk, text] = own
                yield Leak(Drawer, pk, "text", text, replace_secrets(text, own), own)

    is_current = models.Exists(
        Drawer.objects.filter(pk=models.OuterRef("id"), text=models.OuterRef("text"))
    )
    revisions = Drawer.history.annotate(is_current=is_current)
    for pk, id, source, text, same in _read_rows(revisions, "id", "source", "text", "is_current"):
        if secrets := found.get((id, text), []) if same else find(id, source, text):
            yield Leak(revisions.model, pk, "text", text, replace_secrets(text, secrets), secrets)


def _find_secret_objects() -> Iterator[tuple[int, tuple[str, list[Secret]]]]:
    for pk, *triple in _read_rows(Fact.objects, "subject__name", "predicate", "object__name"):
        if secrets := find_in_object(*triple):
            yield pk, (triple[-1], secrets)


def _search_table(model: Any, finder: _SecretFinder) -> Iterator[Leak]:
    table = model._meta.model_name.removeprefix("historical")
    columns = [field.name for field in model._meta.concrete_fields if _is_searched(table, field)]
    if not columns:
        return
    previous: dict[str, Any] = {}  # most values repeat those of the row before
    for pk, *row in _read_rows(model._base_manager, *columns):
        for column, old in zip(columns, row, strict=True):
            if old and old != previous.get(column):
                if (new := finder.mask(old)) == old:
                    previous[column] = old
                else:
                    secrets = finder.find(old) if isinstance(old, str) else []
                    yield Leak(model, pk, column, old, new, secrets)


def _is_searched(table: str, field: Any) -> bool:
    kind = getattr(field, "base_field", field)
    left_out = {*_IDENTIFIER_COLUMNS, *_OWN_CREDENTIALS, "drawer.text"}
    return (
        isinstance(kind, models.CharField | models.TextField | models.JSONField)
        and not (field.choices or field.primary_key or _HASH_COLUMNS.search(field.name))
        and left_out.isdisjoint([field.name, f"{table}.{field.name}"])
    )


def _read_rows(rows: Any, *columns: str) -> Iterator[Any]:
    """Yield each row's primary key and these columns, reading in batches."""
    rest = rows = rows.order_by("pk").values_list("pk", *columns)
    while batch := list(rest[:BATCH]):
        yield from batch
        rest = rows.filter(pk__gt=batch[-1][0])


def _identity_has_secrets() -> bool:
    text = identity.identity_text()
    return masked(text) != text


def _name_places(leaks: list[Leak]) -> set[str]:
    """Name the affected drawers by id, for the owner to look at. If none are, name the tables."""
    keys = defaultdict(list)
    for leak in leaks:
        keys[leak.model].append(leak.pk)
    drawers = Drawer.objects.filter(pk__in=keys.pop(Drawer, []))
    revisions = Drawer.history.filter(pk__in=keys.pop(Drawer.history.model, []))
    ids = {*drawers.values_list("uid", flat=True), *revisions.values_list("uid", flat=True)}
    return ids or {str(model._meta.verbose_name_plural) for model in keys}


def _find_leaks_and_repeats() -> list[Leak]:
    """Search twice: the second pass also finds unlabelled copies of what the first pass found."""
    leaks = find_leaks()
    known = set(_find_unmistakable_secrets(leaks))
    return find_leaks(known) if known else leaks


def _mask_rows() -> None:
    leaks = _find_leaks_and_repeats()
    texts = {leak.pk: leak for leak in leaks if (leak.model, leak.column) == (Drawer, "text")}
    quotes = list(_find_quoted(leaks))
    _mask_fact_objects()
    _rehash_rule_choices(texts)
    for leak in [*quotes, *leaks]:
        if leak.model is not Entity or leak.column == "type":
            unchanged = leak.model._base_manager.filter(pk=leak.pk, **{leak.column: leak.old})
            unchanged.update(**{leak.column: leak.new})
    _mask_names(leaks)
    _rehash_mined(leaks)
    _rehash_captures(texts)
    for leak in texts.values():
        _rehash_tasks_and_proposals(leak)
    _reindex(sorted({leak.pk for leak in leaks if leak.model is Drawer}))
    _drop_originals(list(texts))


def _find_unmistakable_secrets(leaks: list[Leak]) -> Iterator[tuple[str, str]]:
    """Yield the secrets that cannot be ordinary words, and so may be masked wherever they occur."""
    for leak in leaks:
        for start, end, kind in leak.secrets:
            secret = leak.old[start:end]
            is_long = len(secret) >= 10 and secret.isascii() and not secret.isdecimal()
            # `postgres16` may be a password in one note and a program in the next.
            is_plain = re.fullmatch(r"[a-z-]+\d{0,2}", secret)
            if is_long and not is_plain and values.looks_like_password(secret):
                yield secret, kind


def _find_quoted(leaks: list[Leak]) -> Iterator[Leak]:
    """Find secrets in evidence quotes, which may hold part of a secret, or lack its label."""
    for leak in leaks:
        if (leak.model, leak.column) == (Drawer.history.model, "text"):
            cited = Drawer.history.filter(pk=leak.pk).values("id")
            for link in Evidence.objects.filter(cited__in=cited).exclude(quote=""):
                if (start := leak.old.find(link.quote)) < 0:
                    continue
                if inside := clip_secrets(leak.secrets, start, start + len(link.quote)):
                    new = replace_secrets(link.quote, inside)
                    yield Leak(Evidence, link.pk, "quote", link.quote, new, inside)


def _mask_fact_objects() -> None:
    """Point each fact whose object is a secret at a masked entity.

    The old entity stays if other facts use it: one fact's password may be another's birthday.
    """
    names = Fact.objects.values_list("pk", "subject__name", "predicate", "object__name")
    for pk, *triple in list(names):
        if (name := masked_object(*triple)) != triple[-1]:
            former = (fact := Fact.objects.get(pk=pk)).object
            fact.object = entities.WingEntities(former.wing_id, former.world, former.persona).enter(
                name
            )
            fact.save(update_fields=["object"])
            if not (former.facts_about.exists() or former.facts_naming.exists()):
                former.delete()


def _mask_names(leaks: list[Leak]) -> None:
    """Mask entities and predicates, along with the normalised keys by which they are compared."""
    for leak in leaks:
        if (leak.model, leak.column) == (Fact, "predicate"):
            Fact.objects.filter(pk=leak.pk).update(predicate_key=predicate_key(leak.new))
        elif leak.model is Entity and leak.column != "type":
            pairs = zip(leak.old, leak.new, strict=True) if leak.column == "aliases" else None
            for old, new in pairs or [(leak.old, leak.new)]:
                if old != new:
                    entities.replace_name(leak.pk, old, new)


def _rehash_mined(leaks: list[Leak]) -> None:
    """Update the hashes by which mining recognises drawers, since it will see masked text."""
    for leak in leaks:
        if (leak.model, leak.column) != (Drawer.history.model, "text"):
            continue
        id, origin, speaker = Drawer.history.values_list("id", "origin", "speaker").get(pk=leak.pk)
        for said_by in ((), (origin, speaker), (Origin.USER, speaker)):
            old, new = digest(*said_by, leak.old), digest(*said_by, leak.new)
            if Drawer.history.filter(id=id, mined_hash=old).update(mined_hash=new):
                Drawer.objects.filter(pk=id, mined_hash=old).update(mined_hash=new)


def _rehash_captures(texts: dict[int, Leak]) -> None:
    """Update the hashes by which a turn that a hook captured is paired with its copy in the log."""
    turns = Drawer.objects.filter(pk__in=texts).exclude(turn_key="")
    for source, key in set(turns.values_list("source", "turn_key")):
        parts = Drawer.objects.filter(source=source, turn_key=key).values("pk")
        first = list(Drawer.history.filter(id__in=parts, revision=1).order_by("id"))
        is_users = any(part.origin == Origin.USER for part in first)
        said = "".join(part.text for part in first)
        words = words_hash(Origin.USER if is_users else first[0].origin, said)
        Capture.objects.filter(source=source, turn_key=key).update(words=words)


def _rehash_rule_choices(texts: dict[int, Leak]) -> None:
    """Point the owner's choices at the sentences as they will read. Call this before masking."""
    chosen = Statement.objects.filter(drawer__in=texts).exclude(choice="")
    for row in chosen.select_related("drawer"):
        drawer, leak = row.drawer, texts[row.drawer_id]
        sentence = leak.old[row.start : row.end]
        old = statements.sentence_hash(drawer, sentence)
        drawer.text = leak.new
        inside = clip_secrets(leak.secrets, row.start, row.end)
        new = statements.sentence_hash(drawer, replace_secrets(sentence, inside))
        # Sentences that differed only in a secret become one, and the latest choice covers it.
        same = RuleChoice.objects.filter(drawer__wing=row.wing_id, sentence_hash__in=[old, new])
        same.exclude(pk__in=same.order_by("-pk").values("pk")[:1]).delete()
        same.update(sentence_hash=new)


def _rehash_tasks_and_proposals(leak: Leak) -> None:
    """Update the hashes by which reminders and proposals would think that their drawer changed."""
    for side in ("first", "second"):
        current = Proposal.objects.filter(**{side: leak.pk, f"{side}_hash": MD5(Value(leak.old))})
        current.update(**{f"{side}_hash": MD5(Value(leak.new))})
    world = Drawer.objects.values_list("world", flat=True).get(pk=leak.pk)
    tasks = Task.objects.filter(drawer=leak.pk, drawer_gist=MD5(Value(world + leak.old)))
    tasks.update(drawer_gist=MD5(Value(world + leak.new)))


def _reindex(drawer_ids: list[int]) -> None:
    for start in range(0, len(drawer_ids), BATCH):
        batch = drawer_ids[start : start + BATCH]
        drawers = list(Drawer.objects.filter(pk__in=batch).select_related("source"))
        postings.replace(drawers)
        vectors.renew(drawers)
        # Families get new titles, since a word of a title may be a piece of a secret.
        Family.objects.filter(memberships__drawer__in=batch).update(words=[], titled_size=0)


def _drop_originals(drawer_ids: list[int]) -> None:
    """Delete originals that hold secrets. A file that a job has yet to read is left to that job."""
    sources = Source.objects.filter(drawers__in=drawer_ids).exclude(original="").distinct()
    for source in sources.exclude(jobs__in=Job.objects.open()):
        originals.drop_if_secret(source)
