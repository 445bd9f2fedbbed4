"""Obsidian's canvases and Excalidraw's drawings: the words from the top down, then the arrows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memories.errors import Unreadable
from memories.readers.chats.records import records_in
from memories.readers.documents.items import Item, Piece, gather, read_json
from memories.readers.notes import without_encoded_files

ARROW_END_CHARACTERS = 80

# Excalidraw's `text` is wrapped to fit its box, so `originalText` comes first.
_WORDS = ("originalText", "text", "label", "name", "file", "url", "link")

Shape = dict[str, Any]


def read(path: Path, name: str, encoding: str = "") -> Iterator[Item]:
    drawing = yield from read_json(path, encoding)
    if drawing and not {"nodes", "edges", "elements"} & drawing.keys():
        raise Unreadable("It is JSON, but not a drawing: it has no nodes or elements.")
    shapes = [*records_in(drawing, "nodes"), *records_in(drawing, "elements")]
    shapes = sorted((each for each in shapes if not each.get("isDeleted")), key=_place)
    lines = [f"Drawing: {name}", *map(_words, shapes)]
    lines += _arrows([*records_in(drawing, "edges"), *shapes])
    yield from gather((Piece(line, {}) for line in lines), lambda _: {})


def _place(shape: Shape) -> list[float]:
    return [at if isinstance(at := shape.get(axis), int | float) else 0 for axis in "yx"]


def _words(shape: Shape) -> str:
    found = (shape.get(key) for key in _WORDS)
    return without_encoded_files(next((x for x in found if x and isinstance(x, str)), ""))


def _arrows(shapes: list[Shape]) -> Iterator[str]:
    """Yield a line such as `Pond → Ditch: overflow` for each arrow between shapes with words."""
    labels: dict[str, str] = {}
    for shape in shapes:
        if line := _words(shape).strip("# \n").partition("\n")[0]:
            labels[str(shape.get("containerId") or shape.get("id"))] = line
    for shape in shapes:
        start, end = (
            labels.get(_bound_to(shape, *keys), "")
            for keys in (("fromNode", "startBinding"), ("toNode", "endBinding"))
        )
        label = labels.get(str(shape.get("id")), "")
        if start and end:
            yield f"{_short(start)} → {_short(end)}" + f": {label}" * bool(label)
        elif label and "fromNode" in shape:
            yield label


def _bound_to(arrow: Shape, node: str, binding: str) -> str:
    bound = arrow.get(binding)
    return str((bound.get("elementId") if isinstance(bound, dict) else arrow.get(node)) or "")


def _short(line: str) -> str:
    """Cut a line between words, since half of a secret could not be recognised."""
    if len(line) <= ARROW_END_CHARACTERS:
        return line
    return (line[:ARROW_END_CHARACTERS].rpartition(" ")[0] or line) + "…"
