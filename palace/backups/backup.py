"""Taking a backup while Palace is in use, and naming and pruning the files in the backup folder."""

import re
import shutil
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings
from django.core.files.storage import default_storage
from django.utils import timezone

from memories.db import originals
from memories.db.locks import session_lock
from memories.errors import Unavailable
from memories.models import Drawer, Source
from palace.backups import archive
from palace.database import readiness, tables

# Why a backup was taken. The occasion is part of its file name in the backup folder.
MANUAL, SCHEDULED, BEFORE_UPGRADE = "manual", "scheduled", "before-upgrade"
AFTER_ERASURE = "after-erasure"  # replaces an expired backup when scheduled backups are off
UPGRADE_BACKUPS_KEPT = 3
DEFAULT_KEEP = 7
DISK_SHARE = 0.1  # the most of the disk that automatic backups take, unless a number is set
# An automatic backup leaves the smaller of these free, since a full disk stops the database.
SPARE_BYTES, SPARE_SHARE = 500_000_000, 0.05

_TIME_FORMAT = "%Y%m%dT%H%M%SZ"
_OCCASIONS = "|".join([MANUAL, SCHEDULED, BEFORE_UPGRADE, AFTER_ERASURE])
_FILE_NAME = re.compile(rf"palace-(\d{{8}}T\d{{6}}Z)-({_OCCASIONS})\.zip")


@dataclass
class BackupSummary:
    drawers: int = 0
    originals: int = 0
    warnings: list[str] = field(default_factory=list)


class Backup(NamedTuple):
    """A backup in the backup folder, as its file name describes it."""

    taken_at: datetime
    occasion: str
    path: Path

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    @property
    def is_automatic(self) -> bool:
        return self.occasion != MANUAL


def write_backup(path: Path, *, spare_bytes: int = 0) -> BackupSummary:
    """Write a backup to a new file. Give up if the disk's free space falls below `spare_bytes`.

    This also runs before an upgrade, so it must not rely on the newest schema.
    """

    def check_disk_space() -> None:
        if spare_bytes and shutil.disk_usage(path.parent).free < spare_bytes:
            raise Unavailable(
                f"No backup was taken, as the disk of {path.parent} would have less than "
                f"{spare_bytes / 1e6:,.0f} MB free. Make room, or set PALACE_BACKUP_FOLDER."
            )

    summary = BackupSummary()
    try:
        with (
            archive.create_atomically(path) as file,
            archive.open_writer(file, check_disk_space) as writer,
            ExitStack() as deletion_lock,
        ):
            # Taken before the snapshot, so that no original that the snapshot names is deleted.
            deletion_lock.enter_context(session_lock(originals.DELETION_LOCK))
            with tables.snapshot():
                taken_at, migrations = timezone.now(), sorted(readiness.applied_migrations())
                database_bytes = tables.size()
                _add_originals(writer, summary)
                deletion_lock.close()
                _add_home_files(writer)
                copied = {name: _add_table(writer, name) for name in tables.list_backed_up()}
            writer.write_manifest(
                taken_at=taken_at,
                migrations=migrations,
                database_bytes=database_bytes,
                tables=copied,
            )
    except OSError as error:
        raise Unavailable(
            f"Cannot write {path}: {error.strerror}. No backup was made, and Palace is unchanged."
        ) from None
    summary.drawers = copied.get(Drawer._meta.db_table, {}).get("rows", 0)
    return summary


def list_backup_folders() -> set[Path]:
    """Return the backup folder, and the default folders, which may still hold older backups."""
    usual = (Path(top, "backups") for top in (settings.PALACE_HOME, settings.PALACE_SHARED_FOLDER))
    return {Path(settings.PALACE_BACKUP_FOLDER), *usual}


