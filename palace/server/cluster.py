"""The process of one django-q2 cluster: the cluster for jobs, or the one that an argument names."""

import os
import sys
from typing import Any

from palace import startup
from palace.local.processes import WORKER_CONNECTION_NAME


def main(name: str = "") -> None:
    os.environ["Q_CLUSTER_NAME"] = name  # always set, since another project may have set it
    if not name:
        os.nice(5)  # jobs give way to searches, and to the owner's own programs
    startup.load_django()
    from django.core.management import call_command
    from django.db.backends.signals import connection_created

    if not name:
        connection_created.connect(_name_connection)
    call_command("qcluster", skip_checks=True)


def _name_connection(connection: Any, **_: Any) -> None:
    """Label a worker's connection, so that pg_stat_activity shows which process holds a job."""
    with connection.cursor() as cursor:
        name = f"{WORKER_CONNECTION_NAME} {os.getpid()}"
        cursor.execute("SELECT set_config('application_name', %s, false)", [name])


if __name__ == "__main__":
    main(*sys.argv[1:])
