"""Base classes for the admin's pages of this app."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from memories.admin.actions import ActionFormAdmin
from memories.admin.base import ReadOnlyAdmin, render_links
from memories.models import Drawer


class DrawerDetailAdmin(ActionFormAdmin, ReadOnlyAdmin):
    """For a model that adds fields to a drawer. The drawer's own page has its history."""

    list_select_related = ["drawer__wing", "drawer__room"]
    search_fields = ["drawer__text"]
    ordering = ["-pk"]

    @admin.display(description=_("text"))
    def verbatim(self, row: Any) -> str:
        return format_html('<div class="verbatim">{}</div>', row.drawer.text)

    @admin.display(description=_("when"), ordering="drawer__occurred_at")
    def when(self, row: Any) -> Any:
        return date_format(timezone.localtime(row.drawer.occurred_at), "DATETIME_FORMAT")

    @admin.display(description=_("wing"))
    def wing(self, row: Any) -> str:
        return row.drawer.wing.name

    @admin.display(description=_("status"))
    def status(self, row: Any) -> str:
        return row.drawer.get_status_display()

    @admin.display(description=_("evidence"))
    def evidence(self, row: Any) -> str:
        return evidence_links(row.drawer)


class DrawerKindAdmin(ActionFormAdmin, ReadOnlyAdmin):
    """For a proxy model that lists the drawers of one kind."""

    kind: str
    search_fields = ["text"]
    list_select_related = ["wing"]
    ordering = ["-pk"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).filter(kind=self.kind)

    @admin.display(description=_("evidence"))
    def rests_on(self, drawer: Drawer) -> str:
        return evidence_links(drawer)


def evidence_links(drawer: Drawer) -> str:
    return render_links(
        (link.cited, link.quote) for link in drawer.evidence.in_force().select_related("cited")
    )
