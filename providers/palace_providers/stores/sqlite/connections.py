"""Connections to one SQLite file, shared safely between threads and across a fork."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NoReturn

from palace_core import StoreError
from palace_core.plugin import time_left
from palace_providers.stores.sqlite.dialect import register_functions
from palace_providers.stores.sqlite.integrity import RESTORE, damage
from palace_providers.stores.sqlite.migrations import MIGRATIONS, version_of

BUSY_TIMEOUT = 120.0
"""Seconds to wait for another writer."""
_LEAST_TIMEOUT = 0.05

_NO_SPACE = "The disk is full or failing. Free some space, then try again."
_NOT_WRITABLE = "It is read-only or out of reach. Check its permissions, or set PALACE_HOME."
_DAMAGED = f"The file is damaged. {RESTORE}"
_ROLLED_BACK = "An earlier fault rolled back this whole transaction. Start it again."
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
_REMEDIES = {
    sqlite3.SQLITE_FULL: _NO_SPACE,
    sqlite3.SQLITE_IOERR: _NO_SPACE,
    sqlite3.SQLITE_READONLY: _NOT_WRITABLE,
    sqlite3.SQLITE_CANTOPEN: _NOT_WRITABLE,
    sqlite3.SQLITE_PERM: _NOT_WRITABLE,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_BUSY: "Another process has kept it locked. Try again when that has finished.",
}


class _FurtherLoan:
    """Of the connection that a thread holds. As a generator, it would cost more than a look-up."""

    def __init__(
        self, connection: sqlite3.Connection, explain: Callable[[sqlite3.Error], NoReturn]
    ) -> None:
        self._connection = connection
        self._explain = explain

    def __enter__(self) -> sqlite3.Connection:
        return self._connection

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, sqlite3.Error):
            self._explain(error)


class Connections:
    """Lends each thread a connection, and the same one for as long as it has any."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._idle: list[sqlite3.Connection] = []
        self._lent: dict[int, sqlite3.Connection] = {}
        self._returned = threading.Condition()
        # Threads queue here, which is fairer and quicker than SQLite's sleeping and retrying.
        self._writer = threading.Lock()
        self._writing: sqlite3.Connection | None = None
        self._stopgaps: set[sqlite3.Connection] = set()
        """These only read, as the disk was full. Each is lent once, since room may be made."""
        self._closed = False
        self.is_damaged = False
        """Once that is known, nothing is written, not even to the pages that are whole."""
        self._is_suspect = False
        """The error may have come from another database, used inside a transaction."""
        _OPEN.add(self)

    def borrow(self) -> AbstractContextManager[sqlite3.Connection]:
        held = self._lent.get(threading.get_ident())
        return self._first_loan() if held is None else _FurtherLoan(held, self._explain)

    def read(self, sql: str, parameters: Sequence[object]) -> list[Any]:
        """As with `borrow`, whose generator would cost more than a quick query does."""
        held = self._lent.get(thread := threading.get_ident())
        try:
            return (held or self._lend(thread)).execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            self._explain(error)
        finally:
            if held is None:
                self._take_back(thread)

    @contextmanager
    def _first_loan(self) -> Iterator[sqlite3.Connection]:
        thread = threading.get_ident()
        try:
            yield self._lend(thread)
        except sqlite3.Error as error:
            self._explain(error)
        finally:
            self._take_back(thread)

    def _explain(self, error: sqlite3.Error) -> NoReturn:
        remedy = _REMEDIES.get(_code(error), "")
        if str(error).startswith("Could not decode"):  # the rest of it quotes the row
            raise self.damaged() from None
        self._is_suspect |= remedy == _DAMAGED
        raise StoreError(f"Cannot use {self._path}: {error}. {remedy}".strip()) from error

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.borrow() as connection:
            if connection.in_transaction:
                undo = ("ROLLBACK TO step", "RELEASE step")
                with _bracket(connection, "SAVEPOINT step", "RELEASE step", undo):
                    yield connection
            elif connection is self._writing:
                raise StoreError(_ROLLED_BACK)
            elif connection in self._stopgaps:
                raise StoreError(f"Cannot write to {self._path}. {_NO_SPACE}")
            elif self._is_unsound(connection):
                raise self.damaged()
            else:
                with (
                    self._turn_to_write(connection),
                    _bracket(connection, "BEGIN IMMEDIATE", "COMMIT", ("ROLLBACK",)),
                ):
                    # A newer Palace may have migrated the file since this one opened it.
                    if connection.execute("PRAGMA user_version").fetchall() != [(len(MIGRATIONS),)]:
                        version_of(connection, self._path)
                    self._writing = connection
                    try:
                        yield connection
                    finally:
                        self._writing = None

    @contextmanager
    def _turn_to_write(self, connection: sqlite3.Connection) -> Iterator[None]:
        if not self._writer.acquire(timeout=max(time_left(BUSY_TIMEOUT), _LEAST_TIMEOUT)):
            raise StoreError(f"Cannot use {self._path}. {_REMEDIES[sqlite3.SQLITE_BUSY]}")
        try:
            with waiting_at_most(connection, time_left(BUSY_TIMEOUT)):
                yield
        finally:
            self._writer.release()

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """The transaction under way, without the cost of a savepoint, or else a new one."""
        held = self._lent.get(threading.get_ident())
        if held and held.in_transaction:
            return _FurtherLoan(held, self._explain)
        return self.transaction()

    def _is_unsound(self, connection: sqlite3.Connection) -> bool:
        if self._is_suspect and not self.is_damaged:
            self.is_damaged = bool(damage(connection))
            self._is_suspect = False
        return self.is_damaged

    def damaged(self) -> StoreError:
        self.is_damaged = True
        return StoreError(f"Cannot use {self._path}. {_DAMAGED}")

    def use_wal(self) -> None:
        """SQLite does not wait for others here, so racing creators must retry for themselves."""
        deadline = time.monotonic() + BUSY_TIMEOUT
        with self.borrow() as connection:
            while True:
                try:
                    connection.execute("PRAGMA journal_mode = WAL").fetchall()
                    return
                except sqlite3.OperationalError as error:
                    if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
                    time.sleep(0.01)

    def close(self) -> None:
        with self._returned:
            self._closed = True
            self._close_idle()

    def _lend(self, thread: int) -> sqlite3.Connection:
        with self._returned:
            if self._closed:
                raise StoreError("This palace is closed. Open it again with Palace.open().")
            self._lent[thread] = self._idle.pop() if self._idle else self._connect()
            return self._lent[thread]

    def _take_back(self, thread: int) -> None:
        with self._returned:
            connection = self._lent.pop(thread, None)
            if connection in self._stopgaps:
                self._stopgaps.remove(connection)
                connection.close()
            elif connection:
                self._idle.append(connection)
            if self._closed:
                self._close_idle()
            self._returned.notify_all()

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _connect(self) -> sqlite3.Connection:
        # A reader of a WAL file makes files beside it, unless it is told that nobody writes.
        wal = Path(f"{self._path}-wal")
        if not os.access(self._path.parent, os.W_OK) and not wal.exists():
            return self._open("immutable=1")
        if not self._stopgaps:  # a process maps the WAL's index once, for all its connections
            try:
                return self._open()
            except sqlite3.OperationalError as error:
                if _code(error) not in _NO_ROOM or not self._path.is_file():
                    raise
        # There is no room for that index, so SQLite is told to keep one in memory.
        connection = self._open("mode=ro&readonly_shm=1" if wal.exists() else "immutable=1")
        connection.execute("PRAGMA temp_store = MEMORY")
        self._stopgaps.add(connection)
        return connection

    def _open(self, options: str = "") -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?{options}" if options else self._path,
            uri=bool(options),
            timeout=BUSY_TIMEOUT,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA fullfsync = ON")  # without it, macOS does not wait
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute(f"PRAGMA journal_size_limit = {4 * 2**20}")
            register_functions(connection)
        except BaseException as error:
            connection.close()
            if isinstance(error, UnicodeDecodeError):  # SQLite's message quotes a garbled schema
                raise self.damaged() from error
            raise
        return connection

    def _before_fork(self) -> None:
        """A child that inherits an open connection believes that it holds the parent's locks."""
        self._returned.acquire()
        self._returned.wait_for(lambda: self._lent.keys() <= {threading.get_ident()}, timeout=10)
        self._close_idle()


