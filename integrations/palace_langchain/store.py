"""A LangGraph store whose items are memories of the kind `APPLICATION_STATE`."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
    validate_op_namespace,
)

from palace_core import APPLICATION_STATE, ConflictError, InvalidInputError, Memory, Palace
from palace_langchain import expiry, items, matching

_REVISIONS = 5
_FIRST_DEPTH = 64
"""Scores depend on how deep recall looks, so the early pages of a search all look this deep."""

_Scored = list[tuple[Memory, float | None]]


def checked_palace(palace: object) -> Palace:
    if not isinstance(palace, Palace):
        raise InvalidInputError(
            f"Give a Palace, not a {type(palace).__name__}. Palace.open(folder) makes one."
        )
    return palace


class PalaceStore(BaseStore):
    """A LangGraph store on Palace.

    `fields` are the paths that a put indexes unless it names its own. "$" is the whole value.
    """

    supports_ttl = True

    def __init__(
        self,
        palace: Palace | None = None,
        *,
        fields: Sequence[str] = ("$",),
        ttl: TTLConfig | None = None,
    ) -> None:
        expiry.check_ttl((ttl or {}).get("default_ttl"))
        self.palace = Palace.open() if palace is None else checked_palace(palace)
        self.ttl_config = ttl
        self._fields = fields
        self._system = self.palace.acting_as("system")

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Reads see none of the batch's puts, which are stored together or not at all."""
        ops = list(ops)
        for op in ops:
            _check(op)
        self.sweep_ttl()
        results = [self._read(op) for op in ops]
        if puts := {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}:
            with self._system.transaction():
                for op in puts.values():
                    self._write(op)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def sweep_ttl(self) -> int:
        """Forget what has expired, and say how many items that was. Every operation does this."""
        return expiry.sweep(self._system)

    def _read(self, op: Op) -> Result:
        if isinstance(op, PutOp):
            return None
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        base = self._system.scope
        if isinstance(op, GetOp):
            memory = self._find(op)
            if memory and op.refresh_ttl:
                expiry.refresh(self._system, [memory])
            return Item(**items.to_fields(memory, base)) if memory else None
        page = self._search(op)[op.offset : op.offset + op.limit]
        if op.refresh_ttl:
            expiry.refresh(self._system, [memory for memory, _ in page])
        return [SearchItem(**items.to_fields(memory, base), score=score) for memory, score in page]

    def _find(self, op: GetOp | PutOp) -> Memory | None:
        scope = items.scope_for(op.namespace)
        return self._system.latest(APPLICATION_STATE, items.key_for(op.key), scope=scope)

    def _search(self, op: SearchOp) -> _Scored:
        """What passes the filter, in order, at least to the end of the page."""
        enough = op.offset + op.limit
        passes = matching.to_test(op.filter or {})
        where: dict[str, Any] = {
            "kind": APPLICATION_STATE,
            "scope": items.scope_for(op.namespace_prefix),
        }
        if narrowing := matching.narrowing(op.filter or {}):
            where["data"] = {"value": narrowing}

        def newest(**more: Any) -> list[Memory]:
            memories = self._system.list(limit=None if op.filter else enough, **where, **more)
            return [memory for memory in memories if passes(memory.data["value"])]

        if not (op.query and op.query.strip()):
            return [(memory, None) for memory in newest()]
        depth = _FIRST_DEPTH
        while True:
            hits = self._system.recall(op.query, depth, **where)
            ranked: _Scored = [
                (hit.memory, max(hit.score, 0.0))
                for hit in hits
                if passes(hit.memory.data["value"])
            ]
            if len(ranked) >= enough:
                return ranked
            if len(hits) < depth:
                break
            depth *= 4
        # Recall leaves out what is not relevant, where a LangGraph store ranks it last.
        placed = {(memory.scope, memory.key) for memory, _ in ranked}
        rest = (each for each in newest(searchable=True) if (each.scope, each.key) not in placed)
        return [*ranked, *((memory, 0.0) for memory in rest)]

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        scopes = self._system.tally("scope", kind=APPLICATION_STATE, scope=items.scope_for(()))
        namespaces = {
            namespace[: op.max_depth]
            for namespace in (items.namespace_of(scope, self._system.scope) for scope in scopes)
            if all(matching.meets(namespace, each) for each in op.match_conditions or ())
        }
        return sorted(namespaces)[op.offset : op.offset + op.limit]

    def _write(self, op: PutOp) -> None:
        """Call it in a transaction, which an error then undoes."""
        palace = self._system
        if op.value is None:
            if memory := self._find(op):
                expiry.forget(palace, memory)
            return
        receipt = palace.remember(
            **items.to_details(op, self._fields),
            kind=APPLICATION_STATE,
            tier="semantic",
            at=palace.now(),  # so that putting the same value again is an update
            keep_revisions=_REVISIONS,
        )
        if any(finding.kind == "erased" for finding in receipt.findings):
            raise InvalidInputError(
                "Nothing was stored. The value holds text that was erased from Palace. Remove it."
            )
        if (memory := receipt.memory) is None:
            reasons = (each.message for each in receipt.findings if each.action == "reject")
            raise InvalidInputError(" ".join(["Nothing was stored.", *dict.fromkeys(reasons)]))
        if memory.conflicts_with:
            raise ConflictError(
                "Nothing was stored, as a person approved this item. To free its key, run: "
                f"palace forget {memory.conflicts_with}"
            )
        expiry.start(palace, memory)


def _check(op: object) -> None:
    if not isinstance(op, GetOp | PutOp | SearchOp | ListNamespacesOp):
        raise InvalidInputError(f"A {type(op).__name__} is not an operation of a store.")
    validate_op_namespace(op)
    if isinstance(op, PutOp):
        expiry.check_ttl(op.ttl)
    if isinstance(op, SearchOp | ListNamespacesOp) and min(op.limit, op.offset) < 0:
        raise InvalidInputError("limit and offset cannot be negative. Use 0 or more.")
