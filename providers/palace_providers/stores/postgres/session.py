"""A connection that takes `?` for a parameter, and carries NUL, which PostgreSQL's text cannot."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import psycopg

from palace_core import StoreError

# Each code sorts where its character does, and none can be found across two others. So
# comparisons, prefixes and substrings mean in the database what they mean in Python.
_CODES = {"\0": "\1\2\2", "\1": "\1\2\3", "\2": "\1\3\2", "\3": "\1\3\3"}
_CHARACTERS = {code: character for character, code in _CODES.items()}
_CHARACTER = re.compile("[\0-\3]")
_CODE = re.compile("\1[\2\3]{2}")
_ONLY_UPKEEP = re.compile(r"\b(?:FROM|INTO) (?:marks|vectors)\b")

Row = tuple[Any, ...]


class Session:
    """A borrowed connection, and whether a transaction is open on it."""

    def __init__(self, connection: psycopg.Connection[Row]) -> None:
        self.connection = connection
        self.is_writing = False
        self.before_memories: Callable[[], object] | None = None
        """Called once, before the next statement that reads or changes memories."""

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> list[Row]:
        self._announce(sql)
        cursor = self.connection.execute(_spelled(sql), encoded(parameters))
        return [_decoded(row) for row in cursor.fetchall()] if cursor.rownumber is not None else []

    def executemany(self, sql: str, parameters: Iterable[Sequence[Any]], /) -> None:
        self._announce(sql)
        self.connection.cursor().executemany(_spelled(sql), [encoded(p) for p in parameters])

    def script(self, *statements: str) -> list[Row]:
        """Run them in one round trip, and return the rows of the last."""
        cursor = self.connection.execute("; ".join(statements).encode(), prepare=False)
        while cursor.nextset():
            pass
        return cursor.fetchall() if cursor.rownumber is not None else []

    def _announce(self, sql: str) -> None:
        if (call := self.before_memories) and not _ONLY_UPKEEP.search(sql):
            self.before_memories = None
            call()


def _spelled(sql: str) -> bytes:
    return sql.replace("?", "%s").encode()


def encoded(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [encoded(item) for item in value]
    if not isinstance(value, str):
        return value
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            raise StoreError("A lone surrogate cannot be stored or looked for.") from None
    return _CHARACTER.sub(lambda found: _CODES[found[0]], value)


def _decoded(row: Row) -> Row:
    for value in row:
        if type(value) is str and "\1" in value:
            return tuple(
                _CODE.sub(lambda found: _CHARACTERS[found[0]], each) if type(each) is str else each
                for each in row
            )
    return row
