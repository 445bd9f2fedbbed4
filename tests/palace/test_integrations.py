"""Both SDKs and their examples, against a running server."""

import re
import subprocess
import sys
from contextlib import suppress
from uuid import uuid4

import pytest

from integrations.examples.bridge import Bridge, Message, NotSent
from palace.client import ApiError
from palace.client import Palace as PalaceClient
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


def test_the_guides_typescript(palace, node_packages):
    guide = (CHECKOUT / "docs/guides/give-your-agent-memory.md").read_text("utf-8")
    code = re.search(r"```js\n(.*?)```", guide, re.S)[1].replace("127.0.0.1:8319", palace.address)
    if not (TYPESCRIPT / "dist/src/memory.js").exists():  # the test above builds it
        subprocess.run(["npm", "run", "build"], cwd=TYPESCRIPT, check=True)
    command, env = ["node", "--input-type=module", "-e", code], palace.env | {"TOKEN": palace.token}
    printed = subprocess.check_output(command, cwd=TYPESCRIPT, env=env, text=True)
    assert printed.endswith("</palace-memory>\nI get seasick on ferries.\n")


def test_the_generated_clients_and_references_are_up_to_date(node_packages):
    subprocess.run([sys.executable, CHECKOUT / "integrations/generate.py", "--check"], check=True)
