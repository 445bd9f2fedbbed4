"""What the forms' fields offer as the owner types: existing names, and memories to choose."""

from contextlib import suppress
from typing import Any

from django.db.models import Q
from django.http import Http404, HttpRequest, JsonResponse
from django.template.response import TemplateResponse

from diary.models import Entry
from knowledge.models import Entity, Fact, Family
from memories.admin.actions import PLACE, operate
from memories.errors import PalaceError
from memories.models import REAL_WORLD, Drawer, Room, Wing
from memories.text.storable import storable
from palace.console.pages import browsable_drawers
from palace.context.search import WORTH_ADDING

NAMES_OFFERED, MEMORIES_OFFERED = 200, 8
_NAMES: dict[str, tuple[Any, str]] = {
    "wing": (Wing, "name"),
    "room": (Room, "name"),
    "world": (Drawer, "world"),
    "persona": (Drawer, "persona"),
    "entity": (Entity, "name"),
    "relation": (Fact, "predicate"),
    "agent": (Entry, "agent"),
}


def names(request: HttpRequest, kind: str) -> JsonResponse:
    if kind not in _NAMES:
        raise Http404
    model, field = _NAMES[kind]
    rows = model.objects.filter(**{f"{field}__icontains": _asked(request, "typed")})
    if kind == "room" and (wing := Wing.objects.named(_asked(request, "wing"))):
        rows = rows.filter(wing=wing)
    named = rows.exclude(**{f"{field}__in": ["", REAL_WORLD]}).order_by(field)
    found = list(named.values_list(field, flat=True).distinct()[:NAMES_OFFERED])
    return JsonResponse({"names": found, "has_more": len(found) == NAMES_OFFERED})


def memories(request: HttpRequest) -> TemplateResponse:
    """List the memories that match some words or an id, as rows of a form's picker."""
    query, for_volume = _asked(request, "query"), "volume" in request.GET
    place = {name: value for name in PLACE if (value := _asked(request, name))}
    wing = Wing.objects.named(place.get("wing", ""))
    # A volume keeps to its wing. Evidence may come from any, though its own is the likeliest.
    places = [place] if for_volume else [place, place | {"wing": ""}]
    ids = [query]
    for where in places if query else ():
        with suppress(PalaceError):  # such as a wing's name that is too long
            hits = operate(
                request,
                "search",
                query=query,
                limit=MEMORIES_OFFERED,
                min_score=WORTH_ADDING,
                **where,
            )
            ids += [hit["id"] for hit in hits["results"]]
    drawers = Drawer.objects.with_places().in_bulk(ids, field_name="uid")
    rows: list[Any] = [drawers[id] for id in dict.fromkeys(ids) if id in drawers]
    if not query:
        latest = browsable_drawers().with_places().order_by("-pk")
        rows = list((latest.filter(wing=wing) if wing else latest)[:MEMORIES_OFFERED])
    if for_volume:
        titled = Q(name__icontains=query) | Q(words__icontains=query)
        topics = Family.objects.filter(titled, wing=wing, merged_into=None).defer("centre")
        rows = [*topics.order_by("-titled_size")[:MEMORIES_OFFERED], *rows]
    field = {"name": _asked(request, "name"), "is_single": "single" in request.GET}
    return TemplateResponse(request, "console/parts/picker_rows.html", {"rows": rows, **field})


def _asked(request: HttpRequest, name: str) -> str:
    return storable(request.GET.get(name, "")).strip()
