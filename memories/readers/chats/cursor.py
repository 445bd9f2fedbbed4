"""Cursor's agent transcripts: `~/.cursor/projects/<folder>/agent-transcripts/`."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta, timezone

from memories.readers.chats.project_folders import folder_among, folder_on_disk
from memories.readers.chats.records import Record, blocks_of, record_in, text_in, time_of, words_of
from memories.readers.chats.sessions import Session
from memories.readers.chats.turns import Conversation, Log, Turn, first_record
from memories.text.wrappers import Wrappers

FORMAT = "cursor"

_CONTEXT = Wrappers(
    *"""timestamp user_info rules attached_files image_files open_and_recently_viewed_files
    system_reminder system_notification git_status project_layout additional_data cursor_commands
    manually_attached_skills agent_transcripts external_links hooks_context""".split()
)
_TIMESTAMP = re.compile(
    r"<timestamp>\w+, (\w{3})\w* (\d\d?), (\d{4}),? (?:at )?(\d\d?):(\d\d)(?::\d\d)?\s?([AP]M)?"
    r" \((?:UTC|GMT)(?:([+-])(\d\d?)(?::(\d\d))?)?\)"
)
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()
_HOME = re.compile(r"(?:[a-zA-Z]-)?(?:home|Users)-[^-]+-")


def recognises(record: Record) -> bool:
    is_message = record.get("role") in ("user", "assistant") and "type" not in record
    return is_message and "content" in record_in(record, "message")


def read(log: Log) -> Iterator[Conversation]:
    paths = (
        text_in(record_in(block, "input"), "working_directory", "target_directory", "path")
        for record in log.opening()
        for block in blocks_of(record_in(record, "message").get("content"))
    )
    session = session_of(log, paths)
    yield session.conversation(_turns(log, session))


def session_of(log: Log, paths: Iterable[str]) -> Session:
    """`paths` are those that the session's tools used, which help to find its folder."""
    path = log.file.path
    id, parent = path.name.partition(".")[0], ""
    if path.parent.name == "subagents":
        parent = path.parent.parent.name
        id = f"{parent}/{id}"
    folder = _project_folder(log, paths)
    return Session(FORMAT, id, "Cursor", parent, folder, time=log.file.modified)


def prompt(session: Session, text: str) -> Turn:
    session.time = _time_in(text.partition("<user_query>")[0]) or session.time
    return session.prompt(typed_in(text))


def typed_in(text: str) -> str:
    """Return the user's own words, without the context that Cursor put around them."""
    if "<user_query>" not in text:
        return _CONTEXT.removed_from(text)
    query = text.partition("<user_query>")[2]
    return (query.rpartition("</user_query>")[0] or query).strip()


def _project_folder(log: Log, paths: Iterable[str]) -> str:
    """Work out the project from the log folder's name, in which each slash became a dash."""
    top = next((each for each in log.file.path.parents if each.name == "agent-transcripts"), None)
    if not (top and (name := top.parent.name)):
        return ""
    trusted = first_record(log.file.beside(top.parent / ".workspace-trusted"))
    home = match[0] if (match := _HOME.match(name)) else ""
    return (
        text_in(trusted, "workspacePath")
        or folder_among(paths, name)
        or folder_on_disk(name)
        or f"/{home.replace('-', '/')}{name.removeprefix(home)}"
    )


def _turns(log: Log, session: Session) -> Iterator[Turn]:
    for position, record in log.records():
        blocks = blocks_of(record_in(record, "message").get("content"))
        text, session.line = words_of(blocks), position.line
        if record.get("role") == "user":
            yield prompt(session, text)
        elif record.get("role") == "assistant":
            # This word stands where the model's thinking was.
            yield session.reply(text.removesuffix("[REDACTED]").strip())
            for block in blocks:
                if block.get("type") == "tool_use":  # the transcript has no results
                    yield from session.tool_use(text_in(block, "name"), block.get("input"))


def _time_in(context: str) -> datetime | None:
    """Read a time such as "Monday, Mar 9, 2026, 12:07 PM (UTC+5:30)"."""
    if not (match := _TIMESTAMP.search(context)):
        return None
    month, day, year, hour, minute, half, sign, hours, minutes = match.groups("")
    offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
    of_day = int(hour) % 12 + 12 * (half == "PM") if half else int(hour)
    try:
        zone = timezone(-offset if sign == "-" else offset)
        time = datetime(
            int(year), _MONTHS.index(month) + 1, int(day), of_day, int(minute), 0, 0, zone
        )
    except ValueError:
        return None
    return time_of(time.isoformat())
