"""What several models share: public ids, revisions and closed sets of values."""

import secrets
from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from memories.callers import current_actor

_ID_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"


def new_uid() -> str:
    """Short, since agents pay for it in tokens; random, so that a mistyped id hits nothing."""
    return "".join(_ID_ALPHABET[byte % 32] for byte in secrets.token_bytes(12))


class PublicModel(models.Model):
    """A row that the outside world names. Its primary key stays inside the database."""

    uid = models.TextField(_("id"), unique=True, default=new_uid, editable=False, db_collation="C")

    class Meta:
        abstract = True


class Signed(models.Model):
    # A default and not a signal, since bulk writes send no signals.
    history_actor = models.TextField(_("actor"), default=current_actor)

    class Meta:
        abstract = True


def revisions(**options: Any) -> HistoricalRecords:
    return HistoricalRecords(
        bases=[Signed], history_change_reason_field=models.TextField(null=True), **options
    )


def one_of(model: str, field: str, choices: type[models.TextChoices]) -> models.CheckConstraint:
    return models.CheckConstraint(
        condition=models.Q(**{f"{field}__in": choices.values}), name=f"{model}_{field}_is_known"
    )
