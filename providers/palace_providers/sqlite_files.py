"""Reads another program's SQLite database. It changes nothing, and creates nothing beside it."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from palace_core import InvalidInputError
from palace_core.plugin import scratch_folder

if TYPE_CHECKING:
    import sqlite3

Row = dict[str, Any]

SIGNATURE = b"SQLite format 3\0"

_ATTEMPTS = 3
_LOGS = ("-wal", "-journal")


class Database:
    """An open database, whose rows are dicts."""

    def __init__(self, connection: "sqlite3.Connection") -> None:
        self._connection = connection
        self._tables = {row["name"] for row in self.rows("SELECT name FROM sqlite_master")}

    def rows(self, query: str, *values: object) -> Iterator[Row]:
        return map(dict, self._connection.execute(query, values))

    def has(self, table: str, *columns: str) -> bool:
        found = self.rows("SELECT name FROM pragma_table_info(?)", table)
        return table in self._tables and set(columns) <= {row["name"] for row in found}


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE


def has_table(path: Path, table: str, *columns: str) -> bool:
    with opened(path) as database:
        return database.has(table, *columns)


@contextmanager
def opened(path: Path) -> Iterator[Database]:
    """In place, for a host's database, which is read often and may be in use."""
    # A read-only connection would create the files that a database in use already has.
    is_in_use = any(Path(f"{path}{suffix}").exists() for suffix in _LOGS)
    address = f"{path.absolute().as_uri()}?{'mode=ro' if is_in_use else 'immutable=1'}"
    with _connected(address, "Try again, or restore it from a backup.") as database:
        yield database


@contextmanager
def copied(path: Path, home: Path) -> Iterator[Database]:
    """A scratch copy, for a database that a crash may have left in need of recovery."""
    with scratch_folder(home) as folder:
        copy = (folder / "copy").absolute()
        _copy_at_rest(path, copy)
        with _connected(copy.as_uri(), "Restore it from a backup.") as database:
            yield database


@contextmanager
def _connected(address: str, remedy: str) -> Iterator[Database]:
    import sqlite3

    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            connection.row_factory = sqlite3.Row
            connection.text_factory = lambda raw: raw.decode("utf-8", "replace")
            connection.execute("PRAGMA trusted_schema = OFF")
            yield Database(connection)
    except (sqlite3.Error, UnicodeDecodeError) as error:  # the latter, of a damaged schema
        raise InvalidInputError(f"It cannot be read as a database ({error}). {remedy}") from error


def _copy_at_rest(path: Path, copy: Path) -> None:
    suffixes = ("", *_LOGS)

    def stamps() -> dict[str, tuple[int, int]]:
        parts = {suffix: Path(f"{path}{suffix}") for suffix in suffixes}
        found = {suffix: part.stat() for suffix, part in parts.items() if part.is_file()}
        return {suffix: (stat.st_size, stat.st_mtime_ns) for suffix, stat in found.items()}

    for _ in range(_ATTEMPTS):
        before = stamps()
        for suffix in suffixes:
            Path(f"{copy}{suffix}").unlink(missing_ok=True)
        for suffix in before:
            shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
        if stamps() == before:
            return
    raise InvalidInputError("It keeps changing. Stop the program that owns it, and import again.")
