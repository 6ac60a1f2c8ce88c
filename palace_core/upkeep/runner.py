"""Decides when followers run: after a commit, on request, or on a thread in the background."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from importlib import import_module
from typing import TYPE_CHECKING

from palace_core.clock import Deadline, hurried
from palace_core.embedding.downloads import retry_downloads
from palace_core.errors import StoreError
from palace_core.interfaces import Index, Site, System, Work
from palace_core.model import USES
from palace_core.plugin_loader import boundary
from palace_core.services.links import Links
from palace_core.upkeep import scratch
from palace_core.upkeep.followers import Follower, IndexFollower, SystemFollower
from palace_core.upkeep.purges import Purges
from palace_core.upkeep.scheduler import run_unasked
from palace_core.view import View
from palace_core.write import spool

if TYPE_CHECKING:
    from palace_core.backend import Backend
    from palace_core.embedding.vectors import Vectors
    from palace_core.palace import Palace

RETRY_AFTER = timedelta(seconds=30)
"""How long unasked work leaves a failed follower alone."""
_GATHER = 0.25
"""Seconds that the background waits, so that a run of writes is indexed as one batch."""
_SYSTEM_TIME = 120
"""Seconds that the background gives to systems before it sees to the indexes again."""
_POLL_INTERVAL = 300
"""Seconds between an idle process's looks for systems that have come due."""
_HOOK_TIME = 2.0
"""Seconds that a write spends on an after-commit hook's backlog."""
_CONTEXT_TIME = 2.0
"""Seconds that a context waits for the systems that feed it."""
_FRESH_EVENTS = 200
_COPY_TIME = 1.0
"""Seconds that it waits for linked palaces. One that takes longer is tried again later."""


class _AfterCommit(System):
    """An after-commit hook is a system that runs at once. That is what gets it retried."""

    def __init__(self, name: str, hook: Callable[..., None]) -> None:
        self.name = name
        self._hook = hook

    def run(self, palace: Palace, work: Work) -> None:
        self._hook(palace=palace, events=work.events)


