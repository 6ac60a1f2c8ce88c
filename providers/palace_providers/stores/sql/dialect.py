"""What a database must supply for `SqlStore` to run on it. Parameters are written `?`."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from palace_core.plugin import Query
from palace_core.store.query import NEIGHBOURHOOD

Clause = tuple[str, *tuple[object, ...]]
"""SQL, then its parameters."""


class Connection(Protocol):
    """What a `SqlStore` needs of a database's connection."""

    def execute(self, sql: str, parameters: Sequence[Any] = ..., /) -> Iterable[Any]: ...

    def executemany(self, sql: str, parameters: Iterable[Sequence[Any]], /) -> object: ...


class Lender(Protocol):
    """Lends each thread a connection, and turns the database's errors into `StoreError`."""

    def borrow(self) -> AbstractContextManager[Connection]: ...

    def transaction(self) -> AbstractContextManager[Connection]:
        """It must keep out every other writer: that makes the log's order the commit order."""

    def writing(self) -> AbstractContextManager[Connection]:
        """The transaction under way, or else a new one."""

    def close(self) -> None: ...


class Dialect(ABC):
    """Where databases differ. `m` is a row of `memories`, and text sorts by code point."""

    among: str
    """Follows a value, to test that it is in a list made by `as_list`."""
    around: str
    """Tests that `m` is in a list of serials, or is a `near` one of a `seed` that is."""
    near = (
        "near.session = seed.session AND near.scope = seed.scope AND near.position"
        f" BETWEEN seed.position - {NEIGHBOURHOOD} AND seed.position + {NEIGHBOURHOOD}"
    )
    contains: str
    """Tests that `m.text` holds a string."""
    put_mark: str
    """Inserts or replaces a name and a value."""
    no_limit: int | None

    @abstractmethod
    def as_list(self, values: Collection[object]) -> object:
        """A list of any length, as one parameter."""

    @abstractmethod
    def data_passes(self, query: Query) -> Clause:
        """Tests `m` against `query.data`. If it lets more pass, the store must sift them."""

    @abstractmethod
    def insert(self, connection: Any, sql: str, parameters: Sequence[object], key: str) -> int:
        """Insert one row, and return the number that it was given in the column `key`."""

    def equals(self, column: str, value: object) -> Clause:
        return f"m.{column} = ?", value

    def way_in(self, query: Query) -> str:
        """A hint for the planner, to follow `FROM memories m`."""
        return ""
