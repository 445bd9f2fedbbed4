"""Volumes, and the narratives that the summary model writes."""

import json
import re
from datetime import UTC, datetime

import pytest

from diary.models import Narrative, Volume, Writing
from diary.narratives import requests, writing
from knowledge.models import Family, Membership
from memories import jobs
from memories.errors import InvalidInput
from memories.models import Drawer, Job
from tests.support.dumps import places_holding
from tests.support.helpers import (
    AGENT,
    add,
    apply,
    call,
    converse,
    found,
    fresh,
    revise,
    saying,
    work,
)
from tests.support.model_server import said

pytestmark = pytest.mark.django_db


def on(day):
    return datetime(2026, 3, day, 12, tzinfo=UTC)


def family_of(*drawers):
    family = Family.objects.create(wing=drawers[0].wing, name="Pears")
    Membership.objects.bulk_create(Membership(drawer=each, family=family) for each in drawers)
    return family


@pytest.fixture
def narrate(give, model_server):
    """The stand-in model repeats the markers, such as #7, that occur in its request."""
    give("summary")

    def marks(asked):
        records = json.loads(asked.body["messages"][1]["content"])["records"]
        return said("Told: " + " ".join(re.findall(r"#\w+", json.dumps(records))))

    model_server.answer = marks

    def narrate(form, subject, **place):
        call("write_narrative", form=form, subject=subject, **place)
        assert work("narrate")[-1].state == "done"
        return Drawer.objects.get(narrative__form=form)

    return narrate


def test_a_volume_reads_as_a_timeline_of_what_holds_now():
    first, wrong, gone = (
        add(text, occurred_at=on(day)) for day, text in enumerate(("Bought.", "Sold.", "Lost."), 1)
    )
    family = family_of(*(add(f"Pear {day}.", occurred_at=on(day)) for day in (9, 7, 5, 8, 6)))
    volume = call(
        "create_volume",
        wing="notes",
        title="Spring",
        entries=[family.uid, wrong.uid, gone.uid, first.uid],
        by_time=True,
    )
    revise("correct", wrong, AGENT, text="Let.")
    call("erase_drawer", id=gone.uid)

    timeline = call("read_volume", id=volume["id"], per_family=3)["timeline"]
    assert [[each["text"] for each in chapter["drawers"]] for chapter in timeline] == [
        ["Bought."],
        ["Let."],
        ["Pear 5.", "Pear 7.", "Pear 9."],
    ]
    assert (timeline[2]["title"], timeline[2]["omitted"], timeline[2]["until"][:10]) == (
        "Pears",
        2,
        "2026-03-09",
    )

    call("update_volume", id=volume["id"], title="Summer", entries=[first.uid])
    assert call("update_volume", id=volume["id"], to_revision=1) == volume | {"revision": 3}
    with pytest.raises(InvalidInput, match=r"^entries"):
        call("update_volume", id=volume["id"], entries=[add("Elsewhere.", wing="flat").uid])


def test_a_summary_is_over_all_its_drawers_in_order_however_many(
    narrate, monkeypatch, model_server
):
    monkeypatch.setattr(writing, "REQUEST_TOKENS", 150)
    monkeypatch.setattr(jobs, "SLICE_SECONDS", 0)
    converse(*(f"Ana: #{number} {'and so on ' * 20}" for number in range(60)))
    summary = narrate("conversation", saying("#7 ").source.uid)

    assert summary.text == "Told: " + " ".join(f"#{number}" for number in range(60))
    assert (summary.origin, summary.generated_by, summary.evidence.count()) == (
        "inference",
        "stand-in",
        60,
    )
    assert len(model_server.asked) > 61  # so notes were condensed too
    assert not Writing.objects.exists()


def test_a_conversations_summary_has_a_corrected_turn_in_its_place(narrate):
    converse("Ana: Pears #1.", "Ana: Plums #2.", "Ana: Figs #3.")
    once = revise("correct", saying("#2"), AGENT, text="Quinces #4.")
    call("correct", AGENT, id=once["id"], text="Apples #5.", reason="Misheard again")
    assert narrate("conversation", saying("#1").source.uid).text == "Told: #1 #5 #3"


def test_a_stale_narrative_is_written_again_as_a_revision_that_can_be_rolled_back(narrate):
    family = family_of(wrong := add("#sour"), add("#ripe"))
    summary = narrate("family", family.uid)
    revise("correct", wrong, text="#sweet")
    assert (fresh(summary).status, found("told")) == ("needs_review", [])

    call("regenerate_narrative", id=summary.uid)
    work("narrate")
    assert (found("told"), Narrative.objects.count()) == (["Told: #sweet #ripe"], 1)
    rolled_back = revise("roll_back", summary, to_revision=1)
    assert (rolled_back["text"], rolled_back["status"]) == ("Told: #sour #ripe", "needs_review")


def test_only_what_is_published_reaches_wake_up(narrate):
    def waking():
        return re.findall(r"narrative, generated\] (.*)", call("wake_up", wing="notes")["text"])

    family = family_of(add("#pear"))
    volume = call(
        "create_volume", wing="notes", title="Spring", entries=[add("#plum").uid, family.uid]
    )
    narrate("family", family.uid)
    prose = narrate("volume", volume["id"])
    assert waking() == []
    call("publish_narrative", id=prose.uid)
    call("update_family", id=family.uid, state="published")
    assert waking() == ["Told: #plum #pear", "Told: #pear"]


