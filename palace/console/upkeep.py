"""Settings and maintenance."""

import json

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from contacts.models import Policy
from memories.admin.forms import Words
from memories.admin.steps import operate
from memories.errors import PalaceError
from memories.indexing.rebuilding import REINDEX_JOB
from memories.models import Job, ModelRole, Watch, Wing
from palace.console.pages import Filters, page
from palace.export import records
from palace.models import Token


class Identity(forms.Form):
    text = Words(label=_("Identity"), required=False)


def settings(request: HttpRequest) -> HttpResponse:
    form = Identity(request.POST or None, label_suffix="")
    try:
        if form.is_valid():
            operate(request, "set_identity", **form.cleaned_data)
            messages.success(request, _("The identity is saved."))
            return redirect("console:settings")
        form.initial = operate(request, "get_identity")
    except PalaceError as error:
        messages.error(request, str(error))
    return page(
        request,
        "settings",
        _("Settings"),
        form=form,
        policies=Policy.objects.all()[:10],
        roles=ModelRole.objects.all(),
        tokens=Token.objects.filter(revoked_at=None)[:10],
        watches=Watch.objects.all()[:10],
        zone=timezone.get_current_timezone_name(),
    )


def maintenance(request: HttpRequest) -> HttpResponse:
    job = Job.objects.filter(kind=REINDEX_JOB).last()
    return page(
        request,
        "maintenance",
        _("Maintenance"),
        form=Filters(request),
        job=job,
        wings=Wing.objects.all(),
    )


@require_POST
def reindex(request: HttpRequest) -> HttpResponse:
    operate(request, "reindex")
    messages.success(request, _("The indexes are being rebuilt. Search goes on working."))
    return redirect("console:maintenance")


def export(request: HttpRequest) -> HttpResponseBase:
    form = Filters(request)
    if form.errors:  # or all would be exported in place of one wing
        return maintenance(request)
    lines = (json.dumps(record) + "\n" for record in records(**form.as_arguments))
    name = content_disposition_header(True, f"palace-{timezone.localdate()}.jsonl") or ""
    return StreamingHttpResponse(
        lines, "application/x-ndjson", headers={"Content-Disposition": name}
    )
