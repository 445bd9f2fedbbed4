"""A task's outlook, which every reply includes: when the task will be sent, or why it waits."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from shlex import quote
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from contacts import checks
from contacts.checks import Decision, Send
from contacts.holds import Hold
from contacts.models import SMALL_TALK, Delivery, Policy, Task
from contacts.models.policies import SESSIONS

TASKS_FORECAST = 200
LONG_PAST = timedelta(days=1)


@dataclass(frozen=True)
class Outlook:
    send_at: datetime | None
    hold: str | None
    summary: str
    without_commands: str  # for the console, which has buttons instead


def outlook_of(task: Task) -> Outlook:
    """Forecast when the task will be sent. It must have been loaded through `for_showing`."""
    if task.state != Task.State.SCHEDULED:
        state = f"{task.get_state_display()}."
        return Outlook(send_at=None, hold=None, summary=state, without_commands=state)
    at, hold = _forecast(task.policy).decision_for(task)
    sentences = [*([str(hold.label)] if hold else []), *_remarks(task, hold)]
    if at:
        local = at.astimezone(task.policy.zone)
        when = {"time": f"{local:%Y-%m-%d %H:%M}", "zone": task.policy.timezone}
        is_now = at <= timezone.now()
        sentences.insert(
            0,
            _("It goes out now.")
            if is_now
            else _("It goes out at %(time)s, %(zone)s time.") % when,
        )
    elif hold not in (Hold.SENDING, Hold.PAUSED):
        is_dropped = hold in (Hold.EXPIRES, Hold.MEMORY_GONE)
        sentences.insert(0, _("It will not go out.") if is_dropped else _("It stays a suggestion."))
    to_owner = {str(hold.label): hold.told_to_owner} if hold else {}
    return Outlook(
        send_at=at,
        hold=hold.value if hold else None,
        summary=" ".join(sentences),
        without_commands=" ".join(
            to_owner.get(each, each) for each in sentences if "`" not in each
        ),
    )


def _remarks(task: Task, hold: Hold | None) -> Iterator[str]:
    if hold == Hold.POLICY_OFF:
        yield _("To turn it on: `palace contact policy set %s --on`.") % quote(task.policy.name)
    elif hold == Hold.UNCONFIRMED:
        yield _("To confirm it: `palace contact confirm %s`.") % task.uid
    elif hold == Hold.NO_CHANNEL:
        yield _("To add a channel: `palace channel add`.")
    elif hold == Hold.QUIET_HOURS:
        yield _("To let it through: `palace contact confirm %s --in-quiet-hours`.") % task.uid
    elif not hold and _forecast(task.policy).route == SESSIONS:
        yield _("It then appears in your next agent session or prompt, and in the console.")
    if task.pk in _forecast(task.policy).failed:
        yield _("Its last message failed. Resume it to send that again.")
    elif task.revision == 1 and task.due_at < task.created_at - LONG_PAST:
        yield _("Its time was long past when it was saved. Check the date.")


class _Forecast:
    """Simulates sending a policy's next tasks in order, because each may delay a later one."""

    def __init__(self, policy: Policy, now: datetime) -> None:
        self._now, self._sent = now, checks.recent_sends(policy, now)
        self.route = policy.route
        self._open = {
            each.task_id: each for each in policy.deliveries.filter(state__in=Delivery.OPEN)
        }
        self.failed = set(policy.deliveries.failed_last().values_list("task", flat=True))
        self._decisions: dict[int, Decision] = {}
        coming, sends = policy.tasks.scheduled().with_obstacles(), list(self._sent)
        soonest = coming.select_related("drawer", "request").order_by("due_at", "pk")[
            :TASKS_FORECAST
        ]
        for task in sorted(soonest, key=self._sending_order):
            self._decisions[task.pk] = found = self._decide(task, sends)
            if found.at and not task.is_wanted:
                sends.append(Send(found.at, task.kind))

    def decision_for(self, task: Task) -> Decision:
        return self._decisions.get(task.pk) or self._decide(task, self._sent)

    def _sending_order(self, task: Task) -> tuple[datetime, bool]:
        return self._decide(task, self._sent).at or task.due_at, task.kind in SMALL_TALK

    def _decide(self, task: Task, sends: list[Send]) -> Decision:
        found = checks.decide_send_time(task, self._open.get(task.pk), sends, self._now)
        end = found.at and checks.reason_to_drop(task, found.at)
        return Decision(None, end) if end else found


def _forecast(policy: Any) -> _Forecast:
    """Return the policy's forecast, cached on the object so that a list computes it only once."""
    if not hasattr(policy, "forecast"):
        policy.forecast = _Forecast(policy, timezone.now())
    return policy.forecast
