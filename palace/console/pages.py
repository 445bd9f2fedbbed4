"""What the console's pages share: the access check, rendering and filter forms."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.template.response import TemplateResponse
from django.utils.translation import gettext_lazy as _
from django.views.defaults import page_not_found

from memories.admin.actions import FoldingForm
from memories.admin.fields import place_field
from memories.models import Drawer, DrawerQuerySet, Origin, Status, Wing
from memories.models.drawers import SELF_KINDS

PAGE_SIZE = 20

View = Callable[..., HttpResponseBase]


def owner_only(view: View) -> View:
    """Add the admin's login and CSRF checks, and require a superuser, as pages read all apps."""

    @wraps(view)
    def checked(request: HttpRequest, **from_path: str) -> HttpResponseBase:
        if not getattr(request.user, "is_superuser", False):
            raise PermissionDenied
        return view(request, **from_path)

    return admin.site.admin_view(checked)


def render_page(
    request: HttpRequest, template: str, title: Any, **context: Any
) -> TemplateResponse:
    """Render `console/<template>.html` inside the admin's frame."""
    context |= admin.site.each_context(request) | {"title": title}
    return TemplateResponse(request, f"console/{template}.html", context)


def browsable_drawers() -> DrawerQuerySet:
    """Return active drawers without tool output and self-knowledge, which would crowd a list."""
    active = Drawer.objects.filter(status=Status.ACTIVE)
    return active.exclude(origin=Origin.TOOL).exclude(kind__in=SELF_KINDS)


class FilterForm(FoldingForm):
    """A page's query parameters. An invalid parameter shows its error and is otherwise ignored."""

    wing = forms.ModelChoiceField(
        Wing.objects.all(),
        label=_("Wing (project)"),
        required=False,
        to_field_name="name",
        empty_label=_("All"),
    )

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.GET, label_suffix="")
        self.is_valid()

    @property
    def given(self) -> dict[str, Any]:
        """The valid parameters that are not empty."""
        return {name: value for name, value in self.cleaned_data.items() if value not in ("", None)}

    @property
    def as_arguments(self) -> dict[str, Any]:
        """The given parameters as the strings and numbers that an operation takes."""
        return {
            name: value if isinstance(value, int | float) else str(value)
            for name, value in self.given.items()
        }


def paginate(request: HttpRequest, rows: QuerySet[Any], size: int = PAGE_SIZE) -> Any:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def optional_choice(choices: Any, label: Any) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=[("", _("All")), *choices], required=False)


class ScopeForm(FilterForm):
    world = place_field("world")
    persona = place_field("persona")

    @property
    def place(self) -> dict[str, Any]:
        asked = self.as_arguments
        return {name: asked[name] for name in ("wing", "world", "persona") if name in asked}


def not_found(request: HttpRequest, exception: Exception) -> HttpResponseBase:
    """Show a logged-in user the console's own 404 page, and anyone else Django's plain one."""
    if not (request.path.startswith("/admin/") and admin.site.has_permission(request)):
        return page_not_found(request, exception)
    response = render_page(request, "missing", _("There is no such page"))
    response.status_code = 404
    return response.render()
