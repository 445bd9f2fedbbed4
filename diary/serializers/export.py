"""This app's rows as an export has them. Their words are in their drawers."""

from typing import Any

from rest_framework import serializers


class RowSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="drawer.uid")


class EntryRow(RowSerializer):
    agent = serializers.CharField()


class CheckpointRow(RowSerializer):
    work = serializers.CharField()
    finished = serializers.BooleanField(source="is_finished")


class AssessmentRow(RowSerializer):
    prediction = serializers.CharField(source="prediction.drawer.uid")
    outcome = serializers.BooleanField(allow_null=True)


class NarrativeRow(RowSerializer):
    form = serializers.CharField()
    subject = serializers.CharField()
    all_wings = serializers.BooleanField()
    published = serializers.BooleanField()
