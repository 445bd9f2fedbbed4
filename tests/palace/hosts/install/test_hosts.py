"""`palace install` and `uninstall` for each host. Every test has a HOME of its own."""

import json
import os
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import json5
import pytest
import tomli
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from memories.errors import InvalidInput
from memories.models import Watch
from palace.cli.app import app
from palace.doctor.hooks import check_hooks as check_hooks
from palace.hosts.install import hosts, json_text, plans, survey
from palace.local.home import Home
from palace.local.hosts import HOSTS
from palace.local.project_installs import resolve_home
from palace.mcp.server import TOOL_SETS
from tests.support.helpers import call, write

OTHERS_HOOK = {"hooks": [{"type": "command", "command": "say done"}]}
BEFORE = {
    "claude-code": {
        ".claude/settings.json": {"model": "x", "hooks": {"Stop": [OTHERS_HOOK]}},
        ".claude.json": {"mcpServers": {"other": {"command": "o"}}, "名": 1},
    },
    "codex": {".codex/hooks.json": {"hooks": {"Stop": [OTHERS_HOOK]}}},
    "gemini": {".gemini/settings.json": {"hooks": {"AfterAgent": [OTHERS_HOOK]}}},
    "copilot": {".copilot/mcp-config.json": {"mcpServers": {"other": {"command": "o"}}}},
    "cursor": {".cursor/hooks.json": {"version": 1, "hooks": {"stop": [{"command": "say done"}]}}},
    "opencode": {".config/opencode/opencode.jsonc": {"model": "x"}},
    "claude-desktop": {".config/Claude/claude_desktop_config.json": {"theme": "dark"}},
    "openclaw": {
        ".openclaw/openclaw.json": {"plugins": {"allow": ["a"], "slots": {"memory": "a"}}}
    },
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("CLAUDE_", "CODEX_", "COPILOT_", "GEMINI_", "OPENC", "XDG_")):
            monkeypatch.delenv(name)
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PALACE_HOME", str(tmp_path / "my palace"))
    return tmp_path


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def stderr_of(*arguments):
    return CliRunner().invoke(app, list(arguments), catch_exceptions=False).stderr


def files(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def read(path):
    return json.loads(path.read_text())


@pytest.mark.parametrize("host", BEFORE)
def test_installing_can_be_previewed_repeated_and_undone(home, host):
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
    assert survey.is_connected(HOSTS[host], Home.current())
    assert not survey.is_connected(HOSTS[host], Home.at(home / "another palace"))

    run("uninstall", host)
    assert not survey.is_connected(HOSTS[host], Home.current())
    assert {
        path: data for path, data in files(home).items() if "my palace" not in str(path)
    } == before


def test_a_host_and_its_past_are_found_where_its_variable_points(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "~/moved")
    write(home, {"moved/projects/-shop/memory/MEMORY.md": "A."})
    (found,) = filter(survey.is_present, HOSTS.values())
    assert survey.list_session_folders(found) == [home / "moved/projects"]
    assert survey.list_memory_folders(found) == [home / "moved/projects/-shop/memory"]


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
        "--wait",
        "25",
    ]


def test_claude_code_may_read_and_add_without_asking_and_the_user_is_told(home):
    write(home, {".claude/settings.json": '{"permissions": {"allow": ["Bash(ls)"]}}'})
    for name, tool_set in TOOL_SETS.items():
        assert "without asking" in stderr_of("install", "claude-code", "--tools", name)
        own, *rules = read(home / ".claude/settings.json")["permissions"]["allow"]
        tools = {f"mcp__palace__{tool.name}": tool for tool in tool_set.TOOLS}
        assert own == "Bash(ls)"
        assert {rule for rule, tool in tools.items() if not tool.writes} < set(rules) < set(tools)
        assert not any(tools[rule].is_destructive for rule in rules)
    assert read(home / ".claude.json")["mcpServers"]["palace"]["args"][1:3] == ["--results", "text"]


def test_codex_keeps_its_comments_and_a_link_stays_a_link(home):
    original = '# mine\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "o"\n'
    write(home, {"dotfiles/config.toml": original, ".codex/other": ""})
    (config := home / ".codex/config.toml").symlink_to(home / "dotfiles/config.toml")
    run("install", "codex")
    assert tomli.loads(config.read_text())["mcp_servers"]["palace"]["args"][0] == "mcp"
    run("uninstall", "codex")
    assert (config.read_text().rstrip(), config.is_symlink()) == (original.rstrip(), True)


def test_codex_passes_on_palace_disable_beside_the_users_own_variables(home):
    own = '[mcp_servers.palace]\ncommand = "palace"\nenv_vars = ["PALACE_TOKEN"]\n'
    config = write(home / ".codex", {"config.toml": own}) / "config.toml"
    run("install", "codex")
    names = tomli.loads(config.read_text())["mcp_servers"]["palace"]["env_vars"]
    assert names == ["PALACE_TOKEN", "PALACE_DISABLE", "PALACE_RECALL"]


