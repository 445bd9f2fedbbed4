"""The review page, which lists everything that awaits the owner's decision."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import OuterRef, Prefetch, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from contacts.admin.deliveries import Settle
from contacts.admin.tasks import Cancel, Confirm, Edit
from contacts.holds import Hold
from contacts.models import Delivery, Task
from knowledge.admin import facts, organising
from knowledge.models import Conflict, Proposal, Verdict
from memories.admin import corrections
from memories.admin.actions import ActionForm
from memories.callers import COMMAND_LINE
from memories.corrections.review import with_review_details
from memories.drawers.versions import corrections_against
from memories.models import HOLDING, Doubt, Drawer, Evidence
from memories.models.drawers import FOR_REVIEW
from memories.text.diffs import differences
from palace.console.pages import render_page

ROWS_SHOWN = 25
EVIDENCE_SHOWN = 3
MOST_COUNTED = 1000
MOST_COMPARED = 4000  # characters


class Sides(NamedTuple):
    old_heading: Any
    old: str
    new_heading: Any
    new: str

    @property
    def runs(self) -> list[tuple[str, str]]:
        return differences(self.old[:MOST_COMPARED], self.new[:MOST_COMPARED])


@dataclass
class Queue:
    """One section of the review page. Its buttons run the actions of an admin list."""

    name: str
    title: Any
    template: str
    listing: str  # the URL name of the admin list that the buttons post to
    steps: Sequence[type[ActionForm]]
    rows: QuerySet[Any]
    # For a row about changed words, the earlier and the later ones, each under its heading.
    sides: Callable[[Any], list[Sides]] = lambda row: []

    @cached_property
    def count(self) -> int:
        return self.rows.values("pk")[:MOST_COUNTED].count()

    @property
    def shown(self) -> list[tuple[Any, list[Sides], list[type[ActionForm]]]]:
        return [
            (row, self.sides(row), [step for step in self.steps if step.suits(row)])
            for row in self.rows.order_by("-pk")[:ROWS_SHOWN]
        ]

    @property
    def bulk_steps(self) -> list[type[ActionForm]]:
        return [step for step in self.steps if step not in (corrections.Reword, Edit)]


def review(request: HttpRequest) -> HttpResponse:
    waiting = [each for each in review_queues() if each.count]
    return render_page(request, "review", _("Review"), queues=waiting, most=ROWS_SHOWN)


def review_queues() -> list[Queue]:
    # Revised evidence is shown first, because it is usually why the drawer needs review.
    links = (
        Evidence.objects.in_force()
        .select_related("cited__superseded_by")
        .order_by("-cited__revision", "pk")
    )
    then = Drawer.history.filter(id=OuterRef("cited"), revision=OuterRef("revision"))
    links = links.annotate(text_then=Subquery(then.values("text")[:1]))
    drawers = with_review_details(Drawer.objects.filter(FOR_REVIEW), COMMAND_LINE).prefetch_related(
        Prefetch("evidence", links[:EVIDENCE_SHOWN], "links")
    )
    in_doubt = drawers.filter(unreviewed=False)
    on_drawers = ("drawer", "admin:memories_review_changelist")
    proposals = Proposal.objects.open().for_showing()
    on_pairs = (
        "proposal",
        "admin:knowledge_proposal_changelist",
        [organising.Accept, organising.Reject],
    )
    places = [
        f"{side}__{place}"
        for side in ("standing", "challenger")
        for place in ("wing", "room", "source")
    ]
    return [
        Queue(
            "changed",
            _("Changes that agents made"),
            *on_drawers,
            [corrections.KeepChange, corrections.UndoChange, corrections.Reword],
            drawers.filter(unreviewed=True),
            _before_and_after,
        ),
        Queue(
            "stale",
            _("Conclusions that may no longer hold"),
            *on_drawers,
            [corrections.StillHolds, corrections.NoLongerHolds, corrections.Reword],
            in_doubt.exclude(doubt__in=[Doubt.CONFLICT, Doubt.REPEATS]),
            _evidence_then_and_now,
        ),
        Queue(
            "repeats",
            _("New words that undo a correction"),
            *on_drawers,
            [corrections.UseNewWords, corrections.KeepCorrection, corrections.Reword],
            in_doubt.filter(doubt=Doubt.REPEATS),
            _correction_and_new_words,
        ),
        Queue(
            "conflicts",
            _("Facts that cannot both hold"),
            "conflict",
            "admin:knowledge_conflict_changelist",
            [facts.Settle],
            Conflict.objects.filter(state=Conflict.State.OPEN).select_related(*places),
        ),
        Queue(
            "likely", _("Likely conflicts"), *on_pairs, proposals.exclude(verdict=Verdict.DUPLICATE)
        ),
        Queue(
            "duplicates", _("Duplicates"), *on_pairs, proposals.filter(verdict=Verdict.DUPLICATE)
        ),
        Queue(
            "suggestions",
            _("Suggested reminders"),
            "suggestion",
            "admin:contacts_suggestion_changelist",
            [Confirm, Cancel, Edit],
            Task.objects.suggestions()
            .filter(~Q(obstacle=Hold.NO_CHANNEL))
            .select_related("drawer"),
        ),
        Queue(
            "uncertain",
            _("Messages that may not have arrived"),
            "delivery",
            "admin:contacts_uncertain_changelist",
            [Settle],
            Delivery.objects.filter(state=Delivery.State.UNCERTAIN)
            .select_related("policy")
            .prefetch_related("attempts"),
        ),
    ]


def _before_and_after(drawer: Any) -> list[Sides]:
    pairs = [(old, drawer) for old in drawer.replaces]
    pairs += [(drawer, drawer.replaced_by)] if drawer.replaced_by else []
    return [Sides(_("Before"), old.text, _("After"), new.text) for old, new in pairs]


def _evidence_then_and_now(drawer: Any) -> list[Sides]:
    sides = []
    for link in drawer.links:
        cited = link.cited
        now = cited.superseded_by or cited
        # Evidence that was withdrawn has no words left, so its status stands in for them.
        is_gone = now.status not in HOLDING
        heading = now.get_status_display() if is_gone else _("Its evidence now")
        then = link.text_then or cited.text
        sides.append(Sides(_("Its evidence then"), then, heading, "" if is_gone else now.text))
    return sides


def _correction_and_new_words(drawer: Drawer) -> list[Sides]:
    return [
        Sides(_("Your correction"), each.text, _("The new words"), drawer.text)
        for each in corrections_against(drawer)
    ]
