from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

REAL_WORLD = "real"

Period = tuple[datetime, datetime]  # from the first, up to and not including the second


@dataclass(frozen=True, kw_only=True)
class Scope:
    """What one read may see. `Drawer.objects.recallable` applies it."""

    wing_ids: tuple[int, ...]
    at: datetime
    world: str = REAL_WORLD
    persona: str = ""
    rooms: Mapping[int, str] | None = None  # their keys and names
    kind: Sequence[str] = ()
    origin: Sequence[str] = ()
    speaker: str = ""
    since: datetime | None = None
    before: datetime | None = None
    during: Sequence[Period] = ()

    @property
    def is_narrowed(self) -> bool:
        """Whether a filter may leave out most of the wings' drawers."""
        filters = (self.rooms, self.kind, self.origin, self.speaker, self.since, self.before)
        return any(filters) or bool(self.during) or self.world != REAL_WORLD
