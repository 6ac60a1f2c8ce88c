"""What the model has in view. It is kept in the store, as a hook is a new process every time."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from palace_core.agents.callers import Caller
from palace_core.clock import hurried
from palace_core.errors import StoreError
from palace_core.model import Memory
from palace_core.text import normalise
from palace_core.view import View
from palace_core.write import spool

_REMEMBERED_IDS = 500


def session_key(view: View, caller: Caller) -> str:
    """Names a conversation in marks, which must hold none of a user's words."""
    whose = json.dumps([caller.host, view.scope, caller.session])
    return hashlib.sha256(whose.encode()).hexdigest()[:24]


class Visibility:
    """What the model of one conversation can already see."""

    def __init__(self, view: View, caller: Caller) -> None:
        self._view = view
        self._caller = caller
        self._mark = f"shown:{session_key(view, caller)}"

    def read(self) -> tuple[list[str], datetime | None]:
        """The ids that are still in the host's history, and when it was last compacted."""
        ids, compacted = json.loads(self._saved() or "[[], null]")
        return ids, datetime.fromisoformat(compacted) if compacted else None

    def note_shown(self, ids: Iterable[str]) -> None:
        if self._caller.keeps_context and (ids := list(ids)):
            shown, compacted = self.read()
            with suppress(StoreError), hurried(0):  # a repeat is better than no recall
                self._save([*shown, *ids][-_REMEMBERED_IDS:], compacted)

    def note_compaction(self) -> None:
        self._save([], self._view.now())

    def note_end(self) -> None:
        # It may be resumed, and Hermes ends a session in the middle of compacting it.
        self._save([], self.read()[1])

    def turns(self, seen: set[str] | None, compacted: datetime | None) -> set[int]:
        """The serials of the session's turns whose text is `seen`, or else since `compacted`."""
        view, store = self._view, self._view.store
        if not self._caller.session:
            return set()
        turns = view.query(scope=view.scope, session=self._caller.session, kinds=["turn"])
        if seen is not None:
            return {turn.serial for turn in store.memories(turns) if normalise(turn.text) in seen}
        # A turn that waited in the spool was said before the compaction, and stored after it.
        dropped = [replace(turns, known_at=compacted), replace(turns, until=compacted)]
        return set(store.serials(turns)).difference(
            *map(store.serials, dropped if compacted else ())
        )

    def saw_happen(self, record: Memory, compacted: datetime | None) -> bool:
        """Whether it records something that this session did since `compacted`."""
        is_own = bool(self._caller.session) and record.data.get("session") == self._caller.session
        return is_own and (compacted is None or record.at > compacted)

    def _saved(self) -> str | None:
        return spool.marks(self._view.backend, [self._mark]).get(self._mark)

    def _save(self, ids: list[str], compacted: datetime | None) -> None:
        value = json.dumps([ids, compacted and compacted.isoformat()]) if ids or compacted else None
        if self._caller.session and self._saved() != value:
            spool.put_marks(self._view.backend, {self._mark: value})
