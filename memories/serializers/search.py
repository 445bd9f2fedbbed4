from typing import Any

from rest_framework import serializers

from memories import limits
from memories.serializers.drawers import DrawerSerializer, ScopeInput
from memories.serializers.fields import Cleaned


class SearchInput(ScopeInput):
    query = Cleaned(max_length=limits.QUERY_CHARACTERS)
    limit = serializers.IntegerField(min_value=1, max_value=limits.RESULTS, default=10)
    mode = serializers.ChoiceField(["fast", "deep"], default="fast")

    def validate_query(self, query: str) -> str:
        if not query.strip():
            raise serializers.ValidationError("It is blank. Say what to look for.")
        return query


class HitSerializer(DrawerSerializer):
    score = serializers.FloatField()

    class Meta(DrawerSerializer.Meta):
        fields = [*DrawerSerializer.Meta.fields, "score"]


class ResultsSerializer(serializers.Serializer[Any]):
    results = HitSerializer(many=True)
    notes = serializers.ListField(
        child=serializers.CharField(),
        help_text="What limited this search, such as a missing model.",
    )
