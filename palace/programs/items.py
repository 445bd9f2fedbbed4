"""Items: JSON objects that a program keeps under a namespace and a key, as in LangGraph's store.

An item is a note whose text is the JSON of the fields that are searched. Its locator has the rest.
Each namespace is a room, so that a search ranks only the items under the namespace that it names.
"""

import json
import operator
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from django.utils import timezone

from knowledge import queries
from memories import limits
from memories.callers import Caller
from memories.db.locks import lock_until_commit
from memories.drawers.store import revise, store
from memories.errors import InvalidInput, TooLarge
from memories.models import Drawer, DrawerQuerySet, Origin, Status, Wing
from memories.recall.hits import Options
from memories.recall.scope import scope_for
from memories.recall.search import Search
from memories.scope import Scope
from memories.text.masking import masked
from memories.text.storable import derived_name, digest, storable
from memories.wings.manage import get_or_create_room
from palace.programs import wings
from palace.programs.catch_up import catch_up

Value = dict[str, Any]

MOST_RANKED = 1000
NOTHING_SEARCHED = "{}"
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
OPERATORS = ("$eq", "$ne", *_ORDERINGS)


def put_item(
    *,
    caller: Caller,
    wing: str,
    namespace: list[str],
    key: str,
    value: Value,
    index: Sequence[str] | None = None,
) -> dict[str, Any]:
    """Store a JSON object under a namespace and a key, in place of any that is there."""
    searched = {name: each for name, each in value.items() if index is None or name in index}
    text = _to_text(searched)
    rest = _to_text({name: each for name, each in value.items() if name not in searched})
    locator = {"namespace": _path(namespace), "key": key, "rest": rest}
    home = wings.open_beside(caller, wing, wings.name_for_items(wing), Wing.Kind.LIBRARY)
    now = timezone.now()
    if drawer := _lock_item(caller, wing, namespace, key):
        if (drawer.text, drawer.locator) != (text, locator):
            revise([drawer.pk], reason="Put again", text=text, locator=locator, occurred_at=now)
            drawer.refresh_from_db()
        return _item_of(drawer)
    drawer = Drawer(
        text=text,
        locator=locator,
        origin=Origin.ASSISTANT,
        wing=home,
        room=get_or_create_room(home, _room_name(namespace)),
        persona=caller.persona,
        created_at=now,
        occurred_at=now,
    )
    store([drawer], reason="Put", live=True)
    return _item_of(drawer)


def delete_item(*, caller: Caller, wing: str, namespace: list[str], key: str) -> dict[str, bool]:
    """Retract an item. Like any drawer, it stays in the history until the owner erases it."""
    if drawer := _lock_item(caller, wing, namespace, key):
        revise([drawer.pk], reason="The program deleted it", status=Status.RETRACTED)
    return {"deleted": bool(drawer)}


def get_item(*, caller: Caller, wing: str, namespace: list[str], key: str) -> dict[str, Any]:
    """Return the item with this namespace and key, or null."""
    drawer = _find_item(_scope(caller, wing), namespace, key)
    return {"item": drawer and _item_of(drawer)}


def search_items(
    *,
    caller: Caller,
    wing: str,
    namespace: Sequence[str] = (),
    query: str = "",
    filter: Value | None = None,
    limit: int = 10,
    offset: int = 0,
) -> dict[str, Any]:
    """List the items in and below a namespace, newest first. With a query, those that bear on it
    come first, and have a score."""
    scope = _scope(caller, wing)
    below = _items(scope).filter(locator__namespace__startswith=_path(namespace))
    scores = _rank(scope, below, query, MOST_RANKED if filter else offset + limit)
    ranked = sorted(below.filter(pk__in=scores), key=lambda each: (-scores[each.pk], -each.pk))
    others = below.exclude(pk__in=scores).order_by("-occurred_at", "-pk").iterator()
    items = (_item_of(each, scores.get(each.pk)) for each in chain(ranked, others))
    matching = (item for item in items if not filter or _matches(item["value"], filter))
    return {"results": list(islice(matching, offset, offset + limit))}


def list_namespaces(*, caller: Caller, wing: str) -> dict[str, Any]:
    """List the namespaces that have items."""
    paths = _items(_scope(caller, wing)).values_list("locator__namespace", flat=True).distinct()
    return {"results": sorted(path.split(".")[:-1] for path in paths)}


