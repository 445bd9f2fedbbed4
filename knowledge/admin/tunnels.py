"""The admin's pages for tunnels, and the map of rooms."""

from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _

from knowledge.models import Tunnel
from knowledge.room_graph import RoomGraph
from memories.admin.actions import ActionForm, ActionFormAdmin, operate
from memories.admin.base import ReadOnlyAdmin
from memories.admin.wording import plain
from memories.callers import console_caller
from memories.errors import PalaceError
from memories.models import Room, Wing
from memories.recall.scope import scope_for


class RoomChoice(forms.ModelChoiceField[Room]):
    def __init__(self, **options: Any) -> None:
        rooms = Room.objects.select_related("wing").order_by("wing__name", "name")
        super().__init__(rooms, **options)

    def label_from_instance(self, room: Room) -> str:
        return f"{room.wing} / {room}"


class AddTunnel(ActionForm):
    name, title = "create_tunnel", _("Add a tunnel")
    explanation = _(
        "A tunnel links two rooms, so that an agent in one can find its way to the other."
    )
    report = _("The rooms are linked.")
    start = RoomChoice(label=_("From"))
    end = RoomChoice(label=_("To"))
    label = forms.CharField(label=_("Label"), required=False)

    def run(self) -> None:
        start, end = self.cleaned_data["start"], self.cleaned_data["end"]
        self.operate(
            self.name,
            from_wing=start.wing.name,
            from_room=start.name,
            to_wing=end.wing.name,
            to_room=end.name,
            label=self.cleaned_data["label"],
        )


class RemoveTunnel(ActionForm):
    name, title, is_final = "delete_tunnel", _("Remove"), True
    explanation = _("Only the link goes. Both rooms keep their memories.")
    report = _("The tunnel is removed.")

    def run(self) -> None:
        for tunnel in self.rows:
            self.operate(self.name, id=tunnel.uid)


@admin.register(Tunnel)
class TunnelAdmin(ActionFormAdmin, ReadOnlyAdmin):
    add_step, steps = AddTunnel, [RemoveTunnel]
    fields = ["from_room", "to_room", "label", "its_world", "persona", "created_at"]
    list_display = ["__str__", "label", "its_world", "created_at"]
    list_before_template = "admin/knowledge/map_link.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Tunnel]:
        return super().get_queryset(request).with_ends()

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.map_view)
        return [path("map/", view, name="knowledge_room_map"), *super().get_urls()]

    def map_view(self, request: HttpRequest) -> HttpResponse:
        """Show each wing's rooms, the tunnels between wings, and the rooms near a chosen room."""
        if not self.has_view_permission(request):
            raise PermissionDenied
        asked = {name: request.GET.get(name, "") for name in ("wing", "other_wing", "room", "hops")}
        graph = RoomGraph(scope_for(console_caller(request)))
        context = self.admin_site.each_context(request) | {
            "title": _("Map of rooms"),
            "opts": self.opts,
            "asked": asked,
            "wing_names": Wing.objects.values_list("name", flat=True),
            "statistics": graph.statistics(),
            "taxonomy": graph.taxonomy(),
            "tunnels": {"shared_rooms": graph.shared_rooms(), "explicit": graph.tunnels},
        }
        try:
            wing, other = asked["wing"], asked["other_wing"]
            if wing or other:
                context["tunnels"] = operate(request, "find_tunnels", wing=wing, other_wing=other)
            if room := asked["room"]:
                hops = asked["hops"] or None
                context["walk"] = operate(request, "traverse", room=room, wing=wing, hops=hops)
        except PalaceError as error:
            context["errors"] = [plain(str(error))]
        return TemplateResponse(request, "admin/knowledge/map.html", context)
