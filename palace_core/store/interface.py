"""What a store does. `palace_core.testing.contracts.StoreContract` checks an implementation."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from palace_core.errors import StoreError
from palace_core.model import START, USES, Cursor, Event, Memory
from palace_core.store.query import Facet, Query

Result = TypeVar("Result")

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
    One that is not abstract follows from the others, and a store may answer it in a quicker way.
    """

    location: str
    """Where the data is, for people to read. It holds no password."""
    format_version: int
    has_many_homes = False
    """Whether palaces in other folders may use it too, each with indexes and copies of its own."""
    beyond_reach: tuple[str, ...] = ()
    """Where erased text may remain after `scrub`. Each erasure reports these."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing, durable on exit, one writer at a time. An inner one can fail alone."""

    def write_within(
        self, scopes: Collection[str], identities: Iterable[bytes], work: Callable[[], Result]
    ) -> Result:
        """Call `work` in a transaction. It expects to change only these scopes, and none below.

        So a store may let others write to other scopes meanwhile, and look up ahead the
        `identities` that are to be added. If `work` does more, roll it back and call it again.
        """
        with self.transaction():
            return work()

    @abstractmethod
    def close(self) -> None: ...

    # Memories

    @abstractmethod
    def memories(self, query: Query) -> list[Memory]: ...

    def serials(self, query: Query) -> list[int]:
        return [memory.serial for memory in self.memories(query)]

    def count(self, query: Query) -> int:
        return len(self.serials(query))

    def tally(self, query: Query, by: Facet) -> dict[str, int]:
        """How many of the matches have each value of `by`, the commonest first."""
        values = (m.tags if by == "tag" else [getattr(m, by)] for m in self.memories(query))
        counts = Counter(value for each in values for value in each if value is not None)
        return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))

    def first(self, query: Query) -> Memory | None:
        found = self.memories(query if query.limit == 1 else query.but(limit=1))
        return found[0] if found else None

    def has_identity(self, identity: bytes) -> bool:
        return bool(self.serials(Query(identity=identity, limit=1)))

    def last_position(self, scope: str, session: str) -> int | None:
        last = self.first(Query(scope=scope, session=session, order="position", limit=1))
        return last.position if last else None

    def stream(self, query: Query, page: int = 500) -> Iterator[Memory]:
        """Every match in its order or else as written, a page in memory at a time."""
        query = query.but(order=query.order or "written", limit=page)
        while memories := self.memories(query):
            yield from memories
            query = query.but(after=memories[-1], offset=0)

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

    def events_of(self, serial: int) -> list[Event]:
        return [event for event in self.events() if event.serial == serial]

    def latest_events(
        self,
        subjects: Query,
        since: datetime | None,
        until: datetime | None,
        limit: int,
        offset: int,
    ) -> list[Event]:
        """Those of the matches, bar `USES`, with `since <= event.at < until`, the last first."""
        serials = set(self.serials(subjects))
        found = [e for e in self.events() if e.serial in serials and e.type not in USES]
        found = [e for e in found if (since or e.at) <= e.at and not (until and e.at >= until)]
        return found[::-1][offset : offset + limit]

    @abstractmethod
    def head(self) -> Cursor:
        """The place after the last event."""

    def backlog(self, after: Cursor) -> int:
        """About how many events, bar `USES`, follow `after`. It is 0 only when none does."""
        return sum(event.type not in USES for event in self.events(after))

    def changed_since(self, cursor: Cursor) -> set[int]:
        """The serials of the subjects of the events, bar `USES`, that follow `cursor`."""
        return {event.serial for event in self.events(cursor) if event.type not in USES}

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

    def scrub_of(self, erased: Sequence[Memory], scope: str = "") -> None:
        """As `scrub`, for these and that name alone. It may do less, if nothing of them remains."""
        self.scrub()

    # Vectors

    @abstractmethod
    def vectors(self, model: str, serials: Collection[int]) -> dict[int, bytes]: ...

    def first_vectors(self, model: str, limit: int, offset: int = 0) -> list[bytes]:
        """Those of the lowest serials."""
        first = sorted(self.embedded().get(model, ()))[offset : offset + limit]
        return [passages for _, passages in sorted(self.vectors(model, first).items())]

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

    def marks(self, names: Collection[str]) -> dict[str, str]:
        found = ((name, self.marks_under(name).get(name)) for name in names)
        return {name: value for name, value in found if value is not None}

    @abstractmethod
    def marks_under(self, prefix: str) -> dict[str, str]: ...

    @abstractmethod
    def put_marks(self, marks: Mapping[str, str | None]) -> None:
        """None removes a mark."""

    def mark(self, name: str) -> str | None:
        return self.marks([name]).get(name)
