"""The admin's pages for people and things, and for the relations between them."""

from typing import Any

from django import forms
from django.contrib import admin
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from knowledge.models import Entity, Predicate, name_key
from memories.admin.actions import (
    INTO_ITSELF,
    ActionForm,
    ActionFormAdmin,
    CreateInWingForm,
    scope_arguments,
)
from memories.admin.base import ReadOnlyAdmin, ValuesFilter
from memories.admin.fields import LinesField, NameField
from memories.admin.wording import value_in_words


class EntityForm(ActionForm):
    explanation = _("Facts that use any of these names count as being about the same one.")
    report = _("The names are saved.")
    entity_name = forms.CharField(label=_("Name"))
    type = forms.CharField(label=_("Type"), required=False, help_text=_("Such as person."))
    aliases = LinesField(label=_("Other names"))


class AddEntity(CreateInWingForm, EntityForm):
    name, title = "set_entity", _("Add a person or thing")

    def run(self) -> None:
        answers = self.answers
        self.operate(self.name, name=answers.pop("entity_name"), **answers)


class EditEntity(EntityForm):
    name, title, most_rows = "set_entity", _("Edit"), 1

    def suggestions(self) -> dict[str, Any]:
        (entity,) = self.rows
        aliases = "\n".join(entity.aliases)
        return {"entity_name": entity.name, "type": entity.type, "aliases": aliases}

    def run(self) -> None:
        (entity,), asked = self.rows, dict(self.cleaned_data)
        dropped = [alias for alias in entity.aliases if alias not in asked["aliases"]]
        named = {"name": entity.name, "drop_aliases": dropped, **scope_arguments(entity)}
        self.operate(self.name, rename=asked.pop("entity_name"), **named, **asked)


class MergeEntities(ActionForm):
    name, title = "merge_entities", _("Merge into another")
    is_final = is_dangerous = True
    explanation = _("Its facts go to the one that you name, which gains its names too.")
    report = _("They are now one, with all the facts and names of both.")
    into = NameField("entity", label=_("Merge into"))

    def clean_into(self) -> str:
        into = self.cleaned_data["into"]
        if all(name_key(into) in entity.keys for entity in self.rows):
            raise forms.ValidationError(INTO_ITSELF)
        return into

    def run(self) -> None:
        into = self.cleaned_data["into"]
        for entity in self.rows:
            if name_key(into) not in entity.keys:
                self.operate(self.name, name=entity.name, into=into, **scope_arguments(entity))


@admin.register(Entity)
class EntityAdmin(ActionFormAdmin, ReadOnlyAdmin):
    add_step, steps = AddEntity, [EditEntity, MergeEntities]
    fields = list_display = ["name", "its_type", "aliases", "wing", "its_world", "persona", "facts"]
    list_filter = [("type", ValuesFilter), "wing"]
    list_select_related = ["wing"]
    search_fields = ["name", "aliases"]
    ordering = ["key"]

    @admin.display(description=_("type"), ordering="type")
    def its_type(self, entity: Entity) -> str:
        return value_in_words(entity.type) or "-"

    @admin.display(description=_("facts"))
    def facts(self, entity: Entity) -> str:
        url = reverse("admin:knowledge_fact_changelist", query={"q": entity.name})
        return format_html('<a class="text-link" href="{}">{}</a>', url, _("Timeline"))


class MarkPredicate(ActionForm):
    name, title = "mark", _("Allow only one value")
    explanation = _(
        "Somebody lives in one place at a time. For such a relation, a second value waits in "
        "Review as a conflict."
    )
    report = _("From now on, a second value waits in Review.")
    predicate = NameField("relation", label=_("Relation"))

    def run(self) -> None:
        self.operate("set_predicate", single_valued=True, **self.answers)


class UnmarkPredicate(ActionForm):
    name, title = "unmark", _("Allow several values")
    explanation = _("A second value then holds beside the first, and is no conflict.")
    report = _("It can now have several values at once.")

    @staticmethod
    def suits(predicate: Predicate) -> bool:
        return predicate.single_valued

    def run(self) -> None:
        for predicate in self.rows:
            self.operate("set_predicate", predicate=predicate.key, single_valued=False)


@admin.register(Predicate)
class PredicateAdmin(ActionFormAdmin, ReadOnlyAdmin):
    add_step, steps = MarkPredicate, [UnmarkPredicate]
    fields = list_display = ["relation", "single_valued"]

    @admin.display(description=_("relation"), ordering="key")
    def relation(self, predicate: Predicate) -> str:
        return str(predicate)
