"""Reading the text that is piped to a command."""

import sys

from memories import limits
from memories.errors import TooLarge
from memories.readers.decoding import decode


def read_text() -> str:
    """The server leaves this to the command's own process, as decoding takes 26 MB of models."""
    most_bytes = 4 * limits.DRAWER_CHARACTERS
    data = sys.stdin.buffer.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise TooLarge(
            f"A drawer holds {limits.DRAWER_CHARACTERS:,} characters at most. "
            "Save the text in a file, and mine that."
        )
    decoded = decode(data)
    if decoded.damage:
        print(f"In the text, {decoded.damage}.", file=sys.stderr)
    return decoded.text.removesuffix("\n")
