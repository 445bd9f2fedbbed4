"""What several models share: public ids, revisions and closed sets of values."""

from collections.abc import Sequence
from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from memories.changes import current_actor, current_change, new_uid


class PublicModel(models.Model):
    """A row with a public id. Its primary key stays inside the database."""

    uid = models.TextField(_("id"), unique=True, default=new_uid, editable=False, db_collation="C")

    class Meta:
        abstract = True


class Signed(models.Model):
    # Defaults and not a signal, since bulk writes send no signals.
    history_actor = models.TextField(_("actor"), default=current_actor)
    history_change = models.TextField(_("audit entry"), default=current_change, db_collation="C")

    class Meta:
        abstract = True


class _Revisions(HistoricalRecords):
    def __init__(self, indexes: Sequence[models.Index] = (), **options: Any) -> None:
        super().__init__(**options)
        self._indexes = indexes

    def get_meta_options(self, model: type[models.Model]) -> dict[str, Any]:
        # With `db_index`, Django would add a second index for LIKE.
        by_change = models.Index(fields=["history_change"])
        return {**super().get_meta_options(model), "indexes": [by_change, *self._indexes]}

    def post_delete(self, instance: models.Model, using: str | None = None, **_: Any) -> None:
        """Write no revision for a deletion. Code that deletes rows also deletes their revisions."""


def revisions(**options: Any) -> HistoricalRecords:
    return _Revisions(
        bases=[Signed], history_change_reason_field=models.TextField(null=True), **options
    )


def one_of(model: str, field: str, choices: type[models.TextChoices]) -> models.CheckConstraint:
    return models.CheckConstraint(
        condition=models.Q(**{f"{field}__in": choices.values}), name=f"{model}_{field}_is_known"
    )
