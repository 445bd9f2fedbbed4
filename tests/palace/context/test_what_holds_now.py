"""Later statements: which come first, and which mark an earlier one as replaced."""

import pytest

from tests.support.helpers import call, embed, found, tell
from tests.support.sessions import hold_session

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("real_model")]


def say(folder, *prompts):
    """Say each in a session of its own, a day after the one before."""
    for days_ago, words in enumerate(reversed(prompts), 1):
        hold_session(folder, f"> {words}", "Noted.", days_ago=days_ago)
    embed()


def marks(query):
    hits = call("search", query=query, wing="orchard")["results"]
    return {each["text"]: each["earlier_than"] for each in hits if each["origin"] == "user"}


def test_a_new_figure_comes_first_though_nothing_says_that_it_is_a_change(tmp_path):
    say(tmp_path, "My monthly budget for seeds is 40 euros.", "I spend 60 euros a month on seeds.")
    assert "60 euros" in next(iter(marks("What is my monthly budget for seeds?")))


def test_a_statement_that_only_adds_to_another_does_not_mark_it_as_earlier(tmp_path):
    say(tmp_path, "I am allergic to walnuts.", "I am also allergic to shellfish.")
    assert list(marks("What am I allergic to?").values()) == [None, None]
    assert "earlier than" not in call("wake_up", wing="orchard")["text"]


@pytest.mark.parametrize("has_vectors", [True, False])
def test_a_later_decision_in_the_same_talk_does_not_overtake_the_answer(tmp_path, has_vectors):
    hold_session(
        tmp_path,
        "> The pears will be ready in September.",
        "Picking should start then. How many pickers do you need?",
        "> Six pickers for the pear harvest, and Bo will drive the tractor.",
        "Noted. I will remind you to book the pickers a month before the harvest.",
        "> We decided to sell the bruised pears to the cider mill.",
    )
    if has_vectors:
        embed()
    assert "Bo will drive" in found("who drives the tractor at harvest?")[0]


def test_finishing_one_task_leaves_another_open(tmp_path):
    say(
        tmp_path,
        "We still have to renew the cider licence.",
        "We still need to order new bottle labels.",
        "The new bottle labels are ordered, so that is done.",
    )
    for question in ("What is still left to do this week?", "还有哪些事情没做完？"):
        answer = tell("prompt", question, wing="orchard", capture=False, session=question)
        still_open = answer.partition("## Still open")[2].partition("## ")[0]
        assert ("licence" in still_open, "need to order" in still_open) == (True, False)


def test_a_note_on_another_identifier_does_not_overtake_the_one_asked_for():
    codes = [f"ticket_{number}" for number in (48213, 90577, 11642, 73905)]
    for code in codes:
        call("add_drawer", wing="orchard", text=f"{code} is answered.")
    embed()
    assert [found(code)[0] for code in codes] == [f"{code} is answered." for code in codes]


def test_of_two_later_changes_the_one_that_was_asked_about_leads(tmp_path):
    say(
        tmp_path,
        "Crates hold 12 kg of pears, and we store them in the barn.",
        "Make the crates 15 kg from now on.",
        "We no longer store the pears in the barn, they go to the cold room instead.",
    )
    assert "15 kg" in next(iter(marks("How many kg does a crate hold?")))
    assert "cold room" in next(iter(marks("Where do we store the pears?")))


def test_a_replaced_rule_is_marked_among_many_changes_that_have_no_vector_yet(tmp_path):
    others = "logo font port mascot licence slogan theme domain".split()
    said = [
        "Always use Jest for the tests.",
        "Stop using Jest for the tests, use Vitest from now on.",
        *(f"We are switching to a new {each} instead of the old one." for each in others),
    ]
    for days_ago, words in enumerate(reversed(said), 1):
        hold_session(tmp_path, f"> {words}", "Noted.", days_ago=days_ago)
    lines = call("wake_up", wing="orchard")["text"].partition("## Last session")[0].splitlines()
    assert ["earlier than" in line for line in lines if "Always use Jest" in line] == [True]
