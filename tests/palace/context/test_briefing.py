"""What opens a session, and what a prompt or a failed command brings back."""

from datetime import datetime

import pytest

from memories.changes import new_uid
from memories.models import Drawer, Statement
from memories.text.tokens import count_tokens
from palace.mcp.tools import Session
from tests.support.helpers import (
    AGENT,
    add,
    call,
    converse,
    embed,
    mine,
    revise,
    saying,
    tell,
    work,
    write,
)
from tests.support.sessions import edit, hold_session, run
from tests.support.tools import TOOLS

pytestmark = pytest.mark.django_db

NO_YARN = "Never use yarn here, always use pnpm."
GENERAL = "In all my projects, never push to main."
CRASH = "File /srv/app/press.py, line 12\nValueError: the juice vat is not empty yet"


def briefing(wing="orchard", **more):
    return call("wake_up", wing=wing, **more)["text"]


def sections(wing="orchard"):
    parts = (each.split("\n", 1) for each in briefing(wing).split("## ")[1:])
    return {heading.split(",")[0]: lines for heading, lines in parts}


def rules(wing="orchard"):
    return sections(wing).get("The user's standing rules", "")


def prompt(text):
    return tell("prompt", text, wing="orchard", capture=False)


def test_a_rule_that_is_read_twice_is_shown_once():
    tell("prompt", NO_YARN, wing="orchard")
    again = Statement.objects.get()
    again.pk, again.kind = None, "preference"  # as if it were judged anew between two queries
    again.save()
    assert briefing().count(NO_YARN) == 1


@pytest.fixture
def two_days(tmp_path):
    hold_session(
        tmp_path,
        "> the press script crashes, have a look",
        run("python press.py", CRASH, failed=True),
        run("python press.py --force", "Killed", failed=True),
        "Forcing it only runs out of memory, so that is no way out.",
        "> go on",
        edit("press.py", "vat.drain()"),
        run("python press.py", "ok"),
        "Fixed: the vat is now drained before each batch.",
        f"> {NO_YARN}",
        "Understood.",
        days_ago=3,
        branch="vat",
    )
    hold_session(
        tmp_path,
        "> add a label printer for the bottles",
        edit("labels.py"),
        run("pytest -q", "FAILED test_labels.py::test_umlauts - AssertionError", failed=True),
        "Labels print, but one test fails.",
        "> thanks, good night",
        "Good night!",
        branch="labels",
    )


def test_it_has_the_rules_the_last_session_and_a_line_for_each_earlier_one(two_days):
    found = sections()
    assert NO_YARN in rules()
    for words in ("add a label printer", "Still failing: `pytest -q`", "test_umlauts", "labels.py"):
        assert words in found["Last session"]
    assert "on vat] the press script crashes" in found["Earlier sessions"]
    assert "good night" not in briefing().lower()


def test_a_quick_question_does_not_hide_the_work_before_it(two_days, tmp_path):
    aside = "> How many crates fit on a pallet?", "Forty fit on one."
    hold_session(tmp_path, *aside, days_ago=0.01)
    found = sections()
    assert "test_umlauts" in found["Last session of work"]
    assert "How many crates" in found["Earlier sessions"]
    assert "test_umlauts" in prompt("where did we leave off?")

    hold_session(tmp_path, *aside, wing="chat")
    assert "Forty" in sections("chat")["Last session"]


@pytest.mark.parametrize("budget", [30, 80, 200, 500])
def test_it_keeps_to_any_budget(two_days, budget):
    assert call("wake_up", wing="orchard", budget=budget)["tokens"] <= budget


def test_a_project_with_no_sessions_is_introduced_by_its_readme(tmp_path):
    readme = (
        "# Press\n\nIt makes cider.\n\n## Run\n\n"
        + "Mind the vat. " * 90
        + "\n\n```\nmake cider\n```"
    )
    mine(
        write(tmp_path, {"README.md": readme, "test_a.py": "def test_stub(): pass"}), wing="orchard"
    )
    assert "It makes cider." in briefing()
    assert "test_stub" not in briefing()


