"""What a program reads back: the context for a prompt, and a search."""

from typing import Any

from memories.callers import Caller
from memories.drawers.captures import words_hash
from memories.models import Capture, Drawer, Origin, Source
from memories.readers.chats.model_messages import read_messages
from memories.readers.chats.records import Record
from memories.readers.chats.turns import Turn
from memories.recall.scope import scope_for
from memories.scope import Scope
from memories.text.private import without_private
from memories.text.tokens import clipped, count_tokens
from palace.context import briefing
from palace.context.budget import Page
from palace.context.identity import identity_text
from palace.context.markup import escape_tags
from palace.context.search import fill_for_prompt, search, start_recall
from palace.programs import wings
from palace.programs.catch_up import catch_up

TOKENS = 1500
IDENTITY_SHARE, BRIEFING_SHARE = 0.2, 0.6  # the second includes the first


def get_context(
    *,
    caller: Caller,
    wing: str,
    messages: list[Record],
    user: str = "",
    persona: str = "",
    budget: int = TOKENS,
) -> dict[str, Any]:
    """Return a briefing and the memories that bear on the user's last message, as text for the
    model's instructions. Turns that are among the messages are left out."""
    turns = read_messages(messages)
    prompt = next((turn.text for turn in reversed(turns) if turn.origin == Origin.USER), "")
    caller, name = _reader(caller, wing, user)
    scope = scope_for(caller, wing=name, shared=True, persona=persona)
    in_view, current = _find_in_view(scope, turns)
    catch_up(scope, unwanted=in_view)
    run = start_recall(without_private(prompt, is_prompt=True))

    identity = "" if user else _identity(int(budget * IDENTITY_SHARE))
    opening = Page(
        int(budget * BRIEFING_SHARE) - count_tokens(identity),
        home=name,
        is_in_view=lambda drawer, _: drawer.pk in in_view,
    )
    briefing.write(opening, scope, current=current)
    recalled = Page(
        budget - count_tokens(f"{identity}\n{opening.text}\n"),
        home=name,
        is_in_view=lambda drawer, text: (
            drawer.pk in in_view
            or any(each == drawer and text in words for each, words in opening.shown)
        ),
    )
    if run and scope.wing_ids:
        fill_for_prompt(recalled, run, scope, lambda each: each.id in in_view)
    text = "\n".join(filter(None, [identity, opening.text, recalled.text]))
    return {"text": text, "tokens": count_tokens(text)}


def search_memory(*, caller: Caller, wing: str, user: str = "", **asked: Any) -> dict[str, Any]:
    """Search a wing with the shared wings, or only what is stored for one of its users."""
    caller, name = _reader(caller, wing, user)
    catch_up(scope_for(caller, wing=name))
    return search(caller=caller, wing=name, shared=True, **asked)


def _reader(caller: Caller, wing: str, user: str) -> tuple[Caller, str]:
    """Return who reads, and which wing. A program's user is not the owner, and sees no other."""
    if not user:
        wings.check_access(caller, wing)
        return caller, wing
    name = wings.name_for_user(wing, user)
    return wings.confine(caller, wing, name), name


def _identity(tokens: int) -> str:
    text = clipped(escape_tags(identity_text()), tokens - 20) if tokens > 20 else ""
    return text and f"<palace-identity>\n{text}\n</palace-identity>"


def _find_in_view(scope: Scope, turns: list[Turn]) -> tuple[set[int], Source | None]:
    """Return the drawers that hold these turns, and their conversation if they are all of it."""
    hashes = {words_hash(turn.origin, turn.text) for turn in turns}
    same = Capture.objects.filter(source__wing__in=scope.wing_ids, words__in=hashes)
    keys = list(same.values_list("turn_key", flat=True))
    drawers = Drawer.objects.recallable(scope).filter(turn_key__in=keys, corrected=False)
    ids = set(drawers.values_list("pk", flat=True))
    latest = Source.objects.filter(drawers=max(ids)).first() if ids else None
    others = Drawer.objects.recallable(scope).filter(source=latest).exclude(pk__in=ids)
    return ids, None if latest and others.exists() else latest
