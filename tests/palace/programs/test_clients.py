"""The small wheel, the guide's code and both frameworks, against a running server.

The frameworks are imported late, or every test worker would spend seconds on them.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from uuid import uuid4

import pytest

from palace import __version__
from palace.client import ApiError, Memory
from palace.client import Palace as Client
from tests.support import CHECKOUT
from tests.support.model_server import said
from tests.support.running import Palace, program

GUIDE = (CHECKOUT / "docs/guides/give-your-agent-memory.md").read_text("utf-8")
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def palace(real_model):
    with Palace() as palace:
        yield palace.serve()


@pytest.fixture(scope="module")
def token(palace):
    return palace.run("token", "create", "travel", "--role", "host", "--wing", "travel").strip()


@pytest.fixture
def client(palace, token):
    return Client(f"http://{palace.address}", token)


@pytest.fixture
def memory(client):
    return Memory(client, "travel").for_user(uuid4())


@pytest.fixture
def turns(palace, memory):
    def turns():
        owner = Client(f"http://{palace.address}", palace.token)
        drawers = owner.list_drawers(wing=memory.add([])["wing"])["results"]
        return [f"{each['origin']}: {each['text']}" for each in reversed(drawers)]

    return turns


@pytest.fixture(autouse=True)
def _nothing_leaves_the_machine(monkeypatch, model_server):
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING_V2", "false")
    monkeypatch.setenv("OPENAI_BASE_URL", model_server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """A folder in which the client's wheel is installed, with whatever it depends on."""
    folder, uv = tmp_path_factory.mktemp("client"), os.environ.get("UV") or program("uv")
    install = ["pip", "install", "--python", sys.executable, "--target", folder]
    subprocess.run([uv, "--quiet", *install, "--reinstall", CHECKOUT / "palace/client"], check=True)
    return folder


def guides_code(language, palace):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.M | re.S)
    return [each.replace("127.0.0.1:8319", palace.address) for each in blocks]


def test_the_wheel_has_one_package_and_runs_the_first_example(palace, token, packages):
    installed = {each.name for each in packages.glob("[a-z]*")}
    assert installed == {"palace_memory_client", f"palace_memory_client-{__version__}.dist-info"}
    script = f"{guides_code('python', palace)[0]}\nPalace.local()"
    bare = [sys.executable, "-S", "-c", script]  # it sees only the standard library and its folder
    done = subprocess.run(bare, cwd=packages, env={"TOKEN": token}, capture_output=True, text=True)
    context, best = done.stdout.split("</palace-memory>\n")
    assert "peanuts" in context
    assert best == "I am allergic to peanuts.\n"
    assert "RuntimeError: Palace.local() needs the whole application" in done.stderr


def test_the_guides_python(palace, token, packages, model_server, monkeypatch, tmp_path, capsys):
    text = {"type": "output_text", "text": "Saint-Exupéry.", "annotations": []}
    output = {"id": "m", "type": "message", "role": "assistant", "status": "completed"}
    replies = {
        "chat/completions": said("Gladly."),
        "responses": (200, {"id": "r", "output": [output | {"content": [text]}]}),
    }
    model_server.answer = lambda asked: (*replies[asked.route], JSON)
    monkeypatch.syspath_prepend(packages)
    monkeypatch.setenv("TOKEN", token)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "guide"}
    for code in guides_code("python", palace):
        exec(code, names)
    names["session"].history.close()

    mine, bos = (each["messages"][0]["content"] for each in model_server.bodies("chat/completions"))
    assert "peanuts" in mine
    assert bos.strip() == "You plan trips."
    (anas,) = (each["instructions"] for each in model_server.bodies("responses"))
    assert "I live in Lyon." in anas
    assert "peanuts" not in anas
    assert capsys.readouterr().out.splitlines()[-2:] == [
        "I remember: Ana prefers the aisle when she flies.",
        "Saint-Exupéry.",
    ]
    assert names["memory"].search("Gladly")[0]["origin"] == "assistant"


def test_calls_at_the_same_time_store_a_turn_once(memory, turns):
    picture = {"type": "image_url", "image_url": {"url": "data:," + "x" * 17_000_000}}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "看"}, picture]},
        ("ai", "好" * 200),
    ]
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda _: memory.add(messages)["added"], range(4))) == 2
    assert turns() == ["user: 看", f"assistant: {'好' * 200}"]


@pytest.mark.parametrize("user", [None, "", " ", object()])
def test_a_missing_user_does_not_get_the_owners_memory(client, user):
    with pytest.raises(ValueError, match="A user needs an id"):
        Memory(client, "travel").for_user(user)


