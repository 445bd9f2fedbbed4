"""Jupyter notebooks: each cell's text or code and what it printed, without pictures."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memories.chunking import markdown
from memories.errors import Unreadable
from memories.readers.chats.records import records_in
from memories.readers.documents import html
from memories.readers.documents.flow import Flow
from memories.readers.documents.items import Headings, Item, Passage, read_json
from memories.readers.notes import without_encoded_files

OUTPUT_LINES = 100  # of a longer output, this many are kept from each end

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# Python shows an object that has no text of its own like this: `<Figure size 640x480>`.
_PLACEHOLDER = re.compile(r"\[?<\w[^\n]*>\]?")


def read(path: Path, name: str, encoding: str = "") -> Iterator[Item]:
    notebook = yield from read_json(path, encoding)
    if not {"cells", "worksheets"} & notebook.keys():
        raise Unreadable("It is JSON, but not a Jupyter notebook: it has no cells.")
    # Until version 4 of the format, cells lay in worksheets.
    sheets = records_in(notebook, "worksheets") or [notebook]
    cells = (cell for sheet in sheets for cell in records_in(sheet, "cells"))
    headings = Headings()
    for number, cell in enumerate(cells, 1):
        source = without_encoded_files(_text(cell.get("source", cell.get("input"))))
        for section in _sections(cell, source, headings):
            yield Passage(section, {"cell": number, **headings.setting})
        printed = "\n".join(filter(None, map(_output_text, records_in(cell, "outputs"))))
        yield Passage(_shorten(printed), {"cell": number, "output": True, **headings.setting})


def _sections(cell: dict[str, Any], source: str, headings: Headings) -> Iterator[str]:
    """Yield a cell's text heading by heading, entering each heading first."""
    lines, start = source.split("\n"), 0
    if cell.get("cell_type") == "heading":
        headings.enter(level if isinstance(level := cell.get("level"), int) else 1, source)
    elif cell.get("cell_type") == "markdown":
        body = 0
        for first, end, level, title in markdown.find_headings(lines):
            if any(map(str.strip, lines[body:first])):
                yield "\n".join(lines[start:first])
                start = first
            headings.enter(level, title)
            body = end
    yield "\n".join(lines[start:])


def _output_text(output: dict[str, Any]) -> str:
    if "ename" in output:
        return _COLOUR.sub("", f"{_text(output['ename'])}: {_text(output.get('evalue'))}")
    data = output["data"] if isinstance(output.get("data"), dict) else {}
    plain = _text(data.get("text/markdown") or data.get("text/plain") or output.get("text"))
    page = _text(data.get("text/html") or output.get("html"))
    is_placeholder = "name" not in output and _PLACEHOLDER.fullmatch(plain.strip())
    # As plain text, a table has its columns only by their spacing.
    if page and (is_placeholder or not plain or "<table" in page):
        html.add_page(page, flow := Flow())
        plain = "\n".join(passage.text for passage in flow.passages())
    elif is_placeholder:
        return ""
    # A progress bar draws itself again after each carriage return.
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in plain.rstrip().split("\n"))
    return without_encoded_files(_COLOUR.sub("", "\n".join(lines)))


def _shorten(text: str) -> str:
    lines = text.split("\n")
    # A private key is recognised and masked only while it is whole.
    if len(lines) <= 2 * OUTPUT_LINES or "PRIVATE KEY" in text:
        return text
    note = f"[{len(lines) - 2 * OUTPUT_LINES:,} lines left out]"
    return "\n".join([*lines[:OUTPUT_LINES], note, *lines[-OUTPUT_LINES:]])


def _text(value: Any) -> str:
    """A notebook holds text either as one string or as a list of lines."""
    lines = value if isinstance(value, list) else [value]
    return "".join(line for line in lines if isinstance(line, str))
