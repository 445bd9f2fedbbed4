"""Keeping what a model receives from a tool within a number of tokens."""

import json
from collections.abc import Callable
from typing import Any

from memories.text.tokens import count_tokens
from palace.context.budget import CLOSING
from palace.mcp.tools import Answer

# For a tool that takes no budget. Claude Code warns of a result of more than 10,000 tokens.
MOST_TOKENS = 8000
SHORTENED = "This was too long, so each … marks a cut. Ask for less, or read a memory by its id."
_SHORTEST_TEXT = 100  # characters, which leaves ids, names and cursors whole


def fit_page(answer: Callable[[int | None], Answer], budget: int | None) -> Answer:
    """Ask for a smaller page if the lines that follow a full one would exceed the budget."""
    first = answer(budget)
    _, closing, after = first.text.rpartition(CLOSING)
    if not (budget and closing) or count_tokens(first.text) <= budget:
        return first
    second = answer(max(budget - count_tokens(after), 1))
    return second if CLOSING in second.text else first  # a tiny budget still gets its memory


def fit_json(data: dict[str, Any]) -> str:
    """Return data as JSON within MOST_TOKENS. Long texts are cut first, and then long lists."""
    text, size = json.dumps(data, ensure_ascii=False), 4 * MOST_TOKENS
    while size and (len(text) > 20 * MOST_TOKENS or count_tokens(text) > MOST_TOKENS):
        size = size * 2 // 3
        text = json.dumps({"shortened": SHORTENED, **_cut(data, size)}, ensure_ascii=False)
    return text


def _cut(value: Any, size: int) -> Any:
    match value:
        case dict():
            return {name: _cut(each, size) for name, each in value.items()}
        case list():
            rest = [f"… and {len(value) - size} more"] if len(value) > size else []
            return [*(_cut(each, size) for each in value[:size]), *rest]
        case str() if len(value) > (most := max(size, _SHORTEST_TEXT)):
            return f"{value[:most]}…"
    return value
