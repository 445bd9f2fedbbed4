"""Getting the words out of an e-mail's encoded headers and parts."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message

from selectolax.lexbor import LexborHTMLParser, LexborNode

from memories.errors import Unreadable
from memories.readers.decoding import decode

LONGEST_HEADER = 20_000
Guard = Callable[[], AbstractContextManager[None]]  # reports and skips a part that is unreadable

# Mail programs give these names to text in a larger character set.
_SUPERSETS = {
    **dict.fromkeys(["gb2312", "gbk", "x-gbk"], "gb18030"),
    **{"big5": "cp950", "ks_c_5601-1987": "cp949", "shift_jis": "cp932", "iso-8859-1": "cp1252"},
}
_ENCODED_WORDS = re.compile(r"=\?[^?\s]+\?[bq]\?[^?]*\?=(?:\s*=\?[^?\s]+\?[bq]\?[^?]*\?=)*", re.I)
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_HIDDEN = "head, script, style, [hidden], [style*='display:none'], [style*='display: none']"
_BLOCKS = set("p div tr li h1 h2 h3 h4 h5 h6 hr pre table blockquote".split())


def header(mail: Message, name: str) -> str:
    """Return a header's text, or an empty string."""
    raw = next((value for key, value in mail.raw_items() if key.lower() == name.lower()), "")
    data = raw[:LONGEST_HEADER].encode(errors="surrogateescape")
    return _decode_words(_text_of(data, mail.get_content_charset()))


def _decode_words(text: str) -> str:
    def decoded(words: re.Match[str]) -> str:
        with suppress(HeaderParseError, UnicodeError):
            parts = decode_header(words[0])
            return "".join(_text_of(data, charset) for data, charset in parts if charset)
        return words[0]

    return " ".join(_ENCODED_WORDS.sub(decoded, text).split())


def _text_of(data: bytes, charset: str | None) -> str:
    """Decode as the mail says. If it says nothing, or is wrong, the encoding is detected."""
    with suppress(LookupError, ValueError):
        return data.decode(_SUPERSETS.get(charset or "", charset or "utf-8"))
    return decode(data).text


def body_of(part: Message, guard: Guard) -> str:
    """Return the text of a mail. Of alternatives, plain text is preferred to HTML."""
    kind = part.get_content_type()
    if kind in _ENCRYPTED:
        raise Unreadable("It is encrypted.")
    if part.get_content_maintype() == "multipart" and part.is_multipart():
        inline = [each for each in _parts(part) if not _is_attached(each)]
        if kind != "multipart/alternative":
            return "\n\n".join(filter(None, _bodies_of(inline, guard)))
        inline.sort(key=lambda each: each.get_content_type() != "text/plain")
        return next(filter(str.strip, _bodies_of(inline, guard)), "")
    if part.get_content_maintype() == "multipart":
        raise Unreadable("Its parts cannot be told apart.")
    data = part.get_payload(decode=True)
    if kind not in ("text/plain", "text/html") or not isinstance(data, bytes):
        return ""
    text = _text_of(data, part.get_content_charset()).replace("\r\n", "\n")
    if kind == "text/html":
        return _html_text(text)
    if str(part.get_param("format")).lower() == "flowed":
        return _unwrap(text, drops_space=str(part.get_param("delsp")).lower() == "yes")
    return text


def _bodies_of(parts: list[Message], guard: Guard) -> Iterator[str]:
    for part in parts:
        with guard():
            yield body_of(part, guard)


def _unwrap(text: str, *, drops_space: bool) -> str:
    """Join the lines that were broken only for sending, which end in a space (RFC 3676)."""
    pieces, open_at = [], None
    for line in text.split("\n"):
        words = line.lstrip(">")
        depth = len(line) - len(words)
        is_open = words.endswith(" ") and words.strip() not in ("--", "")
        start = "" if depth == open_at else "\n" + "> " * depth
        pieces += [start, words.removeprefix(" ").removesuffix(" " * (is_open and drops_space))]
        open_at = depth if is_open else None
    return "".join(pieces)[1:]


def _html_text(html: str) -> str:
    """Return the text as a plain mail would have it, with `>` before each quoted line."""
    page = LexborHTMLParser(html)
    hidden = {node.mem_id for node in page.css(_HIDDEN)}
    lines: list[tuple[int, list[str]]] = [(0, [])]
    # A string stands for the end of an element. Recursion would fail on deeply nested mail.
    waiting: list[tuple[LexborNode | str, int]] = [(page.body, 0)] if page.body else []
    while waiting:
        node, depth = waiting.pop()
        tag = node if isinstance(node, str) else node.tag
        if tag == "br" or (tag in _BLOCKS and "".join(lines[-1][1]).strip()):
            lines.append((depth, []))
        if isinstance(node, str):
            lines[-1][1].append(" " * (tag in ("td", "th")))
        elif node.is_text_node:
            if (words := node.text_content or "").strip():
                lines[-1] = (depth, lines[-1][1])
            lines[-1][1].append(words)
        elif node.mem_id not in hidden:
            inner = min(depth + (tag == "blockquote"), 50)
            children = [(each, inner) for each in node.iter(include_text=True)]
            waiting += [(tag or "", depth), *reversed(children)]
    return "\n".join("> " * depth + " ".join("".join(words).split()) for depth, words in lines)


def file_names(part: Message) -> Iterator[str]:
    """Yield the names of the attachments. A picture within the text, such as a logo, is not one."""
    for each in part.walk():
        is_within = each.get("Content-ID") and each.get_content_disposition() != "attachment"
        if _is_attached(each) and not is_within:
            yield _decode_words(_file_name(each))


def _file_name(part: Message) -> str:
    try:
        return part.get_filename("")
    except (ValueError, TypeError):  # the library fails on a name that is wrongly encoded
        return "?"


def _is_attached(part: Message) -> bool:
    is_text = (part.get_content_maintype(), part.get_content_disposition()) == ("text", "inline")
    return bool(_file_name(part)) and not is_text


def attached_mails(mail: Message) -> Iterator[Message]:
    for part in mail.walk():
        if part.get_content_type() == "message/rfc822":
            yield from _parts(part)


def _parts(part: Message) -> list[Message]:
    return [each for each in part.get_payload() if isinstance(each, Message)]
