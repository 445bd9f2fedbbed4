r"""Reading the paths that agents write, also on Windows, where Palace runs in WSL.

One folder has many spellings there: `C:\code`, `\\?\c:\code`, `file:///c%3A/code` and
`/mnt/c/code`. The last is the one by which it can be opened.
"""

import os
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

# Git Bash names a drive /c, and so does a WSL that is set to mount it there.
_ON_A_DRIVE = r"/(?:mnt/)?([a-zA-Z]):?(/.*)?"


def posix_path(written: str) -> str:
    """Return a path, or an editor's address of one, as Linux and macOS spell it."""
    if uri := re.match(r"(?:file:(?://localhost\b)?|[\w-]{2,}://[^/]*)([^#]*)", written):
        written = unquote(uri[1])
    if not re.match(r"/[a-zA-Z]:|//|[^/]", written):
        return written
    path = re.sub(r"^//[?.]/UNC/", "//", written.replace("\\", "/"))
    if drive := re.fullmatch(r"(?://[?.])?/*([a-zA-Z]):(/.*)?", path):
        return f"/mnt/{drive[1].lower()}{drive[2] or ''}"
    return re.sub(r"(?i)^//+(?:wsl(?:\$|\.localhost)/[^/]+/?)?", "/", path)


def folder_named(written: str) -> Path | None:
    """Return the folder that a log names, or None if that is no whole path."""
    path = posix_path(written := written.replace("\0", ""))
    if not path.startswith("/"):
        return None
    # On Windows, Gemini CLI writes the whole path in lower case.
    return Path(path) if path == written else _in_its_real_case(Path(path))


def spellings_of(path: str) -> str | None:
    """Return a pattern, to be matched in any case, if the path is on a Windows drive."""
    drive = re.fullmatch(_ON_A_DRIVE, path)
    return drive and f"^/(mnt/)?{drive[1]}:?{re.escape(drive[2] or '')}$"


def comparable(path: str | Path) -> PurePosixPath:
    """Return what is the same for all spellings of a POSIX path. A drive ignores case."""
    drive = re.fullmatch(_ON_A_DRIVE, str(path))
    return PurePosixPath(f"/mnt/{drive[1]}{drive[2] or ''}".lower() if drive else path)


def relative_to_any(path: str, folders: list[str]) -> str:
    """Return a POSIX path from the deepest of the folders that holds it, or else unchanged."""
    whole = comparable(path)
    within = (whole.relative_to(x) for x in map(comparable, folders) if x in whole.parents)
    depth = min((len(each.parts) for each in within), default=0)
    return "/".join(PurePosixPath(path).parts[-depth:]) if depth else path


def is_windows_home(folder: str | Path) -> bool:
    return comparable(folder).match("/mnt/?/users/*")


def _in_its_real_case(path: Path) -> Path:
    found = Path("/")
    for part in path.parts[1:]:
        alike = []
        with suppress(OSError, ValueError):
            alike = [name for name in os.listdir(found) if name.lower() == part.lower()]
        found /= alike[0] if len(alike) == 1 else part
    return found
