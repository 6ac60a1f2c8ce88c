"""Every erasure in a store that has many homes, and how far this home has followed them.

The store cannot keep a debt for each home, as it does not know them all, and some are offline.
"""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from palace_core.files import explained, write_atomically
from palace_core.model import new_id
from palace_core.store import Store

_ENTRIES = "erasure:"
_LATEST = "latest-erasure"


@dataclass(frozen=True)
class PendingErasures:
    """The erasures that this home has yet to follow."""

    ids: list[str]
    done: set[str]
    """The places that have been cleared of them."""
    since: str
    through: str


class Ledger:
    """A home that loses its file, or whose store was restored, goes through every entry again."""

    def __init__(self, store: Store, home: Path) -> None:
        self._store = store
        self._path = home / "erasures.json"

    def enter(self, ids: Sequence[str]) -> None:
        """Call it in the transaction that deletes them."""
        if self._store.has_many_homes:
            latest = self._store.mark(_LATEST)
            number = int(latest.split(":")[1]) + 1 if latest else 1
            name = f"{_ENTRIES}{number:012}:{new_id()}"
            self._store.put_marks({name: json.dumps(ids), _LATEST: name})

    def pending(self) -> PendingErasures | None:
        if not (self._store.has_many_homes and (latest := self._store.mark(_LATEST))):
            return None
        since, through, done = self._read()
        if since == latest:
            return None
        entries = self._store.marks_under(_ENTRIES)
        since = since if since in entries else ""
        ids = [
            each for name in sorted(entries) if name > since for each in json.loads(entries[name])
        ]
        latest = max(entries)
        return PendingErasures(ids, done if through == latest else set(), since, latest)

    def record(self, pending: PendingErasures, done: Collection[str], *, is_settled: bool) -> None:
        since = pending.through if is_settled else pending.since
        with explained("write", self._path):
            write_atomically(self._path, json.dumps([since, pending.through, [*done]]).encode())

    def _read(self) -> tuple[str, str, set[str]]:
        try:
            since, through, done = json.loads(self._path.read_bytes())
            return str(since), str(through), set(done)
        except (OSError, TypeError, ValueError):
            return "", "", set()
