"""Taking in the events that hooks spooled while the server was down."""

import json
import logging
import time

from django.db import InterfaceError, OperationalError

from memories.callers import Role
from memories.errors import PalaceError
from palace.home import Home
from palace.hook import spool
from palace.invoke import invoke
from palace.tokens import LOCAL_CALLERS

logger = logging.getLogger(__name__)

SECONDS_AT_ONCE = 5


def replay(home: Home) -> None:
    """Oldest first. An event's id keeps it from being stored twice."""
    deadline = time.monotonic() + SECONDS_AT_ONCE
    spool.reconsider_refused(home)
    for file in spool.waiting(home):
        try:
            event = json.loads(file.read_bytes())
            invoke("host_event", LOCAL_CALLERS[Role.HOST], event | {"is_late": True})
        except (OperationalError, InterfaceError):
            raise
        except Exception as error:
            cause = str(error) if isinstance(error, PalaceError) else type(error).__name__
            logger.warning(
                "A spooled event was refused: %s",
                cause,
                exc_info=not isinstance(error, PalaceError),
            )
            spool.set_aside(home, file, cause)
        else:
            file.unlink(missing_ok=True)
        if time.monotonic() > deadline:
            return
