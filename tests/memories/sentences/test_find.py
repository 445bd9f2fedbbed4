"""Which sentences of a message are taken for lasting statements, by words alone."""

import pytest

from benchmarks.fit_sentences import digest_of_examples
from memories.sentences.classifier import CERTAIN, classify, weights
from memories.sentences.find import find_in_message, with_support
from memories.sentences.split import split_sentences


def lasting(text, reply=""):
    found = find_in_message(text, reply)
    return [x.span.of(text) for x in found if with_support(x.lasts, x.support) >= CERTAIN]


def test_the_weights_were_fitted_from_the_examples_as_they_are():
    assert str(weights()["examples"]) == digest_of_examples()


@pytest.mark.parametrize(
    ("sentence", "kind"),
    [
        ("Never commit generated files.", "rule"),
        ("以后提交信息一律用英文写", "rule"),
        ("I am allergic to walnuts.", "fact"),
        ("We still need to renew the certificate.", "todo"),
        ("commit this", "routine"),
        ("where did we stop last time?", "recap"),
        ("上次做到哪了", "recap"),
        ("Which port does the proxy use?", "question"),
        ("thanks, good night", "chatter"),
    ],
)
def test_kinds(sentence, kind):
    assert classify(sentence).kind == kind


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Ask Dr. Wu, e.g. today. Then go!", ["Ask Dr. Wu, e.g. today.", "Then go!"]),
        ("先别动。再说吧", ["先别动。", "再说吧"]),
        (
            "Rules:\n- no tabs\n  - no spaces\n1. be brief",
            ["Rules:", "no tabs", "no spaces", "be brief"],
        ),
        ("See\n```\nnever do this\n```\n> nor this\n    nor that\nok", ["See", "ok"]),
        ("Bo 13:44\nnever use locks\n\nfix it", ["fix it"]),
        ("", []),
    ],
)
def test_only_prose_is_split_into_sentences(text, sentences):
    assert [each.of(text) for each in split_sentences(text)] == sentences


@pytest.mark.parametrize(
    "text",
    [
        "My colleague sent me this:\n\nNever deploy on a Friday. Always use tabs.",
        'The wiki says "Never deploy on a Friday, and always use tabs for indentation."',
        "```\n# Never deploy on a Friday.\n```",
        "Should we never deploy on a Friday?",
    ],
)
def test_quoted_and_asked_rules_are_none(text):
    assert lasting(text) == []


def test_a_list_of_rules_gives_each_by_itself():
    rules = ["Never push to main.", "Always write a test first.", "Do not ever edit the lock file."]
    assert lasting("A few ground rules:\n" + "\n".join(f"- {rule}" for rule in rules)) == rules


@pytest.mark.parametrize("greeting", ["Dear Customer,", "Hi Sam,", "尊敬的用户："])
def test_a_pasted_letter_gives_no_rule(greeting):
    rule = "Never restart the gateway yourself."
    own = "Never sign with my surname."
    assert lasting(f"Sum this up please.\n\n{greeting}\n{rule}\nRegards,\nAl\n\n{own}") == [own]


def test_a_greeting_to_the_agent_is_no_letter():
    assert lasting("\nHi Claude,\nNever push to main.") == ["Never push to main."]


def test_a_reply_that_takes_something_on_counts_for_it():
    def support(reply):
        return find_in_message("the blue ones go first", reply)[0].support

    assert support("Understood. I'll do that from now on.") > support("They are in the box.") + 2
