"""The links of one open palace. Each is recorded in the user's store, by its path."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from palace_core.clock import Deadline, hurried
from palace_core.errors import PalaceError, UnavailableError
from palace_core.files import remove_folder
from palace_core.interfaces import Batch
from palace_core.linked import copies
from palace_core.linked.link import LinkedPalace
from palace_core.model import START, USES, Cursor, Event, Memory
from palace_core.store import StaleCursorError, Store
from palace_core.timeouts import Worker
from palace_core.upkeep.followers import Consumer, Follower
from palace_core.upkeep.locks import machine_lock
from palace_core.view import View

if TYPE_CHECKING:
    from palace_core.engine import Engine
    from palace_core.linked.replica import Replica

REPLICAS = "linked"

_MARKS = "link:"
_PATIENCE = 4.0
_LEAST_PATIENCE = 0.5
_IDLE_EVENTS = 32
"""A link's cursor is saved only this often while nothing concerns it."""


class Links:
    def __init__(self, engine: Engine, shared: str | None) -> None:
        self._engine = engine
        self.shared = LinkedPalace(Path(shared).expanduser()) if shared else None
        self._partners: dict[LinkedPalace, Partner] = {}

    def recorded(self) -> list[LinkedPalace]:
        """Trusted project stores, and every shared palace that has been reached."""
        marks = map(json.loads, self._engine.store.marks_under(_MARKS).values())
        return [LinkedPalace(Path(folder), scope) for folder, scope in marks]

    def record(self, link: LinkedPalace) -> None:
        self._engine.store.put_marks(
            {_MARKS + link.key: json.dumps([str(link.folder), link.scope])}
        )

    def drop(self, link: LinkedPalace) -> None:
        partner = self.partner(link)
        self._engine.store.put_marks({_MARKS + link.key: None})
        partner.rewind()
        partner.empty_replica()
        self._engine.failures.clear(partner.name)

    def partner(self, link: LinkedPalace) -> Partner:
        known = self._partners.get(link)
        return known or self._partners.setdefault(link, Partner(self._engine, link))

    def followers(self) -> list[Partner]:
        links = [link for link in self.recorded() if link.scope]
        return [self.partner(link) for link in (*links, self.shared) if link]

    def read_by(self, view: View) -> list[Partner]:
        links = (
            [each for each in self.recorded() if each.scope == view.project] if view.project else []
        )
        links += [self.shared] if self.shared and view.reads_shared else []
        return [self.partner(link) for link in links if view.areas_under(link.scope)]

    def purges(self, ids: Collection[str]) -> Iterator[tuple[str, Callable[[], None]]]:
        """A shared palace that this process is not set to use may hold copies all the same."""
        for link in self.recorded():
            yield f"the {link}", partial(self.partner(link).purge, ids)

    def empty_replicas(self) -> None:
        for link in self.recorded():
            self.partner(link).empty_replica()

    def close(self) -> None:
        for partner in list(self._partners.values()):
            partner.close()


class Partner(Follower):
    """A link in use. It follows the user's log to send copies, and keeps the replica level."""

    batch_size = 500

    def __init__(self, engine: Engine, link: LinkedPalace) -> None:
        super().__init__(engine, f"linked:{link.folder}")
        self.link = link
        self._mark = f"cursor:linked:{link.key}"
        self._worker = Worker()
        self._replica: Replica | None = None
        self._opening = threading.Lock()

    # Sending

    def cursor(self) -> Cursor:
        return Cursor(self.engine.store.mark(self._mark) or START)

    def rewind(self) -> None:
        self.engine.store.put_marks({self._mark: None})

    def backlog(self) -> int:
        return 0 if self._has_reached(self.horizon()) else super().backlog()

    @contextmanager
    def turn(self) -> Iterator[Consumer | None]:
        with machine_lock(self.engine.home, f"linked:{self.link.key}") as locked:
            yield self._consume if locked else None

    def purge(self, ids: Collection[str]) -> None:
        self.empty_replica()  # what is read into it again is checked against the fingerprints
        try:
            self._send([], ids, _PATIENCE)
        except PalaceError as error:
            raise UnavailableError(
                f"{error} If it is gone for good, give its path to `palace trust --revoke`."
            ) from error

    def _has_reached(self, goal: Cursor) -> bool:
        try:
            events = self.engine.store.events(self.cursor(), through=goal, limit=_IDLE_EVENTS)
        except StaleCursorError:
            return False
        return len(events) < _IDLE_EVENTS and not any(map(self._concerns, events))

    def _concerns(self, event: Event) -> bool:
        return event.type not in USES and (event.scope is None or self.link.covers(event.scope))

    def _consume(self, batch: Batch, deadline: Deadline) -> None:
        link = self.link
        ours = [m for m in batch.memories if link.covers(m.scope) and copies.is_deliberate(m)]
        sent = [copy for m in ours if (copy := copies.outgoing(self.engine, link, m))]
        gone = {memory.id for memory in ours} - {copy.id for copy in sent}
        gone |= {
            e.subject for e in batch.events if e.type in ("dropped", "erased") and self._concerns(e)
        }
        if sent or gone:
            self._send(sent, gone, max(min(deadline.left, _PATIENCE), _LEAST_PATIENCE))
        self.engine.store.put_marks({self._mark: batch.cursor})

    def _send(self, sent: Sequence[Memory], gone: Collection[str], seconds: float) -> None:
        def send(store: Store) -> None:
            copies.put(View(self.engine, actor="system"), store, sent, gone)
            # It has indexes only if someone has opened it as a store of its own.
            copies.scrub(store, partial(remove_folder, self.link.folder / "indexes"))

        self._visit(send, seconds)

    # Reading

    def refreshed(self, seconds: float | None) -> Replica:
        self._visit(self.replica.follow, seconds)
        return self.replica

    @property
    def replica(self) -> Replica:
        from palace_core.linked.replica import Replica  # which is built on this module

        with self._opening:
            self._replica = self._replica or Replica(self.engine, self.link)
            return self._replica

    def empty_replica(self) -> None:
        if (self.engine.home / REPLICAS / self.link.key).exists():
            self.replica.empty()

    def close(self) -> None:
        if self._replica:
            self._replica.close()

    def _visit(self, act: Callable[[Store], None], seconds: float | None) -> None:
        engine, link = self.engine, self.link
        # Once a shared palace has been seen, an empty folder is a mount point with no disk on it.
        is_new = link.kind == "shared" and link not in engine.links.recorded()

        def errand() -> None:
            with hurried(seconds or 60), link.opened(engine.home, create=is_new) as store:
                if is_new:  # before any copy is made, so that an erasure knows to look here
                    engine.links.record(link)
                act(store)

        self._worker.run(errand, seconds)
