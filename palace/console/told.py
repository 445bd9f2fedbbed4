"""A wing's briefing as the owner reads it: each line with its source and its actions."""

from collections import defaultdict
from typing import Any

from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from memories.admin import corrections
from memories.admin.actions import ActionForm
from memories.admin.notes import Move
from memories.callers import console_caller
from memories.models import Origin, Wing
from memories.recall.scope import scope_for
from palace.console.rules import list_rules
from palace.context import briefing
from palace.context.budget import Page, Quote
from palace.hosts.handed import Reason, reason_for

# The labels that a briefing puts before a line about past work.
LEADS = {
    "Asked": _("You asked"),
    "Said": _("You said"),
    "Before that": _("Before that"),
    "Reply": _("The reply"),
    "Last reply": _("The last reply"),
    "Still failing": _("Still failing"),
    "Edited": _("Files edited"),
    "Committed": _("Committed"),
    "To do": _("Left to do"),
    "Summary": _("Summary"),
}
_ABOUT_SESSIONS = (Reason.LAST_SESSION, Reason.SESSIONS)
_ON_A_MEMORY: list[type[ActionForm]] = [corrections.Reword, Move, corrections.Archive]


def what_agents_are_told(request: HttpRequest, wing: Wing) -> list[tuple[Any, list[Any]]]:
    """Return the sections of the briefing that would open a session in this wing now."""
    page = Page(briefing.TOKENS, home=wing.name)
    briefing.write(page, scope_for(console_caller(request), wing=wing.name, shared=True))
    rules = list_rules(request, wing=wing.name)
    sections = defaultdict(list)
    for heading, quote in page.lines:
        reason = reason_for(heading)
        rule = None if reason in _ABOUT_SESSIONS else _rule_quoted(quote, rules)
        is_earlier = any(remark.startswith("earlier than") for remark in quote.remarks)
        has_words = quote.drawer.origin != Origin.TOOL
        sections[reason.label].append(
            {
                "drawer": quote.drawer,
                "text": quote.text,
                "lead": _("Earlier") if is_earlier else LEADS.get(quote.lead, quote.lead),
                "rule": rule,
                "steps": [step for step in _ON_A_MEMORY if has_words and step.suits(quote.drawer)],
            }
        )
    return list(sections.items())


def _rule_quoted(quote: Quote, rules: list[dict[str, Any]]) -> dict[str, Any] | None:
    words = quote.text.removesuffix("…")
    own = (each for each in rules if each["drawer"] == quote.drawer.uid)
    return next((each for each in own if each["text"].startswith(words)), None)
