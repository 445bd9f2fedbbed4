"""`palace serve`, with its real database, web process and django-q2 cluster."""

import json
import os
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from benchmarks import faults
from benchmarks.support import driver
from memories import limits
from palace.local.home import Home
from palace.local.server import find_server
from tests.support.helpers import write
from tests.support.running import Palace, assert_console_is_whole, wait_for

pytestmark = pytest.mark.usefixtures("real_model")


@pytest.fixture(scope="module")
def served(real_model):
    with Palace() as palace:
        yield palace.serve()


def remember(palace, text, wing="notes"):
    palace.api("POST", "/drawers", {"wing": wing, "text": text})
    palace.settle()


def top_hit(palace, query, wing="notes"):
    return palace.api("POST", "/search", {"query": query, "wing": wing})["results"][0]["text"]


def test_the_cluster_embeds_what_the_api_stores_with_the_web_processs_model(served):
    remember(served, "My puppy is afraid of thunder.")
    remember(served, "The tax forms are filed.")

    assert top_hit(served, "dog scared by storms") == "My puppy is afraid of thunder."
    wait_for(lambda: {job["state"] for job in served.api("GET", "/jobs")["results"]} == {"done"})
    with_model = [
        process
        for process in served.processes("python")
        if any("onnxruntime" in mapped.path for mapped in process.memory_maps())
    ]
    assert with_model == served.processes("palace.server.web")


def test_commands_find_the_server_and_search_without_django_or_a_proxy(served):
    served.run("mine", write(served.folder / "shop", {"a.md": "Money back within thirty days."}))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        done = served.attempt(
            "search", "refund", "--wing", "shop", PYTHONPROFILEIMPORTTIME="1", http_proxy=proxy
        )

    assert "Money back" in done.stdout
    assert "palace.local.server" in done.stderr
    assert not {"django", "numpy", "onnxruntime"} & set(done.stderr.split())


def test_wake_up_overview_read_and_search_work_through_the_server(served):
    served.run("identity", "I am Wren.")
    drawer = served.api(
        "POST", "/drawers", {"wing": "farm", "text": "The well runs dry in August."}
    )

    assert served.run("wake-up", "--wing", "farm").startswith("I am Wren.\n")
    for command in (["wake-up"], ["overview", "--wing", "farm"], ["read", drawer["id"]]):
        assert "runs dry in August" in served.run(*command)
    explained = served.run("search", "well", "--wing", "farm", "--budget", "99", "--explain")
    assert f"[{drawer['id']}, " in explained
    assert "diversify" in explained


def run_thinly(palace, *arguments, **options):
    """Run a command, and check that the server did the work."""
    done = palace.attempt(*arguments, PYTHONPROFILEIMPORTTIME="1", **options)
    assert not {"typer", "django"} & set(done.stderr.split()), arguments
    done.stderr = re.sub("import time:.*\n", "", done.stderr)
    return done


def test_the_server_runs_a_command_with_the_shells_folder_input_and_exit_code(served, monkeypatch):
    monkeypatch.setitem(served.options, "cwd", write(served.folder / "梨园", {"a.md": ""}))
    added = run_thinly(served, "add", "-", stdin="Prune in 二月.\x1b[0m\n")
    assert (added.returncode, added.stderr) == (0, "Added to 梨园/general.\n")
    assert (
        "Prune in 二月.\\x1b[0m"
        in run_thinly(served, "drawer", "show", added.stdout.strip()).stdout
    )
    assert re.search(r"梨园 +1 ", run_thinly(served, "status").stdout)

    refused = run_thinly(served, "search", "x", "--since", "May")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr.startswith("palace: since: 'May' is not a date")

    reader, writer = os.pipe()
    os.close(reader)
    unread = served.start("status", stdout=writer)
    os.close(writer)
    assert (unread.wait(), unread.stderr.read()) == (1, "")


def test_help_and_mistakes_are_left_to_the_commands_own_process(served):
    assert max(map(len, served.run("jobs", "-h", COLUMNS="54").splitlines())) <= 54
    mistaken = served.attempt("add")
    assert (mistaken.returncode, "Missing argument" in mistaken.stderr) == (2, True)


def test_a_shell_with_other_settings_keeps_them(served):
    tokyo = {"PALACE_TIME_ZONE": "Asia/Tokyo"}
    added = served.json("add", "x", "--wing", "w", "--at", "2026-03-01 09:00", **tokyo)
    assert datetime.fromisoformat(added["occurred_at"]) == datetime(2026, 3, 1, tzinfo=UTC)


def test_only_the_homes_secret_runs_a_command_and_only_an_everyday_one(served):
    secrets = find_server(Home(served.home)).secrets

    def send(secret, *arguments):
        body = json.dumps({"arguments": arguments, "folder": "/"})
        return served.fetch("POST", "/api/command", body, Authorization=f"Bearer {secret}")

    for secret in ("", served.token, secrets["agent"], secrets["host"]):
        assert send(secret, "status").status == 404
    assert json.loads(send(secrets["owner"], "status").text)["exit_code"] == 0
    assert json.loads(send(secrets["owner"], "token", "create", "new").text) == {}


