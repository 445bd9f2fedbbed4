"""Measure how much of each question's evidence a search returns, for a file in LoCoMo's format.

python -m benchmarks.recall locomo.json [--characters 4000] [--options '{"mode": "deep"}']
"""

import json
import time
from collections import defaultdict
from itertools import accumulate
from statistics import mean, median
from typing import Any

from benchmarks.support import locomo
from benchmarks.support.driver import Palace, workspace
from benchmarks.support.locomo import Question, Sample

COLUMNS = ("in budget", "R@5", "R@10", "session R@5", "session R@10")


def score_hits(question: Question, sample: Sample, hits: list[Any], characters: int) -> list[float]:
    """Return the share of the question's evidence that was found, for each of COLUMNS.

    A turn counts only if all of its pieces were returned.
    """
    turns = {
        turn["id"]: (key, turn["text"]) for key, each in sample.sessions.items() for turn in each
    }

    def whole(within: list[Any]) -> float:
        found: dict[str, int] = defaultdict(int)
        for hit in within:
            found[hit["locator"]["turn_id"]] += len(hit["text"])
        return mean(found[id] == len(turns[id][1]) for id in question.evidence)

    def sessions(count: int) -> float:
        first = list(dict.fromkeys(turns[hit["locator"]["turn_id"]][0] for hit in hits))[:count]
        return mean(key in first for key in {turns[id][0] for id in question.evidence})

    fitting = sum(spent <= characters for spent in accumulate(len(hit["text"]) for hit in hits))
    return [whole(hits[:fitting]), whole(hits[:5]), whole(hits[:10]), sessions(5), sessions(10)]


def report_recall(palace: Palace, samples: list[Sample], characters: int, options: Any) -> None:
    rows, seconds = defaultdict(list), []
    for sample in samples:
        for question in sample.questions:
            request = {"query": question.text, "wing": sample.name, "limit": 100, **options}
            started = time.perf_counter()
            hits = palace.api("POST", "/search", request)["results"]
            seconds.append(time.perf_counter() - started)
            row = score_hits(question, sample, hits, characters)
            rows[question.category].append(row)
            rows["~all"].append(row)
    print(f"{'':15}{'questions':>10}", *(f"{name:>13}" for name in COLUMNS))
    for category, values in sorted(rows.items()):
        means = (f"{100 * mean(column):13.1f}" for column in zip(*values, strict=True))
        print(f"{category.lstrip('~'):15}{len(values):10}", *means)
    print(f"median search: {1000 * median(seconds):.0f} ms")


def report_silence(palace: Palace, samples: list[Sample]) -> None:
    """Report how often automatic recall speaks up, in the right wing and in an unrelated one."""
    pairs = list(zip(samples, samples[1:] + samples[:1], strict=True))
    for label, side in (("its own conversation", 0), ("another conversation", 1))[: len(samples)]:
        spoke = [
            bool(palace.api("POST", "/recall", {"query": q.text, "wing": pair[side].name})["text"])
            for pair in pairs
            for q in pair[0].questions
        ]
        print(f"automatic recall speaks for {100 * mean(spoke):.1f}% of questions put to {label}")


def main() -> None:
    parser = locomo.argument_parser(__doc__)
    parser.add_argument("--characters", type=int, default=4000, help="the budget")
    parser.add_argument("--options", type=json.loads, default={}, help="for POST /search, as JSON")
    parser.add_argument("--every", type=int, default=1, help="ask only every Nth question")
    parser.add_argument("--silence", action="store_true", help="also measure automatic recall")
    arguments = parser.parse_args()

    samples = locomo.read(arguments.file)
    for sample in samples:
        sample.questions[:] = sample.questions[:: arguments.every]
    with workspace(arguments.keep) as folder, Palace(folder / "home") as palace:
        palace.serve()
        locomo.store(palace, samples)
        report_recall(palace, samples, arguments.characters, arguments.options)
        if arguments.silence:
            report_silence(palace, samples)


if __name__ == "__main__":
    main()
