"""`palace backup`, `restore` and `upgrade`, and the automatic backup that follows a command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from memories.errors import Conflict, PalaceError
from palace import __version__, startup
from palace.cli.output import format_time, pluralise, say, show
from palace.local import server
from palace.local.home import Home


def backup(
    file: Annotated[
        Path | None,
        typer.Argument(help="The file to create. By default, a new one in the backup folder."),
    ] = None,
) -> None:
    """Back up your whole memory to one file.

    The file holds the database, its history and the stored documents. Palace can stay in use
    meanwhile. By default it also takes a backup every day, into the home.

    Examples:
        palace backup ~/palace.zip
    """
    startup.prepare()
    from palace.backups.backup import MANUAL, write_backup, write_backup_to_folder

    path, taken = (file, write_backup(file)) if file else write_backup_to_folder(MANUAL)
    for warning in taken.warnings:
        say(f"{warning} See `palace doctor`.")
    show(
        f"Backed up {pluralise(taken.drawers, 'drawer')} and "
        f"{pluralise(taken.originals, 'original')} to {path} ({path.stat().st_size / 1e6:,.1f} MB)."
    )


def restore(
    file: Annotated[Path, typer.Argument(help="A file from `palace backup`.", readable=False)],
    verify_only: Annotated[
        bool, typer.Option("--verify-only", help="Check the backup, and restore nothing.")
    ] = False,
    even_erased: Annotated[
        bool, typer.Option("--even-erased", help="Also restore what was erased after the backup.")
    ] = False,
) -> None:
    """Restore a backup.

    It needs an empty home, so nothing is overwritten. Later commands need the same PALACE_HOME.

    Examples:
        PALACE_HOME=~/palace-new palace restore ~/palace.zip
    """
    startup.load_django()
    from palace.backups import archive
    from palace.backups import restore as restoring

    home = Home.current()
    with archive.open_verified(file) as backup:
        taken = f"the backup of {format_time(backup.manifest['taken_at'].isoformat())}"
        if verify_only:
            show(f"{file} is whole. It is {taken}, by Palace {backup.manifest['palace']}.")
            return
        if server.find_server(home):
            raise Conflict(
                f"Palace is running on {home.path}. A restore needs an empty home, and no server: "
                "set PALACE_HOME to a new folder. If this one is empty, `palace stop` is enough."
            )
        with server.hold_server_lock(home):
            erased = restoring.restore(backup, even_erased=even_erased)
    from memories.models import Drawer

    show(f"Restored {pluralise(Drawer.objects.count(), 'drawer')} from {taken}.")
    if erased:
        say(f"Left out {pluralise(erased, 'drawer')} that you erased after it. See --even-erased.")
    _fetch_model()
    warn_if_sending_is_paused()


def upgrade(
    old_programs: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            resolve_path=True,
            help="The folder with the old PostgreSQL's pg_ctl, if the home's copy is gone.",
        ),
    ] = None,
) -> None:
    """Update the database after you have installed a newer Palace.

    Other commands do this by themselves, unless the new Palace comes with a new major version of
    PostgreSQL. They then ask you to run this command.
    """
    startup.load_django()
    from django.conf import settings

    from palace.backups import postgres_upgrade

    if settings.PALACE_EMBEDDED_DATABASE and postgres_upgrade.is_needed(home := Home.current()):
        upgraded = postgres_upgrade.upgrade_postgres(home, old_programs)
        say(f"The old database is backed up in {upgraded.backup}.")
        say(f"Once you have checked your palace, you may delete {upgraded.old_data}.")
    startup.prepare()
    show(f"The database is up to date for Palace {__version__}.")


def back_up_if_due() -> None:
    """Take or tidy the automatic backups if that is due, and no server is running to do it."""
    if server.find_server(Home.current()):
        return
    from django.db import Error

    from memories import jobs
    from palace.backups import schedule

    sys.stdout.flush()
    try:
        if job := schedule.start_if_due():
            if sys.stderr.isatty() and not job.message:
                say("Bringing the backups up to date.")
            jobs.run_slice(job.pk)  # a failure is logged, and `palace status` shows it
    except Error as error:
        say(f"The backups could not be brought up to date: {str(error).strip()}")


def warn_if_sending_is_paused() -> None:
    from contacts import pausing

    if not pausing.is_paused():
        return
    say("Sending is paused until you run `palace contact resume-sending`.")
    if overdue := pausing.overdue().count():
        say(
            f"Overdue, and perhaps sent since: {pluralise(overdue, 'message')}. See `palace "
            "contact list`."
        )


def _fetch_model() -> None:
    """Download the embedding model. A backup holds the vectors, but not the model for queries."""
    from memories.models import VectorSpace
    from memories.providers import embedders
    from memories.providers.local import model_cache

    space = VectorSpace.objects.filter(serving=True, served_as__isnull=True).first()
    if space and not model_cache.find_converted(space.fingerprint):
        try:
            embedders.configured()
        except PalaceError as error:
            say(f"For now, search is by words only. {error}")
