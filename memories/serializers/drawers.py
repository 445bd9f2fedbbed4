"""Serializers for storing, listing and searching drawers."""

from typing import Any

from rest_framework import serializers

from memories import limits
from memories.models import Doubt, Drawer, Kind, Origin, Status
from memories.models.drawers import NOTE_KINDS, SELF_KINDS, Tag
from memories.recall.hits import DEPTHS
from memories.serializers.fields import (
    AnyOf,
    Cleaned,
    Id,
    Ids,
    Input,
    Label,
    Moment,
    Name,
    Number,
    Verbatim,
    shared_instance,
)

KINDS = [choice for choice in [*Kind.choices, *Tag.choices] if choice[0] not in SELF_KINDS]
WRITABLE_KINDS = [kind.value for kind in NOTE_KINDS]


class DrawerSerializer(serializers.Serializer[Drawer]):
    # The fields are spelt out, since a ModelSerializer would inspect the model on every search.
    id = serializers.CharField(source="uid")
    revision = serializers.IntegerField()
    text = serializers.CharField()
    wing = serializers.CharField(source="wing.name")
    room = serializers.CharField(source="room.name")
    also_in = serializers.ListField(
        child=serializers.CharField(), help_text="Other rooms that the drawer is filed in."
    )
    kind = serializers.CharField()
    tags = serializers.ListField(
        child=serializers.CharField(), help_text="What the words express, such as `decision`."
    )
    origin = serializers.ChoiceField(Origin.choices)
    speaker = serializers.CharField()
    occurred_at = Moment(allow_null=True)
    status = serializers.ChoiceField(Status.choices)
    source = serializers.CharField(  # type: ignore[assignment]
        source="source.location",
        allow_null=True,
        help_text="The file's path or the conversation's key.",
    )
    source_id = serializers.CharField(source="source.uid", allow_null=True)
    source_title = serializers.CharField(source="source.title", allow_null=True)
    source_missing = serializers.BooleanField(
        source="source.missing",
        default=False,
        help_text="Whether the source's file was missing when the drawer was imported.",
    )
    has_original = serializers.BooleanField(
        source="source.has_original",
        default=False,
        help_text="Whether `GET /originals/ID` can return the source's original file.",
    )
    generated_by = serializers.CharField(
        help_text="The model that wrote this text for Palace, if any."
    )
    created_at = Moment()
    locator = serializers.DictField(
        help_text="The place in the source: `lines` (first and last), `turn`, `page`, `paragraph`, "
        "`slide`, `sheet` and `cells`, or `start` and `end` in seconds; also `headings`, `symbol`, "
        "`table`, `rows`, `turn_id`, `file` and `role`. A commit has `commit` and `files`."
    )
    persona = serializers.CharField()
    world = serializers.CharField()
    importance = serializers.FloatField()
    pinned = serializers.BooleanField()
    valid_from = Moment(allow_null=True)
    valid_to = Moment(
        allow_null=True, help_text="The first moment at which the text is no longer true."
    )
    corrected = serializers.BooleanField(help_text="Whether the text comes from a correction.")
    confirmed = serializers.BooleanField(help_text="Whether the owner has vouched for the drawer.")
    commitment_state = serializers.CharField(
        default="", help_text="For a commitment, `open`, `kept` or `dropped`."
    )


class StandingSerializer(DrawerSerializer):
    doubt = serializers.ChoiceField(
        Doubt.choices, allow_blank=True, help_text="Why the drawer needs review, if it does."
    )
    unreviewed = serializers.BooleanField(
        help_text="Whether an agent's change awaits the owner's review."
    )
    held_until = Moment(
        allow_null=True, help_text="For a superseded drawer, the time until which it was right."
    )


class DeletedSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()


class IdInput(Input):
    id = Id()


class GetDrawerInput(IdInput):
    known_at = Moment(required=False, help_text="Return the drawer as Palace had it at this time.")


