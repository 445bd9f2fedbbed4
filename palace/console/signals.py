"""Saying in words why a memory ranked where it did."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _

LEAST_PERCENT = 3

# One label for each signal in `memories.recall.scoring.WEIGHTS`, and for the later steps.
LABELS = {
    "meaning": _("It is close in meaning"),
    "meaning_near": _("It, or a turn near it, is close in meaning"),
    "answers": _("It answers a similar question"),
    "words": _("It has the words"),
    "words_near": _("The words are within two turns of it"),
    "words_wide": _("The words are within four turns of it"),
    "conversation": _("Its conversation is close in meaning"),
    "repeats": _("It has nearly all the words"),
    "cue": _("It has an exact name or phrase"),
    "defines": _("It defines the name in code"),
    "speaker": _("It is by or about the person asked about"),
    "date": _("It is from the time asked about"),
    "when": _("It says when"),
    "fresh": _("It says something new"),
    "long": _("It is very long"),
    "lasting": _("It is something lasting that you said"),
    "assistant": _("An assistant said it, and not you"),
    "tool": _("It is a tool's output"),
    "relation": _("A fact links it to the question"),
    "statement": _("It states a rule or decision that bears on this"),
    "cross_encoder": _("A second model read it and judged it"),
}


class Bar(NamedTuple):
    label: Any
    percent: int  # of all that counted for the memory; below zero if it counted against

    @property
    def width(self) -> int:
        return min(abs(self.percent), 100)


def bars(signals: Mapping[str, float]) -> list[Bar]:
    """Return the signals that mattered, strongest first."""
    total = sum(part for part in signals.values() if part > 0) or 1
    found = (
        Bar(LABELS.get(name, name.replace("_", " ")), round(100 * part / total))
        for name, part in signals.items()
    )
    return sorted((x for x in found if x.width >= LEAST_PERCENT), key=lambda x: -x.percent)
