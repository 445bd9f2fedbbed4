"""The admin's pages for volumes and narratives."""

from typing import Any

from django import forms
from django.contrib import admin
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from diary import volumes
from diary.admin.base import DrawerDetailAdmin
from diary.models import Form, Narrative, Volume
from knowledge.admin.organising import Archive, MakeDraft, Publish
from knowledge.models import Family
from memories.admin.actions import BEING_WRITTEN, ActionForm, ActionFormAdmin, CreateInWingForm
from memories.admin.base import HistoryAdmin, ReadOnlyAdmin, render_links
from memories.admin.fields import DayField, MemoriesField, NameField, OneOfField, Picked
from memories.admin.sources import Summarise
from memories.callers import COMMAND_LINE
from memories.models import Origin, Purpose, Wing


class EditVolume(ActionForm):
    name, title, most_rows = "edit", _("Edit"), 1
    explanation = _(
        "A volume is memories and topics that you choose and put in order, to read as one story."
    )
    report = _("The volume is saved.")
    new_title = forms.CharField(label=_("Title"))
    entries = MemoriesField(label=_("Memories and topics"), shelves=[Family], required=False)
    by_time = forms.BooleanField(label=_("Put them in the order of their time"), required=False)

    def suggestions(self) -> dict[str, Any]:
        if not self.rows:
            return super().suggestions()
        return {"new_title": self.rows[0].title, "entries": Picked(self.rows[0].entries)}

    @property
    def answers(self) -> dict[str, Any]:
        given = super().answers
        return {"title": given.pop("new_title"), **given}

    def run(self) -> None:
        self.operate("update_volume", id=self.rows[0].uid, **self.answers)


class AddVolume(CreateInWingForm, EditVolume):
    name, title = "create_volume", _("Make a volume")
    field_order = ["new_title", "wing"]


@admin.register(Volume)
class VolumeAdmin(ActionFormAdmin, HistoryAdmin, ReadOnlyAdmin):
    add_step, steps = AddVolume, [EditVolume, Publish, Archive, MakeDraft, Summarise]
    list_display = ["title", "wing", "state", "created_at"]
    list_filter = ["state", "wing"]
    list_select_related = ["wing"]
    fields = ["title", "wing", "state", "timeline", "uid"]
    search_fields = ["title", "=uid"]

    @admin.display(description=_("timeline"))
    def timeline(self, volume: Volume) -> str:
        chapters = volumes.read_volume(caller=COMMAND_LINE, id=volume.uid).chapters
        return render_links(
            (
                each,
                f"{(each.occurred_at and timezone.localdate(each.occurred_at)) or ''} "
                f"{chapter.title}",
            )
            for chapter in chapters
            for each in chapter.drawers
        )


class WriteNarrative(ActionForm):
    name, title = "write_narrative", _("Have one written")
    explanation = _(
        "Your summary model writes it in the background. To summarise a conversation, a topic or "
        "a volume, use the button on its page."
    )
    needs_role, report = Purpose.SUMMARY, BEING_WRITTEN
    folded = ["all_wings"]
    form = OneOfField(
        label=_("What to write"),
        choices=[(each, each.label) for each in (Form.DAY, Form.PORTRAIT, Form.SELF)],
    )
    day = DayField(label=_("The day, for a diary"))
    subject = NameField(
        "entity",
        label=_("The name of the person or agent"),
        required=False,
        help_text=_("For a portrait of yourself, leave it empty."),
    )
    wing = forms.ModelChoiceField(
        Wing.objects.all(), label=_("Wing"), required=False, help_text=_("For a day or a portrait.")
    )
    all_wings = forms.BooleanField(
        label=_("Draw on all wings that are not private"), required=False
    )

    def run(self) -> None:
        asked = {name: str(value) for name, value in self.answers.items() if value}
        day = asked.pop("day", str(timezone.localdate()))
        if asked["form"] == Form.DAY:
            asked["subject"] = day
        elif asked["form"] == Form.PORTRAIT:
            asked.setdefault("subject", Origin.USER)
        self.operate(self.name, **asked)


class Regenerate(ActionForm):
    name, title = "regenerate_narrative", _("Write again")
    explanation = _("Your summary model writes it anew, from the memories as they are now.")
    needs_role, report = Purpose.SUMMARY, BEING_WRITTEN

    def run(self) -> None:
        for narrative in self.rows:
            self.operate(self.name, id=narrative.drawer.uid)


class PublishNarrative(ActionForm):
    name, title, published = "publish", _("Publish"), True
    explanation = _("It opens each session in its wing, labelled as written by a model.")
    report = _("It now opens each session in its wing.")

    @staticmethod
    def suits(narrative: Narrative) -> bool:
        return not narrative.published

    def run(self) -> None:
        for narrative in self.rows:
            self.operate("publish_narrative", id=narrative.drawer.uid, published=self.published)


class Unpublish(PublishNarrative):
    name, title, published = "unpublish", _("Stop publishing"), False
    explanation = _("Sessions no longer open with it. Searches still find it.")
    report = _("Sessions no longer open with it.")

    @staticmethod
    def suits(narrative: Narrative) -> bool:
        return narrative.published


@admin.register(Narrative)
class NarrativeAdmin(DrawerDetailAdmin):
    add_step, steps = WriteNarrative, [Regenerate, PublishNarrative, Unpublish]
    list_display = ["__str__", "form", "wing", "status", "published", "when"]
    list_filter = ["form", "published", "drawer__status"]
    fields = ["verbatim", "form", "subject", "wing", "status", "published", "memory"]
