"""The private wing for an agent's chats that other people can read."""

from memories.callers import Caller
from memories.models import Wing
from memories.wings.manage import private_wing_for_writing

GROUPS = "-groups"  # ends the name of a wing for chats that others can read


def group_wing_name(beside: str) -> str:
    return f"{beside[:100]}{GROUPS}"


def group_wing(caller: Caller, beside: str) -> Wing:
    return private_wing_for_writing(caller, group_wing_name(beside))
