"""How `--help` pages and usage errors look, with the glossary and the hints for wrong commands."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from palace.cli import shell

# A help page ends by explaining each of these words that it uses.
GLOSSARY = {
    "drawer": "One stored piece of text: a passage of a file, a turn of a chat, or a note.",
    "wing": "A project, person or library that drawers are filed under.",
    "room": "A topic within a wing.",
    "mine": "To read files or chat logs into Palace.",
    "origin": "Whose words a drawer holds: user, other_person, assistant, tool, document or "
    "inference.",
    "persona": "A character that an agent plays. No other persona recalls its drawers.",
    "world": "A fiction, such as a role-play, that is kept apart from the world `real`.",
    "family": "Drawers about one topic, which `palace organise` has grouped.",
    "wake-up": "What Palace tells an agent at the start of a session.",
    "embed": "To turn text into numbers (a vector), so that it can be found by its meaning.",
    "host": "A program that an agent runs in, such as Claude Code or a chat bot.",
    "console": "Palace's pages in your browser, where you can read and correct its memory.",
    "home": "The folder with Palace's data and settings: PALACE_HOME, or else ~/.palace.",
}
# What people type when they guess, and the answer that they get.
HINTS = {
    "remember": 'To store a note, run:\n  palace add "We release on Tuesdays."',
    "recall": 'To find a memory, run:\n  palace search "when do we release?"',
    "forget": "Find the memory's id with `palace search`. To keep agents from recalling it, run:\n"
    '  palace retract ID --reason "No longer true"\n'
    "To delete it for good, run:\n  palace erase drawer ID",
}


class CommandGroup(typer.Typer):
    """A Typer whose commands have Palace's help pages.

    A command's docstring may end with `Examples:` and then one indented command on each line.
    """

    def __init__(self, help: str, result_callback: Callable[..., None] | None = None) -> None:
        super().__init__(
            cls=_Group,
            help=help,
            result_callback=result_callback,
            context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
            rich_markup_mode=None,
            add_completion=False,
            pretty_exceptions_enable=False,
        )

    def command(self, name: str | None = None, **options: Any) -> Any:
        return super().command(name, cls=_Command, **options)


class _Command(TyperCommand):
    def __init__(self, **options: Any) -> None:
        super().__init__(**_split_examples(options))

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (each for each in self.params if each.param_type_name == "argument")
        return ["[OPTIONS]", *map(_name_argument, arguments)]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write_page(self, ctx, formatter, {})

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except typer.BadParameter as error:
            error.message = error.message.removeprefix("Value error, ")  # added by pydantic
            raise


class _Group(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**_split_examples(options))

    def format_help(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for name, command in self.commands.items():
            summary = (command.help or "").partition("\n\n")[0]
            sections[getattr(command, "rich_help_panel", "") or "Commands"].append((name, summary))
        _write_page(self, ctx, formatter, sections)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # Typer's `no_args_is_help` would print to stderr, which a pager misses.
        if not args and not self.invoke_without_command:
            print(ctx.get_help())
            ctx.exit(2)
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if ctx.parent is None and args[0] in HINTS:
            ctx.fail(f"No such command {args[0]!r}. {HINTS[args[0]]}")
        return super().resolve_command(ctx, args)


def _split_examples(options: dict[str, Any]) -> dict[str, Any]:
    """Move the examples at the end of a command's `help` to its `epilog`."""
    help, _, examples = options["help"].partition("\n\nExamples:\n")
    return options | {"help": help, "epilog": "\n".join(map(str.strip, examples.splitlines()))}


def _write_page(
    command: TyperCommand | TyperGroup,
    ctx: Any,
    formatter: Any,
    subcommands: dict[str, list[tuple[str, str]]],
) -> None:
    if shell.remote.get():
        raise shell.NeedsTerminal
    command.format_usage(ctx, formatter)
    command.format_help_text(ctx, formatter)
    if command.epilog:
        with formatter.section("Examples"):
            for line in command.epilog.splitlines():
                formatter.write(f"  {line}\n")  # never wrapped, so that it can be pasted

    arguments, options = [], []
    parameters: list[Any] = command.params
    for each in parameters:
        if each.param_type_name == "argument":
            arguments.append((_name_argument(each).strip("[]."), _describe_parameter(each)))
        else:
            options.append((_name_option(each), _describe_parameter(each)))
    options.append(("-h, --help", "Show this help."))
    for heading, rows in {"Arguments": arguments, **subcommands, "Options": options}.items():
        _write_section(formatter, heading, rows)
    _write_section(formatter, "Words used here", _explain_words(formatter.getvalue()))


def _write_section(formatter: Any, heading: str, rows: list[tuple[str, str]]) -> None:
    if rows:
        with formatter.section(heading):
            formatter.write_dl(rows)


def _name_argument(argument: Any) -> str:
    name = argument.name.upper() + ("..." if argument.nargs == -1 else "")
    return name if argument.required else f"[{name}]"


def _name_option(option: Any) -> str:
    """Return `-n, --limit N`, `--wing WING` or `--wait / --no-wait`."""
    names = ", ".join(sorted(option.opts, key=len))
    if option.is_flag:
        return " / ".join([names, *option.secondary_opts])
    is_number = option.type_descriptor.annotation in (int, float)
    last_word = names.rpartition("-")[2].upper()
    return f"{names} {option.metavar or ('N' if is_number else last_word)}"


def _describe_parameter(parameter: Any) -> str:
    sentences = [parameter.help]
    if choices := parameter.type_descriptor.choices:
        sentences.append(f"One of: {', '.join(choices)}.")
    if getattr(parameter, "is_flag", False):
        if parameter.default:
            sentences.append(f"[default: {parameter.opts[0]}]")
    elif parameter.default not in (None, ""):
        sentences.append(f"[default: {parameter.default}]")
    elif parameter.required and parameter.param_type_name == "option":
        sentences.append("[required]")
    return " ".join(sentences)


def _explain_words(page: str) -> list[tuple[str, str]]:
    """Return the glossary's entries for the words on the page, in any of their forms."""
    words = set(re.findall(r"(?<![\w-])[a-z][\w-]*", page.lower()))
    stems = {re.sub(r"(ded|ding|ies|ing|ed|es|[esy])$", "", word) for word in words} | words
    return [(word, text) for word, text in GLOSSARY.items() if {word, word.rstrip("ey")} & stems]