class EvidenceInput(Input):
    evidence = Ids(help_text="The ids of the drawers that this text rests on.")
    quotes = serializers.DictField(
        child=Verbatim(max_length=limits.DRAWER_CHARACTERS),
        required=False,
        help_text="For any id in `evidence`, an exact quote from that drawer.",
    )


class WindowInput(Input):
    valid_from = Moment(
        required=False, help_text="The year, month, day or time from whose start the text is true."
    )
    valid_to = Moment(
        required=False, help_text="The first moment at which the text is no longer true."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if {"valid_from", "valid_to"} <= attrs.keys() and attrs["valid_from"] >= attrs["valid_to"]:
            raise serializers.ValidationError(
                {"valid_to": "It must be later than `valid_from`. For all of 2026, end at 2027."}
            )
        return attrs


class NewDrawerInput(EvidenceInput, WindowInput):
    wing = Name(help_text="The wing is created if it does not exist.")
    text = Verbatim(max_length=limits.DRAWER_CHARACTERS)
    room = Name(required=False, help_text="By default, `general`.")
    kind = serializers.ChoiceField(WRITABLE_KINDS, required=False, help_text="By default, `note`.")
    origin = serializers.ChoiceField(
        Origin.choices,
        required=False,
        help_text="By default, `inference` if there is evidence. Otherwise `user`, or `assistant` "
        "for an agent's token.",
    )
    speaker = Name(required=False, allow_blank=True)
    persona = Label(required=False, allow_blank=True)
    world = Label(required=False, help_text="`real`, or the name of a story or role-play.")
    occurred_at = Moment(required=False, help_text="When the words were said. By default, now.")
    importance = Number(0, 1)
    source_file = Verbatim(
        required=False,
        max_length=4096,
        help_text="The file that the text is from. It becomes `locator.file`.",
    )
    if_new = serializers.BooleanField(
        required=False,
        help_text="If the room already has this exact note, and nothing else has been said on "
        "its subject since, return that note instead of adding another.",
    )
    pinned = serializers.BooleanField(required=False)


class PlaceInput(Input):
    wing = Name(
        required=False, allow_blank=True, help_text="By default, every wing that is not private."
    )
    persona = Label(
        required=False, allow_blank=True, help_text="Also include this persona's own drawers."
    )
    world = Label(required=False, help_text="By default, `real`.")


class PastInput(PlaceInput):
    as_of = Moment(
        required=False,
        help_text="Return what was true at this time, according to what Palace knows now.",
    )
    known_at = Moment(required=False, help_text="Return what Palace believed at this time.")


class ScopeInput(PastInput):
    room = Name(required=False, allow_blank=True)
    kind = AnyOf(KINDS)
    origin = AnyOf(Origin.choices)
    speaker = Name(required=False, allow_blank=True)
    since = Moment(
        required=False, help_text="Only drawers from this year, month, day or time onwards."
    )
    before = Moment(
        required=False, help_text="Only drawers from before this year, month, day or time."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if {"since", "before"} <= attrs.keys() and attrs["since"] >= attrs["before"]:
            raise serializers.ValidationError({"before": "It must be later than `since`."})
        return attrs


class LinesInput(PlaceInput):
    path = serializers.CharField(
        max_length=4096, help_text="A mined file's path, or the end of that path."
    )
    first = serializers.IntegerField(
        required=False, min_value=1, help_text="The first line to read. By default, line 1."
    )
    count = serializers.IntegerField(
        required=False,
        min_value=1,
        max_value=limits.LINES_READ,
        help_text="How many lines to read. By default, 120.",
    )


class LinesSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    wing = serializers.CharField()
    text = serializers.CharField()
    first = serializers.IntegerField()
    count = serializers.IntegerField()
    next_line = serializers.IntegerField(
        allow_null=True, help_text="The next line's number, if the file goes on."
    )
    notes = serializers.ListField(child=serializers.CharField())


class TurnInput(Input):
    id = serializers.CharField(
        max_length=limits.KEY_CHARACTERS, help_text="An id that is unique within the conversation."
    )
    origin = serializers.ChoiceField(Origin.choices)
    speaker = Cleaned(required=False, allow_blank=True, max_length=limits.NAME_CHARACTERS)
    text = Cleaned(allow_blank=True, help_text="NUL bytes are dropped. A blank turn is skipped.")
    time = Moment(required=False, help_text="When the words were said. By default, now.")


class ConversationInput(Input):
    wing = Name(help_text="The wing is created if it does not exist.")
    key = serializers.CharField(
        max_length=limits.KEY_CHARACTERS,
        help_text="Your name for the conversation, unique within its wing.",
    )
    turns = TurnInput(many=True, max_length=limits.TURNS_PER_REQUEST)  # type: ignore[call-arg]
    title = Verbatim(required=False, allow_blank=True, max_length=limits.KEY_CHARACTERS)
    room = Name(required=False, help_text="By default, each exchange is filed by its topic.")
    persona = Label(required=False, allow_blank=True)
    world = Label(required=False)


class RecordedSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="source.uid", help_text="The conversation's `source_id`.")
    wing = serializers.CharField(source="source.wing.name")
    key = serializers.CharField(source="source.key")
    added = serializers.IntegerField(help_text="How many turns were stored.")
    skipped = serializers.IntegerField(
        help_text="How many turns were already stored, blank or erased."
    )
    masked = serializers.IntegerField(help_text="How many secrets were masked.")


class SearchInput(ScopeInput):
    query = Cleaned(max_length=limits.QUERY_CHARACTERS)
    shared = serializers.BooleanField(required=False, help_text="Also search the shared wings.")
    limit = serializers.IntegerField(required=False, min_value=1, max_value=limits.RESULTS)
    mode = serializers.ChoiceField(list(DEPTHS), required=False, help_text="By default, `fast`.")
    word_weight = Number(
        0, 10, help_text="The weight of search by words. The default is 1, and 0 turns it off."
    )
    vector_weight = Number(
        0, 10, help_text="The weight of search by meaning. The default is 1, and 0 turns it off."
    )
    min_score = Number(
        0, 1, help_text="The lowest score to return. A score of 0.6 or more is seldom chance."
    )
    half_life_days = Number(
        0.01,
        36_500,
        help_text="Halve a drawer's score at this age in days. By default, age does not count.",
    )
    mmr_lambda = Number(
        0.05,
        1,
        help_text="Lower values give more varied results. The default is 0.7, and 1 ranks by "
        "relevance alone.",
    )
    collapse = serializers.BooleanField(
        required=False, help_text="Drop near-duplicates. This is on by default."
    )
    consult = serializers.BooleanField(
        required=False,
        help_text="Let deep mode ask the summary role's model. This is on by default.",
    )
    explain = serializers.BooleanField(
        required=False, help_text="Show what each stage of the search did."
    )

    def validate_query(self, query: str) -> str:
        if not query.strip():
            raise serializers.ValidationError("It is blank. Say what to look for.")
        return query

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.get("word_weight") == attrs.get("vector_weight") == 0:
            raise serializers.ValidationError(
                {"word_weight": "This and vector_weight are both 0. Raise one of them."}
            )
        return super().validate(attrs)


class HitSerializer(DrawerSerializer):
    score = serializers.FloatField(help_text="From 0 to 1, and comparable between queries.")
    earlier_than = serializers.CharField(
        allow_null=True, help_text="The id of a later drawer that seems to replace this one."
    )

    def to_representation(self, hit: Any) -> dict[str, Any]:
        later = hit.replaced_by and hit.replaced_by.uid
        drawer = shared_instance(DrawerSerializer).to_representation(hit.drawer)
        return drawer | {"score": round(hit.score, 4), "earlier_than": later}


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
    signals = serializers.DictField(help_text="For each result, the signals that make up its rank.")
    dropped = DroppedSerializer(many=True)