def test_a_filter_named_file_is_no_upload(client, tmp_path):
    (file := tmp_path / "cart.txt").write_text("Round the total to cents.")
    for name in ("cart.py", str(file)):
        assert client.list_sessions(wing="travel", file=name)["results"] == []
    assert client.upload_document(file=str(file), wing="travel")["added"] == 1


def test_a_role_and_a_text_are_one_message(memory, turns):
    memory.add(("ai", "You like tea."))
    assert turns() == ["assistant: You like tea."]


def test_langchains_messages(memory, turns):
    from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

    call = {"id": "1", "name": "book", "args": {"day": datetime(2027, 1, 2).date()}}
    asked = HumanMessage("Book it.")
    memory.add(asked)
    done = [AIMessage("", tool_calls=[call]), ToolMessage("Full", tool_call_id="1")]
    memory.add([SystemMessage("Be brief."), asked, *done, AIMessage("Sorry.")])
    assert turns() == [
        "user: Book it.",
        'tool: [book] {"day": "2027-01-02"}\nFull',
        "assistant: Sorry.",
    ]


ITEMS = [
    (("u", "ana"), "a", {"n": 1, "tags": ["x"], "deep": {"is": True}, "none": None}),
    (("u", "ana"), "A", {"n": 2.5, "text": '茶\n"\0'}),
    (("u", "Ana"), "a", {"n": 3}),
    (("u", "anatol", "notes"), "", {"n": 4}),
    (("1", "%_", "notes"), "1", {"n": 5}),
    (("u", "ana"), "a", {"n": 6, "tags": ["x"], "deep": {"is": False}}),
    (("u", "ana"), "gone", {"n": 7}),
]
FILTERS = [
    *({"n": {name: 3}} for name in ("$eq", "$ne", "$gt", "$gte", "$lt", "$lte")),
    {"n": {"$gt": 2, "$lt": 5}},
    {"tags": ["x"], "deep": {"is": False}},
    {"text": None},
]
LISTINGS = [
    {},
    {"prefix": ("u",), "max_depth": 2},
    {"suffix": ("notes",)},
    {"prefix": ("*", "ana"), "suffix": ("*",)},
    {"limit": 2, "offset": 1},
]


@pytest.mark.parametrize("is_async", [False, True])
def test_the_store_answers_as_langgraphs_own_does(palace, is_async):
    from langgraph.store.base import GetOp, InvalidNamespaceError, PutOp
    from langgraph.store.memory import InMemoryStore

    from palace.client.langgraph import PalaceStore

    def use(store, method, *arguments, **options):
        result = getattr(store, "a" * is_async + method)(*arguments, **options)
        return asyncio.run(result) if is_async else result

    def plain(item):
        return item and (item.namespace, item.key, item.value)

    def answers(store):
        for item in ITEMS:
            use(store, "put", *item)
        for _ in range(2):
            use(store, "delete", ("u", "ana"), "gone")
        yield [plain(use(store, "get", namespace, key)) for namespace, key, _ in ITEMS]
        for prefix in ((), ("u",), ("u", "ana"), ("1",), ("1", "%"), ("nobody",)):
            yield sorted(map(plain, use(store, "search", prefix)))
        for each in FILTERS:
            yield sorted(map(plain, use(store, "search", (), filter=each)))
        pages = (use(store, "search", (), query="tea", limit=2, offset=n) for n in (0, 2, 4))
        yield sorted(plain(item) for page in pages for item in page)
        yield from (use(store, "list_namespaces", **each) for each in LISTINGS)
        new = (("u", "ana"), "gone")
        for _ in range(2):
            yield list(map(plain, use(store, "batch", [PutOp(*new, {}), GetOp(*new)])))

    ours = PalaceStore(Client(f"http://{palace.address}", palace.token), f"graph {is_async}")
    assert list(answers(ours)) == list(answers(InMemoryStore()))
    with pytest.raises(InvalidNamespaceError):
        use(ours, "batch", [PutOp(("a.b",), "k", {})])


def test_the_store_ranks_by_meaning_within_the_indexed_fields(client):
    from palace.client.langgraph import PalaceStore

    store, cat, car = PalaceStore(client, "travel"), "I have a kitten.", "I drive a lorry."
    store.put(("pets",), "cat", {"a": {"b": cat}, "c": car, "n": 1}, index=["a.b", "{n,d[0]}"])
    store.put(("pets",), "car", {"a": {"b": cat}, "c": car, "n": 2}, index=["c"])
    store.put(("pets",), "hidden", {"c": cat}, index=False)
    for query, key in (("my pet", "cat"), ("我的车", "car")):
        best = store.search(("pets",), query=query)[0]
        assert (best.key, best.value["c"], best.score > 0) == (key, car, True)
    assert {each.key: each.score for each in store.search(("pets",), query=cat)}["hidden"] is None
    assert [each.key for each in store.search(("pets",), query=cat, filter={"n": 2})] == ["car"]


