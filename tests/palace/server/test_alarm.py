"""What wakes a server that has nothing to do."""

from datetime import datetime, timedelta
from threading import Thread

import psycopg
import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from contacts import sending
from memories import tasks
from memories.models import Job, VectorSpace
from palace.server import alarm as alarms
from tests.contacts.conftest import OPEN_TERMS
from tests.support.helpers import call

pytestmark = pytest.mark.django_db
MINUTE = timedelta(minutes=1)


@pytest.fixture
def alarm(monkeypatch):
    monkeypatch.setattr(alarms, "TICK_SECONDS", 0.01)
    alarm = alarms.Alarm("test")
    alarm.listen()
    alarm.set(None)
    yield alarm
    alarm.disconnect()


def run_elsewhere(statement, *values):
    with psycopg.connect(**connection.get_connection_params()) as other:
        other.execute(statement, values)


def test_a_notification_rings_once(alarm, monkeypatch):
    assert not alarm.wait()
    run_elsewhere("NOTIFY test")
    with monkeypatch.context() as patient:
        patient.setattr(alarms, "TICK_SECONDS", 30)
        assert alarm.wait()
    alarm.listen()
    assert not alarm.wait()


@pytest.mark.parametrize(("seconds", "rings"), [(10, False), (31, True), (-3600, True)])
def test_the_alarm_goes_by_the_clock_after_a_sleep_or_a_correction(alarm, seconds, rings):
    alarm.set(timezone.now() + timedelta(seconds=30))
    with time_machine.travel(timezone.now() + timedelta(seconds=seconds)):
        assert alarm.wait() == rings


def test_ringing_never_blocks_while_nobody_waits(alarm):
    ringer = Thread(target=lambda: [alarm.ring() for _ in range(5000)], daemon=True)
    ringer.start()
    ringer.join(10)
    assert (ringer.is_alive(), alarm.wait()) == (False, True)


def test_a_lost_connection_is_noticed(alarm):
    run_elsewhere(
        "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity"
        " WHERE starts_with(application_name, 'palace worker')"
    )
    assert alarm.wait()
    with pytest.raises(psycopg.OperationalError):
        alarm.listen()


def test_a_running_job_is_due_now_and_a_waiting_one_at_its_time():
    assert tasks.next_due() is None
    job = Job.objects.create(kind="embed", due_at=timezone.now() + MINUTE)
    assert tasks.next_due() == job.due_at
    Job.objects.update(state=Job.State.RUNNING)
    assert tasks.next_due() <= timezone.now()
    Job.objects.update(state=Job.State.FAILED)
    assert tasks.next_due() is None


def test_reminders_are_next_due_at_the_earliest_one():
    policy = call("create_contact_policy", name="phone", **OPEN_TERMS)["id"]
    assert sending.next_due() is None
    times = [timezone.now() + minutes * MINUTE for minutes in (9, 5)]
    for at in map(datetime.isoformat, times):
        call("create_contact_task", policy=policy, wing="w", text="Tea", reason="r", due_at=at)
    assert sending.next_due() == times[1]


@pytest.mark.parametrize(("fingerprint", "jobs"), [("same", 0), ("another", 1)])
def test_a_start_queues_the_embedding_job_only_for_a_new_model(monkeypatch, fingerprint, jobs):
    VectorSpace.objects.create(fingerprint="same", model="m", dimensions=2, centre=[0, 0])
    monkeypatch.setattr(tasks.model_cache, "fingerprint_of", lambda model: fingerprint)
    tasks.notice_new_model()
    assert Job.objects.count() == jobs
