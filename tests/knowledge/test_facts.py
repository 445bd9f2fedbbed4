"""Facts and their dates, conflicts between them, and entities."""

import pytest
from django.utils import timezone

from knowledge.models import Entity
from memories.errors import Conflict, Forbidden, InvalidInput, NotFound
from memories.models import Drawer
from tests.support.helpers import (
    AGENT,
    add,
    call,
    found,
    infer,
    statuses,
)

pytestmark = pytest.mark.django_db


def triple(words):
    return dict(zip(("subject", "predicate", "object"), words.split(" | "), strict=True))


def state(words, *caller, operation="add_fact", wing="life", **options):
    return call(operation, *caller, wing=wing, **triple(words), **options)


def change(words, *caller, **options):
    return state(words, *caller, operation="supersede_fact", **options)


def values(entity="Ana", operation="list_facts", **filters):
    return [fact["object"] for fact in call(operation, entity=entity, **filters)["results"]]


@pytest.fixture
def single():
    call("set_predicate", predicate="lives in", single_valued=True)


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("2026", "2026-01-01T00:00:00Z"),
        (2026, "2026-01-01T00:00:00Z"),
        ("2026-03", "2026-03-01T00:00:00Z"),
        ("2026-03-14", "2026-03-14T00:00:00Z"),
        ("2026/3/14", "2026-03-14T00:00:00Z"),
        ("2026年3月", "2026-03-01T00:00:00Z"),
        ("2026-03-14T09:30+08:00", "2026-03-14T01:30:00Z"),
        ("2026-03-14T09:30:00 08:00", "2026-03-14T01:30:00Z"),
        ("2026-03-14 09:30", "2026-03-14T09:30:00Z"),
    ],
)
def test_dates_are_taken_as_people_give_them(given, stored):
    assert state("Ana | owns | a boat", valid_from=given)["valid_from"] == stored


def test_exactly_one_of_two_successive_facts_holds_at_any_moment():
    state("Ana | works_at | Acme", valid_from="2020")
    change("ana | Works At | Birch", at="2024-03-14")

    assert values(as_of="2019") == []
    assert values(as_of="2024-03-13T23:59:59Z") == ["Acme"]
    assert values(as_of="2024-03-14") == values() == ["Birch"]
    assert values(operation="fact_timeline") == ["Acme", "Birch"]
    assert found("Where does Ana work?") == ["ana Works At Birch"]
    assert found("Where does Ana work?", as_of="2021") == ["Ana works at Acme"]
    assert "fact, since 2024-03-14]" in call("search", query="Birch", budget=200)["text"]


def test_a_value_put_in_between_ends_where_the_next_begins(single):
    state("Ana | lives in | Porto", valid_from="2010")
    change("Ana | lives in | Oslo", at="2020")
    assert change("Ana | lives in | Bonn", at="2015")["valid_to"] == "2020-01-01T00:00:00Z"
    assert values(operation="fact_timeline") == ["Porto", "Bonn", "Oslo"]


def test_a_query_goes_in_either_direction():
    state("Ana | mentors | Bo")
    state("Cy | mentors | Ana")
    assert values(direction="out") == ["Bo"]
    assert values(direction="in") == ["Ana"]
    assert len(values()) == 2


def test_invalidating_ends_a_fact_and_flags_what_cites_it():
    fact = state("Ana | owns | a boat", valid_from="2020")
    derived = infer("Ana sails.", Drawer.objects.get(uid=fact["id"]))
    then = timezone.now().isoformat()
    state("ANA | owns | A Boat", operation="invalidate_fact", at="2023-06")

    assert (values(), values(as_of="2023-05")) == ([], ["a boat"])
    assert statuses(derived) == ["needs_review"]
    (believed,) = call("list_facts", known_at=then)["results"]
    assert (believed["valid_to"], believed["revision"]) == (None, 1)


def test_what_cannot_be_ended_is_an_error():
    state("Ana | owns | a boat", valid_from="2020", valid_to="2022")
    state("Ana | likes | tea")
    state("Ana | likes | cod")
    for words, options, error, message in [
        ("Ana | owns | a car", {}, NotFound, "There is no fact"),
        ("Ana | owns | a boat", {}, Conflict, "ended already"),
        ("Ana | owns | a boat", {"at": "2020"}, InvalidInput, "retract it"),
        ("Ana | owns | a boat", {"at": "soon"}, InvalidInput, "at: 'soon' is not a date"),
    ]:
        with pytest.raises(error, match=message):
            state(words, operation="invalidate_fact", **options)
    with pytest.raises(NotFound, match="Add the fact instead"):
        change("Zoe | owns | a car")
    with pytest.raises(InvalidInput, match="Several values"):
        change("Ana | likes | rye")
    with pytest.raises(InvalidInput, match="valid_to: "):
        state("Ana | owns | a car", valid_from="2026", valid_to="2026")
    assert not Entity.objects.called("Zoe", "a car").exists()
    assert change("Ana | likes | rye", old_object="tea")["object"] == "rye"


