"""Every route and tool, called with too low a role and with a token for another wing.

The requests name real rows, and each is shown to succeed for a token that may make it. A new route
that needs unusual arguments fails here until they are added to `benchmarks/support/specimens.py`,
and a new tool fails until it is added to `tool_arguments`. `tests/palace/api/test_views.py` calls
every route with no token.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import pytest
from django.db import connections, transaction
from django.utils import timezone
from rest_framework.test import APIClient
from starlette.routing import Route, Router
from starlette.testclient import TestClient

from benchmarks.support.specimens import WORDS, Specimens
from memories.callers import Role
from memories.models import AuditEntry
from palace.context.identity import identity_file
from palace.mcp import server
from palace.operations import invoke
from palace.operations.table import OPERATIONS
from tests.support.helpers import add, call

pytestmark = pytest.mark.django_db

ROUTED = {name: operation for name, operation in OPERATIONS.items() if operation.route}
# The core set repeats some of the full set, and `describe_tool` runs no operation.
TOOLS = {
    tool.name: (key, tool)
    for key, each in server.TOOL_SETS.items()
    for tool in each.TOOLS
    if not tool.listed and tool.name != "describe_tool"
}
# These operations return nothing from any wing, so every token gets the same reply.
WINGLESS = {"get_identity"}


@pytest.fixture
def furnished(settings, tmp_path, model_server, time_machine):
    """A context manager that fills the wing "theirs" with rows, and removes them afterwards."""
    settings.PALACE_EMBEDDING_MODEL = "none"
    add("Our own note.", wing="ours")
    call("set_model_role", role="image_embedding", endpoint=model_server.url, model="eyes")
    model_server.answer = lambda asked: None if asked.route != "/v1" else (200, {})  # a callback

    @contextmanager
    def furnished():
        with rolled_back():
            specimens = Specimens("theirs", tmp_path, model_server.url)
            time_machine.move_to(timezone.now(), tick=False)  # some replies tell the time
            yield specimens

    return furnished


@contextmanager
def rolled_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
    identity_file().unlink(missing_ok=True)


def bearer(role, *wings):
    token = call("create_token", name=f"{role}{wings}", role=role, wings=wings)["token"]
    return {"Authorization": f"Bearer {token}"}


def send(name, request, headers):
    """Call a route and roll it back. Return the status, the body, and whether it wrote."""
    method, route = ROUTED[name].route.split()
    data = dict(request)
    path = "/api/v1" + re.sub(r"<\w+:(\w+)>", lambda found: data.pop(found[1]), route)
    options = {} if method == "GET" else {"format": "json"}
    if ROUTED[name].input_is_file:
        data["file"].seek(0)
        options = {"format": "multipart"}
    with rolled_back():
        entries = AuditEntry.objects.count()
        reply = getattr(APIClient(headers=headers), method.lower())(path, data, **options)
        return reply.status_code, reply.getvalue(), AuditEntry.objects.count() > entries


def tool_arguments(specimens):
    note, here = specimens.note, {"wing": "theirs"}
    grows = {"subject": "Bo", "predicate": "grows", "object": "quinces"}
    rooms = {"wing": "theirs", "room": "trees"}
    mempalace = {
        "status": {},
        "list_wings": {},
        "list_rooms": here,
        "get_taxonomy": {},
        "search": {"query": "quinces", **here},
        "check_duplicate": {"content": WORDS},
        "get_drawer": {"drawer_id": note},
        "list_drawers": here,
        "diary_read": {"agent_name": "wren", **here},
        "add_drawer": {"content": "Quinces keep.", **rooms},
        "update_drawer": {"drawer_id": note, "content": "Quinces keep."},
        "diary_write": {"agent_name": "wren", "entry": "Picked.", **here},
        "delete_drawer": {"drawer_id": note},
        "kg_query": {"entity": "Bo"},
        "kg_timeline": {},
        "kg_stats": {},
        "traverse": {"start_room": "trees"},
        "find_tunnels": {"wing_a": "theirs"},
        "graph_stats": {},
        "list_tunnels": here,
        "follow_tunnels": rooms,
        "kg_add": grows | {"object": "pears", "source_drawer_id": note},
        "kg_invalidate": grows,
        "kg_supersede": {"subject": "Bo", "predicate": "grows"}
        | {"old_object": "quinces", "new_object": "pears"},
        "create_tunnel": {"source_wing": "theirs", "source_room": "trees"}
        | {"target_wing": "theirs", "target_room": "barn"},
        "delete_tunnel": {"tunnel_id": specimens.tunnel},
    }
    same_as_route = {
        "search": "search",
        "read": "read_on",
        "read_file": "read_lines",
        "wake_up": "wake_up",
        "remember": "add_drawer",
        "correct": "correct",
        "retract": "retract",
        "history": "history",
        "facts": "list_facts",
        "add_fact": "add_fact",
        "rooms": "taxonomy",
        "link_rooms": "create_tunnel",
        "checkpoint": "write_checkpoint",
        "close_commitment": "close_commitment",
        "predict": "predict",
        "assess_prediction": "assess_prediction",
        "read_self_knowledge": "read_self_knowledge",
        "create_contact_task": "create_contact_task",
        "list_contact_tasks": "list_contact_tasks",
        "organise": "organise",
    }
    return {
        **{f"mempalace_{name}": arguments for name, arguments in mempalace.items()},
        **{tool: specimens.request(route) for tool, route in same_as_route.items()},
        "end_fact": grows | here,
        "diary_write": {"agent": "wren", "text": "Picked."},
        "diary_read": {"agent": "wren"},
        "record_self_claim": {"type": "agreement", "text": "Be kind.", "evidence": [note], **here},
        "manage_contact_task": {"action": "cancel", "id": specimens.task},
    }


@pytest.fixture
def use(monkeypatch):
    """A function that calls a tool through /mcp, on a thread that shares the test's transaction."""
    monkeypatch.setattr(server, "close_old_connections", lambda: None)
    connection = connections["default"]
    connection.inc_thread_sharing()
    threads = ThreadPoolExecutor(1, "", connections.__setitem__, ("default", connection))
    endpoint = server.Endpoint(threads)
    application = Router([Route("/mcp", endpoint)], lifespan=endpoint.lifespan)

    def use(name, arguments, headers):
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        message["params"] = {"name": name, "arguments": arguments}
        with rolled_back():
            entries = AuditEntry.objects.count()
            reply = client.post(
                f"/mcp?tools={TOOLS[name][0]}&wing=theirs", json=message, headers=headers
            )
            return (
                reply.status_code,
                reply.json().get("result"),
                AuditEntry.objects.count() > entries,
            )

    accepting = {"Accept": "application/json, text/event-stream"}
    with threads, TestClient(application, "http://127.0.0.1", headers=accepting) as client:
        yield use
    connection.dec_thread_sharing()


