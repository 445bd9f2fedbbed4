"""Filling a home with every kind of thing, through the released commands and API alone."""

import signal
from pathlib import Path
from typing import Any
from urllib.parse import quote

from benchmarks.support.agent_logs import as_lines
from benchmarks.support.sample_files import write_pdf, write_workbook
from benchmarks.upgrade.computer import Computer
from palace.database.location import embedded_parameters

VERSION = "0.1.0"
WING = "orchard"
RULE = "Always use pnpm in this project, never npm."
CHINESE_RULE = "以后提交信息都要用中文写。"
ERASED_HEADING, ERASED = "Zyxwalrus", "The barn has an alarm behind the door."
PASSWORD = "a long walk among pears"  # noqa: S105
DUE_REMINDER = "Order the crates."
# These wait in the spool. The last was stored too, as when a reply comes after the hook gave up.
SPOOLED = ["The cider press arrives on the ninth.", "I have noted the press.", "Oil the press."]
# Each of these is stored by a job that is still queued.
QUEUED = ["Let me count the ladders.", "The frost came early this year."]
FILES = {
    "orchard/cart.py": 'def total(prices):\n    """Add up a basket."""\n    return sum(prices)\n',
    "orchard/README.md": "# Orchard\n\nA fruit shop.\n\n## Delivery\n\nThe van leaves at six.\n",
    "orchard/plan.md": f"# {ERASED_HEADING}\n\n{ERASED}\n\n## Costs\n\nA crate costs two euros.\n",
    "notes/MEMORY.md": "- The spare key is under the pot.\n- 媽媽最喜歡桂花糕。\n",
    "chats/bees.txt": "> When are the hives inspected?\nOn the first Monday of each month.\n\n"
    "> Who does it?\nBo does.\n\n> Thanks.\nYou are welcome.\n",
}


def fill(computer: Computer) -> None:
    """Store the finished things, and leave the detached server running."""
    for name, text in FILES.items():
        _write(computer.user / name, text)
    _write(computer.user / ".claude/settings.json", '{"theme": "dark"}')
    for host in ("claude-code", "codex", "claude-desktop", "openclaw"):
        computer.run("install", host)
    computer.token = computer.run("token", "create", "script", "--role", "owner").strip()
    computer.hook("claude-code", "SessionStart", "first", source="startup")
    computer.wait_for_server(VERSION)
    for part in (_add_files, _add_chats, _add_notes, _add_facts, _add_diary, _add_reminders):
        part(computer)
    computer.api("POST", "/organise", {"wing": WING})
    computer.wait_for_jobs()
    family = computer.api("GET", f"/families?wing={WING}")["results"][0]
    computer.api("PATCH", f"/families/{family['id']}", {"title": "Fruit", "state": "published"})
    computer.run("password", stdin=f"{PASSWORD}\n{PASSWORD}\n")


def make_tokens(computer: Computer) -> dict[str, str]:
    tokens = {
        name: computer.run("token", "create", name, *options).strip()
        for name, *options in (["limited", "--wing", WING], ["revoked"], ["host", "--role", "host"])
    }
    computer.run("token", "revoke", "revoked")
    return tokens | {"owner": computer.token}


