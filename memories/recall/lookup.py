"""Reading drawers and sources, by id and in lists."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from memories import limits
from memories.callers import Caller
from memories.drawers.store import broken_links, descendants, roots
from memories.errors import InvalidInput, NotFound
from memories.models import Drawer, Evidence, Kind, Relation, Source, Wing
from memories.models.drawers import believed, revisions_at
from memories.recall.commits import episodes_that_made
from memories.recall.scope import place_for, scope_around, scope_for
from memories.recall.surroundings import in_place
from memories.scope import Scope


def get_drawer(*, caller: Caller, id: str, known_at: datetime | None = None) -> Drawer:
    """One drawer, whatever its status."""
    if not (drawer := Drawer.objects.visible_to(caller).with_places().filter(uid=id).first()):
        raise no_such_drawer(id)
    if not known_at:
        return drawer
    then = revisions_at(known_at).filter(id=drawer.pk, wing__in=Wing.objects.visible_to(caller))
    if not (revision := then.first()):
        raise NotFound(f"Palace did not have {id} at {known_at.isoformat()}.")
    return revision.instance


def no_such_drawer(id: str) -> NotFound:
    return NotFound(f"No drawer has the id {id!r}. Ids come from search results.")


def list_drawers(*, caller: Caller, **filters: Any) -> QuerySet[Any]:
    """The drawers that can be recalled, last stored first."""
    scope = scope_for(caller, **filters)
    if scope.known_at:
        return believed(scope).select_related("wing", "room", "source")
    return Drawer.objects.recallable(scope).with_places()


def list_sources(*, caller: Caller, location: str = "", **where: Any) -> QuerySet[Source]:
    """The files and conversations that drawers came from. The owner sees every wing, world and
    persona unless one is named."""
    sources = Source.objects.filter(place_for(caller, **where)).select_related("wing")
    uploaded = Q(key__startswith=Source.UPLOADED, key__endswith=f"/{location}")
    return sources.filter(Q(key=location) | Q(path=location) | uploaded) if location else sources


DEPENDANTS_SHOWN = 100


def provenance(*, caller: Caller, id: str) -> dict[str, Any]:
    """What a drawer rests on, what rests on it, and what took its place."""
    drawer = get_drawer(caller=caller, id=id)
    visible = Drawer.objects.visible_to(caller).with_places().order_by("pk")
    links = Evidence.objects.filter(caller.sees("cited__"), caller.sees("drawer__"))
    own = links.in_force().filter(drawer=drawer).order_by("pk")
    broken = {link.pk for link in broken_links([drawer])}
    cited = own.select_related("cited__wing", "cited__room", "cited__source")
    corrected = links.filter(drawer=drawer, relation=Relation.CORRECTS)
    dependants = visible.filter(pk__in=links.in_force().filter(cited=drawer).values("drawer"))
    episode = episodes_that_made(scope_around(caller, drawer), [drawer]).get(drawer)
    return {
        "drawer": drawer,
        "evidence": [
            {
                "drawer": link.cited,
                "revision": link.revision,
                "quote": link.quote,
                "holds": link.pk not in broken,
            }
            for link in cited
        ],
        "independent_sources": _distinct_sources(visible, roots(drawer.pk, links.in_force())),
        "dependants": dependants[:DEPENDANTS_SHOWN],
        "all_dependants": len(descendants([drawer.pk], links.in_force())),
        "corrects": visible.filter(pk__in=corrected.values("cited")).first(),
        "superseded_by": visible.filter(supersedes=drawer).first(),
        "requested_in": episode and episode.request,
    }


def history(*, caller: Caller, id: str) -> QuerySet[Any]:
    """A drawer's revisions, newest first."""
    revisions = get_drawer(caller=caller, id=id).history.order_by()
    return revisions.filter(wing__in=Wing.objects.visible_to(caller)).select_related(
        "wing", "room", "source"
    )


def _distinct_sources(visible: QuerySet[Drawer], drawer_ids: set[int]) -> int:
    """Count the sources. Two passages of one file count once, as do copies of a file or note."""
    rows = visible.filter(pk__in=drawer_ids).values_list("source__content_hash", "source", "text")
    return len({content or source or text for content, source, text in rows})


USUAL_COUNT = 120


def read_lines(
    *, caller: Caller, path: str, first: int = 1, count: int = USUAL_COUNT, **where: Any
) -> dict[str, Any]:
    """Some lines of a mined file, as Palace has them: masked, and with corrections in place."""
    scope = scope_for(caller, **where)
    source = _source_at(path, scope)
    passages = source.drawers.filter(kind=Kind.PASSAGE, left_source=False, locator__has_key="lines")
    near = passages.filter(locator__lines__0__lt=first + count, locator__lines__1__gte=first)
    places = {place.position: place for place in near.order_by("position", "pk")}
    shown = dict(in_place(list(places.values()), scope))
    lines = _lines_of((places[position], drawer) for position, drawer in shown.items())

    last_passage = passages.order_by("position").last()
    end = min(first + count, last_passage.locator["lines"][1] + 1 if last_passage else 1)
    wanted, length = [], 0
    for number in range(first, end):
        if length > limits.DRAWER_CHARACTERS:
            break
        wanted.append(lines.get(number, ""))
        length += len(wanted[-1])
    following = first + len(wanted)
    has_more = last_passage and following <= last_passage.locator["lines"][1]
    return {
        "path": source.location,
        "wing": source.wing.name,
        "text": "\n".join(wanted),
        "first": first,
        "count": len(wanted),
        "next_line": following if has_more else None,
        "notes": ["Lines that no longer hold are left blank."] * (len(shown) < len(places)),
    }


def _source_at(path: str, scope: Scope) -> Source:
    path = path.replace("\\", "/").removeprefix("./")
    sources = Source.objects.filter(
        Q(path=path) | Q(key=path) | Q(path__endswith=f"/{path}"),
        wing__in=scope.wing_ids,
        world=scope.world,
        persona__in=["", scope.persona],
        archived_at=None,
    ).exclude(Q(kind=Source.Kind.CONVERSATION) | Q(key__startswith=Source.IMPORTED))
    found = list(sources.select_related("wing").order_by("pk")[:100])
    # `MEMORY.md` means the one at the top of a mined folder, if there is one.
    found = [each for each in found if each.path == f"{each.mined_from}/{path}"] or found
    if not found:
        raise NotFound(f"No mined file has the path {path!r}. Only what is indexed can be read.")
    if len(found) > 1:
        choices = ", ".join(f"{each.location} in {each.wing}" for each in found[:5])
        raise InvalidInput(f"path: Several files match: {choices}. Say more, or name the wing.")
    return found[0]


def _lines_of(shown: Iterable[tuple[Drawer, Drawer]]) -> dict[int, str]:
    """Return the lines of the passages. Each passage is paired with its current version."""
    lines: dict[int, str] = {}
    corrected: dict[int, str] = {}
    for place, drawer in shown:
        first, last = place.locator["lines"]
        if drawer == place and not drawer.corrected:
            overlap = place.locator.get("overlap", 0)
            own = place.text[overlap:].split("\n")
            for number, part in enumerate(own, first + place.text.count("\n", 0, overlap)):
                lines[number] = lines.get(number, "") + part
        else:
            parts = drawer.text.split("\n", last - first)
            corrected |= dict.fromkeys(range(first, last + 1), "") | dict(enumerate(parts, first))
    return lines | corrected
