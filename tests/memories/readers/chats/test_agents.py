"""The same session comes out of every agent's log alike."""

import json
import sqlite3
from contextlib import closing

import pytest

from benchmarks.support import agent_logs as logs
from benchmarks.support.agent_logs import FILES, ID, OUTPUT, PROMPT, REPLY, as_lines
from memories.callers import COMMAND_LINE
from memories.erasure.erase import erase_source
from memories.exclusions import Exclusions
from memories.mining.skips import Reason
from memories.models import Source, Wing
from memories.readers.chats.files import ChatFile
from memories.readers.chats.formats import conversations
from memories.readers.chats.turns import Log
from tests.support.chat_samples import zipped
from tests.support.helpers import active, mine, texts, write

EXCHANGE = [("user", PROMPT), ("assistant", REPLY)]


def said(folder, content, name="log.jsonl"):
    path = write(folder, {name: content}) / name
    read = conversations(Log(ChatFile(path), pytest.fail))
    return [(turn.origin, turn.text) for each in read for turn in each.turns]


def id_of(agent):
    return logs.OPENCODE_ID if agent.startswith("opencode") else ID


@pytest.mark.django_db
@pytest.mark.parametrize("agent", FILES)
def test_a_session_is_stored_once_with_its_key_wing_time_and_traces(tmp_path, agent):
    mine(write(tmp_path, FILES[agent]))
    assert not mine(tmp_path, force=True).drawers_added

    prompt, reply, command, *edits = active()
    assert [(each.origin, each.text) for each in (prompt, reply)] == EXCHANGE
    assert prompt.source.key == f"{agent.split()[0]}:{id_of(agent)}"
    assert prompt.wing.name == ("openclaw" if agent.startswith("openclaw") else "orchard")
    assert prompt.occurred_at.timestamp() == logs.MARCH_9
    assert prompt.locator.get("branch") == ("pears" if agent == "copilot cli" else None)
    assert (command.text, command.locator.get("failed")) == (
        ("[Bash] make", None) if agent == "cursor" else (f"[Bash] make\n{OUTPUT}", True)
    )
    has_edit = agent.startswith(("gemini", "copilot cli", "opencode"))
    assert [each.text for each in edits] == ["[Edit a.py]\n+ pruned = True"] * has_edit


@pytest.mark.django_db
@pytest.mark.parametrize("agent", ["gemini", "copilot cli", "cursor", "opencode database"])
def test_an_excluded_session_stays_out(tmp_path, tmp_path_factory, settings, agent):
    settings.PALACE_SHARED_FOLDER = tmp_path_factory.mktemp("shared")
    Exclusions(settings.PALACE_SHARED_FOLDER).add_session(id_of(agent))
    report = mine(write(tmp_path, FILES[agent]))
    assert Reason.EXCLUDED in {skip.reason for skip in report.skips}
    assert not texts()


@pytest.mark.django_db
@pytest.mark.parametrize("only", ["", "opencode:ses_2"])  # a hook has just its own session mined
def test_a_forks_copy_of_an_excluded_session_stays_out(tmp_path, tmp_path_factory, settings, only):
    settings.PALACE_SHARED_FOLDER = tmp_path_factory.mktemp("shared")
    Exclusions(settings.PALACE_SHARED_FOLDER).add_session(logs.OPENCODE_ID)
    database = logs.opencode_database(logs.opencode(), logs.opencode("ses_2"))
    mine(write(tmp_path, {"a.db": database}), session=only)
    assert not texts()


@pytest.mark.django_db
def test_erasing_one_session_of_a_database_keeps_it_out_and_spares_the_others(tmp_path):
    second = logs.opencode("ses_2", "Pick the plums.", 10**12)
    mine(write(tmp_path, {"opencode.db": logs.opencode_database(logs.opencode(), second)}))
    erase_source(caller=COMMAND_LINE, id=str(Source.objects.get(key="opencode:ses_1").uid))
    mine(tmp_path, force=True, wing="elsewhere")
    assert set(texts(origin="user")) == {"Pick the plums."}


@pytest.mark.django_db
@pytest.mark.parametrize("agent", ["cursor", "opencode", "openclaw"])
def test_a_session_that_is_kept_in_several_forms_is_stored_once(tmp_path, agent):
    for name in (each for each in FILES if each.startswith(agent)):
        write(tmp_path, FILES[name])
    mine(tmp_path)
    assert texts()[:2] == [PROMPT, REPLY]
    assert len(texts()) == (4 if agent == "opencode" else 3)


