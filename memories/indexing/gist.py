"""Shortening code and tool output for the model, whose time grows with every token.

Search by words still covers all of the text.
"""

from collections import Counter
from collections.abc import Iterator

from memories.indexing.code import is_code
from memories.models import Drawer, Kind, Origin
from memories.readers.chats.tool_traces import parse_trace
from memories.text.errors import error_lines
from memories.text.file_roles import FileRole
from memories.text.locators import ROLE
from memories.text.secrets import mask

OPENING_CHARACTERS = 200
MOST_REPEATS = 2


def gist_of(drawer: Drawer, text: str) -> str:
    """Return the part of the drawer's `text_to_embed` that somebody may seek by meaning."""
    if is_code(drawer):
        words = " ".join(_without_repeats(text.split()))
        is_generated = drawer.locator.get(ROLE) == FileRole.GENERATED
        return words[:OPENING_CHARACTERS] if is_generated else words
    if (drawer.kind, drawer.origin) == (Kind.TURN, Origin.TOOL) and _is_about_files(text):
        # Masked first, as a secret that is cut would not be recognised on its way out.
        text = mask(text)
        errors = [line for line in error_lines(text) if line not in text[:OPENING_CHARACTERS]]
        return "\n".join([text[:OPENING_CHARACTERS], *errors[-2:]])
    return text


def _without_repeats(words: list[str]) -> Iterator[str]:
    """Code repeats its names on every line, which tells the model little."""
    seen: Counter[str] = Counter()
    for word in words:
        seen[word] += 1
        if seen[word] <= MOST_REPEATS:
            yield word


def _is_about_files(trace: str) -> bool:
    """What other tools return, such as a web page or a subagent's report, is often prose."""
    return parse_trace(trace).tool in ("Bash", "Grep", "Glob", "Edit", "MultiEdit")
