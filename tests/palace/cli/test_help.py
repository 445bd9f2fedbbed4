"""What a newcomer sees: the help pages, usage errors, and hints for commands that do not exist."""

import re
import shlex

import pytest
import typer

from palace.cli.app import app
from palace.cli.help import HINTS
from tests.support.commands import Commands

ROOT = typer.main.get_command(app)
cli = Commands()


def walk(command=ROOT, words=()):
    yield words, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from walk(inner, (*words, name))


@pytest.fixture
def page(monkeypatch):
    """Return a command's help page. The commands are built once, which saves most of the time."""
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setattr(typer.main, "get_command", lambda _: ROOT)
    return lambda *words: cli.run(*words, "-h")


def parse(line):
    """Parse a command line without running it. A mistake raises."""
    words = shlex.split(line.partition(" > ")[0], comments=True)
    command, words = ROOT, words[words.index("palace") + 1 :]
    while words and words[0] in getattr(command, "commands", ()):
        command = command.commands[words.pop(0)]
    context = command.make_context("palace", words)
    assert command is not ROOT
    assert not context.args
    return context.params


def test_the_first_page_opens_with_examples_and_the_everyday_commands(page):
    headings = re.findall(r"^(\w.*):$", text := page(), re.MULTILINE)
    assert headings[:2] == ["Examples", "Everyday commands"]
    everyday = text.partition("Everyday commands:\n")[2].partition("\n\n")[0]
    assert re.findall(r"^  (\w+)", everyday, re.MULTILINE)[:5] == [
        "setup",
        "install",
        "mine",
        "add",
        "search",
    ]
    assert all(f"\n  {name} " in text for name in ROOT.commands)


def test_a_group_with_no_command_prints_its_help_and_fails(page):
    for words in ((), ("contact", "policy")):
        done = cli.attempt(*words)
        assert (done.returncode, done.stdout) == (2, page(*words))


def test_every_command_takes_h_and_shows_no_python_types(page):
    for words, _ in walk():
        assert (text := page(*words)).startswith(" ".join(["Usage: palace", *words]))
        assert text == cli.run(*words, "--help")
        assert not re.search(r"<\w+.*>|\{\w+\}", text), words
        assert max(map(len, text.splitlines())) <= 100, words


def test_every_argument_and_option_is_described():
    parameters = [(words, each) for words, command in walk() for each in command.params]
    assert [(words, each.name) for words, each in parameters if not each.help] == []


def test_flags_take_no_value_and_other_options_name_theirs(page):
    names = re.findall(r"^  (-.*?)(?:  |$)", page("search"), re.MULTILINE)
    assert {"--json", "--collapse / --no-collapse", "--since DATE", "-n, --limit N"} <= set(names)
    assert "One of: claude-code, codex, gemini, copilot, cursor," in " ".join(
        page("install").split()
    )


@pytest.mark.parametrize(
    ("words", "explained"),
    [
        (("erase", "wing"), ["wing"]),
        (("family", "split"), ["drawer", "family"]),
        (("embed",), ["drawer", "mine", "embed"]),
        (("serve",), ["console"]),  # its `--host` is an address, and not an agent's host
        (("stop",), []),
    ],
)
def test_a_page_explains_the_palaces_words_that_it_uses(page, words, explained):
    glossary = page(*words).partition("Words used here:\n")[2]
    assert re.findall(r"^  (\S+)", glossary, re.MULTILINE) == explained


def test_every_example_is_a_valid_command(tmp_path, monkeypatch):
    (tmp_path / "~/code/shop").mkdir(parents=True)  # `--project` must exist
    monkeypatch.chdir(tmp_path)
    examples = [line for _, command in walk() for line in command.epilog.splitlines()]
    examples += re.findall(r"^  (palace .*)", "\n".join(HINTS.values()), re.MULTILINE)
    assert len(examples) > 30
    assert all(parse(line) for line in examples)
    with pytest.raises(typer.TyperException, match="No such option"):
        parse("palace add text --wnig shop")


@pytest.mark.parametrize(
    ("guess", "commands"),
    [
        ("remember", ["palace add"]),
        ("recall", ["palace search"]),
        ("forget", ["palace retract", "palace erase drawer"]),
        ("serch", ["Did you mean 'search'"]),
    ],
)
def test_a_guessed_command_points_to_the_right_one(guess, commands):
    done = cli.attempt(guess, "me to buy milk")
    assert (done.returncode, done.stdout) == (2, "")
    assert all(command in done.stderr for command in commands)


def test_a_bad_choice_is_refused_in_plain_words():
    done = cli.attempt("install", "emacs")
    assert done.returncode == 2
    assert "Invalid value for 'host': 'emacs' is not one of 'claude-code'," in done.stderr
