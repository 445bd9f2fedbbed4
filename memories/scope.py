from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, kw_only=True)
class Scope:
    """What one read may see. `Drawer.objects.recallable` applies it."""

    wing_ids: tuple[int, ...]
    at: datetime
    world: str
    persona: str = ""
    room: str = ""
    since: datetime | None = None
    before: datetime | None = None

    @property
    def is_narrowed(self) -> bool:
        """Whether a filter may leave out most of the wings' drawers."""
        return bool(self.room or self.since or self.before)
