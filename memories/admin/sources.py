"""The admin's pages for sources and watched folders."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import OuterRef, Prefetch, QuerySet, Subquery
from django.db.models.functions import Left
from django.http import Http404, HttpRequest, HttpResponseBase
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from memories.admin.actions import BEING_WRITTEN, ActionForm, ActionFormAdmin, operate
from memories.admin.base import HistoryAdmin, ReadOnlyAdmin, drawers_link, original_links
from memories.admin.corrections import EraseWhole
from memories.admin.fields import place_field
from memories.admin.wording import name_in_words, plain
from memories.documents import download
from memories.errors import Erased, InvalidInput, NotFound, PalaceError
from memories.models import Drawer, Job, Origin, Purpose, Source, Status, Watch


def with_opening(sources: QuerySet[Source]) -> QuerySet[Source]:
    """Add the user's first words as `opening`, by which a session with no title is known."""
    asked = Drawer.objects.filter(source=OuterRef("pk"), origin=Origin.USER, status=Status.ACTIVE)
    first = asked.order_by("position").values(words=Left("text", 200))[:1]
    return sources.annotate(opening=Subquery(first))


class ManyFilesInput(forms.FileInput):
    allow_multiple_selected = True


class ManyFilesField(forms.FileField):
    widget = ManyFilesInput

    def clean(self, files: Any, initial: Any = None) -> list[Any]:
        return [super(ManyFilesField, self).clean(each, initial) for each in files or [None]]


class Upload(ActionForm):
    name, title = "upload_document", _("Upload")
    explanation = _("Palace keeps a copy of each file, and stores its text for agents to recall.")
    report = _("The files are stored. Pictures and sound are read in the background.")
    folded = ["room", "me", "even_erased"]
    calls_out = True  # each file gets its own transaction, so that it fails alone
    chosen = ManyFilesField(
        label=_("Files"),
        allow_empty_file=True,
        help_text=_("Documents, spreadsheets, slides, pictures, recordings or chat exports."),
    )
    wing = place_field("wing")
    room = place_field("room")
    me = forms.CharField(
        label=_("Your name in the chat"),
        required=False,
        help_text=_("For a chat between people. These messages are stored as your own words."),
    )
    replace = forms.BooleanField(
        label=_("Replace the file of the same name"),
        required=False,
        help_text=_("Its original is deleted. Without this, both files are kept."),
    )
    even_erased = forms.BooleanField(label=_("Store it even if I erased it before"), required=False)

    def run(self) -> None:
        place = self.answers
        for file in place.pop("chosen"):
            try:
                stored = self.operate(self.name, file=file, **place)
            except Erased:
                erased = _("You erased %s before. To store it again, choose it and tick this.")
                self.add_error("even_erased", erased % file.name)
            except PalaceError as error:
                cause = plain(str(error).removeprefix(f"{file.name}: "))
                self.add_error("chosen", f"{file.name}: {cause}")
            else:
                counts = _("%(title)s: memories added: %(added)d, replaced: %(superseded)d.")
                summary = counts % (stored | {"title": stored["source"]["title"]})
                messages.info(self.request, " ".join([summary, *map(plain, stored["notes"])]))


class ReadAgain(ActionForm):
    name, title = "retry", _("Read again")
    explanation = _("Palace tries again to read the parts that it could not. The rest is kept.")
    report = _("It is being read again, in the background.")

    @staticmethod
    def suits(source: Any) -> bool:
        return source.jobs.exclude(state=Job.State.DONE).exclude(message="").exists()

    def run(self) -> None:
        for job in Job.objects.filter(source__in=self.rows).exclude(message=""):
            self.operate("retry_job", id=job.uid)


class Summarise(ActionForm):
    name, title = "summarise", _("Have it summarised")
    explanation = _("Your summary model reads all of it in the background, and writes a summary.")
    needs_role, report = Purpose.SUMMARY, BEING_WRITTEN

    @staticmethod
    def suits(row: Any) -> bool:
        return not isinstance(row, Source) or row.kind == Source.Kind.CONVERSATION

    def run(self) -> None:
        for row in self.rows:
            form = row.kind if isinstance(row, Source) else row._meta.model_name
            self.operate("write_narrative", form=form, subject=row.uid)


