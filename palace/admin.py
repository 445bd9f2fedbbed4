"""The console's pages for tokens."""

from django import forms
from django.contrib import admin
from django.contrib.auth.models import Group, User
from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _
from django_q import models as queue

from memories.admin.actions import ActionForm, ActionFormAdmin
from memories.admin.base import ReadOnlyAdmin
from memories.admin.fields import place_field
from memories.callers import Role
from memories.models import Wing
from palace.console.pages import render_page
from palace.models import Token

# Hidden because a palace has a single user, and the jobs page shows what the queue's pages would.
admin.site.unregister([User, Group, queue.Success, queue.Failure, queue.Schedule, queue.OrmQ])


class AddToken(ActionForm):
    name, title = "create_token", _("Make a token")
    explanation = _("A token lets a program of yours use the API. It is shown only once.")
    report, folded = _("The token is made."), ["wings", "persona"]
    token_name = forms.CharField(label=_("Name"))
    role = forms.ChoiceField(label=_("Role"), choices=Role.choices)
    wings = forms.ModelMultipleChoiceField(
        Wing.objects.all(),
        label=_("Only these wings"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    persona = place_field("persona", label=_("Only this persona"))

    def run(self) -> HttpResponse:
        """Show the new token on its own page, since a flash message would put it in a cookie."""
        asked = self.answers | {"wings": [wing.name for wing in self.cleaned_data["wings"]]}
        made = self.operate(self.name, name=asked.pop("token_name"), **asked)
        return render_page(self.request, "token", self.title, made=made)


class Revoke(ActionForm):
    name, title = "revoke", _("Revoke")
    explanation = _("Programs that use it can no longer reach Palace.")
    report, is_dangerous = _("The token no longer works."), True

    @staticmethod
    def suits(token: Token) -> bool:
        return not token.revoked_at

    def run(self) -> None:
        for token in self.rows:
            self.operate("revoke_token", name=token.name)


@admin.register(Token)
class TokenAdmin(ActionFormAdmin, ReadOnlyAdmin):
    add_step, steps = AddToken, [Revoke]
    fields = [
        "name",
        "role",
        "all_wings",
        "wings",
        "persona",
        "created_at",
        "last_used_at",
        "revoked_at",
    ]
    list_display = ["name", "role", "all_wings", "persona", "last_used_at", "revoked_at"]
