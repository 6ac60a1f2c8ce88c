"""A typed question to the store."""

import operator
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from palace_core.model import Memory, MemoryState, Standing, Tier, assemble
from palace_core.scopes import EVERYWHERE, Area

Operator = Literal["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"]
Order = Literal["newest", "oldest", "important", "written", "revision", "position"]
Facet = Literal["scope", "kind", "tier", "state", "standing", "speaker", "session", "source", "tag"]

_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}

NEIGHBOURHOOD = 2
"""How many turns before and after a memory are its neighbours."""


@dataclass(frozen=True)
class Condition:
    """A test of one value in `Memory.data`.

    A missing value equals None. Only numbers compare with numbers, and strings with strings.
    As in JSON, true and false are not numbers.
    """

    path: tuple[str, ...]
    operator: Operator
    value: object

    def holds_for(self, data: Mapping[str, object]) -> bool:
        found: Any = data
        for name in self.path:
            found = found.get(name) if isinstance(found, Mapping) else None
        found, wanted = _typed(found), _typed(self.value)
        if self.operator in ("$eq", "$ne"):
            return bool(found == wanted) == (self.operator == "$eq")
        for family in (str, int | float):
            if isinstance(found, family) and isinstance(wanted, family):
                return bool(_ORDERINGS[self.operator](found, wanted))
        return False


def _typed(value: object) -> Any:
    """A JSON value in which True no longer equals 1."""
    if isinstance(value, dict):
        return {name: _typed(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    return (bool, value) if isinstance(value, bool) else value


@dataclass(frozen=True, kw_only=True)
class Query:
    """Matches the memories that pass every field. None passes all; an empty collection, none."""

    areas: tuple[Area, ...] = EVERYWHERE
    scope: str | None = None
    """Exactly this scope, and none under it."""

    ids: Collection[str] | None = None
    id_prefix: str | None = None
    serials: Collection[int] | None = None
    without_serials: Collection[int] = ()
    around: Collection[int] | None = None
    """These serials, and their neighbours in the same scope and session."""
    identity: bytes | None = None

    kinds: Collection[str] | None = None
    without_kinds: Collection[str] = ()
    key: str | None = None
    revised: bool | None = None
    """Whether it has a revision number. A keyed memory that awaits review has none."""
    tiers: Collection[Tier] | None = None
    tags: Collection[str] = ()
    """It must have each of these."""
    speaker: str | None = None
    session: str | None = None
    source: str | None = None
    source_prefix: str | None = None
    external_id_prefix: str | None = None
    derived_from: Collection[str] | None = None
    contains: str | None = None
    data: tuple[Condition, ...] = ()
    searchable: bool | None = None
    important: bool = False
    """Its importance is above 0.5."""

    states: Collection[MemoryState] | None = None
    standings: Collection[Standing] | None = None
    superseded_by: Collection[str] | None = None
    conflicting: bool | None = None

    since: datetime | None = None
    until: datetime | None = None
    """`since <= at < until`."""
    as_of: datetime | None = None
    """It had happened by then."""
    known_at: datetime | None = None
    """It had been recorded by then."""
    in_force: bool = False
    """Leave out what was superseded, as of `as_of` and as far as was known at `known_at`."""

    order: Order | None = None
    """By `at`, by serial, or from the highest importance, revision or position."""
    after: Memory | None = None
    """Those that follow it in the `order`, which cannot be by revision or position."""
    limit: int | None = None
    offset: int = 0

    def but(self, **changes: Any) -> "Query":
        """As `dataclasses.replace`, which takes twenty times as long with so many fields."""
        return assemble(Query, vars(self) | changes)
