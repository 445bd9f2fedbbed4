"""Serializers for the palace's status, its jobs and its audit trail."""

from typing import Any

from rest_framework import serializers

from memories.models import AuditEntry, Job
from memories.serializers.fields import Id, Input, Moment


class ConnectedHostSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    title = serializers.CharField()
    last_heard_at = serializers.DateTimeField(allow_null=True)
    advice = serializers.CharField(help_text="What to do, if the host was never heard from.")


class StatusSerializer(serializers.Serializer[Any]):
    drawers = serializers.IntegerField(help_text="How many drawers are active.")
    unembedded = serializers.IntegerField(
        help_text="How many drawers, of any status, still need their vectors."
    )
    embedding_seconds_left = serializers.IntegerField(allow_null=True)
    embedding_model = serializers.CharField(allow_null=True)
    jobs = serializers.DictField(
        child=serializers.IntegerField(), help_text="Unfinished jobs, counted by state."
    )
    last_backup_at = serializers.DateTimeField(
        allow_null=True, help_text="When the newest backup in the backup folder was taken."
    )
    notes = serializers.ListField(
        child=serializers.CharField(), help_text="Why jobs are waiting or have failed."
    )
    hosts = ConnectedHostSerializer(
        many=True, help_text="The connected hosts. It is empty unless the caller is the owner."
    )


class JobSerializer(serializers.ModelSerializer[Job]):
    id = serializers.CharField(source="uid")
    source_id = serializers.CharField(source="source.uid", allow_null=True)
    source_title = serializers.CharField(source="source.title", allow_null=True)
    created_at = Moment()
    finished_at = Moment(allow_null=True)

    class Meta:
        model = Job
        fields = read_only_fields = [
            "id",
            "kind",
            "state",
            "source_id",
            "source_title",
            "done",
            "total",
            "attempts",
            "message",
            "created_at",
            "finished_at",
        ]


class JobFilterInput(Input):
    state = serializers.ChoiceField(Job.State.choices, required=False)


class AuditFilterInput(Input):
    actor = Id(required=False, help_text="Who wrote, such as `token:NAME` or `command line`.")
    action = Id(required=False, help_text="An operation's name, or `mine`.")
    drawer = Id(required=False)


class AuditEntrySerializer(serializers.ModelSerializer[AuditEntry]):
    id = serializers.CharField(source="uid")
    at = Moment()
    counts = serializers.DictField(child=serializers.IntegerField())

    class Meta:
        model = AuditEntry
        fields = read_only_fields = [
            "id",
            "at",
            "actor",
            "role",
            "token",
            "action",
            "reason",
            "counts",
            "subjects",
        ]
