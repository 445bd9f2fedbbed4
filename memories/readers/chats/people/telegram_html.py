"""Telegram Desktop's export as HTML, which is its default: pages of 1,000 messages each."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from memories import limits
from memories.errors import Unreadable
from memories.models import Origin
from memories.readers.chats.people import messages
from memories.readers.chats.people.messages import TELEGRAM
from memories.readers.chats.people.telegram import message_keys
from memories.readers.chats.turns import Conversation, Log, Turn
from memories.readers.decoding import decode

_SIGNS = ('class="page_wrap"', 'class="history"', 'class="message ')
_TIME = re.compile(r"(\d\d)\.(\d\d)\.(\d{4}) (\d\d:\d\d:\d\d)(?: UTC([+-]\d\d:\d\d))?")


def recognises(opening: str) -> bool:
    return opening.lstrip().startswith("<") and all(sign in opening for sign in _SIGNS)


def read(log: Log) -> Iterator[Conversation]:
    with log.file.open() as stream:
        data = stream.read(limits.TEXT_FILE_BYTES)
    if len(data) == limits.TEXT_FILE_BYTES:
        size = limits.TEXT_FILE_BYTES // limits.MEGABYTE
        raise Unreadable(f"This page is over {size} MB. Export the chat as JSON.")
    page = LexborHTMLParser(decode(data, log.file.encoding).text)
    name = _words(page.css_first(".page_header .text"))
    yield messages.conversation(TELEGRAM, name, name, _turns(page))


def _turns(page: LexborHTMLParser) -> Iterator[Turn]:
    sender = author = ""  # a run of messages names them only once
    for message in page.css(".message.default"):
        sender = _name(message.css_first(".body:not(.forwarded) > .from_name")) or sender
        if forwarded := message.css_first(".forwarded.body"):
            author = _name(forwarded.css_first(".from_name")) or author
        clock, offset = _clock_and_offset(message.css_first(".date[title]"))
        id, time = (message.id or "").removeprefix("message"), messages.local_time(clock + offset)
        key, other_key = message_keys(id, time, "" if offset else clock)
        yield Turn(
            origin=Origin.OTHER_PERSON,
            speaker=author if forwarded else sender,
            text=_words(message.css_first(".body > .text")),
            time=time,
            key=key,
            other_key=other_key,
        )


def _name(node: LexborNode | None) -> str:
    return node.text(deep=False).strip() if node else ""


def _clock_and_offset(node: LexborNode | None) -> tuple[str, str]:
    if not (node and (written := _TIME.match(node.attributes["title"] or ""))):
        return "", ""
    day, month, year, clock, offset = written.groups("")
    return f"{year}-{month}-{day}T{clock}", offset


def _words(node: LexborNode | None) -> str:
    if not node:
        return ""
    for line_break in node.css("br"):
        line_break.replace_with("\n")
    for link in node.css("a[href^=http]"):
        if link.text() not in (address := link.attributes["href"] or ""):
            link.insert_after(f" ({address})")
    return node.text().strip()
