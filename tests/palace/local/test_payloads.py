"""Hosts' payloads, replayed through the real hook. Cursor's are those of its documentation."""

import json
import subprocess

import pytest

from palace.local.hook import payloads
from tests.support.helpers import git, write
from tests.support.running import Palace, wait_for

RULE = "From now on, always use pnpm and never npm in this project."


@pytest.fixture(scope="module")
def palace():
    with Palace() as palace:
        palace.env |= {"PALACE_EMBEDDING_MODEL": "none", "HOME": str(palace.folder)}
        palace.env["CLAUDE_CONFIG_DIR"] = str(palace.folder / ".claude")
        for host in ("claude-code", "cursor"):
            palace.run("install", host)
        yield palace.serve()


def run_hook(palace, settings, event, payload, **env):
    """Run the hook as its host would: the installed command line, in the settings' folder."""
    file = palace.folder / settings
    (entry,) = json.loads(file.read_text())["hooks"][event]
    command = entry.get("command") or entry["hooks"][0]["command"]
    given = f"\ufeff{json.dumps(payload)}".encode()
    options = {"input": given, "cwd": file.parent, "env": palace.env | env}
    return json.loads(subprocess.check_output(command, shell=True, **options))


def turns_in(palace, wing):
    drawers = palace.api("GET", f"/drawers?wing={wing}")["results"]
    return sorted((each["origin"], each["text"]) for each in drawers)


def test_cursor_runs_its_own_hooks_and_claude_codes_and_each_turn_is_stored_once(palace):
    git(project := write(palace.folder / "shop", {"a": ""}), "init")
    log = palace.folder / ".cursor/projects/shop/agent-transcripts/one/one.jsonl"
    borrowed = {
        "sessionStart": "SessionStart",
        "beforeSubmitPrompt": "UserPromptSubmit",
        "stop": "Stop",
    }

    def send(event, session="one", **fields):
        payload = fields | {
            "conversation_id": session,
            "generation_id": "first",
            "hook_event_name": event,
            "cursor_version": "1.7.2",
            "workspace_roots": [str(project)],
            "transcript_path": str(log) if event == "stop" else None,
        }
        if event in borrowed:
            output = run_hook(palace, ".claude/settings.json", borrowed[event], payload)
            assert output.keys() <= {"continue"}
        return run_hook(palace, ".cursor/hooks.json", event, payload)

    assert send("sessionStart", session_id="one", is_background_agent=False) == {}
    assert send("beforeSubmitPrompt", prompt=RULE, attachments=[]) == {"continue": True}
    assert send("afterAgentResponse", text="Agreed.") == {}
    said = [("assistant", "Agreed."), ("user", RULE)]
    assert turns_in(palace, "shop") == said

    blocks = [
        ("user", {"type": "text", "text": f"<user_query>\n{RULE}\n</user_query>"}),
        ("assistant", {"type": "tool_use", "name": "Shell", "input": {"command": "pnpm i"}}),
        ("assistant", {"type": "text", "text": "Agreed."}),
    ]
    lines = (json.dumps({"role": role, "message": {"content": [each]}}) for role, each in blocks)
    write(log.parent, {log.name: "\n".join(lines)})
    assert send("stop", status="completed", loop_count=0) == {}
    wait_for(lambda: len(turns_in(palace, "shop")) > 2)
    assert turns_in(palace, "shop") == sorted([*said, ("tool", "[Bash] pnpm i")])
    assert RULE in send("sessionStart", "two", session_id="two")["additional_context"]


def test_claude_codes_session_belongs_to_the_project_that_it_was_started_in(palace):
    def say(session, folder):
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": session}
        payload["cwd"] = str(palace.folder / folder)
        launched_in = {"CLAUDE_PROJECT_DIR": str(palace.folder / "farm")}
        run_hook(palace, ".claude/settings.json", "UserPromptSubmit", payload, **launched_in)

    palace.run("exclude", palace.folder / "taxes")
    say("after-cd", "elsewhere")
    say("in-an-excluded-folder", "taxes")
    assert turns_in(palace, "farm") == [("user", "after-cd")]


def test_copilot_is_told_from_a_claude_code_that_it_started(monkeypatch):
    monkeypatch.setenv("COPILOT_PROJECT_DIR", "/shop")
    flags = {"host": "claude-code"}
    assert payloads.identify_host({"timestamp": "2026-01-01T00:00:00Z"}, flags) == "copilot"
    assert payloads.identify_host({}, flags) == "claude-code"
