"""The operations behind the clients' `Memory`, and behind LangGraph's store."""

from memories.callers import Role
from palace.context.serializers import ResultsSerializer, TextSerializer
from palace.operations.operation import Operation
from palace.programs import items, messages, recall
from palace.programs import serializers as io

OPERATIONS = {
    "add_messages": Operation(
        function=messages.add_messages,
        input=io.MessagesInput,
        output=io.AddedMessagesSerializer,
        least_role=Role.HOST,
        route="POST /memory/messages",
        writes=True,
    ),
    "withdraw_messages": Operation(
        function=messages.withdraw_messages,
        input=io.MessagesInput,
        output=io.WithdrawnMessagesSerializer,
        least_role=Role.HOST,
        route="POST /memory/withdraw",
        writes=True,
    ),
    "get_context": Operation(
        function=recall.get_context,
        input=io.ContextInput,
        output=TextSerializer,
        least_role=Role.AGENT,
        route="POST /memory/context",
    ),
    "search_memory": Operation(
        function=recall.search_memory,
        input=io.MemorySearchInput,
        output=ResultsSerializer,
        least_role=Role.AGENT,
        route="POST /memory/search",
    ),
    "put_item": Operation(
        function=items.put_item,
        input=io.NewItemInput,
        output=io.ItemSerializer,
        least_role=Role.AGENT,
        route="POST /items/put",
        writes=True,
    ),
    "get_item": Operation(
        function=items.get_item,
        input=io.ItemKeyInput,
        output=io.FoundItemSerializer,
        least_role=Role.AGENT,
        route="POST /items/get",
    ),
    "delete_item": Operation(
        function=items.delete_item,
        input=io.ItemKeyInput,
        output=io.DeletedItemSerializer,
        least_role=Role.AGENT,
        route="POST /items/delete",
        writes=True,
    ),
    "search_items": Operation(
        function=items.search_items,
        input=io.ItemSearchInput,
        output=io.ItemsSerializer,
        least_role=Role.AGENT,
        route="POST /items/search",
    ),
    "list_namespaces": Operation(
        function=items.list_namespaces,
        input=io.ProgramInput,
        output=io.NamespacesSerializer,
        least_role=Role.AGENT,
        route="GET /items/namespaces",
    ),
}
