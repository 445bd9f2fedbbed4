"""A host's settings file, as it is and as it would become."""

import difflib
import json
import os
import stat
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import json5
import tomlkit

from memories import secret_patterns
from memories.errors import InvalidInput, Unreadable
from memories.readers.decoding import decode
from palace.home import write_private

Settings = dict[str, Any]
BACKUP_SUFFIX = ".before-palace"


@dataclass(frozen=True)
class Edit:
    path: Path
    before: str
    after: str
    loses_comments: bool = False
    before_reformatted: str = ""  # as `after` is laid out

    def diff(self) -> str:
        """Only the lines whose meaning changes, and masked, as others hold the host's own keys."""
        before, after = (
            [f"{line.removesuffix(',')}\n" for line in text.splitlines()]
            for text in (self.before_reformatted or self.before, self.after)
        )
        lines = difflib.unified_diff(before, after, str(self.path), str(self.path), n=0)
        return secret_patterns.mask("".join(lines))

    def apply(self) -> None:
        real = Path(os.path.realpath(self.path))  # a link into somebody's dotfiles stays a link
        real.parent.mkdir(parents=True, exist_ok=True)
        mode = stat.S_IMODE(real.stat().st_mode) if real.exists() else 0o600
        if self.loses_comments:
            write_private(real.with_name(real.name + BACKUP_SUFFIX), self.before, replace=False)
        write_private(real, self.after)
        real.chmod(mode)


def edited(path: Path, change: Callable[[Settings], None]) -> list[Edit]:
    """Nothing, if the change leaves the settings as they are."""
    try:
        before = decode(path.read_bytes()).text if path.exists() else ""
        parse, is_plain = _parser(path, before)
        settings = parse(before)
        change(settings)
    except (ValueError, Unreadable, InvalidInput) as error:
        raise InvalidInput(
            f"Cannot read {path}: {error} Correct it; nothing was changed."
        ) from None
    if settings == parse(before):
        return []
    if path.suffix == ".toml":
        return [Edit(path, before, tomlkit.dumps(settings))]
    indent = next((line[: len(line) - len(line.lstrip())] for line in before.splitlines()[1:2]), "")
    old, new = (_as_json(each, indent or "  ") for each in (parse(before), settings))
    return [Edit(path, before, new, loses_comments=not is_plain, before_reformatted=old)]


def setting(path: Path, *keys: str) -> Any:
    """The value under these keys, or None."""
    found: list[Any] = []
    edited(path, lambda settings: found.append(part(settings, *keys[:-1]).get(keys[-1])))
    return found[0]


def part(settings: Settings, *keys: str, of: type = dict) -> Any:
    """The table or list under these keys, which is made if it is missing."""
    for key in keys:
        wanted = of if key is keys[-1] else dict
        if settings.get(key) is None:
            settings[key] = wanted()
        if not isinstance(settings := settings[key], wanted):
            raise InvalidInput(f"`{key}` is not {'a list' if wanted is list else 'a table'}.")
    return settings


def prune(settings: Settings, *keys: str) -> None:
    """Remove the parts along these keys that are empty."""
    first, *rest = keys
    if rest and isinstance(settings.get(first), dict):
        prune(settings[first], *rest)
    if settings.get(first) in ({}, []):
        del settings[first]


def _as_json(settings: Settings, indent: str) -> str:
    text = json.dumps(settings, ensure_ascii=False, indent=indent) + "\n"
    return text.encode(errors="backslashreplace").decode()


def _parser(path: Path, text: str) -> tuple[Callable[[str], Any], bool]:
    """Also says whether the file can be written back whole."""
    if path.suffix == ".toml":
        return tomlkit.parse, True
    if not text.strip():
        return lambda _: {}, True
    parse: Callable[[str], Any]
    try:
        settings, parse = json.loads(text), json.loads
    except ValueError:
        if not path.name.startswith("openclaw"):  # the only host that allows comments
            raise
        settings, parse = json5.loads(text), json5.loads
    if not isinstance(settings, dict):
        raise InvalidInput("It is not a JSON object.")
    return parse, parse is json.loads
