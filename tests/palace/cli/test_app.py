"""The real `palace` program with no server running: storing, searching and bad settings."""

import os
import shutil
import signal
import socket
import stat
import subprocess
import sys

import pytest

from palace import manage
from tests.support import CHECKOUT
from tests.support.helpers import log_line, write
from tests.support.running import Palace, wait_for

NO_MODEL = {"PALACE_EMBEDDING_MODEL": "none"}
SHOP = {
    "docs/returns.md": "# Returns\nCustomers get their money back within thirty days.\n",
    "cart/totals.py": "def apply_coupon(cart, code):\n    return cart.total * 0.9\n",
    "log.jsonl": log_line("1", "user", "我们周五不发版。", cwd=None),
    ".env": "KEY=hunter2",
}


def count(palace, table):
    with palace.connect() as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_a_project_is_mined_and_found_by_words_and_meaning(palace, real_model):
    shop = write(palace.folder / "shop", SHOP)
    assert "cart" in palace.run("init", shop)

    assert "3 added" in palace.run("mine", shop, "--dry-run")
    assert palace.drawers() == []
    summary = palace.run("mine", shop)
    assert "holds secrets:\n  .env" in summary
    assert summary.endswith("Searchable by words and meaning.\n")
    assert "3 unchanged" in palace.run("mine", shop)

    assert f"1. {shop}/docs/returns.md, lines 1-2, Returns" in palace.run("search", "refund policy")
    assert palace.json("search", "apply_coupon")["results"][0]["locator"]["lines"] == [1, 2]
    assert palace.json("search", "no releases on Friday")["results"][0]["origin"] == "user"
    assert palace.json("status").items() >= {"drawers": 3, "unembedded": 0, "jobs": {}}.items()

    assert not stat.S_IMODE(palace.home.stat().st_mode) & 0o067
    assert not [link for p in palace.processes() for link in p.net_connections("inet")]
    palace.run("stop")
    assert palace.processes() == []


@pytest.mark.slow
def test_ctrl_c_then_a_second_run_resumes(palace, real_model):
    files = {f"{n:03}.md": f"# Bed {n}\nBeans.\n\n# Row {n}\nPeas.\n" for n in range(200)}
    palace.run("status")
    mining = palace.start("mine", write(palace.folder / "beds", files))
    wait_for(lambda: count(palace, "memories_source") > 3)
    mining.send_signal(signal.SIGINT)

    assert "again to resume" in mining.communicate()[1]
    assert mining.returncode == 130
    assert count(palace, "memories_drawer") == 2 * count(palace, "memories_source") < 400
    palace.run("mine", "beds")
    assert palace.json("status").items() >= {"drawers": 400, "unembedded": 0}.items()


def test_no_wait_leaves_the_vectors_to_a_background_process(palace, real_model):
    assert "background" in palace.run("mine", write(palace.folder / "shop", SHOP), "--no-wait")
    wait_for(lambda: count(palace, "memories_embedding") == 3)


def test_with_no_model_words_work_and_each_command_says_what_is_missing(palace):
    palace.env["PALACE_EMBEDDING_MODEL"] = missing = str(palace.folder / "no-model")
    assert missing in palace.run("mine", write(palace.folder / "shop", SHOP))

    search = palace.attempt("search", "coupon")
    assert "apply_coupon" in search.stdout
    assert missing in search.stderr
    assert missing in palace.run("status")
    assert missing in palace.refusal("embed")


def test_stored_text_stays_text_in_the_terminal_and_the_export(palace):
    text = "[bold]red\x1b[31m alert\u2028 next"
    palace.run("add", "-", "--wing", "w", "--at", "2026-03", stdin=text, **NO_MODEL)

    assert "[bold]red\\x1b[31m alert" in palace.run("search", "alert", "--since", "2026-03")
    assert palace.run("search", "alert", "--before", "2026-03") == ""
    assert [drawer["text"] for drawer in palace.drawers()] == [text]


def test_wings_and_tokens_are_managed(commands):
    for wing in ("a", "b"):
        commands.run("add", "note", "--wing", wing)
    commands.run("wing", "rename", "a", "c")
    assert "2 drawers" in commands.run("wing", "merge", "b", "c")

    assert len(commands.run("token", "create", "bot", "--wing", "c").split()) == 1
    assert commands.run("token", "list").splitlines()[1].split() == [
        "bot",
        "agent",
        "c",
        "any",
        "never",
    ]
    assert "already named" in commands.refusal("token", "create", "bot")
    assert "role: " in commands.refusal("token", "create", "x", "--role", "king")


