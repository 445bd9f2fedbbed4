"""The graph of rooms. Rooms with the same name in several wings are one node that links them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import Any, Unpack

from knowledge.models import Tunnel
from memories.callers import Caller
from memories.db import tallies
from memories.errors import NotFound
from memories.models import DEFAULT_ROOM, REAL_WORLD, Room, Wing
from memories.recall.scope import scope_for
from memories.scope import PlaceFilter, Scope
from memories.wings.manage import find_wing

BUSIEST_SHOWN = 10


@dataclass
class Node:
    room: str
    counts: Counter[str] = field(default_factory=Counter)  # recallable drawers, by wing

    @property
    def wings(self) -> list[str]:
        return sorted(self.counts, key=str.casefold)

    @property
    def drawers(self) -> int:
        return self.counts.total()

    @property
    def is_default(self) -> bool:
        """Nearly every wing has the default room, so sharing it does not link two wings."""
        return self.room.casefold() == DEFAULT_ROOM

    @property
    def is_tunnel(self) -> bool:
        return len(self.counts) > 1 and not self.is_default


@dataclass(frozen=True)
class ReachedRoom:
    room: str
    wings: list[str]
    drawers: int
    hop: int
    via: str


@dataclass(frozen=True)
class RoomStatistics:
    wings: int
    rooms: int
    shared_rooms: int
    explicit_tunnels: int
    rooms_per_wing: dict[str, int]
    busiest: list[Node]


@dataclass(frozen=True)
class Tunnels:
    shared_rooms: list[Node]
    explicit: list[Tunnel]


class RoomGraph:
    def __init__(self, scope: Scope) -> None:
        self.nodes: dict[str, Node] = {}
        self.tunnels = list(Tunnel.objects.within(scope).order_by("pk"))
        self.by_wing: dict[str, list[Node]] = defaultdict(list)
        for wing, room, count in sorted(_count_drawers(scope), key=lambda row: (-row[2], row)):
            node = self.nodes.setdefault(room.casefold(), Node(room))
            if wing not in node.counts:
                self.by_wing[wing].append(node)
            node.counts[wing] += count

    def shared_rooms(self, *wings: str) -> list[Node]:
        shared = [n for n in self.nodes.values() if n.is_tunnel and n.counts.keys() >= set(wings)]
        return sorted(shared, key=lambda node: (-len(node.counts), -node.drawers))

    def taxonomy(self) -> list[dict[str, Any]]:
        return [
            {"wing": wing, "rooms": [{"room": n.room, "drawers": n.counts[wing]} for n in nodes]}
            for wing, nodes in sorted(self.by_wing.items(), key=lambda item: item[0].casefold())
        ]

    def statistics(self) -> RoomStatistics:
        shared = self.shared_rooms()
        return RoomStatistics(
            wings=len(self.by_wing),
            rooms=len(self.nodes),
            shared_rooms=len(shared),
            explicit_tunnels=len(self.tunnels),
            rooms_per_wing={wing: len(nodes) for wing, nodes in self.by_wing.items()},
            busiest=shared[:BUSIEST_SHOWN],
        )

    def neighbours(self, node: Node, wings: list[str]) -> Iterator[tuple[Node, str, list[str]]]:
        """Yield each room that is one hop from the node in these wings.

        With the room come the wing or tunnel that leads to it, and the wings to go on from.
        """
        steps = [
            (
                self.nodes.get(there.name.casefold()),
                f"tunnel {tunnel.label or tunnel.uid}",
                there.wing.name,
            )
            for tunnel in self.tunnels
            for here, there in permutations((tunnel.from_room, tunnel.to_room))
            if here.wing.name in wings and here.name.casefold() == node.room.casefold()
        ]
        steps += [(other, f"wing {wing}", wing) for wing in wings for other in self.by_wing[wing]]
        for other, via, wing in steps:
            if other:
                yield other, via, [wing] if other.is_default else other.wings


def taxonomy(*, caller: Caller, **place: Unpack[PlaceFilter]) -> dict[str, Any]:
    """List each wing's rooms, with the number of drawers that can be recalled from each room."""
    return {"wings": RoomGraph(scope_for(caller, **place)).taxonomy()}


def traverse(
    *,
    caller: Caller,
    room: str,
    wing: str = "",
    hops: int = 2,
    world: str = REAL_WORLD,
    persona: str = "",
) -> dict[str, list[ReachedRoom]]:
    """List the rooms within a few hops of a room, nearest first. One hop leads to another room of
    the same wing, or through an explicit tunnel. With `wing`, the walk starts only from the room in
    that wing."""
    named = [find_wing(caller, wing)] if wing else []
    graph = RoomGraph(_scope_including(caller, named, world, persona))
    start = graph.nodes.get(room.casefold())
    if not start or any(each.name not in start.counts for each in named):
        raise NotFound(
            f"No room {room!r} has drawers there. `palace room list` shows those that do."
        )

    reached = {start.room: ReachedRoom(start.room, start.wings, start.drawers, 0, "")}
    frontier = [(start, [each.name for each in named] or start.wings)]
    walked = set()
    for hop in range(1, hops + 1):
        steps = [step for node, wings in frontier for step in graph.neighbours(node, wings)]
        frontier = []
        for node, via, wings in steps:
            reached.setdefault(
                node.room, ReachedRoom(node.room, node.wings, node.drawers, hop, via)
            )
            if (node.room, *wings) not in walked:
                walked.add((node.room, *wings))
                frontier.append((node, wings))
    return {"rooms": list(reached.values())}


def find_tunnels(
    *,
    caller: Caller,
    wing: str = "",
    other_wing: str = "",
    world: str = REAL_WORLD,
    persona: str = "",
) -> Tunnels:
    """List the rooms that wings share, and the explicit tunnels. Name one wing to get only its
    links, or two wings to get the links between them."""
    named = [find_wing(caller, name) for name in (wing, other_wing) if name]
    graph = RoomGraph(_scope_including(caller, named, world, persona))
    return Tunnels(
        shared_rooms=graph.shared_rooms(*(each.name for each in named)),
        explicit=[t for t in graph.tunnels if {t.from_room.wing, t.to_room.wing} >= set(named)],
    )


def statistics(*, caller: Caller, **place: Unpack[PlaceFilter]) -> RoomStatistics:
    """Count the wings, rooms and tunnels, and list the rooms that the most wings share."""
    return RoomGraph(scope_for(caller, **place)).statistics()


def _scope_including(caller: Caller, named: list[Wing], world: str, persona: str) -> Scope:
    """Return the caller's scope plus the named wings. A private wing counts only when named."""
    scope = scope_for(caller, world=world, persona=persona)
    return replace(scope, wing_ids=tuple(sorted({*scope.wing_ids, *(wing.pk for wing in named)})))


def _count_drawers(scope: Scope) -> list[tuple[str, str, int]]:
    groups = tallies.count_by_room(scope)
    rooms = Room.objects.select_related("wing").in_bulk({room for room, _further in groups})
    counts: Counter[tuple[str, str]] = Counter()
    for (room, further), count in groups.items():
        for name in (rooms[room].name, *further):
            counts[rooms[room].wing.name, name] += count
    return [(*place, count) for place, count in counts.items()]
