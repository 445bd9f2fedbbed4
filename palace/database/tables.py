"""Listing, copying and loading whole tables, for backups and exports.

The tables are found in the database rather than in the models, so this works on the schema of any
version of Palace.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import connection, transaction
from psycopg.sql import SQL, Composable, Identifier, Literal

from palace.database.readiness import OWN_APPS

BLOCK_BYTES = 1 << 20
_PREFIXES = tuple(f"{app}_" for app in (*OWN_APPS, "auth", "axes", "django"))
# Logins, the task queue and the record of migrations belong to one running palace. Tallies are
# written again as the drawers are loaded.
_NOT_BACKED_UP = (
    "axes_",
    "django_migrations",
    "django_session",
    "django_q_",
    "palace_loginlink",
    "memories_tally",
)
# These override a server's defaults, so that values have one format and no statement times out.
_PLAIN_SETTINGS = """
    SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex;
    SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0
"""
_COLUMNS = """
    SELECT attname, attidentity <> '' FROM pg_attribute
    WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    ORDER BY attnum
"""
# Statements that drop and recreate a table's indexes and keys, except those that foreign keys need.
_DROP_AND_RECREATE = """
    SELECT format('DROP INDEX %%s', indexrelid::regclass), pg_get_indexdef(indexrelid)
    FROM pg_index WHERE indrelid = %(table)s::regclass
    AND indexrelid NOT IN (SELECT conindid FROM pg_constraint)
    UNION ALL
    SELECT format('ALTER TABLE %%s DROP CONSTRAINT %%I', conrelid::regclass, conname),
           format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s', conrelid::regclass, conname,
                  pg_get_constraintdef(oid))
    FROM pg_constraint WHERE conrelid = %(table)s::regclass AND (contype = 'f'
    OR contype IN ('p', 'u')
    AND conindid NOT IN (SELECT conindid FROM pg_constraint WHERE contype = 'f'))
"""


@contextmanager
def snapshot() -> Iterator[None]:
    """Make every read in the block see the database at one moment, without blocking writers."""
    is_outermost = not connection.in_atomic_block
    with transaction.atomic():
        if is_outermost:
            _execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        use_plain_settings()
        yield


def use_plain_settings() -> None:
    _execute(_PLAIN_SETTINGS)


def list_own() -> list[str]:
    """Return the tables of Palace and of the Django apps that it uses."""
    return [name for name in connection.introspection.table_names() if name.startswith(_PREFIXES)]


def list_backed_up() -> list[str]:
    """Return the tables that go into a backup."""
    return [name for name in list_own() if not name.startswith(_NOT_BACKED_UP)]


def columns(table: str) -> list[str]:
    return [name for name, _ in _execute(_COLUMNS, [table])]


def next_ids(table: str) -> dict[str, int]:
    """Return each id column's next value. A backup keeps these, so no erased row's id is reused."""
    last = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s)::regclass)"
    counted = [name for name, is_counted in _execute(_COLUMNS, [table]) if is_counted]
    return {name: (_execute(last, [table, name])[0][0] or 0) + 1 for name in counted}


def restart_sequence(table: str, column: str, next_id: int) -> None:
    restart = SQL("ALTER TABLE {} ALTER {} RESTART WITH {}")
    _execute(restart.format(Identifier(table), Identifier(column), Literal(next_id)))


def size() -> int:
    """Return the bytes that the backed-up tables take, with their indexes."""
    total = "SELECT sum(pg_total_relation_size(name::regclass)) FROM unnest(%s::text[]) name"
    return int(_execute(total, [list_backed_up()])[0][0] or 0)


def copy_out(table: str, names: Sequence[str]) -> Iterator[bytes]:
    """Yield a table's rows in blocks, in COPY's text format, which has one line for each row."""
    statement = SQL("COPY {} ({}) TO STDOUT").format(Identifier(table), _join_identifiers(names))
    block = bytearray()
    with connection.cursor() as cursor, connection.wrap_database_errors:
        with cursor.copy(statement) as rows:
            for row in rows:
                block += row
                if len(block) >= BLOCK_BYTES:
                    yield bytes(block)
                    block.clear()
        yield bytes(block)


def copy_in(table: str, names: Sequence[str], blocks: Iterable[bytes]) -> int:
    """Load rows in COPY's text format into a table, and return how many there were."""
    statement = SQL("COPY {} ({}) FROM STDIN").format(Identifier(table), _join_identifiers(names))
    with connection.cursor() as cursor, connection.wrap_database_errors:
        with cursor.copy(statement) as rows:
            for block in blocks:
                rows.write(block)
        return int(cursor.rowcount)


@contextmanager
def indexed_afterwards(names: Iterable[str]) -> Iterator[None]:
    """Drop these tables' indexes and keys during the block, which makes a bulk load far quicker.

    Call this in a transaction, whose rollback restores them if the block fails.
    """
    steps = [step for name in names for step in _execute(_DROP_AND_RECREATE, {"table": name})]
    for drop, _ in steps:
        _execute(drop)
    yield
    connection.check_constraints()
    for _, create in steps:
        _execute(create)


def run_on(command: str, names: Sequence[str]) -> None:
    """Run a command such as `TRUNCATE {}` on these tables, if there are any."""
    if names:
        connection.check_constraints()
        _execute(SQL(command).format(_join_identifiers(names)))


def _join_identifiers(names: Sequence[str]) -> Composable:
    return SQL(", ").join(map(Identifier, names))


def _execute(statement: Any, parameters: Any = None) -> list[Any]:
    with connection.cursor() as cursor:
        text = statement if isinstance(statement, str) else statement.as_string(cursor.connection)
        cursor.execute(text, parameters)
        return cursor.fetchall() if cursor.description else []
