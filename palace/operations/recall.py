"""The operations that store and recall drawers, and the one that takes a host's events."""

from memories.callers import Role
from memories.drawers.conversations import record_conversation
from memories.drawers.notes import add_drawer
from memories.recall import lookup
from memories.serializers import drawers
from palace.context import identity, search, wake_up
from palace.context import serializers as context_io
from palace.context.read_on import read_on
from palace.hosts import events
from palace.hosts.event import EventInput, InjectionSerializer
from palace.operations.operation import Operation

OPERATIONS = {
    "search": Operation(
        function=search.search,
        input=context_io.BudgetedSearchInput,
        output=context_io.ResultsSerializer,
        least_role=Role.AGENT,
        route="POST /search",
    ),
    "recall": Operation(
        function=search.recall,
        input=context_io.BudgetedSearchInput,
        output=context_io.ResultsSerializer,
        least_role=Role.AGENT,
        route="POST /recall",
    ),
    "wake_up": Operation(
        function=wake_up.wake_up,
        input=context_io.WakeUpInput,
        output=context_io.PageSerializer,
        least_role=Role.AGENT,
        route="GET /wake-up",
    ),
    "get_identity": Operation(
        function=identity.get_identity,
        output=context_io.TextSerializer,
        least_role=Role.AGENT,
        route="GET /identity",
    ),
    "set_identity": Operation(
        function=identity.set_identity,
        input=context_io.IdentityInput,
        output=context_io.TextSerializer,
        least_role=Role.OWNER,
        route="PUT /identity",
        writes=True,
    ),
    "story": Operation(
        function=wake_up.story,
        input=context_io.WakeUpInput,
        output=context_io.PageSerializer,
        least_role=Role.AGENT,
        route="GET /story",
    ),
    "overview": Operation(
        function=wake_up.overview,
        input=context_io.OverviewInput,
        output=context_io.PageSerializer,
        least_role=Role.AGENT,
        route="GET /overview",
    ),
    "read_on": Operation(
        function=read_on,
        input=context_io.ReadOnInput,
        output=context_io.ReadOnSerializer,
        least_role=Role.AGENT,
        route="GET /drawers/<str:id>/context",
    ),
    "read_lines": Operation(
        function=lookup.read_lines,
        input=drawers.LinesInput,
        output=drawers.LinesSerializer,
        least_role=Role.AGENT,
        route="GET /lines",
    ),
    "record_conversation": Operation(
        function=record_conversation,
        input=drawers.ConversationInput,
        output=drawers.RecordedSerializer,
        least_role=Role.AGENT,
        route="POST /conversations",
        writes=True,
    ),
    "add_drawer": Operation(
        function=add_drawer,
        input=drawers.NewDrawerInput,
        output=drawers.StandingSerializer,
        least_role=Role.AGENT,
        route="POST /drawers",
        writes=True,
        status=201,
    ),
    "list_drawers": Operation(
        function=lookup.list_drawers,
        input=drawers.ScopeInput,
        output=drawers.DrawerSerializer,
        least_role=Role.AGENT,
        route="GET /drawers",
        lists=True,
    ),
    "get_drawer": Operation(
        function=lookup.get_drawer,
        input=drawers.GetDrawerInput,
        output=drawers.StandingSerializer,
        least_role=Role.AGENT,
        route="GET /drawers/<str:id>",
    ),
    # Not marked `writes`: it opens its own transactions, since none may be open while it searches.
    "host_event": Operation(
        function=events.host_event,
        input=EventInput,
        output=InjectionSerializer,
        least_role=Role.HOST,
        route="POST /events",
    ),
}
