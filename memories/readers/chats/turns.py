"""The input and output of every chat reader (Log, Conversation, Turn), and their shared helpers."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from memories.errors import Unreadable
from memories.models import Origin
from memories.readers.chats.files import ChatFile
from memories.readers.chats.lines import lines
from memories.readers.chats.records import START, UUID, Position, Record, Warn, records, records_in
from memories.text.masking import masked
from memories.text.storable import storable

OPENING_RECORDS = 200
QUOTED = "quoted"  # in the locator of a message that is known only from a later one's quotation
BRANCH = "branch"  # in a locator, the git branch on which a prompt was given
SUMMARY = "summary"  # in a locator, marks what a host wrote when it compacted the conversation
UPDATED_AT = "updated_at"  # the locator's key for the time of a message's last edit
NEVER = datetime.min.replace(tzinfo=UTC)  # sorts before any message's time
_SESSION_TIMEOUT = timedelta(hours=12)


@dataclass(frozen=True, kw_only=True)
class Turn:
    origin: Origin
    speaker: str
    text: str
    time: datetime | None
    # Every copy of the turn has this key, and no other turn does. Empty if the format has no ids.
    key: str = ""
    other_key: str = ""  # its key in an export that writes times differently
    other_names: tuple[str, ...] = ()  # the speaker's other names, for `--me`
    locator: dict[str, Any] = field(default_factory=dict)
    replaces_quotation: bool = False  # a quotation may have been stored under this turn's key
    # Exclusions are checked against these, since a log may copy other sessions or change folder.
    sessions: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    # True for a prompt from a schedule, a loop or another agent. Such a prompt is not stored.
    is_automatic: bool = False


@dataclass(frozen=True, kw_only=True)
class Conversation:
    key: str
    format: str
    turns: Iterable[Turn]
    title: str = ""
    folder: Path | None = None  # the working folder, which decides the wing
    # If the folder is gone, its git remote and branch may still lead to the project.
    remote: str = ""
    branch: str = ""
    wing: str = ""  # used if the conversation has no folder
    parent_key: str = ""  # for a subagent's log, the key of the session that started it
    is_group: bool = False  # strangers spoke to the agent, so it goes to a private wing
    room: str = ""  # set if the format has topics, such as Slack's channels


@dataclass
class Log:
    """A chat file that is being read."""

    file: ChatFile
    warn: Warn
    # Reading starts here. A reader advances this to each position from which it could resume.
    bookmark: Position = START

    def records(self) -> Iterator[tuple[Position, Record]]:
        return records(self.file, self.warn, self.bookmark)

    def lines(self) -> Iterator[tuple[int, str]]:
        return lines(self.file, self.warn)

    def opening(self) -> Iterator[Record]:
        """Yield the file's first records, ignoring the bookmark and reporting no faults."""
        first = islice(records(self.file, warn=lambda _: None), OPENING_RECORDS)
        return (record for _, record in first)


def first_record(file: ChatFile) -> Record:
    """Return the object in a JSON file that lies beside a log, or an empty one if there is none."""
    with suppress(OSError, Unreadable):
        return next((record for _, record in records(file, warn=lambda _: None)), {})
    return {}


def locator_of_edit(updated_at: datetime | None) -> dict[str, Any]:
    """Record when a message was edited, for formats in which an edited message keeps its id."""
    return {UPDATED_AT: updated_at.isoformat()} if updated_at else {}


def locator_of_branch(branch: str) -> dict[str, Any]:
    return {BRANCH: masked(storable(branch))[:100]} if branch not in ("", "HEAD") else {}


def has_ended(last_heard: datetime | None) -> bool:
    """Return whether a session is too old for a tool's result to be still on its way."""
    return not last_heard or datetime.now(UTC) - last_heard > _SESSION_TIMEOUT


def conversation_records(log: Log, marker: str) -> Iterator[Record]:
    """Yield an export's conversations, which are the records that have the key `marker`."""
    for _, record in log.records():
        yield from (each for each in unwrap_conversations(record) if marker in each)


def unwrap_conversations(record: Record) -> list[Record]:
    """Return the conversations in a record. Some tools wrap the list in an object."""
    return records_in(record, "conversations") or [record]


def path_to(leaf: str, parents: Mapping[str, str]) -> list[str]:
    """Return the ids from the root to the leaf: one thread of a branching conversation."""
    path: dict[str, None] = {}
    while leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))


def visible_path(current: str, parents: dict[str, str], recency: Callable[[str], Any]) -> list[str]:
    """Return the path to the message that the user last saw or, if unknown, to the newest leaf."""
    if current not in parents:
        inner = set(parents.values())
        current = max((id for id in reversed(parents) if id not in inner), key=recency, default="")
    return path_to(current, parents)


def message_key(conversation_key: str, id: str) -> str:
    """Return a turn's key.

    A UUID also identifies the message in a conversation that branched off. Any other id is unique
    only within its conversation.
    """
    return (
        f"{conversation_key.partition(':')[0]}:{id}"
        if UUID.fullmatch(id)
        else f"{conversation_key}/{id}"
    )
