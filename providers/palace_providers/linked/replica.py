"""What others wrote in a linked palace, guarded and indexed inside the user's own folder.

Searching needs vectors, indexes and cursors. Kept here, they never dirty a committed database.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from palace_core import UnavailableError
from palace_core.backend import Backend
from palace_core.plugin import START, Cursor, Query, StaleCursorError, Store, View
from palace_providers.linked import copies
from palace_providers.linked.link import LinkedPalace

if TYPE_CHECKING:
    from palace_core.recall.retriever import Retriever

_CURSOR = "cursor:source"
_PAGE = 200


class Replica:
    """Follows a linked palace's log into a store of the user's own."""

    def __init__(self, retriever: Retriever, owner: Backend, link: LinkedPalace) -> None:
        self.retriever = retriever
        self.store = retriever.backend.store
        self._owner, self._link = owner, link
        self._writer = View(retriever.backend, actor="import")

    def follow(self, source: Store) -> None:
        """Read the source's log from where this left off. Each page that is read is kept."""
        while True:
            try:
                events = source.events(Cursor(self.store.mark(_CURSOR) or START), limit=_PAGE)
            except StaleCursorError:  # another branch's file, whose log went another way
                self._keep_only({memory.id for memory in source.stream(Query())})
                continue
            if not events:
                return copies.scrub(self.store, self._empty_indexes)
            ids = {event.subject for event in events}
            foreign = ids - {own.id for own in self._owner.store.memories(Query(ids=ids))}
            found = source.memories(Query(ids=foreign, order="written"))
            admitted = [c for m in found if (c := copies.incoming(self._owner, self._link, m))]
            with self.store.transaction():
                copies.put(self._writer, self.store, admitted, ids - {m.id for m in admitted})
                self.store.put_marks({_CURSOR: events[-1].cursor})

    def empty(self) -> None:
        self._keep_only(set())
        copies.scrub(self.store, self._empty_indexes)

    def _keep_only(self, ids: set[str]) -> None:
        with self.store.transaction():
            held = {memory.id for memory in self.store.stream(Query())}
            copies.put(self._writer, self.store, [], held - ids)
            self.store.put_marks({_CURSOR: None})

    def _empty_indexes(self) -> None:
        deadline = self.retriever.backend.deadline
        if not all(index.reset(deadline(2)) for index in self.retriever.upkeep.indexes):
            raise UnavailableError("another process is indexing it.")
