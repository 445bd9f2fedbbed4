"""The overview page: what agents are told, the latest sessions, and what waits for the owner."""

from typing import Any

from django.db.models import Count, Q, Sum
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from contacts import notices
from contacts.models import Channel, Task
from contacts.outlook import outlook_of
from memories.errors import PalaceError
from memories.models import Capture, Drawer, Job, Kind, Origin, Source, Statement, Wing
from memories.models.jobs import job_name
from palace.backups.backup import list_backups
from palace.console import review
from palace.console.pages import FilterForm, browsable_drawers, render_page
from palace.console.sessions import latest_sessions
from palace.console.told import what_agents_are_told
from palace.context.identity import identity_text
from palace.hosts.connected import list_connected_hosts
from palace.hosts.server_warning import warning_for
from palace.models import Token

ROWS_SHOWN = 5
NOTICES_SHOWN = 25
PROMPTS_READ, SESSIONS_READ = 500, 200


def overview(request: HttpRequest) -> HttpResponse:
    sessions, hosts = _last_sessions(), list_connected_hosts()
    wing = FilterForm(request).given.get("wing") or _latest_wing(sessions)
    return render_page(
        request,
        "overview",
        _("Overview"),
        first_steps=_first_steps(has_hosts=bool(hosts)),
        hosts=hosts,
        wing=wing,
        wings=Wing.objects.all(),
        identity=_identity(),
        told=what_agents_are_told(request, wing) if wing else [],
        sessions=sessions,
        waiting=[each for each in review.review_queues() if each.count],
        backup=next(iter(list_backups()), None),
        work=_background_work(),
        **_reminders(),
    )


def _last_sessions() -> list[Source]:
    """Sort only the sessions of the newest prompts, and those that were stored last."""
    turns = Drawer.objects.filter(occurred_at__isnull=False, origin=Origin.USER, kind=Kind.TURN)
    spoken_in = turns.order_by("-occurred_at").values("source")[:PROMPTS_READ]
    stored_last = latest_sessions().order_by("-pk").values("pk")[:SESSIONS_READ]
    return list(latest_sessions().filter(pk__in=spoken_in.union(stored_last))[:ROWS_SHOWN])


def _latest_wing(sessions: list[Source]) -> Wing | None:
    """Return the wing that was last worked in. A private one is shown only when it is chosen."""
    latest = browsable_drawers().exclude(wing__sharing=Wing.Sharing.PRIVATE).order_by("-pk")
    wings = [each.wing for each in [*sessions, *latest.select_related("wing")[:1]]]
    return next((wing for wing in wings if wing.sharing != Wing.Sharing.PRIVATE), None)


def _first_steps(*, has_hosts: bool) -> dict[str, bool]:
    """Tell which of the first steps are done."""
    used_tokens = Token.objects.exclude(last_used_at=None)
    return {
        "connect": has_hosts or Capture.objects.exists() or used_tokens.exists(),
        "import": Source.objects.exists(),
        "tell": Statement.objects.exists() or Drawer.objects.filter(kind=Kind.NOTE).exists(),
    }


def _identity() -> str:
    try:
        return identity_text()
    except PalaceError:
        return ""  # the settings page says why it cannot be read


def _background_work() -> list[dict[str, Any]]:
    unfinished = Job.objects.exclude(state=Job.State.DONE).values("kind", "state", "message")
    work = unfinished.annotate(count=Count("pk"), finished=Sum("done"), whole=Sum("total"))
    return [
        each | {"name": job_name(each["kind"]), "state": Job.State(each["state"])}
        for each in work.order_by("kind", "state")[:ROWS_SHOWN]
    ]


def _reminders() -> dict[str, Any]:
    upcoming = Task.objects.scheduled().for_showing().order_by("due_at")
    last_due = upcoming.filter(Q(obstacle="")).values_list("due_at", flat=True).last()
    return {
        "notices": notices.for_overview().order_by("-due_at")[:NOTICES_SHOWN],
        "upcoming": [(task, outlook_of(task)) for task in upcoming[:ROWS_SHOWN]],
        "failing_channels": Channel.objects.exclude(last_error=""),
        "server_warning": warning_for(last_due),
    }
