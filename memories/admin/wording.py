"""Putting what operations and jobs say, which is written for programs, into the owner's words."""

import re
from collections.abc import Iterator
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from memories.admin.messages import BY_FIELD
from memories.admin.names import NAME_PARTS, USUAL_VALUES

# An operation starts each complaint about its input with the field's name, such as "due_at: ".
_FIELD = re.compile(r"(?:^|(?<=[.。] ))([a-z_]+)(?:\.\w+)*: ")
_FIELD_IN_BACKTICKS = re.compile(r"`([a-z_]+)`")
_EXCEPTION = re.compile(r" \(\w+(?:Error|Exception)\)")
_CODE_WORDS = re.compile(r"(?<!`palace )\b(?:[Dd]rawer|famil(?:y|ies)|contact task|narrative)s?\b")
_PLAIN_WORDS = {
    "drawer": "memory",
    "drawers": "memories",
    "Drawers": "Memories",
    "family": "topic",
    "families": "topics",
    "contact task": "reminder",
    "narrative": "summary",
}


def faults_in(message: str) -> Iterator[tuple[str, str]]:
    """Split an error into complaints in plain words, each with its field's name or ""."""
    return (_reword(field, complaint) for field, complaint in _split(message))


def plain(message: str) -> str:
    """Return an error, a note or a job's message in plain words, in the console's language."""
    # What looks like a field may be a name that the owner gave, such as a channel's.
    return " ".join(
        f"{name}: " * name.isalpha() + _reword(name, complaint)[1]
        for name, complaint in _split(message)
    )


def everyday_words(message: str) -> str:
    return _CODE_WORDS.sub(lambda word: _PLAIN_WORDS.get(word[0], word[0]), str(message))


def _split(message: str) -> Iterator[tuple[str, str]]:
    parts = ["", *map(str.strip, _FIELD.split(message))]
    return (pair for pair in zip(parts[::2], parts[1::2], strict=True) if pair[1])


def _reword(field: str, complaint: str) -> tuple[str, str]:
    for about, known in BY_FIELD.items():
        for fragment, words in known.items():
            if fragment in complaint:
                rest = _EXCEPTION.sub("", complaint.partition(fragment)[2]).strip()
                return about or field, words % {"rest": rest}
    complaint = _FIELD_IN_BACKTICKS.sub(lambda name: name[1].replace("_", " "), complaint)
    return field, everyday_words(_EXCEPTION.sub("", complaint))


def changed_meanwhile(field: forms.Field, value: Any) -> str:
    """Say that a field was given this value while its form was open."""
    shown = ", ".join(map(str, value)) if isinstance(value, list) else value or ""
    if isinstance(value, bool) or not isinstance(shown, str | int):
        return _("This changed after you opened the form. Send it again to overwrite that.")
    warning = _(
        "This was changed to “%s” after you opened the form. Send the form again to overwrite that."
    )
    return warning % dict(getattr(field, "choices", ())).get(shown, shown)


def value_in_words(name: str) -> str:
    """Translate a usual world or type, such as "real" or "person". Any other stays as it is."""
    return str(USUAL_VALUES.get(name, name))


def translated(reason: str | None) -> str:
    """Translate a reason that Palace itself gave for a change. Any other stays as it was typed."""
    return _(reason) if reason else ""


def actor_in_words(actor: str) -> str:
    kind, _colon, name = actor.partition(":")
    return _("You") if kind == "console" else name or _(actor)


def name_in_words(name: str) -> str:
    """Spell out a name such as `create_contact_task`, part by part."""
    name = name.replace("roll_back", "rollback").replace("give_up_waiting", "abandon")
    parts = name.replace("contact_task", "reminder").replace("contact_", "").split("_")
    return " ".join(str(NAME_PARTS.get(part, _(part))) for part in parts)