@pytest.fixture
def roles(monkeypatch):
    """The set of roles with which operations have been run."""
    roles, authorise = set(), invoke._authorise
    monkeypatch.setattr(
        invoke, "_authorise", lambda name, caller: roles.add(caller.role) or authorise(name, caller)
    )
    return roles


def find_role_faults(specimens, tokens):
    for name, operation in ROUTED.items():
        for role in Role.values[: Role.values.index(operation.least_role)]:
            status, body, wrote = send(name, specimens.request(name), tokens[role])
            if status != 403 or wrote or b"needs the" not in body:
                yield f"{name} gave {status} to the role {role}"


def test_every_route_and_tool_admits_its_role_and_its_wing_and_no_other(furnished, use, roles):
    outsider, faults, outside = bearer("host", "ours"), [], []

    def compare(name, attempt, inside):
        outside.append((name, attempt, reply := attempt(outsider)))
        if (reply == inside) != (name in WINGLESS):
            faults.append(f"{name} does not tell the two wings' tokens apart: {inside}")

    with furnished() as specimens:
        tokens = {role: bearer(role, "theirs", "diary-wren") for role in ("agent", "host")}
        faults += find_role_faults(specimens, tokens)
        for name, operation in ROUTED.items():
            if operation.least_role in tokens:  # an owner's token cannot be limited to a wing
                attempt = partial(send, name, specimens.request(name))
                if (inside := attempt(tokens[operation.least_role]))[0] != operation.status:
                    faults.append(f"{name} failed for a token that may call it: {inside}")
                compare(name, attempt, inside)

        arguments = tool_arguments(specimens)
        arguments["use_tool"] = {"name": "retract", "arguments": arguments["retract"]}
        for name in TOOLS:
            attempt = partial(use, name, arguments[name])
            if attempt({}) != (401, None, False):
                faults.append(f"{name} needs no token")
            roles.clear()
            if (inside := attempt(tokens["host"]))[1]["isError"]:
                faults.append(f"{name} failed for a token that may call it: {inside}")
            if roles != {Role.AGENT}:
                faults.append(f"{name} acts as {roles} with a host's token")
            compare(name, attempt, inside)

    # With the rows gone, the outsider must notice no difference.
    for name, attempt, reply in outside:
        if reply[2] or reply != attempt(outsider):
            faults.append(f"{name} reached another wing: {reply}")
    assert not faults, "\n".join(faults)
