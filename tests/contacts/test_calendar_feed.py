"""The calendar feed, and its token."""

import pytest
from icalendar import Calendar

from contacts.models.tasks import WANTED, Task
from memories.callers import COMMAND_LINE
from tests.support.dumps import places_holding
from tests.support.helpers import add, call, revise


def test_the_feed_has_reminders_and_their_repeats_but_no_suggestions(scene, client):
    scene.set_policy(require_confirmation=True)
    owners = {"caller": COMMAND_LINE, "confirmed": True}
    scene.plan("Sent; once,\nEND:VEVENT 梨", **owners)
    scene.plan("Rent.", "2026-03-31 09:00", recurrence="monthly", expires_at="2026-06", **owners)
    scene.plan("An agent's idea.")
    scene.act("cancel", scene.plan("Cancelled.", "2026-04", **owners))
    scene.run()
    events = Calendar.from_ical(client.get(call("create_calendar_feed")["path"]).content).events
    assert [(f"{each.start:%m-%d %H}", each["description"]) for each in events] == [
        ("03-09 12", "Sent; once,\nEND:VEVENT 梨"),
        ("03-31 09", "Rent."),
        ("04-30 09", "Rent."),
        ("05-31 09", "Rent."),
    ]
    assert len({each["uid"] for each in events}) == 4


def test_an_address_works_until_it_is_replaced_or_revoked(db, client, console):
    first = call("create_calendar_feed")["path"]
    second = console.post("/admin/calendar/", {"feed": "create"}).context["feed_address"]
    assert [client.get(each).status_code for each in (first, second)] == [404, 200]
    assert not places_holding(second[-30:-4].lower())
    console.post("/admin/calendar/", {"feed": "revoke"})
    assert client.get(second).status_code == 404


@pytest.mark.parametrize("policy", [{}, {"enabled": False}])
def test_a_reminder_whose_request_is_retracted_leaves_the_feed(scene, client, policy):
    scene.set_policy(require_confirmation=True, **policy)
    scene.plan(due_at="2026-03-10 09:00")
    Task.objects.update(confirmed=True, request=(request := add("Remind me tomorrow at nine.")))
    feed = call("create_calendar_feed")["path"]
    assert b"Water the pears." in client.get(feed).content
    revise("retract", request)
    assert b"Water the pears." not in client.get(feed).content
    # Nor does it still go past the daily cap.
    assert not Task.objects.get().is_wanted
    assert (Task.objects.filter(WANTED).count(), Task.objects.filter(~WANTED).count()) == (0, 1)
