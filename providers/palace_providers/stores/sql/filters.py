"""A `Query` as SQL. Every value is bound as a parameter."""

from collections.abc import Collection, Iterator
from functools import lru_cache

from palace_core import Area
from palace_core.plugin import EVERYWHERE, Query
from palace_core.scopes import ROOT
from palace_providers.stores.sql.dialect import Clause, Dialect
from palace_providers.stores.sql.rows import to_column

LAST_CHARACTER = chr(0x10FFFF)

# By field of a query, the column that it tests.
_EQUAL = {"identity", "key", "speaker", "session", "source", "searchable"}
_AMONG = {f"{name}s": name for name in ("id", "serial", "kind", "tier", "state", "standing")}
_AMONG["superseded_by"] = "superseded_by"
_NOT_AMONG = {"without_kinds": "kind", "without_serials": "serial"}
_PREFIXES = {f"{name}_prefix": name for name in ("id", "source", "external_id")}
_PRESENT = {"revised": "revision", "conflicting": "conflicts_with"}

_ORDERS = {
    "newest": "m.at DESC, m.serial DESC",
    "oldest": "m.at, m.serial",
    "important": "m.importance DESC, m.at DESC, m.serial DESC",
    "written": "m.serial",
    "revision": "m.revision DESC NULLS LAST",
    "position": "m.position DESC NULLS LAST",
}
_FOLLOWING = {
    "newest": ("<", ("at", "serial")),
    "oldest": (">", ("at", "serial")),
    "important": ("<", ("importance", "at", "serial")),
    "written": (">", ("serial",)),
}


def select(dialect: Dialect, columns: str, query: Query) -> tuple[str, list[object]]:
    test, parameters = where(dialect, query)
    order = f"ORDER BY {_ORDERS[query.order]}" if query.order else ""
    sql = f"SELECT {columns} FROM memories m {dialect.way_in(query)} WHERE {test} {order}"
    limit = dialect.no_limit if query.limit is None else query.limit
    return f"{sql} LIMIT ? OFFSET ?", [*parameters, limit, query.offset]


def where(dialect: Dialect, query: Query) -> tuple[str, list[object]]:
    """The test for a row of `memories m`."""
    clauses = [*_names(dialect, query), *_contents(dialect, query), *_times(query)]
    test = " AND ".join(clause[0] for clause in clauses) or "TRUE"
    return test, [parameter for clause in clauses for parameter in clause[1:]]


def _names(dialect: Dialect, query: Query) -> Iterator[Clause]:
    if query.areas != EVERYWHERE:
        yield _areas(query.areas)
    for field, value in [pair for pair in vars(query).items() if pair[1] is not None]:
        if field in _EQUAL:
            yield dialect.equals(field, value)
        elif column := _AMONG.get(field):
            yield _among(dialect, column, value)
        elif value and (column := _NOT_AMONG.get(field)):
            yield _among(dialect, column, value, "NOT ")
        elif column := _PREFIXES.get(field):
            yield f"m.{column} BETWEEN ? AND ?", value, value + LAST_CHARACTER
        elif column := _PRESENT.get(field):
            yield (f"m.{column} IS {'NOT NULL' if value else 'NULL'}",)
    if query.scope is not None:
        yield "m.scope = (SELECT id FROM scopes WHERE path = ?)", query.scope
    if query.important:
        yield ("m.importance > 0.5",)
    if query.after is not None:
        sign, names = _FOLLOWING[query.order or "written"]
        columns, places = ", ".join(f"m.{name}" for name in names), ", ".join("?" * len(names))
        yield f"({columns}) {sign} ({places})", *(to_column(getattr(query.after, n)) for n in names)
    if query.around is not None:
        yield dialect.around, dialect.as_list(query.around)


def _among(dialect: Dialect, column: str, values: Collection[object], negation: str = "") -> Clause:
    if len(values) == 1:  # lets an index give the order too
        return f"{negation}m.{column} = ?", next(iter(values))
    return f"{negation}m.{column} {dialect.among}", dialect.as_list(values)


@lru_cache(maxsize=64)
def _areas(areas: tuple[Area, ...]) -> Clause:
    under = "(path = ? OR (path >= ? AND path < ?))"
    alternatives: list[str] = []
    parameters: list[object] = []
    for area in areas:
        if ROOT in area.without:
            continue
        inside = () if area.scope == ROOT else (area.scope,)
        tests = [under] * len(inside) + [f"NOT {under}"] * len(area.without)
        alternatives.append(" AND ".join(tests) or "TRUE")
        for scope in (*inside, *area.without):
            parameters += [scope, scope + "/", scope + "0"]  # "0" is the character after "/"
    either = " OR ".join(alternatives) or "FALSE"
    if any(area.scope == ROOT for area in areas):  # most scopes pass, so do not list them all
        return f"EXISTS (SELECT 1 FROM scopes WHERE id = m.scope AND ({either}))", *parameters
    return f"m.scope IN (SELECT id FROM scopes WHERE {either})", *parameters


def _contents(dialect: Dialect, query: Query) -> Iterator[Clause]:
    if query.tags:
        tags = set(query.tags)
        holders = f"SELECT serial FROM tags WHERE tag {dialect.among} GROUP BY serial"
        yield f"m.serial IN ({holders} HAVING count(*) = ?)", dialect.as_list(tags), len(tags)
    if query.derived_from is not None:
        derived = f"SELECT serial FROM derivations WHERE origin {dialect.among}"
        yield f"m.serial IN ({derived})", dialect.as_list(query.derived_from)
    if query.contains is not None:
        yield dialect.contains, query.contains
    if query.data:
        yield dialect.data_passes(query)


def _times(query: Query) -> Iterator[Clause]:
    as_of, known_at = to_column(query.as_of), to_column(query.known_at)
    for test, moment in (
        ("m.at >= ?", to_column(query.since)),
        ("m.at < ?", to_column(query.until)),
        ("m.at <= ?", as_of),
        ("m.recorded_at <= ?", known_at),
    ):
        if moment is not None:
            yield test, moment
    if query.in_force:
        # A comparison with a time that was not given is NULL, and so does not hold.
        yield (
            "(m.superseded_at IS NULL OR m.valid_until > ? OR m.superseded_at > ?)",
            as_of,
            known_at,
        )
