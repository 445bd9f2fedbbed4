"""Who the agent is, and who it works for. It is the owner's own text, in identity.txt."""

from pathlib import Path

from django.conf import settings

from memories import limits
from memories.callers import Caller
from memories.errors import Unreadable
from memories.readers.decoding import decode
from memories.text.tokens import count_tokens
from palace.local.home import write_private


def identity_file() -> Path:
    return Path(settings.PALACE_SHARED_FOLDER, "identity.txt")


def get_identity(*, caller: Caller) -> dict[str, object]:
    """L0: the identity that opens every wake-up."""
    text = identity_text()
    return {"text": text, "tokens": count_tokens(text)}


def set_identity(*, caller: Caller, text: str) -> dict[str, object]:
    """Replace the identity."""
    write_private(identity_file(), text.strip() + "\n")
    return get_identity(caller=caller)


def identity_text() -> str:
    try:
        with identity_file().open("rb") as file:
            return decode(file.read(4 * limits.DRAWER_CHARACTERS)).text.strip()
    except FileNotFoundError:
        return ""
    except (OSError, Unreadable) as error:
        raise Unreadable(f"Cannot read {identity_file()}: {error} Save it as plain text.") from None
