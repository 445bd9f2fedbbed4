"""Compare Palace with MemPalace 3.11.0: mine the same files, then run the same searches.

python -m benchmarks.peer locomo.json [--exchanges 2500]
"""

import time
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.support import corpus, locomo, stdio
from benchmarks.support.driver import Palace, workspace
from benchmarks.support.mempalace import MemPalace

BLOCK = 25
OPENING = "<palace-memory>"
# A label, the pause before each query, and a number of blocks. A pause lets the caches go cold.
ROUNDS = [("warming up", 0.0, 1), ("back to back", 0.0, 8), ("after a pause", 0.1, 2)]


def report_mining(palace: Palace, peer: MemPalace, folder: Path, characters: int) -> None:
    """Time both `mine` commands. Each returns only once its drawers can be searched by meaning."""
    started = time.perf_counter()
    palace.run("mine", str(folder), "--wing", folder.name, "--mode", "convos")
    ours = time.perf_counter() - started
    peer.run("mine", str(folder), "--wing", folder.name, "--mode", "convos")
    theirs = time.perf_counter() - started - ours
    print(
        f"mining {characters:,} characters of {folder.name}: "
        f"Palace {characters / ours:,.0f} a second, MemPalace {characters / theirs:,.0f}: "
        f"{theirs / ours:.2f} times as fast",
        flush=True,
    )


def report_search(palace: Palace, peer: MemPalace, questions: list[str]) -> None:
    """Ask both systems for five results from all that they hold, through MCP on stdio.

    Each is asked each question once, and they take turns in blocks.
    """
    drawers, unasked = palace.serve().api("GET", "/status")["drawers"], iter(questions)
    while palace.api("GET", "/status")["jobs"].keys() & {"pending", "running"}:
        time.sleep(0.5)
    with peer.serving(), stdio.connect([palace.command, "mcp"], palace.env, peer.home) as agent:
        print(f"drawers: Palace {drawers:,}, MemPalace {peer.tool('status')['total_drawers']:,}")
        # Each searches, and tells whether it found anything.
        systems: dict[str, Callable[[str], object]] = {
            "Palace": lambda q: OPENING in agent.tool("search", query=q, limit=5, wing="*"),
            "MemPalace": lambda q: peer.tool("search", query=q, limit=5)["results"],
        }
        for label, pause, blocks in ROUNDS:
            times: dict[str, list[float]] = {name: [] for name in systems}
            answered: Counter[str] = Counter()
            for _ in range(blocks):
                block = list(islice(unasked, BLOCK))
                for name, search in systems.items():
                    time.sleep(0.5)  # for the other's threads to stop spinning
                    for question in block:
                        time.sleep(pause)
                        started = time.perf_counter()
                        answered[name] += bool(search(question))
                        times[name].append(1000 * (time.perf_counter() - started))
            ours, theirs = map(median, times.values())
            print(
                f"{label}: median {ours:.1f} ms against {theirs:.1f} ms: "
                f"{theirs / ours:.2f} times as fast. Of {blocks * BLOCK} searches, "
                f"{answered['Palace']} and {answered['MemPalace']} found something.",
                flush=True,
            )
            if 4 * min(answered.values()) < blocks * BLOCK:
                raise SystemExit("Most searches found nothing, so these times mean little.")


def main() -> None:
    parser = locomo.argument_parser(__doc__)
    parser.add_argument("--exchanges", type=int, default=2500, help="each has two turns")
    arguments = parser.parse_args()

    samples = locomo.read(arguments.file)
    questions = locomo.distinct_questions(samples)
    turns = [t for each in corpus.conversations(samples, 2 * arguments.exchanges) for t in each]
    with workspace(arguments.keep) as folder, Palace(folder / "home") as palace:
        peer = MemPalace(folder / "peer")
        if not (chats := folder / "chats").exists():
            peer.install()
            palace.run("embed")  # neither first set-up nor a model's download is timed
            corpus.write_sessions(turns, chats)
            report_mining(palace, peer, chats, sum(len(turn["text"]) for turn in turns))
            palace.run("organise", "--wing", chats.name)  # or the server would, while it is timed
        report_search(palace, peer, questions[::2])


if __name__ == "__main__":
    main()
