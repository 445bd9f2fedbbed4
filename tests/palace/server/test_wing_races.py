"""Merging, renaming and erasing wings at the same time as each other and as other writes."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.running import Palace, wait_for

WAITING = "SELECT count(DISTINCT pid) FROM pg_locks WHERE NOT granted"


@pytest.fixture(scope="module")
def served():
    with Palace() as palace:
        palace.env["PALACE_EMBEDDING_MODEL"] = "none"
        yield palace.serve()


def race(palace, *requests):
    """Start each request once the earlier ones are blocked, release them all, and return statuses.

    Every change to a wing writes its history last, so a lock on that table holds it half-way.
    """
    headers = {"Authorization": f"Bearer {palace.token}", "Content-Type": "application/json"}
    with ThreadPoolExecutor(len(requests)) as pool, palace.connect() as database:
        database.execute("LOCK memories_historicalwing IN SHARE MODE")
        sent = []
        for method, path, body in requests:
            sent.append(
                pool.submit(palace.fetch, method, f"/api/v1{path}", json.dumps(body), **headers)
            )
            wait_for(
                lambda: database.execute(WAITING).fetchone()[0] >= sum(not s.done() for s in sent)
            )
    return [each.result().status for each in sent]


def make(palace, **sharings):
    for wing, sharing in sharings.items():
        palace.api("POST", "/drawers", {"wing": wing, "text": f"Of {wing}."})
        palace.api("PATCH", f"/wings/{wing}", {"sharing": sharing})


def state(palace, name):
    (wing,) = [each for each in palace.api("GET", "/wings")["results"] if each["name"] == name]
    drawers = palace.api("GET", f"/drawers?wing={name}")["results"]
    return wing["sharing"], sorted(each["text"] for each in drawers)


def merge(wing, into):
    return "POST", f"/wings/{wing}/merge", {"into": into}


def test_two_merges_and_a_rename_at_once_leave_a_private_wings_words_private(served):
    make(served, a1="private", a2="normal", a3="normal")
    rename = "PATCH", "/wings/a3", {"name": "a4"}
    assert race(served, merge("a1", "a3"), merge("a2", "a3"), rename) == [200] * 3
    assert state(served, "a4") == ("private", ["Of a1.", "Of a2.", "Of a3."])


def test_a_wing_that_has_just_become_private_is_not_merged_into_a_shared_one(served):
    make(served, b1="normal", b2="shared")
    hide = "PATCH", "/wings/b1", {"sharing": "private"}
    assert race(served, hide, merge("b1", "b2")) == [200, 400]
    assert state(served, "b2") == ("shared", ["Of b2."])


def test_a_change_to_a_merged_wing_is_not_applied_to_the_target_wing(served):
    make(served, c1="normal", c2="private", c3="normal")
    share = "PATCH", "/wings/c1", {"sharing": "shared"}
    erase = "DELETE", "/wings/c1", {}
    assert race(served, merge("c1", "c2"), share, erase, merge("c1", "c3")) == [200, 409, 409, 409]
    assert state(served, "c2") == ("private", ["Of c1.", "Of c2."])


def test_writes_to_a_wing_that_is_being_merged_arrive_in_the_other(served):
    make(served, d1="normal", d2="normal")
    event = {"event": "prompt", "host": "bot", "session": "d", "wing": "d1"}
    served.api("POST", "/events", event | {"id": "1", "text": "First."})
    wrong = served.api("POST", "/drawers", {"wing": "d1", "text": "Wrong."})["id"]
    turn = {"id": "1", "origin": "user", "text": "A turn."}
    statuses = race(
        served,
        merge("d1", "d2"),
        ("POST", "/drawers", {"wing": "d1", "text": "A note.", "room": "new"}),
        ("POST", "/conversations", {"wing": "d1", "key": "k", "turns": [turn]}),
        ("POST", "/events", event | {"id": "2", "text": "Second."}),
        ("POST", "/events", event | {"id": "3", "text": "Elsewhere.", "session": "e"}),
        ("POST", f"/drawers/{wrong}/correct", {"text": "Right.", "reason": "A slip"}),
    )
    assert max(statuses) < 300, statuses
    said = ["A note.", "A turn.", "Elsewhere.", "First.", "Of d1.", "Of d2.", "Right.", "Second."]
    assert state(served, "d2") == ("normal", said)


def test_a_write_to_a_wing_that_is_being_erased_starts_it_afresh(served):
    make(served, e1="normal", e2="normal")
    write = "POST", "/drawers", {"wing": "e1", "text": "Later."}
    assert race(served, ("DELETE", "/wings/e1", {}), write) == [200, 201]
    assert state(served, "e1") == ("normal", ["Later."])

    assert race(served, ("DELETE", "/wings/e1", {}), merge("e2", "e1")) == [200, 404]
    assert state(served, "e2") == ("normal", ["Of e2."])


def test_a_reply_waits_for_the_job_that_is_judging_its_prompt(served):
    event = {"host": "bot", "session": "z", "wing": "z1", "recall": False}
    served.api("POST", "/events", event | {"id": "1", "event": "prompt", "text": "Never use tabs."})
    reply = event | {"id": "2", "event": "reply", "text": "Understood, I will not from now on."}
    with ThreadPoolExecutor(1) as pool, served.connect() as job:
        job.execute("SELECT FROM memories_drawer WHERE text = 'Never use tabs.' FOR NO KEY UPDATE")
        sent = pool.submit(served.api, "POST", "/events", reply)
        wait_for(lambda: sent.done() or job.execute(WAITING).fetchone()[0])
        assert not sent.done()
    assert sent.result()["text"] == ""
