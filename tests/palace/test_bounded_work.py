"""No periodic job, page or search reads rows in proportion to the palace."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import numpy as np
import psycopg
import pytest
from django.core.cache import cache
from django.db import connection
from django.urls import reverse

from knowledge.extraction import job as extraction
from knowledge.models import Progress
from knowledge.organise import schedule, visits
from knowledge.organise.visits import Step
from knowledge.proposals import judge
from memories.callers import COMMAND_LINE
from memories.db import tallies
from memories.models import Drawer, Job, Source, Statement, Tally, VectorSpace, Wing
from memories.recall import channels, sql, statement_scans, statements
from memories.recall.scope import scope_for
from palace.console import overview, search, sessions
from palace.context import review
from palace.database import tables
from tests.support.helpers import add, call, converse, embed, revise, saying, tell

pytestmark = pytest.mark.django_db

MANY = 3000
RULE = "Never push to main."
_ROWS_READ = """
SELECT relname, seq_tup_read + coalesce(idx_tup_fetch, 0) FROM pg_stat_xact_user_tables
"""


def run(statement, *values):
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return cursor.fetchall() if cursor.description else []


@contextmanager
def reading_fewer_than(most, what=""):
    before = dict(run(_ROWS_READ))
    yield
    read = {table: count - before[table] for table, count in run(_ROWS_READ)}
    assert {table: count for table, count in read.items() if count >= most} == {}, what


def copy_rows(table, rows, **changed):
    names = [name for name in tables.columns(table) if name not in ("id", "history_id")]
    names = list(dict.fromkeys([*names, *changed]))
    values = ", ".join(changed.get(name, f'original."{name}"') for name in names)
    quoted = ", ".join(map(connection.ops.quote_name, names))
    run(f"INSERT INTO {table} ({quoted}) SELECT {values} FROM {rows}")


def fill():
    """Store a wing of many organised turns in sessions of three. Each turn states a rule."""
    converse(f"Ana: {RULE}", time="2026-03-01T10:00Z")
    numbers = f"generate_series(1, {MANY // 3}) n"
    copy_rows(
        "memories_source",
        f"memories_source original, {numbers} WHERE key = 'one'",
        uid="n",
        key="n",
    )
    copy_rows(
        "memories_drawer",
        "memories_drawer original, memories_source s, generate_series(1, 3) n "
        f"WHERE original.text = '{RULE}' AND s.wing_id = original.wing_id",
        uid="s.id || '-' || n",
        source_id="s.id",
        position="n",
        turn_key="''",
        occurred_at="original.occurred_at - s.id * interval '1 hour'",
    )
    later = "original, memories_drawer d WHERE d.turn_key = '' AND original.wing_id = d.wing_id"
    copy_rows("memories_historicaldrawer", f"memories_historicaldrawer {later}", id="d.id")
    dated = {"drawer_id": "d.id", "occurred_at": "d.occurred_at"}
    copy_rows("memories_statement", f"memories_statement {later}", **dated)
    run(
        "INSERT INTO knowledge_visit (drawer_id, step, revision, substance, has_failed, opening, "
        "tags) SELECT id, step, 1, '', false, '', '{}' "
        "FROM memories_drawer, unnest(ARRAY['compare', 'group', 'extract']) step"
    )
    tables.run_on("ANALYZE {}", tables.list_own())
    return Wing.objects.get(name="chat")


def test_checking_for_work_reads_only_what_changed_since_the_last_check():
    wing = fill()
    schedule.start_due_jobs()
    visits.note_progress(extraction.extractable_drawers(wing.pk), wing.pk, Step.EXTRACT)
    revise("confirm", old := Drawer.objects.order_by("pk")[5])
    converse(*(f"Ana: Row {n} is pruned." for n in range(schedule.ENOUGH_CHANGES)), key="new")
    cache.clear()  # as after a restart, when every wing is checked

    with reading_fewer_than(MANY // 3):
        schedule.start_due_jobs()
        due = visits.due(visits.organisable_drawers(wing.pk), wing.pk, Step.GROUP)
        assert old in due
        assert due.count() == schedule.ENOUGH_CHANGES + 1
        assert not judge.drawers_to_judge(wing.pk).exists()
        job = Job(kind=extraction.EXTRACT_JOB, wing=wing, payload={})
        assert sum(map(len, extraction._due_batches(job))) == schedule.ENOUGH_CHANGES + 1
    assert Job.objects.filter(kind="organise", wing=wing).exists()


def test_a_later_slice_of_extraction_does_not_look_through_the_backlog_again():
    wing = fill()
    run("DELETE FROM knowledge_visit WHERE step = 'extract'")
    job = Job(kind=extraction.EXTRACT_JOB, wing=wing, payload={})
    visits.record_visits(first := next(extraction._due_batches(job)), Step.EXTRACT)
    assert job.total == Drawer.objects.count()

    with reading_fewer_than(MANY // 10):
        second = next(extraction._due_batches(job))
    assert second[0].occurred_at < first[0].occurred_at


def test_progress_waits_for_other_writers_and_starts_again_after_a_merge():
    wing, other = add("Pears ripen in May.").wing, add("Prune in March.", wing="other").wing
    drawers = visits.organisable_drawers(wing.pk)
    visits.record_visits(drawers, Step.COMPARE)
    with psycopg.connect(connection.connection.info.dsn) as writer:
        writer.execute("LOCK memories_historicaldrawer IN ROW EXCLUSIVE MODE")
        visits.note_progress(drawers, wing.pk, Step.COMPARE)
        assert not Progress.objects.exists()
        writer.rollback()
    visits.note_progress(drawers, wing.pk, Step.COMPARE)
    assert Progress.objects.exists()

    call("merge_wings", wing=other.name, into=wing.name)
    assert list(visits.due(drawers, wing.pk, Step.COMPARE)) == [saying("Prune")]


def test_pages_and_overviews_read_a_bounded_number_of_rows(console, monkeypatch):
    converse("Ana: The quince was grafted.", key="old", wing="garden")
    revise("retract", saying("quince"))
    embed()
    fill()
    schedule.start_due_jobs()
    monkeypatch.setattr(search, "NEWEST_READ", 50)
    monkeypatch.setattr(review, "NEWEST_DRAWERS", 50)
    monkeypatch.setattr(overview, "PROMPTS_READ", 20)
    monkeypatch.setattr(overview, "SESSIONS_READ", 20)
    monkeypatch.setattr("memories.recall.sessions.PROMPTS_SCANNED", 50)
    monkeypatch.setattr("memories.corrections.rules.MOST_OF_EACH_KIND", 10)
    pages = {
        reverse("console:graph", query={"of": "rooms"}): f"{MANY + 4:,}",
        reverse("console:memories", query={"status": "any", "query": "quince was"}): "grafted",
        reverse("admin:memories_wing_changelist"): "chat",
        reverse("admin:index", query={"wing": "chat"}): RULE,
    }
    for address, shown in pages.items():
        with reading_fewer_than(MANY, address):
            assert shown in console.get(address).text
    for operation, arguments in {"status": {}, "review_wing": {"wing": "chat"}}.items():
        with reading_fewer_than(MANY // 10, operation):
            call(operation, **arguments)


def test_the_list_of_sessions_sorts_only_the_recent_ones_if_they_fill_the_page(
    console, monkeypatch
):
    def page(number):
        query = {"wing": "chat", "page": number}
        return list(console.get(reverse("console:sessions", query=query)).context["rows"])

    fill()
    sorted_whole = [page(number) for number in (1, 2, 3, 51)]
    assert list(map(len, sorted_whole)) == [20, 20, 20, 1]
    monkeypatch.setattr(sessions, "FEW_SESSIONS", 100)
    monkeypatch.setattr(sessions, "RECENT_DRAWERS", 150)
    assert [page(number) for number in (1, 2, 3, 51)] == sorted_whole
    before = dict(run(_ROWS_READ))["memories_drawer"]
    page(1)
    assert dict(run(_ROWS_READ))["memories_drawer"] - before < MANY // 4


def test_the_tallies_follow_every_kind_of_write():
    def check():
        for _ in range(2):
            recallable = Drawer.objects.recallable(scope := scope_for(COMMAND_LINE))
            rooms = [
                room for (room, _), n in tallies.count_by_room(scope).items() for _ in range(n)
            ]
            assert sorted(rooms) == sorted(recallable.values_list("room", flat=True))
            assert call("status")["drawers"] == Drawer.objects.filter(status="active").count()
            for each in call("list_wings")["results"]:
                own = Drawer.objects.filter(status="active", wing__name=each["name"])
                assert each["drawers"] == own.count()
            tallies.add_up()

    converse("Ana: Pears.", "Ben: Plums.", "Ana: Figs.", "Ben: Limes.", "Ana: Dates.")
    converse("Ana: Dragons.", key="story", world="tale")
    converse("Ana: Secrets.", key="own", persona="wren", wing="other")
    converse("Ana: Apples.", key="more", wing="other")
    add("A note.")
    check()
    revise("retract", saying("Pears"))
    revise("correct", saying("Plums"), text="Damsons.")
    Drawer.objects.filter(text="Figs.").update(also_in=["fruit"])
    Drawer.objects.filter(text="Limes.").update(valid_to=datetime.now(UTC) - timedelta(days=1))
    check()
    call("merge_wings", wing="other", into="chat")
    check()
    assert Tally.objects.count() == Tally.objects.values("room").distinct().count() > 0
    tables.run_on("TRUNCATE {} CASCADE", [Source._meta.db_table])
    assert not Tally.objects.exists()


def test_a_very_common_word_is_neither_counted_nor_read_in_full(monkeypatch):
    fill()
    later = "memories_posting original, memories_drawer d WHERE d.turn_key = '' AND term = 'push'"
    copy_rows("memories_posting", later, drawer_id="d.id")
    tables.run_on("ANALYZE {}", ["memories_posting"])
    monkeypatch.setattr(sql, "MOST_COUNTED", 100)
    scope_sql = sql.ScopeSql(scope_for(COMMAND_LINE, wing="chat"))

    with reading_fewer_than(MANY // 3):
        assert scope_sql.size == MANY + 4
        counts = scope_sql.count(["push", "main"], exist=())
    assert counts == {"push": pytest.approx(MANY, rel=0.05), "main": 1}

    def best(**filters):
        narrowed = sql.ScopeSql(scope_for(COMMAND_LINE, wing="chat", **filters))
        return channels.by_terms(narrowed, {"push": 1}, counts, limit=5, effort=100)

    with reading_fewer_than(MANY // 3):
        assert len(best(origin=["user"])) == 5
    oldest = Drawer.objects.earliest("occurred_at").occurred_at
    assert len(best(before=oldest + timedelta(minutes=1))) == 3
    newest = Drawer.objects.latest("occurred_at").occurred_at
    assert len(best(since=newest)) == 1


def test_among_many_statements_the_nearest_come_from_the_index(monkeypatch):
    converse(f"Ana: {RULE}")
    embed()
    space, rule = VectorSpace.objects.get(), Statement.objects.get()
    random = np.random.default_rng(0)
    vectors = random.normal(size=(600, 3)) @ random.normal(size=(3, space.dimensions))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    fields = {name: value for name, value in vars(rule).items() if name not in ("id", "_state")}
    Statement.objects.bulk_create(Statement(**fields | {"vector": each}) for each in vectors)
    tables.run_on("ANALYZE {}", ["memories_statement"])
    run("SET LOCAL enable_sort = off")  # which is cheap for so small a table
    monkeypatch.setattr(statement_scans, "EXACT_SCAN", 10)
    monkeypatch.setattr(statement_scans, "INDEX_COSTS", 1)

    with reading_fewer_than(len(vectors) // 2):
        found = statements.read_nearest(scope_for(COMMAND_LINE), space, vectors[0], 5)
    exact = np.sort(vectors @ vectors[0])[::-1][:5]
    assert [each.score for each in found] == pytest.approx(exact, abs=0.001)


def test_a_search_and_a_prompt_make_few_round_trips(monkeypatch):
    converse("Ana: The pears ripen in May.", "Ben: And the plums in June.", wing="orchard")
    embed()
    tell("prompt", "How tall is the ladder?", wing="orchard")
    trips, execute = [], psycopg.Cursor.execute

    def counted(cursor, statement, *values, **options):
        trips.append(statement)
        return execute(cursor, statement, *values, **options)

    monkeypatch.setattr(psycopg.Cursor, "execute", counted)
    assert call("search", query="When do the pears ripen?", wing="orchard", budget=500)["results"]
    assert len(trips) <= 14
    trips.clear()
    assert "May" in tell("prompt", "When do the pears ripen?", wing="orchard")
    assert len(trips) <= 37
