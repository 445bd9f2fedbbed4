"""What every chat reader gives."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from memories.models import Origin


@dataclass(frozen=True, kw_only=True)
class Turn:
    origin: Origin
    speaker: str
    text: str
    time: datetime | None
    # The same in every copy of the turn, and in no other. Empty where the format has no ids.
    key: str = ""
    locator: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Conversation:
    key: str
    format: str
    turns: Iterable[Turn]
    folder: Path | None = None  # where it took place, which names its wing
