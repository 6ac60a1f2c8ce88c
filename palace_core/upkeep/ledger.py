"""Every erasure in a store that has many homes, and how far this home has followed them.

The store cannot keep a queue for each home, as it does not know them all, and some are offline.
"""

import json
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from palace_core.files import explained, write_atomically
from palace_core.model import new_id
from palace_core.state import State
from palace_core.store import Store

_ENTRIES = "erasure:"
_LATEST = "latest-erasure"


@dataclass(frozen=True)
class PendingErasures:
    """The erasures that this home has yet to follow."""

    ids: list[str]
    serials: list[int] | None
    """What indexes must drop. None if they must be built again."""
    done: set[str]
    """The places that have been cleared of them."""
    since: str
    through: str


class Ledger:
    """A home that loses its file, or whose store was restored, goes through every entry again."""

    def __init__(self, store: Store, home: Path) -> None:
        self._store = store
        self._serials = State(store, "erased-serials")
        self._path = home / "erasures.json"

    def enter(self, ids: Sequence[str], serials: Sequence[int] | None) -> None:
        """Call it in the transaction that deletes them."""
        if self._store.has_many_homes:
            latest = self._store.mark(_LATEST)
            number = int(latest.split(":")[1]) + 1 if latest else 1
            name = f"{_ENTRIES}{number:012}:{new_id()}"
            self._store.put_marks({name: json.dumps(ids), _LATEST: name})
            self._serials[name] = serials

    def pending(self) -> PendingErasures | None:
        if not (self._store.has_many_homes and (latest := self._store.mark(_LATEST))):
            return None
        since, through, done = self._read()
        if since == latest:
            return None
        # They are numbered, so these are the new ones and few more, however many users have gone.
        alike = os.path.commonprefix([since, latest])  # noqa: RUF071
        entries = self._store.marks_under(alike) if alike.startswith(_ENTRIES) else {}
        if since not in entries:
            since, entries = "", self._store.marks_under(_ENTRIES)
        new = [name for name in sorted(entries) if name > since]
        ids = [each for name in new for each in json.loads(entries[name])]
        serials, latest = joined(map(self._serials.get, new)), max(entries)
        return PendingErasures(ids, serials, done if through == latest else set(), since, latest)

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


def joined(erasures: Iterable[list[int] | None]) -> list[int] | None:
    """The serials of them all, if each has named its own."""
    serials: list[int] = []
    for each in erasures:
        if each is None:
            return None
        serials += each
    return serials
