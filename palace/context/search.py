"""Searching memory: on an agent's request, and automatically before each prompt."""

from dataclasses import fields, replace
from typing import Any

from knowledge import queries
from memories import limits
from memories.callers import Caller
from memories.documents import picture_search
from memories.models import Drawer, Origin
from memories.recall.episodes import is_nudge
from memories.recall.hits import RELEVANT, Hit, Options
from memories.recall.latest import contradicted_by
from memories.recall.lookup import get_drawer
from memories.recall.readings import asks_for_a_reason, asks_of_the_past, is_pleasantry
from memories.recall.scope import scope_for
from memories.recall.search import Exclude, Search
from memories.recall.statements import dropped_openings
from memories.scope import Scope
from memories.sentences.classifier import SentenceKind
from memories.text import secrets
from memories.text.tokens import count_tokens
from memories.text.wrappers import without_wrapping
from palace.context.budget import Page, Quote, Section
from palace.context.commits import commits_for, work_behind
from palace.context.fixes import similar_problem
from palace.context.reasons import reasons_for
from palace.context.recap import is_filtered, recap_for

SEARCH_TOKENS = 1500
# An agent that searches is told that nothing was found, unless a hit reaches the first score. Then
# it is shown the hits down to the second.
WORTH_READING, WORTH_ADDING = 0.48, 0.42
RECALL_TOKENS = 600
SHORT_QUESTION = 400  # characters
RECALL_OPTIONS = Options(limit=6, min_score=RELEVANT)
# With a prompt, a longer drawer is shown only by the statement that bears on the prompt.
WHOLE_TOKENS = 220


def search(
    *, caller: Caller, query: str, budget: int | None = None, explain: bool = False, **asked: Any
) -> dict[str, Any]:
    """Find the drawers that best answer a query, best first. With a `budget`, the reply also has
    them as text for an agent to read."""
    options = _take_options(asked, Options(embedding_seconds=None))
    run, scope = Search(query, options, queries.related_facts), scope_for(caller, **asked)
    page = Page(budget or SEARCH_TOKENS, home=asked.get("wing", ""))
    hits = run.within(scope)
    recap = recap_for(run, scope) or _fix_among(hits, run, scope)
    page.fill([*recap, *commits_for(run, scope, page.budget)])
    recapped = {drawer: Hit.of(drawer, RELEVANT) for drawer, _ in page.shown}
    if budget is None:
        hits = list((recapped | {hit.drawer: hit for hit in hits}).values())[: options.limit]
        return _reply(run, scope, hits, explain)
    for hit in hits:
        if not (recapped and is_nudge(hit.drawer.words)):
            page.add(hit.drawer, remarks=_remarks_on(hit))
        if hit is hits[0]:
            page.fill([*work_behind(scope, [hit.drawer]), *reasons_for(run, hits, scope)])
    return _reply_with_page(run, scope, hits, page, explain)


def recall(
    *, caller: Caller, query: str, budget: int = RECALL_TOKENS, explain: bool = False, **asked: Any
) -> dict[str, Any]:
    """Return what to hand an agent before a prompt, from the wing and the shared wings. The text
    is empty when nothing is relevant."""
    page = Page(budget, home=asked.get("wing", ""))
    if not (run := start_recall(query, _take_options(asked, RECALL_OPTIONS))):
        return page.reply()
    scope = scope_for(caller, shared=asked.pop("shared", True), **asked)
    return _reply_with_page(run, scope, fill_for_prompt(page, run, scope), page, explain)


def start_recall(prompt: str, options: Options = RECALL_OPTIONS) -> Search | None:
    """Start embedding a prompt. A mere greeting or thanks needs no search."""
    if not prompt.strip() or is_pleasantry(without_wrapping(prompt)):
        return None
    if len(prompt) > limits.QUERY_CHARACTERS:  # a secret that is cut in two is not recognised
        prompt = secrets.mask(prompt[-2 * limits.QUERY_CHARACTERS :])
    is_short = len(prompt) <= SHORT_QUESTION
    needs_memory = is_short and (asks_of_the_past(prompt) or asks_for_a_reason(prompt))
    if options.min_score == RELEVANT and needs_memory:
        options = replace(options, min_score=WORTH_READING)  # it is as good as a search
    options = replace(options, is_for_a_request=not needs_memory)
    return Search(prompt[-limits.QUERY_CHARACTERS :], options, queries.related_facts)


