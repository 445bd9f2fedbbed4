"""The line that tells the user what a session was handed at its start."""

from django.utils import timezone

from palace.context import briefing
from palace.context.budget import Page, short_day


def describe_loaded(page: Page) -> str:
    """Return a line such as "Palace: 4 rules, last session yesterday", or "" for no page."""
    if not page.shown:
        return ""
    rules, last_session = page.dates_under(briefing.RULES), page.dates_under(briefing.LAST_SESSION)
    others = len(page.shown) - len(rules) - len(last_session)
    parts = [_count(len(rules), "rule", "rules"), _count(others, "memory", "memories")]
    if last_session:
        ended = max(last_session)
        days = (timezone.localdate() - timezone.localdate(ended)).days
        when = {0: "today", 1: "yesterday"}.get(days, f"on {short_day(ended)}")
        parts.append(f"last session {when}")
    return f"Palace: {', '.join(filter(None, parts))}"


def _count(number: int, one: str, several: str) -> str:
    return f"{number} {one if number == 1 else several}" if number else ""
