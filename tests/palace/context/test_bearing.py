"""A lasting statement reaches a prompt that it bears on, though they share no word."""

import pytest

from tests.support.helpers import call, converse, embed

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("real_model")]

ALLERGY, KNEE, PIP = (
    "I'm allergic to shellfish.",
    "我膝盖不好，不能跑步",
    "never use pip here, use uv",
)


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Find me a good restaurant", [ALLERGY]),
        ("推荐一家餐厅", [ALLERGY]),
        ("Find me a good restaurant for today", [ALLERGY]),
        ("What should I cook today?", [ALLERGY]),
        ("install `httpx`", [PIP]),
        ("plan a workout for me", [KNEE]),
        ("add httpx", [PIP]),
        ("we need a yaml parser", [PIP]),
        ("recommend a novel", []),
        ("explain this function", []),
        ("ok go ahead", []),
    ],
)
def test_a_prompt_gets_the_statements_on_its_subject_and_no_others(prompt, expected):
    converse(
        *(f"Ana: {each}" for each in (ALLERGY, KNEE, PIP, "I have a cat called Miso.")),
        wing="orchard",
    )
    embed()
    handed = call("recall", query=prompt, wing="orchard")["results"]
    assert [each["text"] for each in handed] == expected
