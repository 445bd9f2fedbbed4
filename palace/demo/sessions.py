"""Playing the demo's sessions as a host would: through its events, and then its log."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import uuid4

from memories.callers import COMMAND_LINE
from memories.errors import ModelMissing
from memories.mining.miner import Miner
from memories.mining.options import Options
from memories.tasks import embed_now
from palace.demo.work import PROMPT, Call
from palace.local.heard import note_heard
from palace.local.home import Home
from palace.operations.invoke import invoke

HOST, WING = "claude-code", "shop"
STEP = timedelta(minutes=2)


def play(steps: list[str | Call], start: datetime) -> None:
    session, records = str(uuid4()), []

    def tell(event: str, at: datetime, text: str = "") -> None:
        fields = {"id": uuid4().hex, "host": HOST, "session": session, "wing": WING}
        invoke("host_event", COMMAND_LINE, fields | {"event": event, "at": at, "text": text})

    note_heard(Home.current(), HOST)
    tell("start", start)
    for number, step in enumerate(steps, 1):
        at = start + number * STEP
        if isinstance(step, Call):
            if step.failed:
                tell("failure", at + STEP / 2, step.output)
        elif step.startswith(PROMPT):
            tell("prompt", at, step.removeprefix(PROMPT))
        for role, content in _messages_of(step, f"call-{number}"):
            place = {"sessionId": session, "timestamp": at.isoformat(), "gitBranch": "main"}
            message = {"role": role, "content": content}
            records.append({"type": role, "uuid": str(uuid4()), "message": message, **place})
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, f"{session}.jsonl")
        log.write_text("".join(json.dumps(record) + "\n" for record in records))
        list(Miner(log, Options(wing=WING)).steps())
    with suppress(ModelMissing):
        list(embed_now())  # so that the next session can be reminded of this one


def _messages_of(step: str | Call, id: str) -> Iterator[tuple[str, Any]]:
    if isinstance(step, Call):
        yield "assistant", [{"type": "tool_use", "id": id, "name": step.tool, "input": step.input}]
        result = {"tool_use_id": id, "content": step.output, "is_error": step.failed}
        yield "user", [{"type": "tool_result", **result}]
    else:
        yield "user" if step.startswith(PROMPT) else "assistant", step.removeprefix(PROMPT)
