"""Admin actions that show a form first, and then run an operation."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar
from uuid import uuid4

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _

from memories import limits
from memories.admin.base import NoDeleteAdmin, admin_url_of, steps_for
from memories.admin.fields import MemoriesField, Picked, place_field
from memories.admin.wording import changed_meanwhile, faults_in
from memories.callers import console_caller
from memories.errors import PalaceError
from memories.models import Drawer, ModelRole
from memories.text.storable import digest

ROWS_SHOWN = 20
PLACE = ("wing", "world", "persona")
# Where a row's page shows an action: plainly, under "Is something the matter?", or folded away.
USUAL, MATTER, RARE = "usual", "matter", "rare"

INTO_ITSELF = _("Nothing can be merged into itself. Choose another.")
BEING_WRITTEN = _("It is being written. Background work shows how far it is.")


def operate(request: HttpRequest, operation: str, /, **data: Any) -> dict[str, Any]:
    """Run an operation as the console's user."""
    return import_string(settings.PALACE_INVOKE)(operation, console_caller(request), data)


def page_to_return_to(request: HttpRequest) -> str:
    """Return the page that a form asks to go back to, or "" if it is not one of the console's."""
    named = request.POST.get("return_to") or request.GET.get("return_to", "")
    return named if named.startswith(reverse("admin:index")) else ""


class FoldingForm(forms.Form):
    """A form that keeps the fields that most people never need under "More options"."""

    folded: ClassVar[Sequence[str]] = ("world", "persona")

    @property
    def usual_fields(self) -> list[forms.BoundField]:
        return [field for field in self.visible_fields() if field.name not in self.folded]

    @property
    def folded_fields(self) -> list[forms.BoundField]:
        return [field for field in self.visible_fields() if field.name in self.folded]

    @property
    def is_unfolded(self) -> bool:
        return any(field.errors for field in self.folded_fields)


