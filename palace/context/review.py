"""A wing's review: its decisions, open problems, commitments and conflicts, with their evidence."""

from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any

from django.db.models import Count, Q, QuerySet

from diary import checkpoints
from knowledge import conflicts
from knowledge.families import curate
from knowledge.models import Family, Verdict, Visit
from knowledge.organise import visits
from knowledge.organise.job import ORGANISE_JOB
from knowledge.proposals import decide
from knowledge.review_tags import SOLVED
from memories.callers import Caller
from memories.corrections import tagging
from memories.drawers.duplicates import DuplicateIndex
from memories.models import Drawer, Job, Kind
from memories.models.drawers import OPEN, Tag
from memories.recall.scope import scope_for
from memories.text.terms import terms_of
from memories.text.tokens import clipped
from memories.wings.manage import find_wing
from palace.context.budget import Page, label_of

REVIEW_TOKENS = 3000
MOST_OF_EACH = 15
# Decisions and problems are taken from the latest so many of each, among so many drawers.
LOOKED_AT, NEWEST_DRAWERS = 300, 20_000
ITEM_TOKENS = 80
# A problem counts as solved by later words that say so, within a few turns or about the same
# things.
NEXT_TURNS, SHARED_TERMS = 6, 2

_OF_ANY_PROBLEM = set(
    terms_of("fix solve problem bug error issue fail work broken now 问题 解决 报错 修复 已经")
)


def review_wing(
    *, caller: Caller, wing: str, budget: int = REVIEW_TOKENS, **where: Any
) -> dict[str, Any]:
    """What `organise` has found in a wing: the latest decisions, the problems that nothing says
    were solved, open commitments, conflicts and topics. Each comes with the drawer that says it."""
    home, where = find_wing(caller, wing), {"wing": wing, **where}
    scope = scope_for(caller, **where)
    drawers = Drawer.objects.recallable(scope).with_places()
    dates = home.drawers.exclude(occurred_at=None).order_by("-occurred_at").values("occurred_at")
    oldest = dates[NEWEST_DRAWERS : NEWEST_DRAWERS + 1].first()
    recent = drawers.filter(occurred_at__gte=oldest["occurred_at"]) if oldest else drawers
    proposals = decide.list_proposals(caller=caller, **where).order_by("-pk")
    families = curate.list_families(caller=caller, **where)
    unfinished = checkpoints.checkpoints_within(scope).filter(checkpoint__finished=False)
    found: dict[str, list[Any]] = {
        "conflicts": list(conflicts.list_conflicts(caller=caller, **where)[:MOST_OF_EACH]),
        "proposals": list(proposals[:MOST_OF_EACH]),
        "commitments": list(drawers.commitments(OPEN).order_by("-pk")[:MOST_OF_EACH]),
        "problems": _first(_unsolved(recent)),
        "blocked": [each for each in unfinished[:MOST_OF_EACH] if _blockers(each)],
        "decisions": _first(iter(_tagged(recent, Tag.DECISION))),
        "topics": _largest(families),
    }
    unseen = visits.due(visits.organisable_drawers(home.pk), home.pk, Visit.Step.COMPARE)
    page = Page(budget, notes=list(_notes(home.jobs.all(), unseen)))
    _fill(page, found)
    return found | {
        "wing": home.name,
        "text": page.text,
        "tokens": page.tokens,
        "omitted": page.omitted,
        "notes": page.notes,
    }


def _tagged(drawers: QuerySet[Drawer], tag: str) -> list[Drawer]:
    noted = Visit.objects.filter(~Q(tags=[]), tags__contains=[tag])
    latest = drawers.filter(pk__in=noted.values("drawer")).order_by("-occurred_at", "-pk")
    # It may have been corrected since it was noted.
    return [x for x in latest[:LOOKED_AT] if tag == SOLVED or tag in tagging.tags_of(x.words)]


def _unsolved(drawers: QuerySet[Drawer]) -> Iterator[Drawer]:
    solutions = [(each, _topic(each)) for each in _tagged(drawers, SOLVED)]
    for problem in _tagged(drawers, Tag.PROBLEM):
        topic = _topic(problem)
        if not any(_solves(each, problem, len(terms & topic)) for each, terms in solutions):
            yield problem


