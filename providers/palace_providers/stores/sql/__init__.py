"""What the SQL databases have in common: the tables, the queries and the rows."""

from palace_providers.stores.sql.dialect import Dialect
from palace_providers.stores.sql.store import SqlStore

__all__ = ["Dialect", "SqlStore"]
