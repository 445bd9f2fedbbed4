"""One signed POST to a host, and what its answer means."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from django.utils import timezone
from standardwebhooks import Webhook

from contacts.deliveries import Result
from contacts.models import Outcome, Policy
from memories import outbound

TIMEOUT_SECONDS = 10


def post(
    policy: Policy, id: str, body: str, on_leaving: Callable[[], object] = lambda: None
) -> Result:
    """`on_leaving` is called once the request is written, before its answer is waited for."""
    now, has_begun = timezone.now(), False
    headers = {
        "Content-Type": "application/json",
        "Idempotency-Key": id,
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(policy.secret).sign(id, now, body),
    }

    def trace(event: str, details: dict[str, Any]) -> None:
        nonlocal has_begun
        if event.endswith("send_request_headers.started"):
            has_begun = details["request"].method == b"POST"  # and not a proxy's CONNECT
        elif has_begun and event.endswith("send_request_body.complete"):
            on_leaving()

    request: dict[str, Any] = {
        "content": body.encode(),
        "headers": headers,
        "extensions": {"trace": trace},
    }
    try:
        with (
            outbound.client_for(policy.callback_url, TIMEOUT_SECONDS) as client,
            client.stream("POST", policy.callback_url, **request) as reply,
        ):
            return result_of(reply.status_code, reply.headers.get("Retry-After", ""))
    except Exception as error:  # whatever it is, what counts is whether anything had left
        if has_begun:
            return Result(Outcome.AMBIGUOUS, f"No answer came ({type(error).__name__}).")
        return Result(
            Outcome.UNREACHABLE, f"Cannot connect: {str(error)[:200] or type(error).__name__}"
        )


def result_of(status: int, retry_after: str) -> Result:
    delay, remark = outbound.retry_after(retry_after), ""
    if 200 <= status < 300:
        outcome = Outcome.SENT
    elif status == HTTPStatus.TOO_MANY_REQUESTS or (
        status == HTTPStatus.SERVICE_UNAVAILABLE and delay
    ):
        outcome = Outcome.DEFERRED
    # A channel that deduplicates answers 409 while it is still working on an earlier attempt.
    elif status >= 500 or status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT):
        outcome = Outcome.AMBIGUOUS
    else:
        outcome, remark = Outcome.REJECTED, " Redirects are not followed." * (300 <= status < 400)
    return Result(outcome, f"The host answered {status}.{remark}", delay, status)
