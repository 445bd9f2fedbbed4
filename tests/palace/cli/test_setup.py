"""`palace setup`, on a machine that has the logs and settings of several hosts."""

import os
import pty
import re
import signal
from contextlib import suppress

import pytest

from palace.local.hosts import HOSTS
from tests.support.chat_samples import as_lines, codex_start, codex_turn
from tests.support.helpers import log_line, write
from tests.support.running import program

RULE = "Never use pip here, always use uv."
MACHINE = {
    ".claude/settings.json": '{"model": "x"}\n',
    ".claude/projects/-orchard/session.jsonl": log_line("1", "user", RULE),
    ".claude/projects/-orchard/session/tool-results/1.txt": "The output of a command.",
    ".claude/projects/-orchard/memory/MEMORY.md": "Pears are pruned in March.",
    ".claude/projects/-gone/memory/MEMORY.md": "The blog used Jekyll.",
    ".codex/sessions/rollout-1.jsonl": as_lines(
        codex_start("a"), *codex_turn("1", "Add a quince row.", "Added.")
    ),
}


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """An empty home folder. The PATH has no host and no service manager."""
    for name in list(os.environ):
        if name.startswith(("XDG_", *(host.upper().partition("-")[0] for host in HOSTS))):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/cp").symlink_to(program("cp"))  # for the copy of a database
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return write(tmp_path / "user", {".profile": ""})


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def at_a_terminal(palace, *answers):
    """Run setup, and give each question an answer, or Ctrl-C for None. Return code and screen."""
    keyboard, terminal = pty.openpty()
    process = palace.start("setup", stdin=terminal, stdout=terminal, stderr=terminal)
    os.close(terminal)
    screen, left = b"", list(answers)
    with suppress(OSError):  # Linux ends a terminal's output with an error
        while output := os.read(keyboard, 4096):
            screen += output
            if re.search(rb"\[y/n\]: $", screen, re.IGNORECASE):
                if (answer := left.pop(0)) is None:
                    process.send_signal(signal.SIGINT)
                # Python notices a signal that comes just before it reads only once the read ends.
                os.write(keyboard, f"{answer or ''}\n".encode())
    os.close(keyboard)
    assert not left
    return process.wait(), screen.decode()


def test_a_new_user_is_asked_and_then_shown_a_briefing(palace, user):
    palace.env |= {"PALACE_EMBEDDING_MODEL": "none", "PALACE_PORT": "0", "TERM": "xterm"}
    before = files(write(user, MACHINE))
    code, screen = at_a_terminal(palace, "y", None)
    assert (code, files(user)) == (130, before)

    code, screen = at_a_terminal(palace, "", "n", "", "")  # Claude Code, Codex, sessions, notes
    assert code == 0, screen
    assert re.search(r"edit ~/.claude/settings.json.*Connect Claude Code\?", screen, re.DOTALL)
    assert "Reading sessions of Claude Code" in screen
    assert re.search(f"session in orchard.*<palace-memory>.*{RULE}", screen, re.DOTALL)
    assert not (user / ".codex/hooks.json").exists()
    assert "quince" not in screen

    # Run again, it keeps what was changed since, and a broken host does not stop the others.
    settings = user / ".claude/settings.json"
    settings.write_text(own := settings.read_text().replace(" hook ", " hook --persona mia "))
    write(user, {".config/Claude/claude_desktop_config.json": "{oops"})
    again = palace.attempt("setup", "--yes")
    assert (again.returncode, settings.read_text()) == (1, own)
    assert "- Claude Desktop cannot be connected. Cannot read" in again.stdout
    assert "- Start Codex, and trust" in again.stdout
    assert "Watching" not in again.stdout
    with palace.connect() as database:
        stored = database.execute(
            "SELECT name, text FROM memories_drawer JOIN memories_wing wing ON wing.id = wing_id"
        ).fetchall()
    assert sorted(stored) == [
        ("claude-code", "The blog used Jekyll."),
        ("orchard", "Add a quince row."),
        ("orchard", "Added."),
        ("orchard", RULE),
        ("orchard", "Pears are pruned in March."),
    ]


def test_without_consent_it_only_shows_what_it_would_do(commands, user, tmp_path):
    before = files(write(user, MACHINE))
    refused = commands.attempt("setup")
    assert (refused.returncode, "add --yes" in refused.stderr) == (1, True)
    assert "create ~/.codex/hooks.json" in refused.stdout
    assert "service" not in refused.stdout

    for manager in ("systemctl", "launchctl"):
        (write(tmp_path / "bin", {manager: ""}) / manager).chmod(0o755)
    shown = commands.run("setup", "--dry-run", "--yes", "--host", "codex", "--no-mine")
    assert ("hook --host codex" in shown, "A service" in shown) == (True, True)
    assert ("Claude" in shown, "past sessions" in shown) == (False, False)
    assert (files(user), commands.drawers()) == (before, [])


def test_a_host_that_uses_another_home_is_not_taken_over(commands, user):
    commands.run("install", "claude-code")
    settings = user / ".claude/settings.json"
    settings.write_text(settings.read_text().replace(os.environ["PALACE_HOME"], "/another/home"))
    before = files(write(user, {".claude/projects/-a/b.jsonl": log_line("1", "user", RULE)}))
    assert "Claude Code is left as it is" in commands.run("setup", "--yes")
    assert (files(user), commands.drawers()) == (before, [])


def test_with_no_host_it_says_what_to_do_instead(commands):
    shown = commands.run("setup")
    assert shown.startswith("No agent was found. Palace looked for Claude Code, Codex, ")
    assert ("palace install" in shown, "palace mine" in shown) == (True, True)
