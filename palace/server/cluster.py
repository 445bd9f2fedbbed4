"""The django-q2 cluster's process."""

import os

from palace import startup


def main() -> None:
    os.environ.pop("Q_CLUSTER_NAME", None)  # it would be another project's
    os.nice(5)  # background work gives way to searches, and to the owner's own programs
    startup.load_django()
    from django.core.management import call_command

    call_command("qcluster", skip_checks=True)


if __name__ == "__main__":
    main()