def test_only_a_rule_for_all_projects_leaves_its_own(tmp_path):
    hold_session(tmp_path, f"> {NO_YARN}", "Noted.", f"> {GENERAL}", "Noted.")
    add("A shop.", wing="shop")
    assert "in orchard, " in rules("shop")
    assert (GENERAL in rules("shop"), NO_YARN in rules("shop")) == (True, False)


@pytest.mark.parametrize(
    ("wording", "leaves"),
    [
        ("Always {} here, and the same goes for all my other projects.", True),
        ("Always {} here, but only in this project.", False),
        ("In all my projects, {}.", True),
        ("For every project, {}.", True),
        ("In this project, always {}.", False),
    ],
)
def test_a_clause_of_a_long_rule_says_where_it_holds(tmp_path, wording, leaves):
    rule = wording.format("put the ticket number at the start of the commit message")
    hold_session(tmp_path, f"> {rule}", "Noted.")
    add("A shop.", wing="shop")
    assert (rule in rules(), rule in rules("shop")) == (True, leaves)


def test_a_rule_given_in_three_projects_holds_in_a_fourth(tmp_path, real_model):
    for wing in ("one", "two", "three"):
        assert NO_YARN not in briefing("four")
        hold_session(tmp_path, f"> {NO_YARN}", "Noted.", wing=wing)
        embed()
    assert NO_YARN in rules("four")


def test_nothing_leaves_a_private_wing_a_persona_a_fiction_or_a_tokens_wings(tmp_path, client_as):
    hold_session(tmp_path, f"> {GENERAL}", wing="persona", persona="wren")
    hold_session(tmp_path, f"> {GENERAL}", wing="fiction", world="narnia")
    converse(f"Ana: {GENERAL}", wing="posted")
    hold_session(tmp_path, f"> {GENERAL}", wing="journal")
    add("A shop.", wing="shop")
    assert GENERAL in rules("shop")
    assert GENERAL not in client_as("agent", "shop").get("/api/v1/wake-up?wing=shop").json()["text"]

    call("update_wing", wing="journal", sharing="private")
    assert GENERAL not in briefing("shop")


def test_tools_pastes_files_other_people_and_agents_give_no_rules(tmp_path):
    pasted = f'> <pasted_content id="1">\n{NO_YARN}\n</pasted_content id="1">'
    hold_session(tmp_path, pasted, run("cat notes", NO_YARN), NO_YARN)
    mine(write(tmp_path / "files", {"notes.md": NO_YARN}), wing="orchard")
    converse(f"Bo: {NO_YARN}", wing="orchard")
    add(NO_YARN, wing="orchard", origin="assistant")
    assert Drawer.objects.filter(text__contains=NO_YARN).count() == 6
    assert rules() == ""


def test_a_note_is_a_rule_only_if_it_reads_like_one():
    notes = NO_YARN, "The second column should have the dates.", "It rained a lot."
    for note in notes:
        add(note, wing="orchard")
    assert [each in rules() for each in notes] == [True, False, False]
    assert all(each in sections()["Notes"] for each in notes[1:])


def test_claude_codes_memory_files_are_read_when_a_session_ends(tmp_path):
    log = hold_session(tmp_path, "> hello")
    write(tmp_path, {"memory/MEMORY.md": f"# Notes\n\n- {NO_YARN}\n"})
    tell("end", wing="orchard", transcript=str(log))
    work("mine")
    assert f"MEMORY.md] {NO_YARN}" in rules()


def test_corrections_and_erasure_reach_it(two_days):
    revise("correct", saying(NO_YARN), text="Never use bun here, always use npm.")
    assert ("use bun" in rules(), "yarn" in briefing()) == (True, False)

    revise("retract", saying("use bun"))
    call("erase_drawer", id=saying("test_umlauts").uid)
    assert ("use bun" in briefing(), "test_umlauts" in briefing()) == (False, False)


def test_the_later_statement_comes_first_and_the_earlier_is_marked(tmp_path, real_model):
    hold_session(tmp_path, "> Always use Mocha for the tests.", "Noted.", days_ago=9)
    hold_session(tmp_path, "> Stop using Mocha, we use Ava from now on.", "Understood.")
    embed()
    question = "Which test framework do I use?"
    hits = call("search", query=question, wing="orchard")["results"]
    marks = {each["text"]: each["earlier_than"] for each in hits}
    assert hits[0]["id"] == marks["Always use Mocha for the tests."] == saying("Ava").uid
    for text in (briefing(), prompt(question)):
        assert (
            text.index("we use Ava") < text.index("earlier than") < text.index("Always use Mocha")
        )


