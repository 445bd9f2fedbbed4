"""What is sent to an endpoint, and what happens when one is stuck, busy or has a small window."""

import base64
import json
import random
import string
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest
from django.utils import timezone

from memories import outbound
from memories.models import Job
from memories.providers.endpoints import chat, embedding, endpoint
from memories.text.tokens import count_tokens
from tests.support.helpers import HOST, add, call, converse, embed, found, saying, work
from tests.support.model_server import refusal, said

pytestmark = pytest.mark.django_db

CHARACTERS = string.ascii_letters + string.digits
TOKEN = "gh" + "p_" + "".join(random.Random(1).choices(CHARACTERS, k=36))
KEY_LINES = ["".join(random.Random(line).choices(CHARACTERS, k=64)) for line in range(40)]
PRIVATE_KEY = "\n".join(
    ["-----BEGIN PRIVATE" + " KEY-----", *KEY_LINES, "-----END PRIVATE" + " KEY-----"]
)
LANGUAGE_ROLES = ("extraction", "conflict", "summary")


def answer_any_question(asked):
    if asked.route != "chat/completions":
        return None
    if "response_format" not in asked.body:
        return said("They talked.")
    others = json.loads(asked.body["messages"][1]["content"]).get("others", [])
    verdicts = [{"other": each["other"], "verdict": "coexist", "reason": "Both"} for each in others]
    return said(json.dumps({"items": [], "helpful": [], "queries": [], "verdicts": verdicts}))


def prompt(text):
    event = {"id": "1", "event": "prompt", "host": "claude-code", "session": "one", "wing": "chat"}
    return call("host_event", HOST, text=text, **event)["text"]


def use_every_language_role(conversation, query):
    call("extract", wing="chat")
    call("write_narrative", form="conversation", subject=conversation.uid)
    Job.objects.create(kind="judge", wing=conversation.wing)
    assert {job.state for job in work("extract", "narrate", "judge")} == {"done"}
    found(query, mode="deep", collapse=False)


def sent(model_server):
    return json.dumps([each.body for each in model_server.asked], ensure_ascii=False)


def leaks(model_server):
    return [each for each in [TOKEN[4:], *KEY_LINES] if each[:12] in sent(model_server)]


@pytest.mark.parametrize("secret", [TOKEN, PRIVATE_KEY], ids=["token", "private key"])
def test_a_secret_in_a_prompt_or_a_query_reaches_no_endpoint(give, model_server, secret):
    give("embedding", "rerank", "summary", "image_embedding")
    model_server.answer = answer_any_question
    add("The deploy fails on Fridays.", wing="chat")
    embed()
    for query in (f"Why does the deploy fail with {secret}", secret):
        prompt(query)
        found(query, mode="deep")
    call("search_pictures", query=secret)
    assert {each.route for each in model_server.asked} == {
        "embeddings",
        "rerank",
        "chat/completions",
    }
    assert ("deploy fail with" in sent(model_server), leaks(model_server)) == (True, [])


def test_a_secret_that_is_stored_unmasked_is_found_and_never_sent(give, model_server, settings):
    settings.PALACE_MASK_SECRETS = False
    give("embedding", "rerank", *LANGUAGE_ROLES)
    model_server.answer = answer_any_question
    converse(f"Ana: The deploy token is {TOKEN}")
    for day in ("Monday", "Friday"):
        add(f"The deploy key on {day}:\n{PRIVATE_KEY}\n{'And so on. ' * 600}", wing="chat")
    embed()
    use_every_language_role(saying("token is").source, "deploy key")
    assert found(TOKEN)[0] == f"The deploy token is {TOKEN}"
    assert ("[masked private key]" in sent(model_server), leaks(model_server)) == (True, [])


def test_a_picture_that_happens_to_spell_a_key_is_sent_whole(give, model_server):
    give("vision", "image_embedding")
    encoded = "abc/" + "AK" + "IA" + "A1" * 8 + "/abc"
    model_server.will(said("A kite."), refusal(400, "No"), (200, {"data": [{"embedding": [1, 0]}]}))
    vision, vectors = map(endpoint.role_for, ("vision", "image_embedding"))
    chat.ask(endpoint.Endpoint(vision), "Look.", "What?", jpeg=base64.b64decode(encoded))
    embedding.embed_for_pictures(endpoint.Endpoint(vectors), base64.b64decode(encoded))
    assert sent(model_server).count(encoded) == 3


