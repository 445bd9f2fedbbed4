"""Model roles, tested against an endpoint on loopback."""

import sys
import threading
from datetime import timedelta

import pytest
from django.conf import settings
from django.core.cache import cache
from django.utils import timezone
from django_q.models import OrmQ

from memories import jobs
from memories.errors import InvalidInput
from memories.models import Job, ModelRole, Purpose, VectorSpace
from memories.providers.endpoints import chat, endpoint
from palace.local import processes
from palace.local.home import Home
from tests.support import model_server as stand_in
from tests.support.dumps import places_holding
from tests.support.helpers import add, apply, call, embed, found, work
from tests.support.model_server import refusal, said

pytestmark = pytest.mark.django_db

KEY = "plain-secret-of-no-known-shape"


@pytest.fixture
def settings_file():
    file = Home.current().settings_file
    before = file.read_text()
    yield file
    file.write_text(before)


def detail(role):
    return call("test_model_role", role=role)["detail"]


def by_meaning(query):
    reply = call("search", query=query, word_weight=0, limit=1)
    return [hit["text"] for hit in reply["results"]], reply["notes"]


def now_due():
    Job.objects.open().update(due_at=timezone.now(), message="")


@pytest.mark.parametrize("role", Purpose.values)
def test_each_role_can_be_tried_and_is_metered(give, role):
    give(role)
    result = call("test_model_role", role=role)
    assert result["works"], result
    (usage,) = call("list_model_usage")["results"]
    assert usage["role"] == role
    assert (
        call("get_model_role", role=role)["used_today"]
        == usage["input_tokens"] + usage["output_tokens"]
        > 0
    )


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (refusal(401, "Bad key"), "401: Bad key. Check its key."),
        (refusal(404, "No such model"), "Check the model's name"),
        ((429, {"error": {"message": "Pay", "code": "insufficient_quota"}}), "credit"),
        ((307, b"", {"Location": "/elsewhere"}), "Redirects are not followed"),
        ((200, b"<html>"), "did not answer in JSON"),
        ((200, {"choices": []}), "no message"),
        ((422, {"detail": [{"msg": "Bad", "input": "stored words"}]}), "422: Bad."),
        (said("<think>Hm.</think>"), "empty"),
        (said("Gre", "content_filter"), "refused"),
    ],
)
def test_trying_a_role_says_what_is_wrong(give, model_server, reply, words):
    give("summary")
    model_server.will(reply)
    assert words in detail("summary")


def test_an_endpoint_that_never_answers_times_out(give, model_server):
    give("summary", timeout_seconds=1)
    over = threading.Event()
    model_server.answer = lambda asked: over.wait() and None
    assert "no answer within 1 s" in detail("summary")
    over.set()


def test_options_that_a_server_refuses_are_dropped(give, model_server):
    give("summary")
    model_server.will(
        refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        refusal(400, "Unsupported value: 'temperature'"),
    )
    assert (
        chat.ask(endpoint.Endpoint(endpoint.role_for("summary")), "Be brief.", "Pears?") == "Green."
    )
    assert model_server.asked[-1].body.keys() == {
        "model",
        "messages",
        "stream",
        "max_completion_tokens",
    }


def test_a_key_is_sent_and_never_stored(give, model_server, settings_file, caplog):
    add("Pears.")
    give("embedding", key_variable="ORCHARD_KEY")
    assert "ORCHARD_KEY, which is not set" in work("embed")[-1].message

    settings_file.write_text(f"ORCHARD_KEY={KEY}")
    model_server.answer = lambda asked: refusal(500, f"Key {asked.key}, or plain-se***hape")
    jobs.retry_waiting(Job.objects.all())
    assert "500: Key [key] or [key]" in work("embed")[-1].message
    assert model_server.asked[0].key == KEY
    assert places_holding(KEY) == {"settings.env"}
    assert KEY not in caplog.text + repr(vars(settings._wrapped))


@pytest.mark.parametrize(
    "terms",
    [
        {"key_variable": "sk-" + "a1B2" * 9},
        {"key_variable": "A1B2" * 8},
        {"key_variable": "PALACE_SECRET_KEY"},
        {"endpoint": "http://ana:a1B2a1B2@127.0.0.1/v1"},
        {"endpoint": "http://127.0.0.1/v1?key=a1B2a1B2"},
        {"endpoint": "127.0.0.1:11434"},
        {"query_prefix": "query: "},
    ],
)
def test_bad_settings_are_refused_without_being_quoted(give, terms):
    with pytest.raises(InvalidInput, match=f"^{next(iter(terms))}: ") as error:
        give("asr", **terms)
    assert "a1b2" not in str(error.value).lower()


def test_an_endpoint_embeds_with_its_prefixes_in_batches_that_it_takes(give, model_server):
    words = [f"{first}{second}" for first in "abcde" for second in "fghij"]
    for word in words:
        add(f"{word} tree")
    add("forbidden words")
    give("embedding", query_prefix="? ", passage_prefix="! ")
    model_server.answer = lambda asked: (
        (len(asked.body["input"]) > 10 or "! forbidden words" in asked.body["input"])
        and refusal(400, "No")
    )
    embed()

    assert call("status")["unembedded"] == 0
    assert [by_meaning(word)[0] for word in words[::6]] == [[f"{word} tree"] for word in words[::6]]
    assert model_server.asked[-1].body["input"] == ["? ej"]
    assert found("forbidden")[0] == "forbidden words"


