"""The admin's actions on drawers, facts, entities and tunnels."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from contacts.models import Task
from knowledge.models import Conflict, Entity, Fact, Tunnel
from memories.models import AuditEntry, Drawer, Source
from tests.support.console import hidden_in, jargon_in
from tests.support.helpers import (
    add,
    apply,
    call,
    converse,
    found,
    fresh,
    infer,
    revise,
    saying,
    statuses,
    texts,
)

pytestmark = pytest.mark.django_db

DRAWERS, FACTS = "/admin/memories/drawer/", "/admin/knowledge/fact/"


def test_a_correction_goes_through_the_operation(console):
    said, echo = add("We leave on Monday.\nEarly."), add("So we leave on Monday.")
    derived = infer("Pack on Sunday.", said)
    form = console.post(DRAWERS, {"action": "correct", "_selected_action": said.pk})
    assert "One memory was derived from this" in form.text

    answers = {"text": "We leave on Friday.\r\nEarly.", "reason": "Typo", **hidden_in(form)}
    page = apply(console, DRAWERS, "correct", said, **answers)
    assert (found("Friday"), statuses(derived)) == (
        ["We leave on Friday.\nEarly."],
        ["needs_review"],
    )
    assert AuditEntry.objects.values_list("actor", "action").get() == ("console:owner", "correct")
    assert f"uid__in={echo.uid}" in page.text
    assert "So we leave" in console.get(f"{DRAWERS}?uid__in={echo.uid}").text

    assert "counted once" in apply(console, DRAWERS, "correct", said, **answers).text


def test_the_historys_revert_is_a_roll_back(console):
    said = add("Monday.")
    derived = infer("Pack.", said)
    revise("correct", said, text="Friday.")
    revert = f"{DRAWERS}{said.pk}/history/{said.history.earliest().pk}/"
    assert revert in console.get(f"{DRAWERS}{said.pk}/history/").text

    assert "Monday." in console.get(revert).text
    apply(console, revert, reason="It was right")
    assert (found("Monday"), fresh(said).revision, statuses(derived)) == (
        ["Monday."],
        3,
        ["active"],
    )


def test_bulk_actions_revise_review_and_erase(console):
    drawers = [add("One."), add("Two.")]
    derived = infer("Three.", drawers[0])
    assert "For each of the 2" in apply(console, DRAWERS, "archive", *drawers).text
    assert texts() == []
    apply(console, "/admin/memories/review/", "accept", derived)
    assert texts() == ["Three."]

    preview = console.post(DRAWERS, {"action": "erase", "_selected_action": drawers[0].pk})
    assert "Three." in preview.text
    assert "older backups" in preview.text
    apply(console, DRAWERS, "erase", *drawers, derived)
    assert not Drawer.history.exists()


def test_what_is_the_matter_decides_what_becomes_of_a_memory(console):
    wrong, old, older = add("Bo is in Oslo."), add("We use npm."), add("We use bower.")
    apply(console, DRAWERS, "correct", wrong, text=wrong.text, has_no_truth="on")
    assert list(apply(console, DRAWERS, "supersede", old).context["step"].errors) == ["by"]
    apply(console, DRAWERS, "supersede", old, **{"by-note": "We use pnpm."})
    apply(console, DRAWERS, "supersede", older, by=saying("pnpm").uid)
    assert statuses(wrong, old, older) == ["refuted", "superseded", "superseded"]
    assert (texts(), saying("pnpm").wing) == (["We use pnpm."], old.wing)


def test_a_new_note_is_not_kept_if_its_form_is_refused(console):
    answers = {"wing": "a", "subject": "Bo", "predicate": "drives", "object": "a van"}
    dates = {"valid_from": "2024-01-01", "valid_to": "2020-01-01", "evidence-note": "I saw it."}
    page = apply(console, f"{FACTS}add/", **answers, **dates)
    assert (list(page.context["step"].errors), texts()) == (["valid_to"], [])
    assert "I saw it." in page.text

    apply(console, f"{FACTS}add/", **answers, **{"evidence-note": "I saw it."})
    fact = Fact.objects.get().drawer
    assert (fact.origin, fact.evidence.get().cited.text) == ("user", "I saw it.")


def test_only_ticked_turns_move_and_a_wing_is_not_taken_for_a_world(console):
    converse("Ana: One.", "Ana: Two.", "Ana: Three.", "Ana: Four.")
    ticked, note = (saying("Three"), saying("One")), add("Five.", wing="shop")
    assert list(apply(console, DRAWERS, "move", *ticked, world="shop").context["step"].errors) == [
        "world"
    ]
    assert "(oz): 2." in apply(console, DRAWERS, "move", *ticked, world="oz").text
    assert texts(world="real") == ["Two.", "Four.", "Five."]
    asked = apply(console, DRAWERS, "move", *ticked, between="on", world="oz")
    assert "the ticked ones: 3." in asked.text
    assert texts(world="real") == ["Two.", "Four.", "Five."]
    apply(console, DRAWERS, "move", *ticked, between="on", world="oz", **hidden_in(asked))
    assert texts(world="real") == ["Four.", "Five."]

    page = apply(console, DRAWERS, "move", saying("Four"), note, wing="farm", room="bees")
    assert "moved to farm / bees: 2." in page.text
    assert texts(wing__name="farm", room__name="bees") == ["Four.", "Five."]


def test_a_move_out_of_a_private_wing_says_so_first(console):
    note = add("A secret.", wing="health")
    call("update_wing", wing="health", sharing="private")
    form = console.post(DRAWERS, {"action": "move", "_selected_action": note.pk})
    assert "health is private" in form.text


def test_a_move_takes_no_unticked_turn_out_of_a_private_wing(console):
    converse("Ana: One.", "Ana: Two.", "Ana: Three.")
    apply(console, DRAWERS, "move", saying("Two"), wing="health")
    call("update_wing", wing="health", sharing="private")
    page = apply(console, DRAWERS, "move", saying("One"), saying("Three"), wing="a", between="on")
    assert list(page.context["step"].errors) == ["between"]
    assert texts(wing__name="health") == ["Two."]


def test_a_move_to_where_it_is_reports_no_move(console):
    note = add("A note.", wing="farm")
    assert "there already" in apply(console, DRAWERS, "move", note, wing="Farm").text
    assert "farm / bees: 1." in apply(console, DRAWERS, "move", note, wing="Farm", room="bees").text


def test_a_merge_makes_a_wing_private_only_if_the_owner_agrees(console):
    page, secret, shop = "/admin/memories/wing/", add("a", wing="me").wing, add("b", wing="s").wing
    call("update_wing", wing="me", sharing="private")
    assert "into itself" in apply(console, page, "merge", shop, into=shop.pk).text
    assert "would become private" in apply(console, page, "merge", secret, into=shop.pk).text
    assert fresh(shop).sharing == "normal"
    apply(console, page, "merge", secret, into=shop.pk, make_private="on")
    assert (fresh(shop).sharing, shop.drawers.count()) == ("private", 2)


def test_an_erasure_warns_of_the_stored_file_which_can_be_uploaded_again(console):
    def upload(**more):
        file = SimpleUploadedFile("bees.md", b"The hives stand behind the barn.")
        return apply(console, "/admin/memories/source/add/", chosen=file, wing="farm", **more)

    upload()
    form = console.post(DRAWERS, {"action": "erase", "_selected_action": saying("hives").pk})
    assert "copy of the whole file is deleted" in form.text
    apply(console, "/admin/memories/source/", "erase", saying("hives").source)
    assert "You erased bees.md before" in upload().text
    upload(even_erased="on")
    assert found("hives") == ["The hives stand behind the barn."]


def test_finishing_a_superseded_checkpoint_leaves_the_live_one(console):
    for pick_up in ("Old step", "New step"):
        call("write_checkpoint", wing="shop", work="Pump", pick_up=pick_up)
    page = apply(console, "/admin/diary/checkpoint/", "finish", saying("Old step").checkpoint)
    assert "Nothing was changed" in page.text
    assert "New step" in call("wake_up", wing="shop")["text"]


def test_an_open_form_does_not_undo_a_newer_change_unasked(console):
    def send(form):
        sent = dict(re.findall(r'name="(opened-\w+)" value="(\w+)"', form.text))
        return apply(console, page, "set_entity", bo, entity_name="Bob", type="", **sent)

    call("set_entity", wing="farm", name="Bo")
    page, bo = "/admin/knowledge/entity/", Entity.objects.get()
    form = console.post(page, {"action": "set_entity", "_selected_action": bo.pk})
    call("set_entity", wing="farm", name="Bo", type="person")
    refused = send(form)
    assert (list(refused.context["step"].errors), fresh(bo).name) == (["type"], "Bo")
    send(refused)
    assert fresh(bo).name == "Bob"


def test_an_open_identity_form_does_not_undo_a_newer_change(console):
    page = "/admin/settings/identity/"
    opened = dict(re.findall(r'name="(opened-\w+)" value="(\w+)"', console.get(page).text))
    call("set_identity", text="You are Wren.")
    assert "after you opened" in apply(console, page, text="You are Bo.", **opened).text
    assert call("get_identity")["text"] == "You are Wren."


def test_only_a_drawers_history_offers_a_roll_back(console):
    id = call("create_contact_task", wing="a", text="Call.", reason="b", due_at="2099")["id"]
    call("update_contact_task", id=id, text="Write.")
    page = console.get(f"/admin/contacts/task/{Task.objects.get().pk}/history/").text
    assert ("Write." in page, "Roll back to this" in page) == (True, False)


def test_no_summary_is_promised_without_a_model(console):
    call("write_diary", agent="wren", text="Pruned.")
    page = apply(console, "/admin/diary/narrative/add/", form="self", subject="wren")
    assert "No model is set" in page.text


def employers(console, as_of):
    shown = console.get(FACTS, {"as_of": as_of}).context["cl"].result_list
    return [each.object.name for each in shown]


def test_a_fact_follows_the_one_that_ended_and_its_dates_can_be_changed(console):
    fact = {"wing": "notes", "subject": "Tom", "predicate": "works at"}
    apply(console, f"{FACTS}add/", **fact, object="Acme")
    apply(console, FACTS, "invalidate_fact", acme := Fact.objects.get(), at="2024-03-01")
    assert 'value="invalidate_fact"' not in console.get(f"{FACTS}{acme.pk}/change/").text
    fact["wing"] = "Notes"  # a wing is known by its name in any case
    assert "holds from 2024-03-01" in apply(console, f"{FACTS}add/", **fact, object="Birch").text
    assert (employers(console, "2019"), employers(console, "2025")) == (["Acme"], ["Birch"])

    apply(console, FACTS, "change_dates", Fact.objects.latest("pk"), valid_from="2025-06-01")
    assert (employers(console, "2025"), employers(console, "2026")) == ([], ["Birch"])


def test_refuting_a_mistaken_successor_lets_the_old_value_hold_again(console):
    call("add_fact", wing="a", subject="Tom", predicate="works at", object="Acme")
    apply(console, FACTS, "supersede_fact", Fact.objects.get(), object="Birch")
    today = str(timezone.localdate())
    assert employers(console, today) == ["Birch"]
    apply(console, FACTS, "refute", Fact.objects.latest("pk"), reason="Wrong Tom", reopen="on")
    assert employers(console, today) == ["Acme"]


@pytest.mark.parametrize("start", [2022, 2025])
def test_a_successors_new_start_is_the_end_of_the_value_before_it(console, start):
    apply(console, "/admin/knowledge/predicate/add/", predicate="works at")
    call(
        "add_fact", wing="a", subject="Tom", predicate="works at", object="Acme", valid_from="2020"
    )
    apply(console, FACTS, "supersede_fact", Fact.objects.get(), object="Birch", at="2024-03-01")
    birch = Fact.objects.latest("pk")
    too_early = apply(console, FACTS, "change_dates", birch, valid_from="2019-01-01")
    assert list(too_early.context["step"].errors) == ["valid_from"]

    page = apply(console, FACTS, "change_dates", birch, valid_from=f"{start}-06-01")
    assert "It waits" not in page.text
    assert employers(console, f"{start}-05-31") == ["Acme"]
    assert employers(console, f"{start}-06-01") == ["Birch"]
    apply(console, FACTS, "refute", Fact.objects.latest("pk"), reopen="on")
    assert employers(console, "2026") == ["Acme"]


def test_a_fact_cannot_change_to_the_value_that_it_has(console):
    call("add_fact", wing="a", subject="Tom", predicate="works at", object="Acme")
    page = apply(console, FACTS, "supersede_fact", Fact.objects.get(), object="acme")
    assert list(page.context["step"].errors) == ["object"]


def test_a_relation_is_shown_in_words_and_filters_all_its_spellings(console):
    apply(console, "/admin/knowledge/predicate/add/", predicate="works at")
    for subject, predicate in [("Tom", "works at"), ("Bo", "works_at"), ("Al", "likes")]:
        call("add_fact", wing="a", subject=subject, predicate=predicate, object="Acme")
    page = console.get(FACTS, {"relation": "works_at"})
    assert [each.subject.name for each in page.context["cl"].result_list] == ["Tom", "Bo"]
    assert not jargon_in(page) + jargon_in(console.get("/admin/knowledge/predicate/"))


def test_a_session_with_no_title_is_listed_by_its_first_words(console):
    converse("Ana: Mend the pump.")
    Drawer.objects.update(origin="user")
    Source.objects.update(title="")
    assert "Mend the pump." in console.get("/admin/memories/source/").text


def test_facts_are_added_changed_settled_and_read_as_of_a_date(console):
    fact = {"wing": "notes", "subject": "Ana", "predicate": "lives in"}
    apply(console, "/admin/knowledge/predicate/add/", predicate="lives in")
    apply(console, f"{FACTS}add/", **fact, object="Porto", valid_from="2010-01-01")
    apply(console, FACTS, "supersede_fact", Fact.objects.get(), object="Oslo", at="2015-01-01")
    assert (
        "It waits"
        in apply(console, f"{FACTS}add/", **fact, object="Bonn", valid_from="2020-01-01").text
    )
    apply(
        console,
        "/admin/knowledge/conflict/",
        "settle_conflict",
        Conflict.objects.get(),
        keep="succession",
    )
    apply(console, FACTS, "invalidate_fact", Fact.objects.last(), at="2025-01-01")

    for year, towns in {"2012": ["Porto"], "2015": ["Oslo"], "2024": ["Bonn"], "2025": []}.items():
        shown = console.get(FACTS, {"q": "ana", "as_of": year}).context["cl"].result_list
        assert [each.object.name for each in shown] == towns


def test_entities_and_tunnels_are_managed(console):
    page, one, two = "/admin/knowledge/entity/", add("x", room="one"), add("y", room="two")
    for name in ("Robert", "Bob"):
        apply(console, f"{page}add/", wing="notes", entity_name=name, aliases=f"Mr {name}")
    apply(console, page, "merge_entities", *Entity.objects.all(), into="robert")
    apply(
        console,
        page,
        "set_entity",
        Entity.objects.get(),
        entity_name="Rob",
        aliases="Bob",
        type="person",
    )
    assert Entity.objects.values_list("name", "aliases", "type").get() == (
        "Rob",
        ["Robert", "Bob"],
        "person",
    )

    page = "/admin/knowledge/tunnel/"
    apply(console, f"{page}add/", start=one.room_id, end=two.room_id, label="twins")
    assert "tunnel twins" in console.get(f"{page}map/?room=one").text
    apply(console, page, "delete_tunnel", Tunnel.objects.get())
    assert not Tunnel.objects.exists()
