"""The tools that search, read, remember and correct drawers."""

from contextlib import suppress
from functools import partial
from typing import Annotated

from memories.errors import InvalidInput, NotFound
from memories.text.locators import describe
from palace.context.budget import OPENING
from palace.context.search import SEARCH_TOKENS, WORTH_ADDING, WORTH_READING
from palace.mcp.budgets import fit_page
from palace.mcp.native.contacts import take_reminders, with_reminders
from palace.mcp.tools import DATE_HELP, NOTICE, WING_HELP, Answer, Session, ToolList, pick
from palace.operations.invoke import Reply

TOOLS = ToolList()
ALL_WINGS = "*"
NO_WAKE_UP = "The user started this session without memories. Search only if they ask you to."
_DRAWER_FIELDS = (
    "id text origin speaker kind wing room source status date lines place generated_by score "
    "corrected commitment_state"
)
_REVISION_FIELDS = "revision revised_at actor reason status text"


@TOOLS.declare("search")
def search(
    session: Session,
    query: str,
    wing: Annotated[str | None, f'{WING_HELP}; "{ALL_WINGS}" for all'] = None,
    room: str | None = None,
    kind: list[str] | None = None,
    origin: list[str] | None = None,
    before: str | None = None,
    limit: int | None = None,
    mode: str | None = None,
    world: str | None = None,
    shared: bool | None = None,
    since: Annotated[str | None, DATE_HELP] = None,
    as_of: Annotated[str | None, "What held at this date"] = None,
    budget: Annotated[int, "Most tokens to return"] = SEARCH_TOKENS,
    pictures: Annotated[bool, "By their look; query may be a picture's id"] = False,
) -> Answer:
    """Search the user's memory by words and meaning. Do it before you answer about the user,
    their people, projects or past decisions."""
    if not wing and (wing := session.wing_to_search()) and shared is None:
        shared = True
    words = {"query": query, "mode": mode, "min_score": WORTH_ADDING}
    find = partial(
        session.call,
        "search_pictures" if pictures else "search",
        **(_picture_query(session, query) if pictures else words),
        wing=None if wing == ALL_WINGS else wing or None,
        room=room,
        kind=kind,
        origin=origin,
        before=before,
        limit=limit,
        world=world,
        shared=shared,
        since=since,
        as_of=as_of,
    )

    def answer(tokens: int | None) -> Answer:
        reply = find(budget=tokens)
        is_weak = all(hit["score"] < WORTH_READING for hit in reply["results"])
        if reply["text"] and is_weak and not pictures:
            # Only a hit that was not shown whole can still be worth reading.
            has_more, nothing = reply["pointers"] or reply["omitted"], {"text": "", "results": []}
            reply = find(budget=tokens, min_score=WORTH_READING) if has_more else reply | nothing
        if not reply["text"] and wing and wing != ALL_WINGS:
            reply["notes"].append(f'Only {wing} was searched. Give the wing "{ALL_WINGS}" for all.')
        return _answer_with_page(reply)

    return fit_page(answer, budget)


@TOOLS.declare("read_on")
def read(
    session: Session,
    id: str,
    span: str | None = None,
    cursor: str | None = None,
    budget: int | None = None,
    wing: str | None = None,
) -> Answer:
    """Read a memory whole, within its exchange, section or source."""

    def answer(tokens: int | None) -> Answer:
        reply = session.call("read_on", id=id, span=span, cursor=cursor, budget=tokens, wing=wing)
        return _answer_with_page(reply, cursor=reply["next"])

    return fit_page(answer, budget)


@TOOLS.declare("read_lines")
def read_file(
    session: Session,
    path: str,
    first: int | None = None,
    count: int | None = None,
    wing: str | None = None,
) -> Reply:
    """Read lines of a file that is in memory, such as MEMORY.md."""
    lines = session.call("read_lines", path=path, first=first, count=count, wing=wing)
    return {"notice": NOTICE, **lines}


@TOOLS.declare("wake_up")
def wake_up(
    session: Session,
    world: str | None = None,
    budget: int | None = None,
    wing: Annotated[str | None, WING_HELP] = None,
) -> Answer:
    """Who you are and what matters most here. Call it when a session starts."""
    if not session.wants_wake_up:
        return Answer({"notice": NO_WAKE_UP, "results": []}, NO_WAKE_UP)
    wing = wing or session.wing_to_read()

    def answer(tokens: int | None) -> Answer:
        reply = session.call("wake_up", world=world, budget=tokens, wing=wing)
        return _answer_with_page(reply, identity=reply["text"].partition(OPENING)[0].strip())

    page = fit_page(answer, budget)  # first, so that a refused call takes no reminder
    if not (news := take_reminders(session)):
        return page
    return fit_page(lambda tokens: with_reminders(answer(tokens), news), budget)


