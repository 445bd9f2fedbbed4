"""What the server makes of a host's events."""

import json
import time
from datetime import date, timedelta

import pytest
from django.conf import settings
from django.utils import timezone

from benchmarks.support import agent_logs
from memories.errors import Forbidden
from memories.exclusions import Exclusions
from memories.mining import miner
from memories.mining.skips import Reason
from memories.models import Job, Source, Statement, Wing
from palace.hosts.context_window import Handover
from tests.support.chat_samples import as_lines, codex_line, codex_start, codex_turn, uid
from tests.support.helpers import (
    AGENT,
    active,
    add,
    call,
    log_line,
    mine,
    revise,
    saying,
    tell,
    texts,
    work,
    write,
)

pytestmark = pytest.mark.django_db

RULE = "We never deploy the orchard on Fridays."
ASKED = "Can we deploy the orchard on Fridays?"


@pytest.fixture
def exclusions():
    yield (exclusions := Exclusions(settings.PALACE_HOME))
    exclusions.file.unlink(missing_ok=True)


def test_a_prompt_gets_what_is_relevant_in_its_scope_and_else_nothing():
    rule = add(RULE, wing="orchard")
    add("I deploy the orchard on Fridays, in every project.", wing="preferences")
    for place in (
        {"wing": "journal"},
        {"wing": "orchard", "world": "oz"},
        {"wing": "orchard", "persona": "mia"},
    ):
        add("Secretly we deploy the orchard on Fridays.", **place)

    text = tell("prompt", ASKED)
    assert f"- [{rule.uid}, {timezone.localdate()}, user] {RULE}" in text
    assert ("every project" in text, "Secretly" in text, ASKED in text) == (True, False, False)
    assert tell("prompt", "Write a haiku about rain.") == tell("prompt", "Thanks!") == ""


def test_nothing_is_injected_twice_until_it_is_corrected_or_compacted_away():
    rule = add(RULE, wing="orchard")
    assert RULE in tell("start")
    revise("confirm", rule)
    assert tell("prompt", ASKED) == tell("start") == ""
    assert RULE not in tell("prompt", ASKED, host="codex", session="other", shared_as="session")
    assert RULE in tell("prompt", ASKED, session="another")

    revise("correct", rule, text="We always deploy the orchard on Fridays.")
    assert "always" in tell("prompt", ASKED)
    assert "always" not in tell("prompt", ASKED)
    tell("compact")
    assert "always" in tell("prompt", ASKED)
    assert "always" in tell("start", is_emptied=True)


def test_a_conversations_own_words_come_back_only_after_compaction():
    tell("prompt", RULE)
    assert tell("prompt", ASKED) == ""
    tell("compact")
    assert RULE in tell("prompt", ASKED)


def test_a_fork_is_handed_neither_the_briefing_again_nor_its_own_history():
    add("Always prune the pears in March.", wing="orchard")
    assert "March" in tell("start")
    tell("prompt", RULE)
    tell("reply", "Noted.", at=(replied := timezone.now()))
    assert tell("start", session="fork", forked_at=replied) == ""
    assert tell("prompt", ASKED, session="fork") == ""
    assert tell("prompt", "When do we prune the pears?", session="fork") == ""
    tell("compact", session="fork")
    assert RULE in tell("prompt", ASKED, session="fork")
    assert "March" in tell("start", session="stray", forked_at=replied - timedelta(hours=1))


def test_a_compacted_session_is_not_handed_its_own_summary(tmp_path):
    summary = json.loads(log_line("2", "user", "The quince exporter drops the last row."))
    lines = log_line("1", "user", "Go on.") + json.dumps(summary | {"isCompactSummary": True})
    tell("compact", transcript=str(write(tmp_path, {"s.jsonl": f"{lines}\n"}) / "s.jsonl"))
    work("mine")
    asked = "Which row does the quince exporter drop?"
    assert "last row" not in tell("start", is_emptied=True) + tell("prompt", asked)
    assert "last row" in tell("prompt", asked, session="another")


def test_all_that_one_event_hands_over_is_under_10_000_characters(monkeypatch):
    monkeypatch.setattr("palace.hosts.context_window.identity_text", lambda: "Gentle friend " * 400)
    for number in range(12):
        words = " ".join(
            f"{'aeiou'[n % 5]}{chr(98 + number)}{chr(98 + n // 5)}ple" for n in range(90)
        )
        add(f"We deploy the orchard on Fridays {words}", wing="orchard")
    assert 7000 < len(tell("prompt", ASKED, wake=True, budget=2000, remind_every=1)) < 10_000


