from typing import Any

from django.contrib.admin.utils import flatten_fieldsets
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.decorators import method_decorator
from django.utils.html import format_html
from django.utils.http import urlencode
from django.views.decorators.http import require_safe
from simple_history.admin import SimpleHistoryAdmin
from unfold.admin import ModelAdmin


class Kept(ModelAdmin):
    """Nothing is deleted from here: a plain delete would leave its text in the revisions."""

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ReadOnly(Kept):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        # A revision's page builds a form whatever the permissions say.
        return flatten_fieldsets(self.fieldsets or [(None, {"fields": self.fields})])


class WithHistory(SimpleHistoryAdmin):
    history_list_display = ["history_actor"]

    @method_decorator(require_safe)  # SIMPLE_HISTORY_REVERT_DISABLED only hides the button
    def history_form_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return super().history_form_view(request, *args, **kwargs)


def drawers_link(count: int, **filters: int) -> str:
    url = reverse("admin:memories_drawer_changelist")
    query = urlencode({f"{field}__id__exact": pk for field, pk in filters.items()})
    return format_html('<a class="text-link" href="{}?{}">{}</a>', url, query, f"{count:,}")
