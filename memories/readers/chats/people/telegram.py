"""Telegram Desktop's export as JSON, of one chat or of a whole account."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from memories.models import Origin
from memories.readers.chats.people import messages
from memories.readers.chats.people.messages import TELEGRAM
from memories.readers.chats.people.nested import OUTER, chats_in
from memories.readers.chats.records import (
    Record,
    blocks_of,
    record_in,
    records_in,
    starts_as_json,
    text_in,
    time_of,
)
from memories.readers.chats.turns import Conversation, Log, Turn, locator_of_edit

_ACCOUNT = re.compile(
    r'"about"\s*:\s*"Here is (?:all )?the data you requested|"personal_information"\s*:\s*\{\s*'
    r'"user_id"|"(?:left_)?chats"\s*:\s*\{\s*"(?:about|list)"'
)
_MESSAGES = re.compile(r'"messages"\s*:\s*\[')
_CHAT = re.compile(
    r'"(?:date_unixtime|text_entities)"\s*:|"type"\s*:\s*"(?:(?:personal|bot)_chat|saved_messages'
    r'|(?:private|public)_(?:group|supergroup|channel))"'
)


def recognises(opening: str) -> bool:
    is_chat = _MESSAGES.search(opening) and _CHAT.search(opening)
    return starts_as_json(opening) and bool(is_chat or _ACCOUNT.search(opening))


def read(log: Log) -> Iterator[Conversation]:
    # A first pass finds out who the owner is, which may show only at the end.
    surveyed = [
        (chat, set(map(_sender, said))) for chat, said in chats_in(log.file, lambda _: None)
    ]
    for (_, said), (chat, senders) in zip(chats_in(log.file, log.warn), surveyed, strict=True):
        name = text_in(chat, "name") or text_in(chat, "type").replace("_", " ").capitalize()
        owners = _owners(chat, senders)
        turns = (_turn(each, chat, owners) for each in said if each.get("type") != "service")
        yield messages.conversation(TELEGRAM, str(chat.get("id") or name), name, turns)


def message_keys(id: object, time: datetime | None, clock: str) -> list[str]:
    """Return the key and the other key. The HTML has no id for the chat, so the time stands in."""
    return [stamp and f"{TELEGRAM}:{id}:{stamp}" for stamp in messages.stamps(time, clock)]


def _sender(message: Record) -> str:
    return str(message.get("from_id") or "").removeprefix("user")


def _owners(chat: Record, senders: set[str]) -> set[str]:
    """Return the id of the person who made the export, if it shows."""
    if owner := record_in(chat[OUTER], "personal_information").get("user_id"):
        return {str(owner)}
    # A chat between two has the id of the other side, and Saved Messages that of the owner.
    kind, other = text_in(chat, "type"), str(chat.get("id"))
    if kind == "saved_messages":
        return {other}
    rest = senders - {other, ""}
    is_pair = kind in ("personal_chat", "bot_chat") and other in senders and len(rest) == 1
    return rest if is_pair else set()


def _turn(message: Record, chat: Record, owners: set[str]) -> Turn:
    sender, speaker = _sender(message), text_in(message, "from", "author") or "Deleted Account"
    origin, other_names = Origin.OTHER_PERSON, (sender, f"user{sender}")
    if "forwarded_from" in message:  # the words are not the sender's
        speaker, other_names = text_in(message, "forwarded_from"), ("", "")
    elif sender in owners:
        origin = Origin.USER
    elif chat.get("type") == "bot_chat" and sender == str(chat.get("id")):
        origin = Origin.TOOL
    time = _time(message, "date")
    clock = "" if time_of(message.get("date_unixtime")) else text_in(message, "date")
    key, other_key = message_keys(message.get("id"), time, clock)
    return Turn(
        origin=origin,
        speaker=speaker,
        text="\n".join(filter(None, [_words(message.get("text")), *_shared(message)])),
        time=time,
        key=key,
        other_key=other_key,
        other_names=tuple(filter(None, other_names)),
        locator=locator_of_edit(_time(message, "edited")),
    )


def _time(message: Record, name: str) -> datetime | None:
    """Exports from before 2022 have only the time on the computer's clock."""
    return time_of(message.get(f"{name}_unixtime")) or messages.local_time(text_in(message, name))


def _words(text: Any) -> str:
    return "".join(
        text_in(part, "text") + (f" ({address})" if (address := text_in(part, "href")) else "")
        for part in blocks_of(text)
    )


def _shared(message: Record) -> Iterator[str]:
    """Describe a file, poll, list, place or contact. Pictures and stickers have no words."""
    if (name := text_in(message, "file_name")) and "media_type" not in message:
        yield f"[File] {name}"
    for kind, heading in (("poll", "question"), ("todo_list", "title")):
        if shared := record_in(message, kind):
            yield _words(shared.get(heading))
            yield from (f"- {_words(each.get('text'))}" for each in records_in(shared, "answers"))
    yield ", ".join(filter(None, (text_in(message, key) for key in ("place_name", "address"))))
    contact = record_in(message, "contact_information")
    yield " ".join(
        text_in(contact, key) for key in ("first_name", "last_name", "phone_number")
    ).strip()
