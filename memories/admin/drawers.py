from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Prefetch, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from memories.admin import correcting
from memories.admin.base import ReadOnly, WithHistory, linked, original_links
from memories.admin.erasing import Erase
from memories.admin.steps import WithSteps
from memories.callers import COMMAND_LINE
from memories.corrections.review import with_their_story
from memories.locators import describe
from memories.models import Drawer, Evidence
from memories.models.drawers import FOR_REVIEW, Review
from memories.provenance.lineage import provenance


@admin.register(Drawer)
class DrawerAdmin(WithHistory, WithSteps, ReadOnly):
    steps = [
        correcting.Accept,
        correcting.Reject,
        correcting.Correct,
        correcting.Confirm,
        correcting.Supersede,
        correcting.Refute,
        correcting.Retract,
        correcting.Archive,
        correcting.Restore,
        correcting.Refile,
        Erase,
    ]
    fieldsets = [
        (
            None,
            {
                "fields": [
                    "verbatim",
                    ("origin", "speaker", "generated_by"),
                    ("occurred_at", "kind", "tags"),
                ]
            },
        ),
        (_("Provenance"), {"fields": ["lineage"]}),
        (_("Place"), {"fields": [("wing", "room"), "also_in", ("source", "place", "original")]}),
        (_("Scope"), {"fields": [("persona", "world"), ("valid_from", "valid_to")]}),
        (
            _("Standing"),
            {
                "fields": [
                    ("status", "superseded_by"),
                    ("doubt", "held_until"),
                    ("corrected", "confirmed", "unreviewed"),
                    ("importance", "pinned"),
                    ("uid", "revision"),
                ]
            },
        ),
    ]
    list_display = ["opening", "wing", "room", "origin", "occurred_at", "status"]
    list_filter = ["status", "origin", "kind", "wing", "world", "persona"]
    list_select_related = ["wing", "room"]
    search_fields = ["text", "=uid"]
    show_full_result_count = False

    def get_ordering(self, request: HttpRequest) -> list[str]:
        return ["position"] if "source__id__exact" in request.GET else ["-pk"]

    def history_form_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """In place of simple-history's form, which would save the old row as it is."""
        drawer = self.get_object(request, args[0])
        revisions = drawer.history.all() if drawer and args[1].isdecimal() else None
        if revisions is None or not (earlier := revisions.filter(pk=args[1]).first()):
            raise Http404
        if not self.may_operate(request):
            raise PermissionDenied
        return self.take(correcting.RollBack(request, [drawer], earlier=earlier))

    @admin.display(description=_("evidence and dependants"))
    def lineage(self, drawer: Drawer) -> str:
        found = provenance(caller=COMMAND_LINE, id=drawer.uid)
        rows: list[Any] = (
            [(found["corrects"], _("(corrected by this)"))] if found["corrects"] else []
        )
        for link in found["evidence"]:
            remark = _("(evidence)") if link["holds"] else _("(evidence that has changed)")
            rows.append((link["drawer"], f"{remark} {link['quote']}"))
        return linked([*rows, *((each, _("(rests on this)")) for each in found["dependants"])])

    @admin.display(description=_("text"))
    def opening(self, drawer: Drawer) -> str:
        return str(drawer)

    @admin.display(description=_("text"))
    def verbatim(self, drawer: Drawer) -> str:
        return format_html('<div class="verbatim">{}</div>', drawer.text)

    @admin.display(description=_("place"))
    def place(self, drawer: Drawer) -> str:
        return describe(drawer.locator) or "-"

    @admin.display(description=_("original"))
    def original(self, drawer: Drawer) -> str:
        return original_links(drawer.source, drawer.locator)


@admin.register(Review)
class ReviewAdmin(WithSteps, ReadOnly):
    steps = [correcting.Accept, correcting.Reject, correcting.Correct]
    list_display = ["__str__", "why", "related", "wing", "origin"]
    list_filter = ["doubt", "unreviewed", "wing"]
    ordering = ["-pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Review]:
        links = Prefetch("evidence", Evidence.objects.in_force().select_related("cited"))
        waiting = super().get_queryset(request).filter(FOR_REVIEW)
        return with_their_story(waiting, COMMAND_LINE).prefetch_related(links)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        return redirect("admin:memories_drawer_change", object_id)

    @admin.display(description=_("why"))
    def why(self, drawer: Any) -> str:
        if not drawer.unreviewed:
            return drawer.get_doubt_display()
        what = _("A correction") if drawer.replaces else drawer.get_status_display()
        return f"{what} · {drawer.actor}: {drawer.reason}"

    @admin.display(description=_("beside it"))
    def related(self, drawer: Any) -> str:
        rows = [(each, _("(replaced)")) for each in drawer.replaces]
        rows += [(drawer.replaced_by, _("(took its place)"))] if drawer.replaced_by else []
        return linked([*rows, *((link.cited, _("(evidence)")) for link in drawer.evidence.all())])
