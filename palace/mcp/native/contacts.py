"""The tools that schedule messages to the user, and list and change them."""

from typing import Annotated

from django.utils import timezone

from memories.errors import Forbidden, InvalidInput
from palace.hosts.reminders import News, take_news
from palace.hosts.server_warning import warning_for
from palace.mcp.tools import NOTICE, PAGE_SIZE, Answer, Session, ToolList, pick
from palace.operations.invoke import Reply

TOOLS = ToolList()
ACTIONS = ["pause", "resume", "snooze", "edit", "cancel", "complete"]
_TASK_FIELDS = "id state text reason kind due_at expires_at recurrence lunar_date wing drawer"


@TOOLS.declare("create_contact_task", writes=True)
def create_contact_task(
    session: Session,
    text: str,
    reason: str,
    due_at: Annotated[str, "ISO time, or words such as: in 10 minutes, Friday 9am"],
    kind: str | None = None,
    recurrence: str | None = None,
    expires_at: str | None = None,
    policy: str | None = None,
    wing: str | None = None,
    lunar_date: Annotated[str | None, "MM-DD, for a lunar anniversary"] = None,
    drawer: Annotated[str | None, "Id of the memory it stems from"] = None,
) -> Reply:
    """Have a message sent to the user later: a reminder, follow-up, anniversary or check-in.
    If they asked for it, keep to their words. Tell them the result's summary."""
    task = session.call(
        "create_contact_task",
        text=text,
        reason=reason,
        due_at=due_at,
        kind=kind,
        recurrence=recurrence,
        expires_at=expires_at,
        policy=policy,
        wing=wing or session.wing_to_write(),
        lunar_date=lunar_date,
        drawer=drawer,
        confirmed=False,  # this is an agent's wish, even if it has the owner's token
        asked_in=session.wing_to_read() or None,
    )
    return _summarise_change(task)


@TOOLS.declare("list_contact_tasks")
def list_contact_tasks(
    session: Session,
    wing: str | None = None,
    state: list[str] | None = None,
    cursor: str | None = None,
) -> Reply:
    """The messages that are planned, and the time now."""
    state = ["scheduled", "paused"] if state is None else state
    page = session.call(
        "list_contact_tasks", wing=wing, state=state, cursor=cursor, limit=PAGE_SIZE
    )
    return {
        "notice": NOTICE,
        "tasks": list(map(_summarise_task, page["results"])),
        **_current_time(),
        **({"cursor": page["next"]} if page["next"] else {}),
    }


@TOOLS.declare("update_contact_task", "snooze_contact_task", writes=True, is_destructive=True)
def manage_contact_task(
    session: Session,
    id: str,
    action: Annotated[str, {"enum": ACTIONS}],
    text: str | None = None,
    due_at: str | None = None,
    recurrence: str | None = None,
    expires_at: str | None = None,
    drawer: str | None = None,
    minutes: int | None = None,
    reason: str | None = None,
) -> Reply:
    """Change a contact task. Snooze takes due_at or minutes."""
    if action == "confirm":
        raise Forbidden(
            "Only the user can confirm a task, in the console or with `palace contact confirm`."
        )
    if action not in ACTIONS:
        raise InvalidInput(f"action: Use one of {', '.join(ACTIONS)}.")
    verb = "update" if action == "edit" else action
    task = session.call(
        f"{verb}_contact_task",
        id=id,
        text=text,
        recurrence=recurrence,
        expires_at=expires_at,
        drawer=drawer,
        minutes=minutes,
        reason=reason,
        **{"until" if action == "snooze" else "due_at": due_at},
        asked_in=(session.wing_to_read() or None) if action == "edit" else None,
    )
    return _summarise_change(task)


def take_reminders(session: Session) -> News | None:
    """Take the reminders that wait. A host without hooks gets them only with a wake-up."""
    if session.is_kept_out:
        return None
    caller = session.caller
    news = take_news(caller, session.wing_to_read(), caller.persona, is_opening=True)
    return news if news.lines else None


def with_reminders(answer: Answer, news: News) -> Answer:
    data = answer.data | {"reminders": "\n".join(["Tell the user now:", *news.lines])}
    return Answer(data, f"{answer.text}\n{news.for_model}")


def _summarise_change(task: Reply) -> Reply:
    summary = f"{task['outlook']['summary']} {warning_for(task['outlook']['send_at'])}".strip()
    return _summarise_task(task) | {"summary": summary} | _current_time()


def _summarise_task(task: Reply) -> Reply:
    return pick(task, _TASK_FIELDS.split()) | pick(task["outlook"], ["send_at", "hold", "summary"])


def _current_time() -> dict[str, str]:
    """A model may not know today's date. With the time in the reply, it can see a wrong guess."""
    return {"now": timezone.localtime().isoformat(timespec="minutes")}
