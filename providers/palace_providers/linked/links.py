"""The links of one open palace. Each is recorded in the user's store, by its path."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from palace_core import Event, Hits, Memory, PalaceError, UnavailableError
from palace_core.model import USES
from palace_core.plugin import (
    START,
    Batch,
    Cursor,
    Deadline,
    StaleCursorError,
    State,
    Store,
    View,
    boundary,
    hurried,
    remove_folder,
    time_left,
)
from palace_core.services.links import Links, Search
from palace_core.upkeep.followers import Consumer, Follower
from palace_core.upkeep.locks import machine_lock
from palace_core.workers import Worker
from palace_providers.linked import copies, merging
from palace_providers.linked.link import LinkedPalace
from palace_providers.linked.replica import Replica

if TYPE_CHECKING:
    from palace_core.backend import Backend
    from palace_core.recall.retriever import Retriever

REPLICAS = "linked"

READING_SECONDS = 4.5
"""For all of a view's links together, which leaves time to rank within five."""
_TIMEOUT = 4.0
_LEAST_TIMEOUT = 0.5
_IDLE_EVENTS = 32
"""A link's cursor is saved only this often while nothing concerns it."""


class LinkedPalaces(Links):
    """The project stores and the shared palace that are sent copies, and read."""

    def __init__(self, backend: Backend, open_replica: Callable[[Path], Retriever]) -> None:
        self.open_replica = open_replica
        self._backend = backend
        self._recorded = State(backend.store, "link")
        shared = backend.settings.shared_palace
        self.shared = LinkedPalace(Path(shared).expanduser()) if shared else None
        self._followers: dict[LinkedPalace, LinkFollower] = {}

    def recorded(self) -> list[LinkedPalace]:
        """Trusted project stores, and every shared palace that has been reached."""
        return [LinkedPalace(Path(path), scope) for path, scope in self._recorded.read().values()]

    def record(self, link: LinkedPalace) -> None:
        self._recorded[link.key] = [str(link.folder), link.scope]

    def drop(self, link: LinkedPalace) -> None:
        follower = self.follower(link)
        del self._recorded[link.key]
        follower.rewind()
        follower.empty_replica()
        self._backend.failures.clear(follower.name)

    def follower(self, link: LinkedPalace) -> LinkFollower:
        known = self._followers.get(link)
        return known or self._followers.setdefault(link, LinkFollower(self._backend, self, link))

    def followers(self) -> list[LinkFollower]:
        links = [link for link in self.recorded() if link.scope]
        return [self.follower(link) for link in (*links, self.shared) if link]

    def are_read_by(self, view: View) -> bool:
        return bool(self._read_by(view))

    def merged(self, own: Hits, view: View, query: str, k: int, search: Search) -> Hits:
        if not self.are_read_by(view):
            return own
        notes: list[str] = []
        with hurried(READING_SECONDS):
            answers = [search(*source) for source in self.sources(view, notes)]
        return merging.merged(own, answers, query, k, notes)

    def with_prefix(self, view: View, prefix: str) -> list[Memory]:
        matches = view.query(id_prefix=prefix.strip().lower(), limit=2)
        with hurried(READING_SECONDS):
            stores = (replica.store for replica, _ in self.sources(view, []))
            return list({m.id: m for store in stores for m in store.memories(matches)}.values())

    def sources(self, view: View, notes: list[str]) -> Iterator[tuple[Retriever, View]]:
        """The same reach, in each store that answers. `notes` is told of one that does not."""
        for follower in self._read_by(view):
            seconds = max(time_left(_TIMEOUT + _LEAST_TIMEOUT) - _LEAST_TIMEOUT, _LEAST_TIMEOUT)
            with boundary() as fault:
                replica = follower.refreshed(seconds).retriever
            if fault:
                notes.append(f"The {follower.link.kind} palace was skipped: {fault}")
            elif replica.store.first(view.query()):
                yield (
                    replica,
                    replace(view, backend=replica.backend, project=None, reads_shared=False),
                )

    def _read_by(self, view: View) -> list[LinkFollower]:
        links = (
            [each for each in self.recorded() if each.scope == view.project] if view.project else []
        )
        links += [self.shared] if self.shared and view.reads_shared else []
        return [self.follower(link) for link in links if view.areas_under(link.scope)]

    def purges(self, ids: Collection[str]) -> Iterator[tuple[str, Callable[[], None]]]:
        """A shared palace that this process is not set to use may hold copies all the same."""
        for link in self.recorded():
            yield f"the {link}", partial(self.follower(link).purge, ids)

    def empty_replicas(self) -> None:
        for link in self.recorded():
            self.follower(link).empty_replica()


