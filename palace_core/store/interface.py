"""What a store does. `palace_core.testing.contracts.StoreContract` checks an implementation."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from palace_core.errors import StoreError
from palace_core.model import START, Cursor, Event, Memory
from palace_core.store.query import Facet, Query

DISPOSABLE_MARKS = "cache:"
"""Marks under this prefix describe what is stored, and are dropped when some of that is erased."""
SCOPE_MARKS = "scope:"
"""This prefix and a scope name a mark that is erased with that scope."""
REPAIRED = "repaired"
"""A mark that changes with each repair, since that fixes rows and leaves no event."""


class StaleCursorError(StoreError):
    """The cursor is not a place in this log, as after a restore from a backup."""


class Store(ABC):
    """The only truth: memories, the log of their changes, their vectors, and a few marks.

    Every method may be called from any thread and any process, and raises only `StoreError`.
    A method that writes joins the calling thread's transaction, or else has one of its own.
    """

    location: str
    """Where the data is, for people to read. It holds no password."""
    format_version: int
    has_many_homes = False
    """Whether palaces in other folders may use it too, each with indexes and copies of its own."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing, durable on exit, one writer at a time. An inner one can fail alone."""

    @abstractmethod
    def close(self) -> None: ...

    # Memories

    @abstractmethod
    def memories(self, query: Query) -> list[Memory]: ...

    @abstractmethod
    def serials(self, query: Query) -> list[int]: ...

    @abstractmethod
    def count(self, query: Query) -> int: ...

    @abstractmethod
    def tally(self, query: Query, by: Facet) -> dict[str, int]:
        """How many of the matches have each value of `by`."""

    def first(self, query: Query) -> Memory | None:
        found = self.memories(query if query.limit == 1 else replace(query, limit=1))
        return found[0] if found else None

    # Every write asks these two, so a store may answer them in a quicker way.

    def has_identity(self, identity: bytes) -> bool:
        return bool(self.serials(Query(identity=identity, limit=1)))

    def last_position(self, scope: str, session: str) -> int | None:
        last = self.first(Query(scope=scope, session=session, order="position", limit=1))
        return last.position if last else None

    def stream(self, query: Query, page: int = 500) -> Iterator[Memory]:
        """Every match in its order or else as written, a page in memory at a time."""
        query = replace(query, order=query.order or "written", limit=page)
        while memories := self.memories(query):
            yield from memories
            query = replace(query, after=memories[-1], offset=0)

    # The log

    @abstractmethod
    def add(self, memory: Memory, event: Event, identity: bytes | None) -> int:
        """Keep a new memory with its first event, and return its serial."""

    @abstractmethod
    def append(self, event: Event) -> None:
        """Log an event, and apply its changes to its subject."""

    @abstractmethod
    def events(
        self, after: Cursor = START, *, through: Cursor | None = None, limit: int | None = None
    ) -> list[Event]:
        """Events in commit order. None ever appears later behind a cursor already given out."""

    @abstractmethod
    def events_of(self, serial: int) -> list[Event]: ...

    @abstractmethod
    def latest_events(
        self,
        subjects: Query,
        since: datetime | None,
        until: datetime | None,
        limit: int,
        offset: int,
    ) -> list[Event]:
        """Those of the matches, bar `USES`, with `since <= event.at < until`, the last first."""

    @abstractmethod
    def head(self) -> Cursor:
        """The place after the last event."""

    @abstractmethod
    def backlog(self, after: Cursor) -> int:
        """About how many events, bar `USES`, follow `after`. It is 0 only when none does."""

    @abstractmethod
    def changed_since(self, cursor: Cursor) -> set[int]:
        """The serials of the subjects of the events, bar `USES`, that follow `cursor`."""

    @abstractmethod
    def replay(self) -> None:
        """Work out every memory's changeable fields again, from the log alone."""

    # Erasure

    @abstractmethod
    def delete(self, serials: Collection[int]) -> None:
        """Drop these memories, their vectors, and the name of any scope that is left empty."""

    @abstractmethod
    def cut_headings(self, serial: int, kept: tuple[str, ...]) -> None:
        """Leave a memory only these of its headings, and drop its vectors."""

    @abstractmethod
    def scrub(self) -> None:
        """Clear deleted bytes from the store's files, or raise to say what remains."""

    # Vectors

    @abstractmethod
    def vectors(self, model: str, serials: Collection[int]) -> dict[int, bytes]: ...

    @abstractmethod
    def first_vectors(self, model: str, limit: int, offset: int = 0) -> list[bytes]:
        """Those of the lowest serials."""

    @abstractmethod
    def put_vectors(self, model: str, vectors: Mapping[int, bytes]) -> None:
        """Keep them, except for a memory that has been deleted meanwhile."""

    # Repair. The defaults suit a store whose server looks after these things.

    def damage(self) -> list[str]:
        """What an integrity check finds wrong."""
        return []

    def astray(self) -> int:
        """How many memories `replay` would change."""
        return 0

    def free_bytes(self) -> int:
        """About how much `scrub` would give back."""
        return 0

    def back_up(self, path: Path) -> bool:
        """Copy the store as of one moment to a new file. False if it has no means to."""
        return False

    @abstractmethod
    def embedded(self) -> dict[str, set[int]]:
        """By model, the serials that have vectors."""

    @abstractmethod
    def drop_vectors(self, model: str, serials: Collection[int]) -> None: ...

    # Marks: short named strings that are not memories, such as cursors, leases and fingerprints

    @abstractmethod
    def marks(self, names: Collection[str]) -> dict[str, str]: ...

    @abstractmethod
    def marks_under(self, prefix: str) -> dict[str, str]: ...

    @abstractmethod
    def put_marks(self, marks: Mapping[str, str | None]) -> None:
        """None removes a mark."""

    def mark(self, name: str) -> str | None:
        return self.marks([name]).get(name)
