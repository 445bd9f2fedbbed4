"""The overview, a session's page, Review's comparisons and the time zone."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone
from django_q.signals import pre_execute

from contacts.models import Policy
from memories.models import Source
from palace import time_zone
from palace.console import sessions
from palace.hosts.handed import Reason
from tests.support.console import seen_in
from tests.support.helpers import (
    add,
    apply,
    call,
    converse,
    mine,
    revise,
    saying,
    tell,
    texts,
    write,
)
from tests.support.sessions import edit, hold_session, run

pytestmark = pytest.mark.django_db

RULE, NOTE = "Never use yarn in this repo.", "The pruning shears hang in the north barn."


def test_the_overview_has_each_line_of_the_briefing_and_no_private_wing_unasked(console, tmp_path):
    hold_session(tmp_path, "> Add a basket.", edit("basket.py"), "It is added.", days_ago=3)
    hold_session(tmp_path, f"> Add prices. {RULE}", run("pytest", "FAILED x", True), "It fails.")
    add(NOTE, wing="orchard", pinned=True)
    call("write_checkpoint", wing="orchard", work="Prices", pick_up="Mend the test.")
    add("My knee hurts.", wing="health")
    call("update_wing", wing="health", sharing="private")

    page = console.get("/admin/")
    told, briefing = dict(page.context["told"]), call("wake_up", wing="orchard")["text"]
    lines = [line for section in told.values() for line in section]
    assert len(lines) == briefing.count("\n- [")
    assert all(line["text"].splitlines()[0] in briefing for line in lines)
    assert Reason.OTHER.label not in told
    assert told[Reason.RULE.label][0]["rule"]["text"] == RULE
    assert "knee" not in page.text
    assert "knee" in console.get("/admin/", {"wing": "health"}).text


def test_first_steps_are_ticked_off_and_then_go(console):
    assert not any(console.get("/admin/").context["first_steps"].values())
    add(NOTE)
    assert "First steps" in console.get("/admin/").text
    tell("prompt", "Hello there.", wing="orchard")
    assert "First steps" not in console.get("/admin/").text


def test_a_session_shows_what_was_handed_over_then_and_where(console):
    call("add_rule", wing="orchard", text=RULE)
    tell("start", wing="orchard")
    add(NOTE, wing="orchard")
    tell("prompt", "Where do the pruning shears hang?", wing="orchard")
    tell("reply", "In the barn.", wing="orchard")
    revise("correct", saying(NOTE), text="The shears are lost.")

    seen = seen_in(console.get(reverse("console:session", args=[Source.objects.get().uid])))
    expected = [
        RULE,
        "Where do the",
        "It matches the prompt",
        NOTE,
        "changed since",
        "In the barn.",
    ]
    assert [seen.index(each) for each in expected] == sorted(map(seen.index, expected))


def test_a_memory_says_how_much_more_there_is_and_leads_to_its_page_of_it(console, monkeypatch):
    monkeypatch.setattr(sessions, "TURNS_ON_A_PAGE", 5)
    converse(*(f"Ana: Row {number}." for number in range(14)))
    page = console.get(f"/admin/memories/drawer/{saying('Row 6.').pk}/change/")
    assert ("2 more come before" in page.text, "3 more come after" in page.text) == (True, True)
    rows = console.get(page.context["whole"]).context["rows"]
    assert [each.text for each in rows] == [f"Row {number}." for number in range(5, 10)]


def test_review_compares_a_correction_with_the_new_file_and_edit_returns_there(console, tmp_path):
    mine(write(tmp_path, {"plan.md": "We start on Monday. Six pickers come."}))
    revise("correct", saying("Monday"), text="We start on Friday. Six pickers come.")
    mine(write(tmp_path, {"plan.md": "We start on Monday. Nine pickers come."}))
    page = console.get(review := reverse("console:review")).text
    assert ("<del>Friday</del>" in page, "<ins>Nine</ins>" in page) == (True, True)

    both = {"text": "We start on Friday. Nine pickers come.", "return_to": review}
    page = apply(console, "/admin/memories/review/", "reword", saying("Nine"), **both)
    assert (page.request["PATH_INFO"], texts()) == (review, [both["text"]])


def test_a_held_reminder_is_shown_at_the_time_that_it_will_go(console):
    night = timezone.now().replace(hour=23, minute=0, second=0, microsecond=0) + timedelta(2)
    call("create_contact_policy", name="phone", enabled=True, in_sessions=True)
    call(
        "create_contact_task",
        wing="a",
        text="Prune.",
        reason="b",
        due_at=night.isoformat(),
        confirmed=True,
    )
    morning = night + timedelta(hours=9)
    seen = seen_in(console.get("/admin/"))
    assert f"Prune. {morning:%Y-%m-%d} 08:00" in seen
    assert ("Times are in UTC" in seen, "palace contact" in seen) == (True, False)
    assert "08:00 Prune." in console.get("/admin/calendar/", {"day": morning.date()}).text


def test_the_time_zone_is_saved_and_takes_effect_at_once(console, settings, monkeypatch, tmp_path):
    page, zone = reverse("console:time_zone"), {"zone": "Asia/Shanghai", "reminders": "on"}
    call("create_contact_policy", name="phone", timezone="Etc/UTC")
    assert "started with PALACE_TIME_ZONE" in apply(console, page, **zone).text

    file = settings.PALACE_HOME / "settings.env"
    before, settings.TIME_ZONE = file.read_text(), "UTC"  # which has the fixture restore it
    monkeypatch.delenv(time_zone.SETTING)
    try:
        file.write_text("PALACE_TIME_ZONE=UTC\nMY_KEY='a b'\n")
        apply(console, page, **zone)
        assert file.read_text() == "MY_KEY='a b'\nPALACE_TIME_ZONE=Asia/Shanghai\n"
        assert timezone.get_default_timezone_name() == "Asia/Shanghai"
        settings.TIME_ZONE = "UTC"  # as it still is in a worker
        pre_execute.send("django_q")
    finally:
        file.write_text(before)
    assert "Times are in Asia/Shanghai" in console.get("/admin/calendar/").text
    assert Policy.objects.get().timezone == "Asia/Shanghai"


def test_fields_offer_the_names_that_exist(console):
    def offered(kind, **asked):
        return console.get(reverse("console:names", args=[kind]), asked).json()["names"]

    add("a", wing="shop", room="prices", persona="wren")
    add("b", wing="farm", room="bees", world="oz")
    assert (offered("world"), offered("persona")) == (["oz"], ["wren"])
    assert (offered("room", wing="farm"), offered("wing", typed="HO\0")) == (["bees"], ["shop"])
