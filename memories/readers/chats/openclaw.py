"""OpenClaw's sessions as files: `~/.openclaw/agents/<agent>/sessions/<session>.jsonl`, with their
checkpoints and reset archives. The agent Pi writes the same format.

Sessions get the keys and wings that the OpenClaw plugin gives them, so no turn is stored twice.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, reduce

import json5

from memories.errors import Unreadable
from memories.models import Origin
from memories.readers.chats import openclaw_prompts as prompts
from memories.readers.chats.files import ChatFile
from memories.readers.chats.records import Record, blocks_of, record_in, text_in, words_of
from memories.readers.chats.sessions import Session, lasting_id
from memories.readers.chats.turns import Conversation, Log, Turn, first_record

FORMAT = "openclaw"

Entries = Callable[[], Iterable[tuple[int, Record]]]  # each with its line, or 0

_UNSTORED_SESSION = re.compile(
    r":incognito-|:subagent:|dreaming-narrative"
    r"|^(?:agent:[^:]+:)?(?:subagent|acp(?!:binding)|cron|hook|boot|internal-session-effects):",
    re.IGNORECASE,
)
_GROUP_SESSION = re.compile(r":(?:group|channel):")
_OWN_FOLDER = re.compile(r"[/\\](?:\.openclaw|\.clawdbot|\.moltbot|clawd)\b")
_SILENT_REPLIES = ("NO_REPLY", "HEARTBEAT_OK")


def recognises(record: Record) -> bool:
    if record.get("type") == "session":
        return {"id", "timestamp"} <= record.keys() and not {"cwd", "version"}.isdisjoint(record)
    is_entry = record.get("type") == "message" and "parentId" in record
    return is_entry and "role" in record_in(record, "message")


def read(log: Log) -> Iterator[Conversation]:
    header = next((each for each in log.opening() if each.get("type") == "session"), {})
    # A checkpoint or an archive is named after its session, but may have an id of its own.
    name, is_copy, _ = log.file.path.name.partition(".checkpoint.")
    id = name if is_copy else text_in(header, "id") or name.partition(".")[0]
    index = log.file.beside(log.file.path.parent / "sessions.json")
    route = _routes(index, index.stamp).get(id, "")

    def entries() -> Iterator[tuple[int, Record]]:
        return ((position.line, record) for position, record in log.records())

    yield from conversations(log.file, id, route, text_in(header, "cwd"), entries)


@lru_cache(maxsize=1)
def _routes(index: ChatFile, version: str) -> dict[str, str]:
    """Return each session's route, such as `agent:main:telegram:group:42`, by its id."""
    listed = first_record(index)
    return {text_in(record_in(listed, route), "sessionId"): route for route in listed}


@lru_cache(maxsize=1)
def _plugin_options(settings: ChatFile, version: str) -> Record:
    """Return what `palace install` noted in openclaw.json, such as the default agent."""
    with suppress(OSError, ValueError, Unreadable), settings.open() as file:
        if isinstance(found := json5.loads(file.read().decode("utf-8-sig")), dict):
            return reduce(record_in, ("plugins", "entries", "palace", "config"), found)
    return {}


def conversations(
    file: ChatFile, id: str, route: str, folder: str, entries: Entries
) -> Iterator[Conversation]:
    """Yield a session's exchanges with its owner, and then those that other people could read."""
    if _UNSTORED_SESSION.search(route):
        return
    agents_folder = file.path.parent.parent
    is_in_agents = agents_folder.parent.name == "agents"
    settings = file.beside(agents_folder.parent.parent / "openclaw.json")
    options = _plugin_options(settings, settings.stamp) if is_in_agents else {}
    agent, wing = agents_folder.name.lower(), text_in(options, "wing") or FORMAT
    if is_in_agents and agent != (text_in(options, "defaultAgent").lower() or "main"):
        id, wing = f"{agent[:28]}-{id[-41:]}", f"{wing}:{agent}"
    else:
        id = id[-70:]
    session = Session(FORMAT, id, "Assistant", folder=folder)
    own = _Exchanges(session, route, with_others=False)
    whole = replace(session.conversation(own.turns(entries)), wing=wing)
    if is_in_agents or _OWN_FOLDER.search(folder):  # otherwise Pi wrote it, in a project
        whole = replace(whole, folder=None)
    yield whole
    if not own.is_read or own.has_left_out:
        session = Session(FORMAT, f"group-{id}", "Assistant", folder=folder)
        shared = session.conversation(_Exchanges(session, route, with_others=True).turns(entries))
        yield replace(
            whole, key=shared.key, turns=shared.turns, parent_key=whole.key, is_group=True
        )


class _Exchanges:
    """Reads either the exchanges with the owner alone, or those with others."""

    def __init__(self, session: Session, route: str, *, with_others: bool) -> None:
        self.session, self.with_others = session, with_others
        self.is_group = bool(_GROUP_SESSION.search(route))
        self.is_wanted = False  # whether the prompt that is being answered is of this kind
        self.is_read = self.has_left_out = False

    def turns(self, entries: Entries) -> Iterator[Turn]:
        session = self.session
        for line, entry in entries():
            message = record_in(entry, "message")
            session.advance(entry.get("timestamp") or message.get("timestamp"), line)
            blocks = blocks_of(message.get("content"))
            text = words_of(blocks)
            # A fork copies entries with their ids, which are too short to be unique by themselves.
            id = lasting_id(entry.get("id") or (session.id, line), session.time, text)
            if message.get("role") == "user":
                yield from self._prompt(message, text, id)
            elif self.is_wanted:
                yield from self._answer(message, blocks, text, id)
        self.is_read = True

    def _prompt(self, message: Record, text: str, id: str) -> Iterator[Turn]:
        prompt = prompts.parse(message, text)
        with_others = self.is_group or prompt.others_can_read
        self.is_wanted = not prompt.is_automatic and with_others == self.with_others
        self.has_left_out |= with_others
        if self.is_wanted:
            turn = self.session.prompt(prompt.text, id)
            if with_others:
                turn = replace(turn, origin=Origin.OTHER_PERSON, speaker=prompt.sender)
            yield turn

    def _answer(self, message: Record, blocks: list[Record], text: str, id: str) -> Iterator[Turn]:
        if message.get("role") == "toolResult":
            failed = message.get("isError") or record_in(message, "details").get("exitCode")
            yield from self.session.result(text_in(message, "toolCallId"), text, bool(failed))
        # A mirror repeats a reply as it was sent to the channel.
        elif message.get("role") == "assistant" and message.get("model") != "delivery-mirror":
            if text.strip() not in _SILENT_REPLIES:
                yield self.session.reply(text, id)
            for block in blocks:
                if block.get("type") == "toolCall":
                    call, name = text_in(block, "id"), text_in(block, "name")
                    self.session.call(call, name, block.get("arguments"), lasting_id(id, call))
