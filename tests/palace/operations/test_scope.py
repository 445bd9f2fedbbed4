"""Every route, called with tokens from which a wing, a persona or a world must be hidden."""

import re

import pytest
from django.utils import timezone

from diary.models import Narrative
from knowledge.models import Family
from knowledge.proposals import rules
from memories.models import AuditEntry, Drawer
from palace.operations.table import OPERATIONS
from tests.support.helpers import (
    AGENT,
    add,
    call,
    converse,
    found,
    infer,
    revise,
    saying,
    statuses,
)

pytestmark = pytest.mark.django_db

ROUTED = {name: operation for name, operation in OPERATIONS.items() if operation.route}
HIDDEN = {
    "wing": {"wing": "secretwing"},
    "persona": {"persona": "secretpersona"},
    "world": {"world": "secretworld"},
}


def send(client, name, target="", **data):
    """Call an operation's route with those items of `data` that the operation accepts."""
    method, path = ROUTED[name].route.split()
    path = "/api/v1" + re.sub("<.*>", target, path)
    taken = ROUTED[name].input().fields
    data = {key: value for key, value in data.items() if key in taken}
    if method == "GET":
        return client.get(path, data)
    return getattr(client, method.lower())(path, data, format="json")


def furnish(mark, **place):
    """Store one row of every kind, with `mark` in its text, and return their ids."""
    place = {"wing": "work"} | place
    converse(f"Ana: Apple {mark}.", key=mark, **place)
    turn = saying(f"Apple {mark}")
    note = infer(f"Apple note {mark}.", turn, room=mark, **place)
    revise("retract", add(f"Apple gone {mark}.", **place), AGENT)
    for value in ("one", "two"):
        fact = call("add_fact", subject="Apple", predicate="is", object=f"{mark} {value}", **place)
    call("set_entity", name="Apple", aliases=[f"{mark} alias"], **place)
    call("write_diary", agent="a", text=f"Diary {mark}.", **place)
    task = call("create_contact_task", text=f"Call {mark}.", reason="r", due_at="2099", **place)
    call("write_checkpoint", work=mark, pick_up=mark, **place)
    said = {"text": f"Claim {mark}.", "evidence": [turn.uid], **place}
    call("record_agreement", **said)
    promise = call("add_drawer", kind="commitment", **said)
    claim = call("record_hypothesis", context=mark, agent_version="v", **said)
    case = call("predict", hypothesis=claim["id"], case=mark, probability=0.5)
    call("assess_prediction", id=case["id"], outcome=True, evidence=[add("So.", **place).uid])
    family = Family.objects.create(**place | {"wing": turn.wing}, name=mark)
    family.memberships.create(drawer=turn)
    volume = call("create_volume", title=mark, entries=[family.uid], **place)
    decided = add(f"We decided on {mark}.", **place)
    rules.compare([decided, add(f"we decided on {mark}", **place)])
    story = add(f"Story {mark}.", kind="narrative", **place)
    Narrative.objects.create(drawer=story, form="portrait", subject=mark, published=True)
    wing = place.pop("wing")
    ends = {"from_wing": wing, "from_room": mark, "to_wing": "work", "to_room": "general"}
    tunnel = call("create_tunnel", label=mark, **ends, **place)
    return [
        turn.uid,
        note.uid,
        fact["id"],
        tunnel["id"],
        family.uid,
        *(each["id"] for each in (task, promise, claim, case, volume)),
    ]


def everything_seen(client, own):
    asked = {"query": "apple", "mode": "deep", "entity": "apple", "agent": "a", "room": None}
    asked |= {"agent_version": "v", "older_versions": True, "revisions": True}
    replies = {}
    for name, operation in ROUTED.items():
        if not operation.writes and name != "host_event":
            data = asked | {"room": "open"} if name == "traverse" else asked
            data = data | {"wing": "work"} if name == "review_wing" else data
            replies[name] = send(client, name, own, **{k: v for k, v in data.items() if v}).json()
    # A word's rarity is counted over whole wings, so scores move within a wing that is shared.
    for name in ("search", "recall"):
        replies[name] = sorted(hit["text"] for hit in replies[name]["results"])
    return replies


@pytest.fixture(autouse=True)
def _single_valued(db, settings):
    call("set_predicate", predicate="is", single_valued=True)


@pytest.mark.parametrize("boundary", HIDDEN)
def test_no_read_changes_with_what_is_hidden(client_as, boundary):
    own = furnish("open")[0]
    client = client_as("host", "work", persona="mia")
    before = everything_seen(client, own)
    furnish("secret", **HIDDEN[boundary])
    if boundary != "world":
        infer(
            "Apple secret guess.",
            Drawer.objects.get(uid=own),
            **{"wing": "work"} | HIDDEN[boundary],
        )
    after = everything_seen(client, own)

    assert "Apple open" in str(after["search"])
    if boundary == "world":  # a token may name any world, so these count them all
        for name in ("status", "list_wings"):
            del before[name], after[name]
    assert after == before


@pytest.mark.parametrize("boundary", ["wing", "persona"])
def test_every_route_treats_a_hidden_id_like_an_unknown_id(client_as, boundary):
    own = furnish("open")[0]
    hidden = furnish("secret", **HIDDEN[boundary])
    client = client_as("host", "work", persona="mia")
    body = {"text": "x", "reason": "x", "by": own, "world": "oz", "room": "r", "minutes": 5}
    body |= {"evidence": [own]}
    entries = AuditEntry.objects.count()

    for name in (name for name, operation in ROUTED.items() if "<str:id>" in operation.route):
        data = body | ({"outcome": "kept"} if name == "close_commitment" else {})
        unknown = send(client, name, "none", **data)
        for uid in hidden:
            reply = send(client, name, uid, **data)
            assert reply.status_code in (403, 404), name
            assert reply.text.replace(uid, "none") == unknown.text
    for uid in hidden:
        assert send(client, "invalidate_fact", id=uid).status_code == 404
        assert send(client, "retract", own, reason="x", also=[uid]).status_code == 404
        assert send(client, "add_drawer", wing="work", text="x", evidence=[uid]).status_code == 400
    assert AuditEntry.objects.count() == entries


def test_a_correction_tells_nothing_of_other_wings(client_as):
    said = add("Apples are ripe.", wing="work")
    add("Apples are ripe.", wing="journal")
    derived = infer("Pick them.", said, wing="journal")
    reply = send(client_as("agent", "work"), "retract", said.uid, reason="x").json()
    assert (reply["staled"], reply["similar"], statuses(derived)) == (0, [], ["needs_review"])


def test_known_at_does_not_reveal_a_turn_that_moved_to_a_hidden_wing(client_as):
    converse("Ana: Apples.", wing="work")
    then = timezone.now().isoformat()
    revise("refile", saying("Apples"), wing="journal")

    assert found("apples", wing="work", known_at=then) == ["Apples."]
    for name in ("search", "list_drawers"):
        client = client_as("agent" if name == "search" else "host", "work")
        assert send(client, name, query="apples", known_at=then).json()["results"] == []


def test_a_personas_token_writes_and_reads_as_that_persona_alone(client_as):
    mia = client_as("agent", persona="mia")
    assert send(mia, "add_drawer", wing="w", text="Apple.").json()["persona"] == "mia"
    assert (found("apple"), found("apple", persona="mia")) == ([], ["Apple."])
    for name in ("add_drawer", "search", "wake_up", "list_facts"):
        assert send(mia, name, wing="w", text="x", query="x", persona="leo").status_code == 403