def test_a_repeat_adds_evidence_and_a_value_that_returns_is_a_new_fact():
    one, two = add("I row."), add("I rowed today.")
    first = state("Ana | does | rowing", AGENT, evidence=[one.uid])
    again = state("ana | does | Rowing", AGENT, evidence=[one.uid, two.uid])
    assert (again["id"], again["evidence"]) == (first["id"], [one.uid, two.uid])

    call("invalidate_fact", id=first["id"], at="2024")
    assert state("Ana | does | rowing")["valid_from"] == "2024-01-01T00:00:00Z"


def test_a_facts_drawer_is_corrected_by_a_note_that_supersedes_it():
    fact = state("Ana | owns | a boat")
    reply = call("correct", id=fact["id"], text="Ana only rents the boat.", reason="Wrong")
    assert (reply["kind"], values(), found("boat")) == ("note", [], [reply["text"]])


def test_an_agents_change_to_the_users_fact_can_be_rejected(single):
    state("Ana | lives in | Porto")
    new = change("Ana | lives in | Oslo", AGENT)
    assert (values(), new["origin"]) == (["Oslo"], "assistant")

    call("reject", id=new["id"])
    assert values() == values(operation="fact_timeline") == ["Porto"]


class TestConflicts:
    @pytest.fixture
    def conflict(self, single):
        state("Ana | lives_in | Porto", valid_from="2020")
        return state("Ana | lives_in | Oslo", AGENT, valid_from="2024")

    def test_a_second_value_waits_for_review(self, conflict):
        (listed,) = call("list_conflicts")["results"]
        assert conflict["status"] == "needs_review"
        assert conflict["conflicts"][0]["conflict"] == listed["id"]
        assert (values(), found("Oslo")) == (["Porto"], [])

    @pytest.mark.parametrize(
        ("keep", "then", "now"),
        [
            ("standing", ["Porto"], ["Porto"]),
            ("challenger", [], ["Oslo"]),
            ("succession", ["Porto"], ["Oslo"]),
            ("both", ["Porto"], ["Oslo", "Porto"]),
        ],
    )
    def test_the_owner_settles_it(self, conflict, keep, then, now):
        call("settle_conflict", id=conflict["conflicts"][0]["conflict"], keep=keep)
        call("set_predicate", predicate="lives_in", single_valued=True)
        assert (values(as_of="2022"), values()) == (then, now)
        assert call("list_conflicts")["results"] == call("list_for_review")["results"] == []

    @pytest.mark.parametrize("at", ["2024", "2025", "2023"])
    def test_superseding_ends_it(self, conflict, at):
        change("Ana | lives in | Oslo", AGENT, at=at)
        assert values(operation="fact_timeline") == ["Porto", "Oslo"]
        assert call("list_conflicts")["results"] == []

    def test_it_ends_with_its_cause_and_returns_with_it(self, conflict):
        porto = conflict["conflicts"][0]["id"]
        call("retract", id=porto, reason="Wrong")
        assert values() == ["Oslo"]
        assert call("restore", id=porto, reason="Right")["doubt"] == "conflict"
        call("erase_drawer", id=conflict["id"])
        assert values() == ["Porto"]

    def test_another_time_wing_world_or_persona_is_none(self, single):
        state("Ana | lives in | Porto", valid_from="2020", valid_to="2024")
        places = [{}, {"wing": "work"}, {"world": "oz"}, {"persona": "mia"}]
        for number, place in enumerate(places):
            assert state(f"Ana | lives in | Town {number}", **place)["status"] == "active"

    def test_marking_a_predicate_judges_the_facts_there_are(self):
        state("Ana | drives | a Fiat")
        state("Ana | drives | a Saab")
        call("set_predicate", predicate="Drives", single_valued=True)
        assert values() == ["a Fiat"]
        call("set_predicate", predicate="drives", single_valued=False)
        assert len(values()) == 2


