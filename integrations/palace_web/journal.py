"""The page's plugin: it follows the store's log, and takes changes back."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from palace_core import ConflictError, Event, Memory
from palace_core.plugin import BECAME, Cursor, Query, View, hookimpl

_AT_ONCE = 500
_NO_SUCCESSOR = dict.fromkeys(("superseded_by", "valid_until", "superseded_at"))


class Journal:
    """The log, for the owner of the store."""

    def __init__(self, view: View) -> None:
        view.require_owner("follow its log")
        self._view = view
        self.store = view.store

    def read(self, serials: Iterable[int]) -> Iterator[Memory]:
        """Those that still exist, in the order given."""
        remaining = iter(serials)
        while batch := list(islice(remaining, _AT_ONCE)):
            found = {each.serial: each for each in self.store.memories(Query(serials=batch))}
            yield from (found[serial] for serial in batch if serial in found)

    def retire(self, original: Memory, copy: Memory) -> None:
        """Forget it alone, in favour of its copy. Erasing either then erases the forgotten one."""
        self._view.change("forgotten", original, state="forgotten")
        self.store.put_marks({BECAME + original.id: copy.id, BECAME + copy.id: original.id})
        self._relink(original, copy)

    def _relink(self, original: Memory, copy: Memory) -> None:
        """What it replaced now leads to the copy. A decision's own wordings were not reversed."""
        for old in self.store.memories(Query(superseded_by=[original.id])):
            if original.kind == "decision" and original.is_rewording:
                self._relink(old, copy)
            elif old.id != copy.id:
                self._view.change("relinked", old, superseded_by=copy.id)

    def match(self, copy: Memory, original: Memory) -> Memory:
        """Make it stand as the original does. Unlike `restore`, this revives nothing derived."""
        fields = {name: getattr(original, name) for name in ("state", "standing", "pinned")}
        fields |= {name: getattr(original, name) for name in _NO_SUCCESSOR}
        is_back = copy.state == "forgotten" != original.state
        return self._view.change("restored" if is_back else original.state, copy, **fields)

    def undo(self, start: Cursor, end: Cursor) -> None:
        """Put every memory that changed between these two places back as it was, or none."""
        with self._view.transaction():
            changes: dict[int, list[Event]] = defaultdict(list)
            for event in self.store.events(start, through=end):
                changes[event.serial].append(event)
            withdrawn = [m for m in self.read(changes) if not self._revert(m, changes[m.serial])]
            for memory in withdrawn:
                self._hide_derived(memory)

    def _revert(self, memory: Memory, events: list[Event]) -> bool:
        """Whether agents may still see it."""
        history = self.store.events_of(memory.serial)
        before, after = _net(history[: history.index(events[0])]), _net(events)
        # Even what is forgotten can be superseded, and must not then come back as current.
        left = {name: before.get(name) for name in ("state", "superseded_by")} | after
        if any((getattr(memory, name) or None) != (left[name] or None) for name in left):
            raise ConflictError(f"{memory.id} has changed since, so nothing was undone.")
        if events[0].type == "stored":
            fields: dict[str, Any] = {} if memory.state == "forgotten" else {"state": "forgotten"}
        else:
            fields = {name: before.get(name, False if name == "pinned" else None) for name in after}
        if any(event.type == "wrong" for event in events):
            self._view.palace.record_use([memory.id], "useful")  # which overturns it
        state = fields.get("state", memory.state)
        if fields:
            # Systems know these two types, and by its actor what went only with its source.
            back = "restored" if memory.state == "forgotten" else "undone"
            happened = "forgotten" if state == "forgotten" else back
            replace(self._view, actor=events[0].actor).change(happened, memory, **fields)
        return state not in ("forgotten", "quarantined")

    def _hide_derived(self, source: Memory) -> None:
        """Systems may have quoted it in the meantime, in place of something older."""
        system = replace(self._view, actor="system")
        for memory in self.store.memories(Query(derived_from=[source.id])):
            is_quotation = memory.actor == "system" and memory.standing != "authoritative"
            if is_quotation and memory.kind != "turn" and memory.state != "forgotten":
                self._hide_derived(system.change("forgotten", memory, state="forgotten"))
                past = Query(scope=memory.scope, kinds=[memory.kind], states=["superseded"])
                for old in self.store.memories(past):
                    if old.superseded_by == memory.id and not old.key:
                        system.change("restored", old, state="active", **_NO_SUCCESSOR)


def _net(events: list[Event]) -> dict[str, Any]:
    return {name: value for event in events for name, value in event.changes.items()}


@hookimpl
def register_services(register: Callable[[type, Callable[[View], object]], None]) -> None:
    register(Journal, Journal)
