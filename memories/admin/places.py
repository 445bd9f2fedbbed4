"""Describing a drawer's place in its source, translated into the console's language."""

from typing import Any

from django.utils.translation import gettext as _

from memories.text.locators import COMMIT, SHORT_ID, format_seconds


def place_in_words(locator: dict[str, Any]) -> str:
    units = {
        "page": _("page %s"),
        "slide": _("slide %s"),
        "sheet": _("sheet %s"),
        "cells": "%s",
        "table": _("table %s"),
        "rows": _("rows %s"),
        "paragraph": _("paragraph %s"),
        "lines": _("lines %s"),
    }
    parts = [
        words % _format_range(locator[name]) for name, words in units.items() if name in locator
    ]
    parts += [_("notes")] if locator.get("notes") else []
    parts += [format_seconds(locator["start"])] if "start" in locator else []
    parts.append(locator.get(COMMIT, "")[:SHORT_ID])
    parts += [" › ".join(locator.get("headings", [])), locator.get("symbol", "")]
    return ", ".join(filter(None, parts))


def _format_range(value: Any) -> str:
    return "–".join(map(str, dict.fromkeys(value))) if isinstance(value, list) else str(value)
