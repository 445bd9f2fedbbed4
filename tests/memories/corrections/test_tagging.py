import pytest

from memories.corrections.tagging import tags_of
from tests.support.chat_samples import (
    as_json,
    gpt_chat,
    gpt_message,
)
from tests.support.helpers import (
    active,
    call,
    converse,
    found,
    mine,
    write,
)

pytestmark = pytest.mark.django_db


def chat(*texts):
    messages = (gpt_message(("user", "assistant")[n % 2], text) for n, text in enumerate(texts))
    return as_json(gpt_chat("a", *messages))


def rooms():
    return [[drawer.room.name, *drawer.also_in] for drawer in active()]


def test_each_exchange_goes_to_its_topic_and_a_follow_up_stays_there(tmp_path):
    said = ["Hello.", "Hi.", "Find a flight and a hotel.", "Found.", "The cheaper one.", "Booked."]
    said += ["我发烧了，要去医院吗？保险能报销吗？", "先吃药。"]
    mine(write(tmp_path, {"c.json": chat(*said)}))

    assert rooms()[::2] == [["general"], ["travel"], ["travel"], ["health", "money"]]
    assert said[6] in found("医院", room="money")


def test_a_projects_own_rooms_come_first(tmp_path):
    write(tmp_path, {"palace.yaml": "rooms:\n- {name: billing, keywords: [invoice]}"})
    mine(write(tmp_path, {"chat.txt": "User: The invoice is wrong.\nAssistant: Which?"}))
    assert rooms() == [["billing"]] * 2


def test_turns_that_come_one_by_one_are_routed_too_unless_a_room_is_named():
    for number, (origin, text) in enumerate(
        [("user", "Plan my trip."), ("assistant", "Eat soup and bread at dinner.")]
    ):
        call(
            "record_conversation",
            wing="w",
            key="k",
            turns=[{"id": number, "origin": origin, "text": text}],
        )
    converse("Ana: Plan my trip.", room="mine")
    assert [each[0] for each in rooms()] == ["travel", "travel", "mine"]


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("We decided to keep PostgreSQL.", "decision"),
        ("OK, let's go with the blue one", "decision"),
        ("我们决定改用队列。", "decision"),
        ("I really prefer tabs.", "preference"),
        ("Never push to main.", "preference"),
        ("我不喜欢香菜。", "preference"),
        ("We finally shipped version two. I'm so proud of us.", "milestone emotional"),
        ("新版本终于上线了。我心里好难过。", "milestone emotional"),
        ("The import keeps crashing.", "problem"),
        ("登录又报错了。", "problem"),
        ("Have we decided to go?", ""),
        ("We haven't decided on a date.", ""),
        ("If the build had failed, we would have seen it.", ""),
        ("I'd like a table for two.", ""),
        ("```\nassert failed\n```", ""),
        ("还没决定。你喜欢哪个？", ""),
    ],
)
def test_tags_follow_what_is_asserted(text, tags):
    assert tags_of(text) == tags.split()


def test_tags_are_asked_for_filter_searches_and_lead_wake_up(tmp_path):
    said = ["I prefer pears.", "I love pears too.", "Are pears green?", "We decided on pears."]
    write(
        tmp_path,
        {"c.json": chat(*said), "a.md": "The pear press is broken.", "a.py": "# is broken"},
    )
    mine(tmp_path, wing="w")
    assert found("pears", kind="preference") == []

    assert mine(tmp_path, wing="w", extract="general").drawers_tagged == 3
    assert found("pears", kind="preference") == [said[0]]
    assert len(found("pears", kind="decision,problem")) == 2
    first = [each["text"] for each in call("wake_up", wing="w")["results"]]
    assert {said[0], said[3]} <= set(first)
    assert mine(tmp_path, wing="w", extract="general", force=True).drawers_tagged == 0
