"""The real MCP client and `palace mcp`, against a running server."""

import asyncio
import json
from functools import partial
from pathlib import Path
from unittest.mock import patch

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp_types import ListRootsResult, Root

from memories.text.tokens import count_tokens
from palace.local.mcp_client import CODEX_STATE
from palace.mcp.budgets import MOST_TOKENS
from tests.support.running import Palace


@pytest.fixture(scope="module")
def palace():
    with Palace() as palace:
        palace.env["PALACE_EMBEDDING_MODEL"] = "none"
        yield palace.serve()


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
            sent = [
                (each["name"], each["description"], each["inputSchema"])
                for each in listing["tools"]
            ]
            # Gemini CLI adds the most to each tool: a prefix, and an argument of its own.
            assert len(json.dumps(sent)) + 340 * len(sent) < 4_000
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


def call_line(id, tool, arguments, **meta):
    call = {"name": tool, "arguments": arguments, "_meta": meta}
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": call})


def hello_line(name, **capabilities):
    client = {"clientInfo": {"name": name, "version": "1"}, "capabilities": capabilities}
    hello = {"method": "initialize", "params": {"protocolVersion": "2025-06-18", **client}}
    return json.dumps({"jsonrpc": "2.0", "id": 0, **hello})


def relayed(palace, *lines, cwd="/", **env):
    """Give `palace mcp` these lines, and return the messages that it wrote, by their ids."""
    with patch.dict(palace.options, cwd=cwd):
        output = palace.run("mcp", stdin="\n".join(lines), **env)
    return {each["id"]: each for each in map(json.loads, output.splitlines())}


def wing_in(reply):
    return json.loads(reply["result"]["content"][0]["text"])["wing"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_server_started_in_the_root_folder_asks_for_the_clients_roots(palace, mode):
    async def list_roots(context):
        return ListRootsResult(roots=[Root(uri=(palace.folder / f"茶园 {mode}").as_uri())])

    async def drive():
        server = connection(palace, "stdio").model_copy(update={"cwd": "/"})
        async with Client(server, mode=mode, list_roots_callback=list_roots) as client:
            notes = (client.call_tool("remember", {"text": text}) for text in ("Pick.", "Dry."))
            return {each.structured_content["wing"] for each in await asyncio.gather(*notes)}

    assert asyncio.run(drive()) == {f"茶园 {mode}"}


def test_a_note_goes_to_the_folder_that_the_host_names_and_never_to_the_home_folder(palace):
    note = partial(call_line, 1, "remember", {"text": "Water daily."})
    for name in ("CLAUDE_PROJECT_DIR", "WORKSPACE_FOLDER_PATHS"):
        folder = palace.folder / name.lower()
        assert wing_in(relayed(palace, note(), **{name: str(folder)})[1]) == folder.name

    state = {CODEX_STATE: {"sandboxCwd": (palace.folder / "in-codex").as_uri()}}
    replies = relayed(palace, hello_line("codex-mcp-client"), note(**state))
    assert CODEX_STATE in replies[0]["result"]["capabilities"]["experimental"]
    assert wing_in(replies[1]) == "in-codex"
    assert "structuredContent" not in replies[1]["result"]

    (link := palace.folder / "link").symlink_to(Path.home())
    for folder in ("", "${workspaceFolder}", str(link)):
        assert wing_in(relayed(palace, note(), CLAUDE_PROJECT_DIR=folder)[1]) == "notes"


def test_a_cancelled_call_is_neither_made_nor_answered(palace):
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
    lines = [
        hello_line("claude-ai", roots={}),  # each call waits for roots, until the input ends
        call_line(1, "remember", {"text": "Dropped.", "wing": "cancelled"}),
        json.dumps(cancel),
        call_line("1", "remember", {"text": "Kept.", "wing": "cancelled"}),
    ]
    assert {id for id, each in relayed(palace, *lines).items() if "method" not in each} == {0, "1"}
    stored = palace.api("GET", "/drawers?wing=cancelled")["results"]
    assert [each["text"] for each in stored] == ["Kept."]
    # Of the hosts that have spoken here, only the one that has no hooks counts as heard from.
    assert [each["name"] for each in palace.api("GET", "/status")["hosts"]] == ["claude-desktop"]
