"""Running `palace hook`: read the host's event, then send it to the server or spool it.

Whatever happens, a hook prints valid output and exits with 0, within its time limit.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import time
from contextlib import suppress

from memories.errors import InvalidInput, PalaceError, Unavailable
from memories.exclusions import Exclusions
from palace.local.config import OFF, Config, means_disabled, parse_flags
from palace.local.heard import note_heard
from palace.local.home import Home
from palace.local.hook import payloads, projects
from palace.local.server import (
    ServerRecord,
    find_up_to_date_server,
    has_just_failed,
    is_warming_up,
    send_request,
    start_in_background,
    wait_for_record,
)

TYPE_CHECKING = False  # a hook cannot wait for `typing` to load
if TYPE_CHECKING:
    from typing import Any, NoReturn

INPUT_SECONDS = 2
REPLY_SECONDS = 3
COLD_START_SECONDS = 7  # for a server to start, unless `--wait` gives another time
SESSION_END_SECONDS = 0.5  # hosts give a session's end little more than a second
CLEANUP_SECONDS = 2
# Masking a longer text may outlast the time limit, so a child process spools it.
LONG_CHARACTERS = 200_000


class OutOfTime(Unavailable):
    pass


def run_hook(arguments: list[str]) -> NoReturn:
    payload: dict[str, Any] = {}
    host, reply = "", {}
    try:
        _set_time_limit(INPUT_SECONDS)
        payload = _read_payload()  # first, so that the user is told of a fault in the flags
        own_flags = parse_flags(arguments, "host", "wing", "persona", "scope", "wait")
        host = payloads.identify_host(payload, own_flags)
        # A host that borrows another's hooks is served only by its own, so nothing comes twice.
        if host == own_flags.get("host", host):
            reply = _handle_payload(payload, host, own_flags)
    except BaseException as error:
        reply = payloads.build_warning(payload, _describe_error(error))
        _log_failure(_describe_error(error))
    finally:
        with suppress(BaseException):
            _set_time_limit(CLEANUP_SECONDS)
            print(payloads.format_output(payload, host, reply), flush=True)
        os._exit(0)


def _read_payload() -> dict[str, Any]:
    try:
        payload = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
    except ValueError:
        payload = None
    if not isinstance(payload, dict):
        raise InvalidInput("The host's event is not a JSON object.")
    return payload


def _handle_payload(
    payload: dict[str, Any], host: str, own_flags: dict[str, str]
) -> dict[str, str]:
    """Return the reply for the host. Raises only if the event was neither sent nor spooled."""
    _set_time_limit(INPUT_SECONDS)
    home = Home.current().create()
    note_heard(home, host)
    folders = payloads.list_folders(payload, host)
    if not payloads.is_wanted(payload) or _exclude_if_private(home, payload, folders):
        return {}
    config, project_flags = Config(home), projects.find_project_flags(host, folders[0])
    if project_flags and projects.has_another_home(project_flags, own_flags):
        return {}
    event = payloads.build_event(payload, project_flags or own_flags, config, _log_failure)
    if not config.wants_recall and event["event"] in ("start", "failure"):  # these only recall
        return {}
    if project_flags and not projects.claim_event(home, event, json.dumps(own_flags)):
        return {}

    wait = own_flags.get("wait", "")
    return _deliver(home, config, event, int(wait) if wait.isdecimal() else COLD_START_SECONDS)


def _deliver(home: Home, config: Config, event: dict[str, Any], wait: int) -> dict[str, str]:
    """Send the event, or else spool it. One that asks for memories waits for a server to start."""
    server = find_up_to_date_server(home)
    seconds = SESSION_END_SECONDS if event["event"] == "end" else REPLY_SECONDS
    if event["event"] == "failure":  # it stores nothing, so it is of no use later
        return _send_event(server, event, seconds) if server else {}
    is_waiting = payloads.asks_for_memories(event) and (not server or is_warming_up(home))
    if is_waiting and not has_just_failed(home):
        seconds = max(wait, seconds)
    deadline = time.monotonic() + seconds
    failure: BaseException | None = None
    try:
        if not server:
            _start_server(home)
            _set_time_limit(seconds)
            server = wait_for_record(home) if is_waiting else None
        if server:
            reply = _send_event(server, event, round(max(deadline - time.monotonic(), 0.1), 1))
            home.failed_start.unlink(missing_ok=True)
            return reply
    except BaseException as error:
        failure = error
    _spool_event(home, event, config)
    if failure:
        _log_failure(f"{_describe_error(failure)} The event was spooled.")
    if is_waiting and isinstance(failure, OSError | None):  # the server has ended
        with suppress(OSError):
            home.failed_start.touch()
    elif not (is_waiting and isinstance(failure, OutOfTime)):
        return {}
    return payloads.build_apology(event, has_failed=has_just_failed(home))


def _start_server(home: Home) -> None:
    try:
        _set_time_limit(CLEANUP_SECONDS)
        start_in_background(home)
    except BaseException as error:
        _log_failure(f"The server could not be started. {_describe_error(error)}")


def _exclude_if_private(home: Home, payload: dict[str, Any], folders: list[str]) -> bool:
    """Return whether the session must stay out of memory. If so, keep mining from its log too."""
    session, exclusions = payloads.get_session(payload), Exclusions(home.path)
    with suppress(InvalidInput):  # a faulty settings file raises again below
        exclusions = Exclusions(Config(home).shared_folder)
    # The settings file comes last, so that a fault in it cannot let a private session in.
    if is_private := (
        means_disabled(os.environ.get("PALACE_DISABLE"))
        or any(map(exclusions.has_folder, folders))
        or Config(home).is_disabled
    ):
        exclusions.add_session(session, payloads.get_log_path(payload))
        if payloads.EVENTS[payload["hook_event_name"]] in ("reply", "end"):
            _exclude_turns(exclusions, session, payloads.get_log_path(payload))
    return is_private


def _exclude_turns(exclusions: Exclusions, session: str, log: str) -> None:
    """A failure is only logged, since the usual warning would speak of an unsaved message."""
    try:
        exclusions.add_turns(session, log)
    except (OSError, OutOfTime) as error:
        _log_failure(f"A private session's turn ids were not noted. {_describe_error(error)}")


def _send_event(server: ServerRecord, event: dict[str, Any], seconds: float) -> dict[str, str]:
    """Return the server's reply: a `text` for the model, and perhaps a `notice` for the user."""
    _set_time_limit(seconds)
    body = json.dumps(event | {"deadline": payloads.make_timestamp(seconds)}).encode()
    headers = {"Authorization": f"Bearer {server.secrets['host']}"}
    _, text = send_request(server.url, "POST", "/api/v1/events", body, headers, 2 * seconds)
    if "error" in (reply := json.loads(text)):
        raise PalaceError(reply["error"]["message"])
    return reply