PROJECT_FILES = {
    "claude-code": {".mcp.json", ".claude/settings.local.json"},
    "codex": {".codex/hooks.json", ".codex/config.toml"},
    "gemini": {".gemini/settings.json"},
    "copilot": {".github/hooks/palace.json", ".github/mcp.json"},
    "cursor": {".cursor/hooks.json", ".cursor/mcp.json"},
    "opencode": {"opencode.json", ".opencode/plugins/palace.js"},
}


@pytest.mark.parametrize("host", PROJECT_FILES)
def test_a_projects_settings_name_no_path_and_yet_lead_to_its_palace(home, monkeypatch, host):
    project = write(home / "shop", {"src/a": ""})
    before = files(project)
    run("install", host, "--project", project)
    written = {str(path.relative_to(project)): data for path, data in files(project).items()}
    assert written.keys() - {"src/a"} == PROJECT_FILES[host]
    committed = b"".join(data for name, data in written.items() if ".local." not in name).decode()
    assert (str(home) in committed, sys.prefix in committed) == (False, False)

    flag = f"project:{host}"
    assert flag in committed
    monkeypatch.chdir(project / "src")
    assert resolve_home(flag) == str(home / "my palace")
    run("uninstall", host, "--project", project)
    assert files(project) == before
    with pytest.raises(InvalidInput, match="never connected"):
        resolve_home(flag)


@pytest.mark.parametrize("host", ["gemini", "copilot", "cursor", "opencode"])
def test_a_host_that_sends_every_tool_gets_the_core_set_unless_told_otherwise(home, host):
    for options, is_core in (([], True), (["--tools", "palace"], False)):
        run("install", host, *options)
        assert any(b'"core"' in data for data in files(home).values()) == is_core


@pytest.mark.parametrize("host", PROJECT_FILES)
def test_the_doctor_finds_a_program_that_is_gone(home, settings, host):
    settings.PALACE_HOME = home / "my palace"
    run("install", host)
    assert list(check_hooks()) == []
    for path, data in files(home).items():
        path.write_bytes(data.replace(sys.prefix.encode(), b"/gone"))
    assert "/gone/bin/palace, which is not there" in str(list(check_hooks()))


def test_openclaw_is_found_through_its_home_and_its_includes(home, monkeypatch):
    monkeypatch.setenv("OPENCLAW_HOME", "~/svc")
    own = "{agents: {$include: './parts/agents.json5'}, plugins: {$include: ['plugins.json5']}}"
    state = write(
        home / "svc/.openclaw",
        {
            "openclaw.json": own,
            "parts/agents.json5": "{entries: {$include: 'all.json5'}}",
            "parts/all.json5": "{work: {}, pal: {default: true, workspace: '~/desk'}}",
            "plugins.json5": "{allow: ['other']}",
        },
    )
    before = files(state)
    assert f"no workspace at {home}/svc/desk," in stderr_of("install", "openclaw")
    plugins = json5.loads((state / "openclaw.json").read_text())["plugins"]
    assert plugins["allow"] == ["palace"]  # OpenClaw adds this to the included list
    assert plugins["entries"]["palace"]["config"]["defaultAgent"] == "pal"
    run("uninstall", "openclaw")
    assert files(state) == before

    write(state, {"plugins.json5": "{$include: 'plugins.json5'}"})
    with pytest.raises(InvalidInput, match="circle"):
        run("install", "openclaw")


CODEX_CONFIGS = {
    "dotted keys": 'mcp_servers.docs.command = "docs"\nsandbox_mode = "read-only"\n',
    "dotted keys, then a table": 'mcp_servers.docs.command = "d" # mine\nm = 1\n[tui]\nx = nan\n',
    "dotted keys in the table": '[mcp_servers]\ndocs.command = "d"\n# The end.\n\n[tui]\n',
    "an inline table": "mcp_servers = { docs = { command = 'd#' } } # mine\nm = 1\n",
    "an empty inline table": "mcp_servers = {}\nm = 1\n",
    "an inline table on many lines": "mcp_servers = {\n  docs = {}, # mine\n}\nm = 1\n",
    "an empty table": "[mcp_servers]\n# None yet.\n",
    "tables out of order": "[mcp_servers.a]\n\n# About b.\n[b]\n[mcp_servers.c]\n[[d]]\n# End.\n",
    "a header in a string": 'note = """\n[mcp_servers.palace]\n# it\'s "text"\n"""\n',
    "only a comment": "# 我的\n",
    "no last line end": "m = 1",
}
OPENCLAW_CONFIGS = {
    "one line": "// mine\n{ agents: {}, }",
    "no plugins": "{\n\tgateway: { port: 0x10, x: NaN } // 我的 }\n\t/* end, */\n}\n",
    "empty tables": "{\n  plugins: {\n    // None yet.\n    entries: {},\n    slots: null\n  },\n}",
    "other plugins": """{
    'plugins': {
        allow: ['a' /* why */],
        load: { paths: [
            "http://a//b", // mine
        ] },
        slots: { memory: 'a' }, // the old one
        entries: { a: { note: 'it\\'s /* text */' }, },
    },
}
""",
}


