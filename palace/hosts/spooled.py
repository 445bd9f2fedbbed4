"""Taking in the events that hooks spooled, and the logs of sessions that they missed."""

import json
import logging
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError, transaction

from memories import disk
from memories.callers import Role
from memories.db import tombstones
from memories.db.locks import retry_on_deadlock
from memories.drawers.captures import key_of_turn_saying
from memories.erasure.session_logs import mark_erased_logged_turns
from memories.errors import PalaceError
from memories.models import Drawer, DrawerQuerySet, Origin, Source, Wing
from memories.serializers.fields import validated
from memories.text.storable import derived_name, storable
from memories.wings.groups import group_wing_name
from memories.wings.projects import known_wing, project_of
from palace.hosts import events
from palace.hosts.event import Event, EventInput
from palace.local.home import Home
from palace.local.hook import spool
from palace.tokens import LOCAL_CALLERS

logger = logging.getLogger(__name__)

SECONDS_AT_ONCE = 5


def has_waiting(home: Home) -> bool:
    """Whether `replay` has anything to do. This reads only the home's folders."""
    spool.requeue_refused(home)
    missed = spool.list_missed_sessions(home)
    return bool(spool.list_waiting(home)) or any(session.has_log for session in missed)


def replay(home: Home) -> None:
    """Store the spooled events, oldest first. An event's id keeps it from being stored twice."""
    deadline = time.monotonic() + SECONDS_AT_ONCE
    spool.requeue_refused(home)
    _mine_missed_sessions(home)
    for file in spool.list_waiting(home):
        try:
            event = json.loads(file.read_bytes())
            _deliver(event | {"is_late": True})
        except (OperationalError, InterfaceError):
            raise
        except Exception as error:
            if disk.ran_out_of_space(error):
                return  # the event is not at fault, so it keeps its place
            cause = str(error) if isinstance(error, PalaceError) else type(error).__name__
            logger.warning(
                "A spooled event was refused: %s",
                cause,
                exc_info=not isinstance(error, PalaceError),
            )
            spool.mark_refused(home, file, cause)
        else:
            file.unlink(missing_ok=True)
        if time.monotonic() > deadline:
            return


def _mine_missed_sessions(home: Home) -> None:
    if disk.is_full(home.path):  # the notes stay until there is room, so the doctor shows them
        return
    for session in spool.list_missed_sessions(home):
        if not session.has_log:
            continue
        with suppress(OSError):  # the spool still cannot be written, so the note stays
            try:
                _deliver(session.event)
            except Exception:  # the spool finds the cause, reports it, and tries again later
                spool.add_event(home, session.event, mask=False)
            session.forget()


def _deliver(event: dict[str, Any]) -> None:
    fields = validated(EventInput, event)
    retry_on_deadlock(partial(events.host_event, caller=LOCAL_CALLERS[Role.HOST], **fields))


_TEXT_FIELDS = ("id", "event", "host", "session", "wing", "folder", "text", "transcript")


def erase_spooled_events(
    drawer_ids: Collection[int], wing: Wing | None, **signal: Any
) -> DrawerQuerySet:
    """Delete the spooled copies of what is being erased, once the erasure is committed."""
    for file, event in _spooled_events():
        is_of_wing = bool(wing and _would_go_to(event, wing))
        if wing and is_of_wing and not Source.objects.filter(key=event.key).exists():
            # Or its log would bring back what the spool held.
            source = Source(wing=wing, key=event.key, format=event.host, path=event.transcript)
            tombstones.mark_erased_source(source)
            mark_erased_logged_turns(source)
        is_erased = is_of_wing or _is_turn_among(event, drawer_ids)
        transaction.on_commit(partial(_discard_if_erased, file, event.key, is_erased))
    return Drawer.objects.none()


def _discard_if_erased(file: Path, key: str, is_erased: bool) -> None:
    is_gone = not Source.objects.filter(key=key).exists()
    if is_erased or (is_gone and tombstones.erased_sources([key])):
        spool.discard(file)


def _spooled_events() -> Iterator[tuple[Path, Event]]:
    for file, body in spool.read_events(Home(settings.PALACE_HOME)):
        texts = {name: storable(str(body.get(name) or "")) for name in _TEXT_FIELDS}
        yield file, Event(**texts, is_group=bool(body.get("is_group")))  # type: ignore[arg-type]


def _would_go_to(event: Event, wing: Wing) -> bool:
    if not event.is_group and (stored := Source.objects.filter(key=event.key)):
        return all(source.wing_id == wing.pk for source in stored)
    name = event.wing or _wing_name_of(Path(event.folder))
    return Wing.objects.named(group_wing_name(name) if event.is_group else name) == wing


def _wing_name_of(folder: Path) -> str:
    """Return the wing that an event would be stored in, without creating it."""
    project = project_of(folder, with_config=False)
    with suppress(PalaceError):  # a broken palace.yaml may be why the event was refused
        project = project_of(folder)
    known = known_wing(project)
    return known.name if known else derived_name(project.main.name, "root")


def _is_turn_among(event: Event, drawer_ids: Collection[int]) -> bool:
    """Whether the event is a turn that is stored already, with a drawer that is being erased."""
    in_session = Drawer.objects.filter(source__key=event.key)
    erased_turns = in_session.filter(pk__in=drawer_ids).values("turn_key")
    if not (parts := in_session.filter(turn_key__in=erased_turns)).exists():
        return False
    origin = Origin.USER if event.event == "prompt" else Origin.ASSISTANT
    return bool(key_of_turn_saying(origin, events.words_of(event), parts))
