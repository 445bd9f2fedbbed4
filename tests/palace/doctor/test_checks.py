"""`palace doctor` finds each kind of damage, and fixes only what can be rebuilt."""

from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from memories.callers import COMMAND_LINE
from memories.drawers.store import write_revisions
from memories.indexing import vectors
from memories.models import Job, Posting, Source, VectorSpace
from palace.backups import backup
from palace.doctor.checks import CHECKS, run_checks
from palace.doctor.hooks import check_hooks
from palace.hosts.install import hosts, plans, service
from palace.local.home import Home
from palace.local.hosts import CLAUDE_CODE, CODEX
from tests.support.furnished import GUIDE, rows_by_table
from tests.support.helpers import add, call, embed, found, fresh, infer, saying, upload, write

pytestmark = pytest.mark.usefixtures("own_folders")


@pytest.fixture
def sound(db, tmp_path):
    infer("Pick in October.", add("The pears ripen in September."))
    upload(write(tmp_path, {"pruning.md": GUIDE}) / "pruning.md")
    embed()


def faults(fix=None):
    return {
        result.check: [each for each in result.findings if each.is_fault]
        for result in run_checks(fix)
        if not result.is_sound
    }


def sql(statement):
    def run():
        connection.check_constraints()
        connection.cursor().execute(statement)

    return run


def original():
    return Path(Source.objects.get().original.path)


def install_hooks(change):
    for edit in plans.plan_codex(hosts.Connection()):
        edit.apply()
    file = CODEX.user_hooks_file()
    file.write_text(change(file.read_text()))


def install_service():
    own = service.for_this_system(Home.current())
    write(own.file.parent, {own.file.name: own.text("/gone/palace")})


def drop_a_columns_index():
    present = connection.introspection.get_constraints(connection.cursor(), "memories_posting")
    (name,) = (
        name
        for name in present
        if name.startswith("memories_posting_drawer_id") and present[name]["index"]
    )
    sql(f"DROP INDEX {name}")()


def lose_a_triple():
    call("add_fact", wing="notes", subject="Ana", predicate="grows", object="pears")
    sql("DELETE FROM knowledge_fact")()


def index_a_foreign_word():
    drawer = saying("ripen")
    Posting.objects.create(term="ulcer", weight=1, drawer=drawer, wing_id=drawer.wing_id)


def fail_a_job():
    Job.objects.create(kind="read", state="failed", message="No.", finished_at=timezone.now())


def need_a_key():
    call("set_model_role", role="asr", endpoint="http://[::1]:9", model="m", key_variable="NO_KEY")


PEARS = "(SELECT min(id) FROM memories_drawer)"
REBUILT = [
    (sql(f"DELETE FROM memories_posting WHERE drawer_id = {PEARS}"), "word index is wrong"),
    (sql("DELETE FROM memories_posting WHERE term = 'ripen'"), "word index is wrong"),
    (index_a_foreign_word, "word index is wrong"),
    (sql("UPDATE memories_posting SET wing_id = 0"), "word index is wrong"),
    (
        sql(
            "INSERT INTO memories_posting (term, wing_id, weight, drawer_id) VALUES ('x', 1, 1, 0)"
        ),
        "that are gone",
    ),
    (sql(f"DELETE FROM memories_embedding WHERE drawer_id = {PEARS}"), "Vectors are missing"),
    (sql("UPDATE memories_embedding SET text_hash = 'old'"), "Vectors are missing or outdated"),
    (lambda: vectors.drop_index(VectorSpace.objects.get()), "embedding_hnsw"),
    (sql("DROP INDEX posting_in_any_wing"), "posting_in_any_wing"),
    (sql("DROP INDEX turn_is_stored_once"), "turn_is_stored_once"),
    (drop_a_columns_index, "memories_po_drawer"),
    (
        sql("UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'drawer_by_time'::regclass"),
        "drawer_by_time",
    ),
]
BEYOND_REPAIR = [
    (lambda: original().unlink(), "originals", "missing: pruning.md"),
    (lambda: original().write_bytes(GUIDE.upper()), "originals", "checksums: pruning.md"),
    (sql("UPDATE memories_evidence SET revision = 9"), "evidence", "revision that is not there"),
    (sql("UPDATE memories_historicaldrawer SET text = 'x'"), "evidence", "latest revision"),
    (sql("UPDATE memories_drawer SET origin = 'tool'"), "evidence", "latest revision"),
    (lose_a_triple, "evidence", "a fact's triple"),
    (sql("DROP TABLE diary_entry"), "migrations", "diary_entry"),
    (sql("ALTER TABLE memories_job DROP lease"), "migrations", "memories_job.lease"),
    (
        sql("INSERT INTO django_migrations (app, name, applied) VALUES ('diary', '0099', now())"),
        "migrations",
        "newer Palace",
    ),
    (need_a_key, "model", "NO_KEY"),
    (fail_a_job, "workers", "Jobs have failed: read"),
    (
        lambda: install_hooks(lambda text: text.replace("bin/palace", "gone/palace")),
        "hooks",
        "not there",
    ),
    (lambda: install_hooks(lambda text: text.replace('"Stop"', '"Other"')), "hooks", "for Stop"),
    (install_service, "hooks", "/gone/palace"),
]


