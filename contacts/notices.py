"""What waits for the user in their next agent session, and on the console's overview."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from contacts.holds import Hold
from contacts.models import Notice, Task
from contacts.models.tasks import TaskQuerySet
from memories.callers import Caller
from memories.models import Wing

ARRIVED = (Notice.Kind.DUE, Notice.Kind.UNDELIVERED)
SHOWN_AT_ONCE = 8  # the rest wait for the next prompt
SUGGESTIONS_AT_ONCE = 3
KEPT_ON_OVERVIEW = timedelta(days=1)  # after a session has shown it


def post(task: Task, kind: Notice.Kind, due_at: datetime, cause: str = "") -> None:
    """Leave a notice for the user. A second failure of the same message only updates the cause."""
    if kind == Notice.Kind.UNDELIVERED and task.from_policy:
        return  # a missed greeting is not worth telling
    if not task.notices.filter(kind=kind, due_at=due_at).exclude(cause="").update(cause=cause):
        task.notices.filter(kind=kind).delete()
        task.notices.create(kind=kind, due_at=due_at, cause=cause)


def take(
    caller: Caller, wing: str, persona: str, event: str = "", *, kinds: tuple[str, ...] = ()
) -> list[Notice]:
    """Return the notices that a session may see and that none has shown, and mark them as shown.

    If there are none, this costs one query on a partial index.
    """
    if not (unshown := Notice.objects.filter(shown_at=None)).exists():
        return []
    waiting = unshown.filter(task__in=_visible(caller, wing, persona))
    waiting = waiting.filter(kind__in=kinds) if kinds else waiting
    with transaction.atomic():
        free = waiting.select_for_update(skip_locked=True, of=["self"]).select_related("task")
        taken = list(free.order_by("due_at", "pk")[:SHOWN_AT_ONCE])
        Notice.objects.filter(pk__in=[each.pk for each in taken]).update(
            shown_at=timezone.now(), shown_by=event
        )
    return taken


def put_back(event: str) -> None:
    """Show again what was taken for an event whose reply never reached the host."""
    Notice.objects.filter(shown_by=event, is_dismissed=False).update(shown_at=None, shown_by="")


def post_suggestions(caller: Caller, wing: str, persona: str) -> None:
    """Leave notices for the soonest suggestions that the user has not been told about."""
    if not Task.objects.scheduled().exists():  # the query below takes long to build
        return
    told = Notice.objects.filter(task=OuterRef("pk"), kind=Notice.Kind.SUGGESTED)
    untold = _visible(caller, wing, persona).suggestions().filter(~Exists(told))
    untold = untold.filter(~Q(obstacle=Hold.NO_CHANNEL)).order_by("due_at")
    Notice.objects.bulk_create(
        [
            Notice(task=task, kind=Notice.Kind.SUGGESTED, due_at=task.due_at)
            for task in untold[:SUGGESTIONS_AT_ONCE]
        ],
        ignore_conflicts=True,
    )


def for_overview() -> QuerySet[Notice]:
    """Return the undelivered and the lately due reminders that the owner has not dismissed."""
    is_fresh = Q(shown_at=None) | Q(shown_at__gt=timezone.now() - KEPT_ON_OVERVIEW)
    shown = Q(kind=Notice.Kind.UNDELIVERED) | (Q(kind=Notice.Kind.DUE) & is_fresh)
    return Notice.objects.filter(shown, is_dismissed=False).select_related("task")


def dismiss(task: Task) -> None:
    task.notices.filter(kind__in=ARRIVED).update(is_dismissed=True, shown_at=timezone.now())


def _visible(caller: Caller, wing: str, persona: str) -> TaskQuerySet:
    """A reminder follows the user into every project, unless its wing is private."""
    is_open = ~Q(wing__sharing=Wing.Sharing.PRIVATE) | Q(wing__name__iexact=wing)
    return Task.objects.filter(caller.sees(), is_open, persona__in=["", persona])
