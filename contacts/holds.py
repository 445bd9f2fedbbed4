"""The reasons why a contact task is held back."""

from django.db import models
from django.utils.translation import gettext_lazy as _


class Hold(models.TextChoices):
    """Why a task is not sent at its due time."""

    # These holds last until someone acts. Until then the task counts as a suggestion.
    POLICY_OFF = "policy_off", _("Its policy is off, and only the owner can turn it on.")
    OUTSIDE_POLICY = (
        "outside_policy",
        _("Its policy allows no messages of its wing, persona or kind."),
    )
    MEMORY_CHANGED = "memory_changed", _("Its memory has changed. Edit it, or have it confirmed.")
    UNCONFIRMED = "unconfirmed", _("It waits for the owner to confirm it.")
    NO_CHANNEL = "no_channel", _("Its policy has no channel, so a host must claim it.")
    # This hold also lasts until the owner acts, but does not make the task a suggestion.
    PAUSED = "paused", _("Sending is paused since a restore or import, until the owner resumes it.")
    # These holds pass with time.
    QUIET_HOURS = "quiet_hours", _("It waits for the end of quiet hours.")
    DAILY_CAP = "daily_cap", _("The day's cap is reached.")
    INTERVAL = "interval", _("It keeps the minimum interval after another message.")
    RETRY = "retry", _("The last attempt failed, and it will be tried again.")
    SENDING = "sending", _("It is being sent.")
    # These holds end the task.
    EXPIRES = "expires", _("It expires before it can go out.")
    MEMORY_GONE = "memory_gone", _("Its memory no longer holds, or is done.")

    @property
    def told_to_owner(self) -> str:
        """The reason as the console gives it. The label is for agents."""
        return str(_TO_OWNER.get(self, self.label))


_TO_OWNER = {
    Hold.POLICY_OFF: _("Its policy is off, and only you can turn it on."),
    Hold.UNCONFIRMED: _("It waits for you to confirm it."),
    Hold.PAUSED: _("Sending is paused since a restore or import, until you resume it."),
}
