"""Who is asking, and what that allows."""

from dataclasses import dataclass

from django.db import models
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from memories.errors import Forbidden


class Role(models.TextChoices):
    """In rising order: each may do all that the one before it may."""

    AGENT = "agent", _("Agent")
    HOST = "host", _("Host")
    OWNER = "owner", _("Owner")


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    wing_ids: frozenset[int] | None = None  # None means every wing
    persona: str = ""  # if set, the only one that it reads and writes as
    token_id: int | None = None

    def has_role(self, least: Role) -> bool:
        return Role.values.index(self.role) >= Role.values.index(least)

    @property
    def is_owner(self) -> bool:
        return self.role == Role.OWNER

    def persona_for(self, asked: str | None) -> str:
        if asked and self.persona and asked != self.persona:
            raise Forbidden(f"This token is limited to the persona {self.persona!r}.")
        return asked or self.persona

    def check_speaks_for(self, persona: str, what: str, remedy: str = "") -> None:
        """A token that is limited to one persona reads what all share, and does not add to it."""
        if self.persona and not persona:
            raise Forbidden(
                f"{what} is seen by every persona, and this token writes only as "
                f"{self.persona!r}. {remedy}".strip()
            )

    def sees(self, through: str = "") -> models.Q:
        """The condition on rows that have a wing and a persona, perhaps through a relation."""
        limits: dict[str, object] = {}
        if self.wing_ids is not None:
            limits[f"{through}wing__in"] = self.wing_ids
        if self.persona:
            limits[f"{through}persona__in"] = ["", self.persona]
        return models.Q(**limits)


COMMAND_LINE = Caller("command line", Role.OWNER)
SCHEDULER = Caller("scheduler", Role.OWNER)


def console_caller(request: HttpRequest) -> Caller:
    return Caller(f"console:{request.user.get_username()}", Role.OWNER)