class ActionForm(FoldingForm):
    """An action, with the form that it shows and the operation that it then runs."""

    name: ClassVar[str]
    title: ClassVar[Any]
    explanation: ClassVar[Any]  # says beforehand what it will change
    report: Any  # says afterwards what it did; `run` may set a more exact one
    button: ClassVar[Any] = ""  # on the form, if the title does not say what happens
    group: ClassVar[str] = USUAL
    template: ClassVar[str] = ""  # a template that shows what `details` returns
    most_rows: ClassVar[int] = limits.DRAWERS_PER_REQUEST
    is_final: ClassVar[bool] = False  # the row is gone afterwards
    is_dangerous: ClassVar[bool] = False  # it cannot be undone
    calls_out: ClassVar[bool] = False  # if set, `run` is not wrapped in a transaction
    needs_role: ClassVar[str] = ""  # the model role that does the work
    do_not_call_in_templates = True

    def __init__(self, request: HttpRequest, rows: Sequence[Any]) -> None:
        super().__init__(*(request.POST, request.FILES) if "apply" in request.POST else ())
        self.request, self.rows = request, rows
        self.initial = self.suggestions()
        self.key = self.data.get("form_key") or uuid4().hex  # the same if it is sent twice
        self.previewed = ""
        for field in self.fields.values():
            if isinstance(field, MemoriesField) and rows:
                field.widget.place = scope_arguments(rows[0])

    @staticmethod
    def suits(row: Any) -> bool:
        """Tell whether the action applies to the row. It is not offered or run for any other."""
        return True

    def suggestions(self) -> dict[str, Any]:
        """Return the form's initial values."""
        return {} if self.rows else {name: self.request.GET.get(name) for name in PLACE}

    @property
    def listed(self) -> Sequence[Any]:
        """What the page lists as the things that will change."""
        return self.rows[:ROWS_SHOWN]

    @property
    def fingerprints(self) -> dict[str, str]:
        """A hash of each stored value that the form edits. The page sends these back."""
        edited = (field.name for field in self.visible_fields() if field.name in self.initial)
        return {name: digest(str(self.initial[name])) for name in edited}

    @property
    def revisions(self) -> dict[int, int]:
        """The revision of each memory that the action is about."""
        drawers = (each for each in map(drawer_of, self.rows) if isinstance(each, Drawer))
        return {drawer.pk: drawer.revision for drawer in drawers}

    @property
    def revisions_shown(self) -> str:
        return _fingerprint_of(self.revisions)

    def clean(self) -> None:
        """Refuse work that no model could do, and an edit that would undo a newer change."""
        if self.needs_role and not ModelRole.objects.filter(role=self.needs_role).exists():
            self.add_error(None, _("No model is set for this. Add one under Settings first."))
        for name, now in self.fingerprints.items():
            if self.data.get(f"opened-{name}", now) != now:
                self.add_error(name, changed_meanwhile(self.fields[name], self.initial[name]))

    def details(self) -> Any:
        """Return what `template` shows above the form."""
        return None

    def preview(self) -> str:
        """Say what these answers will change, if the page could not. It is then sent again."""
        return ""

    @transaction.atomic
    def is_ready(self) -> bool:
        """Tell whether the answers are valid, and the owner has seen what they will change."""
        if not self.is_valid():
            return False
        drawers = Drawer.objects.filter(pk__in=self.revisions).select_for_update(no_key=True)
        now = _fingerprint_of(dict(drawers.order_by("pk").values_list("pk", "revision")))
        if self.data.get("opened-revisions", now) != now:
            self.add_error(None, _("It has changed since you opened it. Check it, and try again."))
            return False
        self.previewed = self.preview()
        return self.previewed in ("", self.data.get("previewed"))

    def run(self) -> HttpResponse | None:
        """Run the operation. Return a response to show instead of going back, or None."""
        raise NotImplementedError

    def failed(self, error: PalaceError) -> None:
        """Show each of the operation's complaints beside the field that it is about."""
        shown = [field.name for field in self.visible_fields()]
        for about, complaint in faults_in(str(error)):
            # A field such as `token_name` stands for the operation's `name`.
            named = (name for name in shown if about and name.endswith(f"_{about}"))
            self.add_error(about if about in shown else next(named, None), complaint)

    def store_notes(self) -> None:
        """Store the notes that were written in place of a search, and leave only ids."""
        for name, value in self.cleaned_data.items():
            if isinstance(value, Picked):
                asked = {key: self.answers[key] for key in PLACE if key in self.answers}
                place = scope_arguments(self.rows[0]) if self.rows else asked
                notes = [self.operate("add_drawer", text=value.note, **place)] if value.note else []
                self.cleaned_data[name] = [*value.ids, *(note["id"] for note in notes)]

    def operate(self, operation: str, /, **data: Any) -> dict[str, Any]:
        return operate(self.request, operation, **data)

    @property
    def answers(self) -> dict[str, Any]:
        """The form's cleaned values, without the empty ones."""
        return {name: value for name, value in self.cleaned_data.items() if value not in ("", None)}


class _NotDone(Exception):
    """The form must be shown again. Raising this undoes whatever the action had begun."""


def _carry_out(step: ActionForm) -> HttpResponse | None:
    """Run an action, unless the same page was sent with the same answers before."""
    following: list[HttpResponse | None] = []

    def run() -> dict[str, Any]:
        if not step.is_ready():
            raise _NotDone
        step.store_notes()
        following.append(step.run())
        if step.errors:
            raise _NotDone
        return {}

    request = step.request
    if step.calls_out:
        run()
    else:
        files = [(file.name, file.size) for file in request.FILES.values()]  # type: ignore[union-attr]
        key = digest(step.key, request.POST.urlencode(), str(files))
        import_string(settings.PALACE_RUN_ONCE)(console_caller(request), step.name, key, {}, run)
    if not following:
        step.report = _("That is done. The form was sent twice, and counted once.")
    return following[0] if following else None