def leave_work_undone(computer: Computer) -> None:
    """Queue jobs with a server that has no workers, and spool events while that is suspended."""
    computer.run("stop")
    computer.run("add", "The tractor is serviced in May.", "--wing", WING)
    sockets = quote(embedded_parameters(computer.home)["host"])
    computer.env["PALACE_DATABASE_URL"] = f"postgresql://palace@/palace?host={sockets}"
    computer.serve("--only", "web")
    del computer.env["PALACE_DATABASE_URL"]

    log = _write_log(computer, "unmined", "How many ladders are there?", QUEUED[0], "Three.")
    computer.hook("claude-code", "PreCompact", "unmined", transcript_path=log)
    _write(computer.user / "notes/memory/2026-03-11.md", QUEUED[1])
    for watch in computer.api("GET", "/watches")["results"]:
        computer.api("POST", f"/watches/{watch['id']}/sync")
    computer.api("POST", "/organise", {"wing": WING, "mine": True})
    computer.api("POST", "/organise/extract", {"wing": WING})  # these two wait for a model
    computer.api("POST", "/narratives", {"form": "portrait", "subject": "user", "wing": WING})
    computer.api("POST", "/reindex")
    computer.api("POST", "/backups")

    computer.hook("codex", "UserPromptSubmit", "twice", prompt=SPOOLED[2], turn_id="1")
    computer.signal(suspended := computer.server_processes(), signal.SIGSTOP)
    computer.hook("claude-code", "UserPromptSubmit", "late", prompt=SPOOLED[0])
    computer.hook("claude-code", "Stop", "late", last_assistant_message=SPOOLED[1])
    computer.hook("codex", "UserPromptSubmit", "twice", prompt=SPOOLED[2], turn_id="1")
    computer.signal(suspended, signal.SIGKILL)
    if computer.server:
        computer.server.wait()


def _add_files(computer: Computer) -> None:
    write_pdf(computer.project / "pruning.pdf", ["Prune the pear trees in February."])
    write_workbook(computer.project / "yield.xlsx", Yield=[["Fruit", "Tonnes"], ["Quince", 4]])
    computer.run("mine", str(computer.project))
    chat = str(computer.user / "chats/bees.txt")
    computer.run("mine", chat, "--wing", WING, "--extract", "general")
    notes = {"path": str(computer.user / "notes"), "wing": "home", "mode": "memory"}
    computer.api("POST", "/watches", notes)
    computer.api("DELETE", f"/drawers/{_id_of(computer, ERASED)}")
    computer.run("exclude", str(_write(computer.user / "secret/diary.txt", "Mine.").parent))


def _add_chats(computer: Computer) -> None:
    said = [RULE, "Let me look at the lock file.", "Understood, I will use pnpm from now on."]
    log = _write_log(computer, "first", *said)
    computer.hook("claude-code", "UserPromptSubmit", "first", prompt=RULE, transcript_path=log)
    computer.hook("claude-code", "Stop", "first", last_assistant_message=said[-1])
    computer.hook("claude-code", "PreCompact", "first", transcript_path=log)
    computer.hook("codex", "UserPromptSubmit", "second", prompt=CHINESE_RULE)
    computer.hook("codex", "Stop", "second", last_assistant_message="好的，以后都用中文。")
    turns = [
        {"id": "1", "origin": "user", "text": "I am allergic to peanuts.", "time": "2026-03-09"},
        {"id": "2", "origin": "other_person", "speaker": "Bo", "text": "Then I bake a plum tart."},
    ]
    chat = {"wing": "home", "key": "supper", "persona": "Wren", "turns": turns}
    computer.api("POST", "/conversations", chat)
    with computer.tools("claude-code") as tools:
        tools.tool("remember", text="The shop's database listens on port 6543.")


def _add_notes(computer: Computer) -> None:
    def add(text: str, wing: str = WING, **fields: Any) -> str:
        return computer.api("POST", "/drawers", {"text": text, "wing": wing, **fields})["id"]

    def revise(id: str, verb: str, **fields: Any) -> None:
        computer.api("POST", f"/drawers/{id}/{verb}", {"reason": "Checked", **fields})

    computer.api("PUT", "/identity", {"text": "You are Wren."})
    pears = add("The pears ripen in August.")
    add("Book pickers for July.", evidence=[pears])
    revise(pears, "correct", text="The pears ripen in September.")
    revise(add("The ladder is in the shed."), "supersede", by=add("The ladder is in the barn."))
    for verb in ("refute", "retract", "archive", "confirm"):
        revise(add(f"A note to {verb}."), verb)
    add("Tabs\tand \\N, \\. and\r\nlines <b>梨</b> 🍐 stay", "preferences", pinned=True)
    add("The pears ripen in September")  # a duplicate, to be proposed
    add("The dragon guards the well.", world="saga")
    add("My salary is 3,000 euros.", "money")
    computer.api("PATCH", "/wings/money", {"name": "accounts", "sharing": "private"})
    add("Invoices are due in 30 days.", "store", room="bills")
    add("The till is emptied on Fridays.", "shop")
    computer.api("POST", "/wings/store/merge", {"into": "shop"})


