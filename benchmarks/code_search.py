"""Measure how often a question about code finds the file that answers it.

python -m benchmarks.code_search [--peer] [--misses] [--keep FOLDER]
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.support import code_questions
from benchmarks.support.code_questions import HALVES, Question
from benchmarks.support.driver import Palace, workspace
from benchmarks.support.mempalace import MemPalace

WING = "packages"
RESULTS = 5

Ask = Callable[[str], list[str]]  # returns the path of each result's file


def ask_palace(palace: Palace, question: str, **options: Any) -> list[str]:
    request = {"query": question, "wing": WING, "limit": RESULTS, **options}
    return [hit["source"] for hit in palace.api("POST", "/search", request)["results"]]


def ask_peer(peer: MemPalace, question: str) -> list[str]:
    found = peer.tool("search", query=question, limit=RESULTS)["results"]
    return [hit["source_path"] for hit in found]


def report(name: str, ask: Ask, questions: list[Question], *, misses: bool = False) -> None:
    """Print how often the first result is from the right file, and how often any result is."""
    found = {
        each: [path.partition(f"/{WING}/")[2] for path in ask(each.text)] for each in questions
    }
    shares = [
        mean(not each.files.isdisjoint(found[each][:count]) for each in found if each.half == half)
        for half in HALVES
        for count in (1, RESULTS)
    ]
    print(f"{name:22}", *(f"{100 * share:15.1f}" for share in shares), flush=True)
    for each, files in found.items() if misses else ():
        if each.half == HALVES[0] and each.files.isdisjoint(files):
            print(f"  {each.text}\n    wanted {' '.join(each.files)}\n    got {' '.join(files)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", action="store_true", help="also measure MemPalace")
    parser.add_argument("--misses", action="store_true", help="list those of the tuning half")
    parser.add_argument("--keep", type=Path, help="a folder to work in, which a later run reuses")
    arguments = parser.parse_args()

    questions = code_questions.read()
    with workspace(arguments.keep) as folder, Palace(folder / "home") as palace:
        code_questions.copy_source(source := folder / WING)
        print(palace.run("mine", str(source), "--wing", WING))
        palace.serve().wait_until_embedded()
        print(f"{'':22}", *(f"{f'{half} @{n}':>15}" for half in HALVES for n in (1, RESULTS)))
        ask = partial(ask_palace, palace)
        report("Palace", ask, questions, misses=arguments.misses)
        report("Palace, words alone", partial(ask, vector_weight=0), questions)
        report("Palace, meaning alone", partial(ask, word_weight=0), questions)
        if arguments.peer:
            if not (peer := MemPalace(folder / "peer")).home.exists():
                peer.install()
            peer.run("mine", str(source), "--wing", WING)
            with peer.serving():
                report("MemPalace", partial(ask_peer, peer), questions)


if __name__ == "__main__":
    main()
