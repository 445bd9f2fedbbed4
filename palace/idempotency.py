"""A write with an idempotency key happens once, however often it is sent."""

import json
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.utils import timezone

from memories import limits
from memories.callers import Caller
from memories.errors import Conflict, InvalidInput
from memories.locks import lock_until_commit
from memories.text import digest
from palace.models import Receipt

KEEP = timedelta(days=7)


def once(
    caller: Caller, operation: str, key: str, data: Any, run: Callable[[], dict[str, Any]]
) -> dict[str, Any]:
    """Call within the write's transaction, so that it and its receipt commit together."""
    if len(key) > limits.KEY_CHARACTERS or not key.isprintable():
        raise InvalidInput(
            f"Idempotency-Key: use at most {limits.KEY_CHARACTERS} printable characters."
        )
    identity = {"caller": caller.name, "operation": operation, "key": key}
    request_hash = digest(json.dumps(data, sort_keys=True))
    lock_until_commit(f"receipt {digest(*identity.values())}")
    if not (receipt := Receipt.objects.filter(**identity).first()):
        receipt = Receipt.objects.create(**identity, request_hash=request_hash, reply=run())
    if receipt.request_hash != request_hash:
        raise Conflict(f"The Idempotency-Key {key!r} was used with another body. Use a new key.")
    return receipt.reply


def forget_old_receipts() -> None:
    Receipt.objects.filter(created_at__lt=timezone.now() - KEEP).delete()
