"""The home (PALACE_HOME): the private folder with a palace's database, settings and logs."""

import os
import re
import stat
from pathlib import Path

from memories.errors import Unavailable

# PostgreSQL does not run as root, and its user cannot reach into root's own home.
ROOT_DEFAULT = Path("/var/lib/palace")
# A socket's path may have only about 100 bytes. PostgreSQL reads the socket's folder from a
# comma-separated setting, so the path must also be free of special characters.
_FIT_FOR_SOCKETS = re.compile(r"[\w/.+@-]{1,80}", re.ASCII)


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def current(cls) -> "Home":
        named = os.environ.get("PALACE_HOME")
        return cls.at(named) if named else cls.default()

    @classmethod
    def default(cls) -> "Home":
        return cls.at(ROOT_DEFAULT if os.geteuid() == 0 else "~/.palace")

    @classmethod
    def at(cls, path: str | Path) -> "Home":
        return cls(Path(os.path.realpath(os.path.expanduser(path))))

    @property
    def settings_file(self) -> Path:
        return self.path / "settings.env"

    @property
    def run(self) -> Path:
        """The folder for locks, sockets and the running server's record."""
        return self.path / "run"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def last_start(self) -> Path:
        """It holds the process id of the server that was last started in the background."""
        return self.run / "autostart"

    @property
    def failed_start(self) -> Path:
        """A hook touches this file if the server that it waited for has ended."""
        return self.run / "failed-start"

    @property
    def last_request(self) -> Path:
        """The web process touches this file, so that the supervisor can tell an idle server."""
        return self.run / "last-request"

    @property
    def database_marker(self) -> Path:
        """This file tells a home that lost its embedded database from one that never had any."""
        return self.path / "has-database"

    @property
    def restore_marker(self) -> Path:
        """This file names the backup that is being restored, until the restore ends or fails."""
        return self.path / "restoring"

    @property
    def model_socket(self) -> Path:
        return self.socket_folder("run") / "models.sock"

    def socket_folder(self, name: str) -> Path:
        """Return a folder of the home, or one in /tmp if the home's path is unfit for sockets."""
        if _FIT_FOR_SOCKETS.fullmatch(str(self.path / name)):
            return self.path / name
        import hashlib  # imported late, or the hook would pay for it at every prompt

        # TMPDIR is not used, as it differs between the processes that must agree on the folder.
        short = hashlib.sha256(os.fsencode(self.path / name) + self.secret().encode())
        return Path("/tmp", f"palace-{short.hexdigest()[:20]}")  # noqa: S108

    def create(self) -> "Home":
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            for folder in (self.path, self.run, self.logs):
                ensure_private_folder(folder)
        except OSError as error:
            raise Unavailable(
                f"Cannot use {self.path} as Palace's home: {error.strerror}. "
                "Set PALACE_HOME to a folder of your own."
            ) from None
        return self

    def secret(self) -> str:
        """Return the key that signs sessions and queued tasks. It is made once and then kept."""
        file = self.path / "secret_key"
        if not file.exists():
            write_private(file, os.urandom(38).hex(), replace=False)
        return file.read_text().strip()


def ensure_private_folder(folder: Path, owner: int | None = None) -> None:
    """Create the folder if need be, check who owns it, and close it to everyone else."""
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode):
        raise NotADirectoryError(0, f"{folder} is not a folder")
    if status.st_uid not in (os.geteuid(), owner):
        raise PermissionError(0, f"{folder} belongs to another user")
    if status.st_mode & 0o067:  # under root, the database's group may pass through
        folder.chmod(0o700)
    if owner is not None and status.st_uid != owner:
        os.chown(folder, owner, -1)


def write_private(file: Path, text: str, *, replace: bool = True) -> None:
    """Write a file atomically, with mode 0600. Without `replace`, an existing file is kept."""
    draft = file.with_name(f".{file.name}.{os.urandom(4).hex()}")
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with open(descriptor, "w", encoding="utf-8") as out:
            out.write(text)
            out.flush()
            os.fsync(descriptor)  # or a loss of power could leave the new name on an empty file
        (os.replace if replace else os.link)(draft, file)
    except FileExistsError:
        pass
    finally:
        draft.unlink(missing_ok=True)
