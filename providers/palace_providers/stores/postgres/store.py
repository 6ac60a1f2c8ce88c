"""The `Store` interface on PostgreSQL."""

import json
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from palace_core import Event, Memory
from palace_core.plugin import Query, SqlStore
from palace_providers.stores.postgres import migrations
from palace_providers.stores.postgres.address import read_address
from palace_providers.stores.postgres.connections import Connections
from palace_providers.stores.postgres.dialect import PostgresDialect
from palace_providers.stores.postgres.pool import ServerDownError

_HOLDING_WORDS = "memories, tags, scopes, vectors, marks"


class PostgresStore(SqlStore):
    """A store that many machines can share."""

    has_many_homes = True
    _connections: Connections
    _dialect = PostgresDialect()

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
            session.script(f"VACUUM (ANALYZE) {_HOLDING_WORDS}")

    def embedded(self) -> dict[str, set[int]]:
        found = self._read("SELECT model, array_agg(serial) FROM vectors GROUP BY model")
        return {model: set(serials) for model, serials in found}
