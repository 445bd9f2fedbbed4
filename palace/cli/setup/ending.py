"""How `palace setup` ends: a real briefing, and what is left to do. Django must be loaded first."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.db.models import Max

from memories.models import Drawer, Kind, Status, Wing
from memories.wings.projects import known_wing, project_of
from palace.cli.output import show
from palace.cli.run_operation import call
from palace.doctor.hooks import check_hooks
from palace.local.hosts import HOSTS


def show_briefing() -> None:
    for wing in _list_likely_wings():
        if text := call("wake_up", wing=wing)["text"]:
            command = shlex.join(["palace", "wake-up", "--wing", wing])
            show(f"\nYour next session in {wing} starts with this briefing (`{command}`):\n")
            show(text)
            return
    show("\nThere is nothing to brief an agent on yet. That changes after your first session.")


def show_next_steps(failures: list[str]) -> None:
    state = call("status")
    steps = [*failures]
    steps += [f"{each.problem} {each.remedy}" for each in check_hooks() if each.is_fault]
    steps += [HOSTS[each["name"]].next_step for each in state["hosts"] if not each["last_heard_at"]]
    if not state["hosts"]:
        steps.append("No agent is connected. `palace install -h` shows how to connect one.")
    if not state["drawers"]:
        steps.append("Store a project, some notes or a chat export with `palace mine PATH`.")
    if state["unembedded"] and settings.PALACE_EMBEDDING_MODEL != "none":
        download = "" if state["embedding_model"] else ", once its model is downloaded"
        steps.append(
            f"You can start now. Search by meaning catches up in the background{download}. "
            "`palace status` shows the time left."
        )
    show("\nNext:" if steps else "\nAll is set up.")
    for step in steps:
        show(f"- {step}")


def _list_likely_wings() -> Iterator[str]:
    """Yield the current folder's wing, and then that of the user's latest session."""
    if here := known_wing(project_of(Path.cwd(), with_config=False)):
        yield here.name
    turns = Drawer.objects.filter(kind=Kind.TURN, status=Status.ACTIVE).exclude(occurred_at=None)
    by_wing = turns.exclude(wing__sharing=Wing.Sharing.PRIVATE).values("wing__name")
    for row in by_wing.annotate(latest=Max("occurred_at")).order_by("-latest")[:3]:
        yield row["wing__name"]
