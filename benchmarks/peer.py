"""Palace against MemPalace 3.11.0 in one run: mining the same files, then the same searches.

python -m benchmarks.peer locomo10.json [--exchanges 10000] [--project FOLDER]
"""

import argparse
import json
import shutil
import time
import uuid
from pathlib import Path
from statistics import median, quantiles

from benchmarks import corpus, locomo
from benchmarks.driving import Palace, workspace
from benchmarks.locomo import Turn
from benchmarks.mempalace import MemPalace

QUERIES = 300
WARM_UP = 10
TURNS_PER_SESSION = 200


def write_sessions(turns: list[Turn], folder: Path) -> None:
    """As Claude Code saves them, which both systems read."""
    folder.mkdir()
    for start in range(0, len(turns), TURNS_PER_SESSION):
        session = str(uuid.UUID(int=start))
        lines = [
            {
                "type": (role := ("user", "assistant")[number % 2]),
                "uuid": f"{session}-{number}",
                "sessionId": session,
                "timestamp": turn["time"],
                "message": {"role": role, "content": turn["text"]},
            }
            for number, turn in enumerate(turns[start : start + TURNS_PER_SESSION])
        ]
        (folder / f"{session}.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def report_mining(
    palace: Palace, peer: MemPalace, folder: Path, characters: int, chats: bool
) -> None:
    """Each command returns once its drawers can be searched by meaning."""
    started = time.perf_counter()
    palace.run(
        "mine", str(folder), "--wing", folder.name, "--mode", "convos" if chats else "project"
    )
    ours = time.perf_counter() - started
    peer.run(
        "mine", str(folder), "--wing", folder.name, "--mode", "convos" if chats else "projects"
    )
    theirs = time.perf_counter() - started - ours
    print(
        f"mining {characters:,} characters of {folder.name}: "
        f"Palace {characters / ours:,.0f} a second, MemPalace {characters / theirs:,.0f}: {theirs / ours:.2f}x",
        flush=True,
    )


def report_search(palace: Palace, peer: MemPalace, questions: list[str]) -> None:
    """Each query goes to both in turn, once, for the same number of results."""
    with peer.serving():
        drawers = palace.serve().api("GET", "/status")["drawers"]
        print(f"drawers: Palace {drawers:,}, MemPalace {peer.tool('status')['total_drawers']:,}")
        rows = []
        for question in questions[: WARM_UP + QUERIES]:
            ours = palace.timed_search(question, limit=5)
            started = time.perf_counter()
            if not peer.tool("search", query=question, limit=5)["results"]:
                raise SystemExit(f"MemPalace found nothing for {question!r}")
            rows.append((1000 * ours, 1000 * (time.perf_counter() - started)))
            time.sleep(0.1)  # its threads spin on after a query, and would slow the next
    ours_ms, theirs_ms = zip(*rows[WARM_UP:], strict=True)
    for name, ms in (("Palace", ours_ms), ("MemPalace", theirs_ms)):
        print(f"{name} search: median {median(ms):.1f} ms, p95 {quantiles(ms, n=20)[-1]:.1f} ms")
    print(f"Palace takes {median(ours_ms) / median(theirs_ms):.3f} of MemPalace's time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--exchanges", type=int, default=10_000, help="MemPalace's drawers")
    parser.add_argument("--project", type=Path, help="also mine this folder's Python files")
    parser.add_argument("--keep", type=Path, help="a folder to work in; a second run only searches")
    arguments = parser.parse_args()

    samples = locomo.read(arguments.file)
    questions = list(dict.fromkeys(q.text for sample in samples for q in sample.questions))
    turns = [t for each in corpus.conversations(samples, 2 * arguments.exchanges) for t in each]
    with workspace(arguments.keep) as folder, Palace(folder / "home") as palace:
        peer = MemPalace(folder / "peer")
        if not (chats := folder / "chats").exists():
            peer.install()
            palace.run("embed")  # neither first set-up nor a model's download is timed
            write_sessions(turns, chats)
            report_mining(palace, peer, chats, sum(len(turn["text"]) for turn in turns), chats=True)
        report_search(palace, peer, questions[::3])
        if arguments.project:
            palace.run("stop")
            palace.run("embed")
            code = folder / "code"
            shutil.copytree(arguments.project, code, ignore=shutil.ignore_patterns("__pycache__"))
            characters = sum(len(file.read_text()) for file in code.rglob("*.py"))
            report_mining(palace, peer, code, characters, chats=False)


if __name__ == "__main__":
    main()
