"""What the readers of formats that are plain text share."""

from collections.abc import Generator
from pathlib import Path

from memories.readers import decoding
from memories.readers.documents.items import Damage


def text_of(path: Path) -> Generator[Damage, None, str]:
    decoded = decoding.decode(path.read_bytes())
    if decoded.damage:
        yield Damage(decoded.damage)
    return decoded.text
