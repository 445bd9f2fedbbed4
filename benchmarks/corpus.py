"""Any number of distinct turns, recombined from the sentences of real conversations."""

import random
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count

from benchmarks.locomo import Sample, Turn

TURNS_PER_CONVERSATION = 20
START = datetime(2022, 1, 1, tzinfo=UTC)


def conversations(samples: list[Sample], turns: int) -> list[list[Turn]]:
    """A smaller corpus is always the start of a larger one."""
    stream = _conversations(samples)
    return [next(stream) for _ in range(turns // TURNS_PER_CONVERSATION)]


def _conversations(samples: list[Sample]) -> Iterator[list[Turn]]:
    """Each follows a real session. A turn is a sentence of the real one, and one from anywhere."""
    dice = random.Random(0)
    sessions = [turns for sample in samples for turns in sample.sessions.values()]
    everywhere = [part for turns in sessions for turn in turns for part in _sentences(turn)]
    used: set[str] = set()
    for _ in count():
        model = dice.choice(sessions)
        time = (START + timedelta(hours=dice.randrange(3 * 365 * 24))).isoformat()
        turns: list[Turn] = []
        while len(turns) < TURNS_PER_CONVERSATION:
            real = model[len(turns) % len(model)]
            text = f"{dice.choice(_sentences(real))} {dice.choice(everywhere)}"
            if text not in used:
                used.add(text)
                turns.append({**real, "id": str(len(turns)), "text": text, "time": time})
        yield turns


def _sentences(turn: Turn) -> list[str]:
    return re.split(r"(?<=[.!?])\s+", turn["text"])
