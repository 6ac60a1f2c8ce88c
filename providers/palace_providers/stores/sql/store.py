"""The `Store` interface, as far as it is the same on every SQL database."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from itertools import groupby
from typing import Any

from palace_core import Event, Memory, StoreError
from palace_core.model import CHANGEABLE, USES
from palace_core.plugin import START, Cursor, Query, StaleCursorError, Store
from palace_core.store.query import Facet
from palace_providers.stores.sql import rows
from palace_providers.stores.sql.dialect import Connection, Dialect, Lender
from palace_providers.stores.sql.filters import LAST_CHARACTER, select, where

LOOKUPS = {"tags": "tags", "derivations": "derived_from"}
"""Tables that only make a list in `memories` quick to search."""
_LOOKED_UP = {"tags": "tag", "derivations": "origin"}
_IS_CHANGE = f"type NOT IN {USES}"
_COUNTED = 5000
"""A longer backlog is estimated."""


class SqlStore(Store):
    """A subclass makes the tables, and supplies these two."""

    _connections: Lender
    _dialect: Dialect

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connections.transaction():
            yield

    def close(self) -> None:
        self._connections.close()

    def _read(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._connections.borrow() as connection:
            return list(connection.execute(sql, parameters))

    def _select(self, columns: str, query: Query) -> tuple[str, list[object]]:
        return select(self._dialect, columns, query)

    def memories(self, query: Query) -> list[Memory]:
        found = self._read(*self._select(rows.MEMORY_COLUMNS, query))
        return [rows.to_memory(row) for row in found]

    def serials(self, query: Query) -> list[int]:
        return [serial for (serial,) in self._read(*self._select("m.serial", query))]

    def count(self, query: Query) -> int:
        sql, parameters = self._select("1", query)
        return int(self._read(f"SELECT count(*) FROM ({sql}) found", parameters)[0][0])

    def tally(self, query: Query, by: Facet) -> dict[str, int]:
        sql, parameters = self._select(f"m.{'tags' if by == 'tag' else by} AS value", query)
        name = "(SELECT path FROM scopes WHERE id = value)" if by == "scope" else "value"
        counts: Counter[str] = Counter()
        for value, count in self._read(
            f"SELECT {name}, count(*) FROM ({sql}) found WHERE value IS NOT NULL GROUP BY value",
            parameters,
        ):
            for each in json.loads(value) if by == "tag" else [value]:
                counts[each] += count
        return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))

    def has_identity(self, identity: bytes) -> bool:
        return bool(self._read("SELECT 1 FROM memories WHERE identity = ? LIMIT 1", (identity,)))

    def last_position(self, scope: str, session: str) -> int | None:
        test, *parameters = self._dialect.equals("session", session)
        sql = (
            f"SELECT max(m.position) FROM memories m WHERE {test}"
            " AND m.scope = (SELECT id FROM scopes WHERE path = ?)"
        )
        position: int | None = self._read(sql, (*parameters, scope))[0][0]
        return position

    def add(self, memory: Memory, event: Event, identity: bytes | None) -> int:
        with self._connections.writing() as connection:
            scope = self._scope_id(connection, memory.scope)
            columns = rows.to_columns(memory)
            columns["scope"], columns["identity"] = scope, identity
            sql = _insertion(tuple(columns))
            serial = self._dialect.insert(connection, sql, tuple(columns.values()), "serial")
            for table, name in LOOKUPS.items():
                if name in columns:
                    entries = [(value, serial) for value in getattr(memory, name)]
                    connection.executemany(f"INSERT INTO {table} VALUES (?, ?)", entries)
            _log(connection, event, serial, scope)
            return serial

    def append(self, event: Event) -> None:
        with self._connections.writing() as connection:
            scope = None if event.scope is None else self._scope_id(connection, event.scope)
            _log(connection, event, event.serial, scope)
            apply_changes(connection, event.serial, rows.changes_to_columns(event.changes))

    def _scope_id(self, connection: Connection, path: str) -> int:
        for (known,) in list(connection.execute("SELECT id FROM scopes WHERE path = ?", (path,))):
            return int(known)
        return self._dialect.insert(
            connection, "INSERT INTO scopes (path) VALUES (?)", [path], "id"
        )

    def events(
        self, after: Cursor = START, *, through: Cursor | None = None, limit: int | None = None
    ) -> list[Event]:
        last = 2**62 if through is None else self._seq(through)
        found = self._read(
            f"SELECT {rows.EVENT_COLUMNS} FROM events WHERE seq > ? AND seq <= ?"
            " ORDER BY seq LIMIT ?",
            (self._seq(after), last, self._dialect.no_limit if limit is None else limit),
        )
        return [rows.to_event(row) for row in found]

    def events_of(self, serial: int) -> list[Event]:
        sql = f"SELECT {rows.EVENT_COLUMNS} FROM events WHERE serial = ? ORDER BY seq"
        return [rows.to_event(row) for row in self._read(sql, (serial,))]

    def latest_events(
        self,
        subjects: Query,
        since: datetime | None,
        until: datetime | None,
        limit: int,
        offset: int,
    ) -> list[Event]:
        test, parameters = where(self._dialect, subjects)
        found = self._read(
            f"SELECT {rows.EVENT_COLUMNS} FROM events"
            f" WHERE EXISTS (SELECT 1 FROM memories m WHERE m.serial = events.serial AND {test})"
            f" AND {_IS_CHANGE} AND at >= coalesce(?, at) AND at < coalesce(?, at + 1)"
            " ORDER BY seq DESC LIMIT ? OFFSET ?",
            [*parameters, rows.to_column(since), rows.to_column(until), limit, offset],
        )
        return [rows.to_event(row) for row in found]

    def head(self) -> Cursor:
        last = self._read("SELECT seq, id FROM events ORDER BY seq DESC LIMIT 1")
        return rows.to_cursor(*last[0]) if last else START

    def backlog(self, after: Cursor) -> int:
        if (head := self.head()) == after:
            return 0
        seq = self._seq(after)
        behind = max(int(head.partition(":")[0] or 0) - seq, 0)
        if not 0 < behind <= _COUNTED:
            return behind
        sql = f"SELECT count(*) FROM events WHERE seq > ? AND {_IS_CHANGE}"
        return int(self._read(sql, (seq,))[0][0])

    def changed_since(self, cursor: Cursor) -> set[int]:
        sql = f"SELECT serial FROM events WHERE seq > ? AND {_IS_CHANGE}"
        return {serial for (serial,) in self._read(sql, (self._seq(cursor),))}

    def _seq(self, cursor: Cursor) -> int:
        if cursor == START:
            return 0
        seq, _, event_id = cursor.partition(":")
        sql = "SELECT 1 FROM events WHERE seq = ? AND id = ?"
        if not (seq.isdecimal() and len(seq) < 19 and self._read(sql, (int(seq), event_id))):
            raise StaleCursorError(f"The cursor {cursor!r} is not a place in this store's log.")
        return int(seq)

    def replay(self) -> None:
        with self._connections.writing() as connection:
            blanks = ", ".join(f"{name} = NULL" for name in CHANGEABLE)
            connection.execute(f"UPDATE memories SET {blanks}")
            log = connection.execute("SELECT serial, changes FROM events ORDER BY seq")
            for serial, changes in log:
                apply_changes(connection, serial, json.loads(changes))
            for table, name in LOOKUPS.items():
                connection.execute(f"DELETE FROM {table}")
                lists = self._read(f"SELECT serial, {name} FROM memories WHERE {name} IS NOT NULL")
                connection.executemany(
                    f"INSERT INTO {table} VALUES (?, ?)",
                    ((value, serial) for serial, values in lists for value in json.loads(values)),
                )

    def astray(self) -> int:
        """In one statement, so that the memories and the log are read at one moment."""
        found = 0
        with self._connections.borrow() as connection:
            log = connection.execute(
                f"SELECT e.changes, m.serial, {', '.join(f'm.{name}' for name in CHANGEABLE)}"
                " FROM memories m LEFT JOIN events e ON e.serial = m.serial"
                " ORDER BY m.serial, e.seq"
            )
            for (_, *kept), events in groupby(log, key=lambda row: row[1:]):
                replayed: dict[str, object] = dict.fromkeys(CHANGEABLE)
                for changes, *_ in events:
                    replayed |= json.loads(changes or "{}")
                # The log leaves out what is false, as it does what is unset.
                found += [v or None for v in replayed.values()] != [v or None for v in kept]
        return found

    def delete(self, serials: Collection[int]) -> None:
        with self._connections.writing() as connection:
            for memory in self.memories(Query(serials=serials)):
                for table, name in LOOKUPS.items():
                    for value in getattr(memory, name):
                        sql = f"DELETE FROM {table} WHERE ({_LOOKED_UP[table]}, serial) = (?, ?)"
                        connection.execute(sql, (value, memory.serial))
                for table in ("memories", "vectors"):
                    connection.execute(f"DELETE FROM {table} WHERE serial = ?", [memory.serial])
                connection.execute(
                    "UPDATE scopes SET path = NULL WHERE path = ? AND path != ''"
                    " AND NOT EXISTS (SELECT 1 FROM memories WHERE scope = scopes.id)",
                    [memory.scope],
                )

    def cut_headings(self, serial: int, kept: tuple[str, ...]) -> None:
        with self._connections.writing() as connection:
            sql = "UPDATE memories SET headings = ? WHERE serial = ?"
            connection.execute(sql, (rows.to_column(kept), serial))
            connection.execute("DELETE FROM vectors WHERE serial = ?", [serial])

    def vectors(self, model: str, serials: Collection[int]) -> dict[int, bytes]:
        sql = (
            f"SELECT serial, passages FROM vectors WHERE model = ? AND serial {self._dialect.among}"
        )
        return dict(self._read(sql, (model, self._dialect.as_list(serials))))

    def first_vectors(self, model: str, limit: int, offset: int = 0) -> list[bytes]:
        sql = "SELECT passages FROM vectors WHERE model = ? ORDER BY serial LIMIT ? OFFSET ?"
        return [passages for (passages,) in self._read(sql, (model, limit, offset))]

    def put_vectors(self, model: str, vectors: Mapping[int, bytes]) -> None:
        with self._connections.writing() as connection:
            connection.executemany(
                "INSERT INTO vectors SELECT ?, serial, ? FROM memories WHERE serial = ?"
                " ON CONFLICT DO NOTHING",
                [(model, passages, serial) for serial, passages in vectors.items()],
            )

    def drop_vectors(self, model: str, serials: Collection[int]) -> None:
        with self._connections.writing() as connection:
            sql = f"DELETE FROM vectors WHERE model = ? AND serial {self._dialect.among}"
            connection.execute(sql, (model, self._dialect.as_list(serials)))

    def mark(self, name: str) -> str | None:
        found = self._read("SELECT value FROM marks WHERE name = ?", [name])
        return str(found[0][0]) if found else None

    def marks(self, names: Collection[str]) -> dict[str, str]:
        sql = f"SELECT name, value FROM marks WHERE name {self._dialect.among}"
        return dict(self._read(sql, [self._dialect.as_list(names)]))

    def marks_under(self, prefix: str) -> dict[str, str]:
        sql = "SELECT name, value FROM marks WHERE name BETWEEN ? AND ? ORDER BY name"
        return dict(self._read(sql, (prefix, prefix + LAST_CHARACTER)))

    def put_marks(self, marks: Mapping[str, str | None]) -> None:
        if not marks:
            return
        with self._connections.writing() as connection:
            for name, value in marks.items():
                if value is None:
                    connection.execute("DELETE FROM marks WHERE name = ?", (name,))
                else:
                    connection.execute(self._dialect.put_mark, (name, value))


@lru_cache(maxsize=64)
def _insertion(columns: tuple[str, ...]) -> str:
    places = ", ".join("?" * len(columns))
    return f"INSERT INTO memories ({', '.join(columns)}) VALUES ({places})"


def _log(connection: Connection, event: Event, serial: int, scope: int | None) -> None:
    connection.execute(
        "INSERT INTO events (id, type, subject, serial, scope, actor, at, changes)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        rows.event_columns(event, serial, scope),
    )


def apply_changes(connection: Connection, serial: int, changes: Mapping[str, object]) -> None:
    if not changes.keys() <= set(CHANGEABLE):
        raise StoreError(f"An event may change only {', '.join(CHANGEABLE)}.")
    if changes:
        assignments = ", ".join(f"{name} = ?" for name in changes)
        sql = f"UPDATE memories SET {assignments} WHERE serial = ?"
        connection.execute(sql, (*changes.values(), serial))
