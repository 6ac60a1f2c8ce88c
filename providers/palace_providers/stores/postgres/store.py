"""The `Store` interface on PostgreSQL."""

import json
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import cast

from palace_core import Event, Memory
from palace_core.plugin import START, Cursor, Query, time_left
from palace_core.store.interface import Result
from palace_providers.stores.postgres import locks, migrations
from palace_providers.stores.postgres.address import read_address
from palace_providers.stores.postgres.connections import Connections
from palace_providers.stores.postgres.dialect import PostgresDialect
from palace_providers.stores.postgres.pool import ServerDownError
from palace_providers.stores.postgres.scoped import OutOfScope
from palace_providers.stores.sql import SqlStore
from palace_providers.stores.sql.rows import to_cursor

_SETTLING = 2.0
"""Seconds."""
_HOLDING_WORDS = "memories, tags, scopes, vectors, marks"


class PostgresStore(SqlStore):
    """A store that many machines can share."""

    has_many_homes = True
    beyond_reach = (
        "PostgreSQL's backups, replicas and write-ahead log, until they expire, and the free space "
        "in its tables, until you run VACUUM FULL.",
    )
    _connections: Connections
    _dialect = PostgresDialect()
    _settled = START
    """The last head that was found to have no gap before it."""
    _stuck_at: int | None = None
    """The floor of a writer that was waited for in vain."""

    def __init__(self, url: str) -> None:
        address = read_address(url)
        self.location = address.location
        self.format_version = len(migrations.MIGRATIONS)
        self._connections = Connections(address)
        try:
            # It opens while the server is down, so that turns can wait in the spool.
            with suppress(ServerDownError):
                self._connections.prepare()
        except BaseException:
            self.close()
            raise

    def write_within(
        self, scopes: Collection[str], identities: Iterable[bytes], work: Callable[[], Result]
    ) -> Result:
        if not self._connections.in_transaction:
            with suppress(OutOfScope), self._connections.scoped(scopes, identities):
                return work()
        return super().write_within(scopes, identities, work)

    def add(self, memory: Memory, event: Event, identity: bytes | None) -> int:
        write = self._connections.scoped_write
        return (write.add if write else super().add)(memory, event, identity)

    def append(self, event: Event) -> None:
        write = self._connections.scoped_write
        (write.append if write else super().append)(event)

    def has_identity(self, identity: bytes) -> bool:
        write = self._connections.scoped_write
        known = write.identities.get(identity) if write else None
        return super().has_identity(identity) if known is None else known

    def last_position(self, scope: str, session: str) -> int | None:
        ask = partial(super().last_position, scope, session)
        if not (write := self._connections.scoped_write):
            return ask()
        both = write.once(("position", scope, session), ask), write.positions.get((scope, session))
        return max((each for each in both if each is not None), default=None)

    def mark(self, name: str) -> str | None:
        ask, write = partial(super().mark, name), self._connections.scoped_write
        return cast(str | None, write.once(("mark", name), ask)) if write else ask()

    def head(self) -> Cursor:
        """The last event before which none is still to be committed. It waits briefly for those."""
        if (newest := super().head()) in (START, self._settled) or self._connections.in_transaction:
            return newest
        seq, end = int(newest.partition(":")[0]), time.monotonic() + time_left(_SETTLING)
        while (floor := self._read(locks.LOWEST_FLOOR)[0][0]) is not None and floor + 1 < seq:
            if floor == self._stuck_at or time.monotonic() >= end:
                self._stuck_at = floor if time_left(_SETTLING) else self._stuck_at
                sql = "SELECT seq, id FROM events WHERE seq <= ? ORDER BY seq DESC LIMIT 1"
                return next((to_cursor(*row) for row in self._read(sql, [floor])), START)
            time.sleep(0.001)
        self._settled = newest
        return newest

    def events(
        self, after: Cursor = START, *, through: Cursor | None = None, limit: int | None = None
    ) -> list[Event]:
        return super().events(
            after, through=self.head() if through is None else through, limit=limit
        )

    def memories(self, query: Query) -> list[Memory]:
        """A changed row moves, so without an order the answer would shuffle as time passes."""
        found = super().memories(query)
        return found if query.order else sorted(found, key=lambda memory: memory.serial)

    def latest_events(
        self,
        subjects: Query,
        since: datetime | None,
        until: datetime | None,
        limit: int,
        offset: int,
    ) -> list[Event]:
        return super().latest_events(self._filtered(subjects), since, until, limit, offset)

    def _select(self, columns: str, query: Query) -> tuple[str, list[object]]:
        return super()._select(columns, self._filtered(query))

    def _filtered(self, query: Query) -> Query:
        """The same query, with the serials that meet its conditions on data in their place."""
        if not query.data:
            return query
        needed = None if query.limit is None else query.offset + query.limit
        depth = None if needed is None else min(4 * needed + 100, 2**62)
        while True:
            candidates = replace(query, limit=depth, offset=0)
            found = self._read(*super()._select("m.serial, m.data", candidates))
            values = ((serial, json.loads(data or "{}")) for serial, data in found)
            passing = [n for n, data in values if all(c.holds_for(data) for c in query.data)]
            if depth is None or needed is None or len(found) < depth or len(passing) >= needed:
                return replace(query, data=(), serials=passing[:needed])
            depth *= 8

    def scrub(self) -> None:
        """Frees dead rows, and renews the planner's samples. VACUUM FULL would stop every node."""
        with self._connections.borrow() as session:
            session.script(f"VACUUM {_HOLDING_WORDS}")
            # The default sample grows to 30,000 rows, and autovacuum takes that one later.
            session.script("SET LOCAL default_statistics_target = 20", f"ANALYZE {_HOLDING_WORDS}")

    def embedded(self) -> dict[str, set[int]]:
        found = self._read("SELECT model, array_agg(serial) FROM vectors GROUP BY model")
        return {model: set(serials) for model, serials in found}
