"""Backups, exports and databases of every earlier release still open."""

import io
import json

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from contacts.models import Task
from memories.db import tombstones
from memories.errors import Unavailable
from memories.models import Source
from palace import __version__
from palace.backups import archive
from palace.backups.backup import list_backups
from palace.backups.restore import restore
from palace.backups.upgrade import migrate
from palace.database import readiness, tables
from palace.doctor.checks import run_checks
from palace.export.load import import_export
from palace.export.write import records
from tests.formats import make
from tests.support import CHECKOUT
from tests.support.furnished import AWKWARD, GUIDE, as_export, empty_the_palace
from tests.support.helpers import add, call, embed, found, saying

pytestmark = pytest.mark.usefixtures("own_folders")

FORMATS = CHECKOUT / "tests" / "formats"
# The files that are named for format 1 are those of Palace 0.1.0.
RELEASES = sorted(file.stem.removeprefix("backup-") for file in FORMATS.glob("backup-*.zip"))
# A restore pauses policies, and migrations rebuild the record of work and Django's own tables.
NOT_COMPARED = ("contacts_policy", "memories_job", "memories_pending", "auth_", "django_")


def assert_is_the_furnished_palace(release):
    assert found("pears ripen")[0] == "The pears ripen in September."
    assert [each.text for each in saying("ripen").history.all()][-1] == "The pears ripen in August."
    assert saying("Book pickers").status == "needs_review"
    assert saying("Tabs").text == AWKWARD
    assert call("list_facts", entity="Ana", as_of="2021")["results"]
    assert Source.objects.get(kind="document").original.read() == GUIDE
    if release != "1":
        assert_has_the_additions()
    embed()  # its vectors are of a model that this machine need not have
    assert [result.check for result in run_checks() if not result.is_sound] == []


def assert_has_the_additions():
    """Those that `make.py` has stored since Palace 0.2.0."""
    rules = {each["text"] for each in call("list_rules", wing="shop")["results"]}
    assert make.EVERYWHERE in rules
    dropped = call("list_rules", wing="orchard", dropped=True)["results"]
    assert [each["text"] for each in dropped] == [make.DROPPED]
    assert saying(make.COMMIT).locator["files"] == ["cart.py"]
    assert call("get_item", **make.ITEM)["item"]["value"] == make.VALUE
    assert call("search_memory", query="greengages", **make.USER)["results"]
    assert Task.objects.get(text=make.AT_NIGHT).in_quiet_hours


def test_this_version_has_its_files():
    assert __version__ in RELEASES, "Run `pytest -n0 tests/formats/make.py`."


@pytest.mark.parametrize("release", RELEASES)
def test_a_backup_of_each_release_is_restored(db, real_model, release):
    with archive.open_verified(FORMATS / f"backup-{release}.zip") as backup:
        restore(backup)
        for table, listed in backup.manifest["tables"].items():
            if not table.startswith(NOT_COMPARED):
                saved = b"".join(backup.blocks(archive.table_member(table))).splitlines()
                restored = b"".join(tables.copy_out(table, listed["columns"])).splitlines()
                assert set(saved) <= set(restored), table
    assert_is_the_furnished_palace(release)
    if release != "1":
        assert call("list_channels")["results"]


@pytest.mark.parametrize("release", RELEASES)
def test_an_export_of_each_release_is_imported(db, release):
    content = (FORMATS / f"export-{release}.jsonl").read_bytes()
    import_export(io.BytesIO(content))
    _, *saved, _ = map(json.loads, content.splitlines())
    again = [json.loads(line) for line in as_export(records()).splitlines()]
    assert [each for each in saved if not any(each.items() <= x.items() for x in again)] == []
    assert_is_the_furnished_palace(release)


def forget_a_migration():
    connection.check_constraints()  # or the tables cannot be altered
    call_command("migrate", "palace", "0001", verbosity=0)


def test_an_upgrade_is_backed_up_first_and_that_backup_is_migrated_when_restored(db):
    add("The pears ripen.")
    forget_a_migration()
    migrate()
    migrate()

    (before,) = list_backups()
    empty_the_palace()
    with archive.open_verified(before.path) as backup:
        assert "palace.0002_sweep_schedule" not in backup.manifest["migrations"]
        restore(backup)
    assert readiness.is_current(readiness.applied_migrations())
    assert found("pears") == ["The pears ripen."]


def test_an_upgrade_does_not_start_if_its_backup_fails(db, settings, tmp_path):
    settings.PALACE_BACKUP_FOLDER = tmp_path / "unplugged" / "backups"
    forget_a_migration()
    with pytest.raises(Unavailable, match="PALACE_BACKUP_BEFORE_UPGRADE"):
        migrate()
    assert readiness.pending_migrations()

    settings.PALACE_BACKUP_BEFORE_UPGRADE = False
    migrate()
    assert not readiness.pending_migrations()


def test_newer_data_is_refused(db):
    MigrationRecorder(connection).record_applied("memories", "9999_later")
    with pytest.raises(Unavailable, match=r"newer Palace.*9999_later"):
        migrate()


def test_words_that_any_release_erased_stay_erased():
    marks = {"17b7c4a1e01605fd91516e168a14f04e", "9f98a4fa70f8a183edf5ef8739f6b3ec"}
    text = "The pears ripen\nin September. 梨在九月成熟。Bring a ladder."
    assert tombstones.drop_erased_text(text, marks) == "Bring a ladder."