def _topic(drawer: Drawer) -> set[str]:
    return {term for term in terms_of(drawer.words[:1000]) if len(term) > 1} - _OF_ANY_PROBLEM


def _solves(solution: Drawer, problem: Drawer, shared: int) -> bool:
    if problem.kind == Kind.TURN and solution.source_id == problem.source_id:
        distance = solution.position - problem.position
        return distance > 0 and (
            shared > 0 or (distance <= NEXT_TURNS and len(_topic(solution)) < SHARED_TERMS)
        )
    is_later = (solution.occurred_at or solution.created_at) >= (
        problem.occurred_at or problem.created_at
    )
    return is_later and shared >= min(
        SHARED_TERMS, max(len(_topic(problem)), 1), max(len(_topic(solution)), 1)
    )


def _first(drawers: Iterator[Drawer]) -> list[Drawer]:
    distinct = DuplicateIndex()
    return list(islice((each for each in drawers if not distinct.admit(each)), MOST_OF_EACH))


def _blockers(checkpoint: Drawer) -> str:
    return "; ".join(checkpoints.parse_checkpoint(checkpoint.text)["blockers"])


def _largest(families: QuerySet[Family]) -> list[Family]:
    # Only those that were the largest when they were last grouped have their members counted.
    heaviest = Family.objects.filter(pk__in=families.values("pk")).order_by("-weight", "pk")
    sized = Family.objects.filter(pk__in=heaviest.values("pk")[: 2 * MOST_OF_EACH]).defer("centre")
    return list(
        sized.annotate(
            size=Count("memberships", filter=Q(memberships__drawer__status="active"))
        ).order_by("-size", "pk")[:MOST_OF_EACH]
    )


def _notes(jobs: QuerySet[Job], unseen: QuerySet[Drawer]) -> Iterator[str]:
    unfinished = jobs.filter(kind=ORGANISE_JOB).exclude(state=Job.State.DONE)
    if job := unfinished.last():
        yield f"Organising is not finished, so this may be incomplete. {job.message}".strip()
    elif unseen.exists():
        yield "Some drawers have not been organised yet."


def _fill(page: Page, found: dict[str, list[Any]]) -> None:
    """A line of each section in turn, so that a small budget leaves none of them out."""

    def line(drawer: Drawer, words: str = "") -> tuple[str, str]:
        return label_of(drawer), clipped(words or drawer.words, ITEM_TOKENS)

    def pair(label: str, first: Drawer, second: Drawer) -> tuple[str, str]:
        return label, "\n".join("({}) {}".format(*line(each)) for each in (first, second))

    def saying(drawer: Drawer, tag: Tag) -> tuple[str, str]:
        return line(drawer, " ".join(tagging.sentences_saying(drawer.words, tag)))

    proposals = [
        (
            each.verdict == Verdict.DUPLICATE,
            pair(f"proposal {each.uid}, {each.verdict}", each.first, each.second),
        )
        for each in found["proposals"]
    ]
    lines = {
        "Decisions": [saying(each, Tag.DECISION) for each in found["decisions"]],
        "Open problems": [line(each, f"Blocked: {_blockers(each)}") for each in found["blocked"]]
        + [saying(each, Tag.PROBLEM) for each in found["problems"]],
        "Open commitments": [line(each) for each in found["commitments"]],
        "Conflicts, for the user to settle": [
            pair(f"conflict {each.uid}", each.standing, each.challenger)
            for each in found["conflicts"]
        ]
        + [each for is_duplicate, each in proposals if not is_duplicate],
        "Duplicates, for the user to settle": [
            each for is_duplicate, each in proposals if is_duplicate
        ],
        "Topics": [
            (f"family {each.uid}, {each.size} drawers", each.title) for each in found["topics"]
        ],
    }
    for turn in zip_longest(*lines.values()):
        for heading, each in zip(lines, turn, strict=True):
            page.omitted += bool(each) and not page.add_remark(*each, heading=heading)
