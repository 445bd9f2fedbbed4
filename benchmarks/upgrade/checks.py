"""What must hold after an upgrade. A check yields a sentence for each broken promise."""

import hashlib
import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from psycopg.sql import SQL, Identifier

from benchmarks.upgrade import fill
from benchmarks.upgrade.computer import HOOK_FILES, Computer, wait_for
from palace import __version__

ROUTES = """
/drawers /drawers?wing=accounts /drawers?persona=Wren /drawers?world=saga /sources /review /identity
/facts/timeline /conflicts /entities /predicates /tunnels /diary /checkpoints /commitments /volumes
/agreements?wing=orchard /predictions /contact-policies/phone /contact-tasks /contact-deliveries
""".split()
# The last two share no word with their answers.
SEARCHES = {
    "When do the pears ripen?": "September",
    "total basket": "sum(prices)",
    "quince tonnes": "Quince",
    "桂花糕": "桂花糕",
    "修剪梨树的时间": "February",
    "备用钥匙在哪里": "under the pot",
}
# Indexes are made again, and the record of work and of what a session was shown moves on.
CHANGING_TABLES = (
    *("django_", "auth_permission", "palace_context", "palace_shown", "knowledge_visit"),
    *("memories_posting", "memories_embedding", "memories_pendingembedding"),
    *("memories_vectorspace", "memories_job", "memories_bookmark"),
)
# These note when a token was last used or a file last read, or describe a topic by today's model.
CHANGING_FIELDS = {
    "palace_token": ("last_used_at",),
    "memories_folder": ("fingerprint",),
    "memories_source": ("stamp", "recipe"),
    "memories_watch": ("counts", "synced_at", "due_at"),
    "knowledge_family": ("space", "centre", "weight", "words", "titled_size"),
}
FILES = (
    "ana/.claude*.json",
    "ana/.c*/*.*",
    "palace/*.txt",
    "palace/settings.env",
    "palace/originals/**/*",
)


@dataclass
class Before:
    """What the release had stored and had answered."""

    tokens: dict[str, str]
    replies: dict[str, Any] = field(default_factory=dict)
    rows: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)


def read_replies(computer: Computer) -> dict[str, Any]:
    replies = {route: computer.api("GET", route) for route in ROUTES}
    ids = [each["id"] for each in replies["/drawers"]["results"] if each["revision"] > 1]
    routes = (f"/drawers/{id}/{part}" for id in ids for part in ("history", "provenance"))
    return replies | {route: computer.api("GET", route) for route in routes}


def read_rows(computer: Computer) -> dict[str, list[dict[str, Any]]]:
    """Return the rows of every table, without what an upgrade may change."""
    rows = {}
    with computer.database() as database:
        tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        for table in (name for (name,) in tables if not name.startswith(CHANGING_TABLES)):
            select = SQL("SELECT to_jsonb(r) - %s::text[] FROM {} r").format(Identifier(table))
            found = database.execute(select, [list(CHANGING_FIELDS.get(table, ()))])
            rows[table] = [row for (row,) in found]
    # A drawer that has no topic yet may get one.
    rows["knowledge_membership"] = [row for row in rows["knowledge_membership"] if row["family_id"]]
    return rows


def read_files(computer: Computer) -> dict[str, str]:
    """Return the checksums of the hosts' settings, the home's own files and the originals."""
    found = (file for pattern in FILES for file in computer.folder.glob(pattern) if file.is_file())
    return {
        str(file.relative_to(computer.folder)): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in found
    }


def check_everything(computer: Computer, before: Before) -> list[str]:
    """Begin a session as a user would, wait for what that sets off, and check the palace."""
    computer.token = before.tokens["owner"]
    first = list(check_first_session(computer))
    computer.wait_for_jobs()
    return [
        *first,
        *check_stored(computer, before),
        *check_work(computer),
        *check_searches(computer),
        *check_tokens(computer, before.tokens),
        *check_hosts(computer),
        *check_doctor(computer),
    ]


def check_first_session(computer: Computer) -> Iterator[str]:
    """If the upgrade outlasts the hook of the session's start, a prompt brings the briefing."""
    handed = computer.hook("claude-code", "SessionStart", "upgrading", source="startup")
    computer.wait_for_server(__version__)
    briefing = handed or wait_for(
        lambda: computer.hook("claude-code", "UserPromptSubmit", "upgrading", prompt="Go on."),
        "the first briefing",
    )
    if fill.RULE not in briefing:
        yield f"The first briefing lacks the rule: {briefing}"


def check_stored(computer: Computer, before: Before) -> Iterator[str]:
    """Every row, file and reply is as it was, though it may have gained fields or neighbours."""
    replies = {route: computer.api("GET", route) for route in before.replies}
    yield from differences(before.rows, read_rows(computer), "rows")
    yield from differences(before.files, read_files(computer), "files")
    yield from differences(before.replies, replies, "replies")


