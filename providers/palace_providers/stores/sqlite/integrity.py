"""Checking and copying a database file."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from palace_core import StoreError
from palace_core.plugin import create_private_file, remove_folder

RESTORE = (
    "Palace will not write over it. Stop every agent, move palace.db and any palace.db-wal and "
    "palace.db-shm aside, and copy a backup to palace.db."
)


def refuse_if_emptied(path: Path, indexes: Path) -> None:
    """SQLite would take a file that was cut to nothing for a new one, and delete its WAL."""
    if _size(path) is None:
        # Those of a store that was moved aside would witness against the new one.
        with suppress(OSError):
            remove_folder(indexes)
    # In this order, since another process may be creating the store.
    elif not _size(path) and (indexes.exists() or _size(Path(f"{path}-wal"))) and not _size(path):
        raise StoreError(
            f"{path} is empty, though it has been used, so it is damaged. {RESTORE} "
            "Without a backup, Palace then starts afresh."
        )


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except OSError:
        return None


def damage(connection: sqlite3.Connection) -> list[str]:
    faults = [line for (line,) in connection.execute("PRAGMA integrity_check(5)") if line != "ok"]
    if faults:
        return faults
    # SQLite has no checksums, but Palace stores no NUL, and a blanked page is full of them.
    (blanked,) = connection.execute(
        "SELECT count(*) FROM memories"
        " WHERE instr(CAST(text AS BLOB), x'00') OR instr(CAST(data AS BLOB), x'00')"
    ).fetchone()
    if blanked:
        return [f"Memories whose text is garbled: {blanked}"]
    # A replay would leave these with no state at all.
    (unlogged,) = connection.execute(
        "SELECT count(*) FROM memories m WHERE NOT EXISTS (SELECT 1 FROM events e"
        " WHERE e.serial = m.serial AND json_extract(e.changes, '$.state') IS NOT NULL)"
    ).fetchone()
    return [f"Memories missing from the log: {unlogged}"] if unlogged else []


def back_up(connection: sqlite3.Connection, path: Path) -> None:
    create_private_file(path)
    # Unlike a copy of the pages, this leaves deleted bytes behind.
    connection.execute("VACUUM INTO ?", (str(path),))
    with closing(sqlite3.connect(path)) as copy:
        copy.execute("PRAGMA journal_mode = WAL").fetchall()
