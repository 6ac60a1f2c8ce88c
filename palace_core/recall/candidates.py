"""Candidates as they were read from the store, with what has been measured of them."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any

from palace_core.model import Memory
from palace_core.store import Query, Store


class Candidate(dict[Callable[[Memory], Any], Any]):
    """A memory, and what has been measured of it: `candidate[measure]` is `measure(memory)`."""

    __slots__ = ("memory",)

    def __init__(self, memory: Memory) -> None:
        self.memory = memory

    def __missing__(self, measure: Callable[[Memory], Any]) -> Any:
        self[measure] = value = measure(self.memory)
        return value


def _size(memory: Memory) -> int:
    """Roughly, in bytes, once it is measured. Chinese has two terms for each character."""
    text, data = memory.indexed_text, repr(memory.data) if memory.data else ""
    return 2000 + (3 if text.isascii() else 18) * len(text) + 4 * len(data)


@dataclass
class CandidateCache:
    """Reads each memory, and its vectors, from the store once."""

    store: Store
    bytes_held: int = 0
    _candidates: dict[int, Candidate] = field(default_factory=dict)
    _vectors: dict[int, bytes] = field(default_factory=dict)

    def without(self, serials: Collection[int]) -> CandidateCache:
        candidates = replace(
            self, _candidates=self._candidates.copy(), _vectors=self._vectors.copy()
        )
        for serial in serials:
            candidates._candidates.pop(serial, None)
            candidates._vectors.pop(serial, None)
        return candidates

    def candidates(self, serials: Collection[int], allowed: Query) -> list[Candidate]:
        """In the order written. The serials must have passed `allowed` in this same recall."""
        candidates = self._candidates
        if unread := [serial for serial in serials if serial not in candidates]:
            for memory in self.store.memories(allowed.but(serials=unread)):
                candidates[memory.serial] = Candidate(memory)
                self.bytes_held += _size(memory)
        return [candidates[serial] for serial in sorted(serials) if serial in candidates]

    def vectors(self, model: str, serials: Collection[int]) -> dict[int, bytes]:
        """As `Store.vectors`. It is only ever asked for one model."""
        held = self._vectors
        if unread := [serial for serial in serials if serial not in held]:
            held.update(read := self.store.vectors(model, unread))
            self.bytes_held += sum(map(len, read.values()))
        return {serial: held[serial] for serial in serials if serial in held}
