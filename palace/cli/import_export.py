"""`palace export`, and `palace import` from such an export, from MemPalace or from eventmem."""

import sys
import time
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memories.errors import InvalidInput, PalaceError, Unavailable
from palace import startup
from palace.cli.backups import warn_if_sending_is_paused
from palace.cli.help import CommandGroup
from palace.cli.mining import ProjectWing
from palace.cli.options import DryRun, EvenErased, WaitForVectors
from palace.cli.output import (
    EXAMPLES_SHOWN,
    FAULTS_SHOWN,
    format_counts,
    pluralise,
    say,
    show,
    show_json,
    show_list,
    show_table,
)
from palace.cli.progress import embed_backlog, make_searchable, show_progress
from palace.imports.report import Category, Report, Verdict

if TYPE_CHECKING:
    from palace.export.merge import ImportResult
    from palace.imports.importer import Importer

Verbose = Annotated[
    bool, typer.Option("--verbose", help="Name everything that was left out or is missing.")
]

import_ = CommandGroup(
    """Bring in memory from MemPalace, eventmem or an export of Palace.

    For exports of ChatGPT, Claude.ai or Slack, use `palace mine`.
    """
)


def export(
    wing: Annotated[str | None, typer.Option(help="Export only this wing.")] = None,
    markdown: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Instead, write a new folder of Markdown files to read."),
    ] = None,
    originals: Annotated[
        bool, typer.Option(help="Include the files that documents were read from.")
    ] = True,
    vectors: Annotated[
        bool, typer.Option(help="Include the vectors, so that an import need not embed again.")
    ] = True,
) -> None:
    """Write out everything that is stored, as JSON Lines or Markdown.

    `palace import palace` reads the JSON Lines back.

    Examples:
        palace export > memory.jsonl
        palace export --wing shop --markdown shop-memory
    """
    startup.prepare()
    from palace.export.markdown import write_markdown
    from palace.export.write import records

    if markdown:
        show(f"Wrote {pluralise(write_markdown(markdown, wing or ''), 'file')} in {markdown}.")
        return
    try:
        for record in records(wing or "", with_originals=originals, with_vectors=vectors):
            show_json(record, indent=None)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has had enough, as `head` does, which is no fault
        raise
    except OSError as error:
        raise Unavailable(f"The export is incomplete: {error.strerror}.") from None


@import_.command("mempalace")
def import_mempalace(
    folder: Annotated[
        Path, typer.Argument(readable=False, help="MemPalace's folder, such as ~/.mempalace.")
    ],
    other_half: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            readable=False,
            help="The second folder, if MemPalace's data is split between two.",
        ),
    ] = None,
    facts_wing: Annotated[str, typer.Option(help="The wing for MemPalace's facts.")] = "mempalace",
    dry_run: DryRun = False,
    even_erased: EvenErased = False,
    wait: WaitForVectors = True,
    verbose: Verbose = False,
) -> None:
    """Import what MemPalace has stored. Run it again to add what is new.

    Examples:
        palace import mempalace ~/.mempalace --dry-run
    """
    startup.prepare()
    from palace.imports.mempalace.importer import MemPalaceImporter

    options = {"dry_run": dry_run, "even_erased": even_erased}
    importer = MemPalaceImporter(folder, other_half=other_half, facts_wing=facts_wing, **options)
    _run_importer(importer, wait=wait, verbose=verbose)


@import_.command("eventmem")
def import_eventmem(
    folder: Annotated[Path, typer.Argument(readable=False, help="A project's .memory folder.")],
    wing: ProjectWing = "",
    dry_run: DryRun = False,
    even_erased: EvenErased = False,
    wait: WaitForVectors = True,
    verbose: Verbose = False,
) -> None:
    """Import what eventmem has stored for a project. Run it again to add what is new."""
    startup.prepare()
    from palace.imports.eventmem.importer import EventmemImporter

    importer = EventmemImporter(folder, wing=wing, dry_run=dry_run, even_erased=even_erased)
    _run_importer(importer, wait=wait, verbose=verbose)


