"""Finding the sentences that a writer typed, without the code, logs and quotations around them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memories.chunking.spans import size, split_evenly

LONGEST_SENTENCE_BYTES = 360
SHORTEST_CLAUSE_BYTES = 30

_NOT_PROSE = re.compile(
    r"```.*?(?:```|\Z)"
    r"|\A---\n.*?\n---$"  # a Markdown file's front matter
    r"|^(?: *[>#|$+@]|(?:\t| {2,})(?![ \t]*(?:[-*•]|\d+[.)]) ))[^\n]*"
    # A message copied from a chat, mailbox or log, from its header to the next blank line.
    r"|^(?:[^\W\d][\w .]{0,40} \[?\d\d?:\d\d[^\n]{0,12}|(?:From|发件人)[:：][^\n]+"
    r"|\[[^\]a-z\n]{1,40}\][^\n]*)(?:\n[^\n]+)+"
    # A pasted letter, from its greeting to its sign-off.
    r"|^(?:(?:Dear|Hello|Hi)(?: [A-Z]\w*\.?){1,3}[,:!]|(?:尊敬|亲爱)的\w{1,20}[:：，])\s*$"
    r".{1,4000}?"
    r"^(?:(?:(?:Kind|Best|Warm) r|R)egards|(?:Yours s|S)incerely|Best wishes|此致|祝好)\W{0,2}$"
    r'|"[^"]{40,2000}"|“[^“”]{20,2000}”|「[^「」]{20,2000}」'  # a long quotation is somebody else's
    r"|(?<!\S)['‘][A-Z](?:[^'‘’]|['’](?=[a-z])){40,2000}?['’](?![a-z])",
    re.DOTALL | re.MULTILINE,
)
_SENTENCE = re.compile(
    r"(?:(?:[-*•]|\d+[.)]) +|\d+、)?"  # a list's bullet is not part of the sentence
    r"(\S.*?(?:(?<!\b[A-Za-z])(?<!\b[DM]r)(?<!\bMrs)(?<!\bvs)[.!?]+(?=\s)|[。！？；]+|$))",
    re.MULTILINE,
)
_CLAUSE_END = re.compile(r"[,;] +|[，；]| (?=(?:and|but|so|because) )")
_PAUSE = re.compile(r"[,;] +|[，；]| [-–—] |(?<=[一-鿿]) (?=[一-鿿])")


class Span(NamedTuple):
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]


def split_sentences(text: str) -> Iterator[Span]:
    """Yield each sentence of prose. One that runs on without punctuation comes in pieces."""
    prose = _NOT_PROSE.sub(lambda match: "\n" * len(match[0]), text)
    for match in _SENTENCE.finditer(prose):
        start = match.start(1)
        for piece in split_evenly(match[1], LONGEST_SENTENCE_BYTES):
            if 2 * sum(map(str.isalpha, piece)) >= len(piece.strip()) > 0:
                yield Span(start, start + len(piece.rstrip()))
            start += len(piece)


def outer_clauses(sentence: str) -> list[str]:
    """Return what comes before a sentence's first pause and after its last, if it has a pause."""
    clauses = _PAUSE.split(sentence)
    return [clauses[0], clauses[-1]] if len(clauses) > 1 else []


def split_clauses(text: str, sentence: Span) -> Iterator[Span]:
    """Yield the clauses of a sentence. A short clause is joined to the next."""
    start = sentence.start
    for match in _CLAUSE_END.finditer(text, *sentence):
        sides = text[start : match.start()], text[match.end() : sentence.end]
        if min(map(size, sides)) >= SHORTEST_CLAUSE_BYTES:
            yield Span(start, match.start())
            start = match.end()
    yield Span(start, sentence.end)
