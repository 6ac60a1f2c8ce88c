"""Notes that a memory was used, or judged. These events change nothing about it."""

from collections.abc import Iterable
from contextlib import suppress

from palace_core import checks
from palace_core.clock import hurried
from palace_core.errors import StoreError
from palace_core.model import RECALLABLE, USES, Memory
from palace_core.store import Query
from palace_core.view import View


def record(view: View, ids: Iterable[str], feedback: str | None) -> list[str]:
    wanted = checks.names("id", ids)
    if feedback is not None:
        verdict = checks.choice("kind of feedback", feedback, USES[1:])
        return _append(view, verdict, [view.require(each) for each in wanted])
    if view.is_read_only:
        return []
    # It rides on a read, which matters more: a store that is locked or read-only goes without.
    with suppress(StoreError), hurried(0):
        found = view.store.memories(view.query(ids=wanted, states=RECALLABLE))
        return _append(view, "used", found)
    return []


def _append(view: View, happened: str, memories: list[Memory]) -> list[str]:
    def unrecorded(among: list[Memory]) -> list[Memory]:
        return [memory for memory in among if not _is_repeat(view, happened, memory)]

    def append() -> list[str]:
        # The event of one that has just been erased would bring back the name of its scope.
        left = view.store.serials(Query(serials=[memory.serial for memory in memories]))
        for memory in (new := unrecorded([each for each in memories if each.serial in left])):
            view.store.append(view.event(happened, memory))
        return [memory.id for memory in new]

    memories = unrecorded(memories)
    # The store's own transaction, as nothing has changed for hooks and indexes to follow.
    return view.store.write_within({m.scope for m in memories}, (), append) if memories else []


def _is_repeat(view: View, happened: str, memory: Memory) -> bool:
    """A use counts once a day. Feedback does too, unless it overturns that day's last."""
    zone, events = view.settings.zone, view.store.events_of(memory.serial)
    today = view.now().astimezone(zone).date()
    earlier = [e.type for e in events if e.type in USES and e.at.astimezone(zone).date() == today]
    return bool(earlier) and happened in ("used", earlier[-1])
