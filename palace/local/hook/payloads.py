"""Translating a host's hook payload into Palace's event, and the reply back."""

from __future__ import annotations

import json
import os
import time

from memories.errors import InvalidInput
from memories.paths import posix_path
from memories.text.private import without_private
from palace.local.config import Config
from palace.local.hosts import CLAUDE_CODE, CODEX, COPILOT, CURSOR, GEMINI, HOSTS

TYPE_CHECKING = False  # a hook cannot wait for `typing` to load
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

EVENTS = {"PostCompact": "compact"} | {
    name: kind for host in HOSTS.values() for name, kind in host.events.items()
}
# Gemini CLI's `prompt_response` joins all the replies of a turn, so they come from its log instead.
TEXT_FIELDS = {
    "prompt": ("prompt",),
    "reply": ("last_assistant_message", "text"),
    "failure": ("error",),
}
OUTPUT_END = 10_000  # characters
# Claude Code also submits prompts by itself, for schedules, loops and other agents' messages, and
# often leaves `source` out. Such a prompt is stored, and retracted once the log shows who sent it.
HUMAN_SOURCES = ("", "user", "sdk")
# A plugin that calls `palace hook` may set these fields of the event, in an object named `palace`.
PLUGIN_FIELDS = ("is_group", "speaker", "wake", "capture", "recall", "shared_as", "is_fleeting")


def is_wanted(payload: dict[str, Any]) -> bool:
    """Whether Palace handles this event. A subagent's words are not part of the conversation."""
    return _get_text(payload, "hook_event_name") in EVENTS and not payload.get("agent_id")


def get_session(payload: dict[str, Any]) -> str:
    if not (session := _get_text(payload, "conversation_id", "session_id")):
        raise InvalidInput("The host's event has no session_id.")
    return session


def list_folders(payload: dict[str, Any], host: str) -> list[str]:
    """Return the folders that the session works in, beginning with its project's.

    Claude Code's `cwd` follows the agent's `cd`. Cursor runs a user's hook in its own folder.
    """
    roots = payload["workspace_roots"] if isinstance(payload.get("workspace_roots"), list) else []
    project = os.environ.get("CLAUDE_PROJECT_DIR") if host == CLAUDE_CODE.name else None
    named = [posix_path(x) for x in (project, *roots, payload.get("cwd")) if isinstance(x, str)]
    otherwise = os.path.expanduser("~") if host == CURSOR.name else ""
    return list(dict.fromkeys(map(os.path.abspath, [*filter(None, named)] or [otherwise])))


def get_log_path(payload: dict[str, Any]) -> str:
    return os.path.expanduser(posix_path(_get_text(payload, "transcript_path")))


def identify_host(payload: dict[str, Any], flags: dict[str, str]) -> str:
    """Return the host that sent the payload. Cursor and Copilot also run Claude Code's hooks."""
    if (named := flags.get("host")) not in (None, CLAUDE_CODE.name):
        return flags["host"]
    if "cursor_version" in payload:
        return CURSOR.name
    # A variable alone proves nothing, as one agent may have started another.
    for host, variable in ((COPILOT, "COPILOT_PROJECT_DIR"), (GEMINI, "GEMINI_PROJECT_DIR")):
        if "timestamp" in payload and variable in os.environ:
            return host.name
    log_name = os.path.basename(get_log_path(payload))
    is_codex = "turn_id" in payload or log_name.startswith("rollout-")
    return named or (CODEX if is_codex else CLAUDE_CODE).name