class Upkeep:
    """Keeps indexes, vectors, systems and linked palaces in sync with the log."""

    def __init__(
        self, backend: Backend, site: Site, indexes: Mapping[str, Index], links: Links
    ) -> None:
        self._backend = backend
        self._links = links
        self._vectors = vectors = site.vectors
        self.embedding = SystemFollower(backend, vectors, vectors.name, True) if vectors else None
        self.indexes = [
            IndexFollower(backend, index, self.embedding if index.reads == "vectors" else None)
            for index in indexes.values()
        ]
        self.hooks: list[SystemFollower] = []
        self.systems: list[SystemFollower] = []
        if not site.is_replica:
            for name, call in backend.plugins.implementations("after_commit").items():
                self.hooks.append(SystemFollower(backend, _AfterCommit(name, call), f"hook:{name}"))
            systems = backend.plugins.registered("register_systems", config=backend.config)
            self.systems = [SystemFollower(backend, s, f"system:{n}") for n, s in systems.items()]
        self.purges = Purges(backend, self.indexes, site.folder, links)
        self._lock = threading.Lock()
        self._stopping = backend.closing
        self._worker: threading.Thread | None = None
        self._wanted = False
        for hook in self.hooks:
            with suppress(StoreError):  # a read-only store commits nothing to react to
                hook.skip_the_past()
        if backend.settings.background and self.systems:
            arguments = weakref.ref(self), self._stopping
            threading.Thread(target=_poll, args=arguments, name="palace-clock", daemon=True).start()

    def use(self, vectors: Vectors, indexes: Collection[Index]) -> None:
        """Another model, with its indexes. Those of words stay as they are."""
        self._vectors = vectors
        self.embedding = SystemFollower(self._backend, vectors, vectors.name, True)
        unused = [each.index for each in self.indexes if each.index.reads == "vectors"]
        self.indexes[:] = [each for each in self.indexes if each.index.reads == "words"] + [
            IndexFollower(self._backend, index, self.embedding)
            for index in indexes
            if index.reads == "vectors"
        ]
        for index in (*unused, *(each for each in indexes if each.reads == "words")):
            with boundary():
                index.close()

    def followers(self, *, embed: bool = True) -> list[Follower]:
        """In the order in which they feed one another, with the slow model late."""
        words = [each for each in self.indexes if each.index.reads == "words"]
        vectors = [each for each in self.indexes if each.index.reads == "vectors"]
        embedding = [self.embedding] if self.embedding and embed else []
        links = self._links.followers()
        systems = [each for each in self.systems if each.enabled and each.every is None]
        systems = [s for s in systems if embed or not (s.system.embeds and self.embedding)]
        systems.sort(key=lambda each: each.system.order)
        return [*self.hooks, *systems, *words, *links, *embedding, *vectors]

    def _in_turn(self, download: Deadline | None, *, embed: bool = True) -> Iterator[Follower]:
        """The followers. A system may name another model, and then all of them begin again."""
        embedding = self.embedding
        for follower in self.followers(embed=embed):
            self._backend.callbacks.follow_model(download)
            if self.embedding is not embedding:
                yield from self._in_turn(download, embed=embed)
                return
            yield follower

    def catch_up(self, timeout: float | None, *, embed: bool = True) -> bool:
        """Wait for other workers, and try again whatever failed."""
        self._backend.require_no_transaction("catch up")
        deadline = self._backend.deadline(timeout)
        with suppress(StoreError), hurried(timeout or 60):
            spool.drain(self._backend)
        with suppress(StoreError):
            scratch.remove_abandoned(self._backend.home)
        self.purges.run(timeout=timeout or 60)
        download, embedding = deadline if embed else None, self.embedding
        with self._backend.batches.shared():
            reached = [
                f.catch_up(deadline, wait=True) for f in self._in_turn(download, embed=embed)
            ]
        is_settled = self._backend.callbacks.follow_model(download)
        if self.embedding is not embedding:  # what the earlier model left undone does not count
            return self.catch_up(timeout and deadline.left, embed=embed)
        return is_settled and all(reached)

    def reset_indexes(self) -> None:
        self._backend.require_no_transaction("reindex")
        retry_downloads(self._backend.failures)
        if self.embedding and (vectors := self._vectors):
            vectors.rate_limit.clear()
            if vectors.refused():
                self.embedding.rewind()
        for follower in self.indexes:
            with boundary() as fault:
                follower.reset(self._backend.deadline(None))
            if fault:
                self._backend.failures.record(follower.name, fault)
        self.wake()

    def catch_up_briefly(
        self, followers: Sequence[Follower], seconds: float | None, wait: bool
    ) -> None:
        """Unasked work, which leaves alone what has just failed."""
        if self._backend.in_transaction:  # its changes may yet be rolled back
            return
        deadline = self._backend.deadline(seconds)
        for follower in followers:
            if self._stopping.is_set():
                return
            if not self._is_backing_off(follower):
                follower.catch_up(deadline, wait=wait)

    def prepare_context(self) -> None:
        """Have what was just said count in the next context, even with no background thread."""
        self._backend.callbacks.follow_model()
        for follower in self.systems:
            if follower.system.feeds_context and follower.every is None and follower.enabled:
                with suppress(StoreError):
                    events = self._backend.store.events(follower.cursor(), limit=_FRESH_EVENTS)
                    is_short = len(events) < _FRESH_EVENTS
                    is_new = any(e.type not in USES and e.actor != "system" for e in events)
                    # A long backlog is history, and a spool means that the store is locked.
                    if (
                        is_new if is_short else not self._backend.settings.background
                    ) and not spool.waiting(self._backend):
                        self.catch_up_briefly([follower], _CONTEXT_TIME, wait=is_short)

    def after_commit(self) -> None:
        with suppress(StoreError):  # the write has succeeded, whatever happens here
            for hook in self.hooks:
                hook.catch_up(self._backend.deadline(_HOOK_TIME), wait=False)
            if links := self._links.followers():
                self.catch_up_briefly(links, _COPY_TIME, wait=False)
        self.wake()

    def wake(self) -> None:
        """Have the background catch up soon. Its thread lives only while there is work."""
        with self._lock:
            if not self._backend.settings.background or self._stopping.is_set():
                return
            self._wanted = True
            if self._worker is None or not self._worker.is_alive():
                # Its import adds fork handlers, so the worker must not be midway when a host forks.
                import_module("filelock")
                self._worker = threading.Thread(
                    target=self._work, name="palace-upkeep", daemon=True
                )
                self._worker.start()

    def _work(self) -> None:
        while not self._stopping.wait(_GATHER):
            with self._lock:
                if not self._wanted:
                    self._worker = None
                    return
                self._wanted = False
            with suppress(StoreError), hurried(1):
                spool.drain(self._backend)
            with suppress(StoreError), self._backend.batches.shared():
                if not self._backend.failures.within("erasure", RETRY_AFTER):
                    self.purges.run(timeout=0)
                # In rounds, so that a long backlog of vectors does not hold up the keywords.
                for follower in self._in_turn(download=self._backend.deadline(0)):
                    if self._is_backing_off(follower):
                        continue
                    # Out of time, or another worker has the turn and may stop short of our writes.
                    reached = follower.catch_up(self._backend.deadline(5), wait=False)
                    if not reached and not self._is_backing_off(follower):
                        self._wanted = True
                runs = run_unasked(
                    View(self._backend), self.systems, self._backend.deadline(_SYSTEM_TIME)
                )
                self._wanted |= any(run.outcome == "unfinished" for run in runs)

    def _is_backing_off(self, follower: Follower) -> bool:
        return self._backend.failures.within(follower.name, RETRY_AFTER) is not None

    def stop(self) -> None:
        self._stopping.set()
        worker = self._worker
        if worker and worker is not threading.current_thread():
            worker.join(timeout=5)

    def close_indexes(self) -> None:
        for follower in self.indexes:
            with boundary():
                follower.index.close()


def _poll(reference: weakref.ref[Upkeep], stopping: threading.Event) -> None:
    """It holds the upkeep weakly, so that a palace which was never closed can still be freed."""
    while not stopping.wait(_POLL_INTERVAL) and (upkeep := reference()):
        upkeep.wake()
        del upkeep