def test_a_portrait_draws_on_all_that_names_the_person_and_no_private_wing(narrate):
    converse("Bo: #own", "Ana: Robert is #kind", "Ana: A boat is #wet", wing="notes")
    call("set_entity", wing="notes", name="Bo", aliases=["Robert"])
    (
        add("Bo is #away", wing="flat"),
        add("Bo is #secret", wing="journal"),
        add("Bo is a #wizard", world="oz"),
    )
    call("update_wing", wing="journal", sharing="private")
    assert narrate("portrait", "Bo", wing="notes").text == "Told: #own #kind"
    assert narrate("portrait", "bo", wing="notes", all_wings=True).text == "Told: #own #kind #away"
    with pytest.raises(InvalidInput, match=r"^subject: No current drawer"):
        narrate("portrait", "Cy", wing="notes")


def test_erasing_what_a_portrait_was_written_from_leaves_no_name(narrate):
    note = add("Zyxwalrus is #kind")
    narrate("portrait", "Zyxwalrus", wing="notes")
    call("erase_drawer", id=note.uid)
    assert not places_holding("zyxwalrus")


def test_a_reply_that_echoes_the_request_is_not_stored(narrate, model_server):
    model_server.answer = lambda asked: said(asked.body["messages"][1]["content"])
    call("write_narrative", form="family", subject=family_of(add("#pear")).uid)
    assert ("not prose" in work("narrate")[0].message, Narrative.objects.count()) == (True, 0)


def test_an_agents_own_story_leaves_its_hypotheses_out(narrate):
    entry = call("write_diary", AGENT, agent="wren", text="#pruned")
    call(
        "record_hypothesis",
        wing="diary-wren",
        text="#shy",
        context="c",
        agent_version="v",
        evidence=[entry["id"]],
    )
    assert narrate("self", "wren").text == "Told: #pruned"


def test_the_daily_diary_is_opt_in_and_writes_each_ended_day_once(narrate, time_machine):
    time_machine.move_to(on(10))
    for day in (8, 9, 10):
        add(f"#day{day}", occurred_at=on(day))
    requests.start_daily_diaries()
    assert not Job.objects.filter(kind="narrate").exists()

    call("update_wing", wing="notes", daily_diary=True)
    for _ in range(2):
        requests.start_daily_diaries()
        assert len(work("narrate")) == 2
    days = call("list_narratives", form="day")["results"]
    assert [(each["subject"], each["text"]) for each in days] == [
        ("2026-03-09", "Told: #day9"),
        ("2026-03-08", "Told: #day8"),
    ]


@pytest.mark.parametrize("change", ["erase_drawer", "retract"])
def test_a_drawer_that_is_removed_during_writing_does_not_survive_in_the_narrative(
    narrate, monkeypatch, change
):
    monkeypatch.setattr(writing, "REQUEST_TOKENS", 30)
    monkeypatch.setattr(jobs, "SLICE_SECONDS", 0)
    family = family_of(secret := add("#zyxwalrus"), add("#pear"), add("#plum"))
    job = call("write_narrative", form="family", subject=family.uid)
    jobs.run_slice(Job.objects.get(uid=job["id"]).pk)
    assert "diary_writing" in places_holding("zyxwalrus")

    call(change, id=secret.uid, **{"reason": "No"} if change == "retract" else {})
    work("narrate")
    assert found("told") == (["Told: #pear #plum"] if change == "erase_drawer" else [])
    assert change == "retract" or not places_holding("zyxwalrus")


def test_the_console_makes_a_volume_and_has_it_written_up(narrate, console):
    note = add("#pear")
    apply(
        console,
        "/admin/diary/volume/add/",
        wing=note.wing.name,
        new_title="Spring",
        entries=note.uid,
    )
    apply(console, "/admin/diary/volume/", "summarise", Volume.objects.get())
    work("narrate")
    apply(console, "/admin/diary/narrative/", "publish", Narrative.objects.get())
    assert "Told: #pear" in call("wake_up", wing="notes")["text"]


@pytest.mark.parametrize("slices", [1, 2], ids=["before it is read", "after it is read"])
@pytest.mark.parametrize("is_moved", [False, True])
def test_what_is_made_private_during_writing_reaches_the_model_no_more(
    narrate, model_server, monkeypatch, slices, is_moved
):
    monkeypatch.setattr(writing, "REQUEST_TOKENS", 30)
    monkeypatch.setattr(jobs, "SLICE_SECONDS", 0)
    _, secret, _ = add("Bo #pear"), add("Bo #secret", wing="flat"), add("Bo #plum")
    add("Mine.", wing="journal")
    job = call("write_narrative", form="portrait", subject="Bo", wing="notes", all_wings=True)
    for _ in range(slices):
        jobs.run_slice(Job.objects.get(uid=job["id"]).pk)
    assert ("#secret" in str(Writing.objects.get().notes)) == (slices == 2)

    call("update_wing", wing="journal" if is_moved else "flat", sharing="private")
    if is_moved:
        Drawer.objects.filter(pk=secret.pk).update(wing=(to := saying("Mine")).wing, room=to.room)
    answer, asked = model_server.answer, []
    model_server.answer = lambda request: asked.append(request.body) or answer(request)
    work("narrate")
    assert "#secret" not in str(asked)
    assert Drawer.objects.get(narrative__form="portrait").text == "Told: #pear #plum"
