"""Everything stored, as records for JSON Lines."""

from collections.abc import Iterator
from typing import Any

from django.db import connection, transaction

from contacts import claims
from contacts.models import Delivery, Policy, Task
from contacts.serializers.deliveries import DeliverySerializer
from contacts.serializers.policies import TermsSerializer
from contacts.serializers.tasks import PlanSerializer
from diary.models import Assessment, Checkpoint, Entry, Hypothesis, Narrative, Prediction, Volume
from diary.serializers.export import AssessmentRow, CheckpointRow, EntryRow, NarrativeRow
from diary.serializers.narratives import VolumeSerializer
from diary.serializers.self_knowledge import HypothesisSerializer, PredictionSerializer
from knowledge.families import curating
from knowledge.models import Entity, Fact, Family, Predicate, Proposal, Tunnel
from knowledge.queries import for_showing
from knowledge.serializers.facts import EntitySerializer, FactSerializer, PredicateSerializer
from knowledge.serializers.organising import FamilySerializer, ProposalRow
from knowledge.serializers.rooms import TunnelSerializer
from memories.callers import COMMAND_LINE
from memories.models import Drawer, Evidence, ModelRole, Source
from memories.serializers.corrections import LinkSerializer
from memories.serializers.drawers import WholeDrawerSerializer
from memories.serializers.roles import RoleTermsSerializer
from memories.serializers.wings import SourceSerializer, WingSerializer
from memories.wings import find_wing, list_wings
from palace import __version__

FORMAT = 1


def records(wing: str = "") -> Iterator[dict[str, Any]]:
    """Streams from one snapshot, so that no drawer names a source that is missing."""
    wings = list_wings(caller=COMMAND_LINE)
    if wing:
        wings = wings.filter(pk=find_wing(COMMAND_LINE, wing).pk)
    within = {"wing__in": wings.values("pk")}
    drawers = Drawer.objects.filter(**within)

    def beside(model: Any) -> Any:
        return model.objects.filter(drawer__in=drawers).select_related("drawer__wing")

    tables: list[tuple[str, Any, Any]] = [
        ("wing", WingSerializer(), wings),
        ("source", SourceSerializer(), Source.objects.filter(**within).select_related("wing")),
        (
            "drawer",
            WholeDrawerSerializer(),
            drawers.with_places().select_related("superseded_by"),
        ),
        (
            "evidence",
            LinkSerializer(),
            Evidence.objects.filter(drawer__in=drawers).select_related("drawer", "cited"),
        ),
        ("entity", EntitySerializer(), Entity.objects.filter(**within).select_related("wing")),
        (
            "fact",
            FactSerializer(),
            for_showing(COMMAND_LINE, Fact.objects.filter(drawer__in=drawers)),
        ),
        ("predicate", PredicateSerializer(), Predicate.objects.all()),
        (
            "tunnel",
            TunnelSerializer(),
            Tunnel.objects.filter(from_room__wing__in=wings.values("pk")).with_ends(),
        ),
        ("diary_entry", EntryRow(), beside(Entry)),
        ("checkpoint", CheckpointRow(), beside(Checkpoint)),
        ("hypothesis", HypothesisSerializer(), beside(Hypothesis)),
        ("prediction", PredictionSerializer(), beside(Prediction).for_showing()),
        ("assessment", AssessmentRow(), beside(Assessment).select_related("prediction__drawer")),
        (
            "family",
            FamilySerializer(),
            curating.for_showing(Family.objects.filter(merged_into=None, **within)),
        ),
        (
            "proposal",
            ProposalRow(),
            Proposal.objects.filter(first__in=drawers).select_related("first", "second"),
        ),
        ("volume", VolumeSerializer(), Volume.objects.filter(**within).select_related("wing")),
        ("narrative", NarrativeRow(), beside(Narrative)),
        ("model_role", RoleTermsSerializer(), ModelRole.objects.all()),
        ("contact_policy", TermsSerializer(), Policy.objects.all()),
        (
            "contact_task",
            PlanSerializer(),
            Task.objects.filter(**within).select_related("policy", "wing", "drawer"),
        ),
        (
            "delivery",
            DeliverySerializer(),
            claims.for_showing(Delivery.objects.filter(task__wing__in=wings.values("pk"))),
        ),
    ]
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield {"type": "export", "format": FORMAT, "palace": __version__}
        for name, serializer, rows in tables:
            for row in rows.order_by("pk").iterator(chunk_size=500):
                fields = serializer.to_representation(row)
                if "type" in fields:
                    fields[f"{name}_type"] = fields.pop("type")
                yield {"type": name, **fields}
