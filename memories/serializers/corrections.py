"""Serializers for corrections, review and erasure."""

from typing import Any

from rest_framework import serializers

from memories import limits
from memories.models import Origin
from memories.serializers.drawers import (
    DrawerSerializer,
    EvidenceInput,
    IdInput,
    StandingSerializer,
)
from memories.serializers.fields import Id, Ids, Label, Moment, Name, Verbatim


class Reason(Verbatim):
    def __init__(self, **options: Any) -> None:
        options["max_length"] = limits.REASON_CHARACTERS
        options["help_text"] = "The reason for the change, which is kept in the history."
        super().__init__(**options)


class RevisionInput(IdInput):
    reason = Reason()
    expected_revision = serializers.IntegerField(
        required=False,
        min_value=1,
        help_text="The revision that you read. If the drawer changed since, the reply is a 409.",
    )


class SeveralInput(RevisionInput):
    also = Ids(
        help_text="More drawers to change in the same way. Either all of them change, or none does."
    )


class VerdictInput(SeveralInput):
    reason = Reason(required=False)


class CorrectionInput(SeveralInput, EvidenceInput):
    text = Verbatim(max_length=limits.DRAWER_CHARACTERS, help_text="The whole corrected text.")
    origin = serializers.ChoiceField(
        [Origin.USER, Origin.ASSISTANT, Origin.INFERENCE],
        required=False,
        help_text="Whose words the correction is, if it becomes a new drawer. By default, Palace "
        "works this out.",
    )


class SupersedeInput(SeveralInput):
    by = Id(help_text="The id of the newer drawer that takes over.")


class RollBackInput(RevisionInput):
    to_revision = serializers.IntegerField(min_value=1, max_value=2**31 - 1)


class RefileInput(RevisionInput):
    through = Id(
        required=False,
        help_text="The id of the last turn to move. By default, only one turn moves.",
    )
    world = Label(required=False)
    wing = Name(required=False)
    back = serializers.BooleanField(
        required=False, help_text="Return the turns to their conversation's own world and wing."
    )


class MoveInput(RevisionInput):
    wing = Name(required=False)
    room = Name(required=False)


class OutcomeSerializer(StandingSerializer):
    staled = serializers.IntegerField(help_text="How many derived drawers now need review.")
    similar = DrawerSerializer(many=True, help_text="Active drawers that may repeat the mistake.")

    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        """Show the fields of the result's drawer beside the result's own, in one flat object."""
        fields = super().get_fields()
        for name in StandingSerializer._declared_fields:
            fields[name].source = f"drawer.{fields[name].source or name}"
        return fields


class ForReviewSerializer(StandingSerializer):
    actor = serializers.CharField(help_text="Who last changed the drawer.")
    reason = serializers.CharField()
    replaces = DrawerSerializer(many=True)
    replaced_by = DrawerSerializer(allow_null=True)


class RefiledSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    moved = serializers.IntegerField(help_text="How many drawers were moved.")
    wing = serializers.CharField()
    world = serializers.CharField()


class RevisionSerializer(StandingSerializer):
    revised_at = Moment(source="history_date")
    actor = serializers.CharField(source="history_actor")
    reason = serializers.CharField(source="history_change_reason")


class CitationSerializer(serializers.Serializer[Any]):
    drawer = DrawerSerializer(help_text="The cited drawer, as it is now.")
    revision = serializers.IntegerField(help_text="The revision that was cited.")
    quote = serializers.CharField()
    holds = serializers.BooleanField(
        help_text="Whether the cited drawer is active and still says the same."
    )


class ProvenanceSerializer(serializers.Serializer[Any]):
    drawer = StandingSerializer()
    evidence = CitationSerializer(many=True)
    independent_sources = serializers.IntegerField(
        help_text="How many distinct files, conversations and notes the evidence leads back to."
    )
    dependants = DrawerSerializer(
        many=True, help_text="The first 100 drawers that cite this drawer directly."
    )
    all_dependants = serializers.IntegerField(
        help_text="How many drawers a change to this drawer would affect."
    )
    corrects = DrawerSerializer(allow_null=True)
    superseded_by = DrawerSerializer(allow_null=True)
    requested_in = DrawerSerializer(
        allow_null=True, help_text="For a commit, the prompt that began the work which made it."
    )


class ErasedSerializer(serializers.Serializer[Any]):
    drawers = serializers.IntegerField()
    derived = serializers.IntegerField(
        help_text="How many inferences, corrections and earlier versions are erased too."
    )
    revisions = serializers.IntegerField()
    sources = serializers.IntegerField()
    originals = serializers.IntegerField()
    notes = serializers.ListField(
        child=serializers.CharField(), help_text="Where traces of the text may remain."
    )


class PreviewSerializer(ErasedSerializer):
    first_drawers = DrawerSerializer(many=True)
    first_derived = DrawerSerializer(many=True)
    similar = DrawerSerializer(
        many=True, help_text="Drawers that say much the same, and would not be erased."
    )
