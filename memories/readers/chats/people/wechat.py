"""What the exporters of WeChat have in common. WeChat itself has no export that can be read."""

import re
from collections.abc import Iterable
from datetime import datetime

from memories.models import Origin
from memories.readers.chats.people import messages
from memories.readers.chats.people.messages import WECHAT
from memories.readers.chats.turns import Conversation, Turn
from memories.text.dates import first_date_in

NOTICE_TYPES = {"10000", "10002", "266287972401", "系统消息", "拍一拍"}

_NO_WORDS = re.compile(
    r"[\[【](?:图片|视频|语音|语音消息[^\]]*|动画表情|表情|消息)[\]】]\s*"
    r"|[\[【](?:表情包|音视频通话|[语视][音频]通话|通话).{0,60}|<(?:\?xml|msg|sysmsg|revokemsg)\b.*"
    r"|(?:[\w.-]+/)+[\w.-]+\.(?:jpe?g|png|gif|webp|mp4|wav|mp3|silk)"
    r'|(?:你|"[^"\n]{1,40}") ?(?:撤回了一条消息|拍了拍.{0,40})',
    re.DOTALL,
)
# What a reply quotes is stored already, as the message that it was.
_QUOTED_AFTER = re.compile(r"\n引用[：:][^\n:：]{1,40}[:：]|\[引用 ")
_QUOTED_BEFORE = re.compile(r"「.*?」\n(?:- ){5,}-\n", re.DOTALL)
_PASSED_ON = re.compile(
    r"[\[【](?:(?:合并)?(?:转发的)?聊天记录|分享链接|链接|视频号|小程序|笔记)[\]】]"
)
_FILE_NAME = re.compile(r"^[私群]聊_|_utf8$")


def conversation(name: str, turns: Iterable[Turn]) -> Conversation:
    name = _FILE_NAME.sub("", messages.without_copy_number(name))
    return messages.conversation(WECHAT, name, name, messages.keyed_by_words(WECHAT, turns))


def turn(
    speaker: str, text: str, time: datetime | str, *, is_own: bool, names: Iterable[str] = ()
) -> Turn:
    """Make a turn for `conversation`. The exporters' ids change between exports, so it has none.

    `time` is the moment if the export has it, and otherwise the time on the clock, as written.
    """
    moment, clock = (first_date_in(time), time) if isinstance(time, str) else (time, "")
    key, other_key = messages.stamps(moment, clock)
    if quoted := _QUOTED_BEFORE.match(text):
        text = text[quoted.end() :]
    elif (quoted := _QUOTED_AFTER.search(text)) and (quoted[0][0] == "\n" or text.endswith("]")):
        text = text[: quoted.start()]
    origin = Origin.USER if is_own else Origin.OTHER_PERSON
    return Turn(
        origin=Origin.DOCUMENT if _PASSED_ON.match(text) else origin,
        speaker=speaker,
        text="" if _NO_WORDS.fullmatch(text) else text,
        time=moment,
        key=key,
        other_key=other_key,
        other_names=tuple(filter(None, names)),
    )
