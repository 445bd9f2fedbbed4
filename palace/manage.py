"""Django's management commands, with the database started and migrated for those that need it."""

import sys

from django.contrib import admin
from django.core.management import execute_from_command_line

from memories.errors import PalaceError
from palace import startup

WITHOUT_DATABASE = {
    "help",
    "--help",
    "-h",
    "version",
    "--version",
    "makemessages",
    "compilemessages",
    "startapp",
}
# These commands manage migrations themselves, so none is applied before they run.
WITHOUT_MIGRATING = {
    "migrate",
    "makemigrations",
    "showmigrations",
    "sqlmigrate",
    "squashmigrations",
}


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    try:
        startup.load_django()
        from palace.backups.upgrade import migrate
        from palace.database import readiness

        if command not in WITHOUT_DATABASE:
            readiness.start()
            if command not in WITHOUT_MIGRATING:
                migrate()
    except PalaceError as error:
        sys.exit(str(error))
    admin.autodiscover()  # so that Django's checks cover the console's pages
    execute_from_command_line(sys.argv)


if __name__ == "__main__":
    main()