@admin.register(Source)
class SourceAdmin(HistoryAdmin, ActionFormAdmin, ReadOnlyAdmin):
    add_step, steps = Upload, [ReadAgain, Summarise, EraseWhole]
    fields = ["title", "wing", "kind", "drawers", "its_original", "progress", "created_at"]
    technical = [
        "format",
        "path",
        "key",
        "mode",
        "extract",
        "me",
        "persona",
        "its_world",
        "archived_at",
        "uid",
    ]
    list_display = ["name", "wing", "kind", "format", "progress", "created_at"]
    list_filter = ["kind", "wing", "missing", ("archived_at", admin.EmptyFieldListFilter)]
    list_select_related = ["wing"]
    search_fields = ["title", "key", "path", "=uid"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Source]:
        unfinished = Prefetch("jobs", Job.objects.exclude(state=Job.State.DONE), "unfinished")
        return with_opening(super().get_queryset(request)).prefetch_related(unfinished)

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        usual = [*self.fields, *["file_state"] * obj.missing]
        more = {"fields": self.technical, "classes": ["collapse"]}
        return [(None, {"fields": usual}), (_("Technical details"), more)]

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.original_view)
        return [
            path("<str:uid>/original/", view, name="memories_source_original"),
            *super().get_urls(),
        ]

    def original_view(self, request: HttpRequest, uid: str) -> HttpResponseBase:
        if not self.has_view_permission(request):
            raise PermissionDenied
        try:
            found = operate(request, "get_original", id=uid, preview="preview" in request.GET)
            return download.original_response(request, **found)
        except (NotFound, InvalidInput) as error:
            raise Http404(str(error)) from None

    @admin.display(description=_("source"))
    def name(self, source: Any) -> str:
        return source.title or Truncator(source.opening or source.key).chars(90)

    @admin.display(description=_("memories"))
    def drawers(self, source: Source) -> str:
        return format_html(
            '{} · <a class="text-link" href="{}">{}</a>',
            drawers_link(source.drawers.count(), source=source.pk),
            reverse("console:session", args=[source.uid]),
            _("Read all of it"),
        )

    @admin.display(description=_("its file"))
    def file_state(self, source: Source) -> Any:
        return _("Its file was not there when it was imported.")

    @admin.display(description=_("original"))
    def its_original(self, source: Source) -> str:
        return original_links(source, {})

    @admin.display(description=_("progress"))
    def progress(self, source: Any) -> str:
        states = (
            f"{job.get_state_display()}, {job.done:,} / {job.total:,}. {plain(job.message)}"
            for job in source.unfinished
        )
        return " ".join(states) or "-"


class AddWatch(ActionForm):
    name, title = "watch_folder", _("Watch a folder")
    explanation = _("Palace reads the folder's files now, and again whenever they change.")
    report = _("The folder is watched. Its files are read in the background.")
    path = forms.CharField(label=_("Folder"), help_text=_("Its whole path on this machine."))
    wing = place_field("wing", required=False)

    def run(self) -> None:
        self.operate(self.name, **self.answers)


class Unwatch(ActionForm):
    name, title, is_final = "unwatch_folder", _("Stop watching"), True
    explanation = _("Palace stops reading the folder. What it has read stays.")
    report = _("The folder is no longer watched.")

    def run(self) -> None:
        for watch in self.rows:
            self.operate(self.name, id=watch.uid, **self.answers)


class Sync(Unwatch):
    name, title, is_final = "request_sync", _("Sync now"), False
    explanation = _("Palace reads the files that have changed.")
    report = _("The folder is being read, in the background.")
    force = forms.BooleanField(label=_("Also read files that seem unchanged"), required=False)


@admin.register(Watch)
class WatchAdmin(ActionFormAdmin, ReadOnlyAdmin):
    add_step, steps = AddWatch, [Sync, Unwatch]
    list_display = ["path", "wing", "mode", "synced_at", "last_sync", "problems"]
    fields = [*list_display, "due_at", "extract", "extra_paths", "me", "persona", "its_world"]
    list_select_related = ["wing"]

    @admin.display(description=_("last sync"))
    def last_sync(self, watch: Watch) -> str:
        return (
            ", ".join(f"{name_in_words(name)}: {count:,}" for name, count in watch.counts.items())
            or "-"
        )
