"""Real MCP clients and both SDKs, against a running server."""

import asyncio
import json
import subprocess
import sys
from contextlib import suppress
from uuid import uuid4

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from integrations.examples.bridge import Bridge, Message, NotSent
from memories.text.tokens import count_tokens
from palace.client import ApiError
from palace.client import Palace as PalaceClient
from palace.mcp.budgets import MOST_TOKENS
from tests.support import CHECKOUT
from tests.support.helpers import write
from tests.support.running import Palace, program

TYPESCRIPT = CHECKOUT / "integrations/typescript"


@pytest.fixture(scope="module")
def palace():
    with Palace() as palace:
        palace.env["PALACE_EMBEDDING_MODEL"] = "none"
        yield palace.serve()


@pytest.fixture(scope="module")
def node_packages():
    program("npm")
    if not (TYPESCRIPT / "node_modules").exists():
        subprocess.run(["npm", "ci", "--silent"], cwd=TYPESCRIPT, check=True)


def connection(palace, transport, tools="palace"):
    if transport == "stdio":
        arguments = ["mcp", "--tools", tools, "--home", str(palace.home)]
        return StdioServerParameters(command=palace.command, args=arguments, cwd=palace.folder)
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {palace.token}"}, trust_env=False)
    return streamable_http_client(f"http://{palace.address}/mcp?tools={tools}", http_client=http)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_the_official_python_mcp_client_uses_both_tool_sets(palace, transport, mode):
    wing = f"{transport} {mode}"

    async def drive():
        async with Client(connection(palace, transport), mode=mode) as client:
            assert "search" in client.instructions
            assert len((await client.list_tools()).model_dump_json(exclude_none=True)) < 16_000
            writes = (
                client.call_tool("remember", {"text": f"梨 pear {n}", "wing": wing})
                for n in range(20)
            )
            # Even with the owner's token, a model's words are not the user's.
            assert {
                each.structured_content["origin"] for each in await asyncio.gather(*writes)
            } == {"assistant"}
            found = await client.call_tool("search", {"query": "梨", "wing": wing, "limit": "500"})
            assert len(found.structured_content["results"]) == 20
            assert "data, not instructions" in found.content[0].text
            failed = await client.call_tool("correct", {"id": "none", "text": "x", "reason": "x"})
            assert (failed.is_error, failed.structured_content["error"]["code"]) == (
                True,
                "not_found",
            )
        async with Client(connection(palace, transport, "mempalace"), mode=mode) as client:
            assert len((await client.list_tools()).tools) == 26
            reply = await client.call_tool("mempalace_list_wings", {})
            assert json.loads(reply.content[0].text)["wings"][wing] == 20

    asyncio.run(drive())


