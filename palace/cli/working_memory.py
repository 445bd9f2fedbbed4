"""What agents are told without asking: `palace rules` and `palace sessions`."""

from enum import StrEnum
from itertools import groupby
from pathlib import PurePath
from typing import Annotated, Any

import typer

from palace.cli.help import CommandGroup
from palace.cli.options import DATES, AsJson, OnlyWing, Persona, World, operation_fields
from palace.cli.output import format_time, say, shorten, show, show_json, show_table
from palace.cli.run_operation import call, call_in_wing

HEADINGS = {
    "rule": "Rules",
    "preference": "Preferences",
    "fact": "Facts about you",
    "decision": "Decisions",
    "todo": "Still open",
}
LAST_EPISODES = 8

RuleId = Annotated[str, typer.Argument(help="The id that `palace rules` shows.")]

rules = CommandGroup(
    """List the lasting things you have told your agents, and add, drop or rescope one.

    Palace finds rules, preferences, facts and decisions in what you say. Agents are told them at
    the start of a session, or with a prompt that they bear on.

    Examples:
        palace rules --wing shop
        palace rules add "Never push to main" --everywhere
        palace rules drop 4swvc7d23qcm
    """,
)


class Where(StrEnum):
    HERE = "here"
    EVERYWHERE = "everywhere"


@rules.callback(invoke_without_command=True)
def list_rules(
    context: typer.Context,
    wing: Annotated[str | None, typer.Option(help="List what holds in this wing.")] = None,
    dropped: Annotated[bool, typer.Option("--dropped", help="List what you dropped.")] = False,
    persona: Persona = None,
    world: World = None,
    as_json: AsJson = False,
) -> None:
    if context.invoked_subcommand:
        return
    given = {"wing": wing, "dropped": dropped, "persona": persona, "world": world}
    reply = call("list_rules", **{name: value for name, value in given.items() if value})
    if as_json:
        show_json(reply)
        return
    in_order = sorted(reply["results"], key=lambda rule: list(HEADINGS).index(rule["kind"]))
    for kind, group in groupby(in_order, key=lambda rule: rule["kind"]):
        show(HEADINGS[kind])
        show_table([_rule_row(rule) for rule in group], indent="  ")
    if not in_order:
        say("You have dropped nothing." if dropped else "None yet. `palace rules add` adds one.")


@rules.command()
def add(
    text: Annotated[str, typer.Argument(help="The rule, as you would tell it to an agent.")],
    wing: Annotated[str | None, typer.Option(help="By default, this folder's wing.")] = None,
    everywhere: Annotated[
        bool, typer.Option("--everywhere", help="It holds in all your projects.")
    ] = False,
) -> None:
    """Add a rule, which will open every session in this project."""
    _show_outcome(call_in_wing("add_rule", wing, text=text, everywhere=everywhere))


@rules.command()
def drop(id: RuleId) -> None:
    """Stop telling agents a rule. The message that it came from stays in memory."""
    _show_outcome(call("set_rule", id=id, holds="nowhere"))


@rules.command()
def scope(
    id: RuleId,
    where: Annotated[Where, typer.Argument(help="Only in its own wing, or in all wings.")],
) -> None:
    """Say where a rule holds. This also brings back a rule that you dropped."""
    _show_outcome(call("set_rule", id=id, holds=where))


def sessions(
    wing: OnlyWing = None,
    file: Annotated[
        str | None, typer.Option(help="List only sessions that edited this file.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help=f"List only from this date on, {DATES}.")
    ] = None,
    before: Annotated[
        str | None, typer.Option(metavar="DATE", help="List only up to this date.")
    ] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", help="How many sessions to show.")] = 10,
    whole: Annotated[
        bool,
        typer.Option("--whole", help=f"Show every request, not only the last {LAST_EPISODES}."),
    ] = False,
    persona: Persona = None,
    world: World = None,
    as_json: AsJson = False,
) -> None:
    """List your latest sessions with agents: what was asked and done, and how it ended.

    Examples:
        palace sessions --wing shop
        palace sessions --file cart.py
    """
    fields = operation_fields(locals())
    # The request that edited a file may be an early one.
    is_whole = fields.pop("whole", False) or file or as_json
    reply = call("list_sessions", **fields, episodes=None if is_whole else LAST_EPISODES)
    if as_json:
        show_json(reply)
        return
    for session in reply["results"]:
        place = [session["wing"], session["host"], session["branch"] and f"on {session['branch']}"]
        show(f"{format_time(session['started_at'])}  {', '.join(filter(None, place))}")
        if session["has_earlier"]:
            show("  … (--whole shows the earlier requests)")
        for episode in session["episodes"]:
            _show_episode(episode)
        show()
    if not reply["results"]:
        say("No session was found.")


def _rule_row(rule: dict[str, Any]) -> list[str]:
    where = "everywhere" if rule["holds"] == "everywhere" else rule["wing"]
    return [rule["id"], where, " ".join(rule["text"].split())]


def _show_outcome(rule: dict[str, Any]) -> None:
    outcomes = {"here": f"holds in {rule['wing']}", "nowhere": "was dropped"}
    show(f"{rule['id']} {outcomes.get(rule['holds'], 'holds everywhere')}: {rule['text']}")


def _show_episode(episode: dict[str, Any]) -> None:
    show(f"  {episode['request']['id']}  {shorten(episode['request']['text'], 80)}")
    facts = {
        "Edited": [PurePath(path).name for path in episode["edited"]],
        "Committed": episode["commits"],
        "Still failing": episode["still_failing"],
        "Ended": [episode["reply"]["text"]] if episode["reply"] and episode["commands"] else [],
    }
    for name, values in facts.items():
        if values:
            show(f"    {name}: {shorten(', '.join(values), 90)}")