def run_agent(session, prompt, *steps, is_streamed=False):
    """Run an agent whose model gives these replies, and return the calls that the model got."""
    from agents import Agent, Runner, function_tool
    from agents.testing import ScriptedModel

    @function_tool
    def weather(city: str) -> str:
        return "Dry"

    model = ScriptedModel(steps)
    agent = Agent(name="a", instructions="Be brief.", model=model, tools=[weather])
    options = {"session": session, "run_config": session.run_config(tracing_disabled=True)}

    async def stream():
        async for _ in Runner.run_streamed(agent, prompt, **options).stream_events():
            pass

    asyncio.run(stream() if is_streamed else Runner.run(agent, prompt, **options))
    return model.calls


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_session_stores_each_turn_once_and_recalls(memory, turns, is_streamed):
    from agents import Session, SQLiteSession
    from agents.testing import assistant_message, function_call

    from palace.client.openai_agents import PalaceSession

    memory.add("I am allergic to peanuts.")
    session = PalaceSession(memory, SQLiteSession("trip"))
    assert isinstance(session, Session)
    asks, done = (
        [function_call("weather", {"city": "Lyon"}, call_id="1")],
        [assistant_message("OK")],
    )
    with pytest.raises(TimeoutError):
        run_agent(session, "Rain? DB_PASSWORD=hunter2", TimeoutError(), is_streamed=is_streamed)
    calls = run_agent(session, "Rain? DB_PASSWORD=hunter2", asks, done, is_streamed=is_streamed)
    for _ in range(2):
        calls += run_agent(session, "Go on", done, is_streamed=is_streamed)

    assert all(re.match(r"Be brief\..*peanuts", each.system_instructions, re.S) for each in calls)
    assert calls[-1].input[0]["content"] == "Rain? DB_PASSWORD=hunter2"
    assert "peanuts" not in json.dumps(asyncio.run(session.get_items()))
    assert turns()[1:] == [
        "user: Rain? DB_PASSWORD=[masked password]",
        'tool: [weather] {"city": "Lyon"}\nDry',
        "assistant: OK",
        *["user: Go on", "assistant: OK"] * 2,
    ]


def test_a_long_session_does_not_store_what_the_memorys_tool_returned(memory, turns):
    from agents import SQLiteSession

    from palace.client.openai_agents import ITEMS_RESENT, PalaceSession

    session = PalaceSession(memory, SQLiteSession("trip"))
    search = [
        {"type": "function_call", "call_id": "1", "name": "search_memory", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "1", "output": "A quokka."},
    ]
    said = [{"role": "user", "content": str(number)} for number in range(ITEMS_RESENT)]
    for items in (search + said[:-1], said[-1:]):
        asyncio.run(session.add_items(items))
    assert turns() == [f"user: {number}" for number in range(ITEMS_RESENT)]


def test_a_session_undoes_and_clears(memory, turns):
    from agents import SQLiteSession
    from agents.testing import assistant_message

    from palace.client.openai_agents import PalaceSession

    session = PalaceSession(memory, SQLiteSession("trip"))
    run_agent(session, "I live in Lyon.", [assistant_message("Noted.")])
    run_agent(session, "I am a vegan.", [assistant_message("Good.")])
    assert [asyncio.run(session.pop_item())["role"] for _ in range(2)] == ["assistant", "user"]
    assert [each["role"] for each in asyncio.run(session.get_items(1))] == ["assistant"]
    asyncio.run(session.clear_session())
    assert asyncio.run(session.pop_item()) is None
    assert turns() == ["user: I live in Lyon.", "assistant: Noted."]
    (call,) = run_agent(session, "Where do I live?", [assistant_message("There.")])
    assert (len(call.input), "Lyon" in call.system_instructions) == (1, True)
    assert "vegan" not in call.system_instructions


def test_a_session_passes_on_the_runs_context_and_keeps_nothing_that_palace_refused(client, memory):
    from agents import SQLiteSession
    from agents.testing import assistant_message

    from palace.client.openai_agents import PalaceSession

    class Aware(SQLiteSession):
        async def get_items(self, limit=None, *, wrapper=None):
            wrappers.append(wrapper)
            return await super().get_items(limit)

        async def add_items(self, items, *, wrapper=None):
            wrappers.append(wrapper)
            await super().add_items(items)

    wrappers, history = [], SQLiteSession("trip")
    run_agent(PalaceSession(memory, Aware("trip")), "Hello", [assistant_message("Hi")])
    assert wrappers
    assert all(wrappers)
    with pytest.raises(ApiError, match="limited to certain wings"):
        run_agent(PalaceSession(Memory(client, "other"), history), "Hello")
    assert asyncio.run(history.get_items()) == []
