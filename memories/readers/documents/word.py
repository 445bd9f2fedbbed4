"""DOCX: paragraphs under their headings, tables, text boxes, notes and comments."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from memories.readers.documents.flow import Flow
from memories.readers.documents.items import Item

PARAGRAPH, TABLE, ROW, CELL, BOX = map(qn, ("w:p", "w:tbl", "w:tr", "w:tc", "w:txbxContent"))
VALUE = qn("w:val")
BODY_TEXT = 9  # the outline level that is no heading
_WORDS = {qn("w:t"), qn("m:t")}
_CHARACTERS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_SECOND_COPY = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_UNSEEN = {_SECOND_COPY, *map(qn, ("w:del", "w:moveFrom", "w:pPr", "w:rt"))}
_ASIDES = {
    "footnotes": "Footnotes",
    "endnotes": "Endnotes",
    "comments": "Comments",
    "header": "Page header",
    "footer": "Page footer",
}


def read(path: Path, name: str) -> Iterator[Item]:
    with path.open("rb") as file:
        document = docx.Document(file)
    flow, levels = Flow(), _heading_levels(document)
    _blocks(document.element.body, flow, levels)

    said = set()  # each section may have the same header
    for kind, title in _ASIDES.items():
        flow.aside(title)
        for link in document.part.rels.values():
            if link.reltype.endswith(f"/{kind}") and not link.is_external:
                for paragraph in _within(parse_xml(link.target_part.blob), PARAGRAPH):
                    if (text := _text(paragraph).strip()) not in said and not text.isdecimal():
                        said.add(text)
                        flow.paragraph(text)
    yield from flow.passages()


def _heading_levels(document: Any) -> dict[str, int]:
    """By a style's outline level or built-in name, which is English in every language's Word."""
    levels = {}
    for style in document.styles:
        base, steps = style, 0
        while base is not None and (steps := steps + 1) < 20:
            name = (base.name or "").lower()
            if (level := _outline_level(base.element)) is None and name.startswith("heading "):
                level = int(name[8:]) - 1 if name[8:].isdecimal() else None
            if level is not None or name == "title":
                levels[style.style_id] = -1 if level is None else level
                break
            base = getattr(base, "base_style", None)
    return levels


def _outline_level(element: Any) -> int | None:
    level = _property(element, "w:pPr", "w:outlineLvl") or ""
    return int(level) if level.isdecimal() else None


def _property(element: Any, group: str, name: str) -> str | None:
    found = element.find(f"{qn(group)}/{qn(name)}")
    return None if found is None else found.get(VALUE, "")


def _blocks(container: Any, flow: Flow, levels: dict[str, int]) -> None:
    for block in _within(container, PARAGRAPH, TABLE):
        if block.tag == TABLE:
            is_marked = block.find(f"{ROW}/{qn('w:trPr')}/{qn('w:tblHeader')}") is not None
            flow.table(_rows(block), has_header=is_marked)
            continue
        if (level := _outline_level(block)) is None:
            level = levels.get(_property(block, "w:pPr", "w:pStyle") or "", BODY_TEXT)
        if level < BODY_TEXT:
            flow.heading(level, _text(block))
        else:
            flow.paragraph(_text(block))
        for box in _within(block, BOX):
            _blocks(box, flow, levels)


def _rows(table: Any) -> Iterator[list[str]]:
    above: list[str] = []
    for row in _within(table, ROW):
        cells = [""] * _count(_property(row, "w:trPr", "w:gridBefore"), 0)
        for cell in _within(row, CELL):
            continues = _property(cell, "w:tcPr", "w:vMerge") in ("", "continue")
            own = " ".join(_text(each, with_boxes=True) for each in _within(cell, PARAGRAPH))
            cells.append(above[len(cells)] if continues and len(cells) < len(above) else own)
            cells += [""] * (_count(_property(cell, "w:tcPr", "w:gridSpan"), 1) - 1)
        yield (above := cells)


def _count(value: str | None, default: int) -> int:
    return min(int(value), 100) if value and value.isdecimal() else default


def _within(element: Any, *tags: str) -> Iterator[Any]:
    """The outermost with these tags, through content controls and tracked insertions."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag not in _UNSEEN:
            yield from _within(child, *tags)


def _text(element: Any, *, with_boxes: bool = False) -> str:
    """python-docx's own leaves out tracked insertions, fields and content controls."""
    parts = []
    for child in element:
        if child.tag in _WORDS:
            parts.append(child.text or "")
        elif child.tag in _CHARACTERS:
            parts.append(_CHARACTERS[child.tag])
        elif child.tag == qn("wp:docPr"):
            parts += [f" [{description}] " for description in filter(None, [child.get("descr")])]
        elif child.tag not in _UNSEEN and (with_boxes or child.tag != BOX):
            parts.append(_text(child, with_boxes=with_boxes) + " " * (child.tag == PARAGRAPH))
    return "".join(parts)
