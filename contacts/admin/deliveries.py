"""The admin's pages for messages that were sent, or may have been."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _

from contacts.models import Delivery, Uncertain
from memories.admin.actions import ActionForm, ActionFormAdmin
from memories.admin.base import ReadOnlyAdmin
from memories.admin.fields import OneOfField
from memories.admin.wording import plain


class Settle(ActionForm):
    name, title, is_final = "settle", _("Say whether it arrived"), True
    button = _("Save my answer")
    explanation = _(
        "Palace cannot tell whether this message reached you. It sends it again only if you ask."
    )
    report = _("Your answer is saved.")
    outcome = OneOfField(
        label=_("Did it arrive?"),
        choices=[
            ("sent", _("Yes")),
            ("not_sent", _("No. Send it again")),
            ("dropped", _("No. Leave it")),
        ],
    )

    @staticmethod
    def suits(delivery: Delivery) -> bool:
        return delivery.state == Delivery.State.UNCERTAIN

    def run(self) -> None:
        for delivery in self.rows:
            self.operate("acknowledge_delivery", id=delivery.uid, **self.answers)


@admin.register(Delivery)
class DeliveryAdmin(ActionFormAdmin, ReadOnlyAdmin):
    steps = [Settle]
    list_display = ["__str__", "state", "due_at", "reached_at", "policy"]
    list_filter = ["state", "policy"]
    list_select_related = ["policy"]
    fields = [
        "message",
        "state",
        "due_at",
        "reached_at",
        "task",
        "policy",
        "drawer",
        "uid",
        "attempt_list",
    ]

    @admin.display(description=_("message"))
    def message(self, delivery: Delivery) -> str:
        return delivery.text

    @admin.display(description=_("attempts"))
    def attempt_list(self, delivery: Delivery) -> str:
        rows = (
            (
                f"{timezone.localtime(each.started_at):%Y-%m-%d %H:%M:%S}",
                each.get_outcome_display() or "…",
                plain(each.detail),
            )
            for each in delivery.attempts.all()
        )
        return format_html(
            '<ul class="listed">{}</ul>', format_html_join("", "<li>{} · {}. {}</li>", rows)
        )


@admin.register(Uncertain)
class UncertainAdmin(DeliveryAdmin):
    list_filter = ["policy"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).filter(state=Delivery.State.UNCERTAIN)
