"""Text that flows under headings, as in Word and HTML: paragraphs are counted, and tables too."""

import re
from collections.abc import Iterable, Iterator, Sequence

from memories.readers.documents import tables
from memories.readers.documents.items import Headings, Locator, Passage, Piece, gather

_EXPONENT = re.compile(r"[-+−]?\d")


def raised(text: str) -> str:
    """Ten to the fourth is not 104."""
    return f"^{text}" if _EXPONENT.match(text) else text


def struck(text: str) -> str:
    """What was crossed out must not read as if it held."""
    return text.replace(words, f"~~{words}~~", 1) if (words := text.strip()) else text


class Flow:
    def __init__(self) -> None:
        self._headings = Headings()
        self._pieces: list[Piece] = []
        self._paragraphs = self._tables = 0
        self._bare_headings = 0  # at the end of the pieces, with nothing under them yet

    def heading(self, level: int, text: str) -> None:
        if text.strip():
            self._headings.enter(level, text)
            waiting = self._bare_headings
            self.paragraph(text)
            self._bare_headings = waiting + 1

    def paragraph(self, text: str) -> None:
        if text.strip():
            self._paragraphs += 1
            self._add(text, {"paragraph": self._paragraphs})

    def table(self, rows: Iterable[Sequence[str]], *, has_header: bool | None = None) -> None:
        self._tables += 1
        for line in tables.lines(enumerate(rows, 1), has_header=has_header):
            self._add(line.text, {"table": self._tables, "row": line.row})

    def aside(self, name: str) -> None:
        """What follows stands outside the text, such as its footnotes."""
        self._headings, self._bare_headings = Headings(), 0
        self._headings.enter(0, name)

    def passages(self) -> Iterator[Passage]:
        return gather(self._pieces, _locate)

    def _add(self, text: str, place: Locator) -> None:
        setting = self._headings.setting | ({"table": place["table"]} if "table" in place else {})
        # A heading is no passage alone, and opens the one that follows it.
        for index in range(-self._bare_headings, 0):
            self._pieces[index] = self._pieces[index]._replace(setting=setting)
        self._bare_headings = 0
        self._pieces.append(Piece(text, setting, place | {"near": max(self._paragraphs, 1)}))


def _locate(places: list[Locator]) -> Locator:
    rows = [place["row"] for place in places if "row" in place]
    return {"paragraph": places[0]["near"], **({"rows": [rows[0], rows[-1]]} if rows else {})}