def build_event(
    payload: dict[str, Any], flags: dict[str, str], config: Config, warn: Callable[[str], None]
) -> dict[str, Any]:
    """Return the body for `POST /events`."""

    def read_number(name: str, default: int, least: int, most: int) -> int:
        try:
            return config.number(name, default, least, most)
        except InvalidInput as error:  # a bad setting is no reason to lose what was said
            warn(f"{error} Until then it is {default}.")
            return default

    kind = EVENTS[payload["hook_event_name"]]
    text = without_private(_get_words(payload), is_prompt=kind == "prompt")  # it reaches no spool
    if kind == "failure":  # an error is near one end of the output
        text = text if len(text) <= 2 * OUTPUT_END else f"{text[:OUTPUT_END]}\n{text[-OUTPUT_END:]}"
    turn = _get_text(payload, "prompt_id", "turn_id", "generation_id", "timestamp")
    name = identify_host(payload, flags)
    host, session = HOSTS.get(name, CLAUDE_CODE), get_session(payload)
    folder, *other_folders = list_folders(payload, name)
    is_typed = host.sends_typed_prompt and _get_text(payload, "source") in HUMAN_SOURCES
    event: dict[str, Any] = {
        "id": _make_event_id(turn, kind, text),
        "event": kind,
        "host": name,
        "session": session,
        "shared_as": os.environ.get("PALACE_CONVERSATION"),
        "folder": folder,
        "wing": flags.get("wing"),
        "persona": flags.get("persona"),
        "text": text,
        "at": make_timestamp(),
        "capture": kind != "prompt" or is_typed,
        "recall": config.wants_recall,
        "wake": host.wakes_at_prompt,
        "is_emptied": kind == "start" and payload.get("source") in ("clear", "compact"),
        "budget": read_number("PALACE_HOOK_TOKENS", 600, 50, 2000),
        "remind_every": read_number("PALACE_HOOK_REMIND_EVERY", 0, 0, 10_000),
        "transcript": get_log_path(payload) or host.log_of(session),
        "mine": os.path.expanduser(config.get("PALACE_HOOK_MINE")) if kind != "reply" else "",
    }
    if other_folders:  # a server from before an upgrade refuses a field that it does not know
        event["other_folders"] = other_folders
    # Claude Code does not name the session that was forked, and has not written the new log yet.
    idle = payload.get("seconds_since_last_response")
    if payload.get("source") == "fork" and isinstance(idle, int | float):
        event["forked_at"] = make_timestamp(after_seconds=-idle)
    extras = payload["palace"] if isinstance(payload.get("palace"), dict) else {}
    return event | {name: extras[name] for name in PLUGIN_FIELDS if name in extras}


def asks_for_memories(event: dict[str, Any]) -> bool:
    return event["event"] in ("start", "prompt") and event["recall"] and not event.get("is_group")


def format_output(payload: dict[str, Any], host_name: str, reply: dict[str, str]) -> str:
    """Return what the hook prints for a reply: a `text` for the model, a `notice` for the user.

    Codex refuses any unknown field.
    """
    host, event = HOSTS.get(host_name, CLAUDE_CODE), _get_text(payload, "hook_event_name")
    before: list[dict[str, Any]] = []
    output: dict[str, Any] = {"continue": True} if event == "beforeSubmitPrompt" else {}
    if (notice := reply.get("notice")) and host is COPILOT:
        before.append({"type": "progress", "message": notice})
    elif notice and host is not CURSOR:
        output["systemMessage"] = notice
    if (text := reply.get("text")) and host.context_field:
        output[host.context_field] = text
    elif text:
        output["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": text}
    return "\n".join(map(json.dumps, [*before, output]))


def build_warning(payload: dict[str, Any], cause: str) -> dict[str, str]:
    """Return the reply that tells the user, and not the model, that a message was not saved."""
    remedy = "Put that right, and then run `palace doctor`."
    warning = f"Palace could not save this message. {cause} {remedy}"
    return {"notice": warning} if _get_words(payload) and "error" not in payload else {}


def build_apology(event: dict[str, Any], *, has_failed: bool) -> dict[str, str]:
    """Tell the user that a prompt went without memories. After a start, the prompt brings them."""
    message = (
        "Palace did not start, so this prompt got no memories. `palace serve` shows why."
        if has_failed
        else "Palace is still starting, so this prompt got no memories. The next one will."
    )
    return {"notice": message} if event["event"] == "prompt" else {}


def make_timestamp(after_seconds: float = 0) -> str:
    """Return the time in ISO 8601, without the cost of importing `datetime`."""
    seconds, nanoseconds = divmod(time.time_ns() + int(after_seconds * 10**9), 10**9)
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(seconds))}.{nanoseconds // 1000:06}Z"


def _make_event_id(turn: str, kind: str, text: str) -> str:
    """Where the host names the turn, two installed hooks give one event the same id."""
    if not (turn and text):
        return os.urandom(12).hex()
    import zlib

    return f"{zlib.crc32(text.encode(errors='replace')):08x}-{kind}-{turn[:100]}"


def _get_words(payload: dict[str, Any]) -> str:
    kind = EVENTS.get(_get_text(payload, "hook_event_name"), "")
    return _get_text(payload, *TEXT_FIELDS.get(kind, ()))


def _get_text(payload: dict[str, Any], *keys: str) -> str:
    """Return the first of these fields that has a text."""
    return next((each for each in map(payload.get, keys) if each and isinstance(each, str)), "")
