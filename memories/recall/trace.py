"""What each stage of a search found, dropped and cost."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from memories.models import Drawer
from memories.recall.hits import Hit
from memories.recall.reach import Place


@dataclass
class Stage:
    name: str
    milliseconds: float = 0
    detail: dict[str, Any] = field(default_factory=dict)
    candidates: Iterable[tuple[Place, float]] = ()

    def keeps(self, hits: list[Hit]) -> list[Hit]:
        self.candidates = [(hit.place, hit.score) for hit in hits]
        return hits


@dataclass
class Trace:
    stages: list[Stage] = field(default_factory=list)
    dropped: dict[int, str] = field(default_factory=dict)  # a drawer's key, and why
    notes: list[str] = field(default_factory=list)  # for the caller, whether or not they ask why

    @contextmanager
    def stage(self, name: str) -> Iterator[Stage]:
        stage, started = Stage(name), time.perf_counter()
        yield stage
        stage.milliseconds = 1000 * (time.perf_counter() - started)
        self.stages.append(stage)

    def drop(self, places: Iterable[Place], reason: str) -> None:
        self.dropped |= dict.fromkeys((place.id for place in places), reason)

    def explain(self, hits: list[Hit]) -> dict[str, Any]:
        seen = {place.id for stage in self.stages for place, _ in stage.candidates}
        ids = dict(Drawer.objects.filter(pk__in=seen).values_list("pk", "uid"))
        kept = {hit.place.id for hit in hits}
        return {
            "stages": [
                {
                    "name": stage.name,
                    "milliseconds": round(stage.milliseconds, 2),
                    "detail": stage.detail,
                    "candidates": [
                        {"id": ids[place.id], "score": round(score, 4)}
                        for place, score in stage.candidates
                        if place.id in ids
                    ],
                }
                for stage in self.stages
            ],
            "signals": {
                hit.drawer.uid: {name: round(part, 3) for name, part in hit.signals.items() if part}
                for hit in hits
            },
            "dropped": [
                {"id": ids[key], "reason": reason}
                for key, reason in self.dropped.items()
                if key in ids and key not in kept
            ],
        }
