"""XLSX: each sheet's rows, with the percent signs, currencies and units that Excel shows."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, time, timedelta
from functools import cache
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import column_index_from_string

from memories.errors import Unreadable
from memories.readers.documents import tables
from memories.readers.documents.items import Item

_NEVER_CALCULATED = re.compile(rb"</f>\s*(?:<v\s*/>|<v></v>|</c>)")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):[A-Z]+(\d+)"')
# openpyxl would yield millions of empty rows on its way to such a row.
_FAR_ROW = re.compile(rb'row r="\d{8}')
_LITERAL = re.compile(r'"([^"]*)"|\\(.)')
_PADDING = re.compile(r'("[^"]*"|\\.)|[_*].|\[[^\[\]]*\]')
# A unit after a comma is not matched, because that comma divides the number by a thousand.
_WITH_UNIT = re.compile(r'(?:General|[#0?,.]*[#0?])((?:"[^"]*"|\\.|[ \u4e00-\u9fff])+)')
_CURRENCY = re.compile(r"\[\$([^\]-]+)|(?<!\[)([$€£¥￥])")
_ESCAPED_RETURN = "_x000D_"

Merges = dict[int, dict[int, int]]  # a merged cell's last row, by its first row and column


def read(path: Path, name: str) -> Iterator[Item]:
    with path.open("rb") as file, path.open("rb") as again:
        values = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        formulas = cache(lambda: openpyxl.load_workbook(again, read_only=True))
        for sheet in values.worksheets:
            rows, (has_bare_formulas, merges) = _rows(sheet), _scan_xml(sheet)
            if has_bare_formulas:
                rows = (
                    map(_value_or_formula, *pair)
                    for pair in zip(rows, _rows(formulas()[sheet.title]), strict=True)
                )
            yield from tables.sheet_passages(_numbered_rows(rows, merges), {"sheet": sheet.title})


def _rows(sheet: Any) -> Iterator[Iterable[Any]]:
    sheet.reset_dimensions()  # programs often write wrong dimensions, which drops rows
    return sheet.iter_rows()


def _scan_xml(sheet: Any) -> tuple[bool, Merges]:
    """Return whether the sheet has uncalculated formulas, and its vertically merged cells.

    openpyxl reports neither while it streams, so this scans the sheet's XML.
    """
    has_bare_formulas, block = False, b""
    merges: Merges = {}
    with sheet._get_source() as xml:
        while more := xml.read(2**20):
            block = block[-100:] + more
            if _FAR_ROW.search(block):
                raise Unreadable("It is damaged: a row's number is far past Excel's last.")
            has_bare_formulas = has_bare_formulas or bool(_NEVER_CALCULATED.search(block))
            for letters, first, last in _MERGED.findall(block):
                column = column_index_from_string(letters.decode()) - 1
                merges.setdefault(int(first), {})[column] = int(last)
    return has_bare_formulas, merges


def _value_or_formula(value: Any, formula: Any) -> Any:
    """Return the formula if it was never calculated. An empty string is a calculated result."""
    return formula if value.value is None and value.data_type != "str" else value


def _numbered_rows(
    rows: Iterable[Iterable[Any]], merges: Merges
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's number and cells. A cell merged across rows is repeated in each."""
    reaching_down: dict[int, tuple[str, int]] = {}  # each column's text and last row
    for number, row in enumerate(rows, 1):
        cells = [_cell_text(cell) for cell in row]
        reaching_down = {at: each for at, each in reaching_down.items() if number <= each[1]}
        for column, (text, _) in reaching_down.items() if any(cells) else ():
            cells += [""] * (column + 1 - len(cells))
            cells[column] = cells[column] or text
        for column, last in merges.get(number, {}).items():
            reaching_down[column] = ("".join(cells[column : column + 1]), last)
        yield number, cells


def _cell_text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return _format_number(value, cell.number_format or "")
        case datetime():
            return value.isoformat(" ", "seconds").removesuffix(":00").removesuffix(" 00:00")
        case time():
            return value.isoformat("seconds").removesuffix(":00")
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(getattr(value, "text", value)).replace(_ESCAPED_RETURN, "")


def _format_number(value: float, style: str) -> str:
    is_percentage, unit = _parse_number_format(style)
    if is_percentage:
        return f"{value * 100:.12g}%"
    digits = str(value) if isinstance(value, int) else f"{value:.15g}"
    if set(style) == {"0"}:  # padded with zeros, like a postcode
        return digits.zfill(len(style))
    currency = _CURRENCY.search(style)
    return f"{currency[1] or currency[2]}{digits}" if currency else digits + unit


@cache
def _parse_number_format(style: str) -> tuple[bool, str]:
    """Return whether a number format is a percentage, and the unit that it appends.

    A quoted percent sign is only a unit, and does not multiply the number by 100.
    """
    positive = _PADDING.sub(r"\1", style).partition(";")[0]
    found = _WITH_UNIT.fullmatch(positive)
    unit = _LITERAL.sub(r"\1\2", found[1]).rstrip() if found else ""
    return "%" in _LITERAL.sub("", positive), unit