def run_step(step: ActionForm, back: str, afterwards: str = "") -> HttpResponse:
    """Show an action's form until it is valid and its operation succeeds, and then report."""
    request = step.request
    if step.is_bound:
        try:
            following = _carry_out(step)
        except _NotDone:
            pass
        except PalaceError as error:
            step.failed(error)
        else:
            if len(step.rows) > 1 and step.report is type(step).report:
                several = _("For each of the %(count)d that you chose: %(report)s")
                step.report = several % {"count": len(step.rows), "report": step.report}
            messages.success(request, step.report)
            return following or redirect(afterwards or back)
    context = admin.site.each_context(request) | {
        "title": step.title,
        "step": step,
        "more_rows": max(len(step.rows) - ROWS_SHOWN, 0),
        "back": back,
    }
    return TemplateResponse(request, "admin/step.html", context)


class ActionFormAdmin(NoDeleteAdmin):
    """An admin whose actions are the forms in `steps`, and whose add page is `add_step`."""

    steps: Sequence[type[ActionForm]] = ()
    add_step: type[ActionForm] | None = None
    change_form_outer_after_template = "admin/step_buttons.html"

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        steps = self.steps if self.may_operate(request) else ()
        own = {step.name: (_as_admin_action(step), step.name, step.title) for step in steps}
        return own | super().get_actions(request)

    def may_operate(self, request: HttpRequest) -> bool:
        return request.user.has_perm(f"{self.opts.app_label}.change_{self.opts.model_name}")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.may_operate(request) if self.add_step else super().has_add_permission(request)

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.add_step:
            return super().add_view(request, *args, **kwargs)
        if not self.has_add_permission(request):
            raise PermissionDenied
        return self.run_step(self.add_step(request, []))

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        context |= steps_for(context["original"]) if context["original"] else {}
        return super().render_change_form(request, context, *args, **kwargs)

    def run_step(self, step: ActionForm) -> HttpResponse:
        is_gone = step.is_final and "from_page" in step.request.POST
        return run_step(step, self.return_url(step.request, step.rows), self.list_url * is_gone)

    @property
    def list_url(self) -> str:
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_changelist")

    def return_url(self, request: HttpRequest, rows: Sequence[Any]) -> str:
        """Return the admin page to go back to after an action."""
        if named := page_to_return_to(request):
            return named
        if not rows:
            return self.list_url
        if "from_page" in request.POST or request.path != self.list_url:
            return admin_url_of(rows[0])
        return request.get_full_path()


class CreateInWingForm(ActionForm):
    """An action that creates something in a wing, and optionally in a world or a persona."""

    wing = place_field("wing")
    world = place_field("world")
    persona = place_field("persona")

    def run(self) -> None:
        self.operate(self.name, **self.answers)


def drawer_of(row: Any) -> Any:
    """Return the drawer that a row such as a fact belongs to, or else the row itself."""
    return getattr(row, "drawer", row)


def scope_arguments(row: Any) -> dict[str, str]:
    """Return a row's wing, world and persona as the arguments of an operation."""
    row = drawer_of(row)
    return {"wing": row.wing.name, "world": row.world, "persona": row.persona}


def _fingerprint_of(revisions: dict[int, int]) -> str:
    return digest(str(sorted(revisions.items())))


def _as_admin_action(step: type[ActionForm]) -> Callable[..., HttpResponse | None]:
    def act(
        page: ActionFormAdmin, request: HttpRequest, chosen: QuerySet[Any]
    ) -> HttpResponse | None:
        rows = list(chosen[: step.most_rows + 1])
        if not rows:
            refusal = str(_("That was settled or erased already."))
        elif len(rows) > step.most_rows:
            refusal = _("Choose at most %d for this.") % step.most_rows
        elif suited := list(filter(step.suits, rows)):
            if len(suited) < len(rows):
                left_out = _("Left out, because this does not apply to them: %d.")
                page.message_user(request, left_out % (len(rows) - len(suited)), messages.WARNING)
            return page.run_step(step(request, suited))
        else:
            refusal = _("Nothing was changed, because “%s” does not apply to that.") % step.title
        page.message_user(request, refusal, messages.ERROR)
        return redirect(page.return_url(request, rows))

    return act
