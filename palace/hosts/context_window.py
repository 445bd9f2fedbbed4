"""Choosing what to hand a conversation, leaving out what its model has been shown already."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import F
from django.utils import timezone

from memories.callers import Caller
from memories.models import Drawer, Origin, Source
from memories.readers.chats.turns import SUMMARY
from memories.recall.hits import Hit
from memories.recall.scope import scope_for
from memories.recall.search import Search
from memories.recall.sql import Candidate
from memories.text.storable import digest
from memories.text.tokens import clipped
from palace.context import briefing, wake_up
from palace.context.budget import Page, short_day
from palace.context.fixes import known_error
from palace.context.identity import identity_text
from palace.context.markup import escape_tags
from palace.context.search import fill_for_prompt
from palace.hosts import handed
from palace.hosts.event import Event
from palace.models import ContextWindow, ShownDrawer

KEEP = timedelta(days=30)
MOST_CHARACTERS = 9700  # Claude Code turns more than 10,000 into a file; the rest is for REMINDER
IDENTITY_CHARACTERS = 4000
# A shown drawer with this event is the last reply of a session that this one is a fork of.
FORK = "fork"
FORK_TOLERANCE = timedelta(seconds=3)
REMINDER = """\
<palace-reminder>
This conversation has had {count} prompts. Palace keeps its words, but not what you concluded or
where the work stands. The checkpoint and diary_write tools are for that.
</palace-reminder>"""


class Handover:
    """What Palace hands to a conversation at one event."""

    def __init__(self, caller: Caller, event: Event, source: Source) -> None:
        self.event, self.source = event, source
        self.characters_left = MOST_CHARACTERS
        self.loaded = ""  # tells the user what a wake-up had
        self._may_be_a_fork = True  # until what it was shown is read
        self.scope = scope_for(caller, wing=source.wing.name, shared=True, persona=source.persona)
        # One persona's view is no reason to keep anything from another.
        key = digest(event.shared_as or event.session, source.persona)
        self.context, _ = ContextWindow.objects.get_or_create(key=key)

    @property
    def is_opening(self) -> bool:
        """Whether this is a session's start, or the first prompt of a session that had none."""
        has_started = self.context.woken_by and not self.event.is_fleeting
        return self.event.event == "start" or not (has_started or self.context.prompts)

    def forget(self) -> None:
        """Allow everything to be shown again, after the context was compacted or cleared."""
        self.context.shown.all().delete()
        self._note(woken_by="", compacted_at=self.event.at)

    def inherit(self, forked_at: datetime) -> bool:
        """Take over what the forked session had in view. Return whether that had a wake-up."""
        replies = Drawer.objects.filter(
            source__wing=self.source.wing,
            source__format=self.event.host,
            source__persona=self.source.persona,
            origin=Origin.ASSISTANT,
            occurred_at__range=(forked_at - FORK_TOLERANCE, forked_at + FORK_TOLERANCE),
        ).exclude(source__key__contains="/")  # a subagent's
        if not (last := replies.order_by("occurred_at").last()) or not last.source:
            return False
        key = digest(last.source.key.partition(":")[2], self.source.persona)
        parent = ContextWindow.objects.filter(key=key).first() or ContextWindow()
        shown = ShownDrawer.objects.filter(context=key).exclude(drawer=last)
        rows = [*shown.values("drawer_id", "text_hash", "event")]
        rows.append({"drawer_id": last.pk, "text_hash": "", "event": FORK})
        with suppress(IntegrityError):  # one was erased just now
            ShownDrawer.objects.bulk_create(
                [ShownDrawer(context=self.context, **row) for row in rows], ignore_conflicts=True
            )
        self._note(woken_by=parent.woken_by, compacted_at=parent.compacted_at)
        return bool(parent.woken_by)

    def was_missed(self) -> None:
        """Forget what was shown for this event, because the hook gave up waiting for it."""
        self.context.shown.filter(event=self.event.id).delete()
        self.context.handed.filter(event=self.event.id).delete()
        is_start = self.event.event == "start"
        if (is_start and not self.context.woken_by) or self.context.woken_by == self.event.id:
            # A host that holds the wake-up itself asks again by itself.
            self._note(woken_by="", missed_wake_up=not self.event.is_fleeting)

    def wake_up(self) -> list[str]:
        if self.event.is_fleeting:  # the host asks only when it has lost the last one
            self.context.shown.all().delete()
            self._note(woken_by="")
        identity = (
            "" if self.context.woken_by else clipped(identity_text(), wake_up.IDENTITY_TOKENS)
        )
        identity = escape_tags(identity)[:IDENTITY_CHARACTERS]
        wrapped = f"<palace-identity>\n{identity}\n</palace-identity>" if identity else ""
        self.characters_left -= len(wrapped)
        current = self.source if self._knows_its_past() else None
        page = self._fit(
            briefing.TOKENS, lambda page: briefing.write(page, self.scope, current=current)
        )
        self._record(page)
        self.loaded = _describe_loaded(page)
        self._note(woken_by=self.context.woken_by or self.event.id, missed_wake_up=False)
        return [wrapped, page.text]

    def for_prompt(self, search: Search | None) -> list[str]:
        is_owed = self.context.missed_wake_up or (self.event.wake and not self.context.woken_by)
        return [*(self.wake_up() if is_owed else ()), self._recall(search) if search else ""]

    def count_prompt(self) -> list[str]:
        """Count a prompt, and return the request for a checkpoint when one is due."""
        count, every = self.context.prompts + 1, self.event.remind_every
        self._note(prompts=F("prompts") + 1)
        return [REMINDER.format(count=count)] if every and count % every == 0 else []

    def for_failure(self) -> list[str]:
        """Return how the error that a command has just met was dealt with before."""
        sections = known_error(self.scope, self.event.text, self._was_said_here)
        page = self._fit(self.event.budget, lambda page: page.fill(sections))
        self._record(page)
        return [page.text]

    def _recall(self, search: Search) -> str:
        hits: list[Hit] = []
        page = self._fit(
            self.event.budget,
            lambda page: hits.extend(
                fill_for_prompt(page, search, self.scope, self._was_said_here)
            ),
        )
        self._record(page, hits, stays_in_view=not self.event.is_fleeting)
        return page.text

    def _knows_its_past(self) -> bool:
        """After a compaction, the session's own work is what it most needs to be told."""
        return bool(self.source.pk) and not self.context.compacted_at

    def _was_said_here(self, turn: Candidate | Drawer) -> bool:
        since, when = self.context.compacted_at, turn.occurred_at
        if since and when and when < since:
            return False
        if until := self._forks.get(turn.source_id):
            return bool(when and when <= until)
        return bool(self.source.pk) and turn.source_id == self.source.pk

    @cached_property
    def _forks(self) -> dict[int | None, datetime | None]:
        """The sessions that this one was copied from, each with the time at which the copy ends."""
        if not self._may_be_a_fork:
            return {}
        replies = self.context.shown.filter(event=FORK)
        return dict(replies.values_list("drawer__source", "drawer__occurred_at"))

    def _fit(self, budget: int, write: Callable[[Page], object]) -> Page:
        """Write a page, and write it again with fewer tokens if it has too many characters."""
        write(page := self._new_page(budget))
        while len(page.text) > (room := max(self.characters_left, 0)):
            write(page := self._new_page(page.tokens * room // len(page.text) * 9 // 10))
        self.characters_left -= len(page.text)
        return page

    def _new_page(self, budget: int) -> Page:
        rows = list(self.context.shown.values_list("drawer", "text_hash", "event"))
        self._shown = {drawer: hashes for drawer, hashes, _ in rows}
        self._may_be_a_fork = any(event == FORK for *_, event in rows)

        def is_in_view(drawer: Drawer, text: str) -> bool:
            hashes = self._shown.get(drawer.pk, "")
            is_shown = digest(text) in hashes or digest(drawer.words) in hashes
            # The host keeps its own summary in view after a compaction.
            is_own_summary = SUMMARY in drawer.locator and drawer.source_id == self.source.pk
            return is_shown or is_own_summary or self._was_said_here(drawer)

        return Page(budget, home=self.source.wing.name, is_in_view=is_in_view)

    def _record(self, page: Page, hits: Sequence[Hit] = (), *, stays_in_view: bool = True) -> None:
        if page.shown:
            # The error means that a drawer was erased just now.
            with suppress(IntegrityError), transaction.atomic(savepoint=False):
                handed.record(self.context, self.event, page, hits)
                if stays_in_view:
                    self._remember(page)

    def _remember(self, page: Page) -> None:
        """Note what was shown. Several sentences of one drawer each add their hash to its row."""
        for drawer, text in page.shown:
            self._shown[drawer.pk] = f"{self._shown.get(drawer.pk, '')} {digest(text)}".strip()
        rows = [
            ShownDrawer(
                context=self.context, drawer_id=pk, text_hash=self._shown[pk], event=self.event.id
            )
            for pk in {drawer.pk for drawer, _ in page.shown}
        ]
        ShownDrawer.objects.bulk_create(
            rows,
            update_conflicts=True,
            unique_fields=["context", "drawer"],
            update_fields=["text_hash", "event"],
        )

    def _note(self, **changes: Any) -> None:
        ContextWindow.objects.filter(pk=self.context.pk).update(used_at=timezone.now(), **changes)
        for name, value in changes.items():
            setattr(self.context, name, value)


def forget_old_contexts() -> None:
    ContextWindow.objects.filter(used_at__lt=timezone.now() - KEEP).delete()


def _describe_loaded(page: Page) -> str:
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
