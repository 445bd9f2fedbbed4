"""Score what an agent is handed after weeks of sessions, through the real hook and MCP server.

python -m benchmarks.working_memory              # the scenarios that were used for tuning
python -m benchmarks.working_memory held-out     # those that never were

benchmarks/scenarios/README.md describes a scenario.
"""

import argparse
import json
import os
import shutil
import subprocess
import sysconfig
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

from benchmarks.support.driver import COMMAND, Palace, workspace

SCENARIOS = Path(__file__).with_name("scenarios")
# How much of a text counts. A character outside ASCII counts as four, as it takes more tokens.
CHARACTERS_READ = {"start": 4500, "prompt": 2600, "search": 2600}
LONGEST_REFUSAL = 400

Json = dict[str, Any]


def write_log(session: Json, project: Path, log: Path) -> None:
    """Write a session as Claude Code would have logged it."""
    day = datetime.now(UTC) - timedelta(session["days_ago"])
    began = day.replace(hour=session.get("hour", 10), minute=0, second=0, microsecond=0)
    messages = [message for step in session["steps"] for message in messages_of(step)]
    common = {
        "sessionId": log.stem,
        "cwd": str(project),
        "gitBranch": session.get("branch", "main"),
    }
    with log.open("w") as file:
        for number, (role, content) in enumerate(messages):
            line = common | {
                "type": role,
                "uuid": str(uuid4()),
                "timestamp": (began + timedelta(seconds=20 * number)).isoformat(),
                "message": {"role": role, "content": content},
            }
            print(json.dumps(line).replace("{root}", f"/home/me/{project.name}"), file=file)
    os.utime(log, (began.timestamp(), began.timestamp()))


def messages_of(step: Json) -> list[tuple[str, Any]]:
    if "tool" not in step:
        return list(step.items())
    call = {"type": "tool_use", "id": uuid4().hex, "name": step["tool"], "input": step["input"]}
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": step["output"]}
    return [
        ("assistant", [call]),
        ("user", [result | {"is_error": "error" in step and step["error"]}]),
    ]


def fill(palace: Palace, scenario: Json, folder: Path) -> None:
    """Mine the sessions first: a new palace embeds only afterwards, in the same batches each time.

    A text's vector depends a little on its batch, which is enough to tip a close check.
    """
    for name in scenario["projects"]:
        subprocess.run(["git", "init", "-q", folder / name], check=True)
    (logs := folder / ".claude").mkdir()
    for number, session in enumerate(scenario["sessions"]):
        write_log(session, folder / session["project"], logs / f"{UUID(int=number)}.jsonl")
    palace.run("mine", str(logs), "--mode", "convos")
    for name, packages in scenario["projects"].items():
        for package in packages:
            library = Path(sysconfig.get_path("stdlib"), package)
            shutil.copytree(library, folder / name / package, ignore=lambda *_: ["__pycache__"])
            palace.run("mine", str(folder / name))
    palace.serve().wait_until_embedded()


def ask(palace: Palace, check: Json, project: Path) -> tuple[str, str]:
    """Return the briefing that the agent has had, if any, and what the check itself brings."""
    session = str(uuid4())

    def hook(event: str, **more: Any) -> str:
        given = {"hook_event_name": event, "session_id": session, "cwd": str(project), **more}
        reply = json.loads(palace.run("hook", stdin=json.dumps(given)))
        return reply.get("hookSpecificOutput", {}).get("additionalContext", "")

    if check["via"] == "search":
        return "", search(palace, check["ask"], project)
    briefing = hook("SessionStart", source="startup")
    if check["via"] == "start":
        return "", briefing
    return briefing, hook("UserPromptSubmit", prompt=check["ask"], palace={"capture": False})


def search(palace: Palace, query: str, project: Path) -> str:
    call = {"name": "search", "arguments": {"query": query}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([COMMAND, "mcp"], cwd=project, env=palace.env, text=True, **pipes) as mcp:
        print(json.dumps(request), file=mcp.stdin, flush=True)
        reply = json.loads(mcp.stdout.readline() if mcp.stdout else "")
    return "\n".join(part["text"] for part in reply["result"]["content"])


def opening_of(text: str, size: int) -> str:
    sizes = accumulate(1 if character.isascii() else 4 for character in text)
    return text[: sum(total <= size for total in sizes)]


def find_faults(check: Json, briefing: str, text: str) -> Iterator[str]:
    allowed = LONGEST_REFUSAL if check["via"] == "search" else 0
    if check.get("silent") and opening_of(text, allowed) != text:
        yield "it is not silent"
    read, first = opening_of(text, CHARACTERS_READ[check["via"]]), len(text)
    for wanted in check.get("must", []):
        wordings = [wanted] if isinstance(wanted, str) else wanted
        places = [read.index(each) for each in wordings if each in read]
        first = min([first, *places])
        known = opening_of(briefing, CHARACTERS_READ["start"])
        if not (places or any(each in known for each in wordings)):
            yield f"{wordings[0]!r} is missing"
    yield from (f"{old!r} comes first" for old in check.get("old", []) if old in read[:first])
    yield from (f"{never!r} is there" for never in check.get("never", []) if never in text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", nargs="?", default="tuning", choices=["tuning", "held-out"])
    parser.add_argument("--show", action="store_true", help="Print what each failed check lacked.")
    arguments = parser.parse_args()
    passed, total = Counter[str](), Counter[str]()
    for file in sorted((SCENARIOS / arguments.set).glob("*.json")):
        scenario = json.loads(file.read_text("utf-8"))
        with workspace() as folder, Palace(folder / "home") as palace:
            fill(palace, scenario, folder)
            for check in scenario["checks"]:
                faults = list(find_faults(check, *ask(palace, check, folder / check["project"])))
                names = (file.stem, check["kind"], "all")
                total.update(names)
                passed.update(() if faults else names)
                if faults and arguments.show:
                    print(f"{file.stem}, {check.get('ask', 'start')!r}: {'; '.join(faults)}")
    for name in sorted(total):
        print(f"{name:24} {passed[name]} of {total[name]}")


if __name__ == "__main__":
    main()
