"""Taking a backup and restoring it, including damaged archives and palaces that are not empty."""

import hashlib
import json
import os
import shutil
import stat
import zipfile
from datetime import timedelta

import pytest
import time_machine
from django.conf import settings
from django.contrib.auth import get_user_model
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from contacts.models import Delivery, Policy, Task
from memories.errors import Conflict, PalaceError, Unavailable
from memories.exclusions import Exclusions
from memories.models import Drawer, Source
from palace import tasks
from palace.backups import archive, schedule
from palace.backups.backup import (
    MANUAL,
    SCHEDULED,
    list_backups,
    write_backup,
    write_backup_to_folder,
)
from palace.backups.contents import what_is_stored
from palace.backups.restore import restore
from palace.context.identity import identity_file
from tests.support.furnished import GUIDE, answers, empty_the_palace, own_models, rows_by_table
from tests.support.helpers import HOST, add, call, work

pytestmark = pytest.mark.usefixtures("own_folders")

DRAWERS = "tables/memories_drawer.tsv"


@pytest.fixture
def backup(furnished, tmp_path):
    write_backup(path := tmp_path / "palace.zip")
    return path


@pytest.fixture
def small_backup(db, tmp_path):
    add("The pears ripen in September.")
    write_backup(path := tmp_path / "small.zip")
    empty_the_palace()
    return path


def restore_from(path):
    with archive.open_verified(path) as backup:
        restore(backup)


def rewritten(path, change, *, listed=False):
    """Change a backup's members or manifest. With `listed`, update the checksums to match."""
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    manifest = json.loads(members.pop(archive.MANIFEST))
    change(members, manifest)
    if listed:
        manifest["members"] = {
            name: {"sha256": hashlib.sha256(data).hexdigest(), "bytes": len(data)}
            for name, data in members.items()
        }
    with zipfile.ZipFile(path, "w") as new:
        for name, data in {**members, archive.MANIFEST: json.dumps(manifest)}.items():
            new.writestr(name, data)
    return path


def test_a_round_trip_gives_the_same_rows_revisions_and_answers(furnished, tmp_path):
    assert [model for model in own_models() if not model.objects.exists()] == []
    Exclusions(settings.PALACE_HOME).add_session("private")
    (log := tmp_path / "private.jsonl").write_text('{"uuid":"1"}')
    Exclusions(settings.PALACE_HOME).add_turns("private", str(log))
    highest = (last := add("Erased before the backup.", "orchard")).pk
    call("erase_drawer", id=last.uid)
    rows, before = rows_by_table(), answers()
    write_backup(path := tmp_path / "palace.zip")
    empty_the_palace()
    next((settings.PALACE_HOME / "excluded-sessions").iterdir()).unlink()
    shutil.rmtree(settings.PALACE_HOME / "excluded-turns")

    restore_from(path)

    assert Policy.objects.update(paused=False) == 1
    after = rows_by_table()
    assert "restore_backup" in (set(after.pop(t := "memories_auditentry")) - set(rows.pop(t))).pop()
    assert {table for table in rows if rows[table] != after[table]} == {"memories_job"}
    assert answers() == before
    assert all(before.values())
    assert Source.objects.get(kind="document").original.read() == GUIDE
    assert identity_file().read_text() == "You are Wren.\n"
    assert Exclusions(settings.PALACE_HOME).has_session("private")
    assert len(Exclusions(settings.PALACE_HOME).turn_hashes()) == 1
    assert add("New").pk > highest
    with connection.cursor() as cursor:
        indexes = connection.introspection.get_constraints(cursor, "memories_embedding")
    assert any("hnsw" in name for name in indexes)


def test_a_large_table_gets_its_indexes_and_foreign_keys_back(small_backup, monkeypatch):
    def constraints():
        with connection.cursor() as cursor:
            return connection.introspection.get_constraints(cursor, "memories_drawer")

    before = constraints()
    monkeypatch.setattr("palace.backups.restore.MANY_ROWS", 1)
    restore_from(small_backup)
    assert constraints() == before


