"""Fit the weights of the ranking's signals, and report how they do on each set left out in turn.

python -m benchmarks.fit_ranking locomo.json:4000 memorybank.json:1000 [--keep FOLDER]

Each set is a file in LoCoMo's format, and the characters of results within which evidence counts.
The weights that it prints belong in memories/recall/scoring.py.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.support import locomo
from benchmarks.support.driver import Palace, workspace
from palace import startup

CANDIDATES = 140
SHARPNESS = 20  # turns a difference in score into the log odds of ranking above
RIDGE = 0.004

Floats = NDArray[np.float64]


@dataclass
class Questions:
    """A row for each piece of evidence, and a column for each candidate for its question."""

    signals: Floats  # how far the candidate leads the evidence, in each signal that is fitted
    lead: Floats  # the same for the other signals together, already weighted
    sizes: Floats  # each candidate's share of the budget
    own_size: Floats
    worth: Floats  # the piece's share of its question's evidence
    count: int

    def found(self, weights: Floats) -> float:
        """Return the share of all evidence that ranks within the budget."""
        spent = ((self.signals @ weights + self.lead > 0) * self.sizes).sum(axis=1) + self.own_size
        return float(self.worth @ (spent <= 1)) / self.count

    def missed(self, weights: Floats) -> tuple[float, Floats]:
        """Return a smooth count of the evidence that is beyond the budget, and its gradient."""
        ahead = expit(SHARPNESS * (self.signals @ weights + self.lead))
        spent = (ahead * self.sizes).sum(axis=1) + self.own_size
        slope = self.worth * 3 * spent**2 / (1 + spent**3) ** 2
        pull = slope[:, None] * SHARPNESS * ahead * (1 - ahead) * self.sizes
        return self.worth @ (spent**3 / (1 + spent**3)), np.tensordot(pull, self.signals, 2)


def fit(sets: list[Questions], signs: Floats) -> Floats:
    """Every fit starts from nothing but the signs, so that a set left out has had no say."""
    count = sum(each.count for each in sets)

    def loss(weights: Floats) -> tuple[float, Floats]:
        missed, gradients = zip(*(each.missed(weights) for each in sets), strict=True)
        penalty = RIDGE * weights @ weights
        slope = np.sum(gradients, axis=0) / count + 2 * RIDGE * weights
        return float(sum(missed) / count + penalty), slope

    bounds = [(0, None) if sign > 0 else (None, 0) for sign in signs]
    return minimize(loss, 0.2 * signs, jac=True, bounds=bounds).x


def rank_candidates(samples: list[locomo.Sample], characters: int, names: list[str]) -> Questions:
    rows = [row for each in samples for row in _rows(each, characters, names)]
    signals, lead, sizes, own_size, worth = map(np.array, zip(*rows, strict=True))
    count = sum(len(each.questions) for each in samples)
    return Questions(signals, lead, sizes, own_size, worth, count)


def _rows(
    sample: locomo.Sample, characters: int, names: list[str]
) -> Iterator[tuple[Floats, Floats, Floats, float, float]]:
    from knowledge.queries import related_facts
    from memories.callers import COMMAND_LINE
    from memories.models import Drawer
    from memories.recall.hits import Options
    from memories.recall.scope import scope_for
    from memories.recall.scoring import WEIGHTS
    from memories.recall.search import Search

    stored = Drawer.objects.filter(wing__name=sample.name)
    turn_of = dict(stored.values_list("pk", "locator__turn_id"))
    size_of = {pk: len(text) / characters for pk, text in stored.values_list("pk", "text")}
    pieces, weights = list(turn_of.values()), np.array([WEIGHTS[name] for name in names])
    for question in sample.questions:
        search = Search(question.text, Options(limit=100), related_facts)
        hits = search.rank(scope_for(COMMAND_LINE, wing=sample.name))[:CANDIDATES]
        hits += hits[-1:] * (padding := CANDIDATES - len(hits))
        parts = np.array([[hit.columns[name][hit.row] for name in names] for hit in hits])
        signals, rest = parts / weights, [hit.score for hit in hits] - parts.sum(axis=1)
        sizes = np.array([size_of[hit.candidate.id] for hit in hits])
        sizes[CANDIDATES - padding :] = 0
        for n in np.flatnonzero(sizes):
            if (turn := turn_of[hits[n].candidate.id]) in question.evidence:
                others = sizes * (np.arange(CANDIDATES) != n)
                worth = 1 / len(question.evidence) / pieces.count(turn)
                yield signals - signals[n], rest - rest[n], others, sizes[n], worth


def report(samples: dict[str, tuple[list[locomo.Sample], int]]) -> None:
    from memories.recall.scoring import BY_HAND, WEIGHTS

    names = [name for name in WEIGHTS if name not in BY_HAND]
    current = np.array([WEIGHTS[name] for name in names])
    sets = {name: rank_candidates(*each, names) for name, each in samples.items()}
    fitted = fit(list(sets.values()), np.sign(current))
    print(f"{'evidence within the budget':30}{'now':>10}{'fitted':>10}{'left out':>10}")
    for name, own in sets.items():
        others = [each for each in sets.values() if each is not own]
        trials = [current, fitted, *([fit(others, np.sign(current))] if others else [])]
        print(f"{name:30}", *(f"{100 * own.found(each):9.1f}" for each in trials))
    print(f"\n{'signal':30}{'weight':>10}{'points lost without it':>25}")
    for name, weight, without in zip(names, fitted, fitted * (1 - np.eye(len(names))), strict=True):
        lost = np.mean([each.found(fitted) - each.found(without) for each in sets.values()])
        print(f"{name:30}{weight:10.2f}{100 * lost:25.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", metavar="FILE:CHARACTERS")
    parser.add_argument("--keep", type=Path, help="a folder to work in, which a later run reuses")
    arguments = parser.parse_args()
    samples = {
        Path(file).name: (locomo.read(Path(file)), int(characters))
        for file, _, characters in (each.rpartition(":") for each in arguments.sets)
    }
    with workspace(arguments.keep) as folder, Palace(folder / "home") as palace:
        palace.serve()
        for each, _ in samples.values():
            locomo.store(palace, each)
        palace.use_in_this_process()
        startup.prepare()
        report(samples)


if __name__ == "__main__":
    main()