def test_search_falls_back_to_words_until_the_endpoint_is_back(give, model_server):
    give("embedding")
    add("Pears ripen.")
    embed()
    model_server.stop()
    add("Plums fall.")
    reply = call("search", query="pears")
    assert reply["results"][0]["text"] == "Pears ripen."
    assert "Searched by words only. The embedding role's endpoint cannot be" in reply["notes"][0]
    for _ in range(jobs.MAX_ATTEMPTS + 1):
        now_due()
        assert work("embed")[-1].state == "pending"

    model_server.start()
    now_due()
    assert (work("embed")[-1].state, by_meaning("plums")) == ("done", (["Plums fall."], []))


def test_retry_after_is_obeyed(give, model_server, monkeypatch):
    monkeypatch.setattr(endpoint.time, "sleep", (slept := []).append)
    give("embedding")
    add("Pears.")
    model_server.will(refusal(429, "Soon", Retry_After=2), refusal(429, "Later", Retry_After=900))
    (job,) = work("embed")
    assert (slept, len(model_server.asked), job.state) == ([2], 2, "pending")
    assert timedelta(seconds=800) < job.due_at - timezone.now() <= timedelta(seconds=900)


def test_the_daily_cap_holds_work_until_tomorrow(give, model_server, time_machine):
    time_machine.move_to("2026-03-09 15:00Z")
    give("embedding")
    add("Pears.")
    embed()
    spent, asked = call("list_model_usage")["results"][0]["input_tokens"], len(model_server.asked)
    give("embedding", daily_tokens=spent + 1)
    add("Plums fall when they are ripe.")
    job = work("embed")[-1]
    assert (f"cap of {spent + 1:,} tokens" in job.message, len(model_server.asked)) == (True, asked)
    assert f"{job.due_at:%d %H:%M}" == "10 00:00"

    time_machine.move_to("2026-03-10 00:01Z")
    jobs.run_slice(job.pk)
    assert call("status")["unembedded"] == 0


def test_only_a_remote_endpoint_has_a_cap_by_default():
    places = ("http://127.0.0.1:1/v1", "https://models.example/v1")
    assert [ModelRole(endpoint=each).cap for each in places] == [0, 1_000_000]


def test_the_former_model_serves_until_the_new_one_has_every_drawer(give, model_server):
    give("embedding", model="old")
    add("Pears ripen.")
    embed()
    give("embedding", model="new", dimensions=64)
    assert (by_meaning("pears")[0], model_server.asked[-1].body["model"]) == (
        ["Pears ripen."],
        "old",
    )
    work("embed")
    assert (by_meaning("pears")[0], VectorSpace.objects.get().dimensions) == (["Pears ripen."], 64)

    call("delete_model_role", role="embedding")
    model_server.asked.clear()
    assert ("being renewed" in by_meaning("pears")[1][0], model_server.asked) == (True, [])


def test_the_rerank_role_serves_deep_search_in_any_language(give, model_server):
    give("rerank")
    add("梨在九月成熟。")
    reply = call("search", query="梨九月成熟", mode="deep", explain=True)
    assert next(iter(reply["explain"]["signals"].values()))["cross_encoder"] > 0
    model_server.will((200, {"results": []}))
    cache.clear()
    reply = call("search", query="梨九月成熟", mode="deep")
    assert (len(reply["results"]), "a score for each passage" in str(reply["notes"])) == (1, True)


def test_a_start_command_runs_on_first_need_and_only_from_the_file(
    give, model_server, settings_file, monkeypatch
):
    give("summary", "conflict")
    model_server.stop()
    command = f"{sys.executable} {stand_in.__file__} {model_server.port}"
    monkeypatch.setenv("PALACE_START_SUMMARY", command)
    assert "cannot be reached" in detail("summary")

    settings_file.write_text(f"PALACE_START_CONFLICT={command}")
    try:
        assert [detail("summary"), detail("conflict")] == ["It answers."] * 2
        assert len(processes.list_spawned(Home.current())) == 1
    finally:
        processes.end_spawned(Home.current())
    assert "has ended" in detail("summary")


def test_slow_jobs_take_turns_and_leave_a_worker_for_the_rest():
    for _ in range(3):
        jobs.start("read")
    add("Pears.")
    jobs.dispatch_due()
    jobs.dispatch_due()
    assert sorted(Job.objects.exclude(enqueued_at=None).values_list("kind", flat=True)) == [
        "embed",
        "read",
    ]
    assert OrmQ.objects.count() == 2


def test_the_console_sets_and_tests_roles_that_share_a_model(console, model_server):
    terms = {"endpoint": f"{model_server.url}/chat/completions", "model": "one"}
    apply(console, "/admin/memories/modelrole/add/", roles=["summary", "vision"], **terms)
    roles = list(ModelRole.objects.all())
    assert {(each.endpoint, each.model) for each in roles} == {(model_server.url, "one")}
    assert (
        "answered as it should" in apply(console, "/admin/memories/modelrole/", "test", *roles).text
    )


def test_a_key_does_not_follow_a_role_to_another_host(give, model_server):
    give("embedding", key_variable="ORCHARD_KEY", query_prefix="? ")
    assert call("set_model_role", role="embedding", timeout_seconds=9)["key_variable"]
    moved = call("set_model_role", role="embedding", endpoint="http://127.0.0.1:1/v1", model="b")
    assert (moved["key_variable"], moved["query_prefix"]) == ("", "")
