"""The graph page, for entities or rooms. A large graph is cut down to one node's surroundings."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from django import forms
from django.db.models import Q
from django.db.models.functions import Length
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from knowledge.models import Entity
from knowledge.queries import recallable_facts
from knowledge.room_graph import RoomGraph
from memories.admin.base import admin_url_of, end_of_day
from memories.admin.fields import DayField, NameField
from memories.callers import COMMAND_LINE
from memories.recall.scope import scope_for
from memories.scope import Scope
from palace.console.pages import ScopeForm, render_page

FEWEST_EDGES, MOST_EDGES = 20, 80
HOPS = 2


class GraphForm(ScopeForm):
    of = forms.ChoiceField(
        label=_("Show"),
        required=False,
        choices=[("", _("People and things")), ("rooms", _("Rooms and tunnels"))],
    )
    start = NameField("entity", label=_("Start from"), required=False, max_length=500)
    day = DayField(label=_("As of"))
    view = forms.ChoiceField(label=_("View"), required=False, choices=[("", "2D"), ("3d", "3D")])
    field_order = ["of", "start", "day", "view"]


class Edge(NamedTuple):
    start: str
    label: str
    end: str
    url: str  # the page that a click on the edge opens


@dataclass
class Graph:
    edges: list[Edge]
    is_partial: bool
    hubs: set[str] = field(default_factory=set)  # the nodes that are drawn larger


def graph(request: HttpRequest) -> HttpResponse:
    form = GraphForm(request)
    given = form.given
    scope = scope_for(
        COMMAND_LINE, as_of=given.get("day") and end_of_day(given["day"]), **form.place
    )
    found = (_room_graph if given.get("of") else _entity_graph)(scope, given.get("start", ""))
    drawing = _lay_out(found, 3 if given.get("view") else 2, given.get("start", ""))
    drawing["has_direction"] = not given.get("of")
    return render_page(request, "graph", _("Graph"), form=form, graph=found, drawing=drawing)


def _entity_graph(scope: Scope, start: str) -> Graph:
    """Build the graph of facts. Entities with the same name in several wings are one node."""
    entities = Entity.objects.within(scope)
    facts = recallable_facts(scope).select_related("subject", "object", "drawer").order_by("-pk")
    if start and not entities.known_as(start).exists():
        partly = entities.filter(name__icontains=start).order_by(Length("name"), "pk").first()
        start = partly.name if partly else start
    chosen = [] if start else list(facts[: MOST_EDGES + 1])
    is_partial = len(chosen) > MOST_EDGES
    ends = Counter(end.name for each in chosen for end in (each.subject, each.object))
    names = [max(ends, key=ends.__getitem__)] if is_partial else [start] * bool(start)
    if names:
        latest, chosen = chosen[:FEWEST_EDGES], []
        for _hop in range(HOPS):
            near = list(entities.known_as(*names).values_list("pk", flat=True))
            around = facts.filter(Q(subject__in=near) | Q(object__in=near)).exclude(
                pk__in=[each.pk for each in chosen]
            )
            chosen += around[: MOST_EDGES + 1 - len(chosen)]
            names = [end.name for each in chosen for end in (each.subject, each.object)]
        chosen += [each for each in latest if each not in chosen]
    spelt = {end.key: end.name for each in chosen for end in (each.subject, each.object)}
    edges = [
        Edge(
            spelt[each.subject.key],
            each.predicate.replace("_", " "),
            spelt[each.object.key],
            admin_url_of(each.drawer),
        )
        for each in chosen[:MOST_EDGES]
    ]
    return Graph(edges, is_partial or len(chosen) > MOST_EDGES, {each.start for each in edges})


def _room_graph(scope: Scope, start: str) -> Graph:
    edges = list(_room_edges(rooms := RoomGraph(scope)))
    if start or len(edges) > MOST_EDGES:
        near = {start.casefold() or edges[0].start.casefold()}
        chosen: dict[Edge, None] = {}
        for _hop in range(HOPS + 1):
            chosen |= {e: None for e in edges if near & {e.start.casefold(), e.end.casefold()}}
            near |= {name.casefold() for each in chosen for name in (each.start, each.end)}
        return Graph(
            list(chosen)[:MOST_EDGES], len(edges) > min(len(chosen), MOST_EDGES), set(rooms.by_wing)
        )
    return Graph(edges, False, set(rooms.by_wing))


def _room_edges(rooms: RoomGraph) -> Iterator[Edge]:
    def name_of(wing: str, room: str) -> str:
        """Name a room's node. The wing is added if the room is empty, is the default room, or is
        called the same as a wing."""
        node = rooms.nodes.get(room.casefold())
        return (
            f"{wing} / {room}"
            if not node or node.is_default or room in rooms.by_wing
            else node.room
        )

    for tunnel in rooms.tunnels:
        start, end = (
            name_of(each.wing.name, each.name) for each in (tunnel.from_room, tunnel.to_room)
        )
        yield Edge(start, tunnel.label or str(_("tunnel")), end, admin_url_of(tunnel))
    for wing, nodes in rooms.by_wing.items():
        for node in nodes:
            url = reverse("console:memories", query={"wing": wing, "room": node.room})
            yield Edge(wing, f"{node.counts[wing]:,}", name_of(wing, node.room), url)


def _lay_out(found: Graph, dimensions: int, start: str) -> dict[str, Any]:
    """Give each node a position, and return the data that `graph.js` draws."""
    names = list(dict.fromkeys(name for each in found.edges for name in (each.start, each.end)))
    links = [(names.index(each.start), names.index(each.end)) for each in found.edges]
    places = _settle_springs(len(names), links, dimensions) if names else []
    return {
        "dimensions": dimensions,
        "nodes": [
            {
                "name": name,
                "at": place.tolist(),
                "is_hub": name in found.hubs,
                "is_start": name.casefold() == start.casefold(),
            }
            for name, place in zip(names, places, strict=True)
        ],
        "edges": [each._asdict() for each in found.edges],
    }


def _settle_springs(count: int, links: list[tuple[int, int]], dimensions: int) -> Any:
    """Place nodes between -1 and 1, so that links pull them together and all else pushes apart."""
    # A weak tie between all nodes keeps separate groups from flying apart.
    ties = np.full((count, count), 0.3 / count)
    for start, end in links:
        ties[start, end] = ties[end, start] = 1
    places, spacing = np.random.default_rng(1).random((count, dimensions)), count**-0.5
    for step in np.linspace(0.1, 0.001, 120):
        apart = places[:, None] - places
        distances = np.linalg.norm(apart, axis=2).clip(0.01)
        push = (spacing / distances) ** 2 - ties * distances / spacing
        forces = (apart * push[..., None]).sum(axis=1)
        places += step * forces / np.linalg.norm(forces, axis=1, keepdims=True).clip(0.01)
    places -= (places.min(axis=0) + places.max(axis=0)) / 2
    return places / max(np.abs(places).max(), 0.01)
