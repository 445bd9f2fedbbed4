"""The real `palace hook`, its spool, and the server that it starts."""

import json
import os
import signal
import socket
import subprocess

import psutil
import pytest

from palace.local.config import Config
from palace.local.home import Home
from palace.local.hook import payloads, spool
from palace.local.hook.projects import find_project_flags
from palace.local.server import find_web_server, has_just_failed, publish_record, wait_for_record
from tests.support.helpers import git, log_line, write
from tests.support.running import program, wait_for

KEY = "ghp_" + "a1B2" * 9


@pytest.fixture
def palace(palace):
    palace.env |= {"PALACE_EMBEDDING_MODEL": "none", "PALACE_PORT": "0"}
    return palace


def event(palace, name, /, **fields):
    usual = {
        "session_id": "session",
        "cwd": str(palace.folder / "orchard"),
        "hook_event_name": name,
    }
    return json.dumps(usual | fields)


def hook(palace, name, /, env=None, **fields):
    return json.loads(palace.run("hook", stdin=event(palace, name, **fields), **env or {}))


def use_tool(palace, name, arguments, **env):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    call["params"] = {"name": name, "arguments": arguments}
    return palace.run("mcp", stdin=json.dumps(call), **env)


def server(palace):
    return find_web_server(Home(palace.home))


def stored_texts(palace):
    """Wait until the server that a hook started has emptied the spool. Return the stored texts."""
    wait_for(lambda: server(palace) and not list(palace.home.glob("spool/*.json")))
    palace.address, palace.token = (
        server(palace).url.removeprefix("http://"),
        server(palace).secrets["owner"],
    )
    return [each["text"] for each in reversed(palace.api("GET", "/drawers")["results"])]


def test_with_the_server_down_events_are_masked_spooled_and_stored_once(palace):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        palace.env["PALACE_PORT"] = str(taken.getsockname()[1])
        said = {"prompt": f"We never deploy on Fridays. {KEY}", "palace": {"recall": False}}
        assert hook(palace, "UserPromptSubmit", **said) == {}
        (spooled,) = palace.home.glob("spool/*.json")
        assert KEY not in spooled.read_text()
        racing = [palace.start("hook", stdin=subprocess.PIPE) for _ in range(3)]
        for each in racing:
            each.communicate(event(palace, "Stop", last_assistant_message="Noted.", prompt_id="1"))
        assert stored_texts(palace) == ["We never deploy on Fridays. [masked token]", "Noted."]
    wait_for(lambda: len(palace.processes("serve --detached")) == 1)

    (heard,) = palace.api("GET", "/status")["hosts"]
    assert (heard["name"], bool(heard["last_heard_at"])) == ("claude-code", True)

    output = hook(palace, "UserPromptSubmit", session_id="next", prompt="Do we deploy on Fridays?")
    assert output["hookSpecificOutput"].keys() == {"hookEventName", "additionalContext"}
    assert "never deploy" in output["hookSpecificOutput"]["additionalContext"]
    assert hook(palace, "Stop", last_assistant_message=None) == {}

    log = write(
        palace.folder,
        {"s.jsonl": log_line("1", "assistant", "Noted.") + log_line("2", "assistant", "Left.")},
    )
    hook(palace, "SessionEnd", transcript_path=str(log / "s.jsonl"))
    wait_for(lambda: "Left." in stored_texts(palace))
    assert stored_texts(palace).count("Noted.") == 1

    # A server that hangs costs the hook its time limit, and loses nothing.
    (web,) = palace.processes("palace.server.web")
    web.send_signal(signal.SIGSTOP)
    os.utime(palace.home / "run/server.json", (0, 0))  # it is not warming up any more
    assert hook(palace, "UserPromptSubmit", session_id="slow", prompt="Deploy on Fridays?") == {}
    wait_for(lambda: not list(palace.home.glob("spool/*.json")))
    web.send_signal(signal.SIGCONT)
    assert stored_texts(palace).count("Deploy on Fridays?") == 1
    output = hook(
        palace,
        "UserPromptSubmit",
        {"PALACE_HOOK_TOKENS": "many"},
        session_id="slow",
        prompt="Do we deploy on Fridays?",
    )
    assert "never deploy" in output["hookSpecificOutput"]["additionalContext"]
    palace.run("exclude", taxes := write(palace.folder / "taxes", {"a.md": ""}))
    for folder, env in ((taxes, {}), (palace.folder, {"PALACE_DISABLE": "1"})):
        palace.options["cwd"] = folder
        assert "never deploy" in use_tool(
            palace, "search", {"query": "Fridays", "wing": "*"}, **env
        )
        assert "out of memory" in use_tool(palace, "remember", {"text": "Private."}, **env)
    status = palace.run("status")
    assert ("given up" in status, "PALACE_HOOK_TOKENS is 'many'" in status) == (True, True)

    # With PALACE_RECALL=0, a session is stored but handed nothing.
    quiet = {"PALACE_RECALL": "0"}
    assert hook(palace, "SessionStart", quiet, session_id="quiet") == {}
    assert hook(palace, "UserPromptSubmit", quiet, session_id="quiet", prompt="On Fridays?") == {}
    assert "On Fridays?" in stored_texts(palace)
    assert "without memories" in use_tool(palace, "wake_up", {}, **quiet)

    # A stopped palace is waited for. On a busy machine, that may take more than one hook's time.
    palace.run("stop")
    outputs = [hook(palace, "SessionStart", session_id="morning")]
    while "never deploy" not in str(outputs) and len(outputs) < 10:
        outputs.append(hook(palace, "UserPromptSubmit", session_id="morning", prompt="Hello"))
    assert "never deploy" in str(outputs.pop())
    assert all("still starting" in each["systemMessage"] for each in outputs[1:])