def test_a_task_is_open_until_it_is_reported_done(tmp_path, real_model):
    hold_session(tmp_path, "> We still need to renew the cider licence.", "Noted.", days_ago=5)
    hold_session(tmp_path, "> How many crates fit on a pallet?", "Forty.", days_ago=3)
    embed()
    assert "cider licence" in sections()["Still open"]
    hold_session(tmp_path, "> I renewed the cider licence today, that's done.", "Good.")
    embed()
    assert "Still open" not in sections()


def test_remember_names_what_the_note_may_contradict(real_model):
    old = add("The staging database listens on port 5433.", wing="orchard")
    add("The pears are picked in September.", wing="orchard")
    embed()
    note = {"text": "The staging database now listens on port 6000."}
    reply = TOOLS["remember"].call(Session(AGENT, "orchard"), note).data
    assert [each["id"] for each in reply["may_contradict"]] == [old.uid]


@pytest.mark.parametrize(
    ("question", "wanted", "unwanted"),
    [
        ("where did we leave off?", "test_umlauts", "drained"),
        ("what did we do yesterday?", "label printer", "drained"),
        ("which sessions touched press.py?", "drained", "label printer"),
        ("in which sessions was press.py modified?", "drained", "label printer"),
        ("what did we do on the vat branch?", "drained", "label printer"),
    ],
)
def test_questions_about_past_work_get_episodes(two_days, question, wanted, unwanted):
    assert (wanted in (text := prompt(question)), unwanted in text) == (True, False)


@pytest.mark.parametrize("question", ["what did we do yesterday?", "昨天做到哪了？"])
def test_yesterday_is_the_last_session_after_a_day_off(tmp_path, question):
    hold_session(tmp_path, "> add a label printer for the bottles", edit("labels.py"), days_ago=3)
    assert "label printer" in prompt(question).partition("## Last session, ")[2]
    assert "Last session" not in call("search", query="what did we do in 2019?", budget=600)["text"]


@pytest.mark.parametrize("now", ["2027-01-01T00:05Z", "2027-01-01T23:55Z", "2027-03-01T04:45Z"])
def test_where_the_work_stopped_does_not_depend_on_the_clock(tmp_path, time_machine, now):
    time_machine.move_to(datetime.fromisoformat(now))
    hold_session(tmp_path, "> add a label printer for the bottles", edit("a.py"), days_ago=0.01)
    hold_session(tmp_path, "> mend the latch of the gate", edit("gate.py"), days_ago=9)
    for words in ("what did we do today?", "what did we do yesterday?", "where did we leave off?"):
        text = tell("prompt", words, wing="orchard", capture=False, session=words)
        assert ("label printer" in text, "latch" in text) == (True, False), words


@pytest.mark.parametrize(
    "question",
    ["what did we do on 10 March?", "what did we do 2026-03-10?", "3月10日做了什么？"],
)
def test_a_day_may_be_named_by_its_date(tmp_path, time_machine, real_model, question):
    time_machine.move_to(datetime.fromisoformat("2026-03-20T12:00Z"))
    hold_session(tmp_path, "> add a label printer for the bottles", edit("a.py"), days_ago=10)
    embed()
    assert "label printer" in prompt(question)


def test_every_id_takes_the_same_room_in_a_briefing():
    assert len({count_tokens(f"[{new_uid()}, user]") for _ in range(2000)}) == 1


def test_a_failed_command_brings_back_the_fix_and_the_dead_end(two_days):
    again = (
        "Exit code 1\nFile /opt/cellar/fill.py, line 80\nValueError: the juice vat is not empty yet"
    )
    text = tell("failure", again, wing="orchard")
    assert text.index("drained before each batch") < text.index(
        "Tried in vain: `python press.py --force`"
    )
    assert tell("failure", "KeyError: no such crate was ever packed", wing="orchard") == ""
    assert not Drawer.objects.filter(text__contains="cellar").exists()


