"""Time what a host and a person wait for: whole hooks, a new MCP session and everyday commands.

python -m benchmarks.hosts locomo.json [--drawers 2000] [--rounds 7]

Hooks are set against those of MemPalace 3.11.0 and of Palace's last release, and commands against
the start of a Python that does nothing. All that are compared take turns, on the same machine.
"""

import json
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.support import corpus, locomo, release, stdio
from benchmarks.support.driver import Palace, workspace
from benchmarks.support.mempalace import MemPalace

WING = "chats"
PROMPTS_PER_ROUND = 3
PAUSE_SECONDS = 0.25  # people take longer between prompts, and the last one is embedded meanwhile
COMMANDS = [
    "search {question}",
    "add {question}",
    "status",
    "wake-up --wing chats",
    "rules",
    "sessions",
    "read {drawer}",
    "drawer show {drawer}",
    "correct {drawer} {question} --reason mistaken",
    "wing list",
    "room list",
    "review list",
    "fact add {agent} asked {question}",
    "fact list",
    "diary write {agent} {question}",
    "diary read",
    "remind {question} tomorrow",
    "contact list",
    "jobs",
]

Work = Callable[[str], object]  # it is given a question


def take_turns(works: list[Work], questions: Iterable[str], pause: float) -> list[float]:
    """Return the median milliseconds of each."""
    times: list[list[float]] = [[] for _ in works]
    for question in questions:
        for work, taken in zip(works, times, strict=True):
            time.sleep(pause)
            started = time.perf_counter()
            work(question)
            taken.append(1000 * (time.perf_counter() - started))
    return list(map(median, times))


def report(label: str, ours: float, other: str, theirs: float) -> None:
    print(f"{label}: {ours:.0f} ms, or {ours / theirs:.2f} times {other} ({theirs:.0f} ms)")