def check_round_trip(file, host, text, parse):
    """Check that uninstalling gives the file back. Return its settings while it was installed."""
    for marker, line_end in (("", "\n"), ("\ufeff", "\r\n")):
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(original := (marker + text.replace("\n", line_end)).encode())
        file.chmod(0o640)
        run("install", host)
        installed = file.read_bytes().decode("utf-8-sig")
        assert "\n" not in text or installed.count("\n") == installed.count(line_end)
        run("uninstall", host)
        assert (file.read_bytes(), file.stat().st_mode & 0o777) == (original, 0o640)
    return parse(installed.replace("\r\n", "\n"))


@pytest.mark.parametrize("text", CODEX_CONFIGS.values(), ids=CODEX_CONFIGS)
def test_codex_gains_one_server_and_gets_its_file_back(home, text):
    installed = check_round_trip(home / ".codex/config.toml", "codex", text, tomli.loads)
    server = installed["mcp_servers"].pop("palace")
    assert set(server) == {"command", "args", "startup_timeout_sec", "env_vars"}
    before = tomli.loads(text)
    assert installed.pop("mcp_servers") == before.pop("mcp_servers", {})
    assert repr(installed) == repr(before)  # as nan is not equal to itself


@pytest.mark.parametrize("text", OPENCLAW_CONFIGS.values(), ids=OPENCLAW_CONFIGS)
def test_openclaw_gains_the_plugin_and_gets_its_file_back(home, text):
    installed = check_round_trip(home / ".openclaw/openclaw.json", "openclaw", text, json5.loads)
    assert installed["plugins"]["slots"] == {"memory": "palace"}
    assert "index.js" in os.listdir(installed["plugins"]["load"]["paths"][-1])


@pytest.mark.parametrize(
    "text",
    [
        '{"mcpServers":{},"n":1.10e0,"s":"\\u540d"}',
        '{\n\t"mcpServers": {}\n}\n',
        "{}\n",
        '{"a": 1,\n "b": 2}',
    ],
)
def test_plain_json_keeps_its_spelling(home, text):
    installed = check_round_trip(home / ".claude.json", "claude-code", text, json.loads)
    assert list(installed["mcpServers"]) == ["palace"]


KEYS = st.sampled_from(["a", "b", "名", '"', "//"])
VALUES = st.recursive(
    KEYS | st.none(), lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner)
)


@hypothesis_settings(max_examples=60, deadline=None, database=None)
@given(st.dictionaries(KEYS, VALUES), st.dictionaries(KEYS, VALUES), st.sampled_from([None, 0, 2]))
def test_json_text_can_be_changed_into_any_other(old, new, indent):
    text = json5.dumps(old, indent=indent).replace(",", "/*,*/, // mine\n")
    result = json_text.rewrite(text, old, new)
    assert (json5.loads(result), result.count("// mine")) == (new, text.count("// mine"))


@pytest.mark.parametrize(
    ("host", "name", "key", "comment"),
    [
        ("codex", ".codex/config.toml", "command", "# mine"),
        ("openclaw", ".openclaw/openclaw.json", '"command"', "// mine"),
    ],
)
def test_a_comment_in_palaces_own_entry_survives_uninstalling(home, host, name, key, comment):
    run("install", host)
    (home / name).write_text((home / name).read_text().replace(key, f"{comment}\n{key}"))
    run("install", host, "--wing", "other")
    run("uninstall", host)
    assert (comment in (text := (home / name).read_text()), "palace" in text) == (True, False)


def test_uninstalling_what_is_not_installed_changes_nothing(home):
    write(home, {".claude.json": '{"mcpServers": {}}', ".claude/settings.json": '{"hooks": {}}'})
    before = files(home)
    run("uninstall", "claude-code")
    assert files(home) == before


def test_a_setting_that_strayed_into_palaces_table_is_not_deleted(home):
    run("install", "codex")
    with open(home / ".codex/config.toml", "a") as config:
        config.write('tool_timeout_sec = 5\nsandbox_mode = "read-only"\n')
    before = files(home)
    with pytest.raises(InvalidInput, match="would also remove sandbox_mode,"):
        run("uninstall", "codex")
    assert files(home) == before


