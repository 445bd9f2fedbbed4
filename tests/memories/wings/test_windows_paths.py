"""A project has one wing, however an agent on Windows or in WSL spells its folder."""

import json
import re

import pytest

from benchmarks.support import agent_logs
from memories.exclusions import Exclusions
from memories.models import Folder, Wing
from memories.paths import folder_named, posix_path
from palace.local.hook.payloads import list_folders
from tests.support.chat_samples import as_lines, codex_line, uid
from tests.support.helpers import active, call, git, log_line, mine, texts, write

SHOP, WINDOWS = "/mnt/c/Users/ana/Shop", r"C:\Users\ana\Shop"


@pytest.mark.parametrize(
    ("written", "path"),
    [
        (WINDOWS, SHOP),
        ("c:/Users/ana/Shop", SHOP),
        (r"\\?\C:\Users\ana\Shop", SHOP),
        ("/c:/Users/ana/Shop", SHOP),
        ("file:///c%3A/Users/ana/Shop#L3", SHOP),
        ("vscode-remote://wsl%2Bubuntu/mnt/c/Users/ana/Shop", SHOP),
        (SHOP, SHOP),
        ("D:", "/mnt/d"),
        (r"\\wsl$\Ubuntu\home\ana", "/home/ana"),
        (r"\\?\UNC\wsl.localhost\Ubuntu-22.04\home\ana", "/home/ana"),
        ("//WSL.localhost/Ubuntu/home/ana", "/home/ana"),
        ("file://wsl.localhost/Ubuntu/home/%E8%8C%B6", "/home/茶"),
        ("file://wsl%24/Ubuntu/home/ana", "/home/ana"),
        ("file://localhost/home/ana", "/home/ana"),
        (r"\home\ana", "/home/ana"),
        (r"\\nas\work\shop", "/nas/work/shop"),
        (r"src\app.py", "src/app.py"),
        (r"/home/ana/a\b #1 100%25", r"/home/ana/a\b #1 100%25"),
        ("", ""),
    ],
)
def test_a_path_is_spelt_as_in_wsl(written, path):
    assert posix_path(written) == path


def test_a_hook_reads_a_windows_folder():
    assert list_folders({"workspace_roots": ["/c:/Users/ana/Shop"], "cwd": WINDOWS}, "") == [SHOP]


def through_wsl(folder):
    return rf"\\wsl.localhost\Ubuntu-22.04{folder}".replace("/", "\\")


def test_a_folder_in_lower_case_is_found_on_the_disk(tmp_path):
    (tmp_path / "Shop").mkdir()
    assert folder_named(through_wsl(tmp_path / "Shop/gone").lower()) == tmp_path / "Shop/gone"


def logs_of_every_agent(folder, monkeypatch):
    """Return logs that name the folder as each agent does on Windows."""
    monkeypatch.setattr(agent_logs, "FOLDER", folder)
    slashed, dashed = folder.replace("\\", "/"), re.sub(r"\W+", "-", folder).strip("-")
    uri = f"file:{slashed}" if slashed[0] == "/" else f"file:///{slashed.replace(':', '%3A')}"
    long_form = rf"\\?\UNC{folder[1:]}" if slashed[0] == "/" else rf"\\?\{folder}"
    claude = log_line("1", "user", "Figs?", cwd=folder)
    return {
        f"{re.sub(r'[^A-Za-z0-9]', '-', folder)}/{uid('claude')}.jsonl": claude,
        "rollout.jsonl": as_lines(
            codex_line("session_meta", id=uid("codex"), cwd=long_form),
            codex_line("event_msg", type="user_message", message="Plums?"),
        ),
        "gemini/chats/session-1.jsonl": as_lines(*agent_logs.gemini()),
        "gemini/.project_root": folder.lower(),
        "copilot/events.jsonl": as_lines(*agent_logs.copilot_cli()).replace(agent_logs.ID, "cli"),
        "w/chatSessions/a.jsonl": as_lines(*agent_logs.copilot_chat()),
        "w/workspace.json": json.dumps({"folder": uri}),
        f"{dashed}/agent-transcripts/a/a.jsonl": as_lines(*agent_logs.cursor()),
        "globalStorage/state.vscdb": agent_logs.cursor_database(),
        "opencode.json": json.dumps(agent_logs.opencode(), indent=2),
    }