def _scope(caller: Caller, wing: str) -> Scope:
    name = wings.name_for_items(wing)
    return scope_for(wings.confine(caller, wing, name), wing=name)


def _items(scope: Scope) -> DrawerQuerySet:
    items = Drawer.objects.recallable(scope).filter(persona=scope.persona)
    return items.filter(locator__has_key="namespace")


def _lock_item(caller: Caller, wing: str, namespace: list[str], key: str) -> Drawer | None:
    lock_until_commit(f"item {digest(wing.upper(), _path(namespace), key)}")
    return _find_item(_scope(caller, wing), namespace, key)


def _find_item(scope: Scope, namespace: list[str], key: str) -> Drawer | None:
    place = {"namespace": _path(namespace), "key": key}
    in_room = _items(scope).filter(room__name__iexact=_room_name(namespace))
    return in_room.filter(locator__contains=place).order_by("pk").last()


def _path(namespace: Sequence[str]) -> str:
    """Each label ends with a full stop, so that `ana` is not taken for the start of `anatol`."""
    return "".join(f"{label}." for label in namespace)


def _room_name(namespace: Sequence[str]) -> str:
    return f"{derived_name('.'.join(namespace)[:40], '')}-{digest(*namespace)[:12]}"


def _rank(scope: Scope, items: DrawerQuerySet, query: str, limit: int) -> dict[int, float]:
    """Return the scores of the items that bear on the query most."""
    searched = items.exclude(text=NOTHING_SEARCHED)
    if not (query.strip() and limit and searched.exists()):
        return {}
    catch_up(scope)
    rooms = tuple(searched.values_list("room", "room__name").distinct())
    # A fixed depth keeps the order the same from one page to the next.
    depth = limits.RESULTS if limit <= limits.RESULTS else MOST_RANKED
    options = Options(limit=depth, collapse=False, mmr_lambda=1, embedding_seconds=None)
    hits = Search(query, options, queries.related_facts).within(replace(scope, rooms=rooms))
    return {hit.drawer.pk: hit.score for hit in hits if hit.drawer.text != NOTHING_SEARCHED}


def _item_of(drawer: Drawer, score: float | None = None) -> dict[str, Any]:
    try:
        searched = {**json.loads(drawer.text)}
    except (ValueError, TypeError):  # the owner has corrected it into plain words
        searched = {"text": drawer.text}
    return {
        "id": drawer.uid,
        "namespace": drawer.locator["namespace"].split(".")[:-1],
        "key": drawer.locator["key"],
        "value": json.loads(drawer.locator["rest"]) | searched,
        "created_at": drawer.created_at,
        "updated_at": drawer.occurred_at,
        "score": score,
    }


def _to_text(value: Value) -> str:
    text = storable(json.dumps(_masked_within(value), ensure_ascii=False))
    if len(text) > limits.DRAWER_CHARACTERS:
        raise TooLarge(
            f"value: As JSON it has {len(text)} characters. Use at most {limits.DRAWER_CHARACTERS}."
        )
    # Some secrets are known only by their field's name, as in {"password": "..."}.
    try:
        json.loads(text := masked(text))
    except ValueError:
        raise InvalidInput(
            "value: It holds a secret that cannot be masked. Leave it out."
        ) from None
    return text


def _masked_within(data: Any) -> Any:
    match data:
        case str():
            return masked(data)
        case dict():
            return {name: _masked_within(each) for name, each in data.items()}
        case list():
            return list(map(_masked_within, data))
    return data


def operators_in(condition: Any) -> Iterator[str]:
    for name, inner in condition.items() if isinstance(condition, dict) else ():
        yield from [name] if name.startswith("$") else operators_in(inner)


def _matches(value: Any, condition: Any) -> bool:
    if not isinstance(condition, dict):
        return bool(value == condition)
    return all(_holds(value, name, operand) for name, operand in condition.items())


def _holds(value: Any, name: str, operand: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _ORDERINGS:
        return isinstance(value, dict) and _matches(value.get(name), operand)
    with suppress(TypeError, ValueError):
        return bool(_ORDERINGS[name](float(value), float(operand)))
    are_texts = isinstance(value, str) and isinstance(operand, str)  # such as ISO dates
    return are_texts and bool(_ORDERINGS[name](value, operand))