def test_a_furnished_palace_is_sound_and_is_not_changed(furnished):
    install_hooks(str)
    before = rows_by_table()
    results = list(run_checks(COMMAND_LINE))
    assert [each.check for each in results if each.is_sound] == list(CHECKS)
    assert all(finding.remedy for each in results for finding in each.findings)
    assert not next(each for each in results if each.check == "hooks").findings
    assert rows_by_table() == before


def test_hooks_that_lack_only_the_one_for_failed_commands_are_no_fault(db):
    for edit in plans.plan_claude_code(hosts.Connection()):
        edit.apply()
    file = CLAUDE_CODE.user_hooks_file()
    file.write_text(file.read_text().replace("PostToolUseFailure", "Other"))
    (finding,) = check_hooks()
    assert "no hook for PostToolUseFailure" in finding.problem
    assert not finding.is_fault


def test_a_word_index_that_waits_to_be_rebuilt_is_no_fault(sound):
    index_a_foreign_word()
    call("reindex")
    assert faults() == {}


@pytest.mark.parametrize(("harm", "problem"), REBUILT)
def test_a_broken_index_is_found_and_rebuilt(sound, harm, problem):
    drawers = rows_by_table()["memories_drawer"]
    harm()

    (found_once,) = (broken := faults()).pop("indexes")
    assert not broken
    assert problem in found_once.problem
    assert "--fix" in found_once.remedy

    assert faults(COMMAND_LINE) == {}
    embed()
    assert found("ripen", vector_weight=0) == ["The pears ripen in September."]
    assert found("When is the fruit ready?", word_weight=0)
    assert rows_by_table()["memories_drawer"] == drawers


@pytest.mark.parametrize(("harm", "check", "problem"), BEYOND_REPAIR)
def test_other_harm_is_found_and_no_fix_hides_it(sound, harm, check, problem):
    harm()
    broken = faults(COMMAND_LINE)
    assert list(broken) == [check]
    assert problem in broken[check][0].problem


def test_a_drawer_on_changed_evidence_is_marked_for_review(sound):
    write_revisions([saying("ripen").pk], "Without what follows from it", status="retracted")
    assert saying("October").uid in faults()["evidence"][0].problem
    assert faults(COMMAND_LINE) == {}
    assert fresh(saying("October")).status == "needs_review"


def test_the_remedy_for_a_damaged_original_works(sound, tmp_path):
    original().write_bytes(GUIDE.upper())
    upload(tmp_path / "pruning.md")
    assert faults() == {}


def test_a_failed_job_is_cleared_only_by_a_success_on_the_same_path(sound):
    def end(state, path):
        Job.objects.create(
            kind="mine", state=state, payload={"path": path}, finished_at=timezone.now()
        )

    end("failed", "/a")
    end("done", "/b")
    assert list(faults()) == ["workers"]
    end("done", "/a")
    assert not faults()


def test_a_model_that_is_gone_is_found(sound, settings, tmp_path):
    settings.PALACE_CACHE = tmp_path
    assert "no longer in" in faults()["model"][0].problem


def test_a_pending_migration_is_applied_after_a_backup(sound):
    connection.check_constraints()  # or the tables cannot be altered
    call_command("migrate", "palace", "0001", verbosity=0)
    assert "0002_sweep_schedule" in faults()["migrations"][0].problem
    assert not backup.list_backups()
    assert faults(COMMAND_LINE) == {}
    assert len(backup.list_backups(backup.BEFORE_UPGRADE)) == 1


def test_the_console_shows_findings_as_text_and_fixes(sound, console):
    Source.objects.update(path="<script>alert(1)</script>")
    original().unlink()
    sql("DROP INDEX drawer_by_time")()

    page = console.post(reverse("console:doctor")).text
    assert "missing: &lt;script&gt;" in page
    assert 'name="fix"' in page
    page = console.post(reverse("console:doctor"), {"fix": ""}).text
    assert "Fixed" in page
    assert 'name="fix"' not in page
