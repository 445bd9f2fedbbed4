from memories.models.audit import AuditEntry
from memories.models.captures import Capture
from memories.models.drawers import HOLDING, Doubt, Drawer, DrawerQuerySet, Kind, Origin, Status
from memories.models.evidence import Evidence, Relation
from memories.models.indexes import Embedding, PendingEmbedding, Posting, Tally, VectorSpace
from memories.models.jobs import Job
from memories.models.media import Medium
from memories.models.roles import ModelRole, Purpose, Usage
from memories.models.sources import Bookmark, Source, Tombstone, Watch
from memories.models.statements import RuleChoice, Statement
from memories.models.wings import DEFAULT_ROOM, Folder, Room, Wing, WingAlias
from memories.scope import REAL_WORLD

__all__ = [
    "DEFAULT_ROOM",
    "HOLDING",
    "REAL_WORLD",
    "AuditEntry",
    "Bookmark",
    "Capture",
    "Doubt",
    "Drawer",
    "DrawerQuerySet",
    "Embedding",
    "Evidence",
    "Folder",
    "Job",
    "Kind",
    "Medium",
    "ModelRole",
    "Origin",
    "PendingEmbedding",
    "Posting",
    "Purpose",
    "Relation",
    "Room",
    "RuleChoice",
    "Source",
    "Statement",
    "Status",
    "Tally",
    "Tombstone",
    "Usage",
    "VectorSpace",
    "Watch",
    "Wing",
    "WingAlias",
]
