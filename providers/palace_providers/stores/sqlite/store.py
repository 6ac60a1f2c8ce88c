"""The `Store` interface on SQLite."""

import json
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from palace_core import Memory, StoreError
from palace_core.plugin import Query, create_private_file
from palace_providers.stores.sql import SqlStore
from palace_providers.stores.sqlite import integrity, migrations, remnants
from palace_providers.stores.sqlite.connections import Connections, waiting_at_most
from palace_providers.stores.sqlite.dialect import SqliteDialect

_CREATING = threading.Lock()
"""Closing a new file would drop the locks of a thread that had already connected to it."""


class SqliteStore(SqlStore):
    """The default store: one SQLite file."""

    _connections: Connections
    _dialect = SqliteDialect()

    def __init__(self, path: Path, *, one_file: bool = False) -> None:
        """With `one_file`, a new database has no WAL: it is whole after every commit."""
        self.location = str(path)
        self.format_version = len(migrations.MIGRATIONS)
        self._connections = Connections(path)
        try:
            self._prepare(path, one_file)
        except BaseException:
            self.close()
            raise

    def _prepare(self, path: Path, one_file: bool) -> None:
        with _CREATING:
            create_private_file(path)
        with self._connections.borrow() as connection:
            if migrations.version_of(connection, path) == self.format_version:
                return
        if not one_file:
            self._connections.use_wal()
        with self._connections.transaction() as connection:
            migrations.migrate(connection, path)

    def _read(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        return self._connections.read(sql, parameters)

    def memories(self, query: Query) -> list[Memory]:
        try:
            return super().memories(query)
        except json.JSONDecodeError as error:  # SQLite has no checksum of a long row's last page
            raise self._connections.damaged() from error

    def scrub(self) -> None:
        # secure_delete blanks a row, but not the copies left behind when pages were split.
        self._rewrite("VACUUM")

    def scrub_of(self, erased: Sequence[Memory], scope: str = "") -> None:
        """Such copies are rare, and most are of names in an index. So it looks first."""
        # Nothing is known of the words of a revision that was dropped earlier.
        dropped = (
            "SELECT 1 FROM events WHERE type = 'dropped' AND scope IN"
            f" (SELECT scope FROM events WHERE serial {self._dialect.among}) LIMIT 1"
        )
        if not self._read(dropped, [self._dialect.as_list([each.serial for each in erased])]):
            for statements in ((), [f"REINDEX by_{name}" for name in ("session", "key", "source")]):
                self._rewrite(*statements)
                with self._connections.borrow() as connection:
                    if not remnants.may_remain(connection, self.location, erased, scope):
                        return
        self.scrub()

    def _rewrite(self, *statements: str) -> None:
        with self._connections.borrow() as connection:
            for statement in statements:
                connection.execute(statement)
            with waiting_at_most(connection, 10):
                busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if busy:
            raise StoreError(f"A reader is holding {self.location}-wal, so it was not emptied.")

    def damage(self) -> list[str]:
        with self._connections.borrow() as connection:
            faults = integrity.damage(connection)
        self._connections.is_damaged |= bool(faults)
        return faults

    def free_bytes(self) -> int:
        sql = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
        return int(self._read(sql)[0][0])

    def back_up(self, path: Path) -> bool:
        with self._connections.borrow() as connection:
            integrity.back_up(connection, path)
        return True

    def embedded(self) -> dict[str, set[int]]:
        found = self._read("SELECT model, json_group_array(serial) FROM vectors GROUP BY model")
        return {model: set(json.loads(serials)) for model, serials in found}
