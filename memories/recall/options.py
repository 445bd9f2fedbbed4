from dataclasses import dataclass


@dataclass(frozen=True)
class Depth:
    """How much work a mode does."""

    per_channel: int
    seeds: int
    postings: int
    reranked: int = 0


DEPTHS = {
    "fast": Depth(per_channel=100, seeds=60, postings=30_000),
    "deep": Depth(per_channel=300, seeds=150, postings=300_000, reranked=50),
}


@dataclass(frozen=True, kw_only=True)
class Options:
    limit: int = 10
    mode: str = "fast"
    word_weight: float = 1.0
    vector_weight: float = 1.0
    min_score: float = 0.0
    half_life_days: float | None = None
    mmr_lambda: float = 0.7
    collapse: bool = True

    @property
    def depth(self) -> Depth:
        return DEPTHS[self.mode]
