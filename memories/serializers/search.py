from typing import Any

from rest_framework import serializers

from memories import limits
from memories.recall.options import DEPTHS
from memories.serializers.drawers import DrawerSerializer, ScopeInput
from memories.serializers.fields import Cleaned, Number


class SearchInput(ScopeInput):
    query = Cleaned(max_length=limits.QUERY_CHARACTERS)
    shared = serializers.BooleanField(required=False, help_text="Also search the shared wings.")
    limit = serializers.IntegerField(required=False, min_value=1, max_value=limits.RESULTS)
    mode = serializers.ChoiceField(list(DEPTHS), required=False, help_text="`fast` by default.")
    word_weight = Number(0, 10, help_text="1 by default; 0 turns the word channel off.")
    vector_weight = Number(0, 10, help_text="1 by default; 0 turns the meaning channel off.")
    min_score = Number(0, 1, help_text="Scores from 0.6 up are seldom chance.")
    half_life_days = Number(0.01, 36_500, help_text="Halve a score at this age. Off by default.")
    mmr_lambda = Number(0.05, 1, help_text="0.7 by default; 1 turns diversity off.")
    collapse = serializers.BooleanField(required=False, help_text="Drop near-duplicates; on.")
    consult = serializers.BooleanField(
        required=False, help_text="Deep mode asks the summary role's model; on."
    )
    explain = serializers.BooleanField(required=False, help_text="Show each stage's work.")

    def validate_query(self, query: str) -> str:
        if not query.strip():
            raise serializers.ValidationError("It is blank. Say what to look for.")
        return query

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.get("word_weight") == attrs.get("vector_weight") == 0:
            raise serializers.ValidationError({"word_weight": "It and vector_weight are both 0."})
        return super().validate(attrs)


class HitSerializer(DrawerSerializer):
    score = serializers.FloatField(help_text="From 0 to 1, and comparable between queries.")


class CandidateSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    score = serializers.FloatField()


class StageSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    milliseconds = serializers.FloatField()
    detail = serializers.DictField()
    candidates = CandidateSerializer(many=True)


class DroppedSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    reason = serializers.CharField()


class ExplanationSerializer(serializers.Serializer[Any]):
    stages = StageSerializer(many=True)
    signals = serializers.DictField(help_text="For each result, what its rank is made of.")
    dropped = DroppedSerializer(many=True)
