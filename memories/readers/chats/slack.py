"""Slack's export: a folder for each channel, with a file for each day."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from memories.errors import Unreadable
from memories.models import DEFAULT_ROOM, Origin
from memories.readers.chats.files import ChatFile
from memories.readers.chats.people.messages import SLACK
from memories.readers.chats.records import Record, record_in, records, records_in, text_in, time_of
from memories.readers.chats.turns import Conversation, Log, Turn, locator_of_edit
from memories.text.storable import derived_name

WING = "slack-export"

_NOTICE_SUBTYPES = re.compile(
    r"(?:channel|group|bot|app_conversation)_(?!message).*|tombstone|(?:un)?pinned_item"
    r"|message_(?:changed|deleted|replied)|reminder_add|huddle_thread|joiner_notification.*"
)
_REFERENCE = re.compile(r"<((?:[@#!]|[a-z][a-z0-9+.-]*:)[^<>|]+)(?:\|([^<>]*))?>")
_ESCAPE = re.compile("&(lt|gt|amp);")
_ESCAPED = {"lt": "<", "gt": ">", "amp": "&"}
_BOT_IDS = ("bot_id", "service_id", "app_id", "api_app_id")
_NO_TEXT = "This content can't be displayed."
_DIRECT = re.compile(r"D[A-Z0-9]{8,}|mpdm-.*")


def recognises(record: Record) -> bool:
    return record.get("type") == "message" and bool(time_of(record.get("ts")))


def read(log: Log) -> Iterator[Conversation]:
    """Yield the day's messages as one conversation, and each thread as another.

    A thread keeps its key from day to day, so its later messages join it.
    """
    folder = log.file.path.parent
    top = log.file.beside(folder.parent)
    workspace = _load_workspace(top, top.beside(top.path / "users.json").stamp)
    channel = workspace.channel_ids.get(folder.name, folder.name)
    threads: dict[str, list[Turn]] = defaultdict(list)
    messages = [message for _, message in log.records() if time_of(message.get("ts"))]
    for message in messages:
        workspace.learn_bot_name(message)
    for message in sorted(messages, key=lambda message: str(message["ts"])):
        if not _NOTICE_SUBTYPES.fullmatch(text_in(message, "subtype")):
            threads[text_in(message, "thread_ts")].append(workspace.turn(channel, message))

    day = log.file.path.name.partition(".")[0]
    is_topic = folder.name not in (DEFAULT_ROOM, "random") and not _DIRECT.fullmatch(folder.name)
    for thread, turns in threads.items():
        yield Conversation(
            key=derived_name(f"{SLACK}:{channel}:{thread or day}", SLACK),
            format=SLACK,
            title=f"#{folder.name}, {'a thread' if thread else day}",
            wing=WING,
            room=derived_name(folder.name, "") if is_topic else "",
            turns=turns,
        )


class _Workspace:
    """Builds turns, using the names of users and channels from the export's top folder."""

    def __init__(self, top: ChatFile) -> None:
        self.names = {"USLACKBOT": "Slackbot"}
        self.other_names: dict[str, tuple[str, ...]] = {}
        self.bots: set[str] = set()
        self.channel_ids: dict[str, str] = {}
        for change in _records_in_files(top, "integration_logs.json"):
            name = text_in(change, "service_type", "app_type")
            self.names |= {
                text_in(change, id): name for id in _BOT_IDS if name and text_in(change, id)
            }
        for user in _records_with_ids(top, "org_users.json", "users.json"):
            self.names[user["id"]] = _name_in(record_in(user, "profile")) or _name_in(user)
            real = text_in(user, "real_name") or text_in(record_in(user, "profile"), "real_name")
            self.other_names[user["id"]] = (user["id"], real, text_in(user, "name"))
            if user.get("is_bot"):
                self.bots.add(user["id"])
                ids = (text_in(record_in(user, "profile"), id) for id in _BOT_IDS)
                self.names |= dict.fromkeys(filter(None, ids), self.names[user["id"]])
        for channel in _records_with_ids(top, "channels.json", "groups.json", "mpims.json"):
            self.names[channel["id"]] = text_in(channel, "name")
            self.channel_ids[text_in(channel, "name")] = channel["id"]

    def turn(self, channel: str, message: Record) -> Turn:
        # In older exports, a comment on a file has its author and its words one level down.
        if comment := record_in(message, "comment"):
            file = text_in(record_in(message, "file"), "title", "name")
            text = "\n".join(filter(None, [text_in(comment, "comment"), file and f"[File] {file}"]))
            message = message | {"user": text_in(comment, "user"), "text": text}
        user = text_in(message, "user")
        is_bot = user in self.bots or message.get("subtype") == "bot_message"
        is_bot = is_bot or ("bot_id" in message and user not in self.names) or user == "USLACKBOT"
        speaker = (
            (is_bot and self._bot_name(message))
            or self.names.get(user)
            or _name_in(record_in(message, "user_profile"))
            or text_in(message, "username")
            or text_in(message, "user", "bot_id")
        )
        return Turn(
            origin=Origin.TOOL if is_bot else Origin.OTHER_PERSON,
            speaker=speaker,
            text=self._message_text(message),
            time=time_of(message["ts"]),
            key=f"{SLACK}:{channel}:{message['ts']}",
            other_names=self.other_names.get(user, ()),
            locator=locator_of_edit(time_of(record_in(message, "edited").get("ts"))),
        )

    def learn_bot_name(self, message: Record) -> None:
        """Remember a bot's name from one message, since its others may give only its id."""
        name = text_in(record_in(message, "bot_profile"), "name") or text_in(message, "username")
        if name and (id := text_in(message, "bot_id")):
            self.names.setdefault(id, name)

    def _bot_name(self, message: Record) -> str:
        names = [
            text_in(message, "username"),
            *(self.names.get(text_in(message, id)) for id in ("user", *_BOT_IDS)),
            text_in(record_in(message, "bot_profile"), "name"),
            *(text_in(each, "service_name") for each in records_in(message, "attachments")),
        ]
        return next(filter(None, names), "")

    def _message_text(self, message: Record) -> str:
        text = text_in(message, "text").replace(_NO_TEXT, "")
        # A person's blocks repeat the text, but a bot's blocks often hold more than its text.
        written, laid_out = self._resolve_markup(text), self._from_blocks(message)
        is_bots = any(each.get("type") != "rich_text" for each in records_in(message, "blocks"))
        pieces = [
            laid_out if not written or (is_bots and len(laid_out) > len(written)) else written
        ]
        for attachment in records_in(message, "attachments"):
            # A link's preview or a shared message is somebody else's words.
            if attachment.keys().isdisjoint({"from_url", "original_url", "is_share"}):
                pieces.append(self._from_attachment(attachment))
        shared = (text_in(file, "title", "name") for file in records_in(message, "files"))
        return "\n".join(filter(None, pieces)) or "\n".join(
            f"[File] {name}" for name in shared if name
        )

    def _from_attachment(self, attachment: Record) -> str:
        lines = [text_in(attachment, key) for key in ("pretext", "title", "text")]
        for field in records_in(attachment, "fields"):
            lines.append(f"{text_in(field, 'title')}: {text_in(field, 'value')}".removeprefix(": "))
        written = self._resolve_markup("\n".join(filter(None, lines))) or self._from_blocks(
            attachment
        )
        return written or self._resolve_markup(text_in(attachment, "fallback"))

    def _from_blocks(self, holder: Record) -> str:
        return "\n".join(filter(None, map(self._element_text, records_in(holder, "blocks"))))

    def _element_text(self, element: Record) -> str:
        match kind := text_in(element, "type"):
            case "text":
                return text_in(element, "text")
            case "mrkdwn" | "plain_text" | "markdown":
                return self._resolve_markup(text_in(element, "text"))
            case "link":
                return _link_text(text_in(element, "url"), text_in(element, "text"))
            case "user" | "channel":
                sign = "@" if kind == "user" else "#"
                return self._resolve_markup(f"<{sign}{text_in(element, f'{kind}_id')}>")
            case "broadcast":
                return f"@{text_in(element, 'range')}"
            case "emoji":
                return f":{text_in(element, 'name')}:"
            case "actions" | "image":
                return ""
        inner = [
            record_in(element, "text"),
            *records_in(element, "fields"),
            *records_in(element, "elements"),
        ]
        joiner = "" if kind.startswith("rich_text_") and kind != "rich_text_list" else "\n"
        return joiner.join(filter(None, (self._element_text(each) for each in inner if each)))

    def _resolve_markup(self, text: str) -> str:
        """Replace Slack's markup for users, channels and links with readable text."""

        def shown(reference: re.Match[str]) -> str:
            target, label = reference[1], reference[2] or ""
            if target[0] in "@#":
                return target[0] + (self.names.get(target[1:]) or label or target[1:])
            if target[0] == "!":
                return label or f"@{target[1:].partition('^')[0]}"
            return _link_text(target, label)

        # Escapes are undone last and only once: `&amp;lt;` means that somebody wrote "&lt;".
        return _ESCAPE.sub(lambda escape: _ESCAPED[escape[1]], _REFERENCE.sub(shown, text))


@lru_cache(maxsize=1)
def _load_workspace(top: ChatFile, version: str) -> _Workspace:
    """Cache the workspace between the thousands of files of one export."""
    return _Workspace(top)


def _records_with_ids(top: ChatFile, *names: str) -> Iterator[Record]:
    return (record for record in _records_in_files(top, *names) if text_in(record, "id"))


def _records_in_files(top: ChatFile, *names: str) -> Iterator[Record]:
    for name in names:
        with suppress(OSError, Unreadable):
            listed = records(top.beside(top.path / name), warn=lambda _: None)
            yield from (record for _, record in listed)


def _name_in(profile: Record) -> str:
    return text_in(profile, "display_name", "real_name", "name")


def _link_text(url: str, label: str) -> str:
    """Show a link. If Slack made it from a typed address, show only what was typed."""
    was_typed = label in (url.partition("://")[2], url.removeprefix("mailto:"))
    return url if not label else label if was_typed else f"{label} ({url})"
