"""Connecting agents: `palace install`, `uninstall`, `exclude`, `hook`, `mcp` and `token`."""

import os
import shutil
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memories.errors import NotFound
from memories.exclusions import Exclusions
from memories.paths import folder_named
from memories.text.storable import checked_name
from palace.cli.help import CommandGroup
from palace.cli.options import DryRun, Persona
from palace.cli.output import format_time, say, show, show_json, show_table
from palace.cli.run_operation import call, fetch_rows, fetch_rows_by_name
from palace.local.config import Config
from palace.local.heard import forget_heard
from palace.local.home import Home, write_private
from palace.local.hosts import CLAUDE_CODE, GEMINI, HOSTS, OPENCLAW, Host

if TYPE_CHECKING:
    from palace.hosts.install.hosts import Connection

# Typer takes an argument's choices from an enum.
HostName = StrEnum("HostName", {name: name for name in HOSTS})  # type: ignore[misc]


class ToolSet(StrEnum):
    PALACE = "palace"
    CORE = "core"
    MEMPALACE = "mempalace"


Project = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        exists=True,
        file_okay=False,
        resolve_path=True,
        help="Change only this project's settings. For OpenClaw, name an agent's workspace.",
    ),
]
SessionWing = Annotated[
    str | None,
    typer.Option(help="The wing for all sessions. By default, that of each session's folder."),
]
Tools = Annotated[
    ToolSet | None,
    typer.Option(
        metavar="SET",
        help="The MCP tools to offer: all of Palace's, a small core that leads to the rest, or "
        "MemPalace's.",
    ),
]
OtherHome = Annotated[
    str | None, typer.Option(metavar="DIR", help="Use this home in place of PALACE_HOME.")
]

token = CommandGroup(
    """Create, list and revoke the tokens that let programs use the API.

    Examples:
        palace token create my-script --role agent --wing shop
    """
)


def install(
    host: Annotated[
        HostName | None,
        typer.Argument(help="The program to connect. Leave it out for any other MCP client."),
    ] = None,
    project: Project = None,
    wing: SessionWing = None,
    persona: Persona = None,
    tools: Tools = None,
    dry_run: DryRun = False,
) -> None:
    """Connect an agent, such as Claude Code, Codex, Gemini CLI or Cursor, to Palace.

    This adds Palace to the program's settings, and keeps everything else in them. It also prints
    the settings for any other MCP client. You can run it again to change the options.

    Examples:
        palace install claude-code
        palace install codex --project ~/code/shop --dry-run
    """
    from palace.hosts.install.hosts import Connection

    chosen = HOSTS[host] if host else None
    connection = Connection(
        project=project,
        wing=checked_name(wing) if wing else "",
        persona=checked_name(persona) if persona else "",
        tools=tools.value if tools else "",
    )
    if chosen:
        connection = connect(chosen, connection, dry_run=dry_run)
    say(
        "Only if you use another MCP client too, give it this:"
        if chosen
        else "Give your MCP client this:"
    )
    show_json({"mcpServers": {"palace": connection.mcp_server}})
    if chosen and not dry_run:
        say(f"Done. {chosen.next_step}")


def connect(host: Host, connection: "Connection", *, dry_run: bool) -> "Connection":
    """Connect a host and say what was done. Return the connection with the host's defaults."""
    from palace.hosts.install import openclaw
    from palace.hosts.install.hosts import list_settings_only_in_environment

    if host is OPENCLAW:
        connection = replace(connection, wing=connection.wing or openclaw.DEFAULT_WING)
    _edit_settings(host, connection, dry_run)
    if host is CLAUDE_CODE or (host is GEMINI and not connection.project):
        say(
            f"{host.title} {'would be' if dry_run else 'is'} allowed to read and add memories "
            "without asking. It still asks before it changes or removes one, or sets a reminder."
        )
    if connection.project and host is not OPENCLAW and not shutil.which("palace"):
        say(
            "A project's settings may be committed, so they run `palace` without a path. "
            f"Add {Path(connection.program).parent} to your PATH, or {host.title} cannot find it."
        )
    if host is OPENCLAW:
        for folder, agents_wing in openclaw.list_workspaces(connection).items():
            _watch_workspace(folder, agents_wing, connection.persona, dry_run)
        if explanation := openclaw.explain_missing_owner():
            say(explanation)
    if not host.passes_environment and (names := list_settings_only_in_environment()):
        say(
            f"{host.title} does not pass {', '.join(names)} on to Palace, which may then use "
            f"another database or model. Move what it needs to {Home.current().settings_file}."
        )
    return connection


def uninstall(
    host: Annotated[HostName, typer.Argument(help="The program to disconnect.")],
    project: Project = None,
    dry_run: DryRun = False,
) -> None:
    """Undo `palace install`. What Palace remembers stays."""
    from palace.hosts.install import openclaw
    from palace.hosts.install.hosts import Connection

    # The watches end first, because OpenClaw's settings record which ones `install` began.
    folders = openclaw.list_watched() if HOSTS[host] is OPENCLAW else []
    for watch in list(fetch_rows("list_watches")) if folders else ():
        if watch["path"] in folders:
            if not dry_run:
                call("unwatch_folder", id=watch["id"])
            say(f"{'Would stop' if dry_run else 'Stopped'} watching {watch['path']}.")
    _edit_settings(HOSTS[host], Connection(project=project, remove=True), dry_run)
    if not (dry_run or project):
        forget_heard(Home.current(), host)


