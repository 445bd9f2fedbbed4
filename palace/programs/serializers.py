from typing import Any

from rest_framework import serializers

from memories import limits
from memories.serializers.fields import Cleaned, Input, Label, Moment, Name
from palace.context.serializers import Budget
from palace.programs.items import MOST_RANKED, OPERATORS, operators_in


class Exact(serializers.CharField):
    """A program's own id for something. Two that differ at all stay apart."""

    def __init__(self, **options: Any) -> None:
        super().__init__(trim_whitespace=False, max_length=limits.KEY_CHARACTERS, **options)


class Messages(serializers.ListField):
    def __init__(self) -> None:
        super().__init__(
            child=serializers.DictField(),
            max_length=limits.TURNS_PER_REQUEST,
            help_text="As OpenAI, Anthropic, LangChain or Vercel's AI SDK write them.",
        )


class Namespace(serializers.ListField):
    def __init__(self, **options: Any) -> None:
        super().__init__(child=Exact(), max_length=32, **options)

    def to_internal_value(self, data: Any) -> list[str]:
        labels = super().to_internal_value(data)
        if any("." in label for label in labels):
            raise serializers.ValidationError("A label cannot have a full stop.")
        return labels


class ProgramInput(Input):
    wing = Name(help_text="The program's wing.")


class MemoryInput(ProgramInput):
    user = Exact(
        required=False,
        help_text="The program's id for one of its users, who then has a private wing.",
    )
    persona = Label(required=False, allow_blank=True)

    def to_internal_value(self, data: Any) -> Any:
        # Elsewhere null means "not given". Here a program that lost an id would reach the owner.
        if isinstance(data, dict) and data.get("user", "") is None:
            advice = "It is null. Give the user's id, or leave it out for the owner's own memory."
            raise serializers.ValidationError({"user": [advice]})
        return super().to_internal_value(data)


class MessagesInput(MemoryInput):
    messages = Messages()
    conversation = Exact(required=False, help_text="The program's id for the conversation.")


class ContextInput(MemoryInput):
    messages = Messages()
    budget = Budget()


class MemorySearchInput(MemoryInput):
    query = Cleaned(max_length=limits.QUERY_CHARACTERS)
    limit = serializers.IntegerField(required=False, min_value=1, max_value=limits.RESULTS)


class AddedMessagesSerializer(serializers.Serializer[Any]):
    wing = serializers.CharField(help_text="The wing that holds them.")
    added = serializers.IntegerField(help_text="How many turns were new.")


class WithdrawnMessagesSerializer(serializers.Serializer[Any]):
    wing = serializers.CharField()
    withdrawn = serializers.IntegerField()


class ItemKeyInput(ProgramInput):
    namespace = Namespace(help_text="Labels from the widest to the narrowest.")
    key = Exact(allow_blank=True)


class NewItemInput(ItemKeyInput):
    value = serializers.DictField()
    index = serializers.ListField(
        child=Exact(), required=False, help_text="The fields that a query reads. By default, all."
    )


class ItemSearchInput(ProgramInput):
    namespace = Namespace(required=False, help_text="The first labels of the items' namespaces.")
    query = Cleaned(required=False, allow_blank=True, max_length=limits.QUERY_CHARACTERS)
    filter = serializers.DictField(
        required=False, help_text=f"For any field, a value or an object of {', '.join(OPERATORS)}."
    )
    limit = serializers.IntegerField(required=False, min_value=0, max_value=100 * MOST_RANKED)
    offset = serializers.IntegerField(required=False, min_value=0, max_value=2**31)

    def validate_filter(self, filter: dict[str, Any]) -> dict[str, Any]:
        for name in set(operators_in(filter)) - set(OPERATORS):
            raise serializers.ValidationError(f"{name!r} is not one of {', '.join(OPERATORS)}.")
        return filter


class ItemSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(help_text="The drawer that holds it.")
    namespace = serializers.ListField(child=serializers.CharField())
    key = serializers.CharField()
    value = serializers.DictField()
    created_at = Moment()
    updated_at = Moment()
    score = serializers.FloatField(allow_null=True)


class FoundItemSerializer(serializers.Serializer[Any]):
    item = ItemSerializer(allow_null=True)


class DeletedItemSerializer(serializers.Serializer[Any]):
    deleted = serializers.BooleanField(help_text="Whether there was such an item.")


class ItemsSerializer(serializers.Serializer[Any]):
    results = ItemSerializer(many=True)


class NamespacesSerializer(serializers.Serializer[Any]):
    results = serializers.ListField(child=serializers.ListField(child=serializers.CharField()))
