"""Django's DATABASES setting, for the embedded server or for PALACE_DATABASE_URL."""

import os
from typing import Any

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

from memories.errors import InvalidInput
from palace.local.config import Config
from palace.local.home import Home

EMBEDDED_NAME = "palace"
EMBEDDED_PORT = 5432  # only a part of the socket's file name; no TCP port is opened
SOCKETS = "sockets"
CONNECT_SECONDS = 5
VECTOR_SEARCH_OPTIONS = (
    "-c hnsw.ef_search=120 -c hnsw.iterative_scan=relaxed_order"
    " -c hnsw.max_scan_tuples=50000 -c hnsw.scan_mem_multiplier=2"
)


def database_settings(home: Home, config: Config) -> dict[str, Any]:
    url = config.get("PALACE_DATABASE_URL")
    options = _parse_url(url) if url else embedded_parameters(home)
    return {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": options.pop("dbname"),
        "USER": options.pop("user", ""),
        "PASSWORD": options.pop("password", ""),
        "HOST": options.pop("host", ""),
        "PORT": options.pop("port", ""),
        "OPTIONS": {
            "connect_timeout": CONNECT_SECONDS,
            "client_encoding": "UTF8",
            "prepare_threshold": 10**9,  # a statement is prepared only if it asks to be
            **options,
            "options": f"{VECTOR_SEARCH_OPTIONS} {options.get('options', '')}",
        },
        # A new connection plans every statement again, but a network may drop an idle one.
        "CONN_MAX_AGE": 600 if url else None,
        "CONN_HEALTH_CHECKS": True,
    }


def embedded_parameters(home: Home) -> dict[str, Any]:
    """Return the embedded server's connection parameters, and clear the PG* variables."""
    # libpq would apply these variables, which belong to the project that Palace was started in.
    for name in [name for name in os.environ if name.startswith("PG")]:
        del os.environ[name]
    return {
        "host": str(home.socket_folder(SOCKETS)),
        "port": EMBEDDED_PORT,
        "user": EMBEDDED_NAME,
        "dbname": EMBEDDED_NAME,
    }


def _parse_url(url: str) -> dict[str, Any]:
    try:
        options = conninfo_to_dict(url) if url.startswith(("postgres://", "postgresql://")) else {}
    except ProgrammingError:  # not shown, since the message would repeat the password
        options = {}
    if not options.get("dbname"):
        raise InvalidInput(
            "PALACE_DATABASE_URL must look like postgresql://user:password@host:5432/database. "
            "Unset it to use the embedded PostgreSQL."
        )
    return options