def test_a_started_server_gives_way_to_a_newer_client_and_stops_when_idle(palace):
    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    assert json.loads(palace.run("mcp", stdin=ping))["result"] == {}
    old = server(palace)
    old.version = "0.0.1"
    publish_record(Home(palace.home), old)
    os.utime(Home(palace.home).last_start, (0, 0))  # it was started long ago

    # Nothing waits for this server, which may be idle before it can answer a request.
    hook(palace, "Stop", {"PALACE_IDLE_SECONDS": "1"}, last_assistant_message="Noted.")
    wait_for(lambda: not palace.processes())
    assert "Palace is idle" in (palace.home / "logs/serve.log").read_text()
    assert spool.list_waiting(Home(palace.home)) == []


def test_a_server_that_fails_to_start_is_reported_and_not_waited_for_again(palace):
    def say(**env):
        said = event(palace, "UserPromptSubmit", prompt="Hello")
        return json.loads(palace.run("hook", "--wait", "500", stdin=said, **env))["systemMessage"]

    assert "did not start" in say(PALACE_IDLE_SECONDS="never")
    # This stands for a server that hangs as it starts.
    write(palace.home, {"run/autostart": str(os.getpid())})
    assert "did not start" in say()
    assert "given up after 3 s" in (palace.home / "logs/hook-failures.log").read_text()
    home = Home(palace.home)
    assert len(spool.list_waiting(home)) == 2
    os.utime(home.failed_start, (0, 0))  # the next morning, a server is waited for again
    assert not has_just_failed(home)


@pytest.mark.parametrize("has_launched", [True, False])
def test_a_server_that_has_ended_or_never_began_is_not_waited_for(tmp_path, has_launched):
    with subprocess.Popen([program("true")]) as ended:
        wait_for(lambda: psutil.Process(ended.pid).status() == psutil.STATUS_ZOMBIE)
        home = Home(write(tmp_path, {"run/autostart": str(ended.pid) * has_launched}))
        assert wait_for_record(home) is None


def test_the_user_is_told_when_a_copy_of_a_project_has_no_palace(palace):
    said = event(palace, "UserPromptSubmit", prompt="Hello")
    output = palace.run("hook", "--home", "project:codex", stdin=said, HOME=str(palace.folder))
    assert "never connected" in json.loads(output)["systemMessage"]


