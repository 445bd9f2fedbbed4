"""The running server: a real cluster, real kills, and a host on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil
import pytest

from benchmarks.support.receiver import Receiver
from contacts import callbacks
from contacts.models import Policy
from tests.contacts.conftest import OPEN_TERMS
from tests.support import CHECKOUT
from tests.support.running import Palace, wait_for

EXAMPLE = CHECKOUT / "integrations" / "examples" / "receiver.py"


@pytest.fixture(scope="module")
def served():
    with Palace() as palace:
        palace.env["PALACE_EMBEDDING_MODEL"] = "none"
        yield palace.serve()


@pytest.fixture
def channel(served):
    def channel(*, listening=True, **terms):
        host = stack.enter_context(Receiver())
        policy = {"name": str(time.time_ns()), "callback_url": host.url, **OPEN_TERMS, **terms}
        made = served.api("POST", "/contact-policies", policy)
        host.secret, host.policy = made["secret"], made["id"]
        if listening:
            host.listen()
        return host

    with ExitStack() as stack:
        yield channel


def plan(palace, host, text="Hello."):
    task = {"policy": host.policy, "wing": "w", "text": text, "reason": "r", "due_at": "2026"}
    return palace.api("POST", "/contact-tasks", task | {"confirmed": False})["id"]


def state(palace, task):
    return palace.api("GET", f"/contact-tasks/{task}")["state"]


def attempts(palace, task):
    found = palace.api("GET", f"/contact-deliveries?task={task}")["results"]
    return [attempt["outcome"] for each in found for attempt in each["attempts"]]


def hold_answers(host):
    release = threading.Event()
    host.answer = lambda _: release.wait(120) and (204, {})
    return release


def signal_all(processes, sent=signal.SIGKILL):
    assert processes
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(sent)


def test_racing_workers_send_each_message_once(served, channel):
    hosts = [channel(), channel(max_per_day=7)]
    command = [sys.executable, "-m", "palace.server.cluster", "contacts"]
    with subprocess.Popen(command, env=served.env, start_new_session=True) as rival:
        try:
            wait_for(lambda: len(psutil.Process(rival.pid).children(recursive=True)) > 4)
            with ThreadPoolExecutor(4) as pool:
                tasks = list(pool.map(lambda n: plan(served, hosts[n % 2], str(n)), range(60)))
            wait_for(lambda: sum(state(served, task) == "sent" for task in tasks) == 37)
        finally:
            os.killpg(rival.pid, signal.SIGKILL)
    assert [(len(host.texts), len(set(host.texts))) for host in hosts] == [(30, 30), (7, 7)]


def test_a_kill_before_the_send_loses_nothing(served, channel):
    host = channel()
    plan(served, other := channel())  # which starts the cluster
    wait_for(lambda: other.arrivals and len(served.processes("cluster contacts")) == 7)
    signal_all(cluster := served.processes("cluster contacts"), signal.SIGSTOP)
    task = plan(served, host)
    time.sleep(1)  # for the supervisor to hand it over
    signal_all(cluster)
    wait_for(lambda: state(served, task) == "sent")
    assert host.texts == ["Hello."]


@pytest.mark.parametrize("victim", ["workers", "everything"])
def test_a_kill_after_the_send_is_repeated_only_where_the_channel_deduplicates(
    served, channel, victim
):
    hosts = [channel(idempotent_channel=True), channel()]
    releases, tasks = list(map(hold_answers, hosts)), [plan(served, host) for host in hosts]
    wait_for(lambda: all(host.arrivals for host in hosts))
    assert [attempts(served, task) for task in tasks] == [[None], [None]]

    signal_all(served.processes("cluster contacts" if victim == "workers" else ""))
    for release in releases:
        release.set()
    if victim == "everything":
        served.serve()
    wait_for(lambda: [state(served, task) for task in tasks] == ["sent", "uncertain"])
    assert [len(host.arrivals) for host in hosts] == [2, 1]
    assert hosts[0].arrivals[0].body == hosts[0].arrivals[1].body


def test_neither_a_stuck_job_cluster_nor_a_stuck_host_holds_up_another_message(served, channel):
    stuck, other = channel(), channel()
    release, task = hold_answers(stuck), plan(served, stuck)
    wait_for(lambda: stuck.arrivals)
    served.api("POST", "/organise", {"wing": "w"})  # which starts the cluster for jobs
    wait_for(lambda: len(served.processes("server.cluster")) == 6 + 7)
    jobs = set(served.processes("server.cluster")) - set(served.processes("cluster contacts"))
    signal_all(jobs, signal.SIGSTOP)
    try:
        plan(served, other)
        wait_for(lambda: other.arrivals)
        # Cancelling does not wait for the answer either, so a host may do it from its handler.
        served.api("POST", f"/contact-tasks/{task}/cancel")
        assert attempts(served, task) == [None]
    finally:
        signal_all(jobs, signal.SIGCONT)
        release.set()
    wait_for(lambda: attempts(served, task) == ["sent"])
    assert state(served, task) == "cancelled"


def test_once_cancel_returns_no_send_begins(served, channel):
    """Palace is held between its last check and its request by a host that is slow to accept."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as door, ExitStack() as stack:
        queue = [stack.enter_context(socket.socket()) for _ in range(3)]
        for waiting in queue:
            waiting.setblocking(False)
            waiting.connect_ex(door.getsockname())
        host = channel(callback_url=f"http://127.0.0.1:{door.getsockname()[1]}/")
        task = plan(served, host)
        wait_for(lambda: attempts(served, task))
        served.api("POST", f"/contact-tasks/{task}/cancel")

        for waiting in queue:
            waiting.close()
        door.settimeout(4)
        with suppress(TimeoutError):
            while True:
                assert stack.enter_context(door.accept()[0]).recv(4) == b""
    assert attempts(served, task) == ["unreachable"]


@pytest.mark.slow
def test_the_example_receiver_and_the_commands(served):
    policy = served.json("contact", "policy", "set", "example", "--quiet", "none", "--deduplicates")
    command = [sys.executable, EXAMPLE, "0", served.folder / "received.db"]
    with subprocess.Popen(
        command, env={"SECRET": policy["secret"]}, stdout=subprocess.PIPE, encoding="utf-8"
    ) as example:
        try:
            url = example.stdout.readline().strip()
            task = served.json(
                "contact", "add", "Tea.", "--at", "2026", "--policy", "example", "--wing", "w"
            )
            assert "policy is off" in served.run("contact", "list", "--suggested")
            served.run("contact", "policy", "set", "example", "--on", "--callback-url", url)
            assert example.stdout.readline() == "'Tea.'\n"

            wait_for(lambda: state(served, task["id"]) == "sent")
            (sent,) = served.json("contact", "show", task["id"])["deliveries"]
            again = Policy(callback_url=url, secret=policy["secret"])
            assert callbacks.post(again, sent["id"], json.dumps(sent["message"])).outcome == "sent"
            served.run("contact", "policy", "test", "example")
            assert "a test" in example.stdout.readline()

            for _ in range(2):  # after one rotation, the receiver's secret still signs
                served.run("contact", "policy", "set", "example", "--rotate-secret")
            assert "401" in served.refusal("contact", "policy", "test", "example")
        finally:
            example.kill()
