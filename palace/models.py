"""The models for access and bookkeeping: tokens, login links, receipts, and context windows."""

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memories import limits
from memories.callers import Role
from memories.models import Drawer, Wing
from memories.models.base import one_of


class Token(models.Model):
    """A secret that gives a program access to the API. Only its hash is stored."""

    name = models.CharField(_("name"), max_length=limits.NAME_CHARACTERS)
    role = models.CharField(_("role"), choices=Role)
    digest = models.CharField(unique=True, editable=False)
    # A separate flag, so that a token whose last wing is erased does not gain access to all wings.
    all_wings = models.BooleanField(_("all wings"), default=True)
    wings = models.ManyToManyField(Wing, related_name="+", verbose_name=_("wings"), blank=True)
    persona = models.CharField(_("persona"), blank=True, help_text=_("The only one it may be."))
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    last_used_at = models.DateTimeField(_("last used"), null=True, blank=True)
    revoked_at = models.DateTimeField(_("revoked"), null=True, blank=True)

    class Meta:
        verbose_name = _("token")
        verbose_name_plural = _("tokens")
        constraints = [
            one_of("token", "role", Role),
            models.UniqueConstraint(
                fields=["name"], condition=models.Q(revoked_at=None), name="token_name_is_unique"
            ),
        ]

    def __str__(self) -> str:
        return self.name


class LoginLink(models.Model):
    """A link that logs the owner in to the console once. Only its hash is stored."""

    digest = models.CharField(primary_key=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"login link of {self.user}"


class Receipt(models.Model):
    """The reply to a write, kept so that a retry with the same idempotency key gets it again."""

    caller = models.TextField()
    key = models.CharField(max_length=limits.KEY_CHARACTERS)
    request_hash = models.CharField()
    reply = models.JSONField(null=True, help_text="Gone once anything that it names is erased.")
    names = ArrayField(models.TextField(), default=list, help_text="The ids and wings in it.")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["caller", "key"], name="receipt_is_unique")]

    def __str__(self) -> str:
        return self.key


class ContextWindow(models.Model):
    """What one conversation's model has been shown. Hosts that share a conversation share it."""

    key = models.CharField(primary_key=True, help_text="A hash of the conversation's id.")
    prompts = models.PositiveIntegerField(default=0)
    woken_by = models.CharField(blank=True, help_text="The event that brought its wake-up.")
    missed_wake_up = models.BooleanField(default=False, help_text="The server was down for it.")
    compacted_at = models.DateTimeField(null=True, blank=True)
    used_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.key


class ShownDrawer(models.Model):
    """A drawer that is already in a context window, and so is not injected again."""

    pk = models.CompositePrimaryKey("context", "drawer")
    context = models.ForeignKey(ContextWindow, models.CASCADE, related_name="shown", db_index=False)
    drawer = models.ForeignKey(Drawer, models.CASCADE, related_name="+")
    text_hash = models.CharField(help_text="So that corrected words are shown again.")
    event = models.CharField()

    def __str__(self) -> str:
        return f"drawer {self.drawer_id} in {self.context_id}"


class HandedDrawer(models.Model):
    """The record that a session was handed a drawer, and why. It holds none of the words."""

    context = models.ForeignKey(ContextWindow, models.CASCADE, related_name="handed")
    session = models.CharField(db_index=True, help_text="A hash of its source's key.")
    event = models.CharField()
    occasion = models.CharField(help_text="The kind of event: a start, a prompt or a failure.")
    at = models.DateTimeField()
    drawer = models.ForeignKey(Drawer, models.CASCADE, related_name="+")
    revision = models.PositiveIntegerField()
    start = models.PositiveIntegerField(help_text="Where the words start in the drawer's text.")
    end = models.PositiveIntegerField(help_text="It is 0 if the line was not a plain quotation.")
    reason = models.CharField()
    signals = models.JSONField(default=dict, help_text="What each signal added to its rank.")

    def __str__(self) -> str:
        return f"drawer {self.drawer_id} at {self.event}"
