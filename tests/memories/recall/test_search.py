from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from memories.callers import COMMAND_LINE
from memories.models import Drawer, Status
from memories.recall import channels
from memories.recall.hits import DEPTHS, Depth
from memories.recall.sql import ScopeSql
from memories.wings.manage import update_wing
from tests.support.helpers import add, call, converse, embed, found, mine, write

pytestmark = pytest.mark.django_db

MARCH = datetime(2026, 3, 1, tzinfo=UTC)
NOTES = [
    "We moved the orchard's irrigation to a drip system.",
    "The deploy failed with ERR-4021 in src/app/payments.py.",
    "Call bulk_create_with_history, never QuerySet.update, and see parseHTTPHeader.",
    "我下周二要去杭州看牙医。",
    "我养了一只猫。",
    "来週の会議は東京タワーの近くで開きます。",
    "Søren's café closes early.",
]


@pytest.fixture
def notes():
    for note in NOTES:
        add(note)


@pytest.mark.parametrize(
    ("query", "note"),
    [
        ("irrigating orchards", 0),
        ("err-4021", 1),
        ("4021", 1),
        ("payments.py", 1),
        ("bulk_create_with_history", 2),
        ("queryset", 2),
        ("http header", 2),
        ("牙医", 3),
        ("猫", 4),
        ("東京タワー", 5),
        ("ｶﾌｪ CAFE", 6),
    ],
)
def test_words_are_found_before_any_vector_exists(notes, query, note):
    assert found(query) == [NOTES[note]]


@pytest.mark.parametrize(
    ("query", "note"),
    [("how are the fruit trees watered?", 0), ("dentist appointment", 3), ("咖啡馆几点关门", 6)],
)
def test_meaning_is_found_with_no_shared_word_and_across_languages(notes, real_model, query, note):
    assert found(query) == []
    embed()
    assert found(query)[0] == NOTES[note]


def test_the_end_of_a_long_drawer_is_found_by_meaning(notes, real_model):
    long = (
        "The quarterly tax forms were filed on time. " * 60 + "My puppy is afraid of thunder. " * 9
    )
    add(long)
    embed()
    assert found("dog scared by storms")[0] == long


def test_a_rare_word_outweighs_a_common_one_and_old_matches_count():
    add("A quince.")
    for number in range(300):
        add(f"Pear pear {number}.")
    assert found("pear quince")[0] == "A quince."


def test_where_a_symbol_is_defined_comes_before_where_it_is_used(tmp_path):
    files = {
        "a.py": "def graft_scion(stock):\n    '''Join them, and bind the wound with tape.'''\n",
        "b.py": "def run():\n    graft_scion(a)\n    graft_scion(b)\n",
    }
    mine(write(tmp_path, files))
    assert found("graft_scion")[0].startswith("def graft_scion")


@pytest.mark.parametrize("exact_up_to", [0, 5000], ids=["hnsw", "exact"])
def test_filters_hold_for_words_and_meaning(real_model, monkeypatch, exact_up_to):
    monkeypatch.setattr(channels, "EXACT_SCAN_DRAWERS", exact_up_to)
    add("apple one", wing="a", room="x", occurred_at=MARCH - timedelta(seconds=1))
    add("apple two", wing="a", room="y", occurred_at=MARCH)
    add("apple three", wing="b", room="x", occurred_at=MARCH)
    embed()

    for query in ("apple", "fruit"):
        assert set(found(query, wing="a")) == {"apple one", "apple two"}
        assert set(found(query, room="x")) == {"apple one", "apple three"}
        assert found(query, wing="a", since=MARCH) == ["apple two"]
        assert found(query, before=MARCH) == ["apple one"]


