"""A few brief tools, for a host that puts every tool in every request. Two lead to the rest."""

from dataclasses import replace
from typing import Annotated, Any

from palace.mcp import native
from palace.mcp.tools import Answer, Session, ToolList, find_tool
from palace.operations.invoke import Reply

# The tools that are offered directly, each with the arguments that its listing shows.
_EVERYDAY = {
    "search": ["query", "wing"],
    "read": ["id", "cursor"],
    "wake_up": ["wing"],
    "remember": ["text", "wing"],
}
_OTHERS = [tool.name for tool in native.TOOLS if tool.name not in _EVERYDAY]
_GATEWAY = ToolList()

INSTRUCTIONS = f"""{native.INSTRUCTIONS}
For a tool that you do not have, call describe_tool and then use_tool."""


@_GATEWAY.declare()
def describe_tool(session: Session, name: str) -> Reply:
    """What a tool of use_tool does, and its arguments. Also gives the filters of search."""
    tool = find_tool(native.TOOLS, name)
    return {
        "name": tool.name,
        "description": tool.description,
        "arguments": tool.listing["inputSchema"],
    }


@_GATEWAY.declare(writes=True, is_destructive=True, is_gateway=True)
def use_tool(
    session: Session,
    name: Annotated[str, ", ".join(_OTHERS)],
    arguments: Annotated[dict[str, Any] | None, {"additionalProperties": True}] = None,
) -> Answer:
    """Run another memory tool: to correct a memory, set a reminder (contact task), save a
    checkpoint or organise a project (整理记忆). Call describe_tool first."""
    return find_tool(native.TOOLS, name).call(session, arguments or {})


TOOLS = [
    *(replace(find_tool(native.TOOLS, name), listed=shown) for name, shown in _EVERYDAY.items()),
    *_GATEWAY,
]
