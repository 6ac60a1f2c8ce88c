"""The file format. Its version is the number of migrations that have been applied."""

import sqlite3
from pathlib import Path

from palace_core import StoreError

APPLICATION_ID = int.from_bytes(b"Plce")

# Append only: a released entry never changes. Times are microseconds since 1970 in UTC.
MIGRATIONS: list[tuple[str, ...]] = [
    (
        "CREATE TABLE scopes (id INTEGER PRIMARY KEY, path TEXT UNIQUE)",
        # The long columns come last, so that filters need not read past them.
        """CREATE TABLE memories (
            serial INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, identity BLOB,
            scope INTEGER NOT NULL, kind TEXT NOT NULL, key TEXT, tier TEXT NOT NULL,
            at INTEGER NOT NULL, recorded_at INTEGER NOT NULL, actor TEXT NOT NULL,
            importance REAL NOT NULL, searchable INTEGER NOT NULL,
            state TEXT, standing TEXT, revision INTEGER, lines TEXT,
            superseded_by TEXT, valid_until INTEGER, superseded_at INTEGER, conflicts_with TEXT,
            pinned INTEGER,
            speaker TEXT, session TEXT, position INTEGER, source TEXT, external_id TEXT,
            supersedes TEXT, flags TEXT, tags TEXT, headings TEXT, derived_from TEXT,
            data TEXT, text TEXT NOT NULL
        )""",
        "CREATE INDEX by_identity ON memories (identity) WHERE identity IS NOT NULL",
        "CREATE INDEX by_key ON memories (key, scope, kind, revision) WHERE key IS NOT NULL",
        "CREATE INDEX by_session ON memories (session, scope, position) WHERE session IS NOT NULL",
        "CREATE INDEX by_source ON memories (source) WHERE source IS NOT NULL",
        "CREATE INDEX by_scope ON memories (scope, at, state, searchable)",
        "CREATE INDEX by_kind ON memories (kind, at)",
        "CREATE INDEX by_importance ON memories (importance, at) WHERE importance > 0.5",
        "CREATE INDEX by_time ON memories (at)",
        "CREATE TABLE tags (tag TEXT, serial INTEGER, PRIMARY KEY (tag, serial)) WITHOUT ROWID",
        """CREATE TABLE derivations (
            origin TEXT, serial INTEGER, PRIMARY KEY (origin, serial)
        ) WITHOUT ROWID""",
        """CREATE TABLE events (
            seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, type TEXT NOT NULL,
            subject TEXT NOT NULL, serial INTEGER NOT NULL, scope INTEGER,
            actor TEXT NOT NULL, at INTEGER NOT NULL, changes TEXT NOT NULL
        )""",
        "CREATE INDEX by_subject ON events (serial)",
        """CREATE TABLE vectors (
            model TEXT NOT NULL, serial INTEGER NOT NULL, passages BLOB NOT NULL,
            UNIQUE (model, serial)
        )""",
        "CREATE INDEX by_memory ON vectors (serial)",
        "CREATE TABLE marks (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
    ),
]


def version_of(connection: sqlite3.Connection, path: Path) -> int:
    """The file's format version. Raises, having changed nothing, if Palace may not use it."""
    version, application, tables = connection.execute(
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise StoreError(f"{path} is another program's database. Give Palace a folder of its own.")
    if version > len(MIGRATIONS):
        raise StoreError(
            f"{path} has format {version}, which is newer than the {len(MIGRATIONS)} that this "
            "Palace reads. Upgrade Palace. The store was not changed."
        )
    return int(version)


def migrate(connection: sqlite3.Connection, path: Path) -> None:
    """Bring the file up to date. Call it inside a transaction."""
    for statements in MIGRATIONS[version_of(connection, path) :]:
        for statement in statements:
            connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
