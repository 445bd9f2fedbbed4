"""Reading a host's settings file, and editing it without changing anything else in it."""

import difflib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import json5
import tomli

from memories.errors import InvalidInput
from memories.text import secrets
from palace.hosts.install import json_text, toml_text
from palace.local.home import Home, write_private

Settings = dict[str, Any]
_CREATED = "created"
_BOM = "\ufeff"


@dataclass(frozen=True)
class Format:
    """A file format. `parse` shares no code with `rewrite`, so it can check the rewritten text."""

    parse: Callable[[str], Any]
    rewrite: Callable[[str, Settings, Settings], str]
    list_comments: Callable[[str], list[str]]
    dump: Callable[[Settings], str]


_dump_json = partial(json.dumps, ensure_ascii=False, indent=2)
JSON = Format(
    lambda text: json.loads(text.strip() or "{}"), json_text.rewrite, lambda _: [], _dump_json
)
JSON5 = Format(
    lambda text: json5.loads(text) if json_text.has_value(text) else {},
    json_text.rewrite,
    json_text.list_comments,
    _dump_json,
)
TOML = Format(
    tomli.loads,
    toml_text.rewrite,
    toml_text.list_comments,
    lambda settings: toml_text.rewrite("", {}, settings),
)


@dataclass(frozen=True)
class Edit:
    """A change to one file that is worked out, but not yet made."""

    path: Path
    before: bytes
    after: bytes | None  # None deletes the file
    preview: str
    # The user's empty tables and lists that Palace has filled, by their keys. They are recorded
    # in the home, so that uninstalling leaves them empty and does not delete them. A file that
    # Palace created is recorded too, so that uninstalling does delete that.
    filled: Settings = field(default_factory=dict)

    def apply(self) -> None:
        real = Path(os.path.realpath(self.path))  # a link into somebody's dotfiles stays a link
        try:
            if read_bytes(real) != self.before:
                raise InvalidInput(f"Another program has just changed {self.path}. Try again.")
            if self.after is None:
                self.path.unlink()
            else:
                real.parent.mkdir(parents=True, exist_ok=True)
                _replace_file(real, self.after)
        except OSError as error:
            raise InvalidInput(f"Cannot write {self.path}: {error.strerror}.") from None
        if self.filled != (record := _read_filled()).get(str(self.path), {}):
            Home.current().create()
            write_private(_filled_file(), json.dumps(record | {str(self.path): self.filled}))


def plan_edit(
    path: Path,
    change: Callable[[Settings], None],
    format: Format = JSON,
    *,
    header: Settings | None = None,
) -> list[Edit]:
    """Return the edit that applies `change` to the file's settings, or [] if none is needed.

    `header` is what a new file must begin with, such as its format's version.
    """
    with _explaining_read_errors(path):
        before = read_bytes(path)
        bom, text, encoding = _decode(before)
        old = _parse(text, format)
        change(new := deepcopy(old or header or {}))
    filled = _read_filled().get(str(path), {})
    _drop_emptied(old, new, filled)
    is_empty = new in ({}, header)
    if _is_same(old, new) or (is_empty and not old):
        return []
    after: bytes | None = None
    is_ours = is_empty and filled.pop(_CREATED, False)
    if not is_ours or format.list_comments(text) or path.is_symlink():
        rewritten = _rewrite_checked(path, text, old, new, format)
        after = (bom + rewritten).encode(encoding, "surrogateescape")
    if not path.exists():
        filled[_CREATED] = True
    folder = next(each for each in Path(os.path.realpath(path)).parents if each.exists())
    if not os.access(folder, os.W_OK):
        raise InvalidInput(f"Cannot write {path}, as {folder} is read-only. Nothing was changed.")
    return [Edit(path, before, after, _format_preview(path, old, new, format), filled)]


def plan_own_file(path: Path, content: bytes | None) -> list[Edit]:
    """Return the edit that writes a file which is wholly Palace's, or with None deletes it."""
    with _explaining_read_errors(path):
        if (before := read_bytes(path)) == (content or b""):
            return []
    return [Edit(path, before, content, f"Would {'write' if content else 'delete'} {path}")]


def read_value(path: Path, format: Format) -> Any:
    """Return what a file holds, which need not be a table. The file must exist."""
    with _explaining_read_errors(path):
        return format.parse(_decode(path.read_bytes())[1])


