"""Handling a host's events: storing prompts and replies, and answering with memories."""

import re
from copy import copy
from pathlib import Path
from typing import Any

from contacts import notices
from memories.callers import Caller
from memories.db import audit, tombstones
from memories.db.locks import lock_until_commit, retry_on_deadlock
from memories.drawers.conversations import capture_turn
from memories.drawers.turns import as_sent_by
from memories.erasure.session_logs import SESSION_FORMATS
from memories.errors import Forbidden, InvalidInput
from memories.mining import memory_files
from memories.mining.miner import request_mining
from memories.mining.options import Mode
from memories.models import Origin, Source
from memories.readers.chats import claude_code, codex, copilot_cli, gemini, opencode
from memories.readers.chats.turns import Turn
from memories.text.private import without_private
from memories.text.storable import digest
from memories.text.wrappers import without_memory
from memories.wings.groups import GROUPS, group_wing
from memories.wings.manage import wing_for_writing
from memories.wings.projects import is_excluded, wing_of_folder
from palace.context.search import start_recall
from palace.hosts import reminders
from palace.hosts.context_window import Handover
from palace.hosts.event import Event
from palace.local.hosts import HOSTS

_LONE_COMMAND = re.compile(r"/[\w:-]+\s*")
_READERS = {each.FORMAT: each for each in (claude_code, codex, copilot_cli, gemini)}


def source_of(caller: Caller, event: Event) -> Source:
    """Return the session's source. A new one is saved with its first turn.

    A session keeps its first wing. Its group turns have a source of their own, in a private wing.
    """
    persona = caller.persona_for(event.persona)
    known = Source.objects.filter(caller.sees(), key=event.key).select_related("wing")
    own = known.exclude(wing__name__endswith=GROUPS).order_by("pk").first()
    if own and not event.is_group:
        return own
    with audit.recording("host_event", caller, even_if_idle=False):
        name = own.wing.name if own and not event.wing else _wing_name_of(caller, event)
        wing = group_wing(caller, name) if event.is_group else wing_for_writing(caller, name)
    return known.filter(wing=wing).first() or Source(
        wing=wing,
        key=event.key,
        kind=Source.Kind.CONVERSATION,
        format=event.host,
        persona=persona,
        path=event.transcript if _may_name_files(caller) else "",
    )


def words_of(event: Event) -> str:
    """Return an event's text without what the host added, just as its log's reader would."""
    text = without_private(without_memory(event.text), is_prompt=event.event == "prompt")
    if event.event != "prompt" or event.host not in _READERS:
        return text
    # A log has no turn for a command without words, so it would never find its place.
    return "" if _LONE_COMMAND.fullmatch(text) else _READERS[event.host].typed_in(text)


def capture(caller: Caller, event: Event, source: Source) -> tuple[Source, bool]:
    """Store an event's turn. Return the source, and whether the turn was new."""
    if not (event.capture and (text := words_of(event)).strip()):
        return source, False
    if event.event == "reply":
        origin = Origin.ASSISTANT
        speaker = HOSTS[event.host].assistant if event.host in HOSTS else "Assistant"
    else:
        origin, speaker = (Origin.OTHER_PERSON, "") if event.is_group else (Origin.USER, "User")
    turn = Turn(
        origin=origin,
        speaker=event.speaker or speaker,
        text=text,
        time=event.at,
        key=f"hook:{digest(event.key, event.id)}",
    )

    @audit.recording("host_event", caller, even_if_idle=False)
    def write() -> tuple[Source, bool]:
        lock_until_commit(f"chat logs of wing {source.wing_id}")
        stored = source.wing.sources.select_for_update(no_key=True).filter(key=event.key).first()
        if not stored:
            if tombstones.is_erased(event.key, "", source.wing):
                return source, False
            stored = copy(source)
            stored.save()
        elif stored.persona != source.persona:
            raise Forbidden(f"The session {event.session!r} is another persona's.")
        return stored, capture_turn(stored, as_sent_by(caller, turn), rules=())

    return retry_on_deadlock(write)


def save_the_rest(caller: Caller, event: Event, source: Source) -> None:
    """Have the session's log mined. Only the log has the tool use, the replies in between, the
    turns' ids, who submitted each prompt, and whatever a hook missed."""
    if not (event.transcript or event.mine):
        return
    if event.event == "reply" and event.text:
        if not (_may_name_files(caller) and event.host in SESSION_FORMATS):
            return
    elif not _may_name_files(caller):
        raise Forbidden("A host token cannot have the server's files read. Leave the paths out.")
    with audit.recording("host_event", caller, even_if_idle=False):
        if event.transcript and event.capture and not event.is_group:
            where = {"wing": source.wing.name, "persona": source.persona}
            # OpenCode keeps the sessions of all projects in one database.
            only = {"session": event.key} if event.host == opencode.FORMAT else {}
            request_mining(event.transcript, mode=Mode.CONVOS, **where, **only)
            # Claude Code keeps its own notes on a project beside the project's logs.
            notes = Path(event.transcript).with_name(memory_files.FOLDER)
            if event.host == claude_code.FORMAT and event.event != "reply" and notes.is_dir():
                request_mining(str(notes), mode=Mode.MEMORY, **where)
        if event.mine:
            request_mining(event.mine)


def _may_name_files(caller: Caller) -> bool:
    return caller.is_owner or not caller.token_id


def _wing_name_of(caller: Caller, event: Event) -> str:
    if event.wing:
        return event.wing
    if Path(event.folder).is_absolute() and caller.wing_ids is None:
        return wing_of_folder(Path(event.folder)).name
    raise InvalidInput("wing: Name one, or give a whole path as `folder`.")


def host_event(*, caller: Caller, **fields: Any) -> dict[str, str]:
    """Tell of a conversation's start, prompt, reply, compaction or end. Prompts and replies are
    stored. The reply has the wake-up or the relevant memories that it has not been shown yet."""
    event = Event(**fields)
    if any(is_excluded(Path(each)) for each in (event.folder, *event.other_folders) if each):
        return {"text": ""}
    # First, so that the prompt is embedded while it is being stored.
    search = start_recall(words_of(event)) if event.wants_recall else None
    source, is_new = source_of(caller, event), False
    if event.event in ("prompt", "reply"):
        source, is_new = capture(caller, event, source)
    if event.event in ("reply", "compact", "end"):
        save_the_rest(caller, event, source)
    if event.is_group or event.event in ("reply", "end"):
        return {"text": "", **reminders.news_for_event(caller, event, source).for_user}

    handover, pieces = Handover(caller, event, source), []
    news = reminders.news_for_event(caller, event, source, is_opening=handover.is_opening)
    handover.characters_left -= len(news.for_model)
    if event.event == "compact" or event.is_emptied:
        handover.forget()
    has_wake_up = bool(event.forked_at and handover.inherit(event.forked_at))
    if event.event == "start" and not (event.is_abandoned or has_wake_up):
        pieces = handover.wake_up()
    elif event.event == "failure":
        pieces = handover.for_failure()
    elif event.wants_recall:
        pieces = handover.for_prompt(search)
    if event.event == "prompt" and (is_new or not event.capture) and event.recall:
        pieces += handover.count_prompt()
    # Last, as the hook may have given up meanwhile, and its spooled copy been replayed already.
    if event.is_abandoned:
        handover.was_missed()
        notices.put_back(event.id)
        return {"text": ""}
    notice = "\n".join(filter(None, [handover.loaded, *news.lines]))
    text = "\n".join(filter(None, [*pieces, news.for_model]))
    return {"text": text, "notice": notice} if notice else {"text": text}