@pytest.mark.parametrize("damage", [("m = 1", "m = true"), ("# mine", ""), ("=", "")])
def test_an_edit_that_would_change_anything_else_is_refused(home, monkeypatch, damage):
    before, toml = files(write(home, {".codex/config.toml": "m = 1 # mine\n"})), plans.TOML
    faulty = replace(toml, rewrite=lambda *given: toml.rewrite(*given).replace(*damage))
    monkeypatch.setattr(plans, "TOML", faulty)
    with pytest.raises(InvalidInput, match=r"(?s)by hand.*\+\[mcp_servers.palace\]"):
        run("install", "codex")
    assert files(home) == before


def test_a_file_that_the_host_changed_meanwhile_is_not_overwritten(home):
    *_, edit = plans.plan_claude_code(hosts.Connection())
    write(home, {".claude.json": '{"new": 1}'})
    with pytest.raises(InvalidInput, match="has just changed"):
        edit.apply()
    assert read(home / ".claude.json") == {"new": 1}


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
def test_install_warns_if_openclaw_has_no_owner(home, owners, warns):
    write(home, {".openclaw/openclaw.json": json.dumps({"commands": {"ownerAllowFrom": owners}})})
    assert ("names no owner" in stderr_of("install", "openclaw")) == warns


@pytest.mark.django_db
def test_install_and_the_doctor_name_the_channels_without_an_owner(home, settings):
    settings.PALACE_HOME = home / "my palace"
    channels = {"telegram": {}, "discord": {}, "slack": {"enabled": False}}
    config = {"commands": {"ownerAllowFrom": ["telegram:1"]}, "channels": channels}
    write(home, {".openclaw/openclaw.json": json.dumps(config)})
    assert "names no owner on discord, so" in stderr_of("install", "openclaw")
    assert "names no owner on discord, so" in (findings := str(list(check_hooks())))
    assert "lacks the plugin" not in findings
    write(home, {"my palace/integrations/openclaw/index.js": "// older"})
    assert "lacks the plugin" in str(list(check_hooks()))


@pytest.mark.django_db
def test_each_openclaw_agents_workspace_goes_to_its_own_wing(home, monkeypatch):
    monkeypatch.setattr("palace.startup.prepare", lambda: None)
    agents = {"work": {}, "home": {"default": True}, "Pal": {"workspace": "~/pal"}}
    folders = [".openclaw/workspace", ".openclaw/workspace-work", "pal"]
    write(home, {f"{folder}/MEMORY.md": "A." for folder in folders})
    (file := home / ".openclaw/openclaw.json").write_text(
        json.dumps({"agents": {"entries": agents}})
    )
    run("install", "openclaw")
    assert {Path(each.path).name: each.wing.name for each in Watch.objects.all()} == {
        "workspace": "openclaw",
        "workspace-work": "openclaw:work",
        "pal": "openclaw:pal",
    }

    file.write_text(file.read_text().replace('"work": {}', '"work": {"default": true}'))
    run("install", "openclaw")
    assert read(file)["plugins"]["entries"]["palace"]["config"]["defaultAgent"] == "home"


def test_install_names_the_settings_that_codex_would_not_pass_on(home, monkeypatch):
    write(home, {"my palace/settings.env": "PALACE_PORT=1\n# PALACE_DATABASE_URL=x"})
    for name in ("PALACE_PORT", "PALACE_DATABASE_URL"):
        monkeypatch.setenv(name, "hunter")
    warning = stderr_of("install", "codex")
    assert "PALACE_DATABASE_URL" in warning
    assert not any(word in warning for word in ("hunter", "PALACE_PORT", "PALACE_HOME"))


def test_openclaws_workspace_follows_its_environment(home, monkeypatch):
    write(home, {".openclaw-work/openclaw.json": "{}"})
    monkeypatch.setenv("OPENCLAW_PROFILE", "work")
    assert f"no workspace at {home}/.openclaw-work/workspace," in stderr_of("install", "openclaw")
    assert "plugins" in read(home / ".openclaw-work/openclaw.json")
    monkeypatch.setenv("OPENCLAW_WORKSPACE_DIR", "~/desk")
    assert f"no workspace at {home}/desk," in stderr_of("install", "openclaw")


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


@pytest.mark.parametrize(
    "broken", ["{oops", "[]", '{"mcpServers": []}', '{"mcpServers": {"palace": 1}}']
)
def test_a_broken_file_stops_the_install_with_nothing_changed(home, broken):
    before = files(write(home, {".claude.json": broken}))
    with pytest.raises(InvalidInput, match=r"Cannot read .*\.claude\.json"):
        run("install", "claude-code")
    assert files(home) == before
