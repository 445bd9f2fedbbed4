"""What a known problem, a question for a reason and a question that was asked before bring back."""

from uuid import uuid4

import pytest

from memories.recall.readings import asks_for_a_reason
from tests.support.helpers import call, embed, saying, tell
from tests.support.sessions import edit, hold_session, run

pytestmark = pytest.mark.django_db

NEXT_JOB = (
    "> Now please add a page that lists the barrels.",
    edit("barrels.py"),
    "The page is there.",
)


def prompt(text):
    return tell("prompt", text, wing="orchard", capture=False, session=uuid4().hex)


@pytest.mark.parametrize(
    "line",
    [
        "[crit] {0}#{0}: valve driver answered with a truncated frame",
        '{{"level":"error","msg":"valve driver answered with a truncated frame","id":{0}}}',
        "Warning: valve driver answered with a truncated frame on line {0}",
        "错误：阀门驱动返回了不完整的数据帧，第 {0} 行",
        "press.service: Failed to read valve driver, truncated frame {0}",
    ],
)
def test_an_error_is_known_however_its_program_words_it(tmp_path, line):
    steps = run("tail press.log", line.format(17)), edit("serial.conf"), run("press --check", "ok")
    hold_session(tmp_path, "> the press stalls", *steps, "The baud rate was too high.", *NEXT_JOB)
    text = tell("failure", line.format(9402), wing="orchard")
    assert ("How it ended: The baud rate" in text, "page" in text) == (True, False)


def test_an_ordinary_sentence_is_no_error_message(tmp_path):
    words = "We cannot deliver cider barrels on Sundays"
    hold_session(tmp_path, f"> {words}", edit("days.py"), "Sundays are left out.")
    assert tell("failure", words, wing="orchard") == ""


@pytest.mark.parametrize(
    ("message", "met", "other"),
    [
        ("ModuleNotFoundError: No module named '{}'", "pectin", "tannin"),
        ("AttributeError: 'NoneType' object has no attribute '{}'", "weight", "strip"),
        ("FileNotFoundError: [Errno 2] No such file or directory: 'data/{}.csv'", "figs", "vats"),
    ],
)
def test_a_stock_message_about_another_name_is_another_error(
    tmp_path, real_model, message, met, other
):
    failure = run("press", message.format(met), failed=True)
    hold_session(tmp_path, "> start it", failure, edit("a.py"), run("press"), "It is mended.")
    embed()
    assert "This error was met" in prompt(message.format(met))
    assert "This error was met" not in prompt(message.format(other))
    assert tell("failure", message.format(other), wing="orchard") == ""


def test_source_code_that_would_print_an_error_did_not_meet_it(tmp_path):
    found = run("grep -r valve", 'a.py:3: log.error("valve driver sent a truncated frame: %s")')
    hold_session(tmp_path, "> how does it log?", found, "It writes JSON lines.")
    assert tell("failure", "ERROR valve driver sent a truncated frame: 7", wing="orchard") == ""


def test_the_next_job_is_not_the_fix_for_an_error_that_was_given_up(tmp_path):
    error = "ssh: connect to host cellar port 22: Connection timed out"
    steps = run("./ship.sh", error, failed=True), "The host does not answer."
    hold_session(tmp_path, "> ship it", *steps, *NEXT_JOB[:2], run("pytest"), NEXT_JOB[2])
    text = tell("failure", error, wing="orchard")
    assert ("and not solved" in text, "page" in text) == (True, False)


@pytest.mark.parametrize(
    ("failing", "passing"),
    [
        ("rm -rf .cache && uv run pytest", run("uv run pytest -q")),
        ("uv run pytest && git add .", run("cd vats; uv run pytest | tail")),
        ("git merge vats", run("git commit -a", "[main 1a2b3c4] Merge")),
    ],
)
def test_a_command_that_has_passed_since_is_not_still_failing(tmp_path, failing, passing):
    steps = run(failing, "FAILED", failed=True), run("ls"), passing
    hold_session(tmp_path, "> check the vats", *steps[:2], "I looked.", wing="before")
    hold_session(tmp_path, "> check the vats", *steps, "I looked.", wing="after")
    briefings = [call("wake_up", wing=wing)["text"] for wing in ("before", "after")]
    assert ["Still failing" in each for each in briefings] == [True, False]


