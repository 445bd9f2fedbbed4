from datetime import datetime

from django.utils import timezone

from memories.callers import Caller, Role
from memories.errors import Forbidden
from memories.ingest.store import store
from memories.models import DEFAULT_ROOM, REAL_WORLD, Drawer, Kind, Origin
from memories.wings import room_named, wing_for_writing

AGENT_ORIGINS = (Origin.ASSISTANT, Origin.INFERENCE)


def check_origin(caller: Caller, origin: str) -> None:
    if not caller.has_role(Role.HOST) and origin not in AGENT_ORIGINS:
        raise Forbidden(
            f"An agent token cannot write with origin {origin!r}. Use assistant or inference."
        )


def add_drawer(
    *,
    caller: Caller,
    wing: str,
    text: str,
    room: str = DEFAULT_ROOM,
    origin: str = "",
    speaker: str = "",
    persona: str = "",
    world: str = REAL_WORLD,
    occurred_at: datetime | None = None,
    importance: float = 0.5,
    pinned: bool = False,
) -> Drawer:
    """Store one text, whole and word for word."""
    origin = origin or (Origin.USER if caller.has_role(Role.HOST) else Origin.ASSISTANT)
    check_origin(caller, origin)
    if pinned and not caller.has_role(Role.HOST):
        raise Forbidden("An agent token cannot pin a drawer. Give it an importance instead.")
    home = wing_for_writing(caller, wing)
    drawer = Drawer(
        text=text,
        kind=Kind.NOTE,
        origin=origin,
        speaker=speaker,
        wing=home,
        room=room_named(home, room),
        persona=persona,
        world=world,
        occurred_at=occurred_at or timezone.now(),
        importance=importance,
        pinned=pinned,
    )
    store([drawer], reason="Added", live=True)
    return drawer