def _spool_event(home: Home, event: dict[str, Any], config: Config) -> None:
    _set_time_limit(CLEANUP_SECONDS)
    if not event["capture"]:  # the text was meant only as a query, and must not be kept
        event = event | {"text": ""}
    mask = config.get("PALACE_MASK_SECRETS").lower() not in OFF
    if len(event["text"]) <= LONG_CHARACTERS:
        _write_to_spool(home, event, mask=mask)
    elif child := os.fork():
        with suppress(OutOfTime):  # the child goes on by itself
            if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
                raise OSError(status, os.strerror(status))
    else:
        _spool_in_child(home, event, mask=mask)


def _spool_in_child(home: Home, event: dict[str, Any], *, mask: bool) -> NoReturn:
    """Spool the event in a forked child, which inherits no time limit."""
    status = 0
    try:
        os.setsid()
        for stream in range(3):  # the host waits for as long as its pipes are open
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        _write_to_spool(home, event, mask=mask)
    except BaseException as error:
        status = getattr(error, "errno", None) or 1
    finally:
        os._exit(status)


def _write_to_spool(home: Home, event: dict[str, Any], *, mask: bool) -> None:
    from palace.local.hook import spool

    try:
        spool.add_event(home, event, mask=mask)
    except BaseException:
        if event["text"]:
            spool.note_missed_session(home, event)
        raise


def _describe_error(error: BaseException) -> str:
    """Name the cause. An unexpected error gives only its type, as its text may quote the prompt."""
    if isinstance(error, PalaceError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}." if error.filename else f"{error.strerror}."
    return f"{type(error).__name__}."


def _log_failure(cause: str) -> None:
    with suppress(BaseException):
        from palace.local.hook import spool

        _set_time_limit(CLEANUP_SECONDS)
        spool.log_failure(Home.current(), cause)


def _set_time_limit(seconds: float) -> None:
    """Raise OutOfTime after `seconds`, in place of any earlier limit."""

    def give_up(*_: object) -> NoReturn:
        raise OutOfTime(f"The event was given up after {seconds} s.")

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)