@TOOLS.declare("add_drawer", writes=True)
def remember(
    session: Session,
    text: str,
    room: str | None = None,
    kind: str | None = None,
    importance: float | None = None,
    wing: Annotated[str | None, f'{WING_HELP}; "preferences" for all projects'] = None,
    evidence: Annotated[list[str] | None, "Ids that you inferred it from"] = None,
    world: Annotated[str | None, "A fiction's name, for role-play"] = None,
) -> Reply:
    """Save a decision, preference or other lasting thing as soon as you learn it. It is labelled
    as reported by you. To change a memory, use correct."""
    drawer = session.call(
        "add_drawer",
        text=text,
        room=room,
        kind=kind,
        importance=importance,
        wing=wing or session.wing_to_write(),
        evidence=evidence,
        world=world,
        if_new=True,
    )
    earlier = session.call("list_contradicted", id=drawer["id"])["results"]
    drawer["may_contradict"] = [
        _summarise_drawer(each) | {"text": each["text"][:200]} for each in earlier
    ]
    return pick(drawer, ["id", "wing", "room", "origin", "may_contradict"])


@TOOLS.declare("correct", writes=True)
def correct(
    session: Session,
    id: str,
    text: str,
    reason: str,
    also: Annotated[list[str] | None, "Ids with the same mistake"] = None,
) -> Reply:
    """Put the right words in place of a wrong memory. Quote the user exactly if they said them.
    Check the similar memories in the result for the same mistake."""
    return _summarise_change(session.call("correct", id=id, text=text, reason=reason, also=also))


@TOOLS.declare("retract", writes=True, is_destructive=True)
def retract(session: Session, id: str, reason: str, also: list[str] | None = None) -> Reply:
    """Take a wrong or unwanted memory out of recall. The user can restore it."""
    return _summarise_change(session.call("retract", id=id, reason=reason, also=also))


@TOOLS.declare("history")
def history(session: Session, id: str) -> Reply:
    """A memory's revisions, and the evidence that it rests on."""
    links = session.call("provenance", id=id)
    revisions = session.call("history", id=id, limit=10)["results"]
    related = [name for name in ("corrects", "superseded_by", "requested_in") if links[name]]
    return {
        "notice": NOTICE,
        "revisions": [pick(each, _REVISION_FIELDS.split()) for each in revisions],
        "evidence": [
            _summarise_drawer(link["drawer"]) | {"holds": link["holds"]}
            for link in links["evidence"][:20]
        ],
        "dependants": links["all_dependants"],
        **{name: _summarise_drawer(links[name]) for name in related},
    }


def _picture_query(session: Session, query: str) -> dict[str, str | None]:
    """Search for pictures like the drawer whose id is `query`, or else by the query's words."""
    with suppress(NotFound, InvalidInput):
        return {"like": session.call("get_drawer", id=query)["id"]}
    return {"query": query}


def _answer_with_page(reply: Reply, *, cursor: str | None = None, identity: str = "") -> Answer:
    """Give the same results as data for a program, and as text for a model."""
    extras = {
        "too_long_to_show": [each["id"] for each in reply["pointers"]],
        "text": reply["pointers"] and reply["text"],  # only the text has the parts that it quotes
        "notes": reply["notes"],
        "cursor": cursor,
        "identity": identity,
    }
    results = list(map(_summarise_drawer, reply["results"]))
    lines = [reply["text"] or "Nothing was found.", *reply["notes"]]
    if cursor:
        lines.append(f"There is more: use the cursor {cursor}.")
    return Answer({"notice": NOTICE, "results": results, **pick(extras, extras)}, "\n".join(lines))


def _summarise_change(reply: Reply) -> Reply:
    similar = [_summarise_drawer(each) | {"text": each["text"][:200]} for each in reply["similar"]]
    extras = {"awaits_the_users_review": reply["unreviewed"], "similar_and_still_active": similar}
    return pick(reply | extras, ["id", "status", "origin", "revision", "staled", *extras])


def _summarise_drawer(drawer: Reply) -> Reply:
    locator = drawer["locator"]
    has_place = drawer["kind"] == "passage" and "lines" not in locator
    extras = {
        "date": drawer["occurred_at"],
        "lines": locator.get("lines"),
        "place": describe(locator, with_names=False) if has_place else "",
    }
    return pick(drawer | extras, _DRAWER_FIELDS.split())
