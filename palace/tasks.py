from memories import tasks
from palace import idempotency


def sweep() -> None:
    """The supervisor runs this every two seconds. A django-q2 schedule is the safety net."""
    tasks.sweep()
    idempotency.forget_old_receipts()
