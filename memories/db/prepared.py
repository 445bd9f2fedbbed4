"""Prepared statements, for the reads that run with every prompt.

Django takes longer to build such a query, and PostgreSQL to plan it, than it takes to run.
"""

from collections.abc import Iterable
from typing import Any, TypeVar

import psycopg
from django.db import connections
from django.db.models import Model
from django.db.models.base import ModelState

Instance = TypeVar("Instance", bound=Model)


def fetch(sql: str, *, prepare: bool = True, **values: Any) -> list[tuple[Any, ...]]:
    """Run SQL with named values. Turn `prepare` off if its best plan depends on those values."""
    sent = {name: _as_sent(value) for name, value in values.items()}
    connection = connections["default"]  # once, as each use of Django's proxy looks it up again
    connection.close_if_health_check_failed()
    connection.ensure_connection()
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        # Binary, as Django would have every timestamp parsed in Python.
        return cursor.execute(sql, sent, prepare=prepare, binary=True).fetchall()


def restore(model: type[Instance], values: Iterable[tuple[str, Any]]) -> Instance:
    """Make an instance of a stored row. A field that is not given is fetched if it is ever used.

    This fills the instance as unpickling does, in a tenth of the time that `Model.from_db` takes.
    """
    instance, state = model.__new__(model), ModelState()
    state.adding, state.db = False, "default"
    vars(instance).update(values, _state=state)
    return instance


def _as_sent(value: Any) -> Any:
    """psycopg would write a list item by item, and prepare again for each width of integer."""
    if isinstance(value, list) and all(type(each) in (int, float) for each in value):
        return f"{{{','.join(map(str, value))}}}"
    return value
