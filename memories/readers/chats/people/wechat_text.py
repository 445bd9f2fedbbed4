"""WeChat as text, from MemoTrace or WeFlow: a line with the time and the name, then the message."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from memories.readers.chats.lines import lines
from memories.readers.chats.people import wechat
from memories.readers.chats.people.messages import LOG_LEVEL
from memories.readers.chats.turns import Conversation, Log, Turn
from memories.text.terms import is_unspaced

LONGEST_USUAL_NAME = 16
OWNER = "我"

_TIME = r"(?P<time>\d{4}[-/]\d\d?[-/]\d\d? \d\d?:\d\d:\d\d)"
_TIME_FIRST = re.compile(rf"{_TIME}(?: '?(?P<name>.{{1,60}}?)'?)? ?")
_NAME_FIRST = re.compile(rf"(?P<name>[^\s#*>-][^:：]{{0,40}}?) {{1,2}}\(?{_TIME}\)?[:：]? ?")
_TITLE = re.compile(r"\A.{0,60}(?:聊天[记記][录錄]|微信|WeChat).{0,60}\n[-=\s]*", re.IGNORECASE)
_Message = tuple[int, str, str, list[str]]  # its first line's number, time, name and lines


def recognises(opening: str) -> bool:
    """Tell a chat from a log, where each line has a time, and a journal, whose titles differ."""
    starts = (opening.lstrip(), _TITLE.sub("", opening.lstrip()))
    first, below_the_title = (_layout_of(each.partition("\n")[0]) for each in starts)
    if not (heading := first or below_the_title):
        return False
    spoken = [
        (name, said) for _, _, name, said in _messages(enumerate(opening.split("\n"))) if name
    ]
    names = [name for name, _ in spoken]
    if not names or any(LOG_LEVEL.search(name) or ": " in name for name in names):
        return False
    with_words = sum(bool(said and said[0]) and not heading.match(said[0]) for _, said in spoken)
    if 2 * with_words <= len(names):
        return False
    is_chinese = is_unspaced(opening) and max(map(len, names)) <= LONGEST_USUAL_NAME
    takes_turns = 1 < len(set(names)) < len(names)
    return (is_chinese and takes_turns) if heading == _NAME_FIRST else (is_chinese or takes_turns)


def _layout_of(line: str) -> re.Pattern[str] | None:
    return next((each for each in (_TIME_FIRST, _NAME_FIRST) if each.fullmatch(line)), None)


def read(log: Log) -> Iterator[Conversation]:
    names = {name for _, _, name, _ in _messages(lines(log.file, lambda _: None)) if name}
    # In a group, anybody could take the owner's label as a nickname.
    is_pair = len(names) <= 2 and not log.file.path.name.startswith("群聊")
    yield wechat.conversation(log.file.path.stem, _turns(log, is_pair))


def _turns(log: Log, is_pair: bool) -> Iterator[Turn]:
    for number, time, name, said in _messages(log.lines()):
        if name:  # a notice has none
            text = "\n".join(said).strip("\n")
            turn = wechat.turn(name, text, time, is_own=is_pair and name == OWNER)
            yield replace(turn, locator={"lines": [number, number + 1 + text.count("\n")]})


def _messages(numbered: Iterable[tuple[int, str]]) -> Iterator[_Message]:
    message: _Message | None = None
    previous, layout, is_spaced = "", None, None
    for number, line in numbered:
        layout = layout or _layout_of(line)
        heading = layout.fullmatch(line) if layout else None
        if heading and message and is_spaced is None:
            is_spaced = not previous.strip()
        # Where blank lines divide the messages, a heading without one was pasted into a message.
        if heading and not (is_spaced and previous.strip()):
            if message:
                yield message
            message = (number, heading["time"], (heading["name"] or "").strip(), [])
        elif message:
            message[3].append(line)
        previous = line
    if message:
        yield message
