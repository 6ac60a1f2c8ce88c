"""An export's lines on their way out or in, held on disk so that their number costs no memory."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from palace_core import Event, Memory, StoreError
from palace_providers.transfer import records

_SCHEMA = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE memories (id TEXT UNIQUE, scope TEXT, kind TEXT, at TEXT, line TEXT);
    CREATE TABLE events (place REAL, id TEXT UNIQUE, subject TEXT, type TEXT, line TEXT);
    CREATE INDEX by_place ON events (place);
    CREATE INDEX by_subject ON events (subject, place);
    CREATE TABLE marks (name TEXT UNIQUE, line TEXT);
"""


class StagingError(StoreError):
    """The scratch file cannot be written."""


@contextmanager
def staging(*, in_memory: bool = False) -> Iterator["Staged"]:
    """A scratch file that has no name, and so is gone however the process ends."""
    try:
        with closing(sqlite3.connect(":memory:" if in_memory else "")) as connection:
            if in_memory:
                connection.execute("PRAGMA temp_store = MEMORY")
            connection.executescript(_SCHEMA)
            yield Staged(connection)
    except sqlite3.Error as error:
        raise StagingError(
            f"Cannot use a temporary file: {error}. Free some space, or set TMPDIR."
        ) from error


class Staged:
    """An export's records, in a scratch database."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute
        self._places = 0

    def put_memory(self, memory: Memory) -> None:
        """One that is there already keeps its place."""
        line = records.to_line(memory.to_dict())
        self._run(
            "INSERT INTO memories VALUES (?, ?, ?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET line = excluded.line",
            (memory.id, memory.scope, memory.kind, memory.at.isoformat(), line),
        )

    def put_event(self, event: Event, before: tuple[str, str | None] | None = None) -> None:
        """At the end, or `before` every event of two memories."""
        self._places += 1
        place: float = self._places
        if before:
            first = "SELECT coalesce(min(place), ?) FROM events WHERE subject IN (?, ?)"
            place = self._run(first, (place, *before)).fetchone()[0] - 0.5
        record = {name: value for name, value in event.to_dict().items() if name != "scope"}
        self._run(
            "INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?)",
            (place, event.id, event.subject, event.type, records.to_line(record)),
        )

    def put_mark(self, name: str, value: str) -> None:
        line = records.to_line({"name": name, "value": value})
        self._run("INSERT OR REPLACE INTO marks VALUES (?, ?)", (name, line))

    def drop_marks(self) -> None:
        self._run("DELETE FROM marks")

    def drop(self, memory_id: str) -> None:
        """The memory, and all of its events but an erasure."""
        self._run("DELETE FROM memories WHERE id = ?", (memory_id,))
        self._run("DELETE FROM events WHERE subject = ? AND type != 'erased'", (memory_id,))

    def count(self, table: str) -> int:
        return int(self._run(f"SELECT count(*) FROM {table}").fetchone()[0])

    def lines(self, table: str) -> Iterator[str]:
        return (line for (line,) in self._run(f"SELECT line FROM {table} ORDER BY rowid"))

    def has(self, table: str, id: str) -> bool:
        return self._run(f"SELECT 1 FROM {table} WHERE id = ?", (id,)).fetchone() is not None

    def memory(self, id: str) -> Memory | None:
        return next(self._memories("WHERE id = ?", id), None)

    def memories_by_scope(self) -> Iterator[Memory]:
        return self._memories("ORDER BY scope, kind, at, rowid")

    def events(self) -> Iterator[Event]:
        return self._events("type != 'erased'")

    def erasures(self) -> Iterator[Event]:
        return self._events("type = 'erased'")

    def events_of(self, memory_id: str) -> list[Event]:
        return list(self._events("subject = ?", memory_id))

    def marks(self) -> Iterator[tuple[str, str]]:
        return ((mark["name"], mark["value"]) for mark in map(json.loads, self.lines("marks")))

    def _memories(self, clause: str, *values: str) -> Iterator[Memory]:
        found = self._run(f"SELECT line FROM memories {clause}", values)
        return (records.to_memory(json.loads(line)) for (line,) in found)

    def _events(self, test: str, *values: str) -> Iterator[Event]:
        found = self._run(f"SELECT line FROM events WHERE {test} ORDER BY place", values)
        return (records.to_event(json.loads(line)) for (line,) in found)
