"""PPTX: each slide's text, tables and charts, and its speaker's notes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pptx
from pptx.shapes.group import GroupShape

from memories.readers.documents import tables
from memories.readers.documents.items import Headings, Item, Passage


def read(path: Path, name: str) -> Iterator[Item]:
    with path.open("rb") as file:
        deck = pptx.Presentation(file)
    for number, slide in enumerate(deck.slides, 1):
        headings, title = Headings(), slide.shapes.title
        if title is not None and title.has_text_frame and title.text_frame.text.strip():
            headings.enter(0, title.text_frame.text)
        place = {"slide": number, **headings.setting}
        shapes = sorted(slide.shapes, key=lambda shape: title is None or shape != title)
        yield Passage(_joined(_texts(shapes)), place)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
            yield Passage(_joined([notes.text]), place | {"notes": True})


def _joined(texts: Iterable[str]) -> str:
    return "\n".join(text.replace("\v", "\n") for text in texts if text.strip())


def _texts(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _texts(shape.shapes)
        elif shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            yield from _lines([[cell.text for cell in row.cells] for row in shape.table.rows])
        elif getattr(shape, "has_chart", False):
            with suppress(KeyError, ValueError, NotImplementedError):  # a kind it does not know
                yield from _chart(shape.chart)
        else:
            yield from (f"[{each}]" for each in shape.element.xpath(".//p:cNvPr/@descr") if each)


def _chart(chart: Any) -> Iterator[str]:
    if chart.has_title and chart.chart_title.has_text_frame:
        yield chart.chart_title.text_frame.text
    for plot in chart.plots:
        rows = [["", *map(str, plot.categories)]]
        rows += [
            [s.name, *("" if v is None else f"{v:.12g}" for v in s.values)] for s in plot.series
        ]
        yield from _lines(rows, has_header=any(rows[0]))


def _lines(rows: Sequence[Sequence[str]], *, has_header: bool = False) -> Iterator[str]:
    return (line.text for line in tables.lines(enumerate(rows, 1), has_header=has_header))