@contextmanager
def waiting_at_most(connection: sqlite3.Connection, seconds: float) -> Iterator[None]:
    if seconds >= BUSY_TIMEOUT:
        yield
        return
    connection.execute(f"PRAGMA busy_timeout = {1000 * max(seconds, _LEAST_TIMEOUT):.0f}")
    try:
        yield
    finally:
        connection.execute(f"PRAGMA busy_timeout = {1000 * BUSY_TIMEOUT:.0f}")


@contextmanager
def _bracket(
    connection: sqlite3.Connection, begin: str, end: str, undo: tuple[str, ...]
) -> Iterator[None]:
    try:
        connection.execute(begin)
        yield
        if not connection.in_transaction:
            raise StoreError(_ROLLED_BACK)
        connection.execute(end)
    except BaseException:
        # After some faults, a full disk among them, SQLite has already rolled back.
        if connection.in_transaction:
            for statement in undo:
                connection.execute(statement)
        raise


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


_OPEN: weakref.WeakSet[Connections] = weakref.WeakSet()
_PAUSED: list[Connections] = []


def _pause_all() -> None:
    for connections in list(_OPEN):
        connections._before_fork()
        _PAUSED.append(connections)


def _resume_all() -> None:
    while _PAUSED:
        _PAUSED.pop()._returned.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_pause_all, after_in_parent=_resume_all, after_in_child=_resume_all)
