"""Telling which messages of a list are new, when they have no ids.

A program may send the whole history each time, its latest part, or only what is new, and it may
send any of these twice. Messages are given here as hashes of their words.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher

from memories.models import Origin
from memories.readers.chats.turns import Turn

# People say "yes" and get "Done." many times. A longer exchange does not come twice by chance.
TELLING_CHARACTERS = 200


def find_new(
    stored: Sequence[str], sent: Sequence[str], turns: Sequence[Turn], *, may_be_retry: bool
) -> list[int]:
    """Return the places of the new messages. `sent` has a hash for each of the `turns`."""
    seen = _overlap(stored, sent)
    if seen == len(sent) and _is_short_exchange(turns) and not may_be_retry:
        seen = 0
    elif not _is_short_exchange(rest := turns[seen:]):
        end = _end_of_history(stored, sent)
        # The same prompt often leads to the same tool calls, and then to another reply.
        if end == len(sent) or not _is_one_exchange(rest):
            seen = max(seen, end)
    known = set(stored)
    # Within the part that was seen, a program may have put in a summary or changed a message.
    return [place for place, words in enumerate(sent) if place >= seen or words not in known]


def _is_one_exchange(turns: Sequence[Turn]) -> bool:
    return all(turn.origin != Origin.USER for turn in turns[1:])


def _is_short_exchange(turns: Sequence[Turn]) -> bool:
    said = sum(len(turn.text) for turn in turns if turn.origin != Origin.TOOL)
    return _is_one_exchange(turns) and said < TELLING_CHARACTERS


def _overlap(stored: Sequence[str], sent: Sequence[str]) -> int:
    """Return how many messages both end what is stored and begin what was sent."""
    for count in range(min(len(stored), len(sent)), 0, -1):
        if sent[count - 1] == stored[-1] and sent[:count] == stored[-count:]:
            return count
    return 0


def _end_of_history(stored: Sequence[str], sent: Sequence[str]) -> int:
    """Return where the list stops repeating an earlier stretch, as it does after an edit."""
    runs = SequenceMatcher(None, sent, stored).get_matching_blocks()[:-1]
    return runs[-1].a + runs[-1].size if any(run.size > 1 for run in runs) else 0
