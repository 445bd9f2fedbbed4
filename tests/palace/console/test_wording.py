"""The console's words: what each action says, and errors beside their fields in both languages."""

import ast
import re

import pytest
from django.contrib import admin
from django.utils import translation

from contacts.holds import Hold
from contacts.models import Policy
from memories.admin.actions import ActionForm
from memories.admin.messages import BY_FIELD
from memories.admin.wording import faults_in, name_in_words, plain
from memories.models import AuditEntry, Job
from memories.recall import scoring
from memories.recall.hits import Hit
from palace.console import signals
from palace.operations.table import OPERATIONS
from tests.support import CHECKOUT
from tests.support.console import seen_in
from tests.support.helpers import apply, call

CHINESE = {"HTTP_ACCEPT_LANGUAGE": "zh-CN"}


def subclasses_of(base):
    return {each for child in base.__subclasses__() for each in (child, *subclasses_of(child))}


def test_every_action_says_what_it_will_do_and_what_it_did():
    steps = [each for each in subclasses_of(ActionForm) if hasattr(each, "name")]
    assert len(steps) > 80
    assert not [
        x for x in steps if not (getattr(x, "explanation", "") and getattr(x, "report", ""))
    ]
    assert not [page for page in admin.site._registry.values() if page.actions]


@pytest.mark.parametrize("language", ["en", "zh-hans"])
def test_no_page_has_two_actions_of_one_name(language):
    with translation.override(language):
        for page in admin.site._registry.values():
            titles = [str(step.title) for step in getattr(page, "steps", ())]
            titles.append(translation.gettext("Close"))  # the theme's own button
            assert len(titles) == len(set(titles)), page


def test_each_message_that_is_reworded_still_exists():
    apps = ("memories", "knowledge", "contacts", "diary", "palace")
    files = [x for app in apps for x in (CHECKOUT / app).rglob("*.py") if "admin" not in x.parts]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text())))
    written = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    assert not [each for known in BY_FIELD.values() for each in known if each not in written]


def test_a_message_loses_the_codes_words():
    both = "due_at: Name a `valid_to` for this drawer. turns.3.text: It is blank."
    assert list(faults_in(both)) == [
        ("due_at", "Name a valid to for this memory."),
        ("turns", "It is blank."),
    ]
    assert plain("KeyError. See the server's log.").startswith("Something went wrong")
    assert name_in_words("create_contact_task") == "add reminder"


@pytest.mark.parametrize(
    ("page", "answers", "field"),
    [
        (
            "contacts/task",
            {"text": "a", "due_at": "soonish", "kind": "reminder", "recurrence": "none"},
            "due_at",
        ),
        ("palace/token", {"token_name": "taken", "role": "agent"}, "token_name"),
        ("memories/watch", {"path": "notes"}, "path"),
        ("memories/drawer", {"text": "a", "wing": "a\tb"}, "wing"),
        ("memories/modelrole", {"roles": "summary", "endpoint": "here", "model": "m"}, "endpoint"),
        ("diary/checkpoint", {"wing": "a"}, "pick_up"),
    ],
)
def test_an_error_stands_beside_its_field_in_chinese(console, page, answers, field):
    call("create_token", name="taken", role="agent")
    console.defaults |= CHINESE
    errors = apply(console, f"/admin/{page}/add/", **answers).context["step"].errors
    assert list(errors) == [field]
    assert re.match(r"[\u4e00-\u9fff]", errors[field][0])


def test_each_signal_of_the_ranking_has_a_label_and_a_share():
    later_steps = Hit(candidate=None, score=0, relevance=0).signals
    assert set(signals.LABELS) == {*scoring.WEIGHTS, *later_steps}
    shown = signals.bars({"words": 0.25, "meaning": 0.75, "tool": -0.5, "when": 0.001})
    assert [each.percent for each in shown] == [75, 25, -50]


def test_a_held_reminder_speaks_to_the_owner(console):
    assert not [hold for hold in Hold if "owner" in hold.told_to_owner]
    call("create_contact_task", wing="a", text="Call.", reason="b", due_at="2099")
    Policy.objects.update(enabled=False)
    assert "only you can turn it on" in seen_in(console.get("/admin/contacts/task/"))


def test_a_tables_footer_is_a_count(console):
    assert "0 in all" in seen_in(console.get("/admin/memories/usage/"))


def test_stored_names_are_shown_in_chinese(console):
    call("set_entity", wing="a", name="Bo", type="person")
    job = Job.objects.create(kind="reindex")
    console.defaults |= CHINESE
    for page in (
        "knowledge/entity/",
        f"memories/job/{job.pk}/change/",
        f"memories/auditentry/{AuditEntry.objects.latest('pk').pk}/change/",
    ):
        reply = console.get(f"/admin/{page}")
        assert reply.status_code == 200
        assert not re.findall(r"\b(?:real|person|reindex|set_entity)\b", seen_in(reply))
    with translation.override("zh-hans"):
        actions = [name_in_words(name) for name, each in OPERATIONS.items() if each.writes]
    assert not [each for each in actions if re.search("[a-z]", each)]
