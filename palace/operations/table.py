"""Every operation by its name. REST, MCP, the command line and the console all call these.

The names are stored in audit entries and idempotency receipts, so they must not change.
"""

from palace.operations import (
    contacts,
    corrections,
    diary,
    documents,
    knowledge,
    organising,
    programs,
    recall,
    upkeep,
    working_memory,
)

OPERATIONS = {
    **recall.OPERATIONS,
    **working_memory.OPERATIONS,
    **programs.OPERATIONS,
    **corrections.OPERATIONS,
    **knowledge.OPERATIONS,
    **diary.OPERATIONS,
    **contacts.OPERATIONS,
    **documents.OPERATIONS,
    **organising.OPERATIONS,
    **upkeep.OPERATIONS,
}
