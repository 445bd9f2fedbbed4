"""Compare a million drawers with 10,000: search, vector recall, other requests, and 16 agents.

python -m benchmarks.million locomo.json [--drawers 1000000] [--keep FOLDER]
"""

import os
import random
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import psutil

from benchmarks import console, scale
from benchmarks.support import bulk, corpus, locomo
from benchmarks.support.driver import Palace, exit_with_verdict, workspace
from benchmarks.support.load import wing_of
from benchmarks.support.resource_usage import peak_memory
from palace import startup
from palace.client import Palace as Client

AGENTS, TURNS_EACH = 16, 20
ROUNDS = 5
REQUESTS = ["/status", "/wings", "/drawers?wing=large", "/wake-up?wing=large", "/wake-up"]


def report_vector_recall(
    palace: Palace, samples: list[locomo.Sample], size: int, asked: list[str]
) -> float:
    palace.use_in_this_process()
    startup.load_django()
    from benchmarks.support.bulk_rows import SyntheticVectors
    from memories.models import Drawer

    synthetic, conversations = SyntheticVectors(samples), corpus.recombined(samples, size)
    vectors = np.vstack([synthetic.for_turns(turns).astype(np.float16) for turns in conversations])
    ids = Drawer.objects.order_by("pk").values_list("uid", flat=True)[: len(vectors)]
    wings = [wing_of(number // corpus.TURNS_PER_CONVERSATION) for number in range(len(vectors))]
    return scale.report_nearest(
        palace, asked, np.array(ids), np.array(wings), vectors.astype(np.float32).dot
    )


def report_requests(palaces: list[Palace]) -> None:
    rows = {
        path: [median_ms(partial(palace.api, "GET", path)) for palace in palaces]
        for path in REQUESTS
    }
    pages = dict(
        console.time_pages([console.log_in(palace) for palace in palaces], "large", ROUNDS)
    )
    by_ratio = sorted(pages.items(), key=lambda each: each[1][1] / each[1][0])
    for name, (small, large) in [*rows.items(), by_ratio[len(pages) // 2], *by_ratio[-15:]]:
        print(f"{large / small:6.2f} times  {small:5.0f} ms {large:6.0f} ms  {name}")
    print(f"of {len(pages)} pages of the console, those are the middle one and the worst")


def median_ms(request: Callable[[], Any]) -> float:
    times = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        request()
        times.append(1000 * (time.perf_counter() - started))
    return median(times)


def report_agents(palace: Palace, questions: list[str]) -> int:
    """Run many agents at once, and return how many of their turns went wrong."""
    agents = [palace.new_agent_client() for _ in range(AGENTS)]
    outcomes: list[str] = []

    def work(agent: Client, asked: list[str]) -> None:
        for question in asked:
            try:
                outcomes.append(_take_a_turn(agent, question))
            except Exception as error:
                outcomes.append(f"{type(error).__name__}: {error}")

    assert palace.server  # noqa: S101
    shares = [questions[number::AGENTS][:TURNS_EACH] for number in range(AGENTS)]
    started = time.monotonic()
    with peak_memory(psutil.Process(palace.server.pid)) as peak, ThreadPoolExecutor(AGENTS) as pool:
        list(pool.map(work, agents, shares))
    print(f"{AGENTS} agents, {time.monotonic() - started:.0f} s: {dict(Counter(outcomes))}")
    print(f"the server's processes, without PostgreSQL: at most {peak.megabytes} MB PSS")
    return sum(outcome != "right" for outcome in outcomes)


def _take_a_turn(agent: Client, question: str) -> str:
    agent.wake_up(wing="large")
    hits = agent.search(query=question)["results"]
    code = f"note_{os.urandom(6).hex()}"
    note = agent.add_drawer(wing="large", text=f"{code}: {question}", evidence=[hits[0]["id"]])
    agent.correct(id=note["id"], text=f"{code} is answered.", reason="It was found")
    found = agent.search(query=code, wing="large")["results"][0]
    return "right" if found["text"] == f"{code} is answered." else "its own note was not found"


def main() -> None:
    arguments = scale.parse_arguments(__doc__, drawers=1_000_000)
    sizes, queries = (arguments.smaller, arguments.drawers), arguments.queries

    samples = locomo.read(arguments.file)
    questions = locomo.distinct_questions(samples)
    random.Random(0).shuffle(questions)
    with workspace(arguments.keep) as folder, ExitStack() as stack:
        palaces = [stack.enter_context(Palace(folder / str(size))) for size in sizes]
        for palace, size in zip(palaces, sizes, strict=True):
            bulk.fill(palace, arguments.file, size)
        for palace in palaces:
            palace.serve().wait_until_embedded()
            for question in questions[-queries // 2 :]:
                palace.timed_search(question)
        growth = scale.report_growth(palaces, sizes, questions, queries)
        report_requests(palaces)
        nameless = scale.without_names(questions[:queries], samples)
        found = report_vector_recall(palaces[-1], samples, sizes[-1], nameless)
        wrong = report_agents(palaces[-1], questions[: 2 * queries])
    exit_with_verdict(
        {
            "p95 grows over 2.5 times": growth > 2.5,
            "vector recall is under 97%": found < 0.97,
            "turns that went wrong": wrong,
        }
    )


if __name__ == "__main__":
    main()
