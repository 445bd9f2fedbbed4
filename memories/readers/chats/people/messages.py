"""What the readers of people's chats share: their formats, and how a message is identified."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime

from django.utils import timezone

from memories.readers.chats.turns import Conversation, Turn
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
    the result, so a renamed file adds nothing. Words that are repeated at one time are counted.
    """
    stamp, said = "", Counter[str]()
    for turn in turns:
        if turn.key != stamp:
            stamp = turn.key
            said.clear()
        if turn.text.strip():
            words = digest(stamp, turn.speaker, turn.text.strip())
            said[words] += 1
            yield replace(turn, key=f"{format}:{words}:{said[words]}")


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
