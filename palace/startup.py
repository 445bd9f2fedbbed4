"""Loading Django and preparing the database, which most commands do first."""

import atexit
import gc
import os
import sys
from functools import cache

from palace.local.home import Home

is_prepared = False


def load_django() -> None:
    import django

    _choose_settings()
    gc.disable()  # imports create no garbage worth collecting, and this speeds them up
    try:
        _load_drf_without_extras()
        django.setup()
    finally:
        gc.freeze()
        gc.enable()
    atexit.register(gc.freeze)  # Python would search later imports for garbage as it exits


@cache
def _load_drf_without_extras() -> None:
    """DRF imports these if it can, for a test client and a browsable API that Palace does not use.

    They would take a fifteenth of a command's time. A None in `sys.modules` hides a module.
    """
    hidden = {"requests", "markdown", "pygments"} - sys.modules.keys()
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import rest_framework.compat  # noqa: F401
    finally:
        for name in hidden:
            del sys.modules[name]


def prepare() -> None:
    """Load Django, and make sure that the database is running and migrated."""
    global is_prepared
    if is_prepared:
        return
    gc.disable()  # until Django is loaded
    _start_database_early()
    load_django()
    from palace.backups.upgrade import migrate
    from palace.database import readiness

    readiness.start()
    migrate()
    if trouble := unfinished_restore():
        print(*trouble, file=sys.stderr)
    is_prepared = True


def unfinished_restore() -> tuple[str, str] | None:
    """If a killed restore left this home empty, return that problem and its remedy."""
    if not (marker := Home.current().restore_marker).exists():
        return None
    from palace.backups.contents import what_is_stored

    if what_is_stored():
        marker.unlink(missing_ok=True)
        return None
    return (
        f"The restore from {marker.read_text()} was cut short, so this palace is empty.",
        f"Run `palace restore` again, or delete {marker} to start afresh.",
    )


def _choose_settings() -> None:
    # Always overwritten, since Palace is often started from inside another Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "palace.settings"


def _start_database_early() -> None:
    """If the embedded database is stopped, let it start while Django loads."""
    from django.conf import settings

    from palace.database.embedded import EmbeddedDatabase

    _choose_settings()
    if settings.PALACE_EMBEDDED_DATABASE:
        database = EmbeddedDatabase(Home(settings.PALACE_HOME))
        if not database.postmaster():
            database.ensure_running(meanwhile=load_django)
