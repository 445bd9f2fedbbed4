import os
from uuid import uuid4

import pytest

from memories import jobs
from memories.mining import watches
from memories.mining.miner import request_mining
from memories.models import Job, Source, Wing
from tests.support.helpers import call, log_line, mine, saying, texts, write

pytestmark = pytest.mark.django_db
ORIGINAL, COPY, OTHER = (str(uuid4()) for _ in range(3))


def write_log(folder, session, modified, *lines):
    write(folder, {f"{session}.jsonl": "".join(lines)})
    os.utime(folder / f"{session}.jsonl", (modified, modified))


@pytest.mark.parametrize(
    ("marks", "copy_modified"),
    [
        ({"sessionId": COPY}, 3),
        ({"sessionId": ORIGINAL}, 1),  # the original went on after it was copied
        ({"sessionId": COPY, "forkedFrom": {"sessionId": ORIGINAL}}, 1),
    ],
)
def test_a_session_keeps_the_turns_that_another_copied(tmp_path, marks, copy_modified):
    write_log(tmp_path, ORIGINAL, 2, log_line("1", "user", "Plums?", sessionId=ORIGINAL))
    own = log_line("2", "user", "Figs?", sessionId=COPY)
    write_log(tmp_path, COPY, copy_modified, log_line("1", "user", "Plums?", **marks), own)
    write_log(tmp_path, OTHER, 4, log_line("3", "user", "Pears?", sessionId=OTHER))
    mine(tmp_path)
    keys = Source.objects.order_by("pk").values_list("key", flat=True)
    assert list(keys) == [f"claude-code:{each}" for each in (OTHER, ORIGINAL, COPY)]
    assert saying("Plums?").source.key.endswith(ORIGINAL)


@pytest.mark.parametrize("marks", [{"forkedFrom": {"sessionId": ORIGINAL}}, {"sessionId": COPY}])
@pytest.mark.parametrize("mined_before", [ORIGINAL, OTHER], ids=["itself", "its folder"])
def test_a_newer_fork_takes_nothing_out_of_a_private_wing(tmp_path, marks, mined_before):
    taxes = {"sessionId": ORIGINAL, "cwd": "/home/ana/taxes"}
    write_log(tmp_path, mined_before, 1, opening := log_line("1", "user", "Hello.", **taxes))
    mine(tmp_path)
    (tmp_path / f"{mined_before}.jsonl").unlink()
    Wing.objects.filter(name="taxes").update(sharing=Wing.Sharing.PRIVATE)

    write_log(tmp_path, ORIGINAL, 2, opening, log_line("2", "user", "I owe 900.", **taxes))
    copied = log_line("2", "user", "I owe 900.", **marks)
    write_log(tmp_path, COPY, 3, copied, log_line("3", "user", "Figs?"))
    mine(tmp_path)
    assert [saying(x).wing.name for x in ("I owe 900.", "Figs?")] == ["taxes", "orchard"]


@pytest.mark.parametrize(
    ("kind", "change"),
    [("mine", "written to"), ("sync", "joined by others"), ("organise", "deleted")],
)
def test_a_job_skips_no_log_and_ends_though_the_folder_changes(tmp_path, monkeypatch, kind, change):
    monkeypatch.setattr(jobs, "SLICE_SECONDS", 0)
    if kind == "organise":
        mine(write(tmp_path, {"a.md": "Plain."}), wing="shop")
    logs = {ORIGINAL: "Plums?", COPY: "Figs?", OTHER: "Pears?"}
    for age, (session, words) in enumerate(logs.items()):
        write_log(tmp_path, session, 9 - age, log_line(session, "user", words, sessionId=session))
    if kind == "mine":
        request_mining(str(tmp_path))
    elif kind == "sync":
        call("request_sync", id=call("watch_folder", path=str(tmp_path))["id"], force=True)
        watches.start_due_syncs()
    else:
        call("organise", wing="shop", mine=True)
    job = Job.objects.get(kind=kind)
    for _ in range(2):  # the first slice stops within the newest log, and the second after it
        jobs.run_slice(job.pk)
    assert {*texts()} - {"Plain."} == {"Plums?"}

    if change == "written to":
        os.utime(tmp_path / f"{OTHER}.jsonl", (20, 20))
    elif change == "deleted":
        (tmp_path / f"{ORIGINAL}.jsonl").unlink()
    for _ in range(20):
        if not Job.objects.open().filter(pk=job.pk).exists():
            break
        if change == "joined by others":
            new = str(uuid4())
            write_log(tmp_path, new, 30, log_line(new, "user", "Nuts?", sessionId=new))
        jobs.run_slice(job.pk)
    assert {*texts()} >= {*logs.values()}
    assert Job.objects.get(pk=job.pk).state == "done"