def test_a_backup_is_private_has_no_keys_and_overwrites_nothing(db, tmp_path, monkeypatch):
    monkeypatch.setenv("ORCHARD_KEY", "sk-orchard")
    call(
        "set_model_role",
        role="asr",
        endpoint="http://[::1]:9",
        model="m",
        key_variable="ORCHARD_KEY",
    )
    write_backup(path := tmp_path / "palace.zip")

    with zipfile.ZipFile(path) as whole:
        everything = b"".join(map(whole.read, whole.namelist()))
    assert b"ORCHARD_KEY" in everything
    assert b"sk-orchard" not in everything
    assert settings.SECRET_KEY.encode() not in everything
    assert stat.S_IMODE(path.stat().st_mode) == 0o600

    (tmp_path / "link").symlink_to(tmp_path / "nowhere")
    first = path.read_bytes()
    for taken in (path, tmp_path / "link", tmp_path):
        with pytest.raises(Conflict, match="nothing is overwritten"):
            write_backup(taken)
    with pytest.raises(Unavailable, match="No such file"):
        write_backup(tmp_path / "absent" / "palace.zip")
    assert path.read_bytes() == first
    assert sorted(os.listdir(tmp_path)) == ["link", "palace.zip"]


def test_a_lost_original_does_not_stop_a_backup(furnished, tmp_path):
    os.remove(Source.objects.get(kind="document").original.path)
    taken = write_backup(tmp_path / "palace.zip")
    assert (taken.drawers, taken.originals) == (Drawer.objects.count(), 0)
    assert "is left out" in taken.warnings[0]


@pytest.mark.parametrize(
    ("change", "listed", "cause"),
    [
        (
            lambda m, _: m.update({DRAWERS: m[DRAWERS].upper()}),
            False,
            "does not match its checksum",
        ),
        (lambda m, _: m.update({DRAWERS: b""}), False, "listed size"),
        (lambda m, _: m.pop(DRAWERS), False, "is missing"),
        (lambda m, _: m.pop(DRAWERS), True, "is missing"),
        (lambda m, _: m.update({"home/identity.txt": b"x"}), False, "not in its manifest"),
        (lambda m, _: m.update({"home/../../x": b"x"}), True, "not a path"),
        (lambda m, _: m.update({"originals/../x": b"x"}), True, "not a path"),
        (lambda m, _: m.update({"/tmp/x": b"x"}), True, "not a path"),
        (lambda m, _: m.update({"home/settings.env": b"x"}), True, "not a path"),
        (lambda m, _: m.update({DRAWERS: b"nonsense\n"}), True, "is damaged"),
        (lambda m, _: m.update({DRAWERS: b""}), True, "number of rows"),
        (lambda _, m: m["tables"].pop("diary_entry"), True, "disagree about diary_entry"),
        (lambda _, m: m.update(tables=3), False, "no valid `tables`"),
        (lambda _, m: m.update(format=2), False, "Upgrade Palace"),
        (lambda _, m: m["migrations"].append("memories.9999_later"), False, "newer Palace"),
        (lambda _, m: m.update(database_bytes=1 << 60), False, "too full"),
    ],
)
def test_a_bad_archive_is_refused_and_leaves_nothing(small_backup, change, listed, cause):
    with pytest.raises(PalaceError, match=cause):
        restore_from(rewritten(small_backup, change, listed=listed))
    assert not what_is_stored()
    assert not (settings.PALACE_HOME / "restoring").exists()


def test_a_file_that_is_not_a_whole_backup_is_refused_with_the_cause(small_backup):
    whole = small_backup.read_bytes()
    with zipfile.ZipFile(small_backup) as opened:
        start = opened.getinfo(DRAWERS).header_offset + 90
    link = zipfile.ZipInfo("home/identity.txt")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with zipfile.ZipFile(small_backup, "a") as opened:
        opened.writestr(link, "elsewhere")
    for data, cause in [
        (small_backup.read_bytes(), "is a link"),
        (whole[:start] + b"????" + whole[start + 4 :], "is damaged: tables/memories_drawer"),
        *((whole[:length], "cut short") for length in (0, 1, len(whole) // 2, len(whole) - 1)),
        (b'{"type": "export", "format": 1}', "palace import palace"),
        (b"Dear diary", "not a Palace backup"),
    ]:
        small_backup.write_bytes(data)
        with pytest.raises(PalaceError, match=cause):
            restore_from(small_backup)


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda: add("Mine"), "it has memories"),
        (lambda: call("create_token", name="mine", role="agent"), "it has tokens"),
        (lambda: connection.cursor().execute("CREATE TABLE shop_order ()"), "shop_order"),
    ],
)
def test_only_an_empty_palace_is_restored_into(small_backup, use, cause):
    use()
    before = rows_by_table()
    with pytest.raises(Conflict, match=cause):
        restore_from(small_backup)
    assert rows_by_table() == before