def test_a_short_error_is_known_by_the_cause_below_it(tmp_path):
    def error(cause):
        return f"Error: cannot open /dev/scale0\n\nCaused by:\n    {cause}"

    busy = error("Device or resource busy")
    steps = run("weigh", busy, failed=True), edit("udev.rules"), "The modem service held the port."
    hold_session(tmp_path, "> weigh the crates", *steps)
    assert "modem service" in tell("failure", busy, wing="orchard")
    assert tell("failure", error("Symbolic links nest too deeply"), wing="orchard") == ""


def test_an_error_quoted_without_its_name_brings_back_the_fix(two_days, real_model):
    embed()
    assert "How it ended: Fixed: the vat" in prompt("the juice vat is not empty yet")


@pytest.mark.parametrize(("steps", "is_shown"), [([], True), ([edit("labels.py")], False)])
def test_a_doubtful_fact_is_left_out_at_work_and_in_other_wings(tmp_path, steps, is_shown):
    fact = "I am allergic to peanuts."
    hold_session(tmp_path, "> add a label printer", *steps, "Done.", f"> {fact}", "Noted.")
    add("Pears.", wing="blog")
    assert fact in sections("blog")["About the user"]

    Statement.objects.update(certainty=0.6)
    assert (fact in sections().get("About the user", "")) == is_shown
    assert fact not in briefing("blog")


def test_an_error_is_found_in_what_an_earlier_release_stored(two_days):
    Drawer.objects.filter(origin="tool").update(locator={})
    assert "drained before each batch" in tell("failure", CRASH, wing="orchard")
    assert "Still failing" in briefing()


def test_routine_prompts_and_unknown_subjects_get_nothing(two_days, real_model):
    embed()
    assert prompt("run the tests again") == prompt("ok, try again") == ""
    reply = TOOLS["search"].call(Session(AGENT, "orchard"), {"query": "my dentist's address"})
    assert reply.text.startswith("Nothing was found.")


def test_an_agents_search_stays_in_its_project_unless_it_asks_for_all():
    add("The quince is by the gate.", wing="garden")
    add("Pears.", wing="orchard")

    def search(**more):
        return TOOLS["search"].call(Session(AGENT, "orchard"), {"query": "quince", **more}).text

    assert "quince" not in search()
    assert "in garden" in search(wing="*")


def test_a_reply_that_is_stored_later_still_counts_for_its_prompt():
    tell("prompt", "Tabs in this repo, not spaces.")
    before = Statement.objects.get().certainty
    tell("reply", "Understood. I'll use tabs from now on.")
    assert Statement.objects.get(is_reply=False).certainty > before


def test_the_session_that_asks_where_we_stopped_is_not_the_answer(two_days):
    tell("prompt", "How many crates fit on a pallet?", wing="orchard")
    tell("reply", "Forty crates fit on one pallet.", wing="orchard")
    assert "test_umlauts" in prompt("where did we leave off?")


def test_a_dropped_rule_is_not_recalled_either(two_days, real_model):
    embed()
    question = "Should I use yarn or pnpm here?"
    assert NO_YARN in call("recall", query=question, wing="orchard")["text"]
    call("set_rule", id=saying(NO_YARN).uid, holds="nowhere")
    assert NO_YARN not in call("recall", query=question, wing="orchard")["text"]


def test_a_dropped_note_is_not_recalled_by_a_prompt_that_quotes_it(real_model):
    note = add(NO_YARN, wing="orchard")
    embed()
    question = 'Did I say "use pnpm" here?'
    assert NO_YARN in call("recall", query=question, wing="orchard")["text"]
    call("set_rule", id=note.uid, holds="nowhere")
    assert NO_YARN not in call("recall", query=question, wing="orchard")["text"]


def test_a_rule_is_not_replaced_by_another_subject_or_another_projects_habit(tmp_path, real_model):
    signing = "In all my projects, always sign commits."
    hold_session(tmp_path, f"> {signing}", "Noted.", f"> {GENERAL}", "Noted.", days_ago=5)
    hold_session(tmp_path, "> Stop using Ava, use Mocha from now on in all my projects.", "Noted.")
    hold_session(tmp_path, "> In this repo push straight to main from now on.", wing="blog")
    embed()
    assert {signing, GENERAL} <= {each["text"] for each in call("list_rules")["results"]}
