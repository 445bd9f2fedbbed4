"""Describing a drawer's place in its source, such as "page 3" or "lines 10-20"."""

from collections.abc import Mapping
from typing import Any

# A passage whose locator has none of these keys is code or data.
PROSE_KEYS = ("headings", "page", "paragraph", "slide", "start", "overlap")
FILE, ROLE = "file", "role"  # of code: its path in the project, and its `FileRole`
COMMIT, FILES = "commit", "files"  # of a commit's message
CONFINED = "confined"  # of a turn that was sent with a token for only some wings
SHORT_ID = 7
_UNITS = ("page", "slide", "sheet", "chapter", "cell")


def describe(locator: Mapping[str, Any], *, with_names: bool = True) -> str:
    """Put a locator into English words. `with_names` adds its headings and symbol."""
    parts = []
    if "turn" in locator:
        parts.append(f"turn {locator['turn']}")
    if COMMIT in locator:
        parts.append(f"commit {locator[COMMIT][:SHORT_ID]}")
    if "lines" in locator:
        first, last = locator["lines"]
        parts.append(f"line {first}" if first == last else f"lines {first}-{last}")
    parts += [f"{unit} {locator[unit]}" for unit in _UNITS if unit in locator]
    parts += [part for part in ("notes", "output") if locator.get(part)]
    parts.append(locator.get("cells", ""))
    if "rows" in locator:
        first, last = locator["rows"]
        parts += [
            f"table {locator['table']}",
            f"row {first}" if first == last else f"rows {first}-{last}",
        ]
    elif "paragraph" in locator:
        parts.append(f"paragraph {locator['paragraph']}")
    if "start" in locator:
        parts.append(
            "-".join(
                dict.fromkeys([format_seconds(locator["start"]), format_seconds(locator["end"])])
            )
        )
    if with_names:
        parts += [" > ".join(locator.get("headings", [])), locator.get("symbol", "")]
    return ", ".join(filter(None, parts))


def format_seconds(seconds: float) -> str:
    """Format seconds as 1:05 or 1:02:05."""
    minutes, rest = divmod(int(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )


def fragment(locator: Mapping[str, Any]) -> str:
    """Return the URL fragment that makes a browser open the original at this place."""
    if "page" in locator:
        return f"#page={locator['page']}"
    return f"#t={locator['start']}" if "start" in locator else ""
