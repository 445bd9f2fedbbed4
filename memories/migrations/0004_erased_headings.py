"""Earlier erasures left a passage's heading in the locators and search terms of those below it.

The hashes, sentences and terms here are those of Palace 0.1.0, which wrote the rows.
"""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Iterator
from itertools import pairwise
from pathlib import PurePath
from typing import Any

import Stemmer
from django.db import migrations, models

BATCH = 500
UNSPACED = (
    "\u0e01-\u0e4e\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
    "\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003134f"
)
SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[。！？]|$)")
NEEDLESS_SPACE = re.compile(rf"(?<=[{UNSPACED}，、；：]) | (?=[{UNSPACED}])")
WORD = rf"(?:[^\W{UNSPACED}]|[\u0300-\u036f\u0900-\u0963])+"
TOKEN = re.compile(rf"([{UNSPACED}]+)|({WORD}(?:(?:::|[-./'])(?:{WORD}))*)")
HUMP = re.compile(r"_+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def remove_erased_headings(apps: Any, schema_editor: Any) -> None:
    tombstones = apps.get_model("memories", "Tombstone").objects
    if not (marked := set(tombstones.values_list("source", flat=True))):
        return
    has_removed = False
    for source in apps.get_model("memories", "Source").objects.only("key").iterator():
        if (key := _digest(source.key)) in marked:
            known = set(tombstones.filter(source=key).values_list("mark", flat=True))
            marks = _remove_from(apps, source, known)
            rows = [tombstones.model(mark=mark, source=key) for mark in marks]
            tombstones.bulk_create(rows, ignore_conflicts=True)
            has_removed |= bool(marks)
    if has_removed:  # by this entry, the backup from before this upgrade expires
        entries = apps.get_model("memories", "AuditEntry").objects
        entries.create(actor="upgrade", role="owner", action="erase_headings")


def _remove_from(apps: Any, source: Any, known: Collection[str]) -> set[str]:
    """Returns the marks that keep those headings out."""
    tables = {
        name: list(
            apps.get_model("memories", name).objects.filter(
                source=source.pk, locator__has_key="headings"
            )
        )
        for name in ("Drawer", "HistoricalDrawer", "Medium")
    }
    headings = {
        each for rows in tables.values() for row in rows for each in row.locator["headings"]
    }
    marks = {_heading_mark(each) for each in headings if _was_erased(each, known)}
    postings = apps.get_model("memories", "Posting").objects
    for name, rows in tables.items() if marks else ():
        for row in rows:
            before = row.locator["headings"]
            row.locator["headings"] = [each for each in before if _heading_mark(each) not in marks]
            if name == "Drawer" and before != row.locator["headings"]:
                file = "/".join(PurePath(source.key).parts[-2:])
                kept = _terms_of(" ".join([row.text, file, *row.locator["headings"]]))
                lost = set(_terms_of(" ".join(before))).difference(kept)
                postings.filter(drawer=row.pk, term__in=lost).delete()
        apps.get_model("memories", name).objects.bulk_update(rows, ["locator"], BATCH)
    return marks


def _was_erased(heading: str, known: Collection[str]) -> bool:
    """Its line has the tombstones of a sentence, at whichever level it stood."""
    lines = (_sentences_of(f"{'#' * level} {heading}") for level in range(7))
    return any(line and all(_digest("sentence", each) in known for each in line) for line in lines)


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:32]


def _heading_mark(heading: str) -> str:
    return _digest("heading", " ".join(heading.split()).strip("#*_ ")[:150])


def _sentences_of(line: str) -> set[str]:
    long_enough = (each for each in SENTENCE.findall(line) if sum(map(str.isalnum, each)) >= 4)
    return {NEEDLESS_SPACE.sub("", " ".join(each.split())) for each in long_enough}


def _terms_of(text: str) -> Iterator[str]:
    """Stop words are among these, which does no harm, as they have no postings."""
    stem = Stemmer.Stemmer("english", 0).stemWord
    for unspaced, spaced in TOKEN.findall(unicodedata.normalize("NFKC", text).replace("’", "'")):
        yield from (*unspaced, *map("".join, pairwise(unspaced)))
        token = re.sub(r"(?i)'(?:s|m|d|ll|re|ve)$", "", spaced)
        segments = re.split(r"::|[-./]", token)
        forms = [_fold(token), _fold(token.rpartition("/")[2])] if segments[1:] else []
        for segment in segments:
            forms.append(_fold(segment) if "_" in segment else stem(_fold(segment)))
            forms += [stem(_fold(word)) for word in HUMP.split(segment)]
        yield from (form[:100] for form in forms)


def _fold(word: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word.casefold()))


class Migration(migrations.Migration):
    dependencies = [("memories", "0003_job_waits")]

    operations = [
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(
                condition=models.Q(
                    ("action__startswith", "erase_"), ("action", "fix_secrets"), _connector="OR"
                ),
                fields=["at"],
                name="audit_of_erasures",
            ),
        ),
        migrations.RunPython(remove_erased_headings, migrations.RunPython.noop),
    ]