def fill_for_prompt(
    page: Page, run: Search, scope: Scope, exclude: Exclude | None = None
) -> list[Hit]:
    """Add what a prompt needs. A routine one, such as "commit this", gets only rules."""
    routine, chatter = map(run.label.chance, (SentenceKind.ROUTINE, SentenceKind.CHATTER))
    if is_nudge(run.query, run.label):
        hits = run.rules_within(scope, exclude) if routine > chatter else []
    else:
        recap = recap_for(run, scope, exclude)
        page.fill([*recap, *commits_for(run, scope, page.budget, is_prompt=True)])
        hits = run.rules_within(scope, exclude) if recap else run.within(scope, exclude)
        page.fill([] if recap else _fix_among(hits, run, scope))
    dropped = dropped_openings([hit.drawer for hit in hits])
    for hit in hits:
        hit.is_dropped |= hit.drawer.pk in dropped
        if hit.replaced_by and not any(drawer == hit.replaced_by for drawer, _ in page.shown):
            continue  # alone, it would seem to be current
        if hit.statement and (hit.is_dropped or count_tokens(hit.drawer.text) > WHOLE_TOKENS):
            page.omitted += not page.add_quote(
                Quote(hit.drawer, hit.statement, "", _remarks_on(hit))
            )
        elif hit.drawer.origin != Origin.TOOL and not hit.is_dropped:
            page.add(hit.drawer, remarks=_remarks_on(hit))
    page.fill(reasons_for(run, hits, scope))
    return hits


def list_contradicted(*, caller: Caller, id: str) -> dict[str, list[Drawer]]:
    """List the earlier drawers that this one may contradict, so that they can be corrected."""
    drawer = get_drawer(caller=caller, id=id)
    scope = scope_for(
        caller, wing=drawer.wing.name, shared=True, persona=drawer.persona, world=drawer.world
    )
    if not (run := start_recall(drawer.words, Options(min_score=WORTH_READING))):
        return {"results": []}
    hits = run.within(scope, exclude=lambda each: each.id == drawer.pk)
    return {"results": contradicted_by(drawer, run.meaning.vector if run.meaning else None, hits)}


def search_pictures(*, caller: Caller, budget: int | None = None, **asked: Any) -> dict[str, Any]:
    """Find the pictures, scanned pages and frames that are nearest to a description or to another
    picture. It needs the image embedding role. A score is a cosine, and only its order tells."""
    hits, notes = picture_search.find_nearest_pictures(caller, **asked)
    if budget is None:
        return {"results": hits, "notes": notes}
    page = Page(budget, notes=notes)
    for hit in hits:
        page.add(hit.drawer)
    return page.reply() | {"results": [hit for hit in hits if hit.drawer in page.results]}


def _take_options(asked: dict[str, Any], defaults: Options) -> Options:
    """Remove a search's options from its input, which leaves the filters of its scope."""
    given = {each.name: asked.pop(each.name) for each in fields(Options) if each.name in asked}
    return replace(defaults, **given)


def _fix_among(hits: list[Hit], run: Search, scope: Scope) -> list[Section]:
    return [] if is_filtered(scope) else similar_problem(run, hits, scope)


def _remarks_on(hit: Hit) -> tuple[str, ...]:
    return (f"earlier than {hit.replaced_by.uid}",) if hit.replaced_by else ()


def _reply(run: Search, scope: Scope, hits: list[Hit], explain: bool) -> dict[str, Any]:
    reply = {"results": hits, "notes": list(dict.fromkeys([*scope.notes, *run.trace.notes]))}
    return reply | {"explain": run.trace.explain(hits)} if explain else reply


def _reply_with_page(
    run: Search, scope: Scope, hits: list[Hit], page: Page, explain: bool
) -> dict[str, Any]:
    by_drawer: dict[Drawer, Hit] = {hit.drawer: hit for hit in hits}
    shown = [by_drawer.pop(each, Hit.of(each, RELEVANT)) for each in page.results]
    run.trace.drop((hit.candidate for hit in by_drawer.values()), "did not fit the budget")
    return page.reply() | _reply(run, scope, shown, explain)
