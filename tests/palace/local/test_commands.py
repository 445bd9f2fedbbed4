"""When a command is handed to the server, and what happens if the server fails it."""

import io
import json
import sys
import time

import pytest
from typer.main import get_command

from memories.errors import Unavailable
from palace.cli.app import app
from palace.local import commands
from palace.local.config import Config
from palace.local.home import Home
from palace.local.server import ServerRecord, hold_server_lock, publish_record
from palace.local.standard_input import read_text

DONE = (200, b'{"printed": [], "exit_code": 0}')


@pytest.fixture
def replies(tmp_path, monkeypatch):
    """What a server with this shell's setup replies, in order. The first is its greeting."""
    monkeypatch.setenv("PALACE_HOME", str(tmp_path))
    home = Home.current().create()
    setup = commands.describe_setup(Config(home))
    greeting = {"setup": setup, "host_folders": commands.list_host_folders()}
    replies = [(200, json.dumps(greeting).encode())]

    def reply(*_):
        if isinstance(next_reply := replies.pop(0), Exception):
            raise next_reply
        return next_reply

    monkeypatch.setattr(commands, "send_request", reply)
    with hold_server_lock(home):
        publish_record(home, ServerRecord(1, "http://127.0.0.1:1", {"owner": "secret"}))
        yield replies


def test_every_everyday_command_exists():
    palace = get_command(app)
    for name in commands.EVERYDAY:
        command = palace
        for word in name.split():
            assert word in command.commands, name
            command = command.commands[word]


@pytest.mark.parametrize(
    ("command", "variable", "exit_code"),
    [
        ("add", "PALACE_HOOK_TOKENS", 0),
        ("add", "CLAUDE_CONFIG_DIR", 0),
        ("status", "CLAUDE_CONFIG_DIR", None),
        ("add", "PALACE_MASK_SECRETS", None),
        ("add", "PALACE_DATABASE_URL", None),
    ],
)
def test_a_variable_that_matters_keeps_a_command_here(
    replies, monkeypatch, command, variable, exit_code
):
    replies.append(DONE)
    monkeypatch.setenv(variable, "0")
    assert commands.run_in_server([command]) == exit_code


def test_a_setting_that_the_server_has_not_read_keeps_a_command_here(replies):
    Config(Home.current()).save("PALACE_MASK_SECRETS", "0")
    assert commands.run_in_server(["add"]) is None


def test_a_setup_holds_no_key_but_changes_with_one(monkeypatch):
    setups = []
    for key in ("first-secret", "second-secret"):
        monkeypatch.setenv("PALACE_EXTRACTION_KEY", key)
        setups.append(commands.describe_setup(Config(Home.current())))
    assert setups[0] != setups[1]
    assert "-secret" not in json.dumps(setups)


def test_a_machine_that_has_travelled_has_another_setup(monkeypatch):
    monkeypatch.delenv("PALACE_TIME_ZONE")
    before = commands.describe_setup(config := Config(Home.current()))
    monkeypatch.setattr("time.timezone", time.timezone + 3600)
    assert commands.describe_setup(config) != before


def test_a_server_of_another_version_gets_no_command(replies, monkeypatch):
    monkeypatch.setattr("palace.__version__", "99")
    assert commands.run_in_server(["add"]) is None


@pytest.mark.parametrize("greeting", [(404, b"<html>"), (503, b"{}"), TimeoutError()])
def test_an_old_or_ailing_server_gets_no_command(replies, greeting):
    replies[:] = [greeting]
    assert commands.run_in_server(["add"]) is None


def test_input_is_kept_if_the_server_stops_while_it_is_typed(replies, monkeypatch):
    replies += [(200, b'{"needs_input": true}'), ConnectionRefusedError()]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("周五\n\n".encode("utf-16"))))
    assert commands.run_in_server(["add", "-"]) is None
    assert read_text() == "周五\n"


@pytest.mark.parametrize("failure", [ConnectionResetError(), (500, b""), (200, b'{"pri')])
def test_a_command_that_may_have_run_is_not_run_again(replies, failure):
    replies.append(failure)
    with pytest.raises(Unavailable, match="may or may not"):
        commands.run_in_server(["add"])
