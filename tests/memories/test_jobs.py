from datetime import timedelta

import pytest
from django.utils import timezone
from django_q.models import OrmQ

from memories import jobs, tasks
from memories.indexing import vectors
from memories.models import Embedding, Job
from tests.helpers import add, call, converse, embed

pytestmark = pytest.mark.django_db


def run_due():
    job = Job.objects.open().get()
    Job.objects.update(due_at=timezone.now())
    jobs.run_slice(job.pk)
    job.refresh_from_db()
    return job


def test_a_write_leaves_one_job_and_one_message_for_the_cluster():
    add("apples")
    add("pears")
    tasks.sweep()
    assert (Job.objects.get().state, OrmQ.objects.count()) == ("pending", 1)


def test_a_long_job_runs_in_slices_live_turns_first(real_model, monkeypatch):
    monkeypatch.setattr(jobs, "SLICE_SECONDS", 0)
    monkeypatch.setattr(vectors, "BATCH_DRAWERS", 6)
    embed()
    live = add("just said")
    converse(*(f"Ana: imported {n}" for n in range(11)))

    job = run_due()
    assert (job.state, job.done, job.total) == ("pending", 6, 12)
    assert live.embeddings.exists()
    assert call("status")["embedding_seconds_left"] >= 1
    job = run_due()
    assert (job.state, job.done) == ("done", 12)
    jobs.run_slice(job.pk)
    assert Embedding.objects.count() == 12


def test_a_job_waits_visibly_for_a_model(settings, real_model):
    default, settings.PALACE_EMBEDDING_MODEL = settings.PALACE_EMBEDDING_MODEL, "none"
    add("apples")
    job = run_due()
    assert job.state == "awaiting_configuration"
    assert "PALACE_EMBEDDING_MODEL" in job.message

    settings.PALACE_EMBEDDING_MODEL = default
    assert run_due().state == "done"


def test_a_leased_job_is_left_alone_until_its_lease_ends(real_model):
    add("apples")
    Job.objects.update(state="running", due_at=timezone.now() + timedelta(minutes=1))
    jobs.run_slice(Job.objects.get().pk)
    assert not Embedding.objects.exists()
    assert run_due().state == "done"


def test_a_run_that_lost_its_lease_records_nothing(monkeypatch):
    add("apples")
    monkeypatch.setattr(tasks, "embed", lambda job, deadline: jobs.recover() or True)
    assert run_due().state == "pending"


def test_a_failing_job_gives_up_without_quoting_text_and_can_be_retried(monkeypatch):
    add("apples")
    monkeypatch.setattr(tasks, "embed", lambda job, deadline: int("apples"))
    states = [run_due().state for _ in range(jobs.MAX_ATTEMPTS)]
    tasks.sweep()

    assert states == ["pending"] * (jobs.MAX_ATTEMPTS - 1) + ["failed"]
    assert "apples" not in Job.objects.get().message
    assert jobs.retry(Job.objects.all()) == 1


def test_a_job_that_keeps_killing_its_worker_gives_up():
    add("apples")
    Job.objects.update(state="running", attempts=jobs.MAX_ATTEMPTS)
    assert run_due().state == "failed"


def test_the_sweep_finds_work_that_has_no_job():
    add("apples")
    Job.objects.update(state="done")
    tasks.sweep()
    assert Job.objects.open().count() == 1


def test_a_command_takes_over_the_job_of_a_worker_that_died(real_model):
    add("apples")
    Job.objects.update(state="running", due_at=timezone.now() + timedelta(days=1))
    assert next(jobs.run_here(Job.objects.all())) == 1
