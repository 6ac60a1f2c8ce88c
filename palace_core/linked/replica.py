"""What others wrote in a linked palace, guarded and indexed inside the user's own folder.

Searching needs vectors, indexes and cursors. Kept here, they never dirty a committed database.
"""

from __future__ import annotations

import threading

from palace_core.engine import Engine
from palace_core.errors import UnavailableError
from palace_core.failures import Failures
from palace_core.files import make_private_folder
from palace_core.interfaces import Site
from palace_core.linked import copies
from palace_core.linked.link import DATABASE, LinkedPalace
from palace_core.linked.links import REPLICAS, Links
from palace_core.loading import boundary
from palace_core.model import START, Cursor
from palace_core.recall.desk import Desk
from palace_core.store import Query, StaleCursorError, Store
from palace_core.store.sqlite import SqliteStore
from palace_core.upkeep.keeper import Keeper
from palace_core.view import View

_CURSOR = "cursor:source"
_PAGE = 200


class Replica(Engine):
    """An engine with the user's settings, plugins and model. No hook or system runs in it."""

    def __init__(self, owner: Engine, link: LinkedPalace) -> None:
        self._owner, self._link = owner, link
        self._clock, self._thread = owner.now, threading.local()
        self.config, self.plugins = owner.config, owner.plugins
        self.home = owner.home / REPLICAS / link.key
        make_private_folder(self.home)
        self.store = SqliteStore(self.home / DATABASE)
        self.failures = Failures(self.store, self.now)
        self.vectors = owner.vectors and owner.vectors.for_store(self.store, self.failures)
        self.site = Site(self.home / "indexes", self.store, self.vectors, is_replica=True)
        self.indexes = self.plugins.registered(
            "register_indexes", site=self.site, config=self.config
        )
        self.desk = Desk(self.store)
        self.links = Links(self, shared=None)
        self.keeper = Keeper(self)
        self.keeper.hooks, self.keeper.systems = [], []
        self._writer = View(self, actor="import")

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

    def close(self) -> None:
        self.keeper.stop()
        for index in self.indexes.values():
            with boundary():
                index.close()
        self.store.close()

    def _keep_only(self, ids: set[str]) -> None:
        with self.store.transaction():
            held = {memory.id for memory in self.store.stream(Query())}
            copies.put(self._writer, self.store, [], held - ids)
            self.store.put_marks({_CURSOR: None})

    def _empty_indexes(self) -> None:
        if not all(index.reset(self.keeper.deadline(2)) for index in self.keeper.indexes):
            raise UnavailableError("another process is indexing it.")
