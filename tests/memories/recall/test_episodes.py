"""Sessions and their episodes, and the summaries that hosts write."""

import pytest

from memories.models import Drawer
from memories.readers.chats.tool_traces import trace
from memories.recall import sessions
from memories.recall.scope import scope_for
from tests.support.helpers import AGENT, call, revise, saying, texts
from tests.support.sessions import edit, hold_session, run

pytestmark = pytest.mark.django_db

ASKED = "Please add a label printer for the bottles."


def test_a_session_lists_what_was_asked_edited_run_and_committed(tmp_path, commands):
    hold_session(
        tmp_path,
        f"> {ASKED}",
        run("pytest -q", "1 failed", failed=True),
        edit("labels.py"),
        run("pytest tests/test_labels.py", "2 passed"),
        "Labels print now.",
        "> commit it",
        run("git commit -am x", "[labels 1a2b3c4] Print labels"),
        "Committed.",
        "> Now count the crates in the cellar.",
        run("make count", "No rule to make target", failed=True),
        branch="labels",
    )
    hold_session(tmp_path, "> Fix the gate.", edit("old_labels.py"), days_ago=4)

    (session,) = call("list_sessions", file="labels.py")["results"]
    first, second = session["episodes"]
    assert (session["branch"], first["request"]["text"]) == ("labels", ASKED)
    assert first["reply"]["text"] == "Labels print now."
    assert (first["commits"], first["still_failing"]) == (["1a2b3c4 Print labels"], [])
    assert second["still_failing"] == ["make count"]
    assert "Still failing: make count" in commands.run("sessions")


def test_a_rule_that_interrupts_the_work_starts_no_episode(tmp_path):
    rule = "> Never use pip here, always use uv."
    hold_session(tmp_path, f"> {ASKED}", run("pip install zebra"), rule, edit("labels.py"), "Done.")
    (session,) = call("list_sessions")["results"]
    assert [each["request"]["text"] for each in session["episodes"]] == [ASKED]


@pytest.mark.parametrize("count", [3, 4, 5, 10, 12, 13, 20])
def test_a_long_session_is_read_at_both_ends(tmp_path, monkeypatch, count):
    monkeypatch.setattr(sessions, "OPENING_TURNS", 4)
    said = [f"Crate {number} is full." for number in range(count)]
    hold_session(tmp_path, *(f"> {each}" for each in said))

    (session,) = sessions.latest_sessions(scope_for(AGENT), 1, turns_read=6)
    assert [turn.text for turn in session.turns] == list(dict.fromkeys(said[:6] + said[-6:]))


@pytest.mark.parametrize("calls", [0, 9])
def test_the_last_episodes_of_a_session_are_those_of_the_whole(tmp_path, commands, calls):
    steps = []
    for number in range(10):
        steps += [f"> Please press the apples of row {number}.", *[run("press")] * calls]
        steps += ["Half are pressed.", "> go on", "All are pressed."]
    hold_session(tmp_path, *steps, branch="press")

    (whole,) = call("list_sessions")["results"]
    assert len(whole["episodes"]) == 10
    for count in (1, 2, 9, 10, 11):
        last = {"episodes": whole["episodes"][-count:], "has_earlier": count < 10}
        assert call("list_sessions", episodes=count)["results"] == [whole | last]
    brief, full = commands.run("sessions"), commands.run("sessions", "--whole")
    assert ("row 1." in brief, "row 2." in brief, "--whole" in brief) == (False, True, True)
    assert ("row 0." in full, "--whole" in full) == (True, False)


def test_an_earlier_session_is_named_by_its_work_however_late_that_began(tmp_path):
    talk = ["> Which apples keep longest in a cold cellar?", "Late ones do."]
    hold_session(tmp_path, *talk * sessions.OPENING_TURNS, f"> {ASKED}", edit("a.py"), days_ago=4)
    hold_session(tmp_path, "> Fix the gate.", edit("gate.py"))
    assert ASKED in call("wake_up", wing="orchard")["text"].partition("Earlier sessions")[2]


def test_a_trace_keeps_an_error_from_the_middle_and_the_lines_that_an_edit_added():
    noise = "test_one PASSED\n" * 200
    assert "KeyError: 'crate'" in trace(
        "Bash", {"command": "x"}, f"{noise}KeyError: 'crate'\n{noise}"
    )
    change = {"old_string": "a = 1\nb = 2", "new_string": "a = 1\nb = 3"}
    assert trace("Edit", {"file_path": "/x/a.py", **change}, "") == "[Edit /x/a.py]\n+ b = 3"
    assert trace("Edit", {"file_path": "/x/.env", **change}, "") == "[Edit /x/.env]"


def test_a_summary_is_the_assistants_and_goes_with_any_turn_before_it(tmp_path):
    hold_session(
        tmp_path, f"> {ASKED}", "Done.", f"= Summary: never print twice. They said: {ASKED}"
    )
    summary = saying("Summary")
    assert (summary.origin, ASKED in summary.text) == ("assistant", False)

    call("erase_drawer", id=saying(ASKED).uid)
    assert texts() == ["Done."]


def test_a_summary_of_turns_that_palace_does_not_have_is_left_out(tmp_path):
    hold_session(tmp_path, "= Summary: a private talk.", "> Go on.")
    assert not Drawer.objects.filter(text__contains="private").exists()


def test_a_summary_is_held_back_when_a_turn_before_it_is_retracted(tmp_path):
    hold_session(tmp_path, f"> {ASKED}", "Done.", "= Summary: they want labels.")
    assert "they want labels" in call("wake_up", wing="orchard")["text"]
    revise("retract", saying(ASKED))
    assert texts() == ["Done."]
