"""What the readers of formats that are plain text share."""

import re
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

from memories.readers import decoding
from memories.readers.documents.items import Damage

_DECLARED = re.compile(rb"""<(?:meta[^<>]+charset|\?xml[^<>]+encoding)=["']?([\w-]+)""", re.I)
# Editors write these whatever the text is in, and for Chinese they name too small a set.
_UNRELIABLE = re.compile(r"utf|gb|(?:us-)?ascii|latin-?1$|iso-8859-1$|windows-1252", re.I)


def decode_markup(data: bytes) -> decoding.Decoded:
    """In the encoding that HTML or SVG declares, unless it has since been saved as UTF-8."""
    declared = _DECLARED.search(data[:4096])
    if declared and not _UNRELIABLE.match(name := declared[1].decode()):
        try:
            data.decode()
        except UnicodeDecodeError:
            with suppress(LookupError, UnicodeError):
                data = data.decode(name).encode()
    return decoding.decode(data)


def text_of(path: Path, *, is_markup: bool = False) -> Generator[Damage, None, str]:
    decoded = (decode_markup if is_markup else decoding.decode)(path.read_bytes())
    if decoded.damage:
        yield Damage(decoded.damage)
    return decoded.text