@pytest.mark.django_db
@pytest.mark.parametrize("is_in_wsl", [False, True])
def test_every_agent_keeps_to_the_exclusions_and_the_wing(
    tmp_path, monkeypatch, settings, is_in_wsl
):
    shop = str(write(tmp_path / "Shop", {"a.txt": "Refunds."})) if is_in_wsl else SHOP
    written = through_wsl(shop) if is_in_wsl else WINDOWS
    logs = write(tmp_path / "logs", logs_of_every_agent(written, monkeypatch))
    settings.PALACE_SHARED_FOLDER = write(tmp_path / "shared", {"a": ""})
    excluded = Exclusions(settings.PALACE_SHARED_FOLDER).file
    for spelling in (shop, written):
        excluded.write_text(spelling)
        mine(logs, force=True)
        assert texts() == []

    excluded.unlink()
    mine(write(tmp_path, {"wsl.jsonl": log_line("2", "user", "Pears?", cwd=shop)}) / "wsl.jsonl")
    mine(logs, force=True)
    assert len({each.source_id for each in active()}) == 9
    assert len({each.wing_id for each in active()}) == 1


def mine_session(tmp_path, folder, *lines):
    name = f"{uid(folder)}.jsonl"
    opening = log_line(name, "user", "Add refunds.", cwd=folder)
    mine(write(tmp_path / "logs", {name: opening + "".join(lines)}) / name)


@pytest.mark.django_db
def test_a_folder_that_an_earlier_version_recorded_keeps_its_wing(tmp_path):
    Folder.objects.create(wing=Wing.objects.create(name="till"), path="/C:/Users/ana/Shop")
    mine_session(tmp_path, rf"{WINDOWS}\src")
    assert [each.wing.name for each in active()] == ["till"]


@pytest.mark.django_db
def test_a_session_in_the_home_folder_does_not_claim_the_projects_in_it(tmp_path):
    for folder in (r"C:\Users\ana", WINDOWS, r"D:\Users\ana\Shop"):
        mine_session(tmp_path, folder)
    assert len({each.wing_id for each in active()}) == 3


@pytest.mark.django_db
def test_a_worktree_that_git_for_windows_made_joins_its_repository(tmp_path):
    git(shop := write(tmp_path / "shop", {"a.txt": "Refunds."}), "init", "-q")
    write(shop, {".git/worktrees/fix/commondir": "../.."})
    write(tmp_path, {"fix/.git": f"gitdir: //wsl$/Ubuntu{shop}/.git/worktrees/fix"})
    mine_session(tmp_path, through_wsl(tmp_path / "fix"))
    assert [each.wing.name for each in active()] == ["shop"]


@pytest.mark.django_db
def test_edited_files_are_named_within_the_project_and_secret_ones_are_not_quoted(tmp_path):
    lines = []
    for id, file in enumerate([r"c:\users\ana\shop\src\App.py", rf"{WINDOWS}\.env", r"D:\a.py"]):
        edit = {"file_path": file, "new_string": f"line {id}"}
        use = {"type": "tool_use", "id": str(id), "name": "Edit", "input": edit}
        result = {"type": "tool_result", "tool_use_id": str(id), "content": "Done."}
        lines += [log_line(f"u{id}", "assistant", [use]), log_line(f"r{id}", "user", [result])]
    mine_session(tmp_path, WINDOWS, *lines)

    (session,) = call("list_sessions", wing="shop", file="src/App.py")["results"]
    assert session["episodes"][0]["edited"] == ["src/App.py", ".env", "/mnt/d/a.py"]
    assert ["+ line" in each for each in texts()[1:]] == [True, False, True]
