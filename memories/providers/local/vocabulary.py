"""Turning text into a model's token ids.

The tokenizers library reads every model's vocabulary, but needs over 200 MB for the default one.
tiktoken gives the same ids with a fifth of that, so a vocabulary that it can run is saved for it.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tiktoken
from tokenizers import Tokenizer

from memories.providers.local import model_cache

# A line of JSON with the settings, and then each token's bytes in hexadecimal, in order of id.
RANKS = "ranks.txt"
_UNKNOWN = 1 << 30  # ids from here on are left out of a text

# tokenizer.json spells a printable byte as itself, and the others as the characters from 256 on.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTES = {256 + n: byte for n, byte in enumerate(b for b in range(256) if b not in _PRINTABLE)}


def load(folder: Path) -> Callable[[str], list[int]]:
    """Return a function that gives a text's ids, between the model's opening and closing ids."""
    if (ranks := folder / model_cache.TUNED / RANKS).exists():
        return _load_ranks(ranks)
    tokenizer = _load_tokenizer(folder)
    return lambda text: tokenizer.encode(text).ids


def save_ranks(folder: Path, target: Path) -> None:
    """Save the vocabulary in the target folder, if tiktoken would give the same ids with it."""
    described = json.loads((folder / model_cache.TOKENIZER).read_bytes())
    if not (pattern := _pattern_of_words(described)) or not _merges_by_rank(described["model"]):
        return
    ids = described["model"]["vocab"]
    header = {
        "pattern": pattern,
        "added": {token["content"]: token["id"] for token in described["added_tokens"]},
        "ends": _load_tokenizer(folder).encode("").ids,
    }
    tokens = (token.translate(_BYTES).encode("latin-1").hex() for token in sorted(ids, key=ids.get))
    (target / RANKS).write_text("\n".join([json.dumps(header), *tokens]))


def _pattern_of_words(described: dict[str, Any]) -> str:
    """Return the pattern that cuts a text into words, if nothing else is done to the text."""
    if any(token["lstrip"] or token["rstrip"] for token in described["added_tokens"]):
        return ""
    match described["normalizer"], (described["pre_tokenizer"] or {}).get("pretokenizers"):
        case None, [
            {"pattern": {"Regex": str(pattern)}, "behavior": "Isolated", "invert": False},
            {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False},
        ]:
            return pattern
    return ""


def _merges_by_rank(model: dict[str, Any]) -> bool:
    """tiktoken has no list of merges. It always makes the token with the lowest id first."""
    if not model.get("ignore_merges"):
        return False
    ids = model["vocab"]
    made = [ids["".join(pair).replace(" ", "")] for pair in model["merges"]]
    return made == sorted(made) and max(ids.values()) == len(ids) - 1


def _load_ranks(path: Path) -> Callable[[str], list[int]]:
    with path.open() as file:
        header = json.loads(file.readline())
        ranks = {bytes.fromhex(line): rank for rank, line in enumerate(file)}
    # The vocabulary lacks some bytes, such as a form feed. tiktoken needs an id for each.
    for byte in range(256):
        ranks.setdefault(bytes([byte]), _UNKNOWN + byte)
    encoding = tiktoken.Encoding(
        path.name, pat_str=header["pattern"], mergeable_ranks=ranks, special_tokens=header["added"]
    )
    ranks.clear()  # tiktoken encodes with a copy, and would keep these 20 MB as well
    opening, closing = header["ends"]

    def tokenize(text: str) -> list[int]:
        ids = encoding.encode(text, allowed_special="all")
        return [opening, *(id for id in ids if id < _UNKNOWN), closing]

    return tokenize


def _load_tokenizer(folder: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(folder / model_cache.TOKENIZER))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
