"""What the readers of people's chats share: their formats, and how a message is identified."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime

from django.utils import timezone

from memories.readers.chats.turns import Conversation, Turn
from memories.text.dates import first_date_in
from memories.text.storable import digest

# In these formats the user speaks to other people. What they say is no instruction to an agent,
# and such a conversation is not a session.
SLACK, WHATSAPP, TELEGRAM, WECHAT, EMAIL = "slack", "whatsapp", "telegram", "wechat", "email"
AMONG_PEOPLE = (SLACK, WHATSAPP, TELEGRAM, WECHAT, EMAIL)

# A program's log can look like a chat in which these speak.
LOG_LEVEL = re.compile(r"\b(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|CRITICAL)\b")
_COPY_NUMBER = re.compile(r" ?\(\d{1,3}\)$")


def conversation(format: str, id: str, title: str, turns: Iterable[Turn]) -> Conversation:
    return Conversation(
        key=f"{format}:{digest(id)}",
        format=format,
        title=title,
        wing=f"{format}-export",
        turns=turns,
    )


def without_copy_number(name: str) -> str:
    """Turn "Family (2)", the name of a second export, back into "Family"."""
    return _COPY_NUMBER.sub("", name)


def keyed_by_words(format: str, turns: Iterable[Turn]) -> Iterator[Turn]:
    """Give keys to messages that have no ids, and drop the empty ones.

    Each turn arrives with its time, as the file wrote it, for a key. The chat's name is no part of
    the result, since a file may be renamed. Words that are repeated at one time are counted.
    """
    stamp, said = "", Counter[tuple[str, str]]()
    for turn in turns:
        if turn.key != stamp:
            stamp = turn.key
            said.clear()
        if turn.text.strip():
            words = turn.speaker, turn.text.strip()
            said[words] += 1
            key, other_key = (
                f"{format}:{digest(each, *words)}:{said[words]}" for each in (stamp, turn.other_key)
            )
            yield replace(turn, key=key, other_key=other_key if turn.other_key else "")


def stamps(time: datetime | None, clock: str = "") -> tuple[str, str]:
    """Return a message's time as written for its key, and as written for its other key.

    Some exports give the moment, and others only the `clock`. A key has what its file gives, so
    that it outlasts a change of the owner's zone. The other key matches the other kind of export.
    """
    if not time:
        return str(time), ""
    with timezone.override(UTC):
        written = first_date_in(clock)
    if written:
        return str(written.replace(tzinfo=None)), str(time)
    return str(time), str(timezone.make_naive(time))


def in_owners_zone(time: datetime) -> datetime | None:
    """Place a time that has no offset in the owner's zone. Return None if it is implausible."""
    if not 1970 < time.year < 9999:
        return None
    return (time if time.tzinfo else timezone.make_aware(time)).astimezone(UTC)


def local_time(text: str) -> datetime | None:
    try:
        return in_owners_zone(datetime.fromisoformat(text))
    except ValueError:
        return None
