"""Recording what a session was handed and why, so that the owner can read it in the console."""

from collections.abc import Sequence

from django.db import models
from django.utils.translation import gettext_lazy as _

from memories.recall.hits import Hit
from memories.text.storable import digest
from palace.context import briefing
from palace.context.budget import Page
from palace.hosts.event import Event
from palace.models import ContextWindow, HandedDrawer


class Reason(models.TextChoices):
    AGREEMENT = "agreement", _("What you agreed about the agent's role")
    WORK = "work", _("Where the work stands")
    PINNED = "pinned", _("Pinned by you")
    RULE = "rule", _("Your rules")
    LAST_SESSION = "last_session", _("The last session")
    OPEN = "open", _("Still open")
    DECISION = "decision", _("Decisions and changes")
    PROFILE = "profile", _("About you")
    SUMMARY = "summary", _("Summaries that you published")
    NOTE = "note", _("Notes")
    SESSIONS = "sessions", _("Earlier sessions")
    PROJECT = "project", _("What this project is")
    ERROR = "error", _("This error was met before")
    FILE = "file", _("Earlier work on this file")
    STATEMENT = "statement", _("You said this before, and it bears on the prompt")
    EARLIER = "earlier", _("What held before a later change")
    MATCH = "match", _("It matches the prompt")
    OTHER = "other", _("Also worth knowing")


# How the heading of each section starts. A whole heading may name a branch or a file, which the
# record must not copy.
_HEADINGS = {
    "Role agreements": Reason.AGREEMENT,
    briefing.WORK: Reason.WORK,
    "Pinned": Reason.PINNED,
    briefing.RULES: Reason.RULE,
    briefing.LAST_SESSION: Reason.LAST_SESSION,
    briefing.STILL_OPEN: Reason.OPEN,
    "Decisions": Reason.DECISION,
    "About the user": Reason.PROFILE,
    "Summaries": Reason.SUMMARY,
    "Notes": Reason.NOTE,
    "Earlier sessions": Reason.SESSIONS,
    "Session ": Reason.SESSIONS,
    "What this project is": Reason.PROJECT,
    "This error": Reason.ERROR,
    "A problem like this": Reason.ERROR,
    "Work that edited": Reason.FILE,
}


def reason_for(heading: str, hit: Hit | None = None) -> Reason:
    """Tell why a line is on a page: by its section's heading, or by how the search found it."""
    if heading or not hit:
        known = (reason for start, reason in _HEADINGS.items() if heading.startswith(start))
        return next(known, Reason.OTHER)
    return (
        Reason.EARLIER if hit.replaced_by else Reason.STATEMENT if hit.statement else Reason.MATCH
    )


def record(context: ContextWindow, event: Event, page: Page, hits: Sequence[Hit] = ()) -> None:
    found, rows = {hit.drawer.pk: hit for hit in hits}, []
    for heading, quote in page.lines:
        hit = None if heading else found.get(quote.drawer.pk)
        words = quote.text.removesuffix("…")
        start = quote.drawer.text.find(words)
        signals = hit.signals if hit else {}
        rows.append(
            HandedDrawer(
                context=context,
                session=digest(event.key),
                event=event.id,
                occasion=event.event,
                at=event.at,
                drawer=quote.drawer,
                revision=quote.drawer.revision,
                start=max(start, 0),
                end=start + len(words) if start >= 0 else 0,
                reason=reason_for(heading, hit),
                signals={name: round(float(part), 3) for name, part in signals.items() if part},
            )
        )
    HandedDrawer.objects.bulk_create(rows)
