"""Claude Code logs of any size, shaped like those of someone who works with it all day.

Prompts and replies are recombined from the example conversations in benchmarks/sentences, and tools
read and print Django's source. As in real logs, most bytes are tool results and bookkeeping.
"""

import csv
import json
import os
import random
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from math import ceil
from pathlib import Path
from typing import Any

import django

Record = dict[str, Any]

SENTENCES = Path(__file__).parents[1] / "sentences"
TALKS = ("talk-terse-en.tsv", "talk-wordy-en.tsv", "talk-work-zh.tsv")
PROJECTS = ("orchard", "press", "cellar", "market", "ledger")  # the first has the newest session
SESSION_BYTES = 1 << 20
MOST_CALLS = 12  # for one prompt


def write_year(folder: Path, size: int, *, session_bytes: int = SESSION_BYTES) -> None:
    """Write about `size` bytes of sessions, spread over the projects and over the past year."""
    work, sessions = _Work(), ceil(size / session_bytes)
    for number in range(sessions):
        project = f"/home/ana/{PROJECTS[number % len(PROJECTS)]}"
        start = datetime.now(UTC) - timedelta(days=1 + 365 * number / sessions)
        log = folder / project.replace("/", "-") / f"{work.new_id()}.jsonl"
        log.parent.mkdir(parents=True, exist_ok=True)
        shared = {"sessionId": log.stem, "cwd": project, "gitBranch": "main", "version": "2.1.0"}
        with log.open("wb") as file:
            while file.tell() < session_bytes:
                for record in work.exchange(project):
                    start += timedelta(seconds=1)
                    record |= {"uuid": work.new_id(), "timestamp": start.isoformat(), **shared}
                    file.write(f"{json.dumps(record, ensure_ascii=False)}\n".encode())
        os.utime(log, (start.timestamp(), start.timestamp()))


class _Work:
    def __init__(self) -> None:
        self.rng = random.Random(0)
        self.talks = [_read_talk(SENTENCES / name) for name in TALKS]
        source = Path(django.__file__).parent
        self.files = [
            (str(path.relative_to(source)), path.read_text("utf-8").splitlines())
            for path in sorted(source.rglob("*.py"))
            if path.stat().st_size > 8000
        ]

    def new_id(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def exchange(self, project: str) -> Iterator[Record]:
        """Yield a prompt, some tool calls with their results, and a reply."""
        prompts, replies = self.rng.choice(self.talks)
        yield _message("user", self._some(prompts, 3))
        for _ in range(self.rng.randint(0, MOST_CALLS)):
            call: Record = {"type": "tool_use", "id": self.new_id()}
            call["name"], call["input"], output = self._call(project)
            thought = {"type": "thinking", "thinking": self._some(replies, 12)}
            yield _message("assistant", [thought | {"signature": self.rng.randbytes(300).hex()}])
            if self.rng.random() < 0.25:
                yield _message("assistant", self._some(replies, 2))
            yield _message("assistant", [call])
            result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
            yield _message("user", [result]) | {"toolUseResult": {"stdout": output}}
        yield _message("assistant", self._some(replies, 12))

    def _some(self, sentences: list[str], most: int) -> str:
        return " ".join(self.rng.sample(sentences, self.rng.randint(1, most)))

    def _call(self, project: str) -> tuple[str, Record, str]:
        name, lines = self.rng.choice(self.files)
        first = self.rng.randrange(len(lines))
        shown = "\n".join(lines[first : first + self.rng.randint(5, 150)])
        file = {"file_path": f"{project}/{name}"}
        return self.rng.choice(
            [
                ("Read", file, shown),
                ("Edit", file | {"old_string": "pass", "new_string": shown[:600]}, shown),
                ("Bash", {"command": f"tail -n +{first} {name}"}, shown),
            ]
        )


def _message(role: str, content: Any) -> Record:
    return {"type": role, "message": {"role": role, "content": content}}


def _read_talk(path: Path) -> tuple[list[str], list[str]]:
    """Return the user's sentences and the assistant's."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE) if row]
    return [row[2] for row in rows if "r" not in row[1]], [row[2] for row in rows if "r" in row[1]]