@pytest.fixture
def dripping():
    """Start servers that send some opening bytes, and then spaces without end."""
    over, arrived = threading.Event(), threading.Semaphore(0)

    class Handler(BaseRequestHandler):
        def handle(self):
            arrived.release()
            with suppress(OSError):
                self.request.sendall(server.opening)
                for _ in range(1000):  # so that a test which fails still ends
                    if not over.wait(0.02):
                        self.request.sendall(b" ")

    def dripping(opening=b"HTTP/1.1 200 OK\r\nSlow: "):
        server.opening = opening
        return f"http://127.0.0.1:{server.server_address[1]}/v1"

    dripping.arrived, dripping.over = arrived, over
    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield dripping
        over.set()
        server.shutdown()


@pytest.mark.parametrize("opening", [b"HTTP/1.1 200 OK\r\nSlow: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_an_endpoint_that_drips_is_timed_out(give, dripping, monkeypatch, opening):
    monkeypatch.setattr(endpoint, "QUERY_SECONDS", 0.2)
    give("rerank", endpoint=dripping(opening))
    add("Pears ripen.")
    reply = call("search", query="pears", mode="deep")
    assert (len(reply["results"]), "no answer within 0.2 s" in str(reply["notes"])) == (1, True)


def test_a_callback_that_drips_is_timed_out(dripping, monkeypatch):
    monkeypatch.setattr("contacts.callbacks.TIMEOUT_SECONDS", 0.3)
    policy = call("create_contact_policy", name="phone", callback_url=dripping())
    result = call("test_contact_policy", id=policy["id"])
    assert (result["outcome"], "within 0.3 s" in result["detail"]) == ("ambiguous", True)


def test_only_a_few_requests_at_once_may_wait_long(dripping, monkeypatch):
    monkeypatch.setattr(outbound, "CROWDED_SECONDS", 0.1)
    url = dripping()
    with ThreadPoolExecutor(outbound.LONG_WAITS) as threads:
        for _ in range(outbound.LONG_WAITS):
            threads.submit(outbound.post, url, {}, seconds=60)
            assert dripping.arrived.acquire(timeout=30)
        try:
            with pytest.raises(outbound.NoReply, match=r"within 0\.1 s"):
                outbound.post(url, {}, seconds=60)
        finally:
            dripping.over.set()


def test_a_hook_recalls_by_words_while_the_embedding_endpoint_hangs(give, model_server):
    give("embedding")
    add("We never deploy the orchard on Fridays.", wing="chat")
    add("Plums fall.", wing="chat")
    embed()
    over, requests = threading.Event(), call("list_model_usage")["results"][0]["requests"]
    model_server.answer = lambda asked: over.wait(8) and None
    text = prompt("Can we deploy the orchard on Fridays?")
    assert ("never deploy" in text, "Plums" in text) == (True, False)
    # The endpoint has not answered yet, and so the hook did not wait for it.
    assert call("list_model_usage")["results"][0]["requests"] == requests

    over.set()
    assert call("search", query="plums")["notes"] == []  # a search with more time still asks it


def test_recall_by_words_alone_needs_only_half_of_the_prompts_words(give, model_server):
    give("embedding")
    add("We prune the quince trees in February.", wing="chat")
    embed()
    model_server.stop()
    asked = ("Can my neighbour prune quince trees tomorrow, perhaps?", "Draw binary trees in Rust.")
    assert [bool(call("recall", query=each, wing="chat")["text"]) for each in asked] == [
        True,
        False,
    ]
    assert "Connection refused" in call("search", query="quince")["notes"][0]


def test_a_busy_endpoint_is_asked_less_and_less_often_until_it_answers(
    give, model_server, time_machine
):
    def wait():
        Job.objects.open().update(due_at=timezone.now(), message="")
        return (work("embed")[-1].due_at - timezone.now()).total_seconds()

    time_machine.move_to("2026-03-09 15:00Z", tick=False)
    give("embedding")
    add("Pears.")
    model_server.answer = lambda asked: refusal(429, "Slow down")
    assert [wait() for _ in range(10)] == [10, 20, 40, 80, 160, 320, 640, 1280, 1800, 1800]
    call("retry_job", id=Job.objects.open().get().uid)
    assert wait() == 10
    model_server.will()
    assert (wait(), call("status")["unembedded"]) == (0, 0)


def test_retry_after_in_milliseconds_comes_first(give, model_server, time_machine):
    time_machine.move_to("2026-03-09 15:00Z", tick=False)
    give("embedding")
    add("Pears.")
    model_server.will(refusal(429, "Later", retry_after_ms=90_500, Retry_After=91))
    assert work("embed")[0].due_at - timezone.now() == timedelta(seconds=90.5)


@pytest.mark.parametrize(
    ("indexes", "order"),
    [
        ([{}, {}, {}], [0, 1, 2]),
        ([{"index": None}] * 3, [0, 1, 2]),
        ([{"index": 0}] * 3, [0, 1, 2]),
        ([{"index": 2}, {}, {"index": 1}], [1, 2, 0]),
    ],
)
def test_vectors_with_no_index_are_taken_in_order(give, model_server, indexes, order):
    give("embedding")
    data = [each | {"embedding": [int(n == m) for m in range(3)]} for n, each in enumerate(indexes)]
    model_server.will((200, {"data": data}))
    embedder = embedding.RemoteEmbedder(endpoint.role_for("embedding"), 3)
    assert [each.argmax() for each in embedder.embed_passages(["a", "b", "c"])] == order


def ask():
    return chat.ask(endpoint.Endpoint(endpoint.role_for("summary")), "Be brief.", "Pears?")


@pytest.mark.parametrize(
    "thinking",
    [
        said("", "length"),
        said("Gr", "length", reasoning="Hm."),
        said("Gr", "length", reasoning_content="Hm."),
        said("<think>Hm, and", "length"),
        (200, said("Gr", "length")[1] | {"usage": {"prompt_tokens": 9, "total_tokens": 4105}}),
    ],
)
def test_a_model_that_thinks_is_given_room_to_answer(give, model_server, thinking):
    give("summary")
    model_server.answer = lambda asked: thinking if asked.body["max_tokens"] < 9000 else None
    assert ([ask(), ask()], len(model_server.asked)) == (["Green."] * 2, 3)


def test_a_model_whose_thoughts_fill_its_window_is_asked_not_to_think(give, model_server):
    give("summary")
    model_server.answer = lambda asked: (
        asked.body.get("reasoning_effort") != "none" and said("", "length", reasoning="Hm.")
    )
    assert ask() == "Green."
    model_server.answer = lambda asked: said("", "length", reasoning="Hm.")
    with pytest.raises(chat.CutOff):
        ask()


def test_a_limit_that_passes_the_window_is_left_to_the_server(give, model_server):
    give("summary")
    too_long = refusal(400, "This model's maximum context length is 4096 tokens.")
    model_server.answer = lambda asked: "max_tokens" in asked.body and too_long
    assert ask() == "Green."


def test_thoughts_whose_opening_tag_is_in_the_template_are_left_out(give, model_server):
    give("summary")
    model_server.will(said("Hm, {pears}.\n</think>\n\nGreen."), said("It ends at </think>."))
    assert [ask(), ask()] == ["Green.", "It ends at </think>."]


def test_every_prompt_in_chinese_leaves_room_in_a_small_window_and_all_is_read(give, model_server):
    give("embedding", "rerank", *LANGUAGE_ROLES)
    model_server.answer = answer_any_question
    sentence = "我们每年九月在果园里摘梨，然后送到镇上的市场去卖。"
    converse(*(f"Ana: 第{number}天。{sentence * (2 + number % 2 * 12)}" for number in range(24)))
    for number in range(5):
        add(f"第{number}号。{sentence * (120 if number else 30)}完{number}。", wing="chat")
    embed()
    use_every_language_role(saying("第0天").source, "果园摘梨")

    requests = [
        (body["messages"][0]["content"], body["messages"][1]["content"])
        for body in model_server.bodies("chat/completions")
    ]
    assert max(count_tokens("".join(each)) for each in requests) < 3000

    def shown_to(task):
        return "".join(text for instructions, text in requests if task in instructions)

    turns, ends = [f"第{n}天" for n in range(24)], [f"完{n}。" for n in range(5)]
    assert [each for each in turns + ends if each not in shown_to("worth remembering")] == []
    assert [each for each in turns if each not in shown_to("plain prose")] == []
    assert "第4号" in shown_to("contradictions")
    assert '"record": 15' in shown_to("help to search")
