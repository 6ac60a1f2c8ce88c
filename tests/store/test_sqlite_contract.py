"""SQLite passes the contract that every store must."""

from functools import partial

import pytest

from palace_core import Palace
from palace_core.testing.contracts import Backend, StoreContract
from palace_providers.stores.sqlite.store import SqliteStore


class TestSqlite(StoreContract):
    @pytest.fixture
    def backend(self, home):
        return Backend(partial(Palace.open, home), partial(SqliteStore, home / "palace.db"))