@import_.command("palace")
def import_palace(
    file: Annotated[
        str, typer.Argument(help="A file from `palace export`, or - to read standard input.")
    ],
    prefix: Annotated[str, typer.Option(help="Put this before the name of each wing.")] = "",
    dry_run: DryRun = False,
    even_erased: EvenErased = False,
) -> None:
    """Import a file from `palace export`.

    The import does not undo what you have changed or erased here.
    """
    try:
        opened = nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InvalidInput(f"Cannot read {file}: {error.strerror}.") from None
    with opened as stream:
        startup.prepare()
        from memories.indexing import vectors
        from palace.export.load import import_export

        imported = import_export(stream, prefix=prefix, dry_run=dry_run, even_erased=even_erased)
    _show_merged_export(imported, dry_run)
    if dry_run:
        return
    if imported.added["contact_policy"]:
        say("Each policy has a new signing secret. `palace contact policy show NAME` prints it.")
    warn_if_sending_is_paused()
    try:
        if vectors.has_backlog():
            embed_backlog()
    except Unavailable as error:
        say(f"For now it can be found by its words only. {error}")


def _run_importer(importer: "Importer", *, wait: bool, verbose: bool) -> None:
    started_at, report = time.monotonic(), importer.report
    try:
        with closing(importer.steps()) as steps:
            next(steps)  # the first step opens the original and sets `importer.total`
            show_progress("Importing", steps, importer.total)
        is_dry, wing_ids = importer.dry_run, list(report.wings.values())
        last_line = "Dry run: nothing was stored." if is_dry else make_searchable(wing_ids, wait)
    except KeyboardInterrupt:
        say("Stopped. Run the same command again to resume.")
        raise
    _show_import_report(report, time.monotonic() - started_at, verbose=verbose)
    if report.wrong:
        raise PalaceError(
            f"Palace does not hold {len(report.wrong):,} of these as the original has them, "
            f"among them {report.wrong[0]}. Keep the original, and import it again."
        )
    if report.is_fruitless:
        raise InvalidInput("Nothing was imported, for the reasons above.")
    show(last_line)


def _show_import_report(report: Report, seconds: float, *, verbose: bool) -> None:
    show(f"Read in {seconds:.1f} s:")
    show_list(report.read)
    if report.wings:
        show(f"Wings: {', '.join(sorted(report.wings))}")
    show("Compared with the original:")
    rows: list[tuple[str, ...]] = [("", "There", "Added", "Updated", "In Palace now")]
    for category in filter(report.verdicts.__contains__, Category):
        verdicts = report.verdicts[category]
        counts = (verdicts.total(), report.added[category], report.updated[category])
        found = format_counts({str(each): verdicts[each] for each in Verdict})
        rows.append((category, *(f"{count:,}" for count in counts), found))
    show_table(rows, "  ")

    most = None if verbose else FAULTS_SHOWN
    if report.missing:
        show(f"Source files that are missing, and marked so ({len(report.missing):,}):")
        show_list(sorted(report.missing), None if verbose else EXAMPLES_SHOWN)
    for heading, lines in report.notes.items():
        show(f"{heading}:")
        show_list(lines, most)
    for cause, lines in report.left_out.items():
        show(f"Left out {len(lines):,}, {cause}:")
        show_list(lines, most)


def _show_merged_export(imported: "ImportResult", dry_run: bool) -> None:
    added = format_counts(imported.added, if_none="nothing")
    show(f"{'Would add' if dry_run else 'Added'}: {added}.")
    for heading, counts in {
        f"{'Would update' if dry_run else 'Updated'} to the export's later state": imported.updated,
        "Here already": imported.known,
        "Passed over, as this palace has a later state": imported.outdated,
        "Erased here, and left out (--even-erased brings them back)": imported.erased,
        "Left out": imported.left_out,
        "Without a link to what the export lacks (a whole export mends it)": imported.cut,
    }.items():
        if any(counts.values()):
            show(f"{heading}: {format_counts(counts)}.")
    for type, ids in imported.differing.items():
        show(f"Different in the export, and kept as here: {type} {', '.join(ids)}.")
    if erased := imported.erased_there:
        show(f"Erased there, and still here (see `palace erase drawer`): {', '.join(erased)}.")
    if derived := sorted(imported.from_erased):
        show(f"Derived from what was erased here, and may quote it: {', '.join(derived)}.")
    if any(imported.left_out.values()):
        say(
            "Model roles and watches are imported only into an empty palace, and an identity only "
            "if there is none. Other records are left out if they are damaged originals, or need "
            "a wing that the export lacks: import it again when that wing is here."
        )
    if lacking := imported.sources_without_original:
        say(f"The export has no original of {pluralise(lacking, 'source')}. Their text is stored.")
