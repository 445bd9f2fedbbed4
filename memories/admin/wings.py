"""The admin's pages for wings and rooms."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import OuterRef, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from unfold.admin import TabularInline

from memories.admin.actions import INTO_ITSELF, ActionForm, ActionFormAdmin, operate
from memories.admin.base import EditForm, HistoryAdmin, NoDeleteAdmin, drawers_link
from memories.admin.corrections import EraseWhole
from memories.admin.fields import OneOfField
from memories.admin.wording import plain
from memories.errors import InvalidInput
from memories.models import Drawer, Folder, Room, Status, Wing, WingAlias
from memories.text.masking import masked
from memories.text.storable import checked_name
from memories.wings import manage


class WingForm(EditForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["name"].help_text = _("A wing holds one project, person or subject.")

    def clean_name(self) -> str:
        try:
            name = checked_name(self.cleaned_data["name"])
        except InvalidInput as error:
            raise forms.ValidationError(plain(str(error))) from None
        if not self.instance.pk and WingAlias.objects.filter(name__iexact=name).exists():
            raise forms.ValidationError(_("This is a former name of another wing."))
        return name

    def clean_description(self) -> str:
        return masked(self.cleaned_data["description"])


class RoomForm(EditForm):
    def clean_description(self) -> str:
        return masked(self.cleaned_data["description"])


class ChangeSharing(ActionForm):
    name, title, most_rows = "change_sharing", _("Change its sharing"), 1
    explanation = _("Sharing decides whether agents in other projects find this wing's memories.")
    report = _("Its sharing is changed.")
    sharing = OneOfField(label=_("Sharing"), choices=Wing.Sharing.choices)

    OUTCOMES = {
        Wing.Sharing.PRIVATE: _("Agents in other projects will find it only by naming the wing."),
        Wing.Sharing.NORMAL: _("Agents in other projects will find it when they search all wings."),
        Wing.Sharing.SHARED: _("Agents in every project will be told of it without asking."),
    }

    def suggestions(self) -> dict[str, Any]:
        return {"sharing": self.rows[0].sharing}

    def clean_sharing(self) -> str:
        if self.cleaned_data["sharing"] == self.rows[0].sharing:
            raise forms.ValidationError(_("That is its sharing already."))
        return self.cleaned_data["sharing"]

    def preview(self) -> str:
        (wing,) = self.rows
        holds = _("%(wing)s is now “%(sharing)s”. Memories in it: %(count)d.") % {
            "wing": wing,
            "sharing": wing.get_sharing_display(),
            "count": wing.drawer_count,
        }
        return f"{holds} {self.OUTCOMES[self.cleaned_data['sharing']]}"

    def run(self) -> None:
        self.operate("update_wing", wing=self.rows[0].name, **self.answers)


class Merge(ActionForm):
    name, title, is_final = "merge", _("Merge into another wing"), True
    explanation = _(
        "All that these wings hold moves into the wing you choose, and their names will lead "
        "there. This cannot be undone."
    )
    report: Any = _("They are merged into %(wing)s. Its sharing is: %(sharing)s.")
    is_dangerous = True
    into = forms.ModelChoiceField(Wing.objects.all(), label=_("Merge into"))
    make_private = forms.BooleanField(
        label=_("Make the wing that I chose private"),
        required=False,
        help_text=_(
            "A private wing can only be merged into a private one. Agents in other projects then "
            "no longer find anything in it."
        ),
    )

    def __init__(self, request: HttpRequest, rows: list[Wing]) -> None:
        super().__init__(request, rows)
        field: Any = self.fields["into"]
        field.label_from_instance = lambda wing: f"{wing} ({wing.get_sharing_display()})"
        if all(wing.sharing != Wing.Sharing.PRIVATE for wing in rows):
            del self.fields["make_private"]

    def clean_into(self) -> Wing:
        if list(self.rows) == [self.cleaned_data["into"]]:
            raise forms.ValidationError(INTO_ITSELF)
        return self.cleaned_data["into"]

    def clean_make_private(self) -> bool:
        target, agreed = self.cleaned_data.get("into"), self.cleaned_data["make_private"]
        if target and target.sharing == Wing.Sharing.NORMAL and not agreed:
            warning = _("All of %s would become private. Tick this if you want that.")
            raise forms.ValidationError(warning % target)
        return agreed

    def run(self) -> None:
        for wing in self.rows:
            if wing != (target := self.cleaned_data["into"]):
                self.operate("merge_wings", wing=wing.name, into=target.name)
        target.refresh_from_db()
        merged = {"wing": target, "sharing": target.get_sharing_display()}
        self.report = self.report % merged


class ReadOnlyInline(TabularInline):
    extra = max_num = 0
    hide_title = True


class FolderInline(ReadOnlyInline):
    model = Folder
    fields = readonly_fields = ["path"]


class AliasInline(ReadOnlyInline):
    model = WingAlias
    fields = readonly_fields = ["name"]


@admin.register(Wing)
class WingAdmin(HistoryAdmin, ActionFormAdmin):
    form = WingForm
    fields = ["name", "kind", "sharing", "description", "daily_diary"]
    inlines = [FolderInline, AliasInline]
    list_display = ["name", "kind", "sharing", "drawers"]
    list_filter = ["kind", "sharing"]
    search_fields = ["name"]
    steps = [ChangeSharing, Merge, EraseWhole]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["sharing"] if obj else []  # ChangeSharing says first what that would expose

    def get_queryset(self, request: HttpRequest) -> QuerySet[Wing]:
        return manage.with_drawer_counts(super().get_queryset(request), Drawer.objects.all())

    @admin.display(description=_("memories"), ordering="drawer_count")
    def drawers(self, wing: Any) -> str:
        return drawers_link(wing.drawer_count, wing=wing.pk)

    def save_model(self, request: HttpRequest, obj: Wing, form: WingForm, change: bool) -> None:
        if change:
            changes = {name: form.cleaned_data[name] for name in form.changed_data}
            operate(request, "update_wing", wing=form.initial["name"], **changes)
        else:
            super().save_model(request, obj, form, change)


@admin.register(Room)
class RoomAdmin(HistoryAdmin, NoDeleteAdmin):
    form = RoomForm
    fields = ["wing", "name", "description", "keywords"]
    # Mining takes these from palace.yaml, so changing them here would have no effect.
    readonly_fields = ["wing", "name", "keywords"]
    list_display = ["name", "wing", "description", "drawers"]
    list_filter = ["wing"]
    list_select_related = ["wing"]
    ordering = ["wing__name", "name"]
    search_fields = ["name"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Room]:
        active = Drawer.objects.filter(
            wing=OuterRef("wing"), room=OuterRef("pk"), status=Status.ACTIVE
        )
        return super().get_queryset(request).annotate(drawer_count=manage.count_subquery(active))

    @admin.display(description=_("memories"), ordering="drawer_count")
    def drawers(self, room: Any) -> str:
        return drawers_link(room.drawer_count, room=room.pk)
