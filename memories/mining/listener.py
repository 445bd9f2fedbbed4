"""Noticing changes in watched folders at once. The periodic sync catches any that are missed."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

import watchfiles
from django.conf import settings
from django.utils import timezone

from memories.mining.memory_files import SUFFIXES
from memories.models import Watch

logger = logging.getLogger(__name__)

QUIET_MILLISECONDS = 1000
LONGEST_WAIT_MILLISECONDS = 10_000

Folders = tuple[tuple[Path, int], ...]  # each folder's path and inode


class Listener:
    """Runs a thread for each watch. The threads only queue changes and never use the database."""

    def __init__(self, on_change: Callable[[], None] = lambda: None) -> None:
        self._on_change = on_change
        self._stops: dict[tuple[int, Folders], threading.Event] = {}
        self._threads: list[threading.Thread] = []
        self._changed: SimpleQueue[int] = SimpleQueue()

    def update_watches(self) -> None:
        """Start and stop threads to match the watches, and make each changed watch due for a
        sync."""
        wanted = {(watch.pk, _folders_of(watch)) for watch in Watch.objects.all()}
        for key in self._stops.keys() - wanted:
            self._stops.pop(key).set()
        for key in wanted - self._stops.keys():
            self._stops[key] = threading.Event()
            thread = threading.Thread(
                target=self._listen, args=(*key, self._stops[key]), daemon=True
            )
            self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
            thread.start()
        if changed := {self._changed.get() for _ in range(self._changed.qsize())}:
            Watch.objects.filter(pk__in=changed).update(due_at=timezone.now())

    def stop(self) -> None:
        for stop in self._stops.values():
            stop.set()
        for thread in self._threads:
            thread.join(2 * QUIET_MILLISECONDS / 1000)

    def _listen(self, watch_id: int, folders: Folders, stop: threading.Event) -> None:
        if not (paths := tuple(path for path, _ in folders)):
            return
        changes = watchfiles.watch(
            *paths,
            watch_filter=_ChangeFilter(paths),
            step=QUIET_MILLISECONDS,
            debounce=LONGEST_WAIT_MILLISECONDS,
            rust_timeout=QUIET_MILLISECONDS,
            yield_on_timeout=True,
            stop_event=stop,
            ignore_permission_denied=True,
        )
        try:
            for number, changed in enumerate(changes):
                # The first round syncs whatever changed before the thread started.
                if changed or not number:
                    self._changed.put(watch_id)
                    self._on_change()
        except (OSError, RuntimeError) as error:
            logger.warning("%s is synced only at intervals: %s", paths[0], error)


class _ChangeFilter(watchfiles.DefaultFilter):
    """Filters changes by their path within the watched folder, because the folder itself may lie
    inside one that watchfiles ignores."""

    def __init__(self, tops: tuple[Path, ...]) -> None:
        super().__init__()
        self._tops = tops

    def __call__(self, change: watchfiles.Change, path: str) -> bool:
        own = (settings.PALACE_HOME, settings.PALACE_SHARED_FOLDER)
        if any(map(Path(path).is_relative_to, own)):
            return False
        if path.endswith("/.git/logs/HEAD"):  # a commit changes no file of the checkout
            return True
        top = next((top for top in self._tops if Path(path).is_relative_to(top)), "/")
        return super().__call__(change, os.path.relpath(path, top))


def _folders_of(watch: Watch) -> Folders:
    """Return the folders to listen to.

    The inode makes a folder that was replaced or remounted count as a new one. A single file is
    watched through its folder, because editors save by renaming.
    """
    folders = []
    for each in ("", *watch.extra_paths):
        path = Path(os.path.realpath(Path(watch.path, os.path.expanduser(each))))
        folder = path.parent if path.suffix.lower() in SUFFIXES and each else path
        with suppress(OSError):
            folders.append((folder, folder.stat().st_ino))
    return tuple(folders)
