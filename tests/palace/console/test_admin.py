"""Logging in to the admin, and its lists and forms."""

import json

import pytest
from django.contrib import admin
from django.contrib.auth.models import User
from django.test import Client, RequestFactory
from django.urls import reverse
from django.utils import timezone

from contacts.models import Delivery, Task
from diary.models import Narrative, Volume
from knowledge.models import Family
from knowledge.proposals import pairs
from memories.models import Drawer, Job, Room, Source, Wing
from memories.providers.endpoints import usage
from palace.console.login import new_link
from palace.models import LoginLink, Token
from tests.support.console import jargon_in
from tests.support.helpers import (
    AGENT,
    add,
    call,
    converse,
    found,
    mine,
    revise,
    saying,
    write,
)

pytestmark = pytest.mark.django_db

MARKUP = "<script>alert(1)</script>"
MODELS = list(admin.site._registry)


def url(model, view, *arguments):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{view}", args=arguments)


def is_logged_in(client):
    return client.get("/admin/").status_code == 200


def test_a_link_logs_in_once_and_there_is_no_password():
    link, first, second = new_link(), Client(), Client()
    first.get(link)
    second.get(link)

    assert (is_logged_in(first), is_logged_in(second)) == (True, False)
    assert not User.objects.get().has_usable_password()
    assert "palace console" in second.get("/admin/", follow=True).text


def test_a_password_can_be_set_and_taken_away(commands, client):
    assert "at least 12" in commands.refusal("password", stdin="short\n")
    commands.run("password", stdin="a wren in the hedge\n")
    client.post("/admin/login/", {"username": "owner", "password": "a wren in the hedge"})
    assert is_logged_in(client)

    commands.run("password", stdin="\n")
    assert not is_logged_in(client)
    assert not User.objects.get().has_usable_password()


def test_a_link_expires(client):
    link = new_link()
    LoginLink.objects.update(expires_at=timezone.now())
    client.get(link)
    assert not is_logged_in(client)


@pytest.fixture
def markup_everywhere(client_as, tmp_path):
    """Fill every list, with rows in enough states for the actions to find one that they suit."""
    client_as("agent", MARKUP)
    converse(f"Ana: {MARKUP}", wing=MARKUP)
    Job.objects.create(kind="embed", state="failed", message=MARKUP, source=Source.objects.get())
    retracted = call("add_fact", wing=MARKUP, subject=MARKUP, predicate="was", object=MARKUP)
    call("retract", id=retracted["id"], reason=MARKUP)
    files = {"<script>alert(1).md": f"# {MARKUP}", "palace.yaml": f"rooms: ['{MARKUP}']"}
    mine(write(tmp_path, files), wing=MARKUP)
    mine(write(tmp_path, {"<script>alert(1).md": f"# {MARKUP} again"}))
    call("set_predicate", predicate=MARKUP, single_valued=True)
    for value in (MARKUP, "other"):
        call("add_fact", wing=MARKUP, subject=MARKUP, predicate=MARKUP, object=value)
    ends = {"from_wing": MARKUP, "from_room": "general", "to_wing": MARKUP, "to_room": MARKUP}
    add("x", wing=MARKUP, room=MARKUP)
    call("create_tunnel", label=MARKUP, **ends)
    revise("correct", add(MARKUP, wing=MARKUP), AGENT, text=f"{MARKUP}!", reason=MARKUP)
    call("set_model_role", role="asr", endpoint="http://127.0.0.1/v1", model=MARKUP)
    usage.record("asr", 1, 1)
    for state in (Family.State.PUBLISHED, Family.State.DRAFT):
        member = add(MARKUP, wing=MARKUP)
        family = Family.objects.create(wing=member.wing, name=MARKUP, state=state)
        family.memberships.create(drawer=member)
        volume = call("create_volume", wing=MARKUP, title=MARKUP, entries=[family.uid])
        Volume.objects.filter(uid=volume["id"]).update(state=state)
        published = state == Family.State.PUBLISHED
        Narrative.objects.create(
            drawer=member, form="portrait", subject=MARKUP, published=published
        )
    pairs.propose(member, add(MARKUP, wing=MARKUP), "duplicate", MARKUP)
    call("watch_folder", path=str(tmp_path))
    call("create_contact_policy", name=MARKUP, enabled=True, greeting_text=MARKUP)
    spare = call("create_contact_policy", name="spare")["id"]
    call("add_channel", url="desktop", name=MARKUP, policy=spare, test=False)
    for confirmed in (True, True, False):
        task = {"text": MARKUP, "reason": MARKUP, "due_at": "2026", "confirmed": confirmed}
        call("create_contact_task", wing=MARKUP, **task)
    task = Task.objects.earliest("pk")
    Task.objects.filter(pk=task.pk).update(state=Task.State.FAILED, check_at=None)
    for each in (task, Task.objects.latest("pk")):
        each.notices.create(kind="undelivered", due_at=each.due_at, cause=MARKUP)
    Delivery.objects.create(
        task=task,
        policy=task.policy,
        due_at=task.due_at,
        state="uncertain",
        body=json.dumps({"text": MARKUP}),
    ).attempts.create(detail=MARKUP)
    said = {"wing": MARKUP, "text": MARKUP, "evidence": [add(MARKUP, wing=MARKUP).uid]}
    call("write_diary", agent=MARKUP, text=MARKUP)
    call("write_checkpoint", wing=MARKUP, work=MARKUP, goals=[MARKUP])
    call("record_agreement", **said)
    claim = call("record_hypothesis", context=MARKUP, agent_version=MARKUP, **said)
    call("predict", hypothesis=claim["id"], case=f"{MARKUP} is open", probability=1)
    case = call("predict", hypothesis=claim["id"], case=MARKUP, probability=1)
    call(
        "assess_prediction",
        id=case["id"],
        outcome=False,
        note=MARKUP,
        evidence=[add(MARKUP, wing=MARKUP).uid],
    )
    call("add_drawer", kind="commitment", **said | {"text": f"{MARKUP} is open"})
    call("close_commitment", id=call("add_drawer", kind="commitment", **said)["id"], outcome="kept")


