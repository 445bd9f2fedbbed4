"""What is particular to items in Palace. `test_clients.py` compares them with LangGraph's own."""

import pytest

from memories.errors import InvalidInput, TooLarge
from memories.models import Drawer
from tests.support.helpers import AGENT, call, found

pytestmark = pytest.mark.django_db

PLACE = {"wing": "bot", "namespace": ["ana"], "key": "k"}


@pytest.fixture(autouse=True)
def _no_model(settings):
    settings.PALACE_EMBEDDING_MODEL = "none"


def put(value, **rest):
    return call("put_item", AGENT, **PLACE | rest, value=value)


def get():
    item = call("get_item", AGENT, **PLACE)["item"]
    return item and item["value"]


def search(**asked):
    return call("search_items", AGENT, wing="bot", **asked)["results"]


def test_an_item_is_one_drawer_that_the_owner_can_correct_and_erase():
    first, same, second = put({"likes": "tea"}), put({"likes": "tea"}), put({"likes": "coffee"})
    assert first == same
    assert first["created_at"] == second["created_at"] < second["updated_at"]
    assert Drawer.objects.get().revision == 2
    for text, value in (('{"likes": "mate"}', {"likes": "mate"}), ("Cocoa", {"text": "Cocoa"})):
        call("correct", id=first["id"], text=text, reason="Asked")
        assert get() == value
    call("erase_drawer", id=first["id"])
    assert get() is None


def test_items_reach_no_context_or_search_of_the_wing():
    put({"likes": "tea"})
    assert found("tea") == []
    assert call("search_memory", wing="bot", query="tea")["results"] == []
    assert call("get_context", wing="bot", messages=[])["text"] == ""


@pytest.mark.parametrize("index", [None, []])
def test_secrets_are_masked_and_the_rest_is_kept(index):
    put({"password": "hunter2x9", "env": ["A=1\nDB_PASSWORD=hunter2"], "n": 1}, index=index)
    masked = {"password": "[masked password]", "env": ["A=1\nDB_PASSWORD=[masked password]"]}
    assert get() == masked | {"n": 1}


def test_a_query_reads_only_the_indexed_fields_of_its_namespace():
    for number in range(5):
        put({"text": f"pears pears {number}"}, namespace=["anatol"], key=str(number))
    put({"text": "I once ate pears"}, key="all")
    put({"title": "Fruit", "text": "pears"}, key="title", index=["title"])
    put({"text": "pears"}, key="none", index=[])
    hits = search(namespace=["ana"], query="pears")
    assert [(each["key"], bool(each["score"])) for each in hits] == [
        ("all", True),
        ("none", False),
        ("title", False),
    ]
    assert hits[2]["value"] == {"title": "Fruit", "text": "pears"}


def test_an_ordering_passes_over_items_that_lack_the_field():
    for key, value in (("a", {}), ("b", {"day": "2026-03-01"}), ("c", {"day": "2025-01-01"})):
        put(value, key=key)
    assert [each["key"] for each in search(filter={"day": {"$gt": "2026-01-01"}})] == ["b"]


def test_bad_input_is_refused():
    with pytest.raises(InvalidInput, match=r"filter: '\$in' is not one of"):
        search(filter={"a": {"b": {"$in": [1]}}})
    with pytest.raises(InvalidInput, match="namespace: A label cannot have a full stop"):
        put({}, namespace=["a.b"])
    with pytest.raises(TooLarge, match="Use at most 100000"):
        put({"text": "word " * 30_000})
    assert not Drawer.objects.exists()
