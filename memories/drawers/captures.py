"""Pairing the turns that hooks captured with the same turns in a log, whichever comes first.

Turns are matched by conversation, origin and words. Each turn pairs only once, so words that were
said twice stay two turns. A log may also show that a captured prompt was not the user's.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import groupby

from django.db.models import Q
from django.utils import timezone

from memories.db import tombstones
from memories.drawers.store import revise
from memories.drawers.turns import storable_words
from memories.models import Capture, Drawer, DrawerQuerySet, Origin, Source, Status
from memories.readers.chats.turns import Turn
from memories.text.locators import CONFINED
from memories.text.storable import digest
from memories.text.wrappers import PASTED, cut_at_pastes

RECENT_DRAWERS = 500
# A resumed session repeats its parent's turns under another id, but with their original times.
SAME_MOMENT = timedelta(minutes=1)
# A hook sees a slash command as typed. The log has only the words after it, which may be a path.
_LEADING_COMMANDS = re.compile(r"\A\s*(?:/[\w:-]+\s+)+(?=\S)")

AUTOMATIC_REASON = "The session's log shows that a program submitted this, and not the user"
# A capture's event has this prefix while it stands for an automatic prompt that is in the log, but
# that no hook has reported yet.
UNREPORTED_PREFIX = "automatic:"


def words_hash(origin: str, text: str) -> str:
    """Hash a turn's words so that a hook's version and a log's version give the same result."""
    words = storable_words(origin, text)
    if origin == Origin.USER:
        words = _LEADING_COMMANDS.sub("", words)
    return digest(origin, "".join(words.split()))


def find_logged_key(source: Source, turn: Turn) -> str:
    """Return the key of the same turn if it was mined already and is unpaired, or else ""."""
    if not source.was_mined:
        return ""
    paired = source.captures.values("turn_key")
    said = Q(origin=turn.origin) | Q(locator__has_key=PASTED)
    latest = source.drawers.filter(said).exclude(turn_key__in=paired)
    return key_of_turn_saying(turn.origin, turn.text, latest)


def key_of_turn_saying(origin: str, text: str, drawers: DrawerQuerySet) -> str:
    """Return the key of the latest of these turns that was stored with this text, or else ""."""
    ids = list(drawers.order_by("-position").values_list("pk", flat=True)[:RECENT_DRAWERS])
    as_mined = Drawer.history.filter(id__in=ids, revision=1).order_by("-position", "id")
    stretches = cut_at_pastes(text) if origin == Origin.USER else [(text, False)]
    wanted = words_hash(origin, "\n".join(stretch for stretch, _ in stretches))
    for key, parts in groupby(as_mined.values_list("turn_key", "text"), key=lambda row: row[0]):
        if words_hash(origin, "".join(reversed([words for _, words in parts]))) == wanted:
            return key
    return ""


