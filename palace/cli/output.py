"""Printing to a terminal. Stored text is shown as text, and never acts as an escape sequence."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from palace.cli.shell import print_line
from palace.local.config import Config
from palace.local.home import Home
from palace.local.time_zone import owners_time_zone

# How many lines of a list a summary shows without --verbose.
EXAMPLES_SHOWN = 5
FAULTS_SHOWN = 20

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# These are legal inside a JSON string, but some readers of JSON Lines take them for line ends.
_AWKWARD_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029]")


def show(text: str = "") -> None:
    """Print a result, on standard output."""
    print_line(_escape_controls(text))


def say(text: str) -> None:
    """Print progress, advice or an error, on standard error."""
    print_line(_escape_controls(text), "stderr")


def show_json(value: Any, *, indent: int | None = 2) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    print_line(_AWKWARD_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text))


def show_id(reply: dict[str, Any], as_json: bool) -> None:
    """Print only the id of what was made, so that a script can pass it on."""
    if as_json:
        show_json(reply)
    else:
        show(reply["id"])


def show_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    from rich.cells import cell_len  # a Chinese character is two columns wide

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        )
        show(indent + "  ".join(cells).rstrip())


def show_list(lines: list[str], most: int | None = None) -> None:
    """Print the lines indented. Beyond the first `most`, say only how many more there are."""
    for line in lines[:most]:
        show(f"  {line}")
    if most and len(lines) > most:
        show(f"  and {len(lines) - most:,} more (--verbose names them)")


def show_drawers(heading: str, drawers: Sequence[dict[str, Any]]) -> None:
    if drawers:
        show(heading)
        rows = [(d["id"], d["wing"], d["origin"], d["status"], shorten(d["text"])) for d in drawers]
        show_table(rows, "  ")


def pluralise(count: int, noun: str) -> str:
    """Return "1 drawer" or "2 drawers"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_counts(counts: Mapping[str, int], if_none: str = "no change") -> str:
    """Return "3 added, 1 edited", leaving out the counts that are zero."""
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or if_none


def format_time(moment: str | None) -> str:
    """Write an ISO time in the owner's zone, to the minute. For midnight, write only the day."""
    if not moment:
        return ""
    zone = ZoneInfo(owners_time_zone(Config(Home.current())))
    local = datetime.fromisoformat(moment).astimezone(zone)
    return local.isoformat(" ")[:16].removesuffix(" 00:00")


def shorten(text: str, length: int = 70) -> str:
    """Return the start of the text, on one line."""
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def _escape_controls(text: str) -> str:
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text.replace("\r\n", "\n"))
