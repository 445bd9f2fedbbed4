"""Every operation, once. REST, the command line and tools only translate to and from this table."""

from palace.operations import (
    contacts,
    corrections,
    diary,
    documents,
    erasure,
    hosts,
    knowledge,
    organising,
    recall,
    upkeep,
)
from palace.operations.operation import Operation

__all__ = ["OPERATIONS", "Operation"]

OPERATIONS = {
    **recall.OPERATIONS,
    **corrections.OPERATIONS,
    **knowledge.OPERATIONS,
    **hosts.OPERATIONS,
    **diary.OPERATIONS,
    **contacts.OPERATIONS,
    **documents.OPERATIONS,
    **organising.OPERATIONS,
    **upkeep.OPERATIONS,
    **erasure.OPERATIONS,
}
