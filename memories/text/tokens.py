"""Estimating a text's tokens without knowing which model will read it.

The estimate errs high, so that a budget holds for the tokenizers in common use. It is a sum over
small pieces, so joined lines never count as more than the sum of their counts.
"""

import math
import re
from functools import lru_cache

# These are the first level of GB 2312. Tokenizers often spell out rarer characters byte by byte.
_COMMON_HAN = "".join(
    bytes([row, cell]).decode("gb2312", "ignore")
    for row in range(0xB0, 0xD8)
    for cell in range(0xA1, 0xFF)
)

# Each kind of piece has a fixed cost in tokens, and a cost for each of its bytes.
_COSTS = {
    # This matches hashes and ids. An unbounded lookahead would be quadratic in a long word.
    r"(?=[A-Za-z+/]{0,63}\d)(?=\d{0,63}[A-Za-z+/])[A-Za-z0-9+/]{8,64}": (0.5, 0.8),
    r"[A-Z]?[a-z]{1,6}(?![a-z])": (1.1, 0),
    r"[A-Z]?[a-z]{1,64}": (0, 0.28),
    r"[A-Z]{1,64}(?![a-z])": (0.5, 0.45),
    r" ?\d{1,3}": (1, 0.25),
    r" (?=[!-~])": (0, 0),  # joins the next token
    r" {1,8}": (1, 0),
    rf"[{_COMMON_HAN}\u3000-\u30ff\uac00-\ud7a3\uff01-\uff1f]{{1,64}}": (0, 0.5),
    r"[\x00-\x7f]": (1, 0),
    r"[\x80-\u07ff]{1,64}": (0.5, 0.45),
    r".": (0, 1),
}
_PIECES = re.compile("|".join(f"({pattern})" for pattern in _COSTS), re.DOTALL)
_PRICES = list(_COSTS.values())
# No piece reaches across the start of a run of spaces, so each of these can be priced by itself.
_SPACED_WORDS = re.compile(r" ++[^ ]*+|[^ ]++")


def count_tokens(text: str) -> int:
    words = _SPACED_WORDS.findall(text)
    total = sum(_cost_of_short(word) if len(word) < 30 else _cost_of(word) for word in words)
    return math.ceil(round(total, 6))


def _cost_of(text: str) -> float:
    total = 0.0
    for piece in _PIECES.finditer(text):
        fixed, per_byte = _PRICES[(piece.lastindex or 0) - 1]
        total += fixed + per_byte * len(piece[0].encode(errors="replace"))
    return total


_cost_of_short = lru_cache(maxsize=10_000)(_cost_of)


def clipped(text: str, tokens: int) -> str:
    """Return the text if it fits in `tokens`, or else as much of its start as fits with "…"."""
    if count_tokens(text[: 20 * tokens + 20]) <= tokens and count_tokens(text) <= tokens:
        return text
    low, high = 0, min(len(text), 20 * tokens)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (
            (middle, high) if count_tokens(f"{text[:middle]}…") <= tokens else (low, middle - 1)
        )
    return f"{text[:low]}…" if low else ""
