"""The settings page: the identity, the time zone, and links to the other settings."""

import os
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from contacts.models import Policy
from memories.admin.actions import ActionForm, operate, page_to_return_to, run_step
from memories.admin.fields import MultilineField, ZoneField
from memories.admin.wording import plain
from memories.errors import PalaceError
from memories.models import ModelRole, Watch
from palace import time_zone
from palace.console.pages import render_page
from palace.models import Token


class ChangeIdentity(ActionForm):
    name, title, button = "set_identity", _("Identity"), _("Save")
    explanation = _("Who the agent is, and who it works for. Every session opens with these words.")
    report = _("The identity is saved.")
    text = MultilineField(label=_("Identity"), required=False)

    def suggestions(self) -> dict[str, Any]:
        try:
            return operate(self.request, "get_identity")
        except PalaceError as error:
            messages.error(self.request, plain(str(error)))
            return {}

    def run(self) -> None:
        self.operate(self.name, **self.cleaned_data)


class ChangeZone(ActionForm):
    name, title, button = "change_zone", _("Change the time zone"), _("Save")
    explanation = _("Palace shows times in this zone, and reads a time that names no zone in it.")
    report = _("Times are now in %s.")
    zone = ZoneField()
    reminders = forms.BooleanField(
        label=_("Move my quiet hours and repeating reminders to this zone too"),
        required=False,
        initial=True,
    )

    def suggestions(self) -> dict[str, Any]:
        return {"zone": timezone.get_default_timezone_name()}

    def clean_zone(self) -> str:
        if os.environ.get(time_zone.SETTING):
            raise forms.ValidationError(
                _("The server was started with PALACE_TIME_ZONE set. Change or unset it there.")
            )
        return self.cleaned_data["zone"]

    def run(self) -> None:
        zone = self.cleaned_data["zone"]
        now = timezone.localtime()
        for policy in Policy.objects.all() if self.cleaned_data["reminders"] else ():
            if now.astimezone(policy.zone).utcoffset() == now.utcoffset():  # a zone has many names
                self.operate("update_contact_policy", id=policy.uid, timezone=zone)
        time_zone.change(zone)
        self.report = self.report % zone


def change_identity(request: HttpRequest) -> HttpResponse:
    back = page_to_return_to(request) or reverse("console:settings")
    return run_step(ChangeIdentity(request, []), back)


def change_zone(request: HttpRequest) -> HttpResponse:
    back = page_to_return_to(request) or reverse("console:settings")
    return run_step(ChangeZone(request, []), back)


def settings(request: HttpRequest) -> HttpResponse:
    return render_page(
        request,
        "settings",
        _("Settings"),
        policies=Policy.objects.all()[:10],
        roles=ModelRole.objects.all(),
        tokens=Token.objects.filter(revoked_at=None)[:10],
        watches=Watch.objects.all()[:10],
    )
