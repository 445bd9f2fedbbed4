"""A LangGraph store that keeps its items in Palace. It needs the package `langgraph`."""

import asyncio
import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    tokenize_path,
    validate_op_namespace,
)

from . import replies
from .operations import Palace


class PalaceStore(BaseStore):
    """Pass it to `graph.compile(store=...)`. Its items are in a private wing beside `wing`."""

    def __init__(self, palace: Palace, wing: str) -> None:
        self._palace, self._wing = palace, wing

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        for op in ops:
            validate_op_namespace(op)
        # As in LangGraph's own stores, a batch's reads do not see its writes.
        results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
        for op in ops:
            if isinstance(op, PutOp):
                self._write(op)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _write(self, op: PutOp) -> None:
        place: dict[str, Any] = {"wing": self._wing, "namespace": list(op.namespace), "key": op.key}
        if op.value is None:
            self._palace.delete_item(**place)
        else:
            self._palace.put_item(**place, value=dict(op.value), index=_searched_fields(op))

    def _read(self, op: GetOp | SearchOp | ListNamespacesOp) -> Result:
        if isinstance(op, GetOp):
            reply = self._palace.get_item(wing=self._wing, namespace=list(op.namespace), key=op.key)
            return Item(**_fields_of(reply["item"])) if reply["item"] else None
        if isinstance(op, SearchOp):
            found = self._palace.search_items(
                wing=self._wing,
                namespace=list(op.namespace_prefix),
                query=op.query,
                filter=op.filter,
                limit=op.limit,
                offset=op.offset,
            )["results"]
            return [SearchItem(**_fields_of(item), score=item["score"]) for item in found]
        namespaces = {
            tuple(labels[: op.max_depth])
            for labels in self._palace.list_namespaces(wing=self._wing)["results"]
            if all(_meets(labels, condition) for condition in op.match_conditions or ())
        }
        return sorted(namespaces)[op.offset : op.offset + op.limit]


def _searched_fields(op: PutOp) -> list[str] | None:
    """Return the top-level fields that the paths in `index` lead into, or None for all."""
    if op.index is None:
        return None
    fields = []
    for path in op.index or ():
        first = "".join(tokenize_path(path)[:1]) or "$"
        fields += [re.split(r"[.\[]", each.strip())[0] for each in first.strip("{}").split(",")]
    return None if {"$", "*"} & set(fields) else fields


def _fields_of(item: replies.Item) -> dict[str, Any]:
    return {
        "namespace": tuple(item["namespace"]),
        "key": item["key"],
        "value": item["value"],
        "created_at": datetime.fromisoformat(item["created_at"]),
        "updated_at": datetime.fromisoformat(item["updated_at"]),
    }


def _meets(labels: list[str], condition: MatchCondition) -> bool:
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(labels[::step], condition.path[::step], strict=False)
    return len(labels) >= len(condition.path) and all(want in (has, "*") for has, want in pairs)