def run(command: list[str], env: Mapping[str, str], folder: Path, event: Any = None) -> str:
    stdin = json.dumps(event) if event else ""
    done = subprocess.run(command, input=stdin, env=env, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{shlex.join(command)}: {done.stderr}")
    return done.stdout


class Hook:
    """Runs Palace's hook, and counts the runs that handed memories to the agent."""

    def __init__(self, palace: Palace, folder: Path, event: str) -> None:
        self.palace, self.folder, self.event = palace, folder, event
        self.session, self.recalled = str(time.time_ns()), 0

    def __call__(self, question: str) -> None:
        if self.event == "SessionStart":
            self.session = str(time.time_ns())
        event = {"hook_event_name": self.event, "session_id": self.session, "prompt": question}
        command = [self.palace.command, "hook"]
        reply = run(command, self.palace.env, self.folder, event | {"cwd": str(self.folder)})
        self.recalled += "additionalContext" in reply


def idle_hook(peer: MemPalace) -> Work:
    """MemPalace has no hook that recalls. This one, after a reply, finds nothing to save."""
    log = peer.home / "idle.jsonl"
    log.write_text(json.dumps({"message": {"role": "user", "content": "Hello."}}))
    event = {"session_id": "idle", "transcript_path": str(log), "stop_hook_active": False}
    command = [*peer.command("mempalace"), *"hook run --hook stop --harness claude-code".split()]
    return lambda _: run(command, peer.env, peer.home, event)


def compare_hooks(
    label: str, ours: Hook, released: Hook, peer: MemPalace, questions: list[str]
) -> None:
    own, idle, earlier = take_turns([ours, idle_hook(peer), released], questions, PAUSE_SECONDS)
    report(label, own, "MemPalace's idle hook", idle)
    report(label, own, f"that of {release.RELEASED}", earlier)
    print(f"  of {len(questions)}, {ours.recalled} and {released.recalled} brought memories")
    if not (ours.recalled and released.recalled):
        raise SystemExit("A hook recalled nothing. See `palace status`.")


def time_first_search(
    command: list[str], env: Mapping[str, str], folder: Path, tool: str, question: str
) -> float:
    """Return the milliseconds from starting the process, through the handshake, to the results."""
    started = time.perf_counter()
    with stdio.connect(command, env, folder) as server:
        reply = server.call("tools/call", name=tool, arguments={"query": question, "limit": 5})
        seconds = time.perf_counter() - started
    if not (reply.get("structuredContent") or json.loads(reply["content"][0]["text"]))["results"]:
        raise SystemExit(f"{tool} found nothing for {question!r}")
    return 1000 * seconds


def compare_first_searches(
    palace: Palace, peer: MemPalace, folder: Path, questions: list[str]
) -> None:
    servers = [
        ([palace.command, "mcp"], palace.env, folder, "search"),
        (peer.command("mempalace-mcp"), peer.env, peer.home, "mempalace_search"),
    ]
    times = [[time_first_search(*server, each) for server in servers] for each in questions]
    ours, theirs = map(median, zip(*times, strict=True))
    report("MCP, to the first search", ours, "MemPalace's", theirs)


def compare_commands(palace: Palace, folder: Path, questions: list[str]) -> None:
    def start_python(_: str) -> None:
        run([sys.executable, "-c", "pass"], palace.env, folder)

    for template in COMMANDS:
        # A drawer can be corrected only once.
        notes = ({"wing": WING, "text": f"{template} {n}"} for n in range(len(questions)))
        ids = [palace.api("POST", "/drawers", n)["id"] for n in notes if "{drawer}" in template]

        def run_command(question: str, template: str = template, ids: list[str] = ids) -> None:
            values = {"question": question, "agent": "ana", "drawer": ids.pop() if ids else ""}
            words = [word.format(**values) for word in template.split()]
            run([palace.command, *words], palace.env, folder)

        ours, bare = take_turns([run_command, start_python], questions, 0.05)
        name = template.partition(" {")[0]
        report(f"palace {name}", ours, "a bare Python's start", bare)


def fill_peer(peer: MemPalace, turns: list[locomo.Turn]) -> None:
    """It gets one session. Its idle hook reads no store, and a small one favours its search."""
    peer.install()
    corpus.write_sessions(turns[: corpus.TURNS_PER_SESSION], chats := peer.home / WING)
    peer.run("mine", str(chats), "--wing", WING, "--mode", "convos")


def main() -> None:
    parser = locomo.argument_parser(__doc__)
    parser.add_argument("--drawers", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()

    samples = locomo.read(arguments.file)
    questions, rounds = locomo.distinct_questions(samples)[::15], arguments.rounds
    turns = [turn for each in corpus.conversations(samples, arguments.drawers) for turn in each]
    with workspace(arguments.keep) as folder, ExitStack() as stack:
        peer, chats = MemPalace(folder / "peer"), folder / WING
        with ThreadPoolExecutor() as pool:
            filling = None if peer.home.exists() else pool.submit(fill_peer, peer, turns)
            ours = stack.enter_context(Palace(folder / "home"))
            released = stack.enter_context(release.driver(folder))
            if not chats.exists():
                corpus.write_sessions(turns, chats)
            for palace in (ours, released):
                palace.run("mine", str(chats), "--wing", WING, "--mode", "convos")
                palace.run("organise", "--wing", WING)  # or its server would, amid the timings
            if filling:
                filling.result()
        for palace in (ours, released):
            palace.serve().wait_until_embedded()
        print(f"drawers: {ours.api('GET', '/status')['drawers']:,}")

        # The start comes first, so that the timed prompts are no part of its briefing.
        for label, event, count in (
            ("start hook", "SessionStart", rounds),
            ("prompt hook", "UserPromptSubmit", PROMPTS_PER_ROUND * rounds),
        ):
            hooks = Hook(ours, chats, event), Hook(released, chats, event)
            compare_hooks(label, *hooks, peer, questions[:count])
        released.run("stop")

        compare_first_searches(ours, peer, chats, [turn["text"] for turn in turns[:3]])
        compare_commands(ours, chats, questions[-rounds:])


if __name__ == "__main__":
    main()
