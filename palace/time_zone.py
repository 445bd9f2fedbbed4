"""Changing the owner's time zone while Palace runs."""

from contextlib import suppress
from typing import Any

from django.conf import settings
from django.utils import timezone

from memories.errors import InvalidInput
from palace.local.time_zone import owners_time_zone

SETTING = "PALACE_TIME_ZONE"


def change(zone: str) -> None:
    settings.PALACE_CONFIG().save(SETTING, zone)
    settings.PALACE_SETUP[SETTING] = zone
    follow()


def follow(**signal: Any) -> None:
    """Take up the zone that the settings name now. A worker does this before each task."""
    with suppress(InvalidInput):  # a mistake in the settings file must not stop the work
        settings.TIME_ZONE = owners_time_zone(settings.PALACE_CONFIG())
        timezone.get_default_timezone.cache_clear()  # type: ignore[attr-defined]
