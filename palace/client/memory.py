"""Memory in three calls, for a program that talks to a language model itself."""

from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any, Self
from uuid import UUID

from .operations import Palace
from .replies import AddedMessages, Hit

# Palace stores only words, and a history's pictures would soon outgrow a request.
_MEDIA = {"image", "image_url", "input_image", "input_audio", "audio", "file", "input_file"}
_ROLES = ("user", "human", "assistant", "ai", "system", "developer")


class Memory:
    """What one agent remembers, in the wing `wing`.

    `messages` is a text of the user's, a message, or a list of messages. A message is a dict or an
    object of OpenAI's, Anthropic's or LangChain's.
    """

    def __init__(self, palace: Palace, wing: str, *, persona: str | None = None) -> None:
        self._palace = palace
        self._place: dict[str, Any] = {"wing": wing, "persona": persona}

    def for_user(self, user: str | int | UUID) -> Self:
        """Return the memory of one of your program's users. It has nothing of anyone else's."""
        if not isinstance(user, str | int | UUID) or not str(user).strip():
            raise ValueError(f"A user needs an id, such as 'ana' or 42, and this is {user!r}.")
        theirs = copy(self)
        theirs._place = self._place | {"user": str(user)}
        return theirs

    def add(self, messages: Any, *, conversation: str | None = None) -> AddedMessages:
        """Store the messages that are new. It is safe to send the whole history, or to retry."""
        return self._palace.add_messages(
            messages=_as_dicts(messages), conversation=conversation, **self._place
        )

    def context(self, messages: Any, *, budget: int | None = None) -> str:
        """Return what the model should know to answer the user's last message, or ""."""
        reply = self._palace.get_context(messages=_as_dicts(messages), budget=budget, **self._place)
        return reply["text"]

    def search(self, query: str, *, limit: int | None = None) -> list[Hit]:
        """Return the memories that best match a text, best first."""
        return self._palace.search_memory(query=query, limit=limit, **self._place)["results"]

    def withdraw(self, messages: Any, *, conversation: str | None = None) -> int:
        """Take back the conversation's last messages. Return how many there were."""
        return self._palace.withdraw_messages(
            messages=_as_dicts(messages), conversation=conversation, **self._place
        )["withdrawn"]


def _as_dicts(messages: Any) -> list[Any]:
    is_pair = isinstance(messages, tuple) and len(messages) == 2 and messages[0] in _ROLES
    is_one = is_pair or isinstance(messages, str | Mapping) or hasattr(messages, "model_dump")
    listed = messages if isinstance(messages, Iterable) and not is_one else [messages]
    return [_plain(_spelt_out(message)) for message in listed]


def _spelt_out(message: Any) -> Any:
    match message:
        case str():
            return {"role": "user", "content": message}
        case tuple((str(role), content)):  # LangChain's short form
            return {"role": role, "content": content}
    return message


def _plain(data: Any, field: str = "") -> Any:
    """Turn a library's objects into JSON data, without pictures, sound and files."""
    if hasattr(data, "model_dump"):
        data = data.model_dump(exclude_none=True)
    if isinstance(data, Mapping):
        return {str(name): _plain(each, name) for name, each in data.items()}
    if isinstance(data, list | tuple):
        has_parts = field in ("content", "parts", "output")
        return [each for each in map(_plain, data) if not (has_parts and _is_media(each))]
    return data if isinstance(data, str | int | float | None) else str(data)


def _is_media(part: Any) -> bool:
    match part:
        case {"source": {"type": "base64"}}:
            return True
        case {"type": str(kind)}:
            return kind in _MEDIA
    return False