class LinkFollower(Follower):
    """A link in use. It follows the user's log to send copies, and keeps the replica in sync."""

    batch_size = 500

    def __init__(self, backend: Backend, links: LinkedPalaces, link: LinkedPalace) -> None:
        super().__init__(backend, f"linked:{link.folder}")
        self.link = link
        self._links = links
        self._mark = f"cursor:linked:{link.key}"
        self._worker = Worker()
        self._replica: Replica | None = None
        self._opening = threading.Lock()

    # Sending

    def cursor(self) -> Cursor:
        return Cursor(self.backend.store.mark(self._mark) or START)

    def rewind(self) -> None:
        self.backend.store.put_marks({self._mark: None})

    def backlog(self) -> int:
        return 0 if self._has_reached(self.horizon()) else super().backlog()

    @contextmanager
    def turn(self) -> Iterator[Consumer | None]:
        with machine_lock(self.backend.home, f"linked:{self.link.key}") as locked:
            yield self._consume if locked else None

    def purge(self, ids: Collection[str]) -> None:
        self.empty_replica()  # what is read into it again is checked against the fingerprints
        try:
            self._send([], ids, _TIMEOUT)
        except PalaceError as error:
            raise UnavailableError(
                f"{error} If it is gone for good, give its path to `palace trust --revoke`."
            ) from error

    def _has_reached(self, goal: Cursor) -> bool:
        try:
            events = self.backend.store.events(self.cursor(), through=goal, limit=_IDLE_EVENTS)
        except StaleCursorError:
            return False
        return len(events) < _IDLE_EVENTS and not any(map(self._concerns, events))

    def _concerns(self, event: Event) -> bool:
        return event.type not in USES and (event.scope is None or self.link.covers(event.scope))

    def _consume(self, batch: Batch, deadline: Deadline) -> None:
        link = self.link
        ours = [m for m in batch.memories if link.covers(m.scope) and copies.is_deliberate(m)]
        sent = [copy for m in ours if (copy := copies.outgoing(self.backend, link, m))]
        gone = {memory.id for memory in ours} - {copy.id for copy in sent}
        gone |= {
            e.subject for e in batch.events if e.type in ("dropped", "erased") and self._concerns(e)
        }
        if sent or gone:
            self._send(sent, gone, max(min(deadline.left, _TIMEOUT), _LEAST_TIMEOUT))
        self.backend.store.put_marks({self._mark: batch.cursor})

    def _send(self, sent: Sequence[Memory], gone: Collection[str], seconds: float) -> None:
        def send(store: Store) -> None:
            copies.put(View(self.backend, actor="system"), store, sent, gone)
            # It has indexes only if someone has opened it as a store of its own.
            copies.scrub(store, partial(remove_folder, self.link.folder / "indexes"))

        self._visit(send, seconds)

    # Reading

    def refreshed(self, seconds: float | None) -> Replica:
        self._visit(self.replica.follow, seconds)
        return self.replica

    @property
    def replica(self) -> Replica:
        with self._opening:
            if self._replica is None:
                replica = self._links.open_replica(self.backend.home / REPLICAS / self.link.key)
                self._replica = Replica(replica, self.backend, self.link)
            return self._replica

    def empty_replica(self) -> None:
        if (self.backend.home / REPLICAS / self.link.key).exists():
            self.replica.empty()

    def _visit(self, act: Callable[[Store], None], seconds: float | None) -> None:
        backend, link = self.backend, self.link
        # Once a shared palace has been seen, an empty folder is a mount point with no disk on it.
        is_new = link.kind == "shared" and link not in self._links.recorded()

        def job() -> None:
            with hurried(seconds or 60), link.opened(backend.home, create=is_new) as store:
                if is_new:  # before any copy is made, so that an erasure knows to look here
                    self._links.record(link)
                act(store)

        self._worker.run(job, seconds)
