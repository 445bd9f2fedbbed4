"""A drawer's place in its source, in words. Thin clients import this, so no Django here."""

from collections.abc import Mapping
from typing import Any


def describe(locator: Mapping[str, Any]) -> str:
    parts = []
    if "turn" in locator:
        parts.append(f"turn {locator['turn']}")
    if "lines" in locator:
        first, last = locator["lines"]
        parts.append(f"line {first}" if first == last else f"lines {first}-{last}")
    parts += [" > ".join(locator.get("headings", [])), locator.get("symbol", "")]
    return ", ".join(filter(None, parts))
