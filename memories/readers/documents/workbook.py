"""XLSX: each sheet's rows, with values as they are shown where that carries meaning."""

import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any

import openpyxl

from memories.readers.documents import tables
from memories.readers.documents.items import Item

_NEVER_CALCULATED = re.compile(rb"</f>\s*(?:<v\s*/>|<v></v>|</c>)")
_CURRENCY = re.compile(r"\[\$([^\]-]+)|(?<!\[)([$€£¥￥])")
_ESCAPED_RETURN = "_x000D_"


def read(path: Path, name: str) -> Iterator[Item]:
    with path.open("rb") as file, path.open("rb") as again:
        values = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        formulas = _has_bare_formulas(path) and openpyxl.load_workbook(again, read_only=True)
        for sheet in values.worksheets:
            rows = _rows(sheet)
            if formulas:
                rows = (
                    [value or formula for value, formula in zip(*pair, strict=True)]
                    for pair in zip(rows, _rows(formulas[sheet.title]), strict=True)
                )
            yield from tables.sheet_passages(enumerate(rows, 1), {"sheet": sheet.title})


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # programs often write them wrong, which would drop rows
    return ([_shown(cell) for cell in row] for row in sheet.iter_rows())


def _has_bare_formulas(path: Path) -> bool:
    """A program that writes formulas may leave their values for Excel to work out."""
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            if member.startswith("xl/worksheets/"):
                with archive.open(member) as xml:
                    if any(map(_NEVER_CALCULATED.search, iter(lambda: xml.read(2**20), b""))):
                        return True
    return False


def _shown(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, cell.number_format or "")
        case datetime():
            return value.isoformat(" ", "seconds").removesuffix(":00").removesuffix(" 00:00")
        case time():
            return value.isoformat("seconds").removesuffix(":00")
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(getattr(value, "text", value)).replace(_ESCAPED_RETURN, "")


def _number(value: float, style: str) -> str:
    if style.partition(";")[0].endswith("%"):
        return f"{value * 100:.12g}%"
    digits = str(value) if isinstance(value, int) else f"{value:.15g}"
    if set(style) == {"0"}:  # such as a postcode
        return digits.zfill(len(style))
    currency = _CURRENCY.search(style)
    return f"{currency[1] or currency[2]}{digits}" if currency else digits
