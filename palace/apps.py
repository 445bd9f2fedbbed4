"""The `palace` app, which connects its parts to the signals of erasures and workers."""

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class PalaceConfig(AppConfig):
    name = "palace"
    verbose_name = _("Access")

    def ready(self) -> None:
        from django_q.signals import pre_execute

        from memories.db import signals
        from palace import time_zone
        from palace.backups import erasures
        from palace.hosts.spooled import erase_spooled_events
        from palace.operations import idempotency

        signals.erased.connect(idempotency.clear_replies_naming)
        signals.erasing.connect(erase_spooled_events)
        signals.trimmed.connect(idempotency.clear_replies_with_drawers)
        signals.erased.connect(erasures.record_erasure)
        pre_execute.connect(time_zone.follow)
