"""Who is asking, and what that allows."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from django.db import models
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _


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

    def has_role(self, least: Role) -> bool:
        return Role.values.index(self.role) >= Role.values.index(least)


COMMAND_LINE = Caller("command line", Role.OWNER)


def console_caller(request: HttpRequest) -> Caller:
    return Caller(f"console:{request.user.get_username()}", Role.OWNER)


_actor: ContextVar[str] = ContextVar("actor", default="palace")


def current_actor() -> str:
    return _actor.get()


@contextmanager
def acting_as(caller: Caller) -> Iterator[None]:
    """Sign every revision written in this block with the caller's name."""
    previous = _actor.set(caller.name)
    try:
        yield
    finally:
        _actor.reset(previous)