class TestEntities:
    def test_an_alias_leads_to_its_entity_in_every_wing(self):
        state("Robert | plays | chess", subject_type="Person")
        state("robert | leads | Atlas", wing="work")
        entity = call("set_entity", wing="life", name="ROBERT", aliases=["Bob", "老罗"])
        assert (entity["name"], entity["type"]) == ("Robert", "person")
        assert state("bob | owns | a boat")["subject"] == "Robert"
        assert set(values("老罗")) == {"chess", "Atlas", "a boat"}

    def test_merging_joins_facts_and_finds_their_conflicts(self, single):
        state("Robert | lives in | Porto")
        state("Bob | lives in | Oslo")
        with pytest.raises(Conflict, match="merge them"):
            call("set_entity", wing="life", name="Robert", aliases=["bob"])
        assert call("merge_entities", wing="life", name="bob", into="Robert")["aliases"] == ["Bob"]
        assert values("Bob") == ["Porto"]
        assert len(call("list_conflicts")["results"]) == 1

    def test_merging_wings_joins_namesakes(self):
        state("Ana | likes | tea")
        state("ANA | likes | cod", wing="old")
        call("merge_wings", wing="old", into="life")
        assert len(call("list_entities", name="ana")["results"]) == 1
        assert set(values(wing="life")) == {"tea", "cod"}


def test_statistics_count_what_is_in_scope():
    state("Ana | owns | a boat", valid_to="2020")
    state("Ana | owns | a bike", wing="work")
    state("Ana | visits | Oslo", valid_from="2999")
    state("Ana | owns | a dragon", world="oz")
    assert call("fact_statistics") == {
        **{"entities": 4, "facts": 3, "current": 1, "ended": 1, "future": 1, "conflicts": 0},
        "predicates": [
            {"predicate": "owns", "facts": 2, "single_valued": False},
            {"predicate": "visits", "facts": 1, "single_valued": False},
        ],
    }


def test_a_timeline_is_paged_in_order():
    for year in ("2022", "2020", "2021"):
        state(f"Ana | visited | {year}", valid_from=year)
    first = call("fact_timeline", limit=2)
    rest = call("fact_timeline", limit=2, cursor=first["next"])
    assert [fact["object"] for fact in first["results"] + rest["results"]] == [
        "2020",
        "2021",
        "2022",
    ]


@pytest.mark.parametrize(
    ("question", "link"),
    [
        ("Which city is my sister's employer in?", "My sister is Beatriz."),
        ("Tell me about Bea", "Nothing here."),
        ("我姐姐的公司在哪里？", "我姐姐是小贝。"),
    ],
)
def test_deep_mode_follows_relations(settings, question, link):
    add(link)
    state("Beatriz | works_at | Kestrel")
    state("Kestrel | based_in | Tromsø")
    state("Kestrel | based_in | Mordor", world="oz")
    state("Heron | based_in | Bonn")
    call("set_entity", wing="life", name="Beatriz", aliases=["Bea", "小贝"])

    assert "Kestrel based in Tromsø" not in found(question)
    facts = [text for text in found(question, mode="deep") if text != link]
    assert sorted(facts) == ["Beatriz works at Kestrel", "Kestrel based in Tromsø"]


def test_a_persons_statement_takes_over_from_a_guess():
    note = add("A hunch.", origin="assistant")
    state("Ana | does | rowing", AGENT, evidence=[note.uid], confidence=0.3)
    stated = state("Ana | does | rowing")
    assert state("Ana | does | rowing", AGENT, evidence=[note.uid]) == stated
    call("retract", AGENT, id=note.uid, reason="x")
    assert (stated["origin"], stated["confidence"], values()) == ("user", 1, ["rowing"])


def test_an_agent_cannot_bring_back_a_refuted_fact_or_rename_its_way_to_another():
    call("refute", id=state("Ana | likes | gin")["id"], reason="No")
    assert state("Ana | likes | gin", AGENT)["status"] == "needs_review"
    with pytest.raises(Forbidden):
        call("set_entity", AGENT, wing="life", name="gin", rename="tea")


def test_rejecting_an_agents_change_takes_its_later_ones_along():
    state("Ana | lives in | Porto")
    first = change("Ana | lives in | Oslo", AGENT, at="2024")
    change("Ana | lives in | Mars", AGENT, at="2025")
    call("reject", id=first["id"])
    assert (values(operation="fact_timeline"), call("list_for_review")["results"]) == (
        ["Porto"],
        [],
    )