@pytest.mark.usefixtures("markup_everywhere")
def test_every_page_opens_and_shows_stored_text_as_text(console, subtests):
    for model in MODELS:
        with subtests.test(model.__name__):
            assert_its_pages_are_sound(console, model)


def assert_its_pages_are_sound(console, model):
    model_admin = admin.site.get_model_admin(model)
    rows = list(model_admin.get_queryset(RequestFactory().get("/")).order_by("-pk"))
    row = rows[0]

    pages = [url(model, "changelist"), url(model, "change", row.pk), url(model, "history", row.pk)]
    pages += [url(model, "add")] * bool(getattr(model_admin, "add_step", None))
    if model in (Wing, Room, Source):
        revert = url(model, "simple_history", row.pk, row.history.last().pk)
        assert console.post(revert).status_code == 404
    for step in getattr(model_admin, "steps", ()):
        suited = next(filter(step.suits, rows), None)
        action = {"action": step.name, "_selected_action": (suited or row).pk}
        form = console.post(pages[0], action, follow=True)
        assert ('name="apply"' if suited else "Nothing was changed") in form.text, step.name
        assert "<script>alert" not in form.text
        assert not jargon_in(form), step.name
    for page in [*pages, reverse("admin:knowledge_room_map", query={"room": MARKUP})]:
        reply = console.get(page, follow=True)
        assert reply.status_code == 200, page
        assert "<script>alert" not in reply.text, page
        assert not jargon_in(reply), page
        assert Client().get(page).status_code == 302
    assert console.get(url(model, "delete", row.pk)).status_code == 403


def test_a_drawers_history_shows_who_changed_it_and_why(console, tmp_path):
    mine(write(tmp_path, {"a.md": "Old words."}))
    mine(write(tmp_path, {"a.md": "New words."}))
    source = Source.objects.get().pk
    assert url(Source, "history", source) in console.get(url(Source, "change", source)).text
    page = console.get(url(Drawer, "history", Drawer.objects.get(text="Old words.").pk))
    assert "Its file changed" in page.text
    assert "Replaced by: - → New words." in page.text


def test_a_list_takes_the_same_queries_for_more_drawers(console, django_assert_max_num_queries):
    for number in range(30):
        add(f"note {number}", wing=f"wing {number}")
        call("add_fact", wing=f"wing {number}", subject="a", predicate="b", object="c")
        revise("correct", saying(f"note {number}"), AGENT, text="other")
        call("create_contact_task", wing=f"wing {number}", text="a", reason="b", due_at="2099")
    for model in MODELS:
        with django_assert_max_num_queries(20):
            console.get(url(model, "changelist"))


def test_renaming_a_wing_keeps_its_old_name_and_is_signed(console):
    wing = add("Prune.", wing="shop").wing
    form = {"name": "store", "kind": "project", "sharing": "normal"}
    for inline in ("folders", "aliases"):
        form |= {f"{inline}-TOTAL_FORMS": 0, f"{inline}-INITIAL_FORMS": 0}
    assert console.post(url(Wing, "change", wing.pk), form).status_code == 302

    assert found("prune", wing="shop") == found("prune", wing="store") == ["Prune."]
    assert wing.history.latest().history_actor == "console:owner"


def test_merging_asks_first(console):
    old, new = add("Prune.", wing="old").wing, add("Graft.", wing="new").wing
    action = {"action": "merge", "_selected_action": old.pk}

    assert "cannot be undone" in console.post(url(Wing, "changelist"), action).text
    assert new.drawers.count() == 1
    console.post(url(Wing, "changelist"), action | {"into": new.pk, "apply": ""})
    assert new.drawers.count() == 2


def test_jobs_are_retried_and_tokens_revoked_from_their_lists(console, owner):
    job = Job.objects.create(kind="embed", state="failed")
    console.post(
        url(Job, "changelist"), {"action": "retry", "_selected_action": job.pk, "apply": ""}
    )
    revoke = {"action": "revoke", "_selected_action": Token.objects.get().pk, "apply": ""}
    console.post(url(Token, "changelist"), revoke)

    assert Job.objects.get().state == "pending"
    assert owner.get("/api/v1/status").status_code == 401
