"""Reading files in: `palace mine`, `init`, `embed`, `watch`, `unwatch` and `sync`."""

import os
import shlex
import time
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memories.errors import InvalidInput, NotFound, PalaceError
from memories.mining.options import Extract, Mode, Options
from memories.text.storable import path_text
from palace import startup
from palace.cli.options import AsJson, DryRun, EvenErased, Persona, WaitForVectors, World
from palace.cli.output import (
    EXAMPLES_SHOWN,
    FAULTS_SHOWN,
    format_counts,
    format_time,
    pluralise,
    say,
    show,
    show_json,
    show_list,
    show_table,
)
from palace.cli.progress import embed_backlog, make_searchable, show_progress
from palace.cli.run_operation import call, fetch_rows
from palace.local import server
from palace.local.home import Home

if TYPE_CHECKING:
    from memories.mining.miner import Miner
    from memories.mining.report import Report

MODE_HELP = (
    "How to read the files: each by its content (auto), all as a project's files (project), as "
    "chats (convos), or only an agent's memory files, such as MEMORY.md (memory)."
)

# Paths here have `readable=False`, or Typer would refuse an unreadable one and name no remedy.
ProjectWing = Annotated[
    str, typer.Option(help="The wing to store in. By default, one named after the project.")
]
Tagging = Annotated[
    Extract,
    typer.Option(
        metavar="WHAT",
        help="With `general`, also tag the decisions, preferences and problems in the text.",
    ),
]
ExtraPaths = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="PATH",
        readable=False,
        help="Also read this file or folder as an agent's memory. Repeat for several.",
    ),
]
MyNames = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Your name in a chat among people. Repeat for several."),
]
Force = Annotated[bool, typer.Option("--force", help="Also read files that seem unchanged.")]


def mine(
    path: Annotated[
        Path,
        typer.Argument(
            readable=False, help="A folder, a document, a chat export or an agent's log."
        ),
    ],
    wing: ProjectWing = "",
    mode: Annotated[Mode, typer.Option(help=MODE_HELP)] = Mode.AUTO,
    extract: Tagging = Extract.EXCHANGE,
    extra: ExtraPaths = None,
    me: MyNames = None,
    persona: Persona = None,
    world: World = None,
    encoding: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="The encoding of text files that are not Unicode, such as gbk or windows-1252. "
            "By default Palace guesses it, which can go wrong for a very short file.",
        ),
    ] = "",
    dry_run: DryRun = False,
    wait: WaitForVectors = True,
    force: Force = False,
    even_erased: EvenErased = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Name every skipped file.")] = False,
) -> None:
    """Store a folder, a document or a chat export, so that it can be searched.

    Run it again to pick up changes, or to resume after Ctrl-C. Your files are never changed.

    Examples:
        palace mine ~/code/shop
        palace mine ~/Downloads/chatgpt-export.zip
        palace mine ~/.claude/projects
    """
    started_at = time.monotonic()
    startup.prepare()
    from memories.mining.miner import Miner

    options = Options(
        wing=wing,
        mode=mode,
        extract=extract,
        extra_paths=_resolve_extra_paths(extra, path),
        me=me or (),
        persona=persona or "",
        world=world or "",
        encoding=encoding,
        dry_run=dry_run,
        force=force,
        even_erased=even_erased,
    )
    _run_miner(Miner(path, options), started_at, wait=wait, verbose=verbose)


def init(
    folder: Annotated[Path, typer.Argument(readable=False, help="A project's folder.")] = Path(),
    wing: ProjectWing = "",
    force: Annotated[
        bool, typer.Option("--force", help="Replace a palace.yaml that is there already.")
    ] = False,
) -> None:
    """Write a palace.yaml that sorts a project's files into rooms.

    This is optional. The rooms are proposed from the project's folders, and you can edit them
    before you run `palace mine`.
    """
    startup.prepare()
    from memories.mining.initialise import initialise

    config, written = initialise(folder, wing=wing, force=force)
    show(f"Wrote {config.path}" if written else f"Kept {config.path}, which Palace reads as it is.")
    show(f"Wing: {config.wing or 'named after the folder'}")
    show_table([(room.name, room.description) for room in config.rooms], indent="  ")
    say("Edit its rooms and keywords if you like, then run `palace mine` on the folder.")