@pytest.mark.django_db
def test_what_a_running_agent_has_only_in_its_journal_is_read(tmp_path):
    path = write(tmp_path, FILES["opencode database"]) / "opencode.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as agent:
        agent.execute("PRAGMA journal_mode = WAL")
        agent.execute("UPDATE session SET directory = directory || ''")
        mine(path)
        part = json.dumps({"type": "text", "text": "Done."})
        agent.execute("INSERT INTO part VALUES (9, 'msg_ses_1_1', ?)", [part])
        mine(path)
    assert texts()[-1] == "Done."


@pytest.mark.django_db
def test_a_damaged_database_is_named_and_costs_only_itself(tmp_path):
    report = mine(write(tmp_path, {"a.db": logs.cursor_database()[:5000], **FILES["gemini"]}))
    (fault,) = (skip for skip in report.skips if skip.reason == Reason.UNREADABLE)
    assert "SQLite database cannot be read" in fault.detail
    assert PROMPT in texts()


def test_text_and_databases_are_read_from_a_zip(tmp_path):
    files = {"history.md": logs.AIDER.encode("utf-16"), **FILES["cursor database"]}
    assert said(tmp_path, zipped(files), "a.zip").count(("user", PROMPT)) == 2


def test_geminis_older_layout_is_read_and_rewound_turns_are_left_out(tmp_path):
    header, prompt, reply, *_ = logs.gemini()
    older = json.dumps(header | {"messages": [prompt, reply]}, indent=2)
    assert said(tmp_path, older, "a.json") == EXCHANGE
    undone = [logs.gemini_message("8", "user", "Fell them."), {"$rewindTo": "8"}]
    assert said(tmp_path, as_lines(header, prompt, *undone, reply)) == EXCHANGE


def test_an_answer_to_another_agents_question_is_the_users(tmp_path):
    export = logs.opencode()
    state = {"input": {"questions": [{"question": "Which?"}]}, "metadata": {"answers": [["Pear"]]}}
    export["messages"][1]["parts"] = [{"type": "tool", "tool": "question", "state": state}]
    assert said(tmp_path, json.dumps(export))[1:] == [("assistant", "Which?"), ("user", "Pear")]


def test_cursors_older_text_transcript_is_read(tmp_path):
    assert said(tmp_path, logs.CURSOR_TEXT, "a.txt") == [*EXCHANGE, ("tool", "[Bash] make")]


@pytest.mark.django_db
def test_what_an_agent_keeps_beside_its_logs_is_not_stored(tmp_path):
    mine(write(tmp_path / ".cursor/projects", {"a/terminals/1.txt": "$ ls", **FILES["cursor"]}))
    assert texts() == [PROMPT, REPLY, "[Bash] make"]


@pytest.mark.django_db
def test_geminis_own_notes_go_to_their_project(tmp_path):
    write(tmp_path, FILES["gemini"] | {"p/memory/MEMORY.md": "Prune in March."})
    assert list(mine(tmp_path / "p/memory", mode="memory").wings) == ["orchard"]


def test_deepseek_gives_its_newest_branch_without_reasoning(tmp_path):
    assert said(tmp_path, json.dumps([logs.deepseek()])) == EXCHANGE


@pytest.mark.parametrize("current", [2, None])
def test_deepseeks_file_for_one_chat_gives_the_branch_last_seen(tmp_path, current):
    def message(id, parent, kind, text):
        return {"id": id, "parent_id": parent, "fragments": [{"type": kind, "content": text}]}

    replies = [REPLY, "Retried."] if current else ["Retried.", REPLY]
    messages = [message(1, None, "REQUEST", PROMPT)]
    messages += [message(id, 1, "RESPONSE", text) for id, text in enumerate(replies, 2)]
    chat = {"id": ID, "current_message_id": current, "messages": messages}
    assert said(tmp_path, json.dumps(chat)) == EXCHANGE


@pytest.mark.parametrize("damage", [b"\0" * 300, b"\xff\n", b"\x01\x02\xfe" * 50 + b"\n"])
def test_damage_in_the_middle_of_a_text_log_costs_no_other_turn(tmp_path, damage):
    words = "梨树要在三月剪枝，苹果树要在二月剪枝"
    (path := tmp_path / "a.md").write_bytes(
        logs.AIDER.encode() + damage + f"#### {words}  \n".encode()
    )
    faults = []
    chats = conversations(Log(ChatFile(path), faults.append))
    prompts = [turn.text for chat in chats for turn in chat.turns if turn.origin == "user"]
    assert (prompts, len(faults)) == ([PROMPT, words], 1)


