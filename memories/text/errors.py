"""Finding the error in a command's output, and recognising the same error later."""

import re
from itertools import product
from typing import NamedTuple

from memories.text.terms import terms_of

LONGEST_LINE = 300
SAME_ERROR = 0.75
FEWEST_TERMS, LINES_OF_CAUSE = 3, 2
STOCK_TERMS = 8  # a message of no more terms is told from others by the names that it quotes

_ERROR = re.compile(
    r"\b(?:[A-Z]\w{0,60})?(?:Error|Exception)\b(?::|$)|\b(?:FAILED|FAIL|ERROR|FATAL|ERR!?)(?![\w-])"
    r"|\b(?i:error|fatal|panic(?:ked)?)(?:\[\w+\]| [A-Z]{0,4}\d+| in .{1,80}| at .{1,80})?:"
    r"|\b(?i:segmentation fault|command not found|permission denied|undefined reference)\b"
    r"|\bE[A-Z]{5,12}:|^! [A-Z]|^[✕✗×] |^\[!\] "
)
# Programs have many other ways to complain. These do not show that a command failed, but they
# are enough to look for the same line in the past.
_COMPLAINT = re.compile(
    r"^(?=.*[:：=\[{])"  # an ordinary sentence has none of these
    r"(?!.*\w\(f?[\"'`])"  # source code that would print the message
    r"(?=.*(?:\b(?:err(?:or)?|fail\w*|warn(?:ing)?|crit|emerg|can(?:no|')t|could(?: no|n')t|unable"
    r"|denied|refused|timed out|not found|no such|killed|invalid|unexpected)\b"
    r"|错误|失败|无法|异常))",
    re.IGNORECASE,
)
# Paths, numbers and hashes differ from one occurrence to the next.
_INCIDENTAL = re.compile(r"(?<!\S)\S{0,200}[/\\]\S*|\b(?:0x)?[a-f]*\d[0-9a-f]*\b")
_QUOTED_NAME = re.compile(r"(?<!\w)[\"'`‘“](?:[^\s\"'`]*[/\\])?([\w.-]+)[\"'`’”]")
_IN_ANY_ERROR = frozenset(terms_of("error failed fail fatal exception e"))


class Signature(NamedTuple):
    terms: frozenset[str]
    names: frozenset[str]  # what the message puts in quotation marks

    def is_worded_like(self, other: "Signature") -> bool:
        size = min(len(self.terms), len(other.terms))
        return len(self.terms & other.terms) >= max(SAME_ERROR * size, FEWEST_TERMS)

    def names_another(self, other: "Signature") -> bool:
        is_stock = len(self.terms & other.terms) <= STOCK_TERMS
        return is_stock and bool(self.names - other.names and other.names - self.names)


def error_lines(text: str) -> list[str]:
    """Return the lines that report an error, each once."""
    lines = (line[:LONGEST_LINE].strip() for line in text.splitlines())
    return list(dict.fromkeys(filter(_ERROR.search, lines)))


def signatures_of(text: str) -> list[Signature]:
    """Describe each error in a text, from its name onwards.

    An error that says too little by itself, such as "Error: cannot open", takes in the next lines.
    """
    lines, found = [line[:LONGEST_LINE].strip() for line in text.splitlines() if line.strip()], []
    for number, line in enumerate(lines):
        if match := _ERROR.search(line) or _COMPLAINT.match(line):
            signature = _sign(message := line[match.start() :])
            if len(signature.terms) < FEWEST_TERMS:
                cause = lines[number + 1 : number + 1 + LINES_OF_CAUSE]
                signature = _sign(" ".join([message, *cause]))
            found.append(signature)
    return [each for each in dict.fromkeys(found) if len(each.terms) >= FEWEST_TERMS]


def _sign(message: str) -> Signature:
    terms = frozenset(terms_of(_INCIDENTAL.sub(" ", message))) - _IN_ANY_ERROR
    names = (re.sub(r"\d+", "", name) for name in _QUOTED_NAME.findall(message))
    return Signature(terms, frozenset(names))


def is_same_error(one: list[Signature], other: list[Signature]) -> bool:
    """Return whether two texts, given by their signatures, share an error."""
    return any(a.is_worded_like(b) and not a.names_another(b) for a, b in product(one, other))
