"""Reads the log in batches for followers. Those that stand at one place share one reading."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from palace_core.interfaces import Batch
from palace_core.model import Cursor
from palace_core.store import Query, Store


class _Round(threading.local):
    is_open = False
    last: tuple[Cursor, Batch] | None = None
    """Where a batch began that reached the end of the log."""


class Batches:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._round = _Round()

    @contextmanager
    def shared(self) -> Iterator[None]:
        """For this thread's round of followers. No memory is held on to after it."""
        self._round.is_open = True
        try:
            yield
        finally:
            self._round.is_open, self._round.last = False, None

    def next(self, after: Cursor, through: Cursor, limit: int) -> Batch:
        began, batch = self._round.last or (None, None)
        # Memories change only by events, so they stand as they were read while none has followed.
        is_the_same = batch and began == after and len(batch.events) <= limit
        if not (batch and is_the_same and batch.cursor == through == self._store.head()):
            events = self._store.events(after, through=through, limit=limit)
            subjects = Query(serials={event.serial for event in events}, order="written")
            batch = Batch(events, self._store.memories(subjects))
            if self._round.is_open and events and batch.cursor == through:
                self._round.last = after, batch
        return Batch(list(batch.events), list(batch.memories))
