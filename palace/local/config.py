"""Reading settings from the environment or the home's `settings.env`, and the hook's flags."""

import os
import re
from pathlib import Path

from memories.errors import InvalidInput, Unavailable
from palace.local.home import Home, write_private
from palace.local.project_installs import resolve_home

DEFAULT_PORT = 8319

ON, OFF = {"1", "true", "yes", "on"}, {"0", "false", "no", "off"}
_LINE = re.compile(
    r"(?:export\s+)?([A-Za-z_]\w*)\s*=\s*(?:\"(.*)\"|'(.*)'|(.*?))(?:(?<!\s)\s+#.*)?", re.DOTALL
)
_PUBLIC_URL = re.compile(r"https://([a-z0-9][a-z0-9.-]*|\[[0-9a-f:]+\])(:\d{1,5})?")
_TEMPLATE = """\
# Palace's settings, one NAME=value a line. A variable in the environment wins over this file.
# Restart `palace serve` after a change.

# PALACE_PORT=8319
# PALACE_TIME_ZONE=Asia/Shanghai
# PALACE_DATABASE_URL=postgresql://user:password@host/palace
# PALACE_BACKUP_FOLDER=/path/on/another/disk
# PALACE_MODEL_MIRROR=https://mirror.example
# PALACE_EMBEDDING_MODEL=/path/to/a/model/folder

# Models' keys and start commands are read whenever they are needed, so they need no restart.
# OPENAI_API_KEY=...
# PALACE_START_EMBEDDING=ollama serve
"""


class Config:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._file = _read_settings(home.settings_file)

    def get(self, name: str, default: str = "") -> str:
        return os.environ.get(name) or self._file.get(name) or default

    def names(self) -> set[str]:
        """Return the names that have a value, in the file or in the environment."""
        return set(filter(self.get, (*self._file, *os.environ)))

    def from_file(self, name: str) -> str:
        """Return a setting that must not come from the environment of whoever started Palace."""
        return self._file.get(name, "")

    def save(self, name: str, value: str) -> None:
        """Write a setting into the file, in place of any line that sets it."""
        file = self._home.settings_file
        lines = [
            x for x in _lines_of(file) if not (m := _LINE.fullmatch(x.strip())) or m[1] != name
        ]
        write_private(file, "\n".join([*lines, f"{name}={value}\n"]))
        self._file[name] = value

    def words(self, name: str) -> list[str]:
        """Return a setting that is a list, separated by commas or spaces."""
        return self.get(name).replace(",", " ").split()

    def model(self, name: str, default: str) -> str:
        """Return a model's name on Hugging Face, or the absolute path of its folder."""
        model = self.get(name, default)
        return os.path.abspath(os.path.expanduser(model)) if model.startswith((".", "~")) else model

    def switch(self, name: str, *, default: bool = False) -> bool:
        value = self.get(name, str(default))
        if value.lower() not in ON | OFF:
            raise InvalidInput(f"{name} is {value!r}. Use 1 or 0.")
        return value.lower() in ON

    def number(self, name: str, default: int, least: int, most: int) -> int:
        value = self.get(name, str(default))
        if not (value.isdecimal() and least <= int(value) <= most):
            raise InvalidInput(f"{name} is {value!r}. Use a number from {least} to {most}.")
        return int(value)

    @property
    def debug(self) -> bool:
        return self.switch("PALACE_DEBUG")

    @property
    def is_disabled(self) -> bool:
        return means_disabled(self.get("PALACE_DISABLE"))

    @property
    def wants_recall(self) -> bool:
        return self.get("PALACE_RECALL").lower() not in OFF

    @property
    def port(self) -> int:
        return self.number("PALACE_PORT", DEFAULT_PORT, 0, 65535)

    @property
    def shared_folder(self) -> Path:
        """The folder that all machines on one database must share. By default it is the home."""
        named = os.path.expanduser(self.get("PALACE_SHARED_FOLDER"))
        return Path(os.path.realpath(self._home.path / named))

    def mounted_shared_folder(self) -> Path:
        """Return the shared folder. A missing one is not created, as its disk may be unmounted."""
        if not os.access(folder := self.shared_folder, os.W_OK | os.X_OK) or not folder.is_dir():
            raise Unavailable(
                f"PALACE_SHARED_FOLDER is {folder}, which is not a folder that this user can "
                "write to. Mount or create it."
            )
        return folder

    @property
    def public_url(self) -> str:
        """PALACE_PUBLIC_URL, spelt as a browser spells it in the Origin header."""
        url = self.get("PALACE_PUBLIC_URL")
        origin = url.lower().rstrip("/").removesuffix(":443")
        if url and not _PUBLIC_URL.fullmatch(origin):
            raise InvalidInput(
                f"PALACE_PUBLIC_URL is {url!r}. Use an https address with no path, such as "
                "https://memory.example.org."
            )
        return origin


def means_disabled(setting: str | None) -> bool:
    """Read PALACE_DISABLE. Only a clear no enables, so a typo cannot let a private session in."""
    return (setting or "0").lower() not in OFF


def parse_flags(arguments: list[str], *known: str) -> dict[str, str]:
    """Read the options of `palace hook` or `palace mcp`, which cannot wait for typer or argparse.

    Each is `--name value` or `--name=value`. `--home` is always known, and sets PALACE_HOME. It is
    for hosts that do not pass the environment on, and may name a home that was noted for a project.
    """
    flags, words = {}, iter(arguments)
    for word in words:
        name, has_value, value = word.removeprefix("--").partition("=")
        if not word.startswith("--") or name not in (*known, "home"):
            raise InvalidInput(f"No such option: {word}. There are --home, --{', --'.join(known)}.")
        flags[name] = value if has_value else next(words, "")
        if not flags[name]:
            raise InvalidInput(f"--{name} needs a value.")
        if name == "home":
            os.environ["PALACE_HOME"] = resolve_home(flags[name])
    return flags


def _read_settings(file: Path) -> dict[str, str]:
    if not file.exists():
        write_private(file, _TEMPLATE, replace=False)
    if file.stat().st_mode & 0o077:  # the file holds keys, and an editor may have opened it up
        file.chmod(0o600)
    values = {}
    for number, line in enumerate(_lines_of(file), 1):
        if match := _LINE.fullmatch(line.strip()):
            values[match[1]] = match[2] or match[3] or match[4] or ""
        elif line.strip() and not line.lstrip().startswith("#"):
            raise InvalidInput(f"Line {number} of {file} is not NAME=value. Correct or remove it.")
    return values


def _lines_of(file: Path) -> list[str]:
    data = file.read_bytes()
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    return data.decode(encoding, errors="replace").splitlines()
