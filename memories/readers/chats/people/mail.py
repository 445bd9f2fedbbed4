"""E-mail: one message (.eml, .emlx, a file of a Maildir) or an mbox. A thread is a conversation."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email import message_from_bytes
from email.errors import MessageError
from email.message import Message
from email.utils import parseaddr, parsedate_to_datetime
from functools import partial
from itertools import chain, takewhile

from django.utils import timezone

from memories import limits
from memories.errors import Unreadable
from memories.models import Origin
from memories.readers.chats.people import messages
from memories.readers.chats.people.mail_parts import (
    Guard,
    attached_mails,
    body_of,
    file_names,
    header,
)
from memories.readers.chats.people.mail_quotes import split_off_quotes
from memories.readers.chats.people.messages import EMAIL
from memories.readers.chats.turns import QUOTED, Conversation, Log, Turn
from memories.text.storable import digest

# In an mbox this line comes before each message. Thunderbird may leave out the sender and the date.
# Git writes one fixed date into every patch.
_SEPARATOR = re.compile(
    rb"From (?:\S+ +(?!Mon Sep 17 00:00:00 2001)\w{3},? .{0,30}\d\d:\d\d|(?:- ?)?\r?$)"
)
_ESCAPED_FROM = re.compile(rb"^>(?=>*From )")
_FIELD = re.compile(r"([!-9;-~]+):|[ \t]")
_ID = re.compile(r"<([^<>\s]+)>")
_REPLY_PREFIX = re.compile(
    r"^(?:(?:re|fwd?|aw|sv|回复|答复|回覆|转发|轉寄) ?[:：]\s*)+", re.IGNORECASE
)
# Google Takeout's labels are in the account's language.
_SENT = {"Sent", "已发送", "已发邮件", "寄件備份"}
_UNWANTED = set("Spam Trash Draft Drafts 垃圾邮件 已删除邮件 草稿 垃圾郵件 垃圾桶".split())


def recognises(opening: str) -> bool:
    first, _, rest = opening.lstrip().partition("\n")
    is_boxed = _SEPARATOR.match(first.encode(errors="replace")) or first.strip().isdecimal()
    head = (rest if is_boxed else opening.lstrip()).partition("\n\n")[0].split("\n")
    fields = [_FIELD.match(line) for line in head[:-1] or head]  # the last may be cut short
    if not all(fields) or "Mon Sep 17 00:00:00 2001" in first:
        return False
    names = {line.partition(":")[0].lower() for line in head}
    has_sender = any(line.lower().startswith("from:") for line in head) and "@" in "".join(head)
    has_more = names & {"message-id", "mime-version"} or {"date", "subject"} <= names
    return bool((has_sender and has_more) or names & {"received", "x-gm-thrid"})


def read(log: Log) -> Iterator[Conversation]:
    said: set[str] = set()
    for number, data in enumerate(_split(log), 1):
        name = f"message {number}"
        guard = partial(_skipping_if_unreadable, log, f"a part of {name}")
        with _skipping_if_unreadable(log, name):
            mail = message_from_bytes(data)
            if _labels(mail) & _UNWANTED:
                continue
            for attached in attached_mails(mail):
                with _skipping_if_unreadable(log, f"a mail attached to {name}"):
                    yield _conversation(attached, said, guard, is_attached=True)
            yield _conversation(mail, said, guard)


@contextmanager
def _skipping_if_unreadable(log: Log, what: str) -> Iterator[None]:
    try:
        yield
    except (Unreadable, MessageError, ValueError, LookupError, TypeError, RecursionError) as error:
        cause = error if isinstance(error, Unreadable) else "It is damaged."
        log.warn(f"{what} was skipped. {cause}")


def _split(log: Log) -> Iterator[bytes]:
    """Yield each message of the file. `mailbox` is not used, since it cannot read within a ZIP."""
    with log.file.open() as stream:
        if stream.peek(2)[:2] in (b"\xff\xfe", b"\xfe\xff"):
            text = io.TextIOWrapper(stream, "utf-16", "replace")
            lines = map(str.encode, iter(partial(text.readline, limits.MEGABYTE), ""))
        else:
            lines = map(bytes, iter(partial(stream.readline, limits.MEGABYTE), b""))
        first = next(
            filter(bytes.strip, (line.removeprefix(b"\xef\xbb\xbf") for line in lines)), b""
        )
        is_mbox = bool(_SEPARATOR.match(first))
        # Apple Mail writes the message's length before it, and its own notes after it.
        length = int(first[:15]) if first[:15].strip().isdigit() else None
        data, is_over = bytearray(b"" if is_mbox or length else first), False
        for line in chain(lines, [b""]):
            if line and not (is_mbox and _SEPARATOR.match(line)):
                is_over = len(data) > limits.CHAT_LINE_BYTES
                data += b"" if is_over else _ESCAPED_FROM.sub(b"", line) if is_mbox else line
                continue
            if is_over:
                size = limits.CHAT_LINE_BYTES // limits.MEGABYTE
                log.warn(f"a message is over {size} MB, and only its first {size} MB were read")
            yield bytes(data[:length])
            data.clear()


def _conversation(
    mail: Message, said: set[str], guard: Guard, *, is_attached: bool = False
) -> Conversation:
    """`said` holds the digests of the file's earlier messages, and this one's is added."""
    subject = header(mail, "Subject")
    earlier = _ID.findall(header(mail, "References"))
    earlier += [id for id in _ID.findall(header(mail, "In-Reply-To"))[:1] if id not in earlier]
    is_reply = bool(earlier or _REPLY_PREFIX.match(subject))
    words, quotes = split_off_quotes(body_of(mail, guard), is_reply=is_reply)
    name, address = _sender(mail)
    time = _time(mail)
    with timezone.override(UTC):  # the id must not change with the owner's zone
        written = str(_time(mail))
    id = header(mail, "Message-ID").strip("<>") or digest(address, written, subject, words)

    # A quotation has the key of the message that it quotes, so only one of the two is stored.
    turns = [
        Turn(
            origin=Origin.DOCUMENT,
            speaker=quote.author,
            text=quote.text,
            time=quote.time or time,
            key=f"{EMAIL}:{earlier[-depth] if depth <= len(earlier) else _digest(quote.text)}",
            locator={QUOTED: True},
        )
        for depth, quote in enumerate(quotes, 1)
        if _digest(quote.text) not in said
    ]
    said.add(_digest(words))
    files = "\n".join(f"[File] {name}" for name in file_names(mail))
    own = Turn(
        origin=Origin.DOCUMENT if is_attached else _origin(mail),
        speaker=name or address,
        text="\n\n".join(filter(None, [subject, words, files])),
        time=time,
        key=f"{EMAIL}:{id}",
        other_names=(address,),
        locator={QUOTED: True} if is_attached else {},
        replaces_quotation=not is_attached,
    )
    title = _REPLY_PREFIX.sub("", subject)
    return messages.conversation(EMAIL, earlier[0] if earlier else id, title, [*turns[::-1], own])


def _digest(words: str) -> str:
    return digest("".join(words.split()))


def _sender(mail: Message) -> tuple[str, str]:
    """Return the name and the address. `parseaddr` would reject a name with a comma."""
    written = header(mail, "From")
    name, bracket, address = written.rpartition("<")
    return (name.strip(' "'), address.strip("> ")) if bracket else parseaddr(written)


def _time(mail: Message) -> datetime | None:
    for written in (header(mail, "Date"), header(mail, "Received").rpartition(";")[2]):
        with suppress(ValueError, OverflowError):
            # -0000 is UTC, though the library leaves it without a zone.
            return messages.in_owners_zone(parsedate_to_datetime(written.replace("-0000", "+0000")))
    return messages.local_time(header(mail, "Date"))


def _origin(mail: Message) -> Origin:
    if header(mail, "Auto-Submitted").lower().startswith("auto"):
        return Origin.TOOL
    return Origin.USER if _labels(mail) & _SENT else Origin.OTHER_PERSON


def _labels(mail: Message) -> set[str]:
    """Return Gmail's labels. A header below a `Received` may have been written by the sender."""
    on_top = takewhile(lambda name: name != "received", map(str.lower, mail.keys()))
    labels = header(mail, "X-Gmail-Labels") if "x-gmail-labels" in on_top else ""
    return {label.strip() for label in labels.split(",")}
