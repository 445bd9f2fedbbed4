"""The base classes of the admin's pages, and helpers that build links between them."""

from collections.abc import Iterable
from datetime import date, datetime, time
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Model
from django.http import Http404, HttpRequest
from django.template.defaultfilters import yesno
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.html import format_html, format_html_join
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from simple_history.admin import SimpleHistoryAdmin
from simple_history.template_utils import HistoricalRecordContextHelper
from unfold.admin import ModelAdmin

from memories.admin.wording import changed_meanwhile, value_in_words
from memories.callers import console_caller
from memories.db import audit
from memories.models import Drawer, Source
from memories.text import locators


class EditForm(forms.ModelForm[Any]):
    """A model form that does not undo what somebody else changed while it was open."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            field.show_hidden_initial = bool(self.instance.pk)

    def clean(self) -> None:
        super().clean()
        changed = self.changed_data
        self.data = self.data.copy()  # type: ignore[attr-defined]
        for field in self:
            if field.html_initial_name not in self.data or field.errors:
                continue
            stored, opened = field.initial, self.data[field.html_initial_name]
            if field.name not in changed:
                self.cleaned_data[field.name] = stored
            elif str(stored).splitlines() != opened.splitlines():  # browsers change line ends
                self.add_error(field.name, changed_meanwhile(field.field, stored))
                self.data[field.html_initial_name] = str(stored)


class ValuesFilter(admin.AllValuesFieldListFilter):
    """Offers the values that a field has, in the console's language."""

    in_words = staticmethod(value_in_words)

    def choices(self, changelist: Any) -> Any:
        everything, *values = super().choices(changelist)
        return [everything, *(x | {"display": self.in_words(str(x["display"]))} for x in values)]


class NoDeleteAdmin(ModelAdmin):
    """An admin without deletion, since a plain delete would leave the text in the revisions."""

    list_per_page = 50
    form = EditForm

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        action = f"{'update' if change else 'create'}_{self.opts.model_name}"
        with audit.recording(action, console_caller(request)):
            super().save_model(request, obj, form, change)
            audit.note(obj)


class ReadOnlyAdmin(NoDeleteAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.display(description=_("world"), ordering="world")
    def its_world(self, row: Any) -> str:
        return value_in_words(row.world)

    @admin.display(description=_("memory"))
    def memory(self, row: Any) -> str:
        """Link a row such as a fact to its drawer's page, which has its history and evidence."""
        return render_links([(getattr(row, "drawer", row), "")])


class _HistoryChanges(HistoricalRecordContextHelper):
    """Lists a revision's changes without the fields that mean nothing to the owner."""

    INTERNAL = {
        "revision",
        "left_source",
        "position",
        "locator",
        "recipe",
        "original",
        "turn_key",
        "mined_hash",
        "content_hash",
        "drawer_gist",
        "drawer_revision",
        "entries",
        "from_policy",
        "set_by_owner",
    }

    def context_for_delta_changes(self, delta: Any) -> list[Any]:
        shown = (change for change in delta.changes if change.field not in self.INTERNAL)
        return [self.format_delta_change(change) for change in shown]

    def prepare_delta_change_value(self, change: Any, value: Any) -> Any:
        empty = value is None or getattr(value, "pk", "set") is None
        if empty:
            return ""
        if isinstance(value, datetime):
            return date_format(timezone.localtime(value), "DATETIME_FORMAT")
        if isinstance(value, bool):
            return yesno(value)
        shown = super().prepare_delta_change_value(change, value)
        return ", ".join(map(str, shown)) if isinstance(shown, list) else shown


class HistoryAdmin(SimpleHistoryAdmin):
    """Adds a page of revisions that cannot be used to revert a row."""

    def history_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        if not self.get_object(request, object_id):
            raise Http404
        return super().history_view(request, object_id, *args, **kwargs)

    def history_form_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        raise Http404  # this page would save an old revision without updating the indexes

    def get_historical_record_context_helper(
        self, request: HttpRequest, record: Any
    ) -> _HistoryChanges:
        return _HistoryChanges(self.model, record)


def end_of_day(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time.max))


def admin_url_of(row: Any) -> str:
    """Return the URL of a row's page."""
    opts = row._meta.concrete_model._meta
    return reverse(f"admin:{opts.app_label}_{opts.model_name}_change", args=[row.pk])


def url_in_context(drawer: Drawer) -> str:
    """Return the URL at which a drawer is read in its conversation or file, or else alone."""
    if not drawer.source:
        return admin_url_of(drawer)
    page = reverse("console:session", args=[drawer.source.uid])
    return f"{page}?at={drawer.position}#memory-{drawer.pk}"


def render_links(rows: Iterable[tuple[Model, object]]) -> str:
    """Render a list of links to rows, each followed by a remark."""
    item = '<li><a class="text-link" href="{}">{}</a> {}</li>'
    items = format_html_join("", item, ((admin_url_of(row), row, remark) for row, remark in rows))
    return format_html('<ul class="listed">{}</ul>', items) if items else "-"


def drawers_link(count: int, **filters: int) -> str:
    """Render a count as a link to the list of drawers with these filters."""
    url = reverse("admin:memories_drawer_changelist")
    query = urlencode({f"{field}__id__exact": pk for field, pk in filters.items()})
    return format_html('<a class="text-link" href="{}?{}">{}</a>', url, query, f"{count:,}")


def original_links(source: Source | None, locator: dict[str, Any]) -> str:
    if not (source and source.original):
        return "-"
    return format_html(
        '<a class="text-link" href="{0}?preview{1}" target="_blank" rel="noopener">{2}</a> · '
        '<a class="text-link" href="{0}">{3}</a>',
        reverse("admin:memories_source_original", args=[source.uid]),
        locators.fragment(locator),
        pgettext_lazy("verb", "Open"),
        _("Download"),
    )


def steps_for(row: Model) -> dict[str, Any]:
    """Return the context for admin/step_buttons.html, which shows a row's actions as buttons."""
    steps = getattr(admin.site.get_model_admin(type(row)), "steps", ())
    return {
        "subject": row,
        "steps": {
            group: [step for step in steps if step.group == group and step.suits(row)]
            for group in {step.group for step in steps}
        },
        "steps_url": reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_changelist"),
    }
