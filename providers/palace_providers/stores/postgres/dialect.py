"""PostgreSQL's own ways of saying things."""

import json
from collections.abc import Collection, Sequence

from palace_core.plugin import Query
from palace_providers.stores.postgres.session import Session
from palace_providers.stores.sql import Dialect


class PostgresDialect(Dialect):
    """The SQL that differs from SQLite's."""

    among = "= ANY(?)"
    # OFFSET keeps the planner to one look in the index for each seed.
    around = f"""m.serial = ANY(ARRAY(
        SELECT coalesce(found.serial, seed.serial) FROM memories seed LEFT JOIN LATERAL (
            SELECT near.serial FROM memories near
            WHERE left(near.session, 500) = left(seed.session, 500) AND {Dialect.near} OFFSET 0
        ) found ON TRUE WHERE seed.serial = ANY(?)
    ))"""
    contains = "strpos(m.text, ?) > 0"
    put_mark = """WITH given (name, value) AS (VALUES (?, ?)), changed AS (
        UPDATE marks SET value = given.value FROM given WHERE marks.name = given.name RETURNING 1
    ) INSERT INTO marks SELECT * FROM given WHERE NOT EXISTS (SELECT FROM changed)"""
    no_limit = None

    def as_list(self, values: Collection[object]) -> object:
        if all(type(value) is int for value in values):  # far quicker than psycopg's own way
            return f"{{{','.join(map(str, values))}}}"
        return list(values)

    def data_passes(self, query: Query) -> tuple[str, *tuple[object, ...]]:
        """Only narrows the search, as PostgreSQL's JSON cannot read every string of Python's."""
        wanted = [each.value for each in query.data if each.operator == "$eq"]
        # ASCII has one spelling in the JSON that is stored, DEL apart.
        texts = [v for v in wanted if isinstance(v, str) and v.isascii() and "\x7f" not in v]
        test = " AND ".join(["strpos(m.data, ?) > 0"] * len(texts)) or "TRUE"
        return test, *map(json.dumps, texts)

    def insert(self, connection: Session, sql: str, parameters: Sequence[object], key: str) -> int:
        return int(connection.execute(f"{sql} RETURNING {key}", parameters)[0][0])

    def equals(self, column: str, value: object) -> tuple[str, *tuple[object, ...]]:
        if column in ("key", "session"):  # their indexes hold only the beginning
            return f"left(m.{column}, 500) = left(?, 500) AND m.{column} = ?", value, value
        return super().equals(column, value)
