"""Real hosts, with a stand-in for the model. What they did is read from the requests that it got.

Claude Code and Codex run by default. For all of them: `pytest -n 0 -m "" THIS_FILE`.
"""

import json
import re
from pathlib import Path

import json5
import pytest
import tomli

from palace.local.hosts import HOSTS
from tests.support.helpers import write
from tests.support.real_hosts import CLAUDE_CODE, CODEX, COPILOT, GEMINI, OPENCLAW, OPENCODE
from tests.support.scripted_model import Call
from tests.support.workstation import Workstation, texts_in

RULE = "From now on, always use pnpm and never npm in this project."
FACT = "The staging database listens on port 6543."
QUESTION = "Which port does the staging database listen on?"
NOTES = {"docs/staging.md": FACT, "docs/bees.md": "The beehives are inspected every ninth day."}


def each_of(*hosts, in_ci=()):
    cases = [
        pytest.param(host, id=host.name, marks=() if host in in_ci else pytest.mark.slow)
        for host in hosts
    ]
    return pytest.mark.parametrize("host", cases)


@pytest.fixture(scope="module")
def machine(real_model):
    with Workstation() as machine:
        yield machine


@pytest.fixture
def wing(machine):
    """The name of a new project, in which the test works."""
    if any(machine.folder.glob("shop-*")):  # a rule that is said in several would hold in all
        machine.run("status")  # it starts the database, in case the last test left that stopped
        with machine.connect() as database:
            database.execute("UPDATE memories_wing SET sharing = 'private' WHERE name ~ 'shop-'")
    name = f"shop-{len(list(machine.folder.glob('shop-*')))}"
    machine.open_project(name)
    return name


def connect(machine, host, *options):
    """Install Palace in a host. Return what its settings held before, by the file that changed."""
    machine.add_host(host)
    before = {path: read_settings(path) for path in map(machine.user.joinpath, host.files)}
    done = machine.attempt("install", host.name, *options)
    assert done.returncode == 0, done.stderr
    written = map(Path, re.findall(r"^Wrote (.*)\.$", done.stderr, re.MULTILINE))
    return {path: before.get(path, {}) for path in written if machine.home not in path.parents}


def read_settings(path):
    parse = tomli.loads if path.suffix == ".toml" else json5.loads
    return parse(path.read_text()) if path.exists() else {}


@each_of(CLAUDE_CODE, CODEX, GEMINI, COPILOT, OPENCODE, OPENCLAW, in_ci=(CLAUDE_CODE, CODEX))
def test_a_host_from_install_to_uninstall(machine, wing, host):
    machine.run("mine", write(machine.folder / wing, NOTES))
    other = CODEX if host is CLAUDE_CODE else CLAUDE_CODE
    connect(machine, other)
    machine.ask(other.command, RULE, "I will use pnpm.")
    earlier = [(other.name, "user", RULE), (other.name, "assistant", "I will use pnpm.")]
    assert machine.stored(wing) == earlier

    in_wing = ["--wing", wing] if host is OPENCLAW else []  # it has no projects
    if host.name in machine.hosts:
        machine.run("uninstall", host.name)
    settings = connect(machine, host, *in_wing)
    machine.run("stop")
    first = machine.ask(
        host.command,
        f"{QUESTION} <private>My PIN is 9911.</private>",
        ["Let me look.", host.run_command("echo looked")],
        host.use_tool("search", query="beehives inspected"),
        "It is 6543.",
    )
    counts = [first.first.count(each) for each in (RULE, FACT, "ninth day")]
    assert counts == [1, 1, 0], machine.run("status")
    (result,) = [text for text in texts_in(first.requests[-1]) if "ninth day" in text]
    assert (result.count("ninth day"), "document" in result, len(result) < 1000) == (1, True, True)
    assert ("Palace: 1 rule" in first.output) == host.shows_notices

    assert machine.processes("serve --detached")  # other sessions may be using it

    second = machine.ask(host.resume, "Thank you, that will do.", "You are welcome.")
    assert second.first.count(RULE) == 1
    turns = [
        ("user", f"{QUESTION} [private]"),
        ("assistant", "Let me look."),
        ("tool", "[Bash] echo looked\nlooked"),
        ("assistant", "It is 6543."),
        ("user", "Thank you, that will do."),
        ("assistant", "You are welcome."),
    ]
    expected = earlier + [(host.name, *turn) for turn in turns]
    # OpenClaw's plugin stores no tool use, so that comes only with mining.
    captured = [each for each in expected if host is not OPENCLAW or each[1] != "tool"]
    assert machine.stored(wing) == captured
    machine.run("mine", machine.sessions_of(HOSTS[host.name]), *in_wing)
    assert machine.stored(wing) == expected

    machine.run("uninstall", host.name)
    assert settings
    for path, before in settings.items():  # the host may have added settings of its own
        after = read_settings(path)
        assert {key: after.get(key) for key in before} == before
        assert not re.search(r'"palace"|palace hook|__palace__', json.dumps(after))


@each_of(CLAUDE_CODE, CODEX, GEMINI, COPILOT, OPENCODE)
def test_a_session_can_go_without_memories_or_stay_out_of_memory(machine, wing, host):
    connect(machine, host)
    machine.ask(host.command, RULE, "Agreed.")
    unaided = machine.ask(host.command, "Do we use pnpm or npm?", "No idea.", PALACE_RECALL="0")
    assert RULE not in unaided.first
    note = host.use_tool("remember", text="The gift is a kite.")
    private = machine.ask(host.command, "Plan the gift.", note, "Planned.", PALACE_DISABLE="1")
    assert "nothing was stored" in private.last
    machine.run("mine", machine.sessions_of(HOSTS[host.name]))
    texts = [text for _, _, text in machine.stored(wing)]
    assert texts == [RULE, "Agreed.", "Do we use pnpm or npm?", "No idea."]


