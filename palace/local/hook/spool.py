"""What a hook leaves on disk when it fails: spooled events, missed sessions and a log of causes."""

import json
import os
import time
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from memories.exclusions import Exclusions
from palace.local.config import Config
from palace.local.home import Home, ensure_private_folder, write_private

FAILURES_KEPT = 20
FAILURES_SHOWN = 3
SHOWN_FOR_SECONDS = 24 * 3600
RETRY_SECONDS = 3600
PIECE_CHARACTERS = 200  # of a missed session's note; a file's name may have 255
_SESSION_FIELDS = ("host", "session", "folder", "wing", "persona", "transcript", "is_group")


class MissedSession(NamedTuple):
    """A session with messages that could not even be spooled, so that its log must be mined."""

    event: dict[str, Any]  # has no text, and asks the server to mine the log
    files: list[Path]  # the pieces of the note

    @property
    def has_log(self) -> bool:
        """Whether there is a log to mine. A group chat's log does not say who spoke."""
        return not self.event["is_group"] and Path(self.event["transcript"]).is_file()

    def forget(self) -> None:
        for file in self.files:
            file.unlink(missing_ok=True)


def add_event(home: Home, event: dict[str, Any], *, mask: bool) -> None:
    """Keep an event for the server to store later. With `mask`, its secrets are masked first."""
    from memories.text import secrets

    folders = (event["folder"], *event.get("other_folders", ()))
    if any(_is_in_excluded_repository(home, folder) for folder in folders):
        return
    if mask and event.get("text"):
        event = {**event, "text": secrets.mask(event["text"])}
    ensure_private_folder(folder := home.create().path / "spool")
    write_private(folder / f"{time.time_ns()}-{event['id'][:8]}.json", json.dumps(event))


def list_waiting(home: Home) -> list[Path]:
    """Return the files of the events that the server has yet to store, oldest first."""
    return sorted((home.path / "spool").glob("[0-9]*.json"))


def list_refused(home: Home) -> list[Path]:
    """Return the files of the events that the server tried to store and refused."""
    return sorted((home.path / "spool").glob("[0-9]*.refused"))


def read_events(home: Home) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield every readable event with its file, whether it waits or was refused."""
    for file in [*list_waiting(home), *list_refused(home)]:
        with suppress(OSError, ValueError):
            if isinstance(event := json.loads(file.read_bytes()), dict):
                yield file, event


def discard(file: Path) -> None:
    """Delete an event under both of its names, as the server may have renamed it meanwhile."""
    for ending in (".json", ".refused"):
        file.with_suffix(ending).unlink(missing_ok=True)


def mark_refused(home: Home, file: Path, cause: str) -> None:
    """Mark an event as refused. Its file's time then tells when it was last tried."""
    with suppress(OSError):  # the event was erased meanwhile, or the disk is full
        os.utime(file.rename(file.with_suffix(".refused")))
        log_failure(home, f"The server refused an event. {cause}")


def requeue_refused(home: Home, after_seconds: float = RETRY_SECONDS) -> None:
    """Queue again the refused events that were last tried at least `after_seconds` ago."""
    for file in list_refused(home):
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime >= after_seconds:
                file.rename(file.with_suffix(".json"))


def note_missed_session(home: Home, event: dict[str, Any]) -> None:
    """Note that the event could not be spooled, so that its session's log gets mined later.

    The usual cause is a full disk, where an empty file can still be made. So the note is written
    in the names of empty files, a piece in each.
    """
    packed = zlib.compress(json.dumps({name: event.get(name) for name in _SESSION_FIELDS}).encode())
    text = urlsafe_b64encode(packed).decode()
    for start in range(0, len(text), PIECE_CHARACTERS):
        piece = text[start : start + PIECE_CHARACTERS]
        (home.logs / f"missed.{zlib.crc32(packed):08x}.{start:05}.{piece}").touch(0o600)


def list_missed_sessions(home: Home) -> list[MissedSession]:
    """Read the notes that `note_missed_session` has written."""
    pieces = defaultdict(list)
    for file in sorted(home.logs.glob("missed.*.*.*")):
        pieces[file.name.split(".")[1]].append(file)
    found = []
    for id, files in pieces.items():
        with suppress(ValueError, zlib.error):  # the note's last piece is still to come
            packed = urlsafe_b64decode("".join(file.suffix[1:] for file in files))
            fields = json.loads(zlib.decompress(packed))
            found.append(MissedSession({"id": id, "event": "reply", **fields}, files))
    return found


def log_failure(home: Home, cause: str) -> None:
    line = f"{int(time.time())} {' '.join(cause.split())[:400]}"
    line = line.encode(errors="replace").decode()
    lines = [*_read_failures(home.create())[-FAILURES_KEPT:], line]
    write_private(_failure_log(home), "\n".join(lines))


def describe_recent_failures(home: Home) -> list[str]:
    """Return a sentence for each of the last day's latest causes of failure."""
    latest = {}
    for when, _, cause in (line.partition(" ") for line in _read_failures(home)):
        if when.isdecimal() and time.time() - int(when) < SHOWN_FOR_SECONDS:
            latest[cause] = time.strftime("%H:%M", time.localtime(int(when)))
    return [f"A hook failed at {at}: {cause}" for cause, at in latest.items()][-FAILURES_SHOWN:]


def _is_in_excluded_repository(home: Home, folder: str) -> bool:
    """Whether the folder is in a worktree of an excluded repository, wherever that worktree lies.

    The server checks this for the events that reach it, so a hook need do so only when it spools.
    """
    if not (exclusions := Exclusions(Config(home.create()).shared_folder)).folders():
        return False
    from memories.wings import git

    real = Path(os.path.realpath(folder))
    checkouts = filter(None, map(git.checkout_at, (real, *real.parents)))
    return any(exclusions.has_folder(checkout.main) for checkout in checkouts)


def _read_failures(home: Home) -> list[str]:
    log = _failure_log(home)
    return log.read_text(errors="replace").splitlines() if log.exists() else []


def _failure_log(home: Home) -> Path:
    return home.logs / "hook-failures.log"