def embed() -> None:
    """Make everything that is stored searchable by meaning.

    This downloads the embedding model if need be, and embeds the drawers that wait for it.
    `palace mine` and the server usually do that for you.
    """
    startup.prepare()
    show(f"Embedded {pluralise(embed_backlog(), 'drawer')}.")


def watch(
    folder: Annotated[
        Path | None,
        typer.Argument(
            readable=False, help="The folder to watch. Leave it out to list the watched folders."
        ),
    ] = None,
    wing: ProjectWing = "",
    mode: Annotated[Mode | None, typer.Option(help=MODE_HELP)] = None,
    extract: Tagging = Extract.EXCHANGE,
    extra: ExtraPaths = None,
    me: MyNames = None,
    persona: Persona = None,
    world: World = None,
    wait: WaitForVectors = True,
    as_json: AsJson = False,
) -> None:
    """Mine a folder now, and again whenever its files change.

    Changes are picked up while the server runs.

    Examples:
        palace watch ~/notes
    """
    if not folder:
        _show_watches(as_json)
        return
    options = {"wing": wing, "mode": mode, "extract": extract, "me": me, "persona": persona}
    extra_paths = _resolve_extra_paths(extra, folder)
    watched = call(
        "watch_folder", path=_real_path(folder), extra_paths=extra_paths, world=world, **options
    )
    show(f"Watching {watched['path']} in {watched['mode']} mode.")
    _sync_watch(watched, force=False, wait=wait)
    if not server.find_server(Home.current()):
        say("Changes are picked up while `palace serve` runs. It is not running now.")


def unwatch(
    folder: Annotated[Path, typer.Argument(readable=False, help="A watched folder.")],
) -> None:
    """Stop watching a folder. What was stored from it stays."""
    (watched,) = _find_watches(folder)
    call("unwatch_folder", id=watched["id"])
    show(f"No longer watching {watched['path']}.")


def sync(
    folder: Annotated[
        Path | None,
        typer.Argument(readable=False, help="A watched folder. By default, all of them."),
    ] = None,
    force: Force = False,
    wait: WaitForVectors = True,
) -> None:
    """Pick up the changes in watched folders now."""
    failures = []
    for watched in _find_watches(folder):
        try:
            _sync_watch(watched, force=force, wait=wait)
        except (InvalidInput, NotFound) as error:  # the other folders are still synced
            failures.append(str(error))
    if failures:
        raise PalaceError(" ".join(failures))


def _resolve_extra_paths(paths: list[Path] | None, folder: Path) -> list[str]:
    """A relative path means one within `folder`, unless it exists only in the working folder."""
    paths = [Path(os.path.expanduser(path)) for path in paths or ()]
    return [str(p.absolute() if p.exists() and not (folder / p).exists() else p) for p in paths]


def _run_miner(miner: "Miner", started_at: float, *, wait: bool, verbose: bool = False) -> None:
    from memories.tasks import embedding_meanwhile

    def wing_ids() -> list[int]:
        return list(miner.report.wings.values())

    is_dry = miner.run.options.dry_run
    try:
        with embedding_meanwhile(wing_ids) if wait and not is_dry else nullcontext():
            show_progress("Reading files", miner.steps(), len(miner.files))
        last_line = "Dry run: nothing was stored." if is_dry else make_searchable(wing_ids(), wait)
    except KeyboardInterrupt:
        _show_summary(miner.report, time.monotonic() - started_at, verbose=verbose)
        say("Stopped. Run the same command again to resume.")
        raise
    _show_summary(miner.report, time.monotonic() - started_at, verbose=verbose)
    if refusal := miner.report.refusal():
        raise InvalidInput(refusal)
    show(last_line)