@each_of(CLAUDE_CODE, CODEX, GEMINI, COPILOT, OPENCODE)
def test_a_project_install_beside_the_users_is_handled_once_in_its_own_wing(machine, wing, host):
    connect(machine, host)
    project, client = machine.folder / wing, f"client-of-{wing}"
    # Copilot runs a project's hooks for Claude Code too.
    for name in {host.name, CLAUDE_CODE.name}:
        machine.run("install", name, "--project", project, "--wing", client)
    if host is CODEX:
        with (machine.user / ".codex/config.toml").open("a") as config:
            config.write(f'\n[projects."{project}"]\ntrust_level = "trusted"\n')
    trusted = {"COPILOT_ALLOW_ALL": "true"}
    machine.ask(host.command, RULE, "Agreed.", **trusted)
    note = host.use_tool("remember", text="The gift is a kite.")
    assert machine.ask(host.command, "Go on.", note, "Kept.", **trusted).first.count(RULE) == 1
    machine.run("uninstall", host.name)
    machine.ask(host.command, "Only the project's now.", "Yes.", **trusted)

    texts = [RULE, "Agreed.", "Go on.", "Kept.", "Only the project's now.", "Yes."]
    assert [(name, text) for name, _, text in machine.stored(client)] == [
        (host.name, text) for text in texts
    ]
    assert "kite" in machine.run("search", "gift kite", "--wing", client)
    assert machine.stored(wing) == []


@each_of(CLAUDE_CODE, GEMINI, COPILOT, OPENCODE, in_ci=[CLAUDE_CODE])
def test_a_subagents_report_is_stored_without_the_hosts_words(machine, wing, host):
    connect(machine, host)
    task, report = {"description": "Count", "prompt": "Count the hives."}, "There are nine hives."
    script = {
        "claude-code": [Call("Agent", task | {"run_in_background": False}), report],
        "gemini": [
            Call("invoke_agent", {"agent_name": "generalist", "prompt": task["prompt"]}),
            Call("complete_task", {"result": {"response": report}}),
        ],
        "copilot": [
            Call("task", task | {"name": "a", "agent_type": "explore", "mode": "sync"}),
            report,
        ],
        "opencode": [Call("task", task | {"subagent_type": "general"}), report],
    }[host.name]
    machine.ask(host.command, "How many hives do we have?", *script, "Nine.")
    stored = machine.stored(wing)
    assert [text for _, origin, text in stored if origin == "user"] == [
        "How many hives do we have?"
    ]
    assert [text.splitlines()[1:] for _, origin, text in stored if origin == "tool"] == [[report]]


def test_claude_code_gets_a_briefing_once_through_forks_and_again_after_compaction(machine, wing):
    connect(machine, host := CLAUDE_CODE)
    machine.ask(host.command, RULE, "Agreed.")
    machine.ask(host.command, FACT, "Noted.")
    fork = machine.ask(host.resume.replace("--continue", "--continue --fork-session"), QUESTION)
    assert (fork.first.count(RULE), fork.first.count(FACT)) == (1, 1)
    machine.ask(host.resume, "/compact")
    assert machine.ask(host.resume, "Carry on.").first.count(RULE) == 1
    texts = [text for _, origin, text in machine.stored(wing) if origin == "user"]
    assert texts == [RULE, FACT, QUESTION, "Carry on."]


def test_claude_code_is_told_how_an_error_was_solved_before(machine, wing):
    connect(machine, host := CLAUDE_CODE)
    check = 'test -e ledger.db || { echo "LedgerError: the ledger was never opened" >&2; exit 1; }'
    project = write(machine.folder / wing, {"check.sh": check})
    fails, fix = host.run_command("sh check.sh"), host.run_command("touch ledger.db")
    machine.ask(host.command, "Make the check pass.", fails, fix, fails, "The file was missing.")
    machine.stored(wing)
    for topic in ("Write a poem about quinces for the shop.", "List the hives by their age."):
        machine.ask(host.command, topic)
    (project / "ledger.db").unlink()
    again = machine.ask(host.command, "See whether all is well.", fails)
    assert ("touch ledger.db" in again.first, "touch ledger.db" in again.last) == (False, True)


@pytest.mark.slow
def test_claude_code_may_add_but_not_change_and_gets_a_long_briefing_whole(machine, wing):
    connect(machine, host := CLAUDE_CODE)
    machine.run("identity", "Gentle friend " * 400)
    notes = (
        " ".join(f"{'aeiou'[n % 5]}{chr(98 + row)}{chr(98 + n // 5)}ple" for n in range(90))
        for row in range(14)
    )
    calls = (
        {"jsonrpc": "2.0", "id": text, "method": "tools/call"}
        | {"params": {"name": "remember", "arguments": {"text": text}}}
        for text in notes
    )
    machine.run("mcp", stdin="\n".join(map(json.dumps, calls)))
    run = machine.ask(
        host.command,
        "Keep a note.",
        host.use_tool("remember", text="The gift is a kite."),
        host.use_tool("retract", id="abc", reason="None."),
    )
    (briefing,) = re.findall(r"<palace-identity>\nGentle.*?</palace-memory>", run.first, re.DOTALL)
    assert 8000 < len(briefing) < 10_000
    result = json.loads(
        next(line for line in run.output.splitlines() if "permission_denials" in line)
    )
    assert [each["tool_name"] for each in result["permission_denials"]] == ["mcp__palace__retract"]