@pytest.mark.parametrize("is_captured", [True, False])
def test_private_parts_are_neither_captured_nor_mined(tmp_path, is_captured):
    prompts = ["Pay <private>Ana 500</private> today.", "<private>Ana</private>", "So <private>Ana"]
    for prompt in prompts * is_captured:
        tell("prompt", prompt)
    log = "".join(log_line(str(n), "user", prompt) for n, prompt in enumerate(prompts))
    tell("end", transcript=str(write(tmp_path, {"s.jsonl": log}) / "s.jsonl"))
    work("mine")
    assert texts() == ["Pay [private] today.", "So [private]"]


@pytest.mark.parametrize(
    ("output", "stored"),
    [
        (
            "[Subagent hand-back] A notice. The report follows:\n  It is rows.py.\n    Line 3.\n"
            "agentId: a51 (use SendMessage)\n<usage>subagent_tokens: 2\ntool_uses: 0</usage>",
            "\nIt is rows.py.\n  Line 3.",
        ),
        ("It is rows.py.\n<usage>total_tokens: 2</usage>", "\nIt is rows.py."),
        ("Async agent launched successfully. (A notice.)\nagentId: a51 (internal)", ""),
    ],
)
def test_a_subagents_report_is_stored_without_the_hosts_notices(tmp_path, output, stored):
    asked = {"type": "tool_use", "id": "t", "name": "Agent", "input": {"description": "Look"}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": output}
    log = log_line("1", "assistant", [asked]) + log_line("2", "user", [result])
    mine(write(tmp_path, {"s.jsonl": log}) / "s.jsonl", mode="convos", wing="orchard")
    assert texts() == [f"[Agent] Look{stored}"]


def test_what_a_hook_gave_up_on_is_stored_once_and_shown_later():
    add(RULE, wing="orchard")
    for late in (False, True):
        tell("start", id="a", is_late=late)
    assert RULE in tell("prompt", "Write a haiku.", id="b")
    tell("prompt", "Write a haiku.", id="b", is_late=True)
    assert texts(kind="turn") == ["Write a haiku."]
    assert RULE in tell("prompt", ASKED)


@pytest.mark.parametrize("event", ["start", "prompt"])
@pytest.mark.parametrize("seconds_left", [-1, 60])
def test_a_request_that_outlives_its_hook_uses_nothing_up(monkeypatch, event, seconds_left):
    add(RULE, wing="orchard")
    now, remember = timezone.now(), Handover._remember

    def slowly(*arguments):
        monkeypatch.setattr(timezone, "now", lambda: now + timedelta(minutes=2))
        remember(*arguments)

    monkeypatch.setattr(Handover, "_remember", slowly)
    tell(event, ASKED, id="a", is_late=True)
    assert tell(event, ASKED, id="a", deadline=now + timedelta(seconds=seconds_left)) == ""
    assert RULE in tell("prompt", ASKED if event == "prompt" else "Write a haiku.")


def test_a_wake_up_is_still_owed_if_the_prompt_that_brought_it_was_given_up_too():
    add(RULE, wing="orchard")
    tell("start", is_late=True)
    for late in (False, True):
        tell("prompt", "Write a haiku.", id="b", is_late=late)
    assert RULE in tell("prompt", "Write another.")


def test_a_host_that_keeps_nothing_injected_is_told_again():
    add(RULE, wing="orchard")
    tell("start", is_fleeting=True, is_late=True)
    assert tell("prompt", "Write a haiku.", is_fleeting=True) == ""
    for event in ("prompt", "prompt", "start", "start"):
        assert RULE in tell(event, ASKED, is_fleeting=True)
    assert tell("prompt", ASKED, is_fleeting=True) == ""  # the wake-up has it


def test_a_reminder_comes_every_so_many_prompts():
    due = ["diary_write" in tell("prompt", f"Step {n}.", remind_every=2) for n in range(4)]
    assert due == [False, True, False, True]


def test_what_an_agent_remembers_is_labelled_and_reaches_wake_up():
    call("add_drawer", AGENT, wing="orchard", text="Ana prefers pears.")
    assert "reported by the assistant] Ana prefers pears." in tell("start")


class TestMeetingTheLog:
    SAID = (
        ("prompt", "Go on."),
        ("reply", "Done. " * 300),
        ("prompt", "Go on."),
        ("reply", "Done."),
    )
    CALL = ({"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "ls"}},)
    RESULT = ({"type": "tool_result", "tool_use_id": "t", "content": ""},)
    LINES = (
        log_line("1", "user", "Go on.\n"),
        log_line("2", "assistant", CALL) + log_line("3", "user", RESULT),
        log_line("4", "assistant", SAID[1][1]),
        log_line("5", "user", "<command-name>/x</command-name><command-args>Go on.</command-args>"),
        log_line("6", "assistant", "Done."),
    )

    def whole(self):
        assert [drawer.position for drawer in active()] == list(range(len(texts())))
        return "".join("".join(texts()).split())

    @pytest.mark.parametrize(
        "order", ["hhhhlllll", "lllllhhhh", "hlhllhlhl", "hhhlhllll", "llhlhhlhl"]
    )
    def test_doubles_nothing_and_keeps_the_order_whichever_comes_first(self, tmp_path, order):
        said, written = iter(self.SAID), 0
        for step in order:
            if step == "h":
                event, text = next(said)
                tell(event, f"/x {text}" if event == "prompt" and texts() else text)
            else:
                written += 1
                mine(write(tmp_path, {"s.jsonl": "".join(self.LINES[:written])}))
        mine(tmp_path, force=True)
        assert self.whole().replace("/x", "") == f"Goon.[Bash]ls{'Done.' * 300}Goon.Done."
        assert Source.objects.count() == 1

    def test_a_rule_takes_the_logs_date_with_its_turn(self, tmp_path):
        tell("prompt", RULE)
        mine(write(tmp_path, {"s.jsonl": log_line("1", "user", RULE)}))
        assert Statement.objects.get().occurred_at.date() == date(2026, 3, 9)

    def test_a_leading_slash_is_kept(self, tmp_path):
        for prompt in ("/tmp is full", "/x /tmp is empty", "/review"):
            tell("prompt", prompt)
        command = "<command-name>/x</command-name><command-args>/tmp is empty</command-args>"
        log = log_line("1", "user", "/tmp is full") + log_line("2", "user", command)
        mine(write(tmp_path, {"s.jsonl": log}))
        assert texts() == ["/tmp is full", "/x /tmp is empty"]

    def test_a_machines_prompt_is_not_the_users_there_either(self, tmp_path):
        queued = {"type": "queued_command", "prompt": "Hi.", "origin": {"kind": "peer"}}
        log = [
            log_line("1", "user", "Run the nightly check.", promptSource="system"),
            log_line("2", "user", "Hello.", origin={"kind": "channel"}),
            as_lines({"type": "attachment", "uuid": "3", "attachment": queued}),
            log_line("4", "user", "Go on.", promptSource="typed", origin={"kind": "human"}),
        ]
        mine(write(tmp_path, {"s.jsonl": "".join(log)}))
        assert texts() == ["Go on."]

    def test_for_codex_too(self, tmp_path):
        for event, text in (("prompt", "Prune?"), ("reply", "Yes.")):
            tell(event, text, host="codex", session=uid("a"))
        mine(
            write(
                tmp_path,
                {"r.jsonl": as_lines(codex_start("a"), *codex_turn("1", "Prune?", "Yes."))},
            )
        )
        assert texts() == ["Prune?", "Yes."]

    def test_undoes_no_correction_or_erasure(self, tmp_path):
        tell("prompt", "Go on.")
        tell("reply", "Done.")
        revise("correct", saying("Done."), text="Not done.")
        call("erase_drawer", id=saying("Go on.").uid)
        for _ in range(2):
            mine(write(tmp_path, {"s.jsonl": self.LINES[0] + self.LINES[4]}), force=True)
            assert texts() == ["Not done."]

    def test_after_each_reply_by_itself(self, tmp_path):
        log = write(tmp_path, {"s.jsonl": "".join(self.LINES[:3])}) / "s.jsonl"
        tell(*self.SAID[1], transcript=str(log))
        work("mine")
        assert self.whole() == f"Goon.[Bash]ls{'Done.' * 300}"

    def test_at_the_end_of_a_session_by_itself(self, tmp_path):
        write(tmp_path, {"s.jsonl": "".join(self.LINES), "notes/a.md": "A note."})
        tell("prompt", "Go on.", wing="chosen")
        tell("end", transcript=str(tmp_path / "s.jsonl"), mine=str(tmp_path / "notes"))
        for job in Job.objects.filter(kind="mine"):
            assert miner.mine(job, time.monotonic() + 600)
        assert ("[Bash] ls" in texts(wing__name="chosen"), texts(wing__name="notes")) == (
            True,
            ["A note."],
        )


def test_an_excluded_folder_is_neither_captured_nor_told_anything_nor_mined(tmp_path, exclusions):
    add(RULE, wing="orchard")
    exclusions.file.write_text(f"/home/ana\n{tmp_path / 'taxes'}\n")
    assert tell("start") == tell("prompt", ASKED) == ""
    report = mine(write(tmp_path, {"s.jsonl": log_line("1", "user", ASKED), "taxes/a.md": "Owed."}))
    assert (texts(), [skip.reason for skip in report.skips]) == ([RULE], [Reason.EXCLUDED] * 2)


def test_mining_leaves_out_what_a_log_has_from_an_excluded_session_or_folder(tmp_path, exclusions):
    exclusions.file.write_text("/home/ana/taxes\n")
    exclusions.add_session(private := uid("private"))
    claude_code = [
        log_line("1", "user", "Resumed.", sessionId=private),
        log_line("2", "user", "Forked.", forkedFrom={"sessionId": private}),
        log_line("3", "user", "Kept."),
        log_line("4", "assistant", TestMeetingTheLog.CALL),
        log_line("5", "user", TestMeetingTheLog.RESULT, cwd="/home/ana/taxes"),
        log_line("6", "assistant", "Owed.", cwd="/home/ana/taxes/2026"),
    ]
    later = {"time": "2026-03-09T11:00:00.000Z"}
    codex = as_lines(
        codex_start("fork", forked_from_id=private, timestamp="2026-03-09T10:00:00.000Z"),
        codex_start("private"),
        *codex_turn("1", "Copied?", "Copied."),
        *codex_turn("2", "Own?", "Own.", **later),
        codex_line("turn_context", cwd="/home/ana/taxes", **later),
        *codex_turn("3", "Owed?", "Owed.", **later),
    )
    mine(write(tmp_path, {f"{uid('fork')}.jsonl": "".join(claude_code), "r.jsonl": codex}))
    assert sorted(texts()) == ["Kept.", "Own.", "Own?"]


def test_a_token_cannot_reach_the_servers_files_or_another_wing(client_as):
    def post(**fields):
        body = {
            "id": "1",
            "event": "end",
            "host": "bridge",
            "session": "s",
            "wing": "work",
        } | fields
        return host.post("/api/v1/events", body, format="json").status_code

    host = client_as("host", "work")
    assert (post(), post(transcript="/a/b.jsonl"), post(wing="journal")) == (200, 403, 403)
    assert post(event="reply", text="Done.", host="codex", transcript="/a/b.jsonl") == 200
    assert (Source.objects.get().path, Job.objects.filter(kind="mine").count()) == ("", 0)
    with pytest.raises(Forbidden):
        call("host_event", AGENT, id="1", event="prompt", host="h", session="s", wing="w", text="x")


def test_a_group_wing_that_a_token_created_becomes_private_until_the_owner_opens_it():
    def sharing_after_a_chat(session):
        tell("prompt", "Where is the key?", wing="home", session=session, is_group=True)
        return Source.objects.get(key__endswith=session).wing.sharing

    call("create_token", name="bridge", role="host", wings=["home", "home-groups"])
    assert sharing_after_a_chat("one") == Wing.Sharing.PRIVATE
    call("update_wing", wing="home-groups", sharing="normal")
    assert sharing_after_a_chat("two") == Wing.Sharing.NORMAL
    call("merge_wings", wing="home-groups", into="home")
    assert sharing_after_a_chat("three") == Wing.Sharing.NORMAL


def test_each_turn_of_a_session_goes_by_who_could_read_it(tmp_path):
    for session, first in (("began in private", False), ("began in a group", True)):
        for is_group in (first, not first, first):
            said = "I hate pears." if is_group else "I like apples."
            tell("prompt", said, session=session, is_group=is_group)
        said = log_line(session, "user", "I hate pears.", sessionId=session)
        log = write(tmp_path, {f"{session}.jsonl": said}) / f"{session}.jsonl"
        tell("end", session=session, transcript=str(log))
    work("mine")
    mine(tmp_path)
    assert set(texts(wing__name="orchard")) == {"I like apples."}
    assert set(texts(wing__name="orchard-groups", origin="other_person")) == {"I hate pears."}
    assert "pears" not in tell("start", session="next")
    assert "I hate pears." not in texts(origin="user")


@pytest.mark.parametrize(("days", "when"), [(0, "today"), (1, "yesterday")])
def test_the_user_is_told_once_what_was_loaded(days, when):
    def notice(session):
        fields = {"host": "claude-code", "session": session, "wing": "orchard"}
        return call("host_event", id=uid(session), event="start", **fields).get("notice")

    assert notice("first") is None
    at = timezone.now() - timedelta(days=days)
    tell("prompt", "From now on, always use pnpm and never npm in this project.", at=at)
    tell("prompt", "Plan the autumn pruning of the quince trees by the north wall.", at=at)
    tell("reply", "Start with the oldest tree, in November.", at=at)
    assert notice("second") == f"Palace: 1 rule, last session {when}"
    assert notice("second") is None


def test_only_the_live_session_is_read_from_opencodes_database(tmp_path):
    sessions = (agent_logs.opencode(), agent_logs.opencode("ses_2", "Pick the plums.", 10**12))
    log = write(tmp_path, {"opencode.db": agent_logs.opencode_database(*sessions)}) / "opencode.db"
    tell("reply", host="opencode", session="ses_2", transcript=str(log))
    work(miner.MINE_JOB)
    assert [each.key for each in Source.objects.all()] == ["opencode:ses_2"]
    mine(log, wing="orchard")
    assert Source.objects.count() == 2
