"""The installers, each in a HOME of its own."""

import json
import os
import shlex
import tomllib

import pytest
from typer.testing import CliRunner

from memories.errors import InvalidInput
from memories.models import Watch
from palace.cli.app import app
from tests.helpers import call, write

OTHERS_HOOK = {"hooks": [{"type": "command", "command": "say done"}]}
BEFORE = {
    "claude-code": {
        ".claude/settings.json": {"model": "x", "hooks": {"Stop": [OTHERS_HOOK]}},
        ".claude.json": {"mcpServers": {"other": {"command": "o"}}, "名": 1},
    },
    "codex": {".codex/hooks.json": {"hooks": {"Stop": [OTHERS_HOOK]}}},
    "claude-desktop": {".config/Claude/claude_desktop_config.json": {"theme": "dark"}},
    "openclaw": {
        ".openclaw/openclaw.json": {"plugins": {"allow": ["a"], "slots": {"memory": "a"}}}
    },
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("CLAUDE_", "CODEX_", "OPENCLAW_", "XDG_")):
            monkeypatch.delenv(name)
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PALACE_HOME", str(tmp_path / "my palace"))
    return tmp_path


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def told(*arguments):
    return CliRunner().invoke(app, list(arguments), catch_exceptions=False).stderr


def files(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def read(path):
    return json.loads(path.read_text())


@pytest.mark.parametrize("host", BEFORE)
def test_it_previews_merges_repeats_and_undoes(home, host):
    write(
        home,
        {
            name: "\ufeff" + json.dumps(settings, indent=4)
            for name, settings in BEFORE[host].items()
        },
    )
    before = files(home)
    assert "+" in run("install", host, "--dry-run")
    assert files(home) == before

    assert (
        json.loads(run("install", host, "--wing", "w"))["mcpServers"]["palace"]["args"][-1] == "w"
    )
    once = files(home)
    run("install", host, "--wing", "w")
    assert files(home) == once != before

    run("uninstall", host)
    assert {name: read(home / name) for name in BEFORE[host]} == BEFORE[host]


def test_a_hook_has_whole_quoted_paths_and_new_options_replace_the_old(home):
    run("install", "claude-code", "--wing", "old")
    run("install", "claude-code", "--wing", "a; b", "--persona", "Mia")
    (group,) = read(home / ".claude/settings.json")["hooks"]["UserPromptSubmit"]
    program, *arguments = shlex.split(group["hooks"][0]["command"])
    assert (os.path.isabs(program), os.access(program, os.X_OK)) == (True, True)
    assert arguments[3:] == [
        "--home",
        str(home / "my palace"),
        "--wing",
        "a; b",
        "--persona",
        "Mia",
    ]


def test_codex_keeps_its_comments_and_a_link_stays_a_link(home):
    original = '# mine\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "o"\n'
    write(home, {"dotfiles/config.toml": original, ".codex/other": ""})
    (config := home / ".codex/config.toml").symlink_to(home / "dotfiles/config.toml")
    run("install", "codex")
    assert tomllib.loads(config.read_text())["mcp_servers"]["palace"]["args"][0] == "mcp"
    run("uninstall", "codex")
    assert (config.read_text().rstrip(), config.is_symlink()) == (original.rstrip(), True)


def test_a_projects_settings_go_in_the_project(home):
    project = write(home / "shop", {"a": ""})
    for host in ("claude-code", "codex"):
        run("install", host, "--project", project)
    assert {str(path.relative_to(project)) for path in files(home)} == {
        "a",
        ".mcp.json",
        ".claude/settings.local.json",
        ".codex/hooks.json",
        ".codex/config.toml",
    }


def test_openclaws_comments_are_kept_in_a_copy(home):
    write(home, {".openclaw/openclaw.json": (original := "// mine\n{ agents: {}, }")})
    run("install", "openclaw")
    (folder,) = read(home / ".openclaw/openclaw.json")["plugins"]["load"]["paths"]
    assert "index.js" in os.listdir(folder)
    assert (home / ".openclaw/openclaw.json.before-palace").read_text() == original


@pytest.mark.parametrize("text", ['// mine\n{ pin: "hunter" }', '{"pin": "hunter"}'])
def test_a_preview_shows_no_other_setting(home, text):
    write(home, {".openclaw/openclaw.json": text})
    preview = run("install", "openclaw", "--dry-run")
    assert ("allowConversationAccess" in preview, "hunter" in preview) == (True, False)


def test_a_preview_masks_secrets(home):
    server = {"command": "palace", "env": {"KEY": (key := "ghp_" + "a1B2" * 9)}}
    write(home, {".claude.json": json.dumps({"mcpServers": {"palace": server}})})
    assert key not in run("uninstall", "claude-code", "--dry-run")


@pytest.mark.parametrize(("owners", "warns"), [([], True), (["*"], True), (["telegram:1"], False)])
def test_it_warns_if_openclaw_has_no_owner(home, owners, warns):
    write(home, {".openclaw/openclaw.json": json.dumps({"commands": {"ownerAllowFrom": owners}})})
    assert ("names no owner" in told("install", "openclaw")) == warns


def test_it_names_the_settings_that_codex_would_not_pass_on(home, monkeypatch):
    write(home, {"my palace/settings.env": "PALACE_PORT=1\n# PALACE_DATABASE_URL=x"})
    for name in ("PALACE_PORT", "PALACE_DATABASE_URL"):
        monkeypatch.setenv(name, "hunter")
    warning = told("install", "codex")
    assert "PALACE_DATABASE_URL" in warning
    assert not any(word in warning for word in ("hunter", "PALACE_PORT", "PALACE_HOME"))


def test_openclaws_workspace_follows_its_environment(home, monkeypatch):
    write(home, {".openclaw-work/openclaw.json": "{}"})
    monkeypatch.setenv("OPENCLAW_PROFILE", "work")
    assert f"no workspace at {home}/.openclaw-work/workspace," in told("install", "openclaw")
    assert "plugins" in read(home / ".openclaw-work/openclaw.json")
    monkeypatch.setenv("OPENCLAW_WORKSPACE_DIR", "~/desk")
    assert f"no workspace at {home}/desk," in told("install", "openclaw")


@pytest.mark.django_db
def test_uninstalling_openclaw_ends_the_watches_that_installing_began(home, monkeypatch):
    monkeypatch.setattr("palace.startup.prepare", lambda: None)  # the tests' database is ready
    write(home, {".openclaw/workspace/MEMORY.md": "A.", "mine/MEMORY.md": "B."})
    call("watch_folder", path=str(home / "mine"))
    run("install", "openclaw")
    run("install", "openclaw", "--project", home / "mine")
    run("uninstall", "openclaw", "--dry-run")
    assert Watch.objects.count() == 2
    run("uninstall", "openclaw")
    assert Watch.objects.get().path == str(home / "mine")


@pytest.mark.parametrize("broken", ["{oops", "[]", '{"mcpServers": []}'])
def test_a_broken_file_stops_it_with_nothing_changed(home, broken):
    before = files(write(home, {".claude.json": broken}))
    with pytest.raises(InvalidInput, match=r"Cannot read .*\.claude\.json"):
        run("install", "claude-code")
    assert files(home) == before
