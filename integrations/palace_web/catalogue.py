"""Where, what and when each memory is, in arrays, so that no view has to count the store.

The store is read once. After that, each request asks the log what has changed.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from palace_core import Memory, Palace
from palace_core.plugin import STATEMENT, Cursor, Query, StaleCursorError
from palace_providers.features.lookups import was_reworded
from palace_providers.features.wings import NOT_DRAWERS
from palace_web.journal import Journal
from palace_web.relations import Relation, of_link, said_in

Order = Literal["newest", "oldest", "important", "written", "position"]
Queue = Literal["conflicts", "quarantine", "candidates", "skills"]
Column = NDArray[Any]

CURRENT = ("active", "archived")

_NAMED = ("scope", "kind", "state", "source", "queue", "actor", "conversation", "record_of")
"""Each value in these columns has a number."""
_TYPES = dict.fromkeys(_NAMED, "i4") | {"serial": "i8", "position": "i4", "importance": "f4"}
_TYPES |= {"at": "f8", "recorded": "f8", "until": "f8", "listed": "?", "reworded": "?"}
_ORDERS: dict[Order, list[tuple[str, int]]] = {
    "newest": [("at", -1), ("serial", -1)],
    "oldest": [("at", 1), ("serial", 1)],
    "important": [("importance", -1), ("at", -1), ("serial", -1)],
    "written": [("serial", 1)],
    "position": [("position", 1), ("serial", 1)],
}


def queue_of(memory: Memory) -> Queue | None:
    """Where it waits for a verdict."""
    if memory.state not in CURRENT:
        return "quarantine" if memory.state == "quarantined" else None
    if memory.conflicts_with:
        return "conflicts"
    if memory.kind == "skill" and memory.standing != "authoritative":
        return "skills"
    return "candidates" if memory.standing == "candidate" else None


class _Numbering(dict[Any, int]):
    """Gives each new value the next number. None is 0."""

    def __init__(self) -> None:
        super().__init__({None: 0})
        self.in_order: list[Any] = [None]

    def __missing__(self, value: Any) -> int:
        self.in_order.append(value)
        return self.setdefault(value, len(self))


@dataclass(frozen=True)
class Rows:
    """Some of the memories, as they were at one moment."""

    journal: Journal
    columns: dict[str, Column]
    numbers: dict[str, _Numbering]
    mask: Column

    def __len__(self) -> int:
        return int(np.count_nonzero(self.mask))

    def __or__(self, other: "Rows") -> "Rows":
        return replace(self, mask=self.mask | other.mask)

    def having(self, name: str, test: Callable[[Any], Any]) -> "Rows":
        """Those that pass a test, which is given a whole column of numbers or each name in turn."""
        column = self.columns[name]
        if name in _NAMED:
            values = self.numbers[name].in_order
            passes = np.array([each is not None and test(each) for each in values], bool)[column]
        else:
            passes = test(column)
        return replace(self, mask=self.mask & passes)

    def where(self, **wanted: Any) -> "Rows":
        """Those with each of these values, or with any in a list. None passes all."""
        mask = self.mask
        for name, value in wanted.items():
            if value is not None:
                values = value if isinstance(value, list) else [value]
                if name in _NAMED:
                    values = [self.numbers[name].get(each, -1) for each in values]
                column = self.columns[name]
                is_one = len(values) == 1
                mask = mask & (
                    column == values[0] if is_one else np.isin(column, values, kind="sort")
                )
        return replace(self, mask=mask)

    def with_a(self, name: str) -> "Rows":
        return replace(self, mask=self.mask & (self.columns[name] > 0))

    def between(self, since: datetime | None, until: datetime | None, name: str = "at") -> "Rows":
        """With both ends."""
        start, end = since.timestamp() if since else -np.inf, until.timestamp() if until else np.inf
        return self.having(name, lambda times: (times >= start) & (times <= end))

    def values(self, name: str) -> Column:
        return self.columns[name][self.mask]

    def tally(self, name: str, most: int | None = None) -> dict[Any, int]:
        """The commonest first."""
        counts = np.bincount(self.values(name), minlength=1)
        counts[0] = 0
        commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)][:most]
        return {self.numbers[name].in_order[n]: int(counts[n]) for n in commonest}

    def groups(self, name: str) -> list[Any]:
        """The values that occur, that of the newest memory first."""
        values = self.numbers[name].in_order
        latest = np.full(len(values), -np.inf)
        np.maximum.at(latest, self.values(name), self.values("at"))
        latest[0] = -np.inf
        order = np.argsort(latest, kind="stable")[::-1][: np.count_nonzero(latest > -np.inf)]
        return [values[number] for number in order.tolist()]

    def serials(self, order: Order, offset: int = 0, limit: int | None = None) -> list[int]:
        places, end = np.flatnonzero(self.mask), None if limit is None else offset + limit
        if end and end < len(places):  # only the first so many need sorting
            name, sign = _ORDERS[order][0]
            first = sign * self.columns[name][places]
            places = places[first <= np.partition(first, end)[end]]
        keys = [sign * self.columns[name][places] for name, sign in reversed(_ORDERS[order])]
        serials: list[int] = self.columns["serial"][places[np.lexsort(keys)[offset:end]]].tolist()
        return serials

    def memories(self, order: Order, offset: int = 0, limit: int | None = None) -> list[Memory]:
        return list(self.journal.read(self.serials(order, offset, limit)))


class Catalogue:
    """What the page lists and counts by. Threads share it."""

    def __init__(self, palace: Palace) -> None:
        self.palace = palace
        self.journal = palace.service(Journal)
        self._lock = threading.RLock()
        self._cursor: Cursor | None = None
        self._start_again()

    def _start_again(self) -> None:
        self._columns: dict[str, Column] = {name: np.empty(0, of) for name, of in _TYPES.items()}
        self._numbers: dict[str, _Numbering] = defaultdict(_Numbering)
        self._said: dict[int, list[Relation]] = {}
        self._links: list[Relation] | None = None

    def read(self) -> Rows:
        """Every memory, in any state."""
        self.palace.count(at_most=1)  # a read is what makes a planned change take effect
        with self._lock:
            head = self.journal.store.head()
            if head != self._cursor:
                self._follow()
                self._cursor = head
            everything = np.ones(len(self._columns["serial"]), bool)
            return Rows(self.journal, self._columns, self._numbers, everything)

    def relations(self) -> list[Relation]:
        """The graph's links, then what statements say."""
        with self._lock:
            self.read()
            if self._links is None:
                timeline = self.palace.graph.timeline()
                self._links = [of_link(each.link) for each in timeline if each.change == "began"]
            return [*self._links, *(relation for each in self._said.values() for relation in each)]

    def _follow(self) -> None:
        store = self.journal.store
        try:
            changed = None if self._cursor is None else store.changed_since(self._cursor)
        except StaleCursorError:  # the store was restored from a backup
            changed = None
        if changed is None:
            self._start_again()
            self._replace(set(), store.stream(Query(), page=5000))
        elif changed:
            self._replace(changed, self.journal.read(changed))

    def _replace(self, serials: set[int], memories: Iterable[Memory]) -> None:
        for serial in serials:
            self._said.pop(serial, None)
        fresh = np.fromiter(self._rows(memories), list(_TYPES.items()))
        stale = np.isin(self._columns["serial"], list(serials), kind="sort")
        of_the_graph = [self._numbers["kind"][kind] for kind in ("entity", "link")]
        if np.isin([*self._columns["kind"][stale], *set(fresh["kind"])], of_the_graph).any():
            self._links = None
        kept = ~stale if stale.any() else slice(None)
        self._columns = {n: np.concatenate([c[kept], fresh[n]]) for n, c in self._columns.items()}

    def _rows(self, memories: Iterable[Memory]) -> Iterator[tuple[object, ...]]:
        numbers = [self._numbers[name] for name in _NAMED]
        for m in memories:
            if m.kind == STATEMENT and (relations := said_in(m)):
                self._said[m.serial] = relations
            about = m.data.get("session") if m.actor == "system" else None
            conversation = (m.scope, m.session) if m.session else None
            record_of = (m.scope, about) if isinstance(about, str) else None
            names = m.scope, m.kind, m.state, m.source, queue_of(m), m.actor
            yield (
                *map(_Numbering.__getitem__, numbers, (*names, conversation, record_of)),
                m.serial,
                m.position or 0,
                m.importance,
                m.at.timestamp(),
                m.recorded_at.timestamp(),
                (m.valid_until or m.at).timestamp() if m.superseded_at else np.inf,
                m.searchable and m.kind not in (*NOT_DRAWERS, STATEMENT),
                m.kind == "decision" and was_reworded(self.palace, m),
            )