def test_only_what_holds_in_the_scope_is_recalled(real_model):
    for text in ("real", "retracted", "expired", "future"):
        add(f"apple {text}")
    add("apple fiction", world="narnia")
    add("apple persona", persona="coach")
    add("apple private", wing="journal")
    update_wing(caller=COMMAND_LINE, wing="journal", sharing="private")
    Drawer.objects.filter(text="apple retracted").update(status=Status.RETRACTED)
    Drawer.objects.filter(text="apple expired").update(valid_to=timezone.now())
    Drawer.objects.filter(text="apple future").update(valid_from=timezone.now() + timedelta(1))
    embed()

    assert found("apple") == ["apple real"]
    assert found("apple", world="narnia") == ["apple fiction"]
    assert set(found("apple", persona="coach")) == {"apple real", "apple persona"}
    assert found("apple", wing="journal") == ["apple private"]


def test_without_its_model_a_search_uses_words_and_says_so(notes, real_model, settings):
    embed()
    settings.PALACE_EMBEDDING_MODEL = "none"
    reply = call("search", query="drip")

    assert [hit["text"] for hit in reply["results"]] == [NOTES[0]]
    assert "words only" in reply["notes"][0]
    assert "PALACE_EMBEDDING_MODEL" in reply["notes"][0]


@pytest.mark.parametrize("query", ["'; DROP TABLE x; --", "%s %(a)s {0} \\", "???", "the", "🙂"])
def test_any_query_is_just_text(notes, query):
    assert found(query) == []


def test_a_search_takes_a_fixed_number_of_queries(
    notes, real_model, monkeypatch, django_assert_num_queries
):
    embed()
    scans, run = [], ScopeSql.rows
    monkeypatch.setattr(ScopeSql, "rows", lambda *a, **k: scans.append(a) or run(*a, **k))

    with django_assert_num_queries(0):
        assert len(found("orchard", wing="notes")) > 4
    assert len(scans) == 8


@pytest.mark.parametrize("by_index", [True, False], ids=["hnsw", "exact"])
@pytest.mark.parametrize(
    "only",
    [
        {"wing": "small"},
        {"room": "Shed"},
        {"kind": "note"},
        {"origin": ["assistant"]},
        {"speaker": "cy"},
        {"before": "2020"},
        {"world": "Narnia"},
    ],
    ids=lambda only: next(iter(only)),
)
def test_a_filter_loses_nothing_among_many_better_matches(real_model, monkeypatch, by_index, only):
    monkeypatch.setattr(channels, "_needs_the_index", lambda *_: by_index)
    converse(*(f"Ana: apple {n}" for n in range(150)), wing="large")
    text = "Among much else in the cellar there is one apple."
    place = {"wing": only.get("wing", "large"), "world": only.get("world", "real").lower()}
    add(
        text,
        room="shed",
        origin="assistant",
        speaker="Cy",
        occurred_at=MARCH.replace(2019),
        **place,
    )
    embed()

    for channel in ("word_weight", "vector_weight"):
        assert found("apple", **only, **{channel: 0}) == [text]


@pytest.mark.parametrize(
    ("drawers", "of", "roughly", "by_index"),
    [
        (5000, 5000, False, False),
        (10_000, 10_000, False, True),
        (10_000, 100_000, False, False),
        (10_000, 100_000, True, True),
        (50_000, 100_000, False, True),
        (100_000, 1_000_000, False, False),
        (200_000, 1_000_000, False, True),
        (250_000, 10_000_000, False, True),
    ],
)
def test_only_a_large_share_of_many_drawers_takes_the_index(
    monkeypatch, drawers, of, roughly, by_index
):
    monkeypatch.setattr(channels, "_palace_size", lambda scope_sql: of)
    scope_sql = SimpleNamespace(size=drawers, scope=SimpleNamespace(is_narrowed=False))
    assert channels._needs_the_index(scope_sql, roughly) == by_index


def test_a_common_term_past_the_effort_gives_its_weightiest(monkeypatch):
    monkeypatch.setitem(DEPTHS, "fast", Depth(per_channel=5, seeds=5, postings=10))
    add("Pear, pear, pear.")
    for number in range(40):
        add(f"A pear among row {number} of the many trees on the slope.")
    assert found("pear", limit=1) == ["Pear, pear, pear."]
