"""A connected host that never runs Palace is named by `status` and by the doctor."""

import os
import time

import pytest

from palace.doctor.silence import check_silence
from palace.hosts.connected import advice_for
from palace.hosts.install import hosts, survey
from palace.local.heard import forget_heard, note_heard
from palace.local.home import Home
from palace.local.hosts import CODEX, GEMINI
from tests.support.helpers import write

HOUR = 3600


@pytest.fixture(autouse=True)
def _codex_is_connected(own_folders):
    for edit in survey.plan(CODEX, hosts.Connection()):
        edit.apply()
    yield
    forget_heard(Home.current(), "codex")


def use_codex(*, hours_from_now):
    log = write(CODEX.sessions_folder, {"2026/rollout-1.jsonl": "{}"}) / "2026/rollout-1.jsonl"
    os.utime(log, (moment := time.time() + hours_from_now * HOUR, moment))


def test_a_host_that_was_never_heard_from_is_named_with_what_to_do(commands, client_as):
    use_codex(hours_from_now=-1)  # before it was connected
    assert "Codex, not heard from yet. Start Codex, and trust" in commands.run("status")
    verdict = commands.run("doctor").splitlines()[-1]
    assert verdict == "No fault was found, but Palace has yet to hear from Codex."
    assert client_as("agent").get("/api/v1/status").json()["hosts"] == []

    note_heard(Home.current(), "codex")
    assert "Codex, last heard from 20" in commands.run("status")
    heard, verdict = commands.run("doctor").splitlines()[-2:]
    assert (heard.startswith("Codex, last heard from 20"), verdict) == (True, "All is sound.")

    commands.run("uninstall", "codex")
    assert commands.json("status")["hosts"] == []


def test_a_silent_gemini_needs_a_trusted_folder_rather_than_a_restart():
    assert "folder that it trusts" in advice_for(GEMINI)


def test_sessions_from_before_this_version_was_installed_do_not_count(tmp_path, monkeypatch):
    installed = write(tmp_path, {"silence.py": ""}) / "silence.py"
    monkeypatch.setattr("palace.doctor.silence.__file__", str(installed))
    for file in (installed, CODEX.user_hooks_file()):
        os.utime(file, (0, time.time() - 48 * HOUR))
    use_codex(hours_from_now=-1)
    assert [each.is_fault for each in check_silence()] == [False]


def test_a_session_that_ran_no_hook_is_a_fault():
    use_codex(hours_from_now=1)
    (finding,) = check_silence()
    assert (finding.is_fault, "/hooks" in finding.remedy) == (True, True)

    note_heard(Home.current(), "codex")
    assert list(check_silence()) == []
    use_codex(hours_from_now=48)  # as when Codex no longer trusts a hook that has changed
    assert [each.is_fault for each in check_silence()] == [True]
