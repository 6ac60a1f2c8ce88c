"""The second half of an erasure: clearing the copies. It is queued until it is all done."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from palace_core.clock import Deadline
from palace_core.errors import UnavailableError
from palace_core.files import remove_folder
from palace_core.model import Memory, new_id
from palace_core.plugin_loader import boundary, log
from palace_core.services.links import Links
from palace_core.state import State
from palace_core.upkeep import scratch
from palace_core.upkeep.followers import IndexFollower
from palace_core.upkeep.ledger import Ledger, joined
from palace_core.view import View
from palace_core.workers import Worker
from palace_core.write import spool

if TYPE_CHECKING:
    from palace_core.backend import Backend

_TIMEOUT, _RETRY_TIMEOUT = 10, 60
"""Seconds for a plugin's `purge`."""

_Step = tuple[str, Callable[[], None]]
_Listener = Callable[[str], None]


class Purges:
    """Clears the copies of erased memories, and remembers which are left to clear."""

    def __init__(
        self, backend: Backend, indexes: Sequence[IndexFollower], folder: Path, links: Links
    ) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._links = links
        self._backend = backend
        self._indexes = indexes
        self._queued = State(backend.store, "purge")
        self._ledger = Ledger(backend.store, backend.home)
        self._workers: dict[str, Worker] = defaultdict(Worker)
        self._erased: dict[int, Sequence[Memory]] = {}
        """By thread, what it has just erased. Whichever has the lock clears them all."""

    def queue(self, ids: Sequence[str], serials: Sequence[int] | None) -> None:
        """Call it in the transaction that deletes them, so that a crash cannot lose it.

        With `serials`, indexes drop just those. Without, each is built again from what is left.
        """
        self._queued[new_id()] = {"ids": ids, "serials": serials, "done": []}
        self._ledger.enter(ids, serials)

    @property
    def are_pending(self) -> bool:
        return bool(self._queued or self._ledger.pending())

    def run(
        self, timeout: float, tell: _Listener = log.info, erased: Sequence[Memory] = ()
    ) -> list[str]:
        """Do whatever is queued, and say what could not be done. `tell` hears what never can be."""
        with ExitStack() as undo:
            self._erased[thread := threading.get_ident()] = erased
            undo.callback(self._erased.pop, thread, None)
            if not self._lock.acquire(timeout=min(timeout, 60)):
                return ["another thread is still clearing the copies"]
            undo.callback(self._lock.release)
            return self._run(Deadline(timeout), tell)

    def _run(self, deadline: Deadline, tell: _Listener) -> list[str]:
        backend, jobs, pending = self._backend, self._queued.read(), self._ledger.pending()
        if not (jobs or pending):
            return []
        unreached: list[str] = []
        if pending:
            done = set(pending.done)
            unreached += self._clear_home(pending.ids, pending.serials, done, deadline, tell)
            record = partial(self._ledger.record, pending, done, is_settled=not unreached)
            unreached += _take([("this machine's record of erasures", record)], set())
        if jobs:
            unreached += self._clear_store(jobs, deadline, tell)
        backend.failures.note("erasure", "; ".join(unreached))
        return unreached

    def _clear_store(self, jobs: dict[str, Any], deadline: Deadline, tell: _Listener) -> list[str]:
        """What needs doing only once, by whichever process comes first."""
        backend = self._backend
        ids = [each for job in jobs.values() for each in job["ids"]]
        done = set.intersection(*(set(job["done"]) for job in jobs.values()))
        serials = joined(job.get("serials") for job in jobs.values())
        erased = [memory for each in self._erased.copy().values() for memory in each]
        are_at_hand = serials is not None and {memory.id for memory in erased}.issuperset(ids)
        scrub = partial(backend.store.scrub_of, erased) if are_at_hand else backend.store.scrub
        unreached = _take([("the store", scrub)], done)
        if not backend.store.has_many_homes:
            unreached += self._clear_home(ids, serials, done, deadline, tell)
        unreached += _take(self._links.purges(ids), done)
        for name, job in jobs.items():
            if unreached:
                self._queued[name] = job | {"done": sorted(done)}
            else:
                del self._queued[name]
        return unreached

    def _clear_home(
        self,
        ids: list[str],
        serials: list[int] | None,
        done: set[str],
        deadline: Deadline,
        tell: _Listener,
    ) -> list[str]:
        plugins = self._backend.plugins
        unasked = [
            f"plugin {name}: it did not load, so it could not be asked"
            for name in plugins.failed
            if name not in plugins.loaded and f"plugin {name}" not in done
        ]
        return unasked + _take(self._steps_at_home(ids, serials, deadline, tell), done)

    def _steps_at_home(
        self, ids: list[str], serials: list[int] | None, deadline: Deadline, tell: _Listener
    ) -> Iterator[_Step]:
        backend = self._backend
        for follower in self._indexes:
            yield f"index {follower.index.name}", partial(_empty, follower, serials, deadline)
        yield "indexes not in use", self._remove_unused_indexes
        yield "temporary files", partial(scratch.remove_abandoned, backend.home)
        yield "the spool", partial(spool.remove_unreadable, backend)
        # Last, and each with a timeout, so that one which hangs keeps no other place uncleared.
        palace = View(backend, actor="system").palace
        seconds = _RETRY_TIMEOUT if backend.failures.get("erasure") else _TIMEOUT
        for name, hook in backend.plugins.implementations("purge").items():
            purge = partial(_purge, partial(hook, palace=palace, ids=ids), tell)
            yield f"plugin {name}", partial(self._workers[name].run, purge, seconds)

    def _remove_unused_indexes(self) -> None:
        for folder in self._folder.glob("*/"):
            if folder.name not in {each.index.name for each in self._indexes}:
                remove_folder(folder)


def _take(steps: Iterable[_Step], done: set[str]) -> list[str]:
    """Adds to `done` the places that it clears, and says why it could not clear the others."""
    unreached = []
    for place, purge in steps:
        if place in done:
            continue
        with boundary() as fault:
            purge()
            done.add(place)
        if fault:
            unreached.append(f"{place}: {fault}")
    return unreached


def _purge(hook: Callable[[], object], tell: _Listener) -> None:
    if isinstance(places := hook(), list):
        for place in places:
            tell(str(place))


def _empty(follower: IndexFollower, serials: list[int] | None, deadline: Deadline) -> None:
    if not follower.reset(deadline, serials):
        raise UnavailableError("another process is writing to it")
