"""Backups, exports and databases of every earlier release still open."""

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from memories.db import tombstones
from memories.errors import Unavailable
from memories.models import Drawer, Source
from palace.backups import archive
from palace.backups.backup import list_backups
from palace.backups.restore import restore
from palace.backups.upgrade import migrate
from palace.database import readiness
from palace.doctor.checks import run_checks
from palace.export import format
from palace.export.load import import_export
from tests.support import CHECKOUT
from tests.support.furnished import AWKWARD, GUIDE, empty_the_palace
from tests.support.helpers import add, call, embed, found, saying

pytestmark = pytest.mark.usefixtures("own_folders")

FORMATS = CHECKOUT / "tests" / "formats"
DRAWERS = 21


def assert_is_the_furnished_palace():
    assert Drawer.objects.count() == DRAWERS
    assert found("pears ripen")[0] == "The pears ripen in September."
    assert [each.text for each in saying("ripen").history.all()][-1] == "The pears ripen in August."
    assert saying("Book pickers").status == "needs_review"
    assert saying("Tabs").text == AWKWARD
    assert call("list_facts", entity="Ana", as_of="2021")["results"]
    assert Source.objects.get(kind="document").original.read() == GUIDE
    embed()  # its vectors are of a model that this machine need not have
    assert [result.check for result in run_checks() if not result.is_sound] == []


@pytest.mark.parametrize("format", range(1, archive.FORMAT + 1))
def test_a_backup_of_each_format_is_restored(db, real_model, format):
    with archive.open_verified(FORMATS / f"backup-{format}.zip") as backup:
        restore(backup)
    assert_is_the_furnished_palace()


@pytest.mark.parametrize("format", range(1, format.FORMAT + 1))
def test_an_export_of_each_format_is_imported(db, format):
    with (FORMATS / f"export-{format}.jsonl").open("rb") as file:
        import_export(file)
    assert_is_the_furnished_palace()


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
