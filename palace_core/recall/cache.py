"""What one recall leaves for the next, kept true by the log.

Each thing is kept with the version at which it was true, and a change makes a new one. So threads
need no lock: what a late one adds to an old cache is only lost.
"""

from contextlib import suppress
from typing import NamedTuple

from palace_core.model import Cursor
from palace_core.recall.candidates import CandidateCache
from palace_core.scopes import Area
from palace_core.store import Query, StaleCursorError, Store
from palace_core.store.interface import REPAIRED

LISTABLE = 20_000
"""Up to this many memories pass a filter, an index is told which. Beyond, its answer is sifted."""

Listing = frozenset[int] | None
"""The serials that pass a filter. None if they are too many."""

_CANDIDATE_BYTES = 20 * 2**20
_LISTED = 10 * LISTABLE
_SPEAKERS, _CALLERS = 32, 1000
_MOST_CHANGES = 2000
"""After more than these, it is quicker to begin again."""


class StoreVersion(NamedTuple):
    """While it stays the same, so does every memory."""

    repaired: str | None
    head: Cursor

    @classmethod
    def of(cls, store: Store) -> "StoreVersion":
        return cls(store.mark(REPAIRED), store.head())


class RecallCache:
    """The candidates and listings that earlier recalls have read."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._candidates: tuple[StoreVersion | None, CandidateCache] = None, CandidateCache(store)
        self._listings: dict[object, tuple[StoreVersion, Listing]] = {}
        self._listed = 0
        self._named: dict[tuple[Area, ...], tuple[str, ...]] = {}

    def candidates(self, now: StoreVersion) -> CandidateCache:
        then, candidates = self._candidates
        if candidates.bytes_held > _CANDIDATE_BYTES:
            candidates = CandidateCache(self._store)
        elif then != now:
            changed = self._changed(then, now)
            candidates = (
                CandidateCache(self._store) if changed is None else candidates.without(changed)
            )
        self._candidates = now, candidates
        return candidates

    def listing(self, now: StoreVersion, query: Query) -> Listing:
        if not chooses_by_scope(query):
            return self._list(query)
        # Such a query comes again and again, each time with other turns to leave out.
        listing = self._kept_listing(now, query.but(without_serials=()))
        left_out = query.without_serials
        return listing.difference(left_out) if listing and left_out else listing

    def named(self, areas: tuple[Area, ...]) -> tuple[str, ...]:
        """The speakers whom the last few questions about these areas named."""
        return self._named.get(areas, ())

    def note_named(self, areas: tuple[Area, ...], speakers: list[str]) -> None:
        if len(self._named) > _CALLERS:
            self._named = {}
        self._named[areas] = tuple(speakers[:_SPEAKERS])

    def _kept_listing(self, now: StoreVersion, query: Query) -> Listing:
        states = None if query.states is None else tuple(query.states)
        key = query.areas, states, tuple(query.without_kinds)
        then, listing = self._listings.get(key, (None, None))
        if then == now:
            return listing
        if (changed := self._changed(then, now)) is None:
            if self._listed > _LISTED:
                self._listings, self._listed = {}, 0
            listing = self._list(query)
            self._listed += len(listing or ()) + 100
        elif listing is not None and changed:
            passing = self._store.serials(query.but(serials=changed))
            listing = (listing - changed).union(passing)
            listing = listing if len(listing) <= LISTABLE else None
        self._listings[key] = now, listing
        return listing

    def _list(self, query: Query) -> Listing:
        serials = self._store.serials(query.but(limit=LISTABLE + 1))
        return frozenset(serials) if len(serials) <= LISTABLE else None

    def _changed(self, then: StoreVersion | None, now: StoreVersion) -> set[int] | None:
        if then is not None and then.repaired == now.repaired:
            with suppress(StaleCursorError):  # restored from a backup, or rolled back
                if self._store.backlog(then.head) <= _MOST_CHANGES:
                    return self._store.changed_since(then.head)
        return None


def chooses_by_scope(query: Query) -> bool:
    """Whether most memories in the query's areas are likely to pass."""
    return query == Query(
        searchable=True,
        areas=query.areas,
        states=query.states,
        without_kinds=query.without_kinds,
        without_serials=query.without_serials,
    )
