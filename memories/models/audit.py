from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memories.callers import Role
from memories.models.base import PublicModel
from memories.models.drawers import Drawer

# Masking the secrets that were stored in the clear removes words for good too.
IS_ERASURE = models.Q(action__startswith="erase_") | models.Q(action="fix_secrets")


class AuditQuerySet(models.QuerySet["AuditEntry"]):
    def erasures(self) -> "AuditQuerySet":
        return self.filter(IS_ERASURE)

    def about_drawer(self, uid: str) -> "AuditQuerySet":
        revised = Drawer.history.filter(id__in=Drawer.objects.filter(uid=uid).values("pk"))
        return self.filter(
            models.Q(uid__in=list(revised.values_list("history_change", flat=True)))
            | models.Q(subjects__contains=[f"drawer:{uid}"])
        )


class AuditEntry(PublicModel):
    """The record of one write. It names rows only by id, and loses its reason if one is erased."""

    at = models.DateTimeField(_("time"), default=timezone.now)
    actor = models.TextField(_("actor"))
    role = models.CharField(_("role"), choices=Role)
    token = models.BigIntegerField(
        _("token"), null=True, blank=True, help_text=_("Its number, as names can be used again.")
    )
    action = models.CharField(_("action"))
    reason = models.TextField(_("reason"), blank=True)
    counts = models.JSONField(_("rows touched"), default=dict)
    subjects = ArrayField(models.TextField(), verbose_name=_("ids"), default=list)

    objects = AuditQuerySet.as_manager()

    class Meta:
        verbose_name = _("audit entry")
        verbose_name_plural = _("audit trail")
        indexes = [
            GinIndex(fields=["subjects"], name="audit_by_subject"),
            models.Index(fields=["at"], condition=IS_ERASURE, name="audit_of_erasures"),
        ]

    def __str__(self) -> str:
        return self.uid
