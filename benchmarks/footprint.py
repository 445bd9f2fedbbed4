"""Compare this checkout's size, time to start, memory and idle time with an earlier commit's.

python -m benchmarks.footprint [--commit b40842f] [--starts 3] [--idle 60] [--large locomo10.json]

With --large, memory is also measured at 100,000 drawers, which takes several minutes more.
Memory is the PSS of the server's processes, without PostgreSQL.
"""

import argparse
import json
import subprocess
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from uuid import uuid4

import psutil

from benchmarks.support import release
from benchmarks.support.driver import MCP_HEADERS, Palace, mcp_search, workspace
from benchmarks.support.receiver import Receiver
from benchmarks.support.resource_usage import megabytes_of, peak_memory, processor_seconds
from benchmarks.support.traffic import OPEN_POLICY, wait_for
from palace.database.embedded import EmbeddedDatabase

WING = "home"
NOTE, QUESTION = "Ostrava Heating services the boiler every May.", "Who services the boiler?"
SUBJECT = "the boiler"  # an answer may have the note, or an earlier prompt
SETTLING_SECONDS = 20  # a cluster that has run out of work ends within this time

Figures = dict[str, float]


def measure_size(palace: Palace) -> Figures:
    """Add up the blocks that the environment's files take on the disk."""
    files = list(Path(palace.command).parents[1].rglob("*"))
    sources = [file for file in files if "__pycache__" not in file.parts]
    return {
        "Installed, MB": sum(file.lstat().st_blocks for file in sources) / 2048,
        "Installed, with all bytecode, MB": sum(file.lstat().st_blocks for file in files) / 2048,
    }


def ask_by_command(palace: Palace) -> str:
    return palace.run("search", QUESTION, "--wing", WING)


def ask_by_hook(palace: Palace) -> str:
    """Send a prompt as Claude Code does. A hook that gives up on the server is run again."""
    for _ in range(15):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": uuid4().hex}
        payload = json.dumps(event | {"cwd": str(palace.home.path.parent), "prompt": QUESTION})
        if SUBJECT in (reply := palace.run("hook", "--wing", WING, stdin=payload)):
            break
        time.sleep(0.2)
    return reply


def time_first_answer(palace: Palace, ask: Callable[[Palace], str]) -> float:
    started = time.perf_counter()
    answer = ask(palace)
    seconds = time.perf_counter() - started
    palace.run("stop")
    if SUBJECT not in answer:
        raise SystemExit(f"Nothing was recalled: {answer}")
    return seconds


def measure_starts(palaces: list[Palace], times: int) -> list[Figures]:
    """The versions take turns, so that a change in the machine's load falls on both."""
    figures: list[Figures] = [{} for _ in palaces]
    for name, ask in [("a hook's answer", ask_by_hook), ("`palace search`", ask_by_command)]:
        rounds = [[time_first_answer(palace, ask) for palace in palaces] for _ in range(times)]
        for own, seconds in zip(figures, zip(*rounds, strict=True), strict=True):
            own[f"From stopped to {name}, s"] = median(seconds)
    return figures


def use(palace: Palace) -> None:
    """Use every entrance, and give the workers a job."""
    palace.api("POST", "/drawers", {"wing": WING, "text": f"The meter read {time.time_ns()}."})
    ask_by_hook(palace)
    ask_by_command(palace)
    for number in range(20):
        palace.timed_search(f"{QUESTION} And what happened on day {number}?")
        palace.request("POST", "/mcp", mcp_search(QUESTION), **MCP_HEADERS)
    palace.wait_until_embedded()


def use_reminders(palace: Palace) -> None:
    """Send one reminder, and leave another waiting for tomorrow."""
    with Receiver() as host:
        terms = {"name": uuid4().hex, "callback_url": host.url, **OPEN_POLICY}
        policy = palace.api("POST", "/contact-policies", terms)
        host.secret = policy["secret"]
        host.listen()
        for days in (0, 1):
            due_at = (datetime.now(UTC) + timedelta(days)).isoformat()
            task = {"policy": policy["id"], "wing": WING, "text": "Tea.", "reason": "Benchmark"}
            palace.api("POST", "/contact-tasks", task | {"due_at": due_at})
        wait_for("the reminder", lambda: host.arrivals)


