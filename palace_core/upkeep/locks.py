"""One worker at a time: by a file lock on this machine, and by a lease across the store."""

import hashlib
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import quote

from palace_core.clock import Clock, Deadline
from palace_core.errors import ConflictError, StoreError, UnavailableError
from palace_core.files import explained, make_private_folder
from palace_core.model import new_id
from palace_core.state import State
from palace_core.store import Store

LEASE = timedelta(seconds=60)


class LeaseLostError(ConflictError):
    """The lease ran out and another worker took it, so this one's work must not be stored."""


@contextmanager
def machine_lock(home: Path, name: str) -> Iterator[bool]:
    """Whether the lock was free and is now held. The system frees it if the process dies."""
    import filelock

    make_private_folder(home / "locks")
    path = home / "locks" / quote(name, safe="")
    lock = filelock.FileLock(path, blocking=False)
    with explained("lock", path), suppress(filelock.Timeout):
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        lock.release()


@contextmanager
def awaited_lock(home: Path, name: str) -> Iterator[None]:
    """Keeps out this machine's other threads and processes. It waits up to a minute for them."""
    deadline = Deadline(60)
    while True:
        with machine_lock(home, name) as locked:
            if locked:
                yield
                return
        if not deadline.pause():
            raise UnavailableError(f"Another process is busy with the {name}. Try again later.")


@dataclass(frozen=True)
class Lease:
    """A lock in the store, which runs out unless it is renewed."""

    store: Store
    clock: Clock
    name: str
    token: str
    node: str

    def renew(self) -> None:
        """Also the fence: in a transaction, it stops the writes of a worker that was replaced."""
        with self.store.transaction():
            if not self._is_held():
                raise LeaseLostError(f"Another process has taken over {self.name}.")
            self._write()

    def _holder(self) -> tuple[str, str, datetime] | None:
        if saved := _leases(self.store).get(self.name):
            token, node, renewed = saved
            return token, node, datetime.fromisoformat(renewed)
        return None

    def _is_held(self) -> bool:
        holder = self._holder()
        return holder is not None and holder[0] == self.token

    def _is_free(self, alone_on_node: bool) -> bool:
        if (holder := self._holder()) is None:
            return True
        _, node, renewed = holder
        has_crashed = alone_on_node and node == self.node
        # Either way round, so that a clock which jumps back cannot prolong it.
        return has_crashed or abs(self.clock() - renewed) >= LEASE

    def _write(self) -> None:
        _leases(self.store)[self.name] = [self.token, self.node, self.clock().isoformat()]

    def take(self, alone_on_node: bool) -> bool:
        if not self._is_free(alone_on_node):  # spares those who wait a write lock
            return False
        with self.store.transaction():
            if is_free := self._is_free(alone_on_node):
                self._write()
            return is_free

    def release(self) -> None:
        with suppress(StoreError), self.store.transaction():
            if self._is_held():
                del _leases(self.store)[self.name]


def _leases(store: Store) -> State:
    return State(store, "lease")


def expired_leases(store: Store, clock: Clock) -> list[str]:
    """The names of those that were neither renewed nor released."""
    held = _leases(store).read().items()
    return [name for name, (*_, at) in held if abs(clock() - datetime.fromisoformat(at)) >= LEASE]


@contextmanager
def store_lease(store: Store, clock: Clock, home: Path, name: str) -> Iterator[Lease | None]:
    """The lease, unless a live worker has it. One that dies on this machine frees it at once."""
    with machine_lock(home, name) as locked:
        node = hashlib.sha256(ascii((platform.node(), home)).encode()).hexdigest()[:16]
        # Without the lock, others on this machine could not tell this worker from a dead one.
        lease = Lease(store, clock, name, new_id(), node if locked else "")
        if not lease.take(alone_on_node=locked):
            yield None
            return
        try:
            yield lease
        finally:
            lease.release()
