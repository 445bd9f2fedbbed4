from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from memories.admin.base import ReadOnly, WithHistory
from memories.locators import describe
from memories.models import Drawer


@admin.register(Drawer)
class DrawerAdmin(WithHistory, ReadOnly):
    fieldsets = [
        (None, {"fields": ["verbatim", ("origin", "speaker"), ("occurred_at", "kind")]}),
        (_("Place"), {"fields": [("wing", "room"), "also_in", ("source", "place")]}),
        (_("Scope"), {"fields": [("persona", "world"), ("valid_from", "valid_to")]}),
        (
            _("Standing"),
            {
                "fields": [
                    ("status", "superseded_by"),
                    ("importance", "pinned"),
                    ("uid", "revision"),
                ]
            },
        ),
    ]
    list_display = ["opening", "wing", "room", "origin", "occurred_at", "status"]
    list_filter = ["status", "origin", "kind", "wing"]
    list_select_related = ["wing", "room"]
    search_fields = ["text", "=uid"]
    show_full_result_count = False

    def get_ordering(self, request: HttpRequest) -> list[str]:
        return ["position"] if "source__id__exact" in request.GET else ["-pk"]

    @admin.display(description=_("text"))
    def opening(self, drawer: Drawer) -> str:
        return str(drawer)

    @admin.display(description=_("text"))
    def verbatim(self, drawer: Drawer) -> str:
        return format_html('<div class="verbatim">{}</div>', drawer.text)

    @admin.display(description=_("place"))
    def place(self, drawer: Drawer) -> str:
        return describe(drawer.locator) or "-"