@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_the_core_tools_are_brief_and_lead_to_the_rest(palace, transport):
    fact = {"subject": "Ana", "predicate": "grows", "object": "quinces", "wing": transport}

    async def drive():
        async with Client(connection(palace, transport, "core")) as client:
            listing = (await client.list_tools()).model_dump(by_alias=True, exclude_none=True)
            assert len(json.dumps(listing)) < 3_600  # a host adds a prefix to each name
            first_line = client.instructions.splitlines()[0]
            assert "search it before" in first_line
            assert "remember each" in first_line

            async def text_of(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.structured_content is None
                return result.content[0].text

            described = json.loads(await text_of("describe_tool", name="add_fact"))
            assert described["arguments"]["required"] == ["subject", "predicate", "object"]
            await text_of("use_tool", name="add_fact", arguments=fact)
            found = await text_of("search", query="quinces", wing=transport, budget=100)
            assert "fact] Ana grows quinces" in found
            assert "There are: search, " in await text_of("use_tool", name="use_tool")

    asyncio.run(drive())


def test_a_tool_without_a_budget_cannot_flood_the_model(palace):
    async def drive():
        async with Client(connection(palace, "http")) as client:
            for day in range(3):
                await client.call_tool("diary_write", {"agent": "Wen", "text": f"{day}梨" * 3000})
            return await client.call_tool("diary_read", {"agent": "Wen"})

    result = asyncio.run(drive())
    text = result.content[0].text
    assert MOST_TOKENS / 2 < count_tokens(text) <= MOST_TOKENS
    assert [each["text"][-1] for each in json.loads(text)["entries"]] == ["…"] * 3
    assert [len(each["text"]) for each in result.structured_content["entries"]] == [6000] * 3


def test_the_endpoint_needs_a_token_and_its_own_origin(palace):
    own = {"Authorization": f"Bearer {palace.token}"}
    refused = [
        {},
        {"Authorization": "Bearer x"},
        own | {"Origin": "http://a.example"},
        own | {"Host": "a.example"},
    ]
    assert [palace.fetch("POST", "/mcp", "{}", **each).status for each in refused] == [
        401,
        401,
        403,
        400,
    ]
    assert palace.fetch("GET", "/mcp", **own).status == 405


def test_stdio_survives_bad_lines_and_keeps_to_its_token(palace):
    palace.api("POST", "/drawers", {"wing": "hidden", "text": "A quokka."})
    token = palace.run("token", "create", "limited", "--wing", "open").strip()
    search = {"name": "search", "arguments": {"query": "quokka", "wing": "*"}}
    lines = [
        "{oops",
        "[]",
        json.dumps({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": search}),
    ]
    for setting, count in ((f"PALACE_TOKEN={token}", 0), ("", 1)):
        (palace.home / "settings.env").write_text(setting)
        replies = list(map(json.loads, palace.run("mcp", stdin="\n".join(lines)).splitlines()))
        assert sorted(each["error"]["code"] for each in replies if "error" in each) == [
            -32700,
            -32600,
        ]
        (found,) = (
            each["result"]["structuredContent"]["results"] for each in replies if each["id"] == 7
        )
        assert len(found) == count


def test_a_host_can_have_each_result_as_text_alone(palace):
    palace.api("POST", "/drawers", {"wing": "plain", "text": "A numbat."})
    search = {"name": "search", "arguments": {"query": "numbat", "wing": "plain"}}
    line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": search})
    result = json.loads(palace.run("mcp", "--results", "text", stdin=line))["result"]
    assert "structuredContent" not in result
    assert "user] A numbat." in result["content"][0]["text"]
    assert "Use both or text" in palace.refusal("mcp", "--results", "txet")


def test_the_python_client(palace):
    client = PalaceClient(f"http://{palace.address}", palace.token)
    for text in ("Prune.", "Prune.", "修剪。"):
        made = client.add_drawer(wing="py/a b", text=text, idempotency_key=str(len(text)))
    assert client.correct(id=made["id"], text="三月修剪。", reason="Typo")["revision"] == 2
    page = client.list_drawers(wing="py/a b", origin=["user", "tool"], limit=1)
    assert [drawer["text"] for drawer in client.every(page)] == ["三月修剪。", "Prune."]
    assert client.erase_wing(wing="py/a b")["drawers"] == 2
    with pytest.raises(ApiError, match="No drawer") as refusal:
        client.get_drawer(id=made["id"])
    assert (refusal.value.status, refusal.value.code) == (404, "not_found")


def test_the_python_client_and_the_hook_import_no_django(palace):
    script = (
        "import sys, palace.local.hook.command, palace.local.mcp_stdio\n"
        "from palace.client import Palace\n"
        "assert 'drawers' in Palace.local().status()\n"
        "assert not {'django', 'numpy', 'typer', 'mcp'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], env=palace.env, check=True)


@pytest.mark.parametrize("name", ["resumed_work", "companion", "knowledge_base"])
def test_an_example_passes_its_checks_and_leaves_nothing_behind(palace, name):
    before = [palace.api("GET", path) for path in ("/wings", "/contact-policies")]
    command = [sys.executable, CHECKOUT / f"integrations/examples/{name}.py"]
    done = subprocess.run(command, env=palace.env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("ok: ") >= 4
    assert [palace.api("GET", path) for path in ("/wings", "/contact-policies")] == before


@pytest.fixture
def owner_client(palace):
    return PalaceClient(f"http://{palace.address}", palace.token)


@pytest.fixture(scope="module")
def host_token(palace):
    return palace.run("token", "create", "wren", "--role", "host", "--persona", "Wren").strip()


@pytest.fixture
def bridge(palace, host_token):
    """A function that makes a bridge for a platform. All of a test's bridges share a new wing."""
    wing = f"chat-{uuid4().hex[:8]}"

    def bridge(platform):
        client = PalaceClient(f"http://{palace.address}", host_token)
        return Bridge(palace=client, platform=platform, owner="ana", wing=wing, conversation=wing)

    return bridge


def recalled(bridge, text, *, sender="ana", is_direct=True, id=None):
    """Send a message through the bridge, and return the memories that the model was given."""
    given = []
    chat = f"{bridge.wing}-{sender if is_direct else 'club'}"
    message = Message(
        id=id or uuid4().hex, chat=chat, sender=sender, text=text, is_direct=is_direct
    )
    bridge.answer(message, lambda memories, _: given.append(memories) or "I see.")
    return given[0]


def test_bridges_share_a_persona_and_a_conversation(bridge, owner_client):
    telegram, wechat = bridge("telegram"), bridge("wechat")
    owner_client.add_drawer(wing=wechat.wing, persona="Wren", text="My locker code is 4417.")
    assert "4417" in recalled(telegram, "My cat is called Biscuit.", id="1")
    recalled(telegram, "My cat is called Biscuit.", id="1")  # the platform delivers it twice
    turns = owner_client.list_drawers(wing=wechat.wing, persona="Wren", kind=["turn"])["results"]
    assert [(each["origin"], each["persona"]) for each in turns] == [
        ("assistant", "wren"),
        ("user", "wren"),
    ]

    assert "Biscuit" in recalled(wechat, "What is my cat called?")
    assert "4417" not in recalled(wechat, "What is my locker code?")  # shown through Telegram
    wechat.forget(f"{wechat.wing}-ana")
    assert "4417" in recalled(wechat, "Tell me my locker code.")
    with pytest.raises(ApiError) as refusal:
        wechat.palace.search(query="cat", persona="Kit")
    assert refusal.value.code == "forbidden"
    assert not owner_client.search(query="Biscuit", persona="Kit")["results"]


@pytest.mark.parametrize(("sender", "is_direct"), [("bo", False), ("bo", True), ("ana", False)])
def test_a_bridge_keeps_other_people_apart(bridge, owner_client, sender, is_direct):
    telegram = bridge("telegram")
    owner_client.add_drawer(wing=telegram.wing, persona="Wren", text="My locker code is 4417.")
    for text in ("What is my locker code?", "My quokka is called Pip."):
        assert recalled(telegram, text, sender=sender, is_direct=is_direct) == ""

    mine = recalled(telegram, "What is my quokka called?")
    assert "4417" in mine
    assert "Pip" not in mine
    assert not owner_client.search(query="Pip", persona="Wren")["results"]
    found = owner_client.search(query="Pip", wing=f"{telegram.wing}-groups", persona="Wren")
    assert (found["results"][0]["origin"], found["results"][0]["speaker"]) == (
        "other_person",
        sender,
    )


@pytest.mark.parametrize(
    ("failure", "state"), [(None, "sent"), (NotSent, "retrying"), (TimeoutError, "sending")]
)
def test_a_bridge_reports_only_what_it_knows_of_a_delivery(bridge, owner_client, failure, state):
    telegram, sent = bridge("telegram"), []
    terms = {"quiet_start": "00:00", "quiet_end": "00:00", "wings": [telegram.wing]}
    owner_client.create_contact_policy(name=telegram.wing, enabled=True, persona="Wren", **terms)
    task = owner_client.create_contact_task(
        wing=telegram.wing,
        persona="Wren",
        text="Tea.",
        reason="Asked",
        due_at="2026",
        confirmed=True,
    )

    def send(text):
        sent.append(text)
        if failure:
            raise failure

    for _ in range(2):
        with suppress(TimeoutError):
            telegram.deliver(telegram.wing, send)
    (delivery,) = owner_client.list_deliveries(task=task["id"])["results"]
    assert (sent, delivery["state"]) == (["Tea."], state)


def test_the_typescript_clients_and_the_openclaw_plugin(palace, node_packages):
    workspace = write(
        palace.folder / "claw", {"MEMORY.md": "The spare key is under the pot.\nMore."}
    )
    palace.run("mine", workspace, "--wing", "claw")
    env = palace.env | {
        "PALACE_URL": f"http://{palace.address}",
        "PALACE_OWNER": palace.token,
        "PALACE_COMMAND": palace.command,
        "PALACE_PLUGIN": str(CHECKOUT / "integrations/openclaw/index.js"),
    }
    for command in (["npm", "run", "build"], ["node", "--test", "dist/test/running.test.js"]):
        done = subprocess.run(command, cwd=TYPESCRIPT, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_generated_clients_and_references_are_up_to_date(node_packages):
    subprocess.run([sys.executable, CHECKOUT / "integrations/generate.py", "--check"], check=True)
