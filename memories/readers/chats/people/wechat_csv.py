"""WeChat as CSV, from MemoTrace. Its columns have English names up to version 2, then Chinese."""

import csv
from collections.abc import Iterator
from itertools import groupby

from memories.readers.chats.lines import opening_text
from memories.readers.chats.people import wechat
from memories.readers.chats.records import Record, text_in, time_of
from memories.readers.chats.turns import Conversation, Log, Turn

_COLUMNS = [("IsSender", "CreateTime", "StrContent"), ("消息ID", "发送人", "时间", "内容")]


def recognises(opening: str) -> bool:
    return bool(_delimiter_of(opening))


def _delimiter_of(opening: str) -> str:
    """A spreadsheet may have saved the file again with semicolons or tabs."""
    for delimiter in ",;\t":
        header = {name.strip('" ') for name in opening.partition("\n")[0].split(delimiter)}
        if any(map(header.issuperset, _COLUMNS)):
            return delimiter
    return ""


def read(log: Log) -> Iterator[Conversation]:
    # The export of a whole account has every chat in one file.
    for talker, rows in groupby(_rows(log), key=lambda row: text_in(row, "TalkerId")):
        name = log.file.path.stem
        yield wechat.conversation(
            f"{name} {talker}" if name == "messages" else name, map(_turn, rows)
        )


def _rows(log: Log) -> Iterator[Record]:
    lines = (f"{line}\n" for _, line in log.lines())
    rows = csv.DictReader(
        lines, delimiter=_delimiter_of(opening_text(log.file)), skipinitialspace=True
    )
    while True:
        try:
            if not (row := next(rows, None)):
                return
        except csv.Error as error:
            log.warn(f"the row after line {rows.line_num} was skipped ({error})")
        else:
            if text_in(row, "Type", "类型") not in wechat.NOTICE_TYPES:
                yield row


def _turn(row: Record) -> Turn:
    is_own = text_in(row, "IsSender") in ("1", "1.0")
    return wechat.turn(
        text_in(row, "发送人", "Remark", "NickName", "Sender"),
        text_in(row, "StrContent", "内容"),
        time_of(row.get("CreateTime")) or text_in(row, "StrTime", "时间"),
        is_own=is_own,
        names=(text_in(row, key) for key in ("NickName", "Sender", "昵称")),
    )
