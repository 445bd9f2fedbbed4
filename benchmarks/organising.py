"""Measure organising a wing of 100,000 drawers on a running server.

This reports the time against a wing of a quarter the size, the memory, a second run after 100 more
drawers, and the speed of search meanwhile.

python -m benchmarks.organising locomo.json [--keep FOLDER]
"""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle
from statistics import quantiles
from typing import NamedTuple

import psutil

from benchmarks.support import corpus, locomo
from benchmarks.support.driver import Palace, workspace
from benchmarks.support.load import fill

SIZES = (25_000, 100_000)
WING, NEW_DRAWERS = "all", 100
PAUSE_SECONDS = 0.1  # between searches
# Undoes an earlier run's organising. The server does not organise a wing by itself after a failure.
RESET_SCRIPT = """
from palace import startup; startup.prepare()
from django.db import connection
from memories.models import Job, Wing
for wing in Wing.objects.all():
    Job.objects.create(kind="organise", wing=wing, state="failed", finished_at="2999-01-01T00:00Z")
cursor = connection.cursor()
cursor.execute("TRUNCATE knowledge_visit, knowledge_family, knowledge_proposal CASCADE")
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    searches: list[float]


def organise(palace: Palace, questions: Iterator[str]) -> Run:
    assert palace.server  # noqa: S101
    supervisor = psutil.Process(palace.server.pid)
    started, searches, most = time.perf_counter(), [], 0
    job = palace.api("POST", "/organise", {"wing": WING})
    while job["state"] != "done":
        if job["message"]:
            raise SystemExit(job["message"])
        searches.append(search(palace, questions))
        with suppress(psutil.Error):  # the cluster starts for the job
            family = supervisor.children(recursive=True)
            workers = [each for each in family if "palace.server.cluster" in each.cmdline()]
            most = max(most, sum(each.memory_info().rss for each in workers))
        job = palace.api("GET", f"/jobs/{job['id']}")
    return Run(time.perf_counter() - started, most / 2**20, searches)


def search(palace: Palace, questions: Iterator[str]) -> float:
    time.sleep(PAUSE_SECONDS)
    return 1000 * palace.timed_search(next(questions), wing=WING)


def p95(times: list[float]) -> float:
    return quantiles(times, n=20)[-1]


def main() -> None:
    arguments = locomo.argument_parser(__doc__).parse_args()
    samples = locomo.read(arguments.file)
    questions = cycle(question.text for sample in samples for question in sample.questions)

    with workspace(arguments.keep) as folder:
        runs = []
        for size in SIZES:
            with Palace(folder / str(size)) as palace:
                fill(palace, arguments.file, size, WING)
                subprocess.run([sys.executable, "-c", RESET_SCRIPT], env=palace.env, check=True)
                palace.serve().wait_until_embedded()
                idle = [search(palace, questions) for _ in range(220)][20:]
                runs.append(whole := organise(palace, questions))

                stamp = str(time.time_ns())
                more = corpus.conversations(samples, size + NEW_DRAWERS)[
                    -NEW_DRAWERS // corpus.TURNS_PER_CONVERSATION :
                ]
                for number, turns in enumerate(more):
                    palace.api(
                        "POST",
                        "/conversations",
                        {"wing": WING, "key": f"{stamp} {number}", "turns": turns},
                    )
                palace.wait_until_embedded()
                again = organise(palace, questions)
                families = len(json.loads(palace.run("family", "list", "--json"))["results"])
                print(
                    f"{size:,} drawers: {families:,} families in {whole.seconds:.0f} s, "
                    f"{whole.seconds / runs[0].seconds:.1f} times the first size's; "
                    f"the cluster's processes at most {whole.megabytes:.0f} MB RSS together\n"
                    f"  after {NEW_DRAWERS} more: {again.seconds:.1f} s, "
                    f"{again.seconds / whole.seconds:.1%} of that\n"
                    f"  search p95 {p95(whole.searches):.0f} ms meanwhile and {p95(idle):.0f} "
                    "ms idle: "
                    f"{p95(whole.searches) / p95(idle):.2f} times"
                )


if __name__ == "__main__":
    main()
