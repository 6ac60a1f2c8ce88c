"""A pool of connections that says at once why it has none, and survives a restart and a fork."""

import logging
import os
import threading
import time
from contextlib import suppress
from typing import Any, Self

import psycopg
from psycopg import pq
from psycopg.conninfo import make_conninfo
from psycopg_pool import ConnectionPool, PoolTimeout

from palace_core import StoreError
from palace_core.plugin import time_left
from palace_providers.stores.postgres.address import Address
from palace_providers.stores.postgres.migrations import SCHEMA
from palace_providers.stores.postgres.session import Row

_SIZE = 8
_TIMEOUT = 30.0
_MIN_TIMEOUT = 0.5
_SETTINGS = (
    f"SET search_path = {SCHEMA}",
    # A plan that was kept while a table was small would go on reading all of it.
    "SET plan_cache_mode = force_custom_plan",
    "SET jit = off",
    "SET random_page_cost = 1.1",
    # A node that freezes in mid-write must not keep the others out for ever.
    "SET idle_in_transaction_session_timeout = '90s'",
    # A receipt means that the text is on disk. Any stricter choice of the server's stands.
    "SELECT set_config('synchronous_commit', 'on', false)"
    " WHERE current_setting('synchronous_commit') = 'off'",
)

# What it would print about a lost connection is raised as an error instead.
logging.getLogger("psycopg.pool").addHandler(logging.NullHandler())

Connection = psycopg.Connection[Row]


class ServerDownError(StoreError):
    """Nothing answers, or the server is starting or stopping. A refused login is not this."""


class Pool:
    """psycopg's pool, one for each process, opened on first use."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._pools: dict[int, ConnectionPool[Connection]] = {}
        """By process: a child must neither use nor close the sockets that it inherits."""
        self._opening = threading.Lock()
        self._refusals: list[tuple[float, psycopg.Error]] = []
        """The latest, and when its attempt began."""
        self._closed = False

    def take(self) -> Connection:
        began = time.monotonic()
        end = began + max(time_left(_TIMEOUT), _MIN_TIMEOUT)
        while time.monotonic() < end:
            with suppress(PoolTimeout):
                connection = self._own().getconn(timeout=0.05)
                if _is_alive(connection):
                    return connection
                connection.close()
                self.give_back(connection)
                continue
            for moment, error in self._refusals:
                if moment >= began:
                    cause = self._unreachable(" ".join(str(error).split()).rstrip("."))
                    raise (ServerDownError if self._is_down(error) else StoreError)(
                        cause
                    ) from error
        raise ServerDownError(self._unreachable("no connection came free in time"))

    def give_back(self, connection: Connection) -> None:
        self._pools[os.getpid()].putconn(connection)

    def close(self) -> None:
        self._closed = True
        if pool := self._pools.get(os.getpid()):
            pool.close(timeout=1)

    def _is_down(self, error: psycopg.Error) -> bool:
        """A failure to connect has no code, and its words are in the server's language."""
        if isinstance(error, psycopg.errors.ConnectionTimeout):
            return True
        options = make_conninfo("", **self._address.options | {"connect_timeout": 2})
        return pq.PGconn.ping(options.encode()) in (pq.Ping.NO_RESPONSE, pq.Ping.REJECT)

    def _unreachable(self, cause: str) -> str:
        return (
            f"Cannot connect to {self._address.location}: {cause}. "
            "Check that the server is running, and that PALACE_DATABASE_URL is right."
        )

    def _own(self) -> ConnectionPool[Connection]:
        if self._closed:
            raise StoreError("This palace is closed. Open it again with Palace.open().")
        if (process := os.getpid()) not in self._pools:
            with self._opening:
                self._pools[process] = self._pools.get(process) or self._open()
        return self._pools[process]

    def _open(self) -> ConnectionPool[Connection]:
        refusals = self._refusals

        class Reporting(Connection):
            """The pool connects on a thread of its own, and keeps the reason for a failure."""

            @classmethod
            def connect(cls, *arguments: Any, **options: Any) -> Self:
                began = time.monotonic()
                try:
                    connection = super().connect(*arguments, **options)
                    connection.execute("; ".join(_SETTINGS).encode())
                except psycopg.Error as error:
                    refusals[:] = [(began, error)]
                    raise
                return connection

        return ConnectionPool(
            connection_class=Reporting,
            kwargs=self._address.options | {"autocommit": True},
            min_size=0,
            max_size=_SIZE,
            # It tries again when it is next asked, and not after a pause that keeps growing.
            reconnect_timeout=0,
            num_workers=1,
            open=True,
        )


def _is_alive(connection: Connection) -> bool:
    """With no round trip: a server that has stopped has sent a farewell, and then hung up."""
    try:
        connection.pgconn.consume_input()
        connection.pgconn.consume_input()
    except psycopg.OperationalError:
        return False
    return True