def test_a_file_is_read_again_in_the_encoding_that_is_named(commands, tmp_path):
    (tmp_path / "a.txt").write_bytes("Łódź".encode("iso-8859-2"))
    commands.run("mine", "a.txt", "--wing", "w", "--encoding", "windows-1252")
    assert commands.run("lines", "a.txt") == "£ód¼\n"

    commands.run("mine", "a.txt", "--wing", "w", "--encoding", "iso-8859-2")
    assert commands.run("lines", "a.txt") == "Łódź\n"
    assert "not an encoding" in commands.refusal("mine", "a.txt", "--encoding", "klingon")


def test_bad_input_names_the_cause(commands, tmp_path):
    assert "nowhere does not exist" in commands.refusal("mine", "nowhere")
    write(tmp_path, {"a.bin": bytes(range(256))})
    assert "binary" in commands.refusal("mine", "a.bin")
    assert "since: 'May' is not a date" in commands.refusal("search", "x", "--since", "May")


def test_a_bad_setting_names_the_cause(palace):
    write(palace.folder, {"a.bin": "x"})
    assert "PALACE_HOME" in palace.refusal("status", PALACE_HOME=str(palace.folder / "a.bin"))
    assert "Europe/Paris" in palace.refusal("status", PALACE_TIME_ZONE="Mars/Base")
    assert "must look like" in palace.refusal("status", PALACE_DATABASE_URL="sqlite:///a.db")


def test_an_unreachable_database_is_named_without_its_password(palace):
    shutil.rmtree(palace.home)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://ana:hunter2@127.0.0.1:{closed.getsockname()[1]}/palace"
        said = palace.refusal("status", PALACE_DATABASE_URL=url)

    assert "Connection refused" in said
    assert "PALACE_DATABASE_URL" in said
    assert "hunter2" not in said
    assert not (palace.home / "postgres").exists()


def test_the_settings_file_can_name_another_database(palace):
    palace.run("add", "Shared note.", "--wing", "w", **NO_MODEL)
    url = f"postgresql://palace@/palace?host={palace.home}/sockets"
    with Palace(is_new=True) as other:
        write(other.home, {"settings.env": f'# mine\r\nPALACE_DATABASE_URL = "{url}"\r\n'})

        assert [drawer["text"] for drawer in other.drawers()] == ["Shared note."]
        assert stat.S_IMODE((other.home / "settings.env").stat().st_mode) == 0o600
        assert not (other.home / "postgres").exists()


def test_another_projects_settings_and_modules_are_left_alone(palace, real_model):
    trap = "raise SystemExit('imported from the working folder')"
    write(palace.folder, {"django.py": trap, "memories.py": trap, ".env": "PALACE_PORT=x"})
    palace.env |= {"DJANGO_SETTINGS_MODULE": "theirs", "DATABASE_URL": "x", "PGOPTIONS": "-c x=y"}
    assert palace.serve().api("GET", "/status")["drawers"] == 0


@pytest.mark.parametrize(
    "name",
    ["Ana's palace, 甲", pytest.param("long" * 30, marks=pytest.mark.slow)],
    ids=["odd", "long"],
)
@pytest.mark.slow
def test_first_commands_may_race_in_a_home_with_an_awkward_path(name):
    with Palace(home=name) as palace:
        palace.env |= NO_MODEL
        racers = [palace.start("add", n, "--wing", "w") for n in range(3)]
        assert [(racer.communicate()[1], racer.returncode)[1] for racer in racers] == [0, 0, 0]
        assert len(palace.drawers()) == 3


@pytest.mark.skipif(os.geteuid() != 0, reason="only root runs PostgreSQL from inside the home")
@pytest.mark.parametrize(("home", "cause"), [("a$b", "without"), ("closed/home", "may not enter")])
def test_under_root_a_home_that_postgresql_cannot_use_is_named(home, cause):
    with Palace(home=home) as palace:
        (palace.folder / "closed").mkdir(mode=0o700)
        assert cause in palace.refusal("status")


def test_manage_py_starts_no_database_for_translations(monkeypatch):
    started, ran = [], []
    monkeypatch.setattr("palace.database.readiness.start", lambda: started.append(True))
    monkeypatch.setattr("palace.startup.load_django", lambda: None)
    monkeypatch.setattr(manage, "execute_from_command_line", lambda words: ran.append(words[1]))
    for command in ("makemessages", "compilemessages"):
        monkeypatch.setattr(sys, "argv", ["manage.py", command])
        manage.main()
    assert (started, ran) == ([], ["makemessages", "compilemessages"])


def test_manage_py_works_on_first_use(palace):
    script = "from memories.models import Wing; print(Wing.objects.get().name)"
    command = [sys.executable, CHECKOUT / "manage.py", "shell", "-v0", "-c", script]
    assert subprocess.check_output(command, env=palace.env, text=True) == "preferences\n"
