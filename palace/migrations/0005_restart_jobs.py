"""Jobs that Palace 0.1.0 left unfinished get a fresh start."""

from typing import Any

from django.db import migrations
from django.utils import timezone


def restart_jobs(apps: Any, schema_editor: Any) -> None:
    jobs = apps.get_model("memories", "Job").objects
    # A server that ran on while its code was replaced could no longer load its jobs.
    crashed = jobs.filter(state="failed", message__endswith="See the server's log.")
    crashed.update(state="pending", message="", finished_at=None, due_at=timezone.now())
    unfinished = jobs.exclude(state__in=["done", "failed"])
    unfinished.update(attempts=0)
    # Their `done` is a place in a list of files, which now has another order and more files.
    unfinished.filter(kind__in=["mine", "sync"]).update(done=0)


class Migration(migrations.Migration):
    dependencies = [("palace", "0004_announce_work")]

    operations = [migrations.RunPython(restart_jobs, migrations.RunPython.noop)]
