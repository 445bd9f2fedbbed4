"""Every operation, once. REST, the command line and tools only translate to and from this table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rest_framework.serializers import Serializer

from memories import jobs, merging, reading, wings
from memories.callers import Role
from memories.ingest.conversations import record_conversation
from memories.ingest.notes import add_drawer
from memories.serializers import conversations as conversation_io
from memories.serializers import drawers as drawer_io
from memories.serializers import status as status_io
from memories.serializers import wings as wing_io
from memories.serializers.fields import Input
from palace import serializers as token_io
from palace import tokens
from palace.context import identity, reading_on, searching, story
from palace.context import serializers as context_io


@dataclass(frozen=True, kw_only=True)
class Operation:
    function: Callable[..., Any]  # takes `caller` and the input's fields, as keywords
    takes: type[Serializer[Any]] = Input
    gives: type[Serializer[Any]]
    least_role: Role
    route: str = ""  # a method and a path under /api/v1; without one it is local only
    tool: str = ""  # its name for agents, if they get it as a tool
    writes: bool = False
    lists: bool = False  # the function returns a queryset, which is paged
    status: int = 200


OPERATIONS = {
    "status": Operation(
        function=reading.status,
        gives=status_io.StatusSerializer,
        least_role=Role.AGENT,
        route="GET /status",
    ),
    "search": Operation(
        function=searching.search,
        takes=context_io.BudgetedSearchInput,
        gives=context_io.ResultsSerializer,
        least_role=Role.AGENT,
        route="POST /search",
        tool="search",
    ),
    "recall": Operation(
        function=searching.recall,
        takes=context_io.BudgetedSearchInput,
        gives=context_io.ResultsSerializer,
        least_role=Role.AGENT,
        route="POST /recall",
    ),
    "wake_up": Operation(
        function=story.wake_up,
        takes=context_io.WakeUpInput,
        gives=context_io.PageSerializer,
        least_role=Role.AGENT,
        route="GET /wake-up",
        tool="wake_up",
    ),
    "get_identity": Operation(
        function=identity.get_identity,
        gives=context_io.TextSerializer,
        least_role=Role.AGENT,
        route="GET /identity",
    ),
    "set_identity": Operation(
        function=identity.set_identity,
        takes=context_io.IdentityInput,
        gives=context_io.TextSerializer,
        least_role=Role.OWNER,
        route="PUT /identity",
        writes=True,
    ),
    "story": Operation(
        function=story.story,
        takes=context_io.WakeUpInput,
        gives=context_io.PageSerializer,
        least_role=Role.AGENT,
        route="GET /story",
    ),
    "overview": Operation(
        function=story.overview,
        takes=context_io.OverviewInput,
        gives=context_io.PageSerializer,
        least_role=Role.AGENT,
        route="GET /overview",
    ),
    "read_on": Operation(
        function=reading_on.read_on,
        takes=context_io.ReadOnInput,
        gives=context_io.ReadOnSerializer,
        least_role=Role.AGENT,
        route="GET /drawers/<str:id>/context",
        tool="read",
    ),
    "record_conversation": Operation(
        function=record_conversation,
        takes=conversation_io.ConversationInput,
        gives=conversation_io.RecordedSerializer,
        least_role=Role.AGENT,
        route="POST /conversations",
        writes=True,
    ),
    "add_drawer": Operation(
        function=add_drawer,
        takes=drawer_io.NewDrawerInput,
        gives=drawer_io.DrawerSerializer,
        least_role=Role.AGENT,
        route="POST /drawers",
        tool="remember",
        writes=True,
        status=201,
    ),
    "list_drawers": Operation(
        function=reading.list_drawers,
        takes=drawer_io.ScopeInput,
        gives=drawer_io.DrawerSerializer,
        least_role=Role.AGENT,
        route="GET /drawers",
        lists=True,
    ),
    "get_drawer": Operation(
        function=reading.get_drawer,
        takes=drawer_io.DrawerIdInput,
        gives=drawer_io.DrawerSerializer,
        least_role=Role.AGENT,
        route="GET /drawers/<str:id>",
    ),
    "list_wings": Operation(
        function=wings.list_wings,
        gives=wing_io.WingSerializer,
        least_role=Role.AGENT,
        route="GET /wings",
        lists=True,
    ),
    "merge_wings": Operation(
        function=merging.merge_wings,
        takes=wing_io.MergeInput,
        gives=wing_io.WingSerializer,
        least_role=Role.OWNER,
        route="POST /wings/<path:wing>/merge",
        writes=True,
    ),
    "update_wing": Operation(
        function=wings.update_wing,
        takes=wing_io.WingChangesInput,
        gives=wing_io.WingSerializer,
        least_role=Role.OWNER,
        route="PATCH /wings/<path:wing>",
        writes=True,
    ),
    "list_jobs": Operation(
        function=jobs.list_jobs,
        takes=status_io.JobFilterInput,
        gives=status_io.JobSerializer,
        least_role=Role.AGENT,
        route="GET /jobs",
        lists=True,
    ),
    "create_token": Operation(
        function=tokens.create_token,
        takes=token_io.NewTokenInput,
        gives=token_io.NewTokenSerializer,
        least_role=Role.OWNER,
        writes=True,
    ),
    "list_tokens": Operation(
        function=tokens.list_tokens,
        gives=token_io.TokenSerializer,
        least_role=Role.OWNER,
        lists=True,
    ),
    "revoke_token": Operation(
        function=tokens.revoke_token,
        takes=token_io.TokenNameInput,
        gives=token_io.TokenSerializer,
        least_role=Role.OWNER,
        writes=True,
    ),
}