def exclude(
    folder: Annotated[
        Path | None,
        typer.Argument(help="The folder to keep out. Leave it out to list the excluded folders."),
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Stop excluding the folder.")] = False,
) -> None:
    """Keep a folder, and agents' sessions in it, out of memory.

    Its files are not mined. Sessions in it are not stored, and get no memories automatically.
    What was stored before stays until you erase it.

    Examples:
        palace exclude ~/taxes
    """
    exclusions = Exclusions(Config(Home.current().create()).mounted_shared_folder())
    folders = exclusions.folders()
    if folder:
        path = os.path.realpath(os.path.expanduser(folder_named(str(folder)) or folder))
        if remove and path not in folders:
            raise NotFound(f"{path} is not excluded. `palace exclude` lists those that are.")
        folders = [each for each in folders if each != path] + ([] if remove else [path])
        write_private(exclusions.file, "".join(f"{each}\n" for each in folders))
        if not remove:
            say("What was already stored from this folder stays. `palace erase` removes it.")
    for each in folders:
        show(each)


# `entry.main` runs `hook` and `mcp` without typer. These two functions only give them their help.


def hook(
    host: Annotated[
        str | None, typer.Option(help="The host that sends the event. By default it is detected.")
    ] = None,
    wing: SessionWing = None,
    persona: Persona = None,
    home: OtherHome = None,
    wait: Annotated[
        int, typer.Option(metavar="SECONDS", help="How long to wait for a server that is starting.")
    ] = 7,
    scope: Annotated[
        str | None, typer.Option(help="`project` tells a project's hook from the user's.")
    ] = None,
) -> None:
    """Handle one event from an agent's host. The host runs this for you.

    `palace install` sets it up. It reads the event from standard input, stores what was said, and
    prints what the agent should recall. It always exits with 0.
    """


def mcp(
    tools: Tools = None,
    results: Annotated[
        str | None,
        typer.Option(
            metavar="FORM",
            help="`text` gives a model each result once, within its budget. `both` repeats it as "
            "data for a program, and is the default except in a known host or with the core tools.",
        ),
    ] = None,
    wing: SessionWing = None,
    persona: Persona = None,
    home: OtherHome = None,
) -> None:
    """Give an MCP client Palace's tools. The client runs this for you.

    `palace install` sets it up. It speaks MCP on standard input and output, and starts the server
    if that is not running.
    """


@token.command("create")
def create_token(
    name: Annotated[
        str, typer.Argument(help="A name for the token. It is shown in `palace audit`.")
    ],
    role: Annotated[
        str,
        typer.Option(
            help="What it may do. An `agent` recalls and adds memories. A `host` may also record "
            "conversations and deliver reminders. An `owner` may do everything."
        ),
    ] = "agent",
    wing: Annotated[
        list[str] | None, typer.Option(help="Limit the token to this wing. Repeat for several.")
    ] = None,
    persona: Annotated[str | None, typer.Option(help="Limit the token to this persona.")] = None,
) -> None:
    """Create a token and print it. It cannot be shown again."""
    show(call("create_token", name=name, role=role, wings=wing, persona=persona)["token"])


@token.command("list")
def list_tokens() -> None:
    """List the tokens that work, and when each was last used."""
    rows = [("NAME", "ROLE", "WINGS", "PERSONA", "LAST USED")]
    for each in fetch_rows_by_name("list_tokens"):
        wings = "all" if each["all_wings"] else ", ".join(each["wings"]) or "none"
        used = format_time(each["last_used_at"])[:10] or "never"
        rows.append((each["name"], each["role"], wings, each["persona"] or "any", used))
    show_table(rows)


@token.command("revoke")
def revoke_token(name: Annotated[str, typer.Argument(help="The token's name.")]) -> None:
    """Stop a token from working."""
    show(f"Revoked {call('revoke_token', name=name)['name']}.")


def _edit_settings(host: Host, connection: "Connection", dry_run: bool) -> None:
    from palace.hosts.install import survey

    # Every edit is planned before any is made, so that a bad file leaves everything unchanged.
    if not (edits := survey.plan(host, connection)):
        say("Nothing needs to change.")
    for edit in edits:
        if dry_run:
            show(edit.preview)
            continue
        if edit.path.is_relative_to(Home.current().path):
            Home.current().create()
        edit.apply()
        say(f"{'Deleted' if edit.after is None else 'Wrote'} {edit.path}.")


def _watch_workspace(folder: Path, wing: str, persona: str, dry_run: bool) -> None:
    from palace.hosts.install import openclaw

    if not folder.is_dir():
        say(f"There is no workspace at {folder}, so none is watched. Name it with --project.")
        return
    say(f"{'Would watch' if dry_run else 'Watching'} the memory files in {folder}.")
    if not dry_run and str(folder) not in {each["path"] for each in fetch_rows("list_watches")}:
        call("watch_folder", path=str(folder), mode="memory", wing=wing, persona=persona or None)
        openclaw.note_watched(folder)