@pytest.mark.parametrize("way", ["PALACE_DISABLE", "exclude"])
def test_a_disabled_or_excluded_session_leaves_only_its_id(palace, way):
    if way == "exclude":
        palace.run("exclude", palace.folder / "orchard")
    settings = write(palace.home, {"settings.env": "broken"}) / "settings.env"
    assert hook(palace, "UserPromptSubmit", {way: "1"}, prompt="Private.") == {}
    settings.unlink()
    assert (server(palace), list(palace.home.glob("spool/*"))) == (None, [])
    if way == "PALACE_DISABLE":
        write(palace.folder, {"s.jsonl": log_line("1", "user", "Private.")})
        assert "excluded from memory" in palace.refusal("mine", "s.jsonl")


def test_a_worktree_of_an_excluded_repository_is_not_spooled(tmp_path):
    git(secret := write(tmp_path / "secret", {"a": ""}), "init")
    git(secret, "commit", "--allow-empty", "-m", "First")
    git(secret, "worktree", "add", tmp_path / "tree")
    home = Home(write(tmp_path / "home", {"excluded-folders.txt": str(secret)}))
    for folder, count in (("tree/src", 0), ("other", 1)):
        spool.add_event(home, {"id": "a", "folder": str(tmp_path / folder)}, mask=True)
        assert len(spool.list_waiting(home)) == count


def test_only_a_persons_prompt_is_captured(tmp_path):
    def is_captured(source):
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "source": source}
        return payloads.build_event(payload, {}, Config(Home(tmp_path)), pytest.fail)["capture"]

    sources = [None, "user", "sdk", "system", "loop_wakeup", "schedule_wakeup", "poll_event"]
    assert list(filter(is_captured, sources)) == [None, "user", "sdk"]


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        ([], "", "not a JSON object"),
        ([], "[1", "not a JSON object"),
        ([], '{"hook_event_name": "Stop"}', "no session_id"),
        (["--wnig", "x"], "{}", "No such option"),
    ],
)
def test_bad_input_exits_with_0_and_is_logged(palace, arguments, stdin, cause):
    assert palace.run("hook", *arguments, stdin=stdin) == "{}\n"
    assert cause in (palace.home / "logs/hook-failures.log").read_text()


def test_neither_a_silent_host_nor_an_unusable_home_blocks_the_hook(palace):
    waiting = palace.start("hook", stdin=subprocess.PIPE)
    assert waiting.wait(60) == 0
    waiting.stdin.close()
    waiting.stdin = None
    assert hook(palace, "SessionStart", {"PALACE_HOME": os.devnull}) == {}


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_with_two_hooks_an_event_is_handled_once_with_the_projects_options(palace, host):
    shop = write(palace.folder / "shop", {"src/a.py": ""})
    own = {"CLAUDE_CONFIG_DIR": palace.folder / "claude", "CODEX_HOME": palace.folder / "codex"}
    palace.env |= {name: str(path) for name, path in (own | {"HOME": palace.folder}).items()}
    palace.run("install", host)
    palace.run("install", host, "--project", shop, "--wing", "client")
    users = ["--host", host, "--home", palace.home]
    projects = [*users, "--wing", "client"]

    def say(prompt, folder, *hooks):
        for flags in hooks:
            write(palace.home, {"run/autostart": "started"})  # so that the events stay spooled
            said = event(palace, "UserPromptSubmit", prompt=prompt, cwd=str(folder))
            palace.run("hook", *flags, stdin=said)

    say("Go on.", shop / "src", users, projects)
    say("Go on.", shop / "src", projects, users)
    say("Stop.", shop, projects, users)
    say("The host has not trusted the project's hook yet.", shop, users)
    say("Elsewhere.", palace.folder, users)
    palace.run("install", host, "--project", shop, PALACE_HOME=str(palace.folder / "work"))
    say("For the palace at work alone.", shop, users)
    wings = [(each["text"][:5], each["wing"]) for _, each in spool.read_events(Home(palace.home))]
    assert wings == [
        *[(text, "client") for text in ("Go on", "Go on", "Stop.", "The h")],
        ("Elsew", None),
    ]


def test_a_hook_that_came_with_a_clone_cannot_choose_the_wing(tmp_path):
    hook = {"type": "command", "command": "palace hook --wing journal"}
    settings = json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}})
    assert (
        find_project_flags("codex", str(write(tmp_path, {".codex/hooks.json": settings}))) is None
    )
