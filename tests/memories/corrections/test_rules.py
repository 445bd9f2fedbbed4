"""The owner's say over lasting statements."""

import importlib
import io
from dataclasses import replace

import pytest
from django.apps import apps

from memories.errors import Forbidden, InvalidInput, NotFound
from memories.models import RuleChoice, Statement, Wing
from palace.export.load import import_export
from palace.export.write import records
from tests.support.furnished import as_export, empty_the_palace
from tests.support.helpers import (
    AGENT,
    HOST,
    add,
    call,
    embed,
    log_line,
    mine,
    revise,
    saying,
    upload,
    work,
    write,
)
from tests.support.sessions import hold_session

pytestmark = pytest.mark.django_db

FIRST, SECOND = "Never use yarn in this repo.", "Always run the linter before you commit."


def listed(wing="orchard", **more):
    return {each["text"]: each for each in call("list_rules", wing=wing, **more)["results"]}


@pytest.fixture
def said(tmp_path):
    add("A shop.", wing="shop", origin="assistant", kind="procedure")
    hold_session(tmp_path, f"> {FIRST}\n{SECOND}", "Noted.")
    return listed()


def test_a_dropped_rule_stays_dropped_when_it_is_indexed_or_said_again(said, tmp_path):
    call("set_rule", id=said[SECOND]["id"], holds="nowhere")
    call("reindex")
    work("reindex")
    hold_session(tmp_path, f"> {SECOND}", "Noted.")
    assert (list(listed()), list(listed(dropped=True))) == ([FIRST], [SECOND])

    call("set_rule", id=said[SECOND]["id"], holds="here")
    assert SECOND in listed()


def test_a_choice_of_scope_survives_an_export(said):
    call("set_rule", id=said[FIRST]["id"], holds="everywhere")
    exported = list(records())
    empty_the_palace()
    import_export(io.BytesIO(as_export(exported)))
    assert (FIRST in listed("shop"), SECOND in listed("shop")) == (True, False)


def test_an_added_rule_is_one_whatever_it_sounds_like_and_however_it_is_reworded():
    rule = call("add_rule", wing="orchard", text="Pears first?", everywhere=True)
    revise("correct", saying("Pears"), text="Quinces first?")
    assert listed("shop")["Quinces first?"] | {"text": "Pears first?"} == rule
    assert "all projects] Quinces first?" in call("wake_up", wing="shop")["text"]


@pytest.mark.parametrize("is_limited", [True, False])
@pytest.mark.parametrize("way", ["hook", "hook and log", "chat.jsonl", "chat.txt"])
def test_a_token_limited_to_a_wing_sets_no_rule_for_others(tmp_path, own_folders, way, is_limited):
    rule = "In all my projects, never use yarn."
    for wing in ("orchard", "shop"):
        add("A place.", wing=wing, origin="assistant", kind="procedure")
    own = frozenset([Wing.objects.get(name="orchard").pk])
    token = replace(HOST, wing_ids=own if is_limited else None)
    transcript = f"User: {rule}\n\nAssistant: Noted.\n\nUser: Thanks.\n\nAssistant: Bye.\n"
    write(tmp_path, {"chat.jsonl": log_line("1", "user", rule), "chat.txt": transcript})
    if way.startswith("hook"):
        event = {"id": "1", "event": "prompt", "host": "claude-code", "session": "session"}
        call("host_event", token, **event, wing="orchard", text=rule)
    else:
        upload(tmp_path / way, token, wing="orchard")
    if way == "hook and log":
        mine(tmp_path / "chat.jsonl", wing="orchard")
    assert (rule in listed("shop")) != is_limited

    call("reindex")
    work("reindex")
    embed()
    assert (rule in listed("shop")) != is_limited
    call("set_rule", id=listed()[rule]["id"], holds="everywhere")
    assert rule in listed("shop")


def test_a_choice_goes_with_its_drawer(said):
    call("set_rule", id=said[FIRST]["id"], holds="here")
    call("erase_drawer", id=said[FIRST]["drawer"])
    assert (listed(), RuleChoice.objects.count()) == ({}, 0)


def test_refusals(said):
    id = said[FIRST]["id"]
    with pytest.raises(Forbidden):
        call("set_rule", AGENT, id=id, holds="nowhere")
    with pytest.raises(NotFound, match="palace rules"):
        call("set_rule", id=f"{id}@999", holds="nowhere")
    call("update_wing", wing="orchard", sharing="private")
    with pytest.raises(InvalidInput, match="private wing"):
        call("set_rule", id=id, holds="everywhere")


def test_an_upgraded_palace_finds_its_statements_in_the_background(said):
    Statement.objects.all().delete()
    importlib.import_module("memories.migrations.0005_statements").start_finding(apps, None)
    assert listed() == {}
    work("find_statements")
    assert listed() == said


def test_the_commands(said, commands):
    assert SECOND in commands.run("rules")
    assert "was dropped" in commands.run("rules", "drop", said[SECOND]["id"])
    assert "holds everywhere" in commands.run("rules", "add", "Be brief.", "--everywhere")
    shown = commands.run("rules", "--wing", "orchard")
    assert ("Be brief." in shown, SECOND in shown) == (True, False)