def list_backups(occasion: str = "", folder: Path | None = None) -> list[Backup]:
    """List the backups in a folder, newest first. By default this is the backup folder.

    A folder that cannot be read counts as empty. The next attempt to back up reports the cause.
    """
    found = []
    with suppress(OSError):
        for path in Path(folder or settings.PALACE_BACKUP_FOLDER).glob("palace-*.zip"):
            if (name := _FILE_NAME.fullmatch(path.name)) and occasion in ("", name[2]):
                with suppress(ValueError):  # the digits are not a valid date
                    taken_at = datetime.strptime(name[1], _TIME_FORMAT).replace(tzinfo=UTC)
                    found.append(Backup(taken_at, name[2], path))
    return sorted(found, reverse=True)


def write_backup_to_folder(
    occasion: str, keep: int | None = None, *, spare_bytes: int = 0
) -> tuple[Path, BackupSummary]:
    """Write a backup into the backup folder, and return its path and summary.

    With `keep`, only that many backups of this occasion stay, once the new one is complete.
    """
    folder, moment = _ensure_folder(), timezone.now()
    while (path := folder / f"palace-{moment:{_TIME_FORMAT}}-{occasion}.zip").exists():
        moment += timedelta(seconds=1)
    summary = write_backup(path, spare_bytes=spare_bytes)
    if keep:
        for old in [each.path for each in list_backups(occasion) if each.path != path][keep - 1 :]:
            old.unlink(missing_ok=True)
    return path, summary


def back_up_before_upgrade() -> Path:
    return write_backup_to_folder(BEFORE_UPGRADE, UPGRADE_BACKUPS_KEPT)[0]


def back_up_automatically(occasion: str) -> BackupSummary:
    """Take a backup that nobody asked for, which therefore must not fill the disk.

    Unless PALACE_BACKUP_KEEP is set, older backups are deleted to make room for the new one, and to
    keep them all within DISK_SHARE of the disk.
    """
    folder, keep = _ensure_folder(), settings.PALACE_BACKUP_KEEP
    total = shutil.disk_usage(folder).total
    spare = min(SPARE_BYTES, int(SPARE_SHARE * total))
    older = [] if keep else list_backups(occasion)
    while older[1:] and shutil.disk_usage(folder).free < spare + older[0].size:
        older.pop().path.unlink()
    path, summary = write_backup_to_folder(occasion, keep or DEFAULT_KEEP, spare_bytes=spare)
    older = [] if keep else [each for each in list_backups(occasion) if each.path != path]
    while older and path.stat().st_size + sum(each.size for each in older) > DISK_SHARE * total:
        older.pop().path.unlink()
    return summary


def _add_originals(writer: archive.Writer, summary: BackupSummary) -> None:
    if Source._meta.db_table not in tables.list_own():
        return
    for name in originals.in_use():
        member = archive.ORIGINALS + name
        try:
            file = default_storage.open(name)
        except OSError as error:
            summary.warnings.append(f"The original {name} is left out: {error.strerror}.")
            continue
        with file:
            writer.add(member, archive.read_blocks(file))
        summary.originals += 1
        if name != originals.name_for(writer.members[member]["sha256"]):
            summary.warnings.append(f"The original {name} is damaged, and was copied as it is.")


def _add_home_files(writer: archive.Writer) -> None:
    home = Path(settings.PALACE_SHARED_FOLDER)
    for path in (path for pattern in archive.HOME_FILES for path in sorted(home.glob(pattern))):
        if archive.is_allowed_member(member := f"{archive.HOME}{path.relative_to(home)}"):
            writer.add(member, [path.read_bytes()])


def _add_table(writer: archive.Writer, table: str) -> dict[str, Any]:
    columns = tables.columns(table)
    rows = writer.add(archive.table_member(table), tables.copy_out(table, columns))
    return {"columns": columns, "rows": rows, "next_ids": tables.next_ids(table)}


def _ensure_folder() -> Path:
    folder = Path(settings.PALACE_BACKUP_FOLDER)
    try:
        folder.mkdir(mode=0o700, exist_ok=True)  # not its parents, whose drive may be unplugged
    except OSError as error:
        raise Unavailable(
            f"Cannot use {folder} for backups: {error.strerror}. Check PALACE_BACKUP_FOLDER."
        ) from None
    return folder
