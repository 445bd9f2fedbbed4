"""Scoring predictions: Brier scores, calibration, and a comparison with a generic agent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from statistics import fmean, stdev
from typing import NamedTuple

ENOUGH_CASES = 20
CONFIDENCE = 0.95
BIN_EDGES = (0, 0.2, 0.4, 0.6, 0.8, 1)


class Case(NamedTuple):
    probability: float
    generic_probability: float | None
    outcome: bool


@dataclass(frozen=True)
class Bin:
    low: float
    high: float
    cases: int
    mean_probability: float
    share_true: float


@dataclass(frozen=True, kw_only=True)
class Score:
    assessed: int
    unsettled: int
    brier: float | None
    paired: int
    paired_brier: float | None
    generic_brier: float | None
    advantage: float | None
    interval: tuple[float, float] | None
    calibration: list[Bin]

    @property
    def too_few(self) -> bool:
        return self.assessed < ENOUGH_CASES

    @property
    def summary(self) -> str:
        if self.brier is None:
            return "No case has been assessed, so nothing is known."
        own = (
            f"Brier score {self.brier:.3f} over {_count_cases(self.assessed)} "
            "(0 is perfect, 0.25 a coin's)."
        )
        if self.too_few:
            own += f" That is too few to conclude anything: {ENOUGH_CASES} are needed."
        if self.unsettled:
            own += f" It leaves out {_count_cases(self.unsettled)} open, undecided or void."
        return f"{own} {self._comparison()}".strip()

    def _comparison(self) -> str:
        if self.advantage is None:
            return ""
        figures = (
            f"Advantage over a generic agent {self.advantage:+.3f} over {_count_cases(self.paired)}"
        )
        if not self.interval:
            return f"{figures}: too few to compare."
        low, high = self.interval
        if self.paired < ENOUGH_CASES:
            verdict = "too few to compare"
        else:
            verdict = "better" if low > 0 else "worse" if high < 0 else "no clear difference"
        return f"{figures} (95% interval {low:+.3f} to {high:+.3f}): {verdict}."


def score(cases: Sequence[Case], unsettled: int = 0) -> Score:
    pairs = [
        ((each.probability - each.outcome) ** 2, (each.generic_probability - each.outcome) ** 2)
        for each in cases
        if each.generic_probability is not None
    ]
    gains = [generic - own for own, generic in pairs]
    return Score(
        assessed=len(cases),
        unsettled=unsettled,
        brier=_mean([(each.probability - each.outcome) ** 2 for each in cases]),
        paired=len(pairs),
        paired_brier=_mean([own for own, _ in pairs]),
        generic_brier=_mean([generic for _, generic in pairs]),
        advantage=_mean(gains),
        interval=_confidence_interval(gains),
        calibration=_calibration_bins(cases),
    )


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def _count_cases(count: int) -> str:
    return f"{count} case{'s' * (count != 1)}"


def _calibration_bins(cases: Sequence[Case]) -> list[Bin]:
    """Return the bins that have cases. A bin includes its upper edge, and the first includes 0."""
    bins = []
    for low, high in pairwise(BIN_EDGES):
        if held := [each for each in cases if (low or -1) < each.probability <= high]:
            expected = fmean(each.probability for each in held)
            came = fmean(each.outcome for each in held)
            bins.append(Bin(low, high, len(held), expected, came))
    return bins


def _confidence_interval(gains: Sequence[float]) -> tuple[float, float] | None:
    """Return Student's t interval for the mean of paired differences, clipped to -1 and 1."""
    if len(gains) < 2:
        return None
    margin = _critical_t(len(gains) - 1) * stdev(gains) / math.sqrt(len(gains))
    return max(fmean(gains) - margin, -1), min(fmean(gains) + margin, 1)


@lru_cache(maxsize=1000)
def _critical_t(freedom: int) -> float:
    """Find the critical value by bisection. SciPy would be a large dependency for one number."""
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        angle = (low + high) / 2
        low, high = (angle, high) if _central_mass(angle, freedom) < CONFIDENCE else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _central_mass(angle: float, freedom: int) -> float:
    """Return the mass of Student's distribution within sqrt(freedom) * tan(angle) of 0."""
    is_odd, cosine = freedom % 2, math.cos(angle)
    total, term = 0.0, cosine**is_odd
    for power in range(is_odd, freedom - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    series = math.sin(angle) * total
    return (angle + series) * 2 / math.pi if is_odd else series
