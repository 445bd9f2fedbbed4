"""The doctor's checks of what should be running: the model, workers, reminders and backups."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from functools import partial

import psutil
from django.conf import settings
from django.db import connection
from django.db.models import Exists, OuterRef, TextField, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Concat
from django.utils import timezone
from django.utils.translation import gettext as _

from contacts import pausing
from contacts.models import Channel, Delivery
from memories import jobs
from memories.errors import ModelMissing
from memories.indexing import vectors
from memories.models import Job, ModelRole, Purpose, VectorSpace
from memories.providers import embedders
from memories.providers.endpoints.endpoint import key_of
from memories.providers.local import model_cache
from palace.backups import schedule
from palace.doctor.findings import Finding, name_a_few, note
from palace.local import processes
from palace.local.home import Home
from palace.local.server import ServerRecord, find_server, send_request

HEALTH_SECONDS = 10
STALLED_AFTER = timedelta(minutes=5)


def check_model() -> Iterator[Finding]:
    for role in ModelRole.objects.all():
        try:
            key_of(role)
        except ModelMissing as error:
            yield Finding(str(error), _("Then try it with `palace model test %s`.") % role.role)
    space = VectorSpace.objects.filter(serving=True).first()
    if settings.PALACE_EMBEDDING_MODEL == "none" or not space:
        if not ModelRole.objects.filter(role=Purpose.EMBEDDING).exists():
            yield note(
                _("No embedding model is in use, so search is by words only."),
                _("`palace embed` fetches it, unless PALACE_EMBEDDING_MODEL is none."),
            )
    elif not space.served_as:
        try:
            embedders.of_space(space).embed_query("Is it there?")
        except ModelMissing as error:
            remedy = _("`palace doctor --fix` fetches the model again.")
            yield Finding(str(error), remedy, fix=partial(_download_model_again, space))
    if space and (waiting := vectors.backlog()):
        yield note(
            _("Drawers that are not embedded yet: %s.") % waiting,
            _("The server does that, and so does `palace embed`."),
        )


def check_workers() -> Iterator[Finding]:
    home = Home(settings.PALACE_HOME)
    if server := find_server(home):
        yield from _check_running_server(home, server)
    elif strays := _list_server_processes(home):
        yield Finding(
            _("A server that was killed has left processes behind: %s.")
            % name_a_few([each.pid for each in strays]),
            _("`palace stop` ends them, and so does the next `palace serve`."),
        )
    elif not _has_workers():
        yield note(
            _("The server is not running, so no job is run and no reminder is sent."),
            _("`palace serve` starts it. `palace service install` keeps it running."),
        )
    # A failure is no longer reported once a job of the same kind, wing and path has succeeded.
    since = timezone.now() - jobs.KEEP_FINISHED
    target = Concat("wing", Value(" "), KT("payload__path"), output_field=TextField())
    known = Job.objects.annotate(target=target)
    same = known.filter(kind=OuterRef("kind"), target=OuterRef("target"), source=None)
    later_success = same.filter(state=Job.State.DONE, pk__gt=OuterRef("pk"))
    failed = known.filter(~Exists(later_success), state=Job.State.FAILED, finished_at__gt=since)
    if described := [f"{job.kind} {job.uid} ({job.message})" for job in failed]:
        remedy = _("Remove the cause, and run `palace jobs --retry`.")
        yield Finding(_("Jobs have failed: %s.") % name_a_few(described), remedy)
    if waiting := Job.objects.open().count():
        yield note(_("Jobs that are not finished: %s.") % waiting, _("`palace jobs` lists them."))


def check_contacts() -> Iterator[Finding]:
    if pausing.is_paused():
        yield note(
            _("Sending is paused since a restore or import."),
            _("Look at `palace contact list`, then run `palace contact resume-sending`."),
        )
    if uncertain := Delivery.objects.filter(state=Delivery.State.UNCERTAIN).count():
        yield note(
            _("Messages that may or may not have arrived: %s.") % uncertain,
            _("`palace contact deliveries` lists them."),
        )
    if failing := Channel.objects.exclude(last_error="").values_list("name", flat=True):
        yield note(
            _("The last message to these channels failed: %s.") % ", ".join(failing),
            _("`palace channel list` says why."),
        )


def check_backups() -> Iterator[Finding]:
    if not settings.PALACE_BACKUP_HOURS:
        yield note(
            _("No backups are scheduled."),
            _("Set PALACE_BACKUP_HOURS, or run `palace backup FILE` now and then."),
        )
    elif schedule.is_due(lateness=2):
        yield note(
            _("%s has no recent scheduled backup.") % settings.PALACE_BACKUP_FOLDER,
            _("The server takes one when it runs, and `palace backup` does so at once."),
        )
    if expired := schedule.list_expired():
        yield note(
            _("Backups that may hold erased words are due to be deleted: %s.")
            % name_a_few([str(path) for path in expired]),
            _("The server or the next command does that, once there is a newer backup."),
        )


def _download_model_again(space: VectorSpace) -> None:
    model_cache.discard(space.fingerprint)
    embedders.configured()
    jobs.request(vectors.EMBED_JOB)


def _check_running_server(home: Home, server: ServerRecord) -> Iterator[Finding]:
    restart = _("Run `palace stop`, and start it again. Its log may say why.")
    try:
        if server.url:
            send_request(server.url, "GET", "/healthz", b"", {}, HEALTH_SECONDS)
    except OSError:
        yield Finding(_("The server at %s does not answer.") % server.url, restart)
    suspended = []
    for process in _list_server_processes(home):
        with suppress(psutil.Error):
            suspended += [process.pid] * (process.status() == psutil.STATUS_STOPPED)
    if suspended:
        yield Finding(
            _("Processes of the server are suspended: %s.") % name_a_few(suspended), restart
        )

    now = timezone.now()
    has_had_time = now.timestamp() - psutil.Process(server.pid).create_time() > 60
    is_busy = Job.objects.filter(state=Job.State.RUNNING, due_at__gt=now).exists()
    late = Job.objects.open().filter(due_at__lt=now - STALLED_AFTER)
    if has_had_time and not is_busy and late.exists():
        yield Finding(_("Jobs are overdue, and no worker is running any."), restart)


def _has_workers() -> bool:
    """Whether a server runs jobs or waits for them, on this machine or any other."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_stat_activity"
            " WHERE datname = current_database() AND starts_with(application_name, %s)",
            [processes.WORKER_CONNECTION_NAME],
        )
        return bool(cursor.fetchone())


def _list_server_processes(home: Home) -> list[psutil.Process]:
    found = []
    for process in processes.list_spawned(home):
        with suppress(psutil.Error):
            found += [process] * any(
                word.startswith("palace.server.") for word in process.cmdline()
            )
    return found
