"""The admin's pages for contact policies and their channels."""

from typing import Any

from django import forms
from django.contrib import admin
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from contacts.models import Channel, ContactKind, Policy
from contacts.serializers import TermsSerializer
from memories.admin.actions import RARE, ActionForm, ActionFormAdmin
from memories.admin.base import HistoryAdmin, ReadOnlyAdmin
from memories.admin.fields import TimeField, ZoneField, place_field
from memories.admin.wording import plain
from memories.errors import Unavailable
from memories.models import Wing


class AddPolicy(ActionForm):
    name, title = "add", _("Add a policy")
    explanation = _("A policy says when you may be disturbed. It applies to all its reminders.")
    report = _("The policy is saved.")
    folded = [
        *("callback_url", "idempotent_channel", "allowed_kinds", "wings", "persona"),
        *("greeting_text", "greeting_time", "greeting_wing"),
    ]
    policy_name = forms.CharField(label=_("Name"))
    enabled = forms.BooleanField(label=_("Enabled"), required=False)
    callback_url = forms.CharField(
        label=_("Callback URL"),
        required=False,
        help_text=_("For a program of your own. For a phone or a mailbox, add a channel."),
    )
    in_sessions = forms.BooleanField(
        label=_("Show reminders in my next agent session"),
        required=False,
        help_text=_("Applies while the policy has no channel and no callback URL."),
    )
    idempotent_channel = forms.BooleanField(
        label=_("The host ignores an id that it has had before"), required=False
    )
    require_confirmation = forms.BooleanField(
        label=_("Reminders that agents suggest wait for my confirmation"), required=False
    )
    timezone = ZoneField()
    quiet_start = TimeField(label=_("Quiet from"))
    quiet_end = TimeField(label=_("Quiet until"), help_text=_("The same time for no quiet hours."))
    max_per_day = forms.IntegerField(label=_("Messages a day"))
    min_interval_minutes = forms.IntegerField(label=_("Minutes between messages"))
    allowed_kinds = forms.MultipleChoiceField(
        label=_("Allowed kinds"), choices=ContactKind.choices, widget=forms.CheckboxSelectMultiple
    )
    wings = forms.ModelMultipleChoiceField(
        Wing.objects.all(),
        label=_("Only these wings"),
        to_field_name="name",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    persona = place_field("persona", label=_("Only this persona"))
    greeting_text = forms.CharField(label=_("Daily greeting"), required=False)
    greeting_time = TimeField(
        label=_("Greeting time"), required=False, help_text=_("By default, when quiet hours end.")
    )
    greeting_wing = place_field("wing", label=_("Wing that remembers greetings"), required=False)

    def suggestions(self) -> dict[str, Any]:
        terms = TermsSerializer()
        if not self.rows:
            del terms.fields["wings"]
        shown = terms.to_representation(self.rows[0] if self.rows else Policy())
        return shown | {"policy_name": shown["name"]}

    @property
    def terms(self) -> dict[str, Any]:
        terms = self.cleaned_data | {"wings": [wing.name for wing in self.cleaned_data["wings"]]}
        return {"name": terms.pop("policy_name"), **terms}

    def run(self) -> None:
        self.operate("create_contact_policy", **self.terms)


class EditPolicy(AddPolicy):
    name, title, most_rows = "edit", _("Edit"), 1

    def run(self) -> None:
        self.operate("update_contact_policy", id=self.rows[0].uid, **self.terms)


class SendTest(ActionForm):
    name, title, most_rows, calls_out = "test", _("Send a test"), 1, True
    explanation = _("It goes out at once, whatever the hour and even if the policy is off.")
    report = _("The test message is sent.")
    operation = "test_contact_policy"

    def run(self) -> None:
        result = self.operate(self.operation, id=self.rows[0].uid)
        if result["outcome"] != "sent":
            raise Unavailable(result["detail"])


class RotateSecret(ActionForm):
    name, title = "rotate", _("Make a new secret")
    explanation = _("For a day, messages are signed with both the old secret and the new one.")
    report, group = _("The policy has a new signing secret."), RARE

    def run(self) -> None:
        for policy in self.rows:
            self.operate("update_contact_policy", id=policy.uid, rotate_secret=True)


class RemovePolicy(ActionForm):
    name, title, is_final = "remove", _("Remove"), True
    explanation = _("The policy and its channels are deleted. One that has reminders cannot be.")
    report, is_dangerous = _("The policy is removed."), True

    def run(self) -> None:
        for policy in self.rows:
            self.operate("delete_contact_policy", id=policy.uid)


@admin.register(Policy)
class PolicyAdmin(ActionFormAdmin, HistoryAdmin, ReadOnlyAdmin):
    add_step, steps = AddPolicy, [EditPolicy, SendTest, RotateSecret, RemovePolicy]
    list_display = ["name", "enabled", "callback_url", "timezone", "quiet_hours", "max_per_day"]
    fields = [
        *list_display,
        "paused",
        "in_sessions",
        "min_interval_minutes",
        "idempotent_channel",
        "require_confirmation",
        "kinds",
        "all_wings",
        "wings",
        "persona",
        "greeting_text",
        "greeting_time",
        "signing_secret",
    ]

    @admin.display(description=_("quiet hours"))
    def quiet_hours(self, policy: Policy) -> str:
        start, end = policy.quiet_start, policy.quiet_end
        return "-" if start == end else f"{start:%H:%M} - {end:%H:%M}"

    @admin.display(description=_("allowed kinds"))
    def kinds(self, policy: Policy) -> str:
        return ", ".join(str(ContactKind(kind).label) for kind in policy.allowed_kinds)

    @admin.display(description=_("signing secret"))
    def signing_secret(self, policy: Policy) -> str:
        return format_html(
            "<details><summary>{}</summary><code>{}</code></details>", _("Show"), policy.secret
        )


class AddChannel(ActionForm):
    name, title, calls_out = "add", _("Add a channel"), True
    explanation = _("A test message is sent first. The URL is never shown again.")
    report = _("The test message is sent, and reminders now go to this channel.")
    folded = ["channel_name", "policy"]
    url = forms.CharField(
        label=_("URL"),
        widget=forms.PasswordInput({"autocomplete": "off"}),
        help_text=_(
            "“desktop”, or an Apprise URL such as ntfy://my-secret-topic. "
            "appriseit.com/services lists them all."
        ),
    )
    channel_name = forms.CharField(label=_("Name"), required=False)
    policy = forms.ModelChoiceField(
        Policy.objects.all(), label=_("Policy"), to_field_name="uid", required=False
    )

    def run(self) -> None:
        given = self.cleaned_data
        policy = given["policy"] and given["policy"].uid
        self.operate(
            "add_channel", url=given["url"], name=given["channel_name"] or None, policy=policy
        )


class TestChannel(SendTest):
    operation = "test_channel"


class RemoveChannel(ActionForm):
    name, title, is_final = "remove", _("Remove"), True
    explanation = _("Reminders no longer go to this channel, and its URL is deleted.")
    report, is_dangerous = _("The channel is removed."), True

    def run(self) -> None:
        for channel in self.rows:
            self.operate("remove_channel", id=channel.uid)


@admin.register(Channel)
class ChannelAdmin(ActionFormAdmin, ReadOnlyAdmin):
    add_step, steps = AddChannel, [TestChannel, RemoveChannel]
    list_display = ["name", "service", "policy", "trouble", "created_at"]
    fields = list_display
    list_select_related = ["policy"]

    @admin.display(description=_("last error"))
    def trouble(self, channel: Channel) -> str:
        return plain(channel.last_error) or "-"