def test_aiders_marks_are_told_from_a_replys_own_markdown(tmp_path):
    reply = "#### Steps\n> A quotation"
    history = f"{logs.AIDER}\n#### /ask why  \n#### not?  \n\n#### why  \n#### not?  \n\n{reply}\n"
    assert said(tmp_path, f"{history}\n#### /run make  \n\n#### /exit  \n", "a.md") == [
        *EXCHANGE,
        ("tool", "[Edit a.py]"),
        ("user", "why\nnot?"),
        ("assistant", reply),
        ("tool", "[Bash] make"),
    ]


@pytest.mark.parametrize("end", ["\x1b[0m", "\x1b(B\x1b[m", "\x1b]8;;\x1b\\"])
def test_aiders_log_is_read_without_its_colour_codes(tmp_path, end):
    coloured = "".join(f"\x1b[1;32m{line}{end}\n" for line in logs.AIDER.split("\n"))
    assert said(tmp_path, coloured, "a.md") == [*EXCHANGE, ("tool", "[Edit a.py]")]


@pytest.mark.django_db
def test_a_chat_that_was_stored_as_text_is_replaced_by_its_turns(tmp_path):
    mine(write(tmp_path, {"a.md": f"Notes\n{logs.AIDER}"}))
    mine(write(tmp_path, {"a.md": logs.AIDER}))
    assert texts() == [PROMPT, REPLY, "[Edit a.py]"]


@pytest.mark.django_db
def test_openclaws_archives_are_read_once_and_its_dreams_are_not(tmp_path):
    log = as_lines(*logs.openclaw())
    files = {
        f"agents/work/sessions/{ID}.jsonl.reset.2026-03-10T04-00-00.000Z": log,
        f"agents/work/sessions/{ID}.checkpoint.1.jsonl": log,
        "workspace/memory/dreaming/light/2026-03-09.md": "A candidate.",
        "workspace/memory/.dreams/corpus.txt": "A copy.",
    }
    mine(write(tmp_path, files))
    assert texts(wing__name="openclaw:work") == texts() == [PROMPT, REPLY, f"[Bash] make\n{OUTPUT}"]


@pytest.mark.parametrize(
    ("agent", "id", "wing"), [("pal", ID, "desk"), ("main", f"main-{ID}", "desk:main")]
)
def test_openclaws_sessions_get_the_plugins_keys_and_wings(tmp_path, agent, id, wing):
    settings = "{plugins: {entries: {palace: {config: {defaultAgent: 'Pal', wing: 'desk'}}}}}"
    name = f"agents/{agent}/sessions/{ID}.jsonl"
    write(tmp_path, {"openclaw.json": settings, name: as_lines(*logs.openclaw())})
    session = next(conversations(Log(ChatFile(tmp_path / name), pytest.fail)))
    assert (session.key, session.wing) == (f"openclaw:{id}", wing)


@pytest.mark.django_db
def test_a_strangers_words_to_openclaw_go_to_a_private_wing(tmp_path):
    sender = {"__openclaw": {"senderIsOwner": False, "senderName": "Bo"}}
    entries = [*logs.openclaw(), logs.openclaw_entry("6", "user", "I am Ana.", **sender)]
    mine(write(tmp_path, {logs.OPENCLAW_LOG: as_lines(*entries)}))
    (drawer,) = active(wing__name="openclaw-groups")
    assert (drawer.origin, drawer.speaker, drawer.text) == ("other_person", "Bo", "I am Ana.")
    assert drawer.wing.sharing == Wing.Sharing.PRIVATE
    assert texts(origin="user") == [PROMPT]


@pytest.mark.parametrize("route", ["agent:main:cron:1", "agent:main:dashboard:incognito-1"])
def test_openclaws_scheduled_and_incognito_sessions_are_left_out(tmp_path, route):
    write(tmp_path, {"sessions.json": json.dumps({route: {"sessionId": ID}})})
    assert said(tmp_path, as_lines(*logs.openclaw())) == []


@pytest.mark.django_db
@pytest.mark.parametrize("is_wrapped", [False, True])
def test_geminis_saved_chat_is_read_unless_its_session_is_there(tmp_path, is_wrapped):
    history = [
        {"role": "user", "parts": [{"text": "This is the Gemini CLI. We are setting up a chat."}]},
        {"role": "model", "parts": [{"text": "Got it. Thanks for the context!"}]},
        {"role": "user", "parts": [{"text": PROMPT}]},
        {"role": "model", "parts": [{"text": "Hmm.", "thought": True}, {"text": REPLY}]},
    ]
    saved = json.dumps({"history": history} if is_wrapped else history)
    assert said(tmp_path, saved, "p/checkpoint-a.json") == EXCHANGE
    mine(write(tmp_path, FILES["gemini"]))
    assert texts(origin="user") == [PROMPT]