def read_settings(path: Path, format: Format = JSON) -> Settings:
    with _explaining_read_errors(path):
        return _parse(_decode(read_bytes(path))[1], format)


def read_setting(path: Path, *keys: str, format: Format = JSON) -> Any:
    """Return the file's value under these nested keys, or None."""
    settings = read_settings(path, format)
    with _explaining_read_errors(path):
        return ensure_nested(settings, *keys[:-1]).get(keys[-1])


def ensure_nested(settings: Settings, *keys: str, of: type = dict) -> Any:
    """Return the table or list under these keys, creating it if it is missing.

    `plan_edit` drops a created table or list again if it stays empty.
    """
    for key in keys:
        wanted = of if key is keys[-1] else dict
        if settings.get(key) is None:
            settings[key] = wanted()
        if not isinstance(settings := settings[key], wanted):
            raise InvalidInput(f"`{key}` is not {'a list' if wanted is list else 'a table'}.")
    return settings


def read_bytes(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


@contextmanager
def _explaining_read_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, RecursionError, InvalidInput) as error:
        cause = str(getattr(error, "strerror", error)).rstrip(".")
        raise InvalidInput(
            f"Cannot read {path}: {cause}. Correct it; nothing was changed."
        ) from None


def _decode(data: bytes) -> tuple[str, str, str]:
    """Return the byte order mark, text and encoding, which together give the same bytes back."""
    marked = (name for name in ("utf-16-le", "utf-16-be") if data.startswith(_BOM.encode(name)))
    text = data.decode(encoding := next(marked, "utf-8"), "surrogateescape")
    return _BOM if text.startswith(_BOM) else "", text.removeprefix(_BOM), encoding


def _parse(text: str, format: Format) -> Settings:
    if not isinstance(settings := format.parse(text), dict):
        raise InvalidInput("It is not a JSON object.")
    return settings


def _rewrite_checked(path: Path, text: str, old: Settings, new: Settings, format: Format) -> str:
    """Rewrite the text, and refuse unless the result parses to `new` and keeps every comment."""
    with suppress(ValueError):
        result = format.rewrite(text, old, new)
        has_comments = sorted(format.list_comments(result)) == sorted(format.list_comments(text))
        if has_comments and _is_same(format.parse(result), new):
            return result
    raise InvalidInput(
        f"Palace cannot edit {path} without changing something else in it, so nothing was "
        f"changed. Make this change by hand:\n{_format_preview(path, old, new, format)}"
    )


def _is_same(one: Any, other: Any) -> bool:
    """Compare as JSON, because `==` holds True equal to 1, and NaN unequal to NaN."""
    dump = partial(json.dumps, sort_keys=True, default=repr)
    return dump(one) == dump(other)


def _format_preview(path: Path, old: Settings, new: Settings, format: Format) -> str:
    """Return a masked diff with no context lines, as other settings may hold the host's keys."""
    before, after = (
        [f"{line.removesuffix(',')}\n" for line in format.dump(settings).splitlines()]
        for settings in (old, new)
    )
    lines = difflib.unified_diff(before, after, str(path), str(path), n=0)
    return secrets.mask("".join(lines).encode(errors="backslashreplace").decode())


def _drop_emptied(
    old: Settings, new: Settings, filled: Settings, keys: tuple[str, ...] = ()
) -> None:
    """Drop the tables and lists that a change left empty, unless the user had them empty before."""
    for key, value in list(new.items()):
        if key in old and old[key] == value:
            continue
        name, was = json.dumps([*keys, key]), old.get(key)
        if isinstance(value, dict):
            _drop_emptied(was if isinstance(was, dict) else {}, value, filled, (*keys, key))
        if key in old and was in ({}, [], None):
            filled[name] = was
        if value in ({}, []):
            if name in filled:
                new[key] = filled.pop(name)
            else:
                del new[key]


def _filled_file() -> Path:
    return Home.current().path / "empty-host-settings.json"


def _read_filled() -> Settings:
    with suppress(OSError, ValueError):
        return json.loads(_filled_file().read_bytes())
    return {}


def _replace_file(path: Path, content: bytes) -> None:
    """Replace the file atomically, keeping its mode and owner. A new file gets the mode 0600."""
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(handle)
        if path.exists():
            with suppress(PermissionError):
                os.chown(draft, path.stat().st_uid, path.stat().st_gid)
            shutil.copymode(path, draft)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
