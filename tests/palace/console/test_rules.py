"""The console's page of rules."""

import pytest
from django.urls import reverse

from tests.support.helpers import add, apply, call, saying, texts
from tests.support.sessions import hold_session

pytestmark = pytest.mark.django_db

PAGE, RULE = "/admin/rules/", "Never use yarn in this repo."


def is_told(wing, text=RULE):
    return text in call("wake_up", wing=wing)["text"]


def choose(console, rule, action, **answers):
    page = reverse("console:change_rule", args=[rule["id"], action])
    return apply(console, page, return_to=f"{PAGE}?wing=orchard", **answers)


def offered(rule):
    return {step.name for step in rule["steps"]}


def test_a_rule_leads_to_its_source_and_is_rescoped_dropped_and_brought_back(console, tmp_path):
    add("A shop.", wing="shop")
    add("Never run this as root.", wing="orchard", origin="tool")  # which is no rule of the user's
    hold_session(tmp_path, f"> {RULE}", "Noted.")
    page = console.get(PAGE, {"wing": "orchard"})
    [(heading, [rule])] = page.context["groups"]
    assert (heading, offered(rule)) == ("Rules", {"edit", "everywhere", "nowhere"})
    source = reverse("admin:memories_drawer_change", args=[rule["drawer"]])
    assert source in page.text
    assert RULE in console.get(source).text

    assert "now holds in all wings" in choose(console, rule, "everywhere").text
    assert is_told("shop")
    page = choose(console, rule, "nowhere")
    assert (page.context["groups"], page.context["dropped"][0]["text"]) == ([], RULE)
    assert "now holds in orchard only" in choose(console, rule, "here").text
    assert (is_told("orchard"), is_told("shop")) == (True, False)
    assert "changed or erased" in choose(console, {"id": f"{rule['drawer']}@99"}, "here").text


def test_a_rule_is_added_once_and_never_leaves_a_private_wing(console):
    add("The scan was clear.", wing="health")
    call("update_wing", wing="health", sharing="private")
    page = apply(console, f"{PAGE}add/", wing="health", text=RULE, everywhere="on")
    assert list(page.context["step"].errors) == ["everywhere"]

    for _ in range(2):
        page = apply(console, f"{PAGE}add/", wing="health", text=RULE)
    [(_, [rule])] = page.context["groups"]
    assert (offered(rule), is_told("health")) == ({"edit", "nowhere"}, True)
    assert RULE not in console.get(PAGE).text


def test_a_rule_added_to_a_shared_wing_holds_everywhere(console):
    add("Tea.", wing="me")
    call("update_wing", wing="me", sharing="shared")
    page = apply(console, f"{PAGE}add/", wing="me", text=RULE)
    assert "now holds in all wings" in page.text


def test_an_edited_rule_is_told_in_its_new_words_and_its_conversation_stays(console, tmp_path):
    def edit(text):
        [(_, [rule])] = console.get(PAGE, {"wing": "orchard"}).context["groups"]
        choose(console, rule, "edit", text=text)
        return [each["text"] for each in call("list_rules", wing="orchard")["results"]]

    hold_session(tmp_path, f"> Hello. {RULE}", "Noted.")
    assert edit("Never use npm here.") == ["Never use npm here."]
    assert edit("Always use pnpm.") == ["Always use pnpm."]
    assert is_told("orchard", "Always use pnpm.")
    assert texts() == [f"Hello. {RULE}", "Noted.", "Always use pnpm."]
    choose(console, {"id": saying("pnpm").uid}, "nowhere")
    assert not is_told("orchard", "Always use pnpm.")
