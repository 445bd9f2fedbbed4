"""The folders and sessions that the owner has excluded from memory.

They are listed in files, because a hook must know them even while the database is down.
"""

import os
import re
from pathlib import Path

from memories.paths import comparable, posix_path


class Exclusions:
    def __init__(self, shared_folder: Path) -> None:
        self.file = shared_folder / "excluded-folders.txt"
        self._sessions = shared_folder / "excluded-sessions"
        self._turns = shared_folder / "excluded-turns"

    def folders(self) -> list[str]:
        try:
            data = self.file.read_bytes()
        except FileNotFoundError:
            return []
        is_utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig", "surrogateescape")
        lines = (posix_path(line.strip()) for line in text.splitlines())
        return [
            os.path.realpath(os.path.expanduser(line)) for line in lines if line[:1] in ("/", "~")
        ]

    def has_folder(self, path: str | Path) -> bool:
        if not (folders := self.folders()):
            return False
        return any(map(comparable(os.path.realpath(path)).is_relative_to, map(comparable, folders)))

    def has_session(self, session: str) -> bool:
        return self._marker(session).exists()

    def has_sessions(self) -> bool:
        return self._sessions.is_dir()

    def add_session(self, session: str, log: str = "") -> None:
        """Exclude a session. Its log's path lets mining recognise copies of its turns elsewhere."""
        self._sessions.mkdir(mode=0o700, exist_ok=True)
        self._marker(session).touch()
        if log:
            self._marker(session).write_bytes(os.fsencode(log))

    def logs(self) -> list[Path]:
        """Return the logs of the excluded sessions, for those whose hook reported a path."""
        paths = (marker.read_bytes() for marker in self._sessions.glob("*"))
        return [Path(os.fsdecode(path)) for path in paths if path]

    def add_turns(self, session: str, log: str) -> None:
        """Keep hashes of the turn ids in an excluded session's log, which may soon be deleted.

        Codex's turns have no such ids. They need none, as a fork names the session that it copies.
        """
        from memories.text.storable import digest  # an ordinary session's hook is spared this

        if not os.path.isfile(log):
            return
        self._turns.mkdir(mode=0o700, exist_ok=True)
        file = self._turns / self._marker(session).name
        with open(log, "rb") as lines, file.open("a+") as hashes:
            hashes.seek(0)
            known = set(hashes.read().split())
            find_ids = re.compile(rb'"uuid": ?"([\w-]+)"').findall  # parsing would take too long
            for line in lines:
                new = {digest(id.decode()) for id in find_ids(line)} - known
                # The line break comes first, in case an earlier write was cut short.
                hashes.writelines(f"\n{each}" for each in new)

    def turn_hashes(self) -> set[str]:
        """Return the hashes that `add_turns` has kept, for the sessions that are still excluded."""
        files = (file for file in self._turns.glob("*") if (self._sessions / file.name).exists())
        return {each for file in files for each in file.read_text(errors="replace").split()}

    def _marker(self, session: str) -> Path:
        return self._sessions / session.encode(errors="replace")[:100].hex().rjust(2, "0")
