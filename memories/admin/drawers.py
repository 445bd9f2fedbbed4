"""The admin's list of drawers, a drawer's page, and the comparison of its revisions."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Prefetch, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import yesno
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _
from unfold.paginator import InfinitePaginator

from memories.admin import corrections
from memories.admin.actions import ActionFormAdmin
from memories.admin.base import HistoryAdmin, ReadOnlyAdmin, render_links, steps_for, url_in_context
from memories.admin.notes import AddNote, Move
from memories.admin.wording import actor_in_words, translated
from memories.callers import COMMAND_LINE
from memories.corrections.review import with_review_details
from memories.db.ids import whole_id
from memories.models import Drawer, Evidence
from memories.models.drawers import FOR_REVIEW, Review
from memories.recall.lookup import provenance
from memories.recall.surroundings import anchor_of, surroundings
from memories.text.diffs import differences
from memories.text.storable import storable

NEIGHBOURS_EACH_SIDE = 4
LINKS_SHOWN = 20
COMPARED_FIELDS = "status wing room world persona valid_from valid_to confirmed pinned".split()


@admin.register(Drawer)
class DrawerAdmin(HistoryAdmin, ActionFormAdmin, ReadOnlyAdmin):
    add_step = AddNote
    steps = [
        corrections.Correct,
        corrections.Supersede,
        corrections.Archive,
        corrections.Erase,
        Move,
        corrections.Reword,
        corrections.Restore,
        corrections.Confirm,
        *corrections.REVIEW_STEPS,
    ]
    list_display = ["opening", "wing", "room", "origin", "occurred_at", "status"]
    list_filter = ["status", "origin", "kind", "wing"]
    paginator = InfinitePaginator  # counting a million drawers would take longer than the page
    show_full_result_count, list_disable_select_all = False, True
    list_select_related = ["wing", "room"]
    search_fields = ["text", "=uid"]

    def get_ordering(self, request: HttpRequest) -> list[str]:
        return ["position"] if "source__id__exact" in request.GET else ["-pk"]

    def history_form_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Offer a rollback in place of simple-history's form, which would save the old row."""
        drawer = self.get_object(request, args[0])
        revisions = drawer.history.all() if drawer and args[1].isdecimal() else None
        if revisions is None or not (earlier := revisions.filter(pk=args[1]).first()):
            raise Http404
        if not self.may_operate(request):
            raise PermissionDenied
        return self.run_step(corrections.RollBack(request, [drawer], earlier=earlier))

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.compare_view)
        return [
            path("<int:pk>/compare/", view, name="memories_drawer_compare"),
            *super().get_urls(),
        ]

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        drawer = self._get_drawer(request, object_id)
        # Correcting a fact's text would turn it into a note, so a fact has its own actions.
        context = _drawer_page_context(drawer) | steps_for(getattr(drawer, "fact", drawer))
        return self._render_page(request, "drawer", drawer.get_kind_display(), context)

    def compare_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        drawer = self._get_drawer(request, str(pk))
        context = _comparison_context(
            drawer, request.GET.get("old", ""), request.GET.get("new", "")
        )
        return self._render_page(request, "compare", _("Compare revisions"), context)

    def _get_drawer(self, request: HttpRequest, object_id: str) -> Drawer:
        if not self.has_view_permission(request):
            raise PermissionDenied
        named = Drawer.objects.filter(uid=whole_id(storable(object_id)))
        if not (drawer := self.get_object(request, object_id) or named.first()):
            raise Http404
        return drawer

    def _render_page(
        self, request: HttpRequest, template: str, title: Any, context: dict[str, Any]
    ) -> HttpResponse:
        context |= self.admin_site.each_context(request) | {"title": title}
        return TemplateResponse(request, f"console/{template}.html", context)

    @admin.display(description=_("text"))
    def opening(self, drawer: Drawer) -> str:
        return str(drawer)


@admin.register(Review)
class ReviewAdmin(ActionFormAdmin, ReadOnlyAdmin):
    steps = [*corrections.REVIEW_STEPS, corrections.Reword]
    list_display = ["__str__", "why", "related", "wing", "origin"]
    list_filter = ["doubt", "unreviewed", "wing"]
    ordering = ["-pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Review]:
        links = Prefetch("evidence", Evidence.objects.in_force().select_related("cited"))
        waiting = super().get_queryset(request).filter(FOR_REVIEW)
        return with_review_details(waiting, COMMAND_LINE).prefetch_related(links)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        return redirect("admin:memories_drawer_change", object_id)

    @admin.display(description=_("why"))
    def why(self, drawer: Any) -> str:
        if not drawer.unreviewed:
            return drawer.get_doubt_display()
        what = _("A correction") if drawer.replaces else drawer.get_status_display()
        return f"{what} · {actor_in_words(drawer.actor)}: {translated(drawer.reason)}"

    @admin.display(description=_("beside it"))
    def related(self, drawer: Any) -> str:
        rows = [(each, _("(replaced)")) for each in drawer.replaces]
        rows += [(drawer.replaced_by, _("(took its place)"))] if drawer.replaced_by else []
        return render_links(
            [*rows, *((link.cited, _("(evidence)")) for link in drawer.evidence.all())]
        )


def _drawer_page_context(drawer: Drawer) -> dict[str, Any]:
    """Gather a drawer's neighbours, its evidence, and the drawers that depend on it."""
    lineage = provenance(caller=COMMAND_LINE, id=drawer.uid)
    anchor = anchor_of(COMMAND_LINE, drawer)
    others = surroundings(anchor, whole_source=True).exclude(pk=anchor.pk).with_places()
    positions = (anchor.position - NEIGHBOURS_EACH_SIDE, anchor.position + NEIGHBOURS_EACH_SIDE)
    near = list(others.filter(position__range=positions))
    return lineage | {
        "anchor": anchor,
        "whole": url_in_context(anchor),
        "before": [each for each in near if each.position < anchor.position],
        "after": [each for each in near if each.position >= anchor.position],
        "evidence": lineage["evidence"][:LINKS_SHOWN],
        "more_evidence": max(len(lineage["evidence"]) - LINKS_SHOWN, 0),
        "dependants": lineage["dependants"][:LINKS_SHOWN],
        "earlier": others.filter(position__lt=positions[0]).count(),
        "later": others.filter(position__gt=positions[1]).count(),
    }


def _comparison_context(drawer: Drawer, old: str, new: str) -> dict[str, Any]:
    """Compare two revisions: by default, the latest and the last one with different text."""
    revisions = list(drawer.history.select_related("wing", "room").order_by("-revision"))
    numbered = {str(each.revision): each for each in revisions}
    later = numbered.get(new, revisions[0])
    reworded = (
        each for each in revisions if each.revision < later.revision and each.text != later.text
    )
    earlier = numbered.get(old) or next(reworded, revisions[-1])
    labels = {field.name: field.verbose_name for field in Drawer._meta.concrete_fields}
    return {
        "drawer": drawer,
        "revisions": revisions,
        "old": earlier,
        "new": later,
        "runs": differences(earlier.text, later.text),
        "changes": [
            (labels[name], _display_value(earlier, name), _display_value(later, name))
            for name in COMPARED_FIELDS
            if getattr(earlier, name) != getattr(later, name)
        ],
    }


def _display_value(revision: Any, name: str) -> Any:
    value = revision.get_status_display() if name == "status" else getattr(revision, name)
    return yesno(value) if isinstance(value, bool) else value
