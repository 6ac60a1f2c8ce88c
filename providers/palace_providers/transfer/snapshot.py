"""Reads a live store as of one moment, by following its log.

A memory is read again at each of its events. Once the log's end has been reached, and nothing was
written meanwhile, every memory therefore agrees with the events. No database snapshot is needed.
"""

from dataclasses import replace

from palace_core import Event
from palace_core.plugin import START, Query, View, scopes
from palace_providers.transfer import marks
from palace_providers.transfer.staging import Staged

_PAGE = 200
_FREE_ROUNDS = 3
"""After these, writers wait while the last few events are read."""


def take(view: View, staged: Staged) -> None:
    snapshot = _Snapshot(view, staged)
    if not any(snapshot.catch_up() for _ in range(_FREE_ROUNDS)):
        with view.store.transaction():
            snapshot.catch_up()


class _Snapshot:
    def __init__(self, view: View, staged: Staged) -> None:
        self._view, self._store, self._staged = view, view.store, staged
        self._is_whole = marks.reaches_everything(view)
        self._cursor = START
        self._last_id: str | None = None
        self._progress: dict[str, str] = {}

    def catch_up(self) -> bool:
        """Whether the store stood still meanwhile."""
        store = self._store
        cursors = store.marks_under(marks.PROGRESS)
        goal = store.head()
        while events := store.events(self._cursor, through=goal, limit=_PAGE):
            self._copy(events, cursors)
            self._cursor = events[-1].cursor
        if self._is_whole:
            self._staged.drop_marks()
            for name, value in self._progress.items():
                self._staged.put_mark(name, value)
            for name, value in marks.portable(store):
                self._staged.put_mark(name, value)
        return store.head() == goal

    def _copy(self, events: list[Event], cursors: dict[str, str]) -> None:
        view, staged = self._view, self._staged
        subjects = {event.subject for event in events}
        query = Query(areas=view.areas_under(view.scope), ids=subjects, order="written")
        for memory in self._store.memories(query):
            relative = memory.scope.removeprefix(view.scope).lstrip("/")
            staged.put_memory(replace(memory, scope=relative or scopes.ROOT))
            subjects.remove(memory.id)
        for event in events:
            if event.subject not in subjects:
                staged.put_event(event)
                self._last_id = event.id
            elif event.type == "erased" and self._was_inside(event):
                staged.put_event(event)
            for name, cursor in cursors.items():
                if cursor == event.cursor and self._last_id:
                    self._progress[name] = self._last_id
        for gone in subjects:
            staged.drop(gone)

    def _was_inside(self, event: Event) -> bool:
        if event.scope is None:
            return self._is_whole or self._staged.has("memories", event.subject)
        return self._view.can_write(event.scope)
