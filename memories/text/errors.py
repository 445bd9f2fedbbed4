"""Finding the error in a command's output, and recognising the same error later."""

import re

from memories.text.terms import terms_of

LONGEST_LINE = 300
SAME_ERROR = 0.75
FEWEST_TERMS, LINES_OF_CAUSE = 3, 2

_ERROR = re.compile(
    r"\b(?:[A-Z]\w{0,60})?(?:Error|Exception)\b(?::|$)|\b(?:FAILED|FAIL|ERROR|FATAL|ERR!?)(?![\w-])"
    r"|\b(?i:error|fatal|panic(?:ked)?)(?:\[\w+\]| [A-Z]{0,4}\d+| in .{1,80}| at .{1,80})?:"
    r"|\b(?i:segmentation fault|command not found|permission denied|undefined reference)\b"
    r"|\bE[A-Z]{5,12}:|^! [A-Z]|^[✕✗×] |^\[!\] "
)
# Programs have many other ways to complain. These do not show that a command failed, but they
# are enough to look for the same line in the past. The sign keeps ordinary sentences out.
_COMPLAINT = re.compile(
    r"^(?=.*[:=\[{])(?=.*\b(?:err(?:or)?|fail\w*|warn(?:ing)?|crit|emerg|can(?:no|')t|unable"
    r"|could(?: no|n')t|denied|refused|timed out|not found|no such|killed|invalid|unexpected)\b)",
    re.IGNORECASE,
)
# Paths, numbers and hashes differ from one occurrence to the next.
_INCIDENTAL = re.compile(r"(?<!\S)\S{0,200}[/\\]\S*|\b(?:0x)?[0-9a-f]*\d[0-9a-f]*\b")
_IN_ANY_ERROR = frozenset(terms_of("error failed fail fatal exception e"))


def error_lines(text: str) -> list[str]:
    """Return the lines that report an error, each once."""
    lines = (line[:LONGEST_LINE].strip() for line in text.splitlines())
    return list(dict.fromkeys(filter(_ERROR.search, lines)))


def signatures_of(text: str) -> list[frozenset[str]]:
    """Return the telling terms of each error, from its name onwards.

    An error that says too little by itself, such as "Error: cannot open", takes in the next lines.
    """
    lines, found = [line[:LONGEST_LINE].strip() for line in text.splitlines() if line.strip()], []
    for number, line in enumerate(lines):
        if match := _ERROR.search(line) or _COMPLAINT.match(line):
            terms = _telling_terms(line[match.start() :])
            if len(terms) < FEWEST_TERMS:
                terms |= _telling_terms(" ".join(lines[number + 1 : number + 1 + LINES_OF_CAUSE]))
            found.append(terms)
    return [terms for terms in dict.fromkeys(found) if len(terms) >= FEWEST_TERMS]


def _telling_terms(message: str) -> frozenset[str]:
    return frozenset(terms_of(_INCIDENTAL.sub(" ", message))) - _IN_ANY_ERROR


def is_same_error(one: list[frozenset[str]], other: list[frozenset[str]]) -> bool:
    """Return whether two texts, given by their signatures, share an error."""
    pairs = ((len(a & b), min(len(a), len(b))) for a in one for b in other)
    return any(shared >= max(SAME_ERROR * size, FEWEST_TERMS) for shared, size in pairs)
