"""What one recall leaves for the next, kept true by the log.

Each thing is kept with the place in the log at which it was true, and a change makes a new one.
So threads need no lock: what a late one adds to an old deck is only lost.
"""

from contextlib import suppress
from dataclasses import replace

from palace_core.model import START, Cursor
from palace_core.recall.cards import Deck
from palace_core.store import Query, StaleCursorError, Store

LISTABLE = 20_000
"""Up to this many memories pass a filter, an index is told which. Beyond, its answer is sifted."""

REPAIRED = "repaired"
"""A mark that changes with each repair, since that mends rows and leaves no event."""

Listing = frozenset[int] | None
"""The serials that pass a filter. None if they are too many."""

_DECK_BYTES = 20 * 2**20
_LISTED = 10 * LISTABLE
_MOST_CHANGES = 2000
"""After more than these, it is quicker to begin again."""


def list_passing(store: Store, query: Query) -> Listing:
    serials = store.serials(replace(query, limit=LISTABLE + 1))
    return frozenset(serials) if len(serials) <= LISTABLE else None


class Desk:
    def __init__(self) -> None:
        self.named: tuple[str, ...] = ()
        """The speakers whom the last few questions named."""
        self._repaired: str | None = None
        self._deck: tuple[Cursor, Deck | None] = START, None
        self._listings: dict[object, tuple[Cursor, Listing]] = {}
        self._listed = 0

    def head(self, store: Store) -> Cursor:
        """Where the log ends. Ask it once for each recall, before anything else."""
        if (repaired := store.mark(REPAIRED)) != self._repaired:
            self._deck, self._listings, self._repaired = (START, None), {}, repaired
        return store.head()

    def deck(self, store: Store, head: Cursor) -> Deck:
        place, deck = self._deck
        if deck is None or deck.bytes_held > _DECK_BYTES:
            deck = Deck(store)
        elif place != head:
            changed = _changed(store, place)
            deck = Deck(store) if changed is None else deck.without(changed)
        self._deck = head, deck
        return deck

    def listing(self, store: Store, head: Cursor, query: Query) -> Listing:
        """For a query that has nothing but areas, states and kinds to leave out."""
        states = None if query.states is None else tuple(query.states)
        key = query.areas, states, tuple(query.without_kinds)
        place, listing = self._listings.get(key, (None, None))
        if place == head:
            return listing
        if place is None or (changed := _changed(store, place)) is None:
            if self._listed > _LISTED:
                self._listings, self._listed = {}, 0
            listing = list_passing(store, query)
            self._listed += len(listing or ()) + 100
        elif listing is not None and changed:
            listing = (listing - changed).union(store.serials(replace(query, serials=changed)))
            listing = listing if len(listing) <= LISTABLE else None
        self._listings[key] = head, listing
        return listing


def _changed(store: Store, since: Cursor) -> set[int] | None:
    with suppress(StaleCursorError):  # restored from a backup, or rolled back
        if store.backlog(since) <= _MOST_CHANGES:
            return store.changed_since(since)
    return None
