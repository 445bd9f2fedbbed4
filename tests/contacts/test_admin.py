"""The admin's pages for contact policies, tasks and deliveries."""

from contacts.models import Delivery, Policy, Task
from memories.models import Wing
from tests.support.helpers import apply

POLICIES, TASKS = "/admin/contacts/policy/", "/admin/contacts/task/"
SUGGESTIONS, UNCERTAIN = "/admin/contacts/suggestion/", "/admin/contacts/uncertain/"


def as_shown(page):
    step = page.context["step"]
    return {field.name: field.value() for field in step if field.value() not in (None, False)}


def opened(console, page, action, row):
    return as_shown(console.post(page, {"action": action, "_selected_action": row.pk}))


def test_a_policy_is_added_changed_and_tested(offline_scene, console):
    apply(
        console,
        f"{POLICIES}add/",
        **as_shown(console.get(f"{POLICIES}add/")) | {"policy_name": "mail"},
    )
    assert not Policy.objects.get(name="mail").enabled

    phone = Policy.objects.get(name="phone")
    form = opened(console, POLICIES, "edit", phone) | {"min_interval_minutes": 5}
    assert (
        "Use HTTPS"
        in apply(
            console, POLICIES, "edit", phone, **form | {"callback_url": "http://a.example"}
        ).text
    )
    apply(console, POLICIES, "edit", phone, **form | {"wings": ["preferences"]})
    phone.refresh_from_db()
    assert (phone.enabled, phone.min_interval_minutes, phone.all_wings) == (True, 5, False)

    assert "Cannot connect" in apply(console, POLICIES, "test", phone).text
    offline_scene.host.listen()
    assert "test message is sent" in apply(console, POLICIES, "test", phone).text
    assert [each.message["type"] for each in offline_scene.host.arrivals] == ["contact.test"]


def test_the_owner_confirms_only_the_words_that_were_shown(scene, console):
    scene.set_policy(require_confirmation=True)
    planned = scene.plan()
    assert "Water the pears." in console.get(SUGGESTIONS).text
    seen = opened(console, SUGGESTIONS, "confirm", task := Task.objects.get())
    scene.act("update", planned, text="Sell the farm.")
    assert "has changed since" in apply(console, SUGGESTIONS, "confirm", task, **seen).text

    apply(console, TASKS, "edit", task, **opened(console, TASKS, "edit", task) | {"text": "Pick."})
    page = apply(
        console,
        SUGGESTIONS,
        "confirm",
        task,
        from_page="",
        **opened(console, SUGGESTIONS, "confirm", task),
    )
    assert (scene.run(), "exist" in page.text) == (["Pick."], False)
    assert "Pick." not in console.get(TASKS).text
    apply(console, TASKS, "snooze", task, minutes=5)
    assert "Pick." in console.get(TASKS).text


def test_a_task_is_added_and_its_uncertain_delivery_settled(scene, console):
    form = {
        "text": "Prune.",
        "reason": "Spring",
        "due_at": "2026-03-09 12:00",
        "kind": "reminder",
        "recurrence": "none",
    }
    apply(console, f"{TASKS}add/", wing=Wing.objects.first().name, **form)
    scene.answer(500)
    scene.run()
    assert "Prune." in console.get(UNCERTAIN).text
    apply(console, UNCERTAIN, "settle", Delivery.objects.get(), outcome="sent")
    assert "Prune." not in console.get(UNCERTAIN).text
    assert scene.receipts() == [("sent", "ambiguous", "sent")]


def test_a_repeating_reminder_that_failed_has_the_button_that_it_names(scene, console):
    scene.plan(recurrence="daily")
    scene.answer(401)
    scene.run()
    page = console.get(f"{TASKS}{Task.objects.get().pk}/change/").text
    assert ("Resume it" in page, 'value="resume"' in page) == (True, True)
    apply(console, TASKS, "resume", Task.objects.get())
    assert scene.run() == ["Water the pears."]
