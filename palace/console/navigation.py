"""The console's sidebar and tabs, the hints on empty lists, and its template tags."""

import re
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from django import template
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext_lazy as _
from markdown_it import MarkdownIt

from memories.admin.base import admin_url_of, original_links, url_in_context
from memories.admin.places import place_in_words
from memories.admin.wording import actor_in_words, everyday_words, plain, translated
from palace.console.signals import bars

# A sidebar entry is an icon and its pages. The entry links to the first page, and all its pages
# appear as tabs. A page name with a dot, such as "memories.wing", is a model's list in the admin.
Entry = tuple[str, list[tuple[Any, str]]]
GROUPS: list[tuple[Any, list[Entry]]] = [
    (
        "",
        [
            ("home", [(_("Overview"), "overview")]),
            ("push_pin", [(_("Rules"), "rules")]),
            ("forum", [(_("Sessions"), "sessions")]),
            (
                "search",
                [
                    (_("Memories"), "memories"),
                    (_("As a table"), "memories.drawer"),
                    (_("Wings"), "memories.wing"),
                    (_("Rooms"), "memories.room"),
                    (_("Tunnels"), "knowledge.tunnel"),
                ],
            ),
            (
                "rule",
                [
                    (_("Review"), "review"),
                    (_("Memories"), "memories.review"),
                    (_("Conflicts"), "knowledge.conflict"),
                    (_("Proposals"), "knowledge.proposal"),
                    (_("Suggestions"), "contacts.suggestion"),
                    (_("Uncertain deliveries"), "contacts.uncertain"),
                ],
            ),
            (
                "description",
                [(_("Sources"), "memories.source"), (_("Background work"), "memories.job")],
            ),
            (
                "alarm",
                [
                    (_("Reminders"), "contacts.task"),
                    (_("Channels"), "contacts.channel"),
                    (_("Deliveries"), "contacts.delivery"),
                ],
            ),
        ],
    ),
    (
        _("Explore"),
        [
            (
                "fact_check",
                [
                    (_("Facts"), "knowledge.fact"),
                    (_("People and things"), "knowledge.entity"),
                    (_("Relations"), "knowledge.predicate"),
                ],
            ),
            ("view_timeline", [(_("Timeline"), "timeline")]),
            ("calendar_month", [(_("Calendar"), "calendar")]),
            ("hub", [(_("Graph"), "graph")]),
            ("science", [(_("Recall lab"), "lab")]),
        ],
    ),
    (
        _("Read"),
        [
            (
                "book",
                [
                    (_("Diary"), "diary"),
                    (_("As a table"), "diary.entry"),
                    (_("Checkpoints"), "diary.checkpoint"),
                    (_("Commitments"), "diary.commitment"),
                ],
            ),
            ("bubble_chart", [(_("Topics"), "topics"), (_("As a table"), "knowledge.family")]),
            (
                "auto_stories",
                [
                    (_("Volumes"), "volumes"),
                    (_("As a table"), "diary.volume"),
                    (_("Summaries and portraits"), "diary.narrative"),
                ],
            ),
            (
                "psychology",
                [
                    (_("Self-knowledge"), "self_knowledge"),
                    (_("Role agreements"), "diary.agreement"),
                    (_("Hypotheses"), "diary.hypothesis"),
                    (_("Predictions"), "diary.prediction"),
                ],
            ),
        ],
    ),
    (
        _("Manage"),
        [
            (
                "settings",
                [
                    (_("Settings"), "settings"),
                    (_("Reminder policies"), "contacts.policy"),
                    (_("Model roles"), "memories.modelrole"),
                    (_("Model usage"), "memories.usage"),
                    (_("Tokens"), "palace.token"),
                    (_("Watched folders"), "memories.watch"),
                    (_("Audit trail"), "memories.auditentry"),
                ],
            ),
            ("build", [(_("Maintenance"), "maintenance")]),
        ],
    ),
]
FOLDED_GROUPS = [_("Explore"), _("Read")]

_NOTHING_WAITS = _("Nothing waits for you here.")
_EMPTY_LIST_HINTS = {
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
        "Allow only one value for a relation such as “lives in”, and a second one waits in Review."
    ),
    "knowledge.tunnel": _("A tunnel links a room to one in another wing."),
    "contacts.task": _("Ask an agent to remind you of something, or add a reminder here."),
    "contacts.policy": _(
        "Your first reminder makes a policy, which says when you may be disturbed."
    ),
    "contacts.channel": _("Add a channel to get reminders on your desktop or phone, or by e-mail."),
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
# The Unfold theme has no Chinese for these labels. Listing them puts them in Palace's catalogue.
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
register = template.Library()
# This preset escapes all HTML, and refuses links that run scripts. Images are disabled, because
# showing one would send a request to its host.
_markdown = MarkdownIt("js-default", {"breaks": True}).disable("image")


def _route(page: str) -> str:
    return f"admin:{page.replace('.', '_')}_changelist" if "." in page else f"console:{page}"


def _is_open(page: str, request: HttpRequest) -> bool:
    url = reverse(_route(page))
    return request.path == url if page == "overview" else request.path.startswith(url)


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    return [
        {
            "title": title,
            "collapsible": title in FOLDED_GROUPS,
            "items": [
                {
                    "title": pages[0][0],
                    "icon": icon,
                    "link": reverse(_route(pages[0][1])),
                    "active": any(_is_open(page, request) for _name, page in pages),
                }
                for icon, pages in entries
            ],
        }
        for title, entries in GROUPS
    ]


def tabs(request: HttpRequest) -> list[dict[str, Any]]:
    """Return the tabs for the current page, or nothing if its sidebar entry has only one page."""
    for _title, entries in GROUPS:
        for _icon, pages in entries:
            links = [{"title": title, "link": reverse(_route(page))} for title, page in pages]
            if len(links) > 1 and any(each["link"] == request.path for each in links):
                return links
    return []


def empty_hint(model: str) -> Any:
    return _EMPTY_LIST_HINTS.get(model, _("There is nothing here yet."))


register.filter(admin_url_of)
register.filter(place_in_words)
register.filter(actor_in_words)
register.filter(bars)
register.filter(everyday_words)
register.filter(plain)
register.filter(url_in_context)
register.filter(translated)
register.simple_tag(original_links)
register.simple_tag(empty_hint)
register.simple_tag(tabs, name="console_tabs")


@register.filter
def file_names(paths: Iterable[str]) -> str:
    return ", ".join(PurePath(path).name for path in paths)


@register.filter
def markdown(text: str) -> SafeString:
    return mark_safe(_markdown.render(text))  # noqa: S308


@register.filter
def with_code(text: str) -> SafeString:
    """Escape a message that was written for the terminal, and show its `commands` as code."""
    return SafeString(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(str(text))))