def test_the_console_and_the_api_reference_need_no_network(served):
    assert_console_is_whole(served)


def test_concurrent_repeats_of_a_write_store_it_once(served):
    turn = {"id": "1", "origin": "user", "text": "once"}

    def send(_):
        served.api("POST", "/conversations", {"wing": "race", "key": "k", "turns": [turn]})
        note = {"wing": "race", "text": "once"}
        return served.api("POST", "/drawers", note, **{"Idempotency-Key": "k"})["id"]

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(send, range(16)))) == 1
    assert len(served.api("GET", "/drawers?wing=race")["results"]) == 2


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_request_is_refused(served, chunked):
    body = b" " * (limits.REQUEST_BYTES + 1)
    reply = served.fetch("POST", "/api/v1/drawers", iter([body]) if chunked else body)
    assert (reply.status, json.loads(reply.text)["error"]["code"]) == (413, "too_large")


@pytest.mark.parametrize("table", ["memories_job", "contacts_task"])
def test_a_change_of_work_is_announced_and_a_statement_that_changes_nothing_is_not(served, table):
    remember(served, "The gate sticks.")
    policy = served.api("POST", "/contact-policies", {"name": table})["id"]
    task = {"policy": policy, "wing": "w", "text": "Tea.", "reason": "r", "due_at": "2099"}
    served.api("POST", "/contact-tasks", task)
    with served.connect() as database:
        database.autocommit = True
        database.execute("LISTEN palace_jobs; LISTEN palace_contacts")

        def announced_by(condition):
            database.execute(f"UPDATE {table} SET uid = uid WHERE {condition}")
            heard = database.notifies(timeout=0)
            return [each.channel for each in heard if each.pid == database.info.backend_pid]

        assert announced_by("false") == []
        channel = "palace_jobs" if table == "memories_job" else "palace_contacts"
        assert announced_by("true") == [channel]


@pytest.mark.slow
def test_an_idle_server_has_no_cluster_and_the_doctor_knows_that_jobs_would_run(served):
    for text in ("The pump hums.", "The fence leans."):
        remember(served, text)
        wait_for(lambda: not served.processes("palace.server.cluster"))
    assert len(served.processes("python")) == 2
    with served.connect() as database:
        named = "SELECT FROM pg_stat_activity WHERE starts_with(application_name, 'palace worker')"
        assert database.execute(named).rowcount
    log = (served.folder / "serve.log").read_text()
    assert "starting it again" not in log
    assert "Traceback" not in log


def test_a_second_server_and_a_taken_port_are_refused(served, palace):
    assert f"already running at http://{served.address}" in served.refusal("serve")
    port = served.address.partition(":")[2]
    assert f"Port {port} is already in use" in palace.refusal("serve", "--port", port)
    assert palace.processes() == []


def test_no_kill_and_no_sleep_breaks_a_promise(palace):
    with driver.Palace(palace.home) as driven:
        broken = faults.inject_faults(driven, kills=len(faults.VICTIMS), sleep=1, pause=2)
    assert {promise for promise, times in broken.items() if times} == set()


@pytest.mark.parametrize("how", ["stop", "ctrl-c", "hang-up"])
def test_stopping_leaves_no_process(palace, how):
    palace.serve().api("POST", "/drawers", {"wing": "notes", "text": "This starts the cluster."})
    if how == "stop":
        palace.run("stop")
    elif how == "hang-up":  # the terminal sends one, and its shell another
        cluster = wait_for(lambda: palace.processes("palace.server.cluster"))[0]
        palace.server.send_signal(signal.SIGHUP)
        while cluster.is_running():
            time.sleep(0.005)
        palace.server.send_signal(signal.SIGHUP)
    else:
        palace.server.send_signal(signal.SIGINT)

    assert palace.server.wait(60) == 0
    assert palace.processes() == []
    assert "Traceback" not in (palace.folder / "serve.log").read_text()


def test_the_server_runs_without_a_model_and_catches_up_when_it_has_one(palace):
    palace.env["PALACE_EMBEDDING_MODEL"] = "none"
    palace.serve().api("POST", "/drawers", {"wing": "notes", "text": "The kettle is broken."})
    wait_for(lambda: palace.api("GET", "/status")["jobs"] == {"awaiting_configuration": 1})
    assert top_hit(palace, "kettle") == "The kettle is broken."

    palace.server.kill()  # which leaves its children for `stop` to find
    palace.run("stop")
    assert palace.processes() == []
    del palace.env["PALACE_EMBEDDING_MODEL"]
    palace.serve().settle()
    assert top_hit(palace, "cannot boil water") == "The kettle is broken."