def _show_summary(report: "Report", seconds: float, *, verbose: bool) -> None:
    from memories.mining.report import Outcome

    wings = sorted(report.wings)
    into = f" into {'wing' if len(wings) == 1 else 'wings'} {', '.join(wings)}" if wings else ""
    show(f"Read {path_text(report.root)}{into} in {seconds:.1f} s.")
    for heading, counts in (("Files:", report.files), ("Chats:", report.conversations)):
        if counts or counts is report.files:
            show(f"  {heading}    {format_counts({str(each): counts[each] for each in Outcome})}")
    if report.commits:
        show(f"  Commits:  {report.commits:,} new")
    drawers = {
        "added": report.drawers_added,
        "edited": report.drawers_edited,
        "superseded": report.drawers_superseded,
        "archived": report.drawers_archived,
        "tagged": report.drawers_tagged,
        "left out as erased": report.drawers_erased,
    }
    show(f"  Drawers:  {format_counts(drawers)}")
    if report.secrets_masked:
        show(f"  Masked:   {pluralise(report.secrets_masked, 'secret')}")
    if report.drawers_held_back:
        held = pluralise(report.drawers_held_back, "drawer")
        show(f"  Review:   {held} with words that were corrected; see `palace review list`")
    if report.rooms:
        rooms = (f"{room} ({count:,})" for room, count in report.rooms.most_common())
        show(f"  Rooms:    {', '.join(rooms)}")
    _show_skipped_files(report, verbose=verbose)
    for other in report.other_wings if wings else ():
        show(
            f"Wing {other} holds files of this folder too, and was not updated. "
            f"To join them: palace wing merge {shlex.join([other, wings[0]])}"
        )
    if report.damage:
        show("Kept, except that:")
        lines = [f"{report.name_of(path)}: {fault}" for path, fault in report.damage]
        show_list(lines, None if verbose else FAULTS_SHOWN)


def _show_skipped_files(report: "Report", *, verbose: bool) -> None:
    from memories.mining.skips import FAULTS, Reason

    lines = defaultdict(list)
    for skip in report.skips:
        lines[skip.reason].append(f"{report.name_of(skip.path)}: {skip.detail}".removesuffix(": "))
    for reason in Reason:
        if reason in lines:
            show(f"Skipped {len(lines[reason]):,}, {reason}:")
            most = FAULTS_SHOWN if reason in FAULTS else EXAMPLES_SHOWN
            show_list(lines[reason], None if verbose else most)


def _sync_watch(watched: dict[str, Any], *, force: bool, wait: bool) -> None:
    from memories.callers import COMMAND_LINE
    from memories.mining.watches import counts_of, miner_for_watch, problems_of, record_sync
    from memories.models import Watch

    started_at, row = time.monotonic(), Watch.objects.get(uid=watched["id"])
    miner = miner_for_watch(row, COMMAND_LINE, force=force)
    _run_miner(miner, started_at, wait=wait)
    record_sync(row, counts_of(miner.report), problems_of(miner.report))


def _find_watches(folder: Path | None) -> list[dict[str, Any]]:
    """Return the folder's watch, or every watch if there is no folder. Raise if there is none."""
    watches = list(fetch_rows("list_watches"))
    if folder:
        watches = [each for each in watches if each["path"] == _real_path(folder)]
    if not watches:
        problem = f"{folder} is not watched" if folder else "No folder is watched"
        raise NotFound(f"{problem}. See `palace watch`.")
    return watches


def _real_path(folder: Path) -> str:
    return os.path.realpath(os.path.expanduser(folder))


def _show_watches(as_json: bool) -> None:
    watches = list(fetch_rows("list_watches"))
    if as_json:
        show_json({"results": watches})
        return
    for each in watches:
        counts = ", ".join(f"{name} {count:,}" for name, count in each["counts"].items())
        state = f"synced {format_time(each['synced_at'])}" if each["synced_at"] else "never synced"
        details = [each["mode"], each["wing"], state, counts, "syncing now" * each["syncing"]]
        show(f"{each['path']}\n  {' · '.join(filter(None, details))}")
        for problem in each["problems"]:
            show(f"  Problem: {problem}")
    if not watches:
        say("No folder is watched. `palace watch DIR` adds one.")
    elif not server.find_server(Home.current()):
        say("The server is not running, so nothing is being synced.")
