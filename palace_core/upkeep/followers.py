"""The cursor runner, and the two kinds of thing that it feeds: indexes and systems."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from palace_core.clock import Deadline
from palace_core.errors import UnavailableError
from palace_core.interfaces import Index, OutOfTime, System, Work
from palace_core.model import APPLICATION_STATE, START, Cursor
from palace_core.plugin_loader import boundary
from palace_core.state import State
from palace_core.store import StaleCursorError
from palace_core.store.batches import Batch
from palace_core.upkeep.locks import Lease, LeaseLostError, machine_lock, store_lease
from palace_core.view import View

if TYPE_CHECKING:
    from palace_core.backend import Backend
    from palace_core.palace import Palace

Consumer = Callable[[Batch, Deadline], None]


class Follower(ABC):
    """Something that is fed the log in batches, from a cursor of its own."""

    batch_size: int

    def __init__(self, backend: Backend, name: str) -> None:
        self.backend = backend
        self.name = name
        self._threads_inside: set[int] = set()

    @abstractmethod
    def cursor(self) -> Cursor: ...

    @abstractmethod
    def turn(self) -> AbstractContextManager[Consumer | None]:
        """The means to consume batches, or None while another worker has the turn."""

    @abstractmethod
    def rewind(self) -> None:
        """Go back to the start of the log. Call it during a turn."""

    def horizon(self) -> Cursor:
        """How far it can go."""
        return self.backend.store.head()

    def backlog(self) -> int:
        try:
            return self.backend.store.backlog(self.cursor())
        except StaleCursorError:
            return self.backend.store.backlog(START) or 1

    def catch_up(self, deadline: Deadline, *, wait: bool) -> bool:
        """Follow the log to where it ends now. A failure is recorded, and the work stays due."""
        thread = threading.get_ident()
        if thread in self._threads_inside:  # called from its own work, it would wait for itself
            return False
        reached = False
        self._threads_inside.add(thread)
        try:
            with boundary() as fault, suppress(OutOfTime, LeaseLostError):
                reached = self._reach(self.horizon(), deadline, wait)
        finally:
            self._threads_inside.discard(thread)
        if fault:
            self.backend.failures.record(self.name, fault)
        return reached

    def _reach(self, goal: Cursor, deadline: Deadline, wait: bool) -> bool:
        while not self._has_reached(goal):
            with self.turn() as consume:
                if consume:
                    return self._follow(consume, goal, deadline)
            if not (wait and deadline.pause()):
                return False
        return True

    def _has_reached(self, goal: Cursor) -> bool:
        try:
            cursor = self.cursor()
            return cursor == goal or not self.backend.store.events(cursor, through=goal, limit=1)
        except StaleCursorError:
            return False

    def _follow(self, consume: Consumer, goal: Cursor, deadline: Deadline) -> bool:
        store = self.backend.store
        while not self._has_reached(goal):
            try:
                batch = self.backend.batches.next(self.cursor(), goal, self.batch_size)
            except StaleCursorError:
                self.rewind()
                store.events(self.cursor(), through=goal, limit=1)  # still stale is a failure
                continue
            consume(batch, deadline)
            self.backend.failures.clear(self.name)
            if deadline.passed:
                return self._has_reached(goal)
        return True


class IndexFollower(Follower):
    """Its cursor is with its files, so each machine keeps its own."""

    batch_size = 4000

    def __init__(self, backend: Backend, index: Index, leader: Follower | None) -> None:
        super().__init__(backend, f"index:{index.name}")
        self.index = index
        self._leader = leader

    def cursor(self) -> Cursor:
        return self.index.cursor()

    def horizon(self) -> Cursor:
        """An index of vectors can go only as far as the vectors have been made."""
        return self._leader.cursor() if self._leader else super().horizon()

    @contextmanager
    def turn(self) -> Iterator[Consumer | None]:
        backend = self.backend
        if self.index.is_shared:
            with store_lease(backend.store, backend.now, backend.home, self.name) as lease:
                yield partial(self._apply_under, lease) if lease else None
        else:
            with machine_lock(backend.home, self.name) as locked:
                yield self._apply if locked else None

    def rewind(self) -> None:
        self.index.reset()

    def reset(self, deadline: Deadline, only: Collection[int] | None = None) -> bool:
        """Wait for a turn, and empty the index, or drop `only` those. False if no turn came."""
        while True:
            with self.turn() as consume:
                if consume:
                    with boundary():
                        if only is not None:
                            self.index.drop(only)
                            return True
                    self.rewind()
                    return True
            if not deadline.pause():
                return False

    def _reach(self, goal: Cursor, deadline: Deadline, wait: bool) -> bool:
        reached = super()._reach(goal, deadline, wait)
        if reached and self.index.is_shared:  # its server may be back, with nothing to catch up
            self.backend.failures.clear(self.name)
        return reached

    def _follow(self, consume: Consumer, goal: Cursor, deadline: Deadline) -> bool:
        had_files = self.cursor() != START
        try:
            return super()._follow(consume, goal, deadline)
        except UnavailableError:
            if not had_files or self.cursor() != START:
                raise
        # It found its files damaged and gave them up, so it can be built again at once.
        return super()._follow(consume, goal, deadline)

    def _apply_under(self, lease: Lease, batch: Batch, deadline: Deadline) -> None:
        lease.renew()
        self._apply(batch, deadline)

    def _apply(self, batch: Batch, deadline: Deadline) -> None:
        self.index.apply(batch)
        if self.cursor() != batch.cursor:
            raise RuntimeError("it did not save the cursor of the batch that it was given")


class SystemFollower(Follower):
    """Its cursor is in the store, and commits with what the system writes."""

    def __init__(
        self, backend: Backend, system: System, name: str, sees_state: bool = False
    ) -> None:
        super().__init__(backend, name)
        self.system = system
        self.batch_size = system.batch_size
        self._mark = f"cursor:{name}"
        self._sees_state = sees_state

    def cursor(self) -> Cursor:
        return Cursor(self.backend.store.mark(self._mark) or START)

    def _reach(self, goal: Cursor, deadline: Deadline, wait: bool) -> bool:
        reached = super()._reach(goal, deadline, wait)
        if reached and self.system.has_work(View(self.backend, actor="system").palace):
            with self.turn() as consume:
                if consume:
                    consume(Batch([], []), deadline)
        return reached

    def skip_the_past(self) -> None:
        """If it is new to this store, it begins at the present."""
        store = self.backend.store
        if store.mark(self._mark) is None:
            with store.transaction():
                if store.mark(self._mark) is None:
                    store.put_marks({self._mark: store.head()})

    def lease(self) -> AbstractContextManager[Lease | None]:
        return store_lease(self.backend.store, self.backend.now, self.backend.home, self.name)

    @contextmanager
    def turn(self) -> Iterator[Consumer | None]:
        with self.lease() as lease:
            yield partial(self._run, self.system.run, lease, _unheard, False) if lease else None

    def rewind(self) -> None:
        self.backend.store.put_marks({self._mark: START})

    # Its plan is in the store, so that every process keeps to the same one.

    @property
    def _plan(self) -> dict[str, Any]:
        return dict(State(self.backend.store, "plan").get(self.name, {}))

    def save_plan(self, **changes: object) -> None:
        State(self.backend.store, "plan")[self.name] = self._plan | changes

    @property
    def enabled(self) -> bool:
        return bool(self._plan.get("enabled", self.system.enabled))

    @property
    def every(self) -> timedelta | None:
        seconds = self._plan.get("every")
        return timedelta(seconds=seconds) if seconds else self.system.every

    @property
    def last_run(self) -> datetime | None:
        moment = self._plan.get("last_run")
        return datetime.fromisoformat(moment) if moment else None

    def run_through(
        self, lease: Lease, deadline: Deadline, report: Callable[[str], None], dry_run: bool
    ) -> None:
        """A whole run: every batch up to now, and then the system's finish."""
        run = partial(self._run, self.system.run, lease, report, dry_run)
        if not self._follow(run, self.horizon(), deadline):
            raise OutOfTime
        self._run(self.system.finish, lease, report, dry_run, Batch([], []), deadline)

    def _run(
        self,
        step: Callable[[Palace, Work], None],
        lease: Lease,
        report: Callable[[str], None],
        dry_run: bool,
        batch: Batch,
        deadline: Deadline,
    ) -> None:
        commits = []

        @contextmanager
        def commit() -> Iterator[None]:
            with self.backend.transaction():
                lease.renew()
                yield
                if batch.events:
                    self.backend.store.put_marks({self._mark: batch.cursor})
                else:
                    self.save_plan(last_run=self.backend.now().isoformat())
            commits.append(batch)

        memories = [m for m in batch.memories if m.kind != APPLICATION_STATE or self._sees_state]
        work = Work(batch.events, memories, deadline, commit, lease.renew, report, dry_run)
        step(View(self.backend, actor="system").palace, work)
        if not commits:
            with commit():
                pass


def _unheard(line: str) -> None:
    """Only a whole run has a history."""
