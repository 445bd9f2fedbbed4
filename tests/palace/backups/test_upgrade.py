"""Upgrading what Palace 0.1.0 left behind. `benchmarks.upgrade` runs that release itself."""

import ast
import json
import os
import tarfile
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection

from benchmarks.support.driver import COMMAND, workspace
from benchmarks.upgrade import checks, kills, saved
from benchmarks.upgrade.computer import Computer
from memories import jobs
from memories.errors import Conflict
from memories.indexing import rebuild
from memories.models import Job, Statement
from palace.backups.upgrade import migrate
from palace.database.embedded import EmbeddedDatabase
from palace.database.readiness import OWN_APPS, pending_migrations
from palace.local.config import Config
from palace.local.home import Home
from palace.local.hook import payloads, spool
from palace.local.server import ServerRecord, hold_server_lock, publish_record
from tests.support import CHECKOUT
from tests.support.helpers import converse
from tests.support.running import copy_empty_database

HOME = CHECKOUT / "tests/formats/home-0.1.0.tar.xz"


@pytest.mark.parametrize(
    "steps",
    [
        pytest.param(["a late migration", "storing the spool"], id="twice"),
        pytest.param(list(kills.STEPS), id="at every step", marks=pytest.mark.slow),
    ],
)
def test_a_released_home_is_whole_after_an_upgrade_that_was_killed(real_model, steps):
    with workspace() as folder, Computer(folder, COMMAND) as computer:
        copy_empty_database(computer.home.path)
        EmbeddedDatabase(computer.home).ensure_running()
        before = saved.load(computer, HOME)
        assert len(before.rows["memories_drawer"]) > 40
        assert len(computer.spooled()) == 3

        for number, step in enumerate(steps):
            kills.kill_during(computer, step, with_database=not number % 2)

        assert checks.check_everything(computer, before) == []


def test_the_comparison_notices_a_changed_and_a_lost_row():
    old = {"drawer": [{"id": 1, "text": "Pears."}, {"id": 2, "text": "Plums."}]}
    grown = {"drawer": [{"id": 3}, *({**row, "new": 0} for row in old["drawer"])], "new": []}
    assert not list(checks.differences(old, grown, ""))
    for rows in ([{"id": 1, "text": "Pears!"}, old["drawer"][1]], old["drawer"][:1], []):
        assert list(checks.differences(old, {"drawer": rows}, ""))


def upgrade():
    connection.check_constraints()  # or the tables cannot be altered
    call_command("migrate", "palace", "0004", verbosity=0)
    migrate()


def test_jobs_start_afresh_unless_they_failed_for_a_cause_of_their_own(db, own_folders):
    crash, refusal = "ModuleNotFoundError. See the server's log.", "The model's reply was empty."
    for fields in (
        {"kind": "mine", "done": 7},
        {"kind": "sync", "done": 7, "state": "running", "attempts": 5},
        {"kind": "reindex", "done": 7, "state": "failed", "attempts": 5, "message": crash},
        {"kind": "narrate", "state": "failed", "attempts": 1, "message": refusal},
    ):
        Job.objects.create(**fields)

    upgrade()

    assert list(Job.objects.order_by("pk").values_list("state", "done", "attempts")) == [
        ("pending", 0, 0),
        ("running", 0, 0),
        ("pending", 7, 0),
        ("failed", 0, 1),
    ]


def test_the_newest_rules_are_found_before_the_upgrade_returns(db, own_folders, monkeypatch):
    monkeypatch.setattr(jobs, "SLICE_SECONDS", 0)  # as in a palace too large for one slice
    monkeypatch.setattr(rebuild, "BATCH", 1)
    converse("Ana: Never use tabs for indentation.", "Ana: Always use pnpm, never npm.")
    Statement.objects.all().delete()
    Job.objects.create(kind="find_statements")

    upgrade()

    assert [each.drawer.text for each in Statement.objects.all()] == ["Always use pnpm, never npm."]
    assert Job.objects.open().filter(kind="find_statements").exists()


def test_events_that_the_older_server_refused_are_tried_again(db, own_folders, settings):
    home = Home(settings.PALACE_HOME)
    spool.add_event(home, {"id": "1", "folder": "/"}, mask=False)
    (file,) = spool.list_waiting(home)
    file.rename(file.with_suffix(".refused"))
    try:
        upgrade()
        assert spool.list_waiting(home) == [file]
    finally:
        spool.discard(file)


def test_only_a_server_that_is_serving_stands_in_the_way_of_an_upgrade(db, own_folders, settings):
    """Both have this version's number, as an upgrade from git may keep it."""
    home = Home(settings.PALACE_HOME).create()
    with hold_server_lock(home):
        publish_record(home, ServerRecord(os.getppid(), "", {}))
        with pytest.raises(Conflict, match="older Palace"):
            upgrade()
        publish_record(home, ServerRecord(os.getppid(), "", {}, is_starting=True))
        migrate()
    assert not pending_migrations()


def test_a_usual_event_has_only_fields_that_a_released_server_takes(tmp_path):
    """A server in the foreground runs on after an upgrade, until its owner stops it."""
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(tmp_path)}
    event = payloads.build_event(payload, {}, Config(Home(tmp_path)), print)
    with tarfile.open(HOME) as home:
        released = json.load(home.extractfile(next(x for x in home if "/spool/" in x.name)))
    assert event.keys() - released.keys() <= {"recall", "wake"}  # which its plugin sent


@pytest.mark.parametrize("app", OWN_APPS)
def test_a_migration_imports_no_code_that_may_change(app):
    """Django itself writes the names of these modules, which hold defaults of fields."""
    defaults = {"memories.changes", "contacts.models.policies"}
    for file in Path(CHECKOUT, app, "migrations").glob("0*.py"):
        nodes = list(ast.walk(ast.parse(file.read_text())))
        modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
        modules |= {x.name for node in nodes if isinstance(node, ast.Import) for x in node.names}
        assert {name for name in modules if name.partition(".")[0] in OWN_APPS} <= defaults, file