def differences(old: Any, new: Any, place: str) -> Iterator[str]:
    """Yield what `old` has that `new` lacks or has changed."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old.keys() - {"summary"}:  # a reminder's outlook, whose wording may change
            yield from differences(old[name], new.get(name, "nothing"), f"{place} {name}")
    elif isinstance(old, list) and isinstance(new, list) and new:
        for item in old:
            if item == fill.ERASED_HEADING:  # the release left it behind, and the upgrade erases it
                continue
            yield from min((list(differences(item, each, place)) for each in new), key=len)
    elif old not in (new, []):
        yield f"{place}: {old!r} became {new!r}."


def check_work(computer: Computer) -> Iterator[str]:
    """Queued jobs have run, spooled events are stored once, and erased words stay out."""
    expected = {**dict.fromkeys([*fill.SPOOLED, *fill.QUEUED, fill.RULE], 1), fill.ERASED: 0}
    with computer.database() as database:
        texts = [text for (text,) in database.execute("SELECT text FROM memories_drawer")]
    for words, times in expected.items():
        if (count := sum(words in text for text in texts)) != times:
            yield f"{words!r} is stored {count} times."
    if fill.ERASED_HEADING.lower() in json.dumps(read_rows(computer)).lower():
        yield "An erased heading is still stored."
    for job in computer.api("GET", "/jobs")["results"]:
        if job["state"] == "failed":
            yield f"The job {job['kind']} failed: {job['message']}"
    for occasion in ("manual", "before-upgrade"):
        if not any(computer.home.path.glob(f"backups/*-{occasion}.zip")):
            yield f"There is no {occasion} backup."
    for file in computer.home.path.glob("spool/*"):
        yield f"{file.name} is left in the spool."


def check_searches(computer: Computer) -> Iterator[str]:
    for query, answer in SEARCHES.items():
        hits = computer.api("POST", "/search", {"query": query, "limit": 3})["results"]
        if not any(answer in hit["text"] for hit in hits):
            yield f"A search for {query!r} does not find {answer!r}."


def check_tokens(computer: Computer, tokens: dict[str, str]) -> Iterator[str]:
    """Each token may do what it could, and a host gets the reminder that was due, once."""
    computer.token = tokens["revoked"]
    if computer.request("GET", "/api/v1/status")[0] != 401:
        yield "A revoked token works."
    computer.token = tokens["limited"]
    if (wings := {x["wing"] for x in computer.api("GET", "/drawers")["results"]}) != {fill.WING}:
        yield f"A token for one wing reads {wings}."
    computer.token = tokens["host"]
    claims = [computer.api("POST", "/contact-deliveries/claim", {"policy": "phone"}) for _ in "12"]
    if (texts := [x["text"] for each in claims for x in each["results"]]) != [fill.DUE_REMINDER]:
        yield f"A host claims the reminders {texts}."
    computer.token = tokens["owner"]


def check_hosts(computer: Computer) -> Iterator[str]:
    """The commands that the release wrote into the settings brief, store and recall."""
    for host in HOOK_FILES:
        briefing = ask(computer, host, "SessionStart", source="startup")
        for words in (fill.RULE, fill.CHINESE_RULE, "You are Wren.", "Count the crates."):
            if words not in briefing:
                yield f"The briefing of {host} lacks {words!r}: {briefing}"
        prompt = f"When are the hives inspected, {host}?"
        if "first Monday" not in (
            recalled := ask(computer, host, "UserPromptSubmit", prompt=prompt)
        ):
            yield f"A prompt in {host} recalls {recalled!r}."
        with computer.tools(host) as tools:
            if prompt not in tools.tool("search", query=prompt):
                yield f"The tools of {host} do not find its prompt."
    computer.wait_for_jobs()


def ask(computer: Computer, host: str, event: str, **fields: str) -> str:
    """Return what a hook hands to a new session. On a busy machine, it may give up in between."""
    sessions = iter(range(1000))
    return wait_for(
        lambda: computer.hook(host, event, f"{host} {event} {next(sessions)}", **fields), event
    )


def check_doctor(computer: Computer) -> Iterator[str]:
    """OpenClaw's plugin is a copy, which the changelog tells its users to install again."""
    command = [computer.command, "doctor", "--json"]
    report = subprocess.run(command, env=computer.env, capture_output=True).stdout
    for finding in (each for check in json.loads(report)["checks"] for each in check["findings"]):
        if finding["fault"] and "palace install openclaw" not in finding["remedy"]:
            yield f"The doctor says: {finding['problem']}"
