"""A program's messages are stored once each, with their origins, however they are sent."""

import io
import json

import pytest

from memories.errors import Forbidden, InvalidInput
from memories.models import Drawer, Source, Wing
from memories.text.tokens import count_tokens
from palace.export.load import import_export
from palace.export.write import records
from tests.support.furnished import as_export, empty_the_palace
from tests.support.helpers import AGENT, HOST, active, add, call, found, revise, saying, tell

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _no_model(settings):
    settings.PALACE_EMBEDDING_MODEL = "none"


@pytest.fixture(autouse=True)
def _still_clock(time_machine):
    """A retry is known by how soon it comes, which must not depend on the machine's speed."""
    time_machine.move_to("2026-03-01 12:00Z", tick=False)


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **rest):
    return {"role": "assistant", "content": content, **rest}


def chat(letters):
    """Make a message of each letter. Small letters are the user's."""
    return [(user if each.islower() else assistant)(each) for each in letters]


def send(messages, operation="add_messages", **place):
    return call(operation, HOST, messages=messages, **{"wing": "bot"} | place)


def context(prompt, **place):
    return send([user(prompt)] if isinstance(prompt, str) else prompt, "get_context", **place)[
        "text"
    ]


def stored():
    return [(each.origin, each.text) for each in active(kind="turn")]


def letters():
    return "".join(text for _, text in stored())


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        pytest.param("aA aAbB aAbBcC", "aAbBcC", id="whole history"),
        pytest.param("a aA aAb aAbB", "aAbB", id="whole history before and after each reply"),
        pytest.param("aA bB cC", "aAbBcC", id="only what is new"),
        pytest.param("a A b B", "aAbB", id="one at a time"),
        pytest.param("aAbB bBcC cCdD", "aAbBcCdD", id="a sliding window"),
        pytest.param("a A aAbB", "aAbB", id="mixed"),
        pytest.param("aA aA bB bB aAbB", "aAbB", id="retries"),
        pytest.param("aAbB aAbBcC aAbB", "aAbBcC", id="a late retry"),
        pytest.param("aAb aAbb aAbbB", "aAbB", id="a prompt repeated after a failure"),
        pytest.param("yD yDyD yDyDyD", "yDyDyD", id="the same words again"),
        pytest.param("tN cN tN", "tNcNtN", id="a change of mind, and back"),
        pytest.param("y A y B", "yAyB", id="the same word, one at a time"),
        pytest.param("yAbB bByC", "yAbByC", id="a word that has left the window"),
        pytest.param("aAbB aAbC aAbCdD", "aAbBCdD", id="a regenerated reply"),
        pytest.param("aAbB aAcC aAcCdD", "aAbBcCdD", id="an edited prompt"),
        pytest.param("aAbBcC sbBcCdD scCdDeE", "aAbBcCsdDeE", id="a summary at the front"),
        pytest.param("aA xX aAbB xXyY aAbBcC", "aAxXbByYcC", id="two chats at once"),
    ],
)
def test_each_turn_is_stored_once(calls, expected):
    counts = [send(chat(each), conversation="c")["added"] for each in calls.split()]
    assert (letters(), sum(counts)) == (expected, len(expected))


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        pytest.param("yD yD yD", "yDyDyD", id="the same exchange"),
        pytest.param("aA yD yD aAyDyDbB", "aAyDyDbB", id="the same exchange, and then the history"),
        pytest.param("p p", "pp", id="the same note"),
        pytest.param("hH hHwS hH hHwR", "hHwShHwR", id="two chats that begin alike"),
        pytest.param("aAbB aAbB", "aAbB", id="a history is still a retry"),
    ],
)
def test_words_that_are_said_again_later_are_no_retry(calls, expected, time_machine):
    for each in calls.split():
        send(chat(each))
        time_machine.shift(15)
    assert letters() == expected


def test_a_long_exchange_that_is_sent_again_later_is_a_retry(time_machine):
    exchange = [user("Why?"), assistant("Because. " * 30)]
    for messages, added in ((exchange, 2), (exchange, 0), (chat("aA"), 2), (exchange, 0)):
        assert send(messages)["added"] == added
        time_machine.shift(15)


