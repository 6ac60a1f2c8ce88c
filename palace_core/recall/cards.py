"""Candidates that this process has read before, kept for as long as the log leaves them alone."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

from palace_core.model import Cursor, Memory
from palace_core.store import Query, StaleCursorError, Store

_ROOM = 16 * 2**20
_CARD_BYTES = 2000
"""Roughly, apart from its text."""
_MOST_CHANGES = 2000


class Card(dict[Callable[[Memory], Any], Any]):
    """A memory, and what has been measured of it: `card[measure]` is `measure(memory)`."""

    __slots__ = ("memory",)

    def __init__(self, memory: Memory) -> None:
        self.memory = memory

    def __missing__(self, measure: Callable[[Memory], Any]) -> Any:
        self[measure] = value = measure(self.memory)
        return value


def to_hand_out(memory: Memory) -> Memory:
    """A copy, as a caller may change its `data`."""
    own = copy(memory)
    vars(own)["data"] = deepcopy(memory.data) if memory.data else {}
    return own


class Desk:
    """What one recall leaves for the next."""

    def __init__(self) -> None:
        self.named: tuple[str, ...] = ()
        """The speakers whom the last few questions named."""
        self._deck: Deck | None = None

    def deck(self, store: Store, head: Cursor) -> Deck:
        self._deck = deck = self._deck.as_of(head) if self._deck else Deck(store, head)
        return deck


@dataclass
class Deck:
    """Cards that are true as of one place in the log.

    A change to the store makes a new deck, so threads need no lock: what a late one adds to
    the old deck is only lost.
    """

    store: Store
    head: Cursor
    _cards: dict[int, Card] = field(default_factory=dict)
    _bytes: int = 0

    def as_of(self, head: Cursor) -> Deck:
        if self._bytes > _ROOM:
            return Deck(self.store, head)
        if head == self.head:
            return self
        with suppress(StaleCursorError):  # restored from a backup, or rolled back
            if self._cards and self.store.backlog(self.head) <= _MOST_CHANGES:
                cards = self._cards.copy()
                for serial in self.store.changed_since(self.head):
                    cards.pop(serial, None)
                return Deck(self.store, head, cards, self._bytes)
        return Deck(self.store, head)

    def cards(self, serials: Collection[int], allowed: Query) -> list[Card]:
        """In the order written. The serials must have passed `allowed` in this same recall."""
        cards = self._cards
        if unread := [serial for serial in serials if serial not in cards]:
            for memory in self.store.memories(replace(allowed, serials=unread)):
                cards[memory.serial] = Card(memory)
                data = len(repr(memory.data)) if memory.data else 0
                self._bytes += _CARD_BYTES + 3 * (len(memory.text) + data)
        return [cards[serial] for serial in sorted(serials) if serial in cards]
