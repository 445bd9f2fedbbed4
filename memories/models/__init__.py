from memories.models.drawers import Drawer, DrawerQuerySet, Kind, Origin, Status
from memories.models.indexes import Embedding, PendingEmbedding, Posting, VectorSpace
from memories.models.jobs import Job
from memories.models.sources import Source
from memories.models.wings import DEFAULT_ROOM, Folder, Room, Wing, WingAlias
from memories.scope import REAL_WORLD

__all__ = [
    "DEFAULT_ROOM",
    "REAL_WORLD",
    "Drawer",
    "DrawerQuerySet",
    "Embedding",
    "Folder",
    "Job",
    "Kind",
    "Origin",
    "PendingEmbedding",
    "Posting",
    "Room",
    "Source",
    "Status",
    "VectorSpace",
    "Wing",
    "WingAlias",
]
