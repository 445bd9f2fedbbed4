"""The admin's pages for model roles and their usage."""

from typing import Any

from django import forms
from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from memories.admin.actions import ActionForm, ActionFormAdmin
from memories.admin.base import HistoryAdmin, ReadOnlyAdmin
from memories.errors import Unavailable
from memories.models import ModelRole, Purpose, Usage
from memories.providers.endpoints import usage
from memories.serializers.roles import RoleTermsSerializer

_PREFIX_HELP = _("For embedding models that want one. Write a line break as \\n.")


class PrefixField(forms.CharField):
    """A one-line field in which a line break is typed as a backslash and an n."""

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, strip=False, help_text=_PREFIX_HELP, **options)

    def prepare_value(self, value: Any) -> Any:
        return value and value.replace("\n", "\\n")

    def clean(self, value: Any) -> str:
        return super().clean(value).replace("\\n", "\n")


class ChangeRole(ActionForm):
    name, title, most_rows = "edit", _("Edit"), 1
    explanation = _("Palace sends this model the memories that it needs for its work.")
    report = _("The model is saved. Use “Test” to check that it answers.")
    folded = ["timeout_seconds", "daily_tokens", "query_prefix", "passage_prefix", "dimensions"]
    endpoint = forms.CharField(
        label=_("Endpoint"), help_text=_("OpenAI-compatible, such as http://127.0.0.1:11434/v1.")
    )
    model = forms.CharField(label=_("Model"))
    key_variable = forms.CharField(
        label=_("Variable that holds the key"),
        required=False,
        help_text=_("Its name, such as OPENAI_API_KEY. The key itself goes in the settings file."),
    )
    timeout_seconds = forms.IntegerField(label=_("Timeout in seconds"), required=False)
    daily_tokens = forms.IntegerField(
        label=_("Tokens a day"),
        required=False,
        help_text=_("0 for no cap. Unless set, a million, or none on this machine."),
    )
    query_prefix = PrefixField(label=_("Prefix of queries"))
    passage_prefix = PrefixField(label=_("Prefix of passages"))
    dimensions = forms.IntegerField(label=_("Shorten vectors to"), required=False)

    def suggestions(self) -> dict[str, Any]:
        return RoleTermsSerializer().to_representation(self.rows[0] if self.rows else ModelRole())

    def run(self) -> None:
        values = self.cleaned_data | {"dimensions": self.cleaned_data["dimensions"] or 0}
        for role in values.pop("roles", [row.role for row in self.rows]):
            self.operate("set_model_role", role=role, **values)


class AddRole(ChangeRole):
    name, title = "add", _("Set a model")
    roles = forms.MultipleChoiceField(
        label=_("What it is used for"), choices=Purpose.choices, widget=forms.CheckboxSelectMultiple
    )
    field_order = ["roles"]


class TryRole(ActionForm):
    name, title, calls_out = "test", _("Test"), True
    explanation = _("The model gets a small request, with none of your memories in it.")
    report = _("The model answered as it should.")

    def run(self) -> None:
        for row in self.rows:
            if not (result := self.operate("test_model_role", role=row.role))["works"]:
                raise Unavailable(result["detail"])


class RemoveRole(ActionForm):
    name, title, is_final = "remove", _("Remove"), True
    explanation = _("Palace stops using this model. What it made stays.")
    report = _("Palace no longer uses that model.")

    def run(self) -> None:
        for row in self.rows:
            self.operate("delete_model_role", role=row.role)


@admin.register(ModelRole)
class ModelRoleAdmin(ActionFormAdmin, HistoryAdmin, ReadOnlyAdmin):
    add_step, steps = AddRole, [ChangeRole, TryRole, RemoveRole]
    list_display = ["role", "model", "endpoint", "key_variable", "today"]
    fields = [*list_display, "timeout_seconds", "query_prefix", "passage_prefix", "dimensions"]

    @admin.display(description=_("tokens today"))
    def today(self, role: ModelRole) -> str:
        return f"{usage.used_today(role.role):,}" + (f" / {role.cap:,}" if role.cap else "")


@admin.register(Usage)
class UsageAdmin(ReadOnlyAdmin):
    list_display = ["day", "role", "requests", "input_tokens", "output_tokens"]
    list_filter = ["role"]
    ordering = ["-day", "role"]