class UnmatchedCaptures:
    """The captured turns that a source's log has not reached yet. They are last in the source."""

    def __init__(self, source: Source) -> None:
        self._source = source
        keys = source.captures.filter(is_logged=False).values_list("turn_key", flat=True)
        self.drawers = list(source.drawers.filter(turn_key__in=list(keys)).order_by("position"))

    def merge_with_log(self, turns: Sequence[Turn], drafts: list[Drawer]) -> Iterator[Drawer]:
        """Yield the log's drafts in order, with captured drawers in place of their duplicates.

        Captured drawers that the log does not have yet come last.
        """
        open_captures = Capture.objects.filter(source__wing=self._source.wing_id, is_logged=False)
        if not open_captures.exists():
            yield from drafts
            return
        hashes = {digest(turn.key): words_hash(turn.origin, turn.text) for turn in turns}
        waiting = defaultdict(list)
        for each in open_captures.filter(words__in=hashes.values()).order_by("pk"):
            waiting[each.words].append(each)

        rest = {drawer.pk: drawer for drawer in self.drawers}
        for key, group in groupby(drafts, key=lambda draft: draft.turn_key):
            first, *others = group
            if not (capture := self._match(waiting[hashes[key]], first)):
                yield from (first, *others)
                continue
            for pk in self._pair(capture, key):
                if drawer := rest.pop(pk, None):
                    kept = {CONFINED: True} if CONFINED in drawer.locator else {}
                    drawer.locator = first.locator | kept
                    drawer.occurred_at = first.occurred_at or drawer.occurred_at
                    yield drawer
        yield from rest.values()

    def _match(self, captures: list[Capture], draft: Drawer) -> Capture | None:
        for capture in captures:
            is_simultaneous = (
                draft.occurred_at and abs(capture.at - draft.occurred_at) < SAME_MOMENT
            )
            if capture.source_id == self._source.pk or is_simultaneous:
                captures.remove(capture)
                return capture
        return None

    def _pair(self, capture: Capture, key: str) -> list[int]:
        """Give a capture's drawers the log's key. If they were erased, mark that key as erased."""
        drawers = Drawer.objects.filter(source=capture.source_id, turn_key=capture.turn_key)
        if not (ids := list(drawers.order_by("part").values_list("pk", flat=True))):
            tombstones.mark_erased_turns(self._source, [key])
        drawers.update(turn_key=key)
        capture.turn_key, capture.is_logged = key, True
        capture.save()
        return ids


def retract_automatic_prompts(source: Source, prompts: Sequence[Turn]) -> int:
    """Retract prompts that were stored as the user's, when the log shows that a program sent them.

    A hook is often not told who submitted a prompt, and the log says so only a moment later. Call
    this after the log's other turns are paired. Return how many drawers were retracted.
    """
    keyed = {digest(prompt.key): prompt for prompt in prompts}
    seen = set(source.captures.filter(turn_key__in=keyed).values_list("turn_key", flat=True))
    waiting = list(source.captures.filter(is_logged=False))
    for key, prompt in keyed.items():
        if key in seen:
            continue
        if capture := next((each for each in waiting if _is_capture_of(each, prompt)), None):
            waiting.remove(capture)
            source.drawers.filter(turn_key=capture.turn_key).update(turn_key=key)
        else:
            capture = Capture(
                source=source,
                event=f"{UNREPORTED_PREFIX}{key}",
                words=words_hash(Origin.USER, prompt.text),
                at=prompt.time or timezone.now(),
            )
        capture.turn_key, capture.is_logged = key, True
        capture.save()

    stored = Drawer.objects.filter(source__wing=source.wing_id, turn_key__in=keyed)
    vouched = Q(confirmed=True) | Q(corrected=True)
    wrong = stored.exclude(turn_key="").filter(origin=Origin.USER).exclude(vouched)
    ids = list(wrong.values_list("pk", flat=True))
    changes = {"origin": Origin.TOOL, "speaker": "", "status": Status.RETRACTED}
    revise(ids, reason=AUTOMATIC_REASON, held_until=None, **changes)
    return len(ids)


def claim_automatic_prompt(source: Source, turn: Turn) -> bool:
    """Pair a hook's late event with an automatic prompt from the log. Return True if one fits."""
    if not (source.was_mined and turn.time):
        return False
    shown = source.captures.filter(
        event__startswith=UNREPORTED_PREFIX,
        words=words_hash(turn.origin, turn.text),
        at__range=(turn.time - SAME_MOMENT, turn.time + SAME_MOMENT),
    )
    return bool(Capture.objects.filter(pk__in=shown.values("pk")[:1]).update(event=turn.key))


def _is_capture_of(capture: Capture, prompt: Turn) -> bool:
    if capture.words == words_hash(Origin.USER, prompt.text):
        return True
    if not (prompt.time and abs(capture.at - prompt.time) < SAME_MOMENT):
        return False
    # The log wraps another agent's message in a notice, but the hook gets the bare message.
    parts = capture.source.drawers.filter(turn_key=capture.turn_key, origin=Origin.USER)
    captured = "".join(parts.order_by("part").values_list("text", flat=True))
    return captured.startswith("<") and captured in storable_words(Origin.USER, prompt.text)
