"""The default store: one SQLite file in WAL mode."""

from collections.abc import Callable
from pathlib import Path

from palace_core.plugin import Store, hookimpl
from palace_providers.stores.sqlite.integrity import refuse_if_emptied
from palace_providers.stores.sqlite.store import SqliteStore


def open_store(home: str) -> Store:
    refuse_if_emptied(Path(home, "palace.db"), Path(home, "indexes"))
    return SqliteStore(Path(home, "palace.db"))


@hookimpl
def register_stores(register: Callable[[str, Callable[[str], Store]], None]) -> None:
    register("", open_store)