def test_a_fix_that_the_user_interrupted_is_not_the_one_that_is_told(tmp_path):
    error = "SchemaError: the crates table lacks a weight column"
    hold_session(
        tmp_path,
        "> the scale crashes at its start",
        run("tail scale.log", error),
        "A quick way is to drop the table.",
        edit("drop.sql"),
        "> Stop. That would lose a whole harvest.",
        edit("add_column.sql"),
        run("scale --check", "ok"),
        "A migration now adds the column, and the rows stay.",
        *NEXT_JOB,
    )
    assert "How it ended: A migration now adds" in tell("failure", error, wing="orchard")


def test_a_problem_in_other_words_brings_the_advice_that_helped(tmp_path, real_model):
    hold_session(
        tmp_path,
        "> The label printer is broken, it prints every label upside down.",
        "Try turning the roll of paper around.",
        "> It still does it.",
        "Then the driver is set to landscape. Choose portrait in its settings.",
        *NEXT_JOB,
    )
    embed()
    text = prompt("The label printer is broken again, the labels come out upside down.")
    assert "How it ended: Then the driver is set to landscape" in text


def test_a_failing_command_without_an_error_line_is_shown_by_its_end(tmp_path):
    output = "dots\n" * 200 + "1) CrateTest::testStacking\n\nTests: 31, Failures: 1."
    hold_session(tmp_path, "> stack the crates", edit("a.php"), run("phpunit", output, failed=True))
    assert "testStacking" in call("wake_up", wing="orchard")["text"]


@pytest.mark.parametrize(
    ("question", "is_told"),
    [("Why did we stay with glass bottles?", True), ("Order more glass bottles.", False)],
)
def test_a_question_for_a_reason_gets_what_was_said_beside_the_decision(
    tmp_path, real_model, question, is_told
):
    hold_session(
        tmp_path,
        "> A salesman offered me a canning line.",
        "It would take eleven years to pay for itself at your volume.",
        "> That is longer than the lease on the barn.",
        "Yes, by four years.",
        "> Then we stay with glass bottles.",
        "Agreed.",
    )
    embed()
    assert ("eleven years" in prompt(question)) == is_told


@pytest.mark.parametrize("question", ["why?", "Why is the test failing?", "Why is this so slow?"])
def test_a_question_about_what_is_in_view_asks_for_no_old_reason(question):
    assert not asks_for_a_reason(question)


def test_a_dropped_rule_does_not_return_with_its_session(tmp_path, real_model):
    rule = "Never use yarn here, always use pnpm."
    hold_session(tmp_path, f"> {rule}", "Noted.", "> Then we stay with glass bottles.", "Agreed.")
    embed()

    def told():
        return call("wake_up", wing="orchard")["text"], prompt("Why did we choose glass bottles?")

    assert all("yarn" in each for each in told())
    call("set_rule", id=saying(rule).uid, holds="nowhere")
    assert not any("yarn" in each for each in told())


@pytest.mark.parametrize("reply", [["I don't know, and the repository does not say."], []])
def test_a_question_without_an_answer_comes_after_the_later_answer(tmp_path, real_model, reply):
    question = "Which yeast goes into the perry?"
    hold_session(tmp_path, f"> {question}", *reply, days_ago=9)
    hold_session(tmp_path, "> Bo rang about the perry, and the yeast for it is EC-1118.", "Good.")
    embed()
    assert "EC-1118" in call("search", query=question, wing="orchard")["results"][0]["text"]


def test_a_question_with_an_answer_keeps_it_first(tmp_path, real_model):
    question = "Which yeast goes into the perry?"
    hold_session(tmp_path, f"> {question}", "It is EC-1118.", days_ago=9)
    hold_session(tmp_path, "> The perry smells of yeast today.", "That is normal.")
    embed()
    assert call("search", query=question, wing="orchard")["results"][0]["text"] == "It is EC-1118."
