"""Small durable state, for plugins and for the core alike."""

import json
from collections.abc import Iterator, MutableMapping
from typing import Any

from palace_core.store import Store

_IN_SCOPE = "state:"


class State(MutableMapping[str, Any]):
    """JSON values by key, kept in the store, so that every process and machine sees them.

    Erasing a memory does not reach them, so keep ids here, and none of a user's words.
    To change a value in one step, read and write it inside a transaction.
    """

    def __init__(self, store: Store, name: str) -> None:
        self._store, self._prefix = store, f"{name}:"

    def __getitem__(self, key: str) -> Any:
        if (saved := self._store.mark(self._prefix + key)) is None:
            raise KeyError(key)
        return json.loads(saved)

    def __setitem__(self, key: str, value: Any) -> None:
        self._store.put_marks({self._prefix + key: json.dumps(value)})

    def __delitem__(self, key: str) -> None:
        self._store.put_marks({self._prefix + key: None})

    def __iter__(self) -> Iterator[str]:
        return iter(self.read())

    def __len__(self) -> int:
        return len(self.read())

    def clear(self) -> None:
        self._store.put_marks(dict.fromkeys(self._store.marks_under(self._prefix)))

    def read(self, prefix: str = "") -> dict[str, Any]:
        """The keys that begin like this, in order, with their values. It is one query."""
        saved = self._store.marks_under(self._prefix + prefix)
        return {name.removeprefix(self._prefix): json.loads(saved[name]) for name in saved}


def in_scope(store: Store, name: str, scope: str) -> State:
    """Apart from the core's own marks, whatever its name, and erased with the scope."""
    # No scope has an empty segment, so the two slashes end it.
    return State(store, f"{_IN_SCOPE}{scope}//{name}")


def drop_within(store: Store, scope: str) -> None:
    store.put_marks(dict.fromkeys(store.marks_under(f"{_IN_SCOPE}{scope}/")))
