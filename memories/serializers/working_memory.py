"""The input and output of the operations on lasting statements and past sessions."""

from typing import Any

from rest_framework import serializers

from memories import limits
from memories.models import RuleChoice
from memories.serializers.drawers import DrawerSerializer, IdInput, PlaceInput
from memories.serializers.fields import Input, Moment, Name, Verbatim


def _texts(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), help_text=help_text)


class RulesInput(PlaceInput):
    dropped = serializers.BooleanField(
        required=False, help_text="List the statements that the owner dropped instead."
    )


class NewRuleInput(Input):
    wing = Name()
    text = Verbatim(max_length=limits.RULE_CHARACTERS)
    everywhere = serializers.BooleanField(required=False, help_text="It holds in all wings.")


class RuleChoiceInput(IdInput):
    holds = serializers.ChoiceField(RuleChoice.Holds.values)


class RuleSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    text = serializers.CharField()
    kind = serializers.CharField(help_text="`rule`, `preference`, `fact`, `decision` or `todo`.")
    holds = serializers.ChoiceField(RuleChoice.Holds.values)
    is_chosen = serializers.BooleanField(help_text="The owner has said where it holds.")
    drawer = serializers.CharField(source="drawer.uid", help_text="The drawer that it is from.")
    wing = serializers.CharField(source="drawer.wing.name")
    origin = serializers.CharField(source="drawer.origin")
    occurred_at = Moment(source="drawer.occurred_at", allow_null=True)
    replaces = _texts("The earlier statements that it seems to replace.")


class RulesSerializer(serializers.Serializer[Any]):
    results = RuleSerializer(many=True, help_text="Newest first.")


class SessionsInput(PlaceInput):
    file = serializers.CharField(
        required=False, max_length=4096, help_text="Only sessions that edited a path ending so."
    )
    since = Moment(required=False, help_text="From this year, month, day or time on.")
    before = Moment(required=False, help_text="Up to, and not including, this time.")
    limit = serializers.IntegerField(required=False, min_value=1, max_value=limits.RESULTS)
    episodes = serializers.IntegerField(
        required=False,
        min_value=1,
        max_value=limits.RESULTS,
        help_text="Of each session, only so many of its last episodes. By default, all.",
    )


class EpisodeSerializer(serializers.Serializer[Any]):
    request = DrawerSerializer()
    reply = DrawerSerializer(allow_null=True, help_text="The reply that reports on the work.")
    edited = _texts("The files that were edited, by their paths within the project.")
    commands = _texts("The first line of each command that was run.")
    commits = _texts("Each commit's hash and subject.")
    still_failing = _texts("The commands whose last run failed.")


class SessionSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="source.uid", help_text="The id of the session's source.")
    wing = serializers.CharField()
    host = serializers.CharField(source="source.format")
    started_at = Moment(allow_null=True)
    ended_at = Moment(allow_null=True)
    branch = serializers.CharField(help_text="The git branch, if the host's log names it.")
    episodes = EpisodeSerializer(many=True)
    has_earlier = serializers.BooleanField(help_text="Whether earlier episodes were left out.")


class SessionsSerializer(serializers.Serializer[Any]):
    results = SessionSerializer(many=True, help_text="Newest first.")


class ContradictedSerializer(serializers.Serializer[Any]):
    results = DrawerSerializer(many=True)