def test_a_slow_search_of_the_memory_does_not_repeat_the_prompt(time_machine):
    send(chat("a"))
    time_machine.shift(15)
    send([user("a"), *used("search_memory", "A quokka.")])
    assert letters() == "a"


def test_a_prompt_that_leads_to_the_same_tool_call_is_stored_each_time():
    for day in ("Monday", "Tuesday"):
        reply = assistant(f"It is dry on {day}. " * 20)
        assert send([user("Rain?"), *used("weather", "Dry"), reply])["added"] == 3


def test_a_history_goes_on_the_next_day_and_conversations_stay_apart(time_machine):
    send(chat("aA"))
    time_machine.move_to("2026-03-02 12:00Z")
    send(chat("aAbB"))
    for name in ("one", "two"):
        send(chat("hH"), conversation=name)
    assert (letters(), Source.objects.count()) == ("aAbBhHhH", 4)


ARGUMENTS = {"city": "北京"}
FUNCTION = {"name": "weather", "arguments": json.dumps(ARGUMENTS)}
LAYOUTS = {
    "openai": [
        {"role": "system", "content": "Be brief."},
        user([{"type": "text", "text": "Rain?"}, {"type": "image_url", "image_url": {"url": "x"}}]),
        assistant(None, tool_calls=[{"id": "1", "type": "function", "function": FUNCTION}]),
        {"role": "tool", "tool_call_id": "1", "content": "Dry"},
        assistant("No."),
    ],
    "responses": [
        {"role": "developer", "content": "Be brief."},
        user([{"type": "input_text", "text": "Rain?"}]),
        {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Hm."}]},
        {"type": "function_call", "id": "fc", "call_id": "1", **FUNCTION},
        {"type": "function_call_output", "call_id": "1", "output": "Dry"},
        assistant([{"type": "output_text", "text": "No."}], type="message"),
    ],
    "anthropic": [
        user("Rain?"),
        assistant(
            [
                {"type": "thinking", "thinking": "Hm."},
                {"type": "tool_use", "id": "1", "name": "weather", "input": ARGUMENTS},
            ]
        ),
        user(
            [
                {
                    "type": "tool_result",
                    "tool_use_id": "1",
                    "content": [{"type": "text", "text": "Dry"}],
                }
            ]
        ),
        assistant([{"type": "text", "text": "No."}]),
    ],
    "langchain": [
        {"type": "system", "content": "Be brief."},
        {"type": "human", "data": {"content": "Rain?"}},
        {
            "type": "ai",
            "content": [{"type": "tool_use", "id": "1", "name": "weather", "input": ARGUMENTS}],
            "tool_calls": [{"id": "1", "name": "weather", "args": ARGUMENTS}],
        },
        {"type": "tool", "tool_call_id": "1", "name": "weather", "content": "Dry"},
        {"type": "ai", "content": "No."},
    ],
    "vercel": [
        {"role": "user", "parts": [{"type": "text", "text": "Rain?"}]},
        assistant(
            [{"type": "tool-call", "toolCallId": "1", "toolName": "weather", "input": ARGUMENTS}]
        ),
        {
            "role": "tool",
            "content": [
                {
                    "type": "tool-result",
                    "toolCallId": "1",
                    "output": {"type": "text", "value": "Dry"},
                }
            ],
        },
        assistant([{"type": "reasoning", "text": "Hm."}, {"type": "text", "text": "No."}]),
    ],
}
CALL = '[weather] {"city": "北京"}'


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_turns(layout):
    send(LAYOUTS[layout])
    send(LAYOUTS["openai"])
    assert stored() == [("user", "Rain?"), ("tool", f"{CALL}\nDry"), ("assistant", "No.")]


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_tools_result_may_come_later_than_its_call(is_whole):
    messages = LAYOUTS["anthropic"]
    for end in range(len(messages)):
        send(messages[0 if is_whole else end : end + 1])
    assert stored() == [("user", "Rain?"), ("tool", CALL), ("tool", "Dry"), ("assistant", "No.")]


def used(tool, output, id="1"):
    return [
        {"type": "function_call", "call_id": id, "name": tool, "arguments": "{}"},
        {"type": "function_call_output", "call_id": id, "output": output},
    ]


def test_parallel_calls_get_their_own_results():
    (one, first), (other, second) = used("sun", "Up", "1"), used("moon", "Down", "2")
    assert [send([one, other, second, first])["added"] for _ in range(2)] == [2, 0]
    assert stored() == [("tool", "[sun]\nUp"), ("tool", "[moon]\nDown")]


@pytest.mark.parametrize(
    "place",
    [
        lambda given: [{"role": "system", "content": given}, user("Go")],
        lambda given: [user(f"{given}\nGo")],
        lambda given: [user(f"Known: {given} Go")],
        lambda given: [user(f"Known: {' '.join(given.split())} Go")],
        lambda given: [user(f"{given[:-30]}\nGo")],
        lambda given: [user([{"type": "text", "text": given}, {"type": "text", "text": "Go"}])],
        lambda given: [assistant(given), user("Go")],
        lambda given: [*used("lookup", json.dumps({"known": given})), user("Go")],
        lambda given: [*used("search_memory", "A quokka, says Wren."), user("Go")],
        lambda given: [*used("lookup", str(call("search", query="quokka")["results"])), user("Go")],
    ],
)
def test_a_context_is_never_stored_back(place):
    call("set_identity", text="You are Wren.")
    add("The quokka eats at noon, and then it sleeps until the evening.", wing="bot")
    given = context("Hello")
    assert "quokka" in given
    assert "Wren" in given
    send(place(given))
    assert stored()[-1][1].endswith("Go")
    assert not [each for each in ("quokka", "Wren", "palace-") if each in str(stored())]


def test_private_parts_and_secrets_are_left_out():
    messages = [user("Hi <private>I move in May.</private> DB_PASSWORD=hunter2"), assistant("Hi")]
    assert [send(messages)["added"] for _ in range(2)] == [2, 0]
    assert stored()[0] == ("user", "Hi [private] DB_PASSWORD=[masked password]")


@pytest.mark.parametrize("change", ["correct", "erase_drawer", "erase_source", "erase_wing"])
def test_a_resent_history_does_not_undo_the_owners_changes(change):
    send(chat("aAbB"))
    drawer = Drawer.objects.get(text="b")
    arguments = {
        "correct": {"id": drawer.uid, "text": "x", "reason": "Typo"},
        "erase_drawer": {"id": drawer.uid},
        "erase_source": {"id": drawer.source.uid},
        "erase_wing": {"wing": "bot"},
    }
    call(change, **arguments[change])
    assert send(chat("aAbBcC"))["added"] == 2
    assert "b" not in letters()


def test_only_the_last_messages_can_be_withdrawn_and_they_can_be_said_again():
    send(chat("aAbB"))
    assert [send(chat(each), "withdraw_messages")["withdrawn"] for each in ("a", "bB")] == [0, 2]
    assert letters() == "aA"
    send(chat("aAbC"))
    assert letters() == "aAbC"


@pytest.mark.parametrize(
    ("message", "error"),
    [
        ({"role": "usr", "content": "x"}, "messages.1: The role 'usr' is unknown"),
        ({"type": "said", "content": "x"}, "messages.1: The role 'said' is unknown"),
        ({"content": "x"}, "messages.1: It has no `role`"),
        ({"role": "user", "text": "x"}, "messages.1: It has no `content`"),
        (7, "messages.1: Expected a dictionary"),
    ],
)
def test_a_bad_message_is_named_and_nothing_is_stored(message, error):
    with pytest.raises(InvalidInput, match=error):
        send([user("Fine"), message])
    assert stored() == []


def test_an_agents_token_cannot_speak_for_the_user():
    with pytest.raises(Forbidden, match="needs the host role"):
        call("add_messages", AGENT, wing="bot", messages=chat("a"))


def test_ids_that_differ_at_all_are_different_users():
    ids = ["ana", "Ana", "ana ", "a/na", "a_na", "é", "e\u0301", "x" * 200, "x" * 201]
    for number, id in enumerate(ids):
        send([user(f"My locker is {1000 + number}.")], user=id)
    for number, id in enumerate(ids):
        hits = call("search_memory", HOST, wing="BOT", user=id, query="locker")["results"]
        assert [hit["text"] for hit in hits] == [f"My locker is {1000 + number}."]
    with pytest.raises(InvalidInput, match="user: This field may not be blank"):
        send(chat("a"), user="")


@pytest.mark.parametrize("operation", ["add_messages", "get_context"])
def test_a_null_user_is_not_taken_for_the_owner(operation):
    with pytest.raises(InvalidInput, match="user: It is null"):
        send(chat("a"), operation, user=None)


def test_a_user_whose_id_changes_when_it_is_normalised_is_private_too():
    id = "\uf9e1明"  # a second code point for 李
    send([user("My locker is 3.")], user=id)
    assert found("locker") == []
    assert "locker is 3" in context("Which locker?", user=id)


def test_erasing_a_programs_wing_says_that_its_users_stay():
    send(chat("a"))
    anas = send(chat("b"), user="ana")["wing"]
    assert f"1 in all, such as {anas}" in call("erase_wing", wing="bot")["notes"][-1]
    call("erase_wing", wing=anas)
    assert not Drawer.objects.exists()


def test_a_history_goes_on_after_an_export_and_an_import():
    send(chat("aA"), user="ana")
    exported = list(records())
    empty_the_palace()
    import_export(io.BytesIO(as_export(exported)))
    assert send(chat("aAbB"), user="ana")["added"] == 2
    assert Drawer.objects.get(text="a").wing.sharing == Wing.Sharing.PRIVATE


def test_a_user_gets_nothing_of_the_owners_and_the_owner_nothing_of_a_users():
    call("set_identity", text="Owner's identity.")
    add("Owner's locker is 1.", wing="preferences")
    add("Owner's locker is 2.", wing="bot")
    tell("prompt", "In all my projects, always answer in Danish.")
    send([user("In all my projects, always answer in Welsh. My locker is 3.")], user="ana")

    anas, owners = context("Which locker?", user="ana"), context("Which locker?")
    assert "Welsh" in anas
    assert not [each for each in ("Owner", "Danish") if each in anas]
    assert all(each in owners for each in ("identity.", "locker is 1", "locker is 2", "Danish"))
    assert "Welsh" not in owners + call("wake_up")["text"] + str(found("Welsh locker"))
    assert context("Which locker?", user="bo") == ""
    assert context("Which locker?", user="ana", wing="another bot") == ""


def test_a_token_for_a_wing_reaches_that_wings_users_and_no_others(client_as):
    send([user("My locker is 3.")], user="ana", wing="other")
    client, body = client_as("host", "bot"), {"user": "ana", "messages": [user("I keep bees.")]}
    for wing, status in (("bot", 200), ("other", 403)):
        for route in ("messages", "context"):
            reply = client.post(f"/api/v1/memory/{route}", body | {"wing": wing}, format="json")
            assert reply.status_code == status
    no_user = {"wing": "other", "messages": []}
    assert client.post("/api/v1/memory/context", no_user, format="json").status_code == 403
    assert saying("bees").wing.sharing == Wing.Sharing.PRIVATE


def test_personas_do_not_share_a_conversation():
    for persona in ("wren", "kit"):
        assert send(chat("aA"), persona=persona, conversation="c")["added"] == 2
    assert [each.persona for each in active()] == ["wren", "wren", "kit", "kit"]


def test_a_context_leaves_out_what_is_in_view_until_it_is_corrected():
    history = [user("Always answer in Welsh."), assistant("Iawn."), user("What now?")]
    send(history)
    assert "Welsh" in context("What now?")
    assert context(history) == ""
    revise("correct", saying("Welsh"), text="Always answer in Breton.")
    assert "Breton" in context(history)


def test_a_context_fits_its_budget():
    call("set_identity", text="You are Wren. " * 200)
    for number in range(30):
        add(f"Locker {number} holds the parcel of customer {number * 37}.", wing="bot")
    for least, budget in ((0, 1), (0, 60), (66, 200), (166, 500)):
        assert least <= count_tokens(context("Locker 7?", budget=budget)) <= budget
