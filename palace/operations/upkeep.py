"""The operations on wings, sources, watched folders, jobs, backups, tokens and the audit trail."""

from typing import Any

from django.db.models import Count

from memories import jobs
from memories.callers import Caller, Role
from memories.corrections import merge_wings
from memories.db import audit, tallies
from memories.indexing import rebuild, vectors
from memories.mining import watches
from memories.models import Drawer, Job, VectorSpace
from memories.recall import lookup
from memories.serializers import wings
from memories.serializers.drawers import DeletedSerializer, IdInput
from memories.serializers.status import (
    AuditEntrySerializer,
    AuditFilterInput,
    JobFilterInput,
    JobSerializer,
    StatusSerializer,
)
from memories.wings import manage
from palace import tokens
from palace.backups import backup, schedule
from palace.hosts.connected import list_connected_hosts
from palace.operations.operation import Operation


def status(*, caller: Caller) -> dict[str, Any]:
    """Show how much is stored, which work is waiting, when the last backup was taken, and when
    each connected host was last heard from."""
    backups = backup.list_backups()
    unfinished = jobs.list_jobs(caller=caller).exclude(state=Job.State.DONE)
    stuck = unfinished.exclude(message="").values_list("message", flat=True).distinct()
    space = VectorSpace.objects.filter(serving=True).first()
    unembedded = vectors.backlog(caller.wing_ids, caller.persona)
    return {
        "drawers": tallies.count_active(Drawer.objects.visible_to(caller), caller.wing_ids),
        "unembedded": unembedded,
        "embedding_seconds_left": vectors.seconds_left(unembedded),
        "embedding_model": space.model if space else None,
        "jobs": dict(unfinished.values_list("state").annotate(Count("pk"))),
        "notes": list(stuck[:5]),
        "last_backup_at": backups[0].taken_at if backups else None,
        "hosts": list_connected_hosts() if caller.is_owner else [],
    }


OPERATIONS = {
    "status": Operation(
        function=status,
        output=StatusSerializer,
        least_role=Role.AGENT,
        route="GET /status",
    ),
    "list_wings": Operation(
        function=manage.list_wings,
        output=wings.WingSerializer,
        least_role=Role.AGENT,
        route="GET /wings",
        lists=True,
    ),
    "merge_wings": Operation(
        function=merge_wings.merge_wings,
        input=wings.MergeInput,
        output=wings.WingSerializer,
        least_role=Role.OWNER,
        route="POST /wings/<path:wing>/merge",
        writes=True,
    ),
    "update_wing": Operation(
        function=manage.update_wing,
        input=wings.WingChangesInput,
        output=wings.WingSerializer,
        least_role=Role.OWNER,
        route="PATCH /wings/<path:wing>",
        writes=True,
    ),
    "list_jobs": Operation(
        function=jobs.list_jobs,
        input=JobFilterInput,
        output=JobSerializer,
        least_role=Role.AGENT,
        route="GET /jobs",
        lists=True,
    ),
    "reindex": Operation(
        function=rebuild.reindex,
        output=JobSerializer,
        least_role=Role.OWNER,
        route="POST /reindex",
        writes=True,
        status=202,
    ),
    "request_backup": Operation(
        function=schedule.request_backup,
        output=JobSerializer,
        least_role=Role.OWNER,
        route="POST /backups",
        writes=True,
        status=202,
    ),
    "get_job": Operation(
        function=jobs.get_job,
        input=IdInput,
        output=JobSerializer,
        least_role=Role.AGENT,
        route="GET /jobs/<str:id>",
    ),
    "retry_job": Operation(
        function=jobs.retry_job,
        input=IdInput,
        output=JobSerializer,
        least_role=Role.OWNER,
        route="POST /jobs/<str:id>/retry",
        writes=True,
    ),
    "create_token": Operation(
        function=tokens.create_token,
        input=tokens.NewTokenInput,
        output=tokens.NewTokenSerializer,
        least_role=Role.OWNER,
        writes=True,
    ),
    "list_tokens": Operation(
        function=tokens.list_tokens,
        output=tokens.TokenSerializer,
        least_role=Role.OWNER,
        lists=True,
    ),
    "revoke_token": Operation(
        function=tokens.revoke_token,
        input=tokens.TokenNameInput,
        output=tokens.TokenSerializer,
        least_role=Role.OWNER,
        writes=True,
    ),
    "watch_folder": Operation(
        function=watches.watch_folder,
        input=wings.WatchInput,
        output=wings.WatchSerializer,
        least_role=Role.OWNER,
        route="POST /watches",
        writes=True,
        status=201,
    ),
    "list_watches": Operation(
        function=watches.list_watches,
        output=wings.WatchSerializer,
        least_role=Role.OWNER,
        route="GET /watches",
        lists=True,
    ),
    "unwatch_folder": Operation(
        function=watches.unwatch_folder,
        input=IdInput,
        output=DeletedSerializer,
        least_role=Role.OWNER,
        route="DELETE /watches/<str:id>",
        writes=True,
    ),
    "request_sync": Operation(
        function=watches.request_sync,
        input=wings.SyncInput,
        output=wings.WatchSerializer,
        least_role=Role.OWNER,
        route="POST /watches/<str:id>/sync",
        writes=True,
        status=202,
    ),
    "list_sources": Operation(
        function=lookup.list_sources,
        input=wings.SourceFilterInput,
        output=wings.SourceSerializer,
        least_role=Role.AGENT,
        route="GET /sources",
        lists=True,
    ),
    "audit_trail": Operation(
        function=audit.list_entries,
        input=AuditFilterInput,
        output=AuditEntrySerializer,
        least_role=Role.OWNER,
        route="GET /audit",
        lists=True,
    ),
}
