"""WeChat as JSON, from WeFlow: a `session` and its `messages`."""

import re
from collections.abc import Iterable, Iterator

from memories.readers.chats.people import wechat
from memories.readers.chats.people.nested import chats_in
from memories.readers.chats.records import (
    Record,
    record_in,
    records_in,
    starts_as_json,
    text_in,
    time_of,
)
from memories.readers.chats.turns import Conversation, Log, Turn

_SIGN = re.compile(r'"weflow"\s*:\s*\{|"session"\s*:\s*\{\s*"wxid"')
_FIELDS = [re.compile(rf'"{name}"\s*:') for name in ("messages", "isSend", "createTime")]


def recognises(opening: str) -> bool:
    has_signs = _SIGN.search(opening) or all(field.search(opening) for field in _FIELDS)
    return starts_as_json(opening) and bool(has_signs)


def read(log: Log) -> Iterator[Conversation]:
    chats = [chat for chat, _ in chats_in(log.file, lambda _: None)]  # with all their fields
    for (_, said), chat in zip(chats_in(log.file, log.warn), chats, strict=True):
        name = text_in(record_in(chat, "session"), "displayName", "remark", "nickname")
        yield wechat.conversation(name or log.file.path.stem, _turns(chat, said))


def _turns(chat: Record, said: Iterable[Record]) -> Iterator[Turn]:
    # The compact layout lists each sender once, and its messages give a number.
    senders = {str(each.get("senderID")): each for each in records_in(chat, "senders")}
    for message in said:
        if wechat.NOTICE_TYPES.isdisjoint(str(message.get(key)) for key in ("type", "localType")):
            sender = senders.get(str(message.get("senderID")), {})
            id = text_in(message, "senderUsername") or text_in(sender, "wxid")
            yield wechat.turn(
                text_in(message, "senderDisplayName") or text_in(sender, "displayName") or id,
                text_in(message, "content"),
                time_of(message.get("createTime")) or "",
                is_own=message.get("isSend") in (1, "1"),
                names=[id],
            )