def test_a_failure_at_the_end_of_a_restore_undoes_all_of_it(backup, monkeypatch):
    def fail(path):
        raise OSError(28, "No space left on device")

    empty_the_palace()
    identity_file().write_text("Mine")
    with pytest.raises(Conflict, match="its own"):
        restore_from(backup)
    identity_file().unlink()

    monkeypatch.setattr("palace.backups.restore.create_atomically", fail)
    with pytest.raises(Unavailable, match=r"No space left on device\. None of it was kept"):
        restore_from(backup)
    assert not what_is_stored()
    assert not [path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()]


def test_sending_waits_for_the_owner_and_what_was_in_flight_is_uncertain(console, tmp_path):
    terms = {"quiet_start": "00:00", "quiet_end": "00:00", "min_interval_minutes": 0}
    call("create_contact_policy", name="phone", enabled=True, max_per_day=9, **terms)
    for text in ("In flight", "Retrying", "Due"):
        plan = {"reason": "Asked", "due_at": "2026-03-09", "confirmed": True}
        task = call("create_contact_task", wing="w", text=text, **plan)
    _, retrying = call("claim_deliveries", HOST, policy="phone", limit=2)["results"]
    call("acknowledge_delivery", HOST, id=retrying["id"], outcome="not_sent")
    write_backup(path := tmp_path / "palace.zip")
    empty_the_palace()

    restore_from(path)

    assert {each.state for each in Delivery.objects.all()} == {"uncertain"}
    assert Task.objects.filter(state="uncertain").count() == 2
    assert call("claim_deliveries", HOST, policy="phone")["results"] == []
    assert call("get_contact_task", id=task["id"])["outlook"]["hold"] == "paused"
    with pytest.raises(PalaceError, match="owner"):
        call("resume_sending", HOST)

    console.force_login(get_user_model().objects.get())
    assert "Resume sending" in console.get(reverse("console:maintenance")).text
    assert "Resume sending" not in console.post(reverse("console:resume_sending"), follow=True).text
    claimed = call("claim_deliveries", HOST, policy="phone")["results"]
    assert [each["text"] for each in claimed] == ["Due"]


def test_scheduled_backups_come_in_time_and_only_their_own_kind_is_pruned(db, settings):
    settings.PALACE_BACKUP_HOURS, settings.PALACE_BACKUP_KEEP = 24, 2
    tasks.sweep()
    assert not work(schedule.BACKUP_JOB), "an empty palace has nothing to back up"

    add("Pears")
    manual, _ = write_backup_to_folder(MANUAL)
    (stranger := manual.with_name("palace-old.zip")).touch()
    start, counts = timezone.now(), []
    for hours in (0, 23, 25, 50):
        with time_machine.travel(start + timedelta(hours=hours)):
            tasks.sweep()
            counts.append(len(work(schedule.BACKUP_JOB)))
    assert counts == [1, 1, 2, 3]
    ages = [each.taken_at - start for each in list_backups(SCHEDULED)]
    assert [round(age / timedelta(hours=1)) for age in ages] == [50, 25]
    assert manual.exists()
    assert stranger.exists()


def test_the_console_takes_a_backup_and_hands_it_over(console, client_as):
    add("Pears")
    console.post(reverse("console:back_up"))
    assert [job.state for job in work(schedule.BACKUP_JOB)] == ["done"]

    (made,) = list_backups()
    link = reverse("console:backup", args=[made.path.name])
    assert link in console.get(reverse("console:maintenance")).text
    assert b"".join(console.get(link).streaming_content) == made.path.read_bytes()
    assert console.get(reverse("console:backup", args=[".."])).status_code == 404
    assert client_as("host").get(link).status_code == 302
