"""Asking a language or vision model, by the chat completions route."""

import base64
import re
from typing import Any

from memories.errors import BadReply
from memories.masking import masked
from memories.roles.endpoint import Endpoint, Rejected
from memories.text import storable
from memories.token_counts import count_tokens

PICTURE_TOKENS = 1000
ANSWER_TOKENS = 4096
_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


class CutOff(BadReply):
    pass


def ask(
    endpoint: Endpoint,
    instructions: str,
    text: str,
    *,
    jpeg: bytes | None = None,
    in_json: bool = False,
    most_tokens: int = ANSWER_TOKENS,
) -> str:
    """The whole answer, or BadReply."""
    content = [picture_part(jpeg), {"type": "text", "text": text}] if jpeg else text
    request: dict[str, Any] = {
        "model": endpoint.role.model,
        "messages": [
            {"role": "system", "content": instructions},
            {"role": "user", "content": content},
        ],
        "stream": False,
        "max_tokens": most_tokens,
        "temperature": 0,
        **({"response_format": {"type": "json_object"}} if in_json else {}),
    }
    tokens = count_tokens(instructions + text) + PICTURE_TOKENS * bool(jpeg)
    while True:
        try:
            return _answer_in(endpoint, endpoint.post("chat/completions", tokens, json=request))
        except Rejected as refusal:
            if not _do_without(request, str(refusal)):
                raise


def picture_part(jpeg: bytes) -> dict[str, Any]:
    url = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


def _do_without(request: dict[str, Any], complaint: str) -> bool:
    """Servers differ in the options that they take, and name the one that they do not."""
    for option in ("max_tokens", "temperature", "response_format"):
        if option in request and option in complaint:
            value = request.pop(option)
            if option == "max_tokens" and "max_completion_tokens" in complaint:
                request["max_completion_tokens"] = value
            return True
    return False


def _answer_in(endpoint: Endpoint, reply: dict[str, Any]) -> str:
    model = f"The {endpoint.role.role} model"
    try:
        choice = reply["choices"][0]
        message, ending = choice["message"], choice.get("finish_reason")
        content = message.get("content") or ""
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content)
        answer = _THOUGHTS.sub("", content).strip()
    except (LookupError, TypeError, AttributeError):
        raise BadReply(f"{endpoint} answered with no message.") from None
    if message.get("refusal") or ending == "content_filter":
        raise BadReply(f"{model} refused to answer.")
    if ending == "length":
        raise CutOff(f"{model}'s answer was cut off at its length limit.")
    if not answer:
        raise BadReply(f"{model}'s answer was empty.")
    return masked(storable(answer))
