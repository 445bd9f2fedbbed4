"""Forms that were open while something changed, are sent twice, or must first say what they do."""

import pytest

from contacts.models import Task
from knowledge.models import Fact
from memories.models import Drawer, Room
from tests.support.console import hidden_in, seen_in
from tests.support.helpers import add, apply, call, fresh, infer, revise, statuses

pytestmark = pytest.mark.django_db

DRAWERS, WINGS = "/admin/memories/drawer/", "/admin/memories/wing/"
FACTS = "/admin/knowledge/fact/"


def open_form(console, page, action, *rows):
    return console.post(page, {"action": action, "_selected_action": [row.pk for row in rows]})


def test_a_wings_form_keeps_what_changed_while_it_was_open(console):
    wing = add("Prune.", wing="shop").wing
    page = f"{WINGS}{wing.pk}/change/"
    typed = {"name": "shop", "kind": "project", "description": "Mine"}
    for inline in ("folders", "aliases"):
        typed |= {f"{inline}-TOTAL_FORMS": 0, f"{inline}-INITIAL_FORMS": 0}
    form = console.get(page)
    call("update_wing", wing="shop", description="Theirs", kind="library", sharing="private")

    refused = console.post(page, typed | hidden_in(form))
    assert "changed to “Theirs”" in refused.text
    assert fresh(wing).description == "Theirs"
    console.post(page, typed | hidden_in(refused) | {"sharing": "shared", "daily_diary": "on"})
    now = fresh(wing)
    assert (now.description, now.kind, now.sharing) == ("Mine", "library", "private")
    assert now.daily_diary


def test_a_rooms_form_keeps_what_changed_while_it_was_open(console):
    room = add("Prune.", room="trees").room
    page = f"/admin/memories/room/{room.pk}/change/"
    opened = hidden_in(console.get(page))
    Room.objects.update(description="Two\nlines")
    console.post(page, {"description": "", **opened})
    refused = console.post(page, {"description": "Mine", **opened})
    assert fresh(room).description == "Two\nlines"
    from_browser = {name: x.replace("\n", "\r\n") for name, x in hidden_in(refused).items()}
    console.post(page, {"description": "Mine", **from_browser})
    assert fresh(room).description == "Mine"


@pytest.mark.parametrize("action", ["archive", "move", "erase"])
def test_a_bulk_action_notices_a_change_to_any_row(console, action):
    rows = [add("One."), add("Two."), add("Three.")]
    form = open_form(console, DRAWERS, action, *rows)
    revise("correct", rows[1], text="Twenty.")
    untouched = Drawer.objects.filter(status="active", wing=rows[0].wing)
    refused = apply(console, DRAWERS, action, *rows, wing="farm", **hidden_in(form))
    assert ("has changed since" in refused.text, untouched.count()) == (True, 3)
    apply(console, DRAWERS, action, *rows, wing="farm", **hidden_in(refused))
    assert untouched.count() == 0


@pytest.mark.parametrize(("language", "said"), [("en", "in it: 1."), ("zh-CN", "1 条记忆")])
def test_a_change_of_sharing_says_first_what_it_exposes(console, language, said):
    wing = add("A secret.", wing="health").wing
    call("update_wing", wing="health", sharing="private")
    console.defaults["HTTP_ACCEPT_LANGUAGE"] = language
    asked = apply(console, WINGS, "change_sharing", wing, sharing="normal")
    assert said in seen_in(asked)
    asked = apply(console, WINGS, "change_sharing", wing, sharing="shared", **hidden_in(asked))
    assert fresh(wing).sharing == "private"
    apply(console, WINGS, "change_sharing", wing, sharing="shared", **hidden_in(asked))
    assert fresh(wing).sharing == "shared"


def test_a_form_that_is_sent_twice_counts_once(console):
    page = "/admin/contacts/task/add/"
    typed = {"due_at": "2099-01-01T09:00", "kind": "reminder", "recurrence": "none"}
    opened = hidden_in(console.get(page))
    for text in ("Call.", "Call.", "Write."):
        apply(console, page, text=text, **typed, **opened)
    apply(console, page, text="Call.", **typed, **hidden_in(console.get(page)))
    assert sorted(Task.objects.values_list("text", flat=True)) == ["Call.", "Call.", "Write."]


def test_new_dates_name_the_conclusions_and_keep_the_marks(console):
    call("add_fact", wing="notes", subject="Tom", predicate="works at", object="Acme")
    fact = Fact.objects.get()
    Drawer.objects.update(pinned=True, confirmed=True)
    derived = infer("Tom commutes.", fact.drawer)
    assert "Tom commutes." in open_form(console, FACTS, "change_dates", fact).text
    apply(console, FACTS, "change_dates", fact, valid_from="2020-01-01")
    new = Fact.objects.latest("pk").drawer
    assert (new.valid_from.year, new.pinned, new.confirmed) == (2020, True, True)
    assert statuses(derived) == ["needs_review"]


def test_a_fact_with_new_dates_holds_again_if_its_successor_was_mistaken(console):
    call("set_predicate", predicate="works at", single_valued=True)
    call("add_fact", wing="a", subject="Tom", predicate="works at", object="Acme")
    Drawer.objects.update(pinned=True)
    apply(console, FACTS, "supersede_fact", Fact.objects.get(), object="Birch", at="2024-03-01")
    acme, birch = Fact.objects.order_by("pk")
    apply(console, FACTS, "change_dates", acme, valid_from="2019-06-01", valid_to="2024-03-01")
    acme = Fact.objects.latest("pk").drawer
    assert (acme.status, acme.valid_to.year, acme.superseded_by) == ("active", 2024, birch.drawer)

    apply(console, FACTS, "refute", birch, reopen="on")
    acme = fresh(acme)
    assert (acme.status, acme.valid_from.year, acme.valid_to) == ("active", 2019, None)
    assert acme.pinned
