"""SVG: the words in a drawing."""

from collections.abc import Iterator
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from memories.readers.documents.items import Item, Passage
from memories.readers.documents.texts import text_of


def read(path: Path, name: str) -> Iterator[Item]:
    # An HTML parser expands no entities and fetches nothing.
    drawing = LexborHTMLParser((yield from text_of(path)))
    drawing.strip_tags(["script", "style"])
    labels = (
        " ".join(node.text(separator=" ").split()) for node in drawing.css("title, desc, text")
    )
    yield Passage("\n".join([f"Drawing: {name}", *filter(None, labels)]), {})
