"""PostgreSQL advisory locks, which the server frees when their holder dies."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import Error, connection


def lock_until_commit(name: str) -> None:
    _call("pg_advisory_xact_lock", name)


@contextmanager
def session_lock(name: str) -> Iterator[None]:
    """Exclude other processes from slow work, without keeping a transaction open."""
    _call("pg_advisory_lock", name)
    try:
        yield
    finally:
        with suppress(Error):  # a lost connection has taken the lock with it
            _call("pg_advisory_unlock", name)


def _call(function: str, name: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(hashtextextended(%s, 0))", [f"palace:{name}"])