def _add_facts(computer: Computer) -> None:
    home = {"wing": WING, "subject": "Ana", "predicate": "lives_in"}
    computer.api("POST", "/predicates", {"predicate": "lives_in", "single_valued": True})
    computer.api("POST", "/facts", {**home, "object": "Lyon", "valid_from": "2020"})
    computer.api("POST", "/facts/supersede", {**home, "object": "Valence", "at": "2024"})
    computer.api("POST", "/facts", {**home, "object": "Nice"})  # a conflict
    computer.api("POST", "/entities", {"wing": WING, "name": "Ana", "aliases": ["安娜"]})
    ends = {"from_wing": WING, "from_room": "general", "to_wing": "shop", "to_room": "bills"}
    computer.api("POST", "/tunnels", {"label": "yield sets prices", **ends})


def _add_diary(computer: Computer) -> None:
    def post(route: str, **fields: Any) -> str:
        return computer.api("POST", route, fields).get("id")

    post("/diary", agent="wren", text="We planned the harvest.", occurred_at="2026-03-09")
    post("/checkpoints", wing=WING, work="Harvest", pick_up="Count the crates.")
    post("/drawers", wing=WING, kind="commitment", text="I will mend the fence.")
    about = {"wing": WING, "evidence": [post("/drawers", wing=WING, text="Check my sums.")]}
    post("/agreements", text="Wren checks Ana's sums.", **about)
    claim = post("/hypotheses", text="I hurry.", context="Plans", agent_version="1", **about)
    case = post("/predictions", hypothesis=claim, case="I hurry today.", probability=0.3)
    seen = post("/drawers", wing=WING, text="No hurry was seen.")
    post(f"/predictions/{case}/assess", outcome=False, evidence=[seen])
    post("/volumes", wing=WING, title="A year", entries=[seen])


def _add_reminders(computer: Computer) -> None:
    def remind(text: str, due_at: str, **fields: Any) -> None:
        task = {"wing": WING, "text": text, "reason": "Asked", "due_at": due_at, "confirmed": True}
        computer.api("POST", "/contact-tasks", task | fields)

    terms = {"quiet_start": "00:00", "quiet_end": "00:00", "min_interval_minutes": 0}
    computer.api("POST", "/contact-policies", {"name": "phone", "enabled": True, **terms})
    remind("Water the seedlings.", "2026-03-08")
    (sent,) = computer.api("POST", "/contact-deliveries/claim", {"policy": "phone"})["results"]
    computer.api("POST", f"/contact-deliveries/{sent['id']}/acknowledge", {"outcome": "sent"})
    remind(DUE_REMINDER, "2026-03-09")
    remind("Call Bo.", "2099-01-01", recurrence="yearly")
    remind("Try grafting.", "2099-02-01", confirmed=False)


def _id_of(computer: Computer, words: str) -> str:
    drawers = computer.api("GET", f"/drawers?wing={WING}")["results"]
    return next(each["id"] for each in drawers if words in each["text"])


def _write_log(computer: Computer, session: str, prompt: str, *replies: str) -> str:
    """Write a session's log as Claude Code does, and return its path."""
    messages = [{"role": "user", "content": prompt}]
    messages += [{"role": "assistant", "content": text} for text in replies]
    records = (
        {
            "type": message["role"],
            "uuid": f"{session}-{number}",
            "parentUuid": f"{session}-{number - 1}" if number else None,
            "sessionId": session,
            "cwd": str(computer.project),
            "timestamp": f"2026-03-09T10:0{number}:00.000Z",
            "message": message,
        }
        for number, message in enumerate(messages)
    )
    return str(_write(computer.user / f".claude/projects/p/{session}.jsonl", as_lines(*records)))


def _write(file: Path, text: str) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file