def measure_memory(palace: Palace, name: str, *uses: Callable[[Palace], None]) -> Figures:
    """Start the server, use it, and leave it running."""
    supervisor = supervisor_of(palace.serve())
    with peak_memory(supervisor, every=0.5) as peak:
        for each in uses:
            each(palace)
    wait_for("the jobs", lambda: not palace.api("GET", "/status")["jobs"], 1)
    time.sleep(SETTLING_SECONDS)
    return {
        f"{name}, at rest, MB": megabytes_of(supervisor),
        f"{name}, at most while in use, MB": peak.megabytes,
    }


def measure_idling(palaces: list[Palace], seconds: float) -> list[Figures]:
    heads = [
        {"the server": supervisor_of(each), "PostgreSQL": EmbeddedDatabase(each.home).postmaster()}
        for each in palaces
    ]
    before = [{name: processor_seconds(head) for name, head in own.items()} for own in heads]
    time.sleep(seconds)
    return [
        {
            f"Idle, {name}, % of a core": 100 * (processor_seconds(head) - used[name]) / seconds
            for name, head in own.items()
        }
        for own, used in zip(heads, before, strict=True)
    ]


def supervisor_of(palace: Palace) -> psutil.Process | None:
    return psutil.Process(palace.server.pid) if palace.server else None


def measure_large(palace: Palace, source: Path, file: Path, drawers: int) -> Figures:
    """Each version fills its palace with its own bulk loader."""
    loader = next(source.glob("benchmarks/**/bulk.py")).relative_to(source).with_suffix("")
    python = Path(palace.command).with_name("python")
    command = [str(python), "-m", ".".join(loader.parts), str(file.resolve()), str(drawers)]
    with palace:
        subprocess.run(command, cwd=source, env=palace.env, check=True, stdout=subprocess.DEVNULL)
        palace.run("add", NOTE, "--wing", WING)
        palace.run("stop")  # the database sizes its buffers as it starts
        name = f"Memory at {drawers:,} drawers with reminders"
        return measure_memory(palace, name, use, use_reminders)


def report(old: Figures, new: Figures) -> None:
    for name in new:
        ratio = f"{new[name] / old[name]:.2f}" if old[name] else "-"
        shown = (f"{each[name]:.{0 if name.endswith('MB') else 2}f}" for each in (old, new))
        print(f"| {' | '.join([name, *shown, ratio])} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default=release.RELEASED)
    parser.add_argument("--starts", type=int, default=3, help="of each kind, for each version")
    parser.add_argument("--idle", type=float, default=60, help="seconds to watch an idle server")
    parser.add_argument("--large", type=Path, metavar="FILE", help="LoCoMo, to fill a palace from")
    parser.add_argument("--drawers", type=int, default=100_000, help="in the large palace")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="reuse the installations here")
    arguments = parser.parse_args()

    with workspace(arguments.keep) as folder, workspace() as homes:
        release.install_source(release.REPOSITORY, folder / "venv")
        commands = [release.install(folder, arguments.commit), str(folder / "venv/bin/palace")]
        print(f"| | {arguments.commit} | This checkout | Ratio |\n|---|---|---|---|", flush=True)
        with Palace(homes / "old", commands[0]) as old, Palace(homes / "new", commands[1]) as new:
            palaces = [old, new]
            report(*map(measure_size, palaces))
            for palace in palaces:
                palace.run("add", NOTE, "--wing", WING)
                palace.serve().wait_until_embedded()
                palace.run("stop")
            report(*measure_starts(palaces, arguments.starts))
            report(*(measure_memory(each, "Memory of a small palace", use) for each in palaces))
            report(*measure_idling(palaces, arguments.idle))
        if arguments.large:
            sources = [folder / f"source-{arguments.commit}", release.REPOSITORY]
            figures: list[Figures] = []
            for command, source in zip(commands, sources, strict=True):
                palace = Palace(homes / f"large-{len(figures)}", command)
                figures.append(measure_large(palace, source, arguments.large, arguments.drawers))
            report(*figures)


if __name__ == "__main__":
    main()
