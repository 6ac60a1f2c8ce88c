"""Reads the log in batches for followers. Those that stand at one place share one reading."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from palace_core.model import USES, Cursor, Event, Memory
from palace_core.store.interface import Store
from palace_core.store.query import Query


@dataclass(frozen=True)
class Batch:
    """The next stretch of the log."""

    events: Sequence[Event]
    memories: Sequence[Memory]
    """The subjects of those events as they stand now. Erased ones are missing."""

    @property
    def cursor(self) -> Cursor:
        return self.events[-1].cursor

    @property
    def changed(self) -> set[int]:
        """The serials of the subjects, except those that were only used or given feedback."""
        return {event.serial for event in self.events if event.type not in USES}


class _Round(threading.local):
    is_open = False
    last: tuple[Cursor, Batch] | None = None
    """Where a batch began that reached the end of the log."""


class Batches:
    """Reads the next batch after a cursor."""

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
