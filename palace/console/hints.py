"""What a list says while it is empty, and the theme's own words, which it does not translate."""

from typing import Any

from django.utils.translation import gettext_lazy as _

_NOTHING_WAITS = _("Nothing waits for you here.")
_HINTS = {
    "memories.source": _(
        "Files and conversations appear here. Upload some, or run “palace mine” on a folder."
    ),
    "memories.job": _("Nothing is being worked on."),
    "memories.watch": _("A watched folder is read again whenever it changes."),
    "memories.modelrole": _(
        "Palace needs no model of yours. With one, it can describe pictures, transcribe sound, "
        "extract facts and write summaries."
    ),
    "memories.usage": _("Once a role has a model, its tokens are counted here by day."),
    "memories.review": _NOTHING_WAITS,
    "knowledge.conflict": _NOTHING_WAITS,
    "knowledge.proposal": _NOTHING_WAITS,
    "knowledge.fact": _(
        "A fact is a short statement with the time in which it holds, such as where somebody lives."
    ),
    "knowledge.entity": _("The people and things that facts are about appear here."),
    "knowledge.predicate": _(
        "Mark a predicate such as “lives in” as single-valued, and a second value waits as a "
        "conflict."
    ),
    "knowledge.tunnel": _("A tunnel links a room to one in another wing."),
    "contacts.task": _("Ask an agent to remind you of something, or add a reminder here."),
    "contacts.policy": _("Nothing is sent to you until a policy says when and where."),
    "contacts.delivery": _("No message has been sent yet."),
    "contacts.suggestion": _NOTHING_WAITS,
    "contacts.uncertain": _NOTHING_WAITS,
    "diary.checkpoint": _("An agent saves a checkpoint when it leaves work unfinished."),
    "diary.commitment": _("Promises appear here until they are kept or dropped."),
    "diary.narrative": _(
        "With a model in the summary role, Palace can write summaries and portraits."
    ),
    "palace.token": _("A token lets a program of yours use the API."),
}
THEME_WORDS = [
    _("Apply Filters"),
    _("Dark"),
    _("Filters"),
    _("Light"),
    _("Next"),
    _("Previous"),
    _("Run"),
    _("Select action"),
    _("Select value"),
    _("System"),
    _("Type to search"),
    _("General"),
    _("Clear all filters"),
    _("Select all rows"),
    _("Select record"),
    _("True"),
    _("False"),
    _("Welcome back to"),
]


def empty_hint(model: str) -> Any:
    return _HINTS.get(model, _("There is nothing here yet."))
