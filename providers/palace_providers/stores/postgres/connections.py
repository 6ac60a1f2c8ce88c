"""Transactions across every machine, and errors that say what to do."""

import os
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial

import psycopg
from psycopg.pq import TransactionStatus

from palace_core import StoreError
from palace_core.plugin import time_left
from palace_providers.stores.postgres import locks, migrations
from palace_providers.stores.postgres.address import Address
from palace_providers.stores.postgres.pool import Pool
from palace_providers.stores.postgres.scoped import OutOfScope, ScopedWrite
from palace_providers.stores.postgres.session import Session

LOCK_TIMEOUT = 120.0
"""Seconds to wait for another writer."""
_MIN_LOCK_TIMEOUT = 0.05

_BUSY = "Another process has kept it locked. Try again when that has finished."
_LOST = (
    "The connection was lost, so a write that was under way was stored either whole or not at "
    "all. Try again: what is repeated is stored once."
)
_ROLLED_BACK = "An earlier fault rolled back this whole transaction. Start it again."
_REMEDIES = {
    "25006": "It is read-only. Connect to the primary server.",
    "25P02": _ROLLED_BACK,
    "42501": f"Connect as the role that owns the database, or its schema {migrations.SCHEMA}.",
    "53100": "The server's disk is full. Free some space, then try again.",
    "55P03": _BUSY,
    **dict.fromkeys(("XX001", "XX002"), "The database is damaged. Restore it from a backup."),
}


class Connections:
    """Lends each thread a connection, and the same one for as long as it has any."""

    def __init__(self, address: Address) -> None:
        self._location = address.location
        self._pool = Pool(address)
        self._is_prepared = False
        self._lent: dict[tuple[int, int], Session] = {}
        self._scoped: dict[tuple[int, int], ScopedWrite] = {}
        # Threads queue here, by process, so that those who wait leave the connections to readers.
        self._writers: dict[int, threading.Lock] = defaultdict(threading.Lock)

    def prepare(self) -> None:
        """Check the format and migrate, the first time that the server can be reached."""
        if self._is_prepared or _thread_key() in self._lent:
            return
        with self._loan() as session:
            if migrations.version_of(session, self._location) != len(migrations.MIGRATIONS):
                with self.transaction(migrating=True):
                    migrations.migrate(session, self._location)
        self._is_prepared = True

    def borrow(self) -> AbstractContextManager[Session]:
        self.prepare()
        return self._loan()

    @contextmanager
    def _loan(self) -> Iterator[Session]:
        held = session = self._lent.get(borrower := _thread_key())
        try:
            session = self._lent[borrower] = held or Session(self._pool.take())
            yield session
        except psycopg.Error as error:
            raise self._explained(error, session) from error
        finally:
            if session and not held:
                del self._lent[borrower]
                self._pool.give_back(session.connection)

    @contextmanager
    def transaction(self, *, migrating: bool = False) -> Iterator[Session]:
        if session := self._open_transaction():
            unlocked = session.before_memories
            with self.borrow():
                session.script("SAVEPOINT step")
                try:
                    with _ending(session, "RELEASE step", "ROLLBACK TO step; RELEASE step"):
                        yield session
                except BaseException:
                    session.before_memories = unlocked  # a lock goes with the step that took it
                    raise
            return
        self.prepare()  # which may need the lock itself
        with self._write_lock(), self._begun(locks.WRITERS, migrating) as session:
            session.before_memories = partial(session.script, locks.ALL_SCOPES)
            yield session

    @contextmanager
    def scoped(self, scopes: Collection[str], identities: Iterable[bytes]) -> Iterator[None]:
        """A transaction in which `scoped_write` is the only way to write."""
        with self._begun(locks.of_scopes(scopes)) as session:
            self._scoped[_thread_key()] = write = ScopedWrite(session, scopes, identities)
            try:
                yield
                write.send()
            finally:
                del self._scoped[_thread_key()]

    @property
    def scoped_write(self) -> ScopedWrite | None:
        return self._scoped.get(_thread_key())

    @property
    def in_transaction(self) -> bool:
        return self._open_transaction() is not None

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """The transaction under way, without the cost of a savepoint, or else a new one."""
        with self.borrow() if self._open_transaction() else self.transaction() as session:
            yield session

    def close(self) -> None:
        self._pool.close()

    def _open_transaction(self) -> Session | None:
        if self.scoped_write:
            raise OutOfScope
        session = self._lent.get(_thread_key())
        return session if session and session.is_writing else None

    @contextmanager
    def _write_lock(self) -> Iterator[None]:
        writer = self._writers[os.getpid()]
        if not writer.acquire(timeout=_lock_timeout()):
            raise StoreError(f"Cannot use {self._location}. {_BUSY}")
        try:
            yield
        finally:
            writer.release()

    @contextmanager
    def _begun(self, lock: str, migrating: bool = False) -> Iterator[Session]:
        with self.borrow() as session:
            steps = (
                # At a stricter level, it would not see what was committed while it waited.
                "BEGIN ISOLATION LEVEL READ COMMITTED",
                f"SET LOCAL lock_timeout = {1000 * _lock_timeout():.0f}",
                lock,
            )
            session.is_writing = True
            try:
                with _ending(session, "COMMIT", "ROLLBACK"):
                    if migrating:
                        session.script(*steps, locks.ALL_SCOPES)
                    else:  # a newer Palace may have migrated the database since this one opened it
                        ((version,),) = session.script(*steps, migrations.VERSION)
                        migrations.known(version, self._location)
                    yield session
            finally:
                session.is_writing, session.before_memories = False, None

    def _explained(self, error: psycopg.Error, session: Session | None) -> StoreError:
        # The rest of a server's message may quote a row.
        cause = (error.diag.message_primary or str(error)).partition("\n")[0].rstrip(".")
        is_lost = session and session.connection.closed
        remedy = _LOST if is_lost else _REMEDIES.get(error.sqlstate or "", "")
        return StoreError(f"Cannot use {self._location}: {cause}. {remedy}".strip())


@contextmanager
def _ending(session: Session, end: str, undo: str) -> Iterator[None]:
    try:
        yield
        # PostgreSQL answers COMMIT after a fault by rolling back, and raises nothing.
        if session.connection.info.transaction_status == TransactionStatus.INERROR:
            raise StoreError(_ROLLED_BACK)
    except BaseException:
        try:
            session.script(undo)
        except psycopg.Error:
            session.connection.close()
        raise
    session.script(end)


def _thread_key() -> tuple[int, int]:
    return os.getpid(), threading.get_ident()


def _lock_timeout() -> float:
    return max(time_left(LOCK_TIMEOUT), _MIN_LOCK_TIMEOUT)
