"""SQLite's own ways of saying things."""

import json
import sqlite3
from collections.abc import Collection, Sequence
from functools import lru_cache

from palace_core.plugin import Condition, Query
from palace_providers.stores.sql.dialect import Clause, Dialect
from palace_providers.stores.sql.rows import to_json


class SqliteDialect(Dialect):
    """The SQL that is particular to SQLite."""

    among = "IN (SELECT value FROM json_each(?))"
    around = f"""m.serial IN (
        SELECT coalesce(near.serial, seed.serial) FROM json_each(?) CROSS JOIN memories seed
        LEFT JOIN memories near INDEXED BY by_session ON {Dialect.near}
        WHERE seed.serial = value
    )"""
    contains = "instr(m.text, ?)"
    put_mark = "INSERT OR REPLACE INTO marks VALUES (?, ?)"
    no_limit = -1

    def as_list(self, values: Collection[object]) -> str:
        return to_json(list(values))

    def data_passes(self, query: Query) -> Clause:
        conditions = [(each.path, each.operator, each.value) for each in query.data]
        # A word that the data must hold is looked for first, which spares most rows the call.
        words: list[object] = [v for _, test, v in conditions if test == "$eq" and _is_word(v)]
        sql = "instr(m.data, ?) AND " * len(words) + "data_passes(m.data, ?)"
        return sql, *[*words, to_json(conditions)]

    def insert(
        self, connection: sqlite3.Connection, sql: str, parameters: Sequence[object], key: str
    ) -> int:
        return connection.execute(sql, parameters).lastrowid or 0

    def way_in(self, query: Query) -> str:
        """Without statistics, SQLite may walk a whole scope to find a row that one index names."""
        if query.serials is not None or query.around is not None:
            return "NOT INDEXED"
        if query.ids is not None or query.id_prefix is not None:
            return "INDEXED BY sqlite_autoindex_memories_1"
        for name in ("identity", "key", "session", "source"):
            if getattr(query, name) is not None:
                return f"INDEXED BY by_{name}"
        if query.derived_from is not None or query.tags or query.order == "written":
            return "NOT INDEXED"
        return "INDEXED BY by_importance" if query.important else ""


def register_functions(connection: sqlite3.Connection) -> None:
    """SQLite's JSON paths cannot spell every key, and its comparisons mix types."""
    connection.create_function("data_passes", 2, _data_passes, deterministic=True)


def _is_word(value: object) -> bool:
    """JSON has one spelling for it."""
    return isinstance(value, str) and value.isascii() and value.isalnum()


def _data_passes(data: str | None, conditions: str) -> bool:
    values = json.loads(data) if data else {}
    return all(condition.holds_for(values) for condition in _conditions(conditions))


@lru_cache(maxsize=16)
def _conditions(encoded: str) -> list[Condition]:
    return [Condition(tuple(path), *rest) for path, *rest in json.loads(encoded)]
