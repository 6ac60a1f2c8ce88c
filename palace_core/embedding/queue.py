"""Runs a model on a thread of its own, and joins the requests that arrive meanwhile."""

from __future__ import annotations

import concurrent.futures.thread  # noqa: F401 - models need it, and it cannot load during exit
import hashlib
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import islice
from typing import TYPE_CHECKING

from palace_core.errors import OutageError, StoreError, UnavailableError
from palace_core.plugin_loader import Fault, boundary

if TYPE_CHECKING:
    from palace_core.embedding.codec import Floats

_QUERIES_AT_ONCE = 64
_KEPT = 2048
"""Vectors of the latest passages. A sentence is judged, then compared, and then stored."""
_IDLE_SECONDS = 5
_PLAIN_TEXT = "A plain sentence."
"""A model that fails on this too is down, and no text is to blame."""
_NO_FAULT_OF_THE_TEXT = (OutageError, StoreError, OSError, MemoryError)
"""Among them time-outs and broken connections."""


class RefusedError(UnavailableError):
    """The model works, but not on this text."""


class EmbeddingQueue:
    """Queries go before passages, and a text that is asked for twice is embedded once."""

    def __init__(self, embed: Callable[[Sequence[str], bool], Floats], batch_size: int = 4) -> None:
        self._embed = embed
        self._batch_size = batch_size
        self._waiting: dict[bool, dict[str, Future[Floats]]] = {True: {}, False: {}}
        self._made: dict[bytes, Future[Floats]] = {}
        """By a digest, so that no text is held on to."""
        self._changed = threading.Condition()
        self._worker: threading.Thread | None = None
        self._busy_since: float | None = None
        self._closed = False

    @property
    def busy_for(self) -> float:
        """Seconds that the model has spent on the request that it has now."""
        since = self._busy_since
        return 0.0 if since is None else time.monotonic() - since

    def submit(self, texts: Sequence[str], *, as_queries: bool) -> list[Future[Floats]]:
        with self._changed:
            if self._closed:
                raise UnavailableError("The palace is closed.")
            made, waiting = {} if as_queries else self._made, self._waiting[as_queries]
            futures = [made.get(_digest(t)) or waiting.setdefault(t, Future()) for t in texts]
            if self._worker is None or not self._worker.is_alive():
                self._worker = threading.Thread(target=self._work, name="palace-model", daemon=True)
                self._worker.start()
            self._changed.notify()
            return futures

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for waiting in self._waiting.values():
                while waiting:
                    waiting.popitem()[1].set_exception(UnavailableError("The palace is closed."))
            self._changed.notify()
            worker = self._worker
        if worker:
            worker.join(timeout=1)

    def _work(self) -> None:
        while job := self._next_job():
            self._serve(*job)

    def _serve(self, as_queries: bool, requests: dict[str, Future[Floats]]) -> None:
        """A batch that fails is halved until the text that is to blame stands alone."""
        batches = [list(requests.items())]
        while batches:
            batch = batches.pop()
            if not (fault := self._attempt(batch, as_queries)):
                continue
            is_awaited = as_queries and len(requests) == 1  # its recall has keywords to go on
            if is_awaited or self._closed or isinstance(fault.error, OutageError):
                return self._fail(requests, fault)
            if down := self._attempt([(_PLAIN_TEXT, Future())], as_queries):
                return self._fail(requests, down if isinstance(down.error, OutageError) else fault)
            if half := len(batch) // 2:
                batches += [batch[half:], batch[:half]]
            elif fault := self._attempt(batch, as_queries):  # the first may have been chance
                if isinstance(fault.error, _NO_FAULT_OF_THE_TEXT):
                    return self._fail(requests, fault)
                batch[0][1].set_exception(RefusedError(str(fault)))
        return None

    def _attempt(self, batch: list[tuple[str, Future[Floats]]], as_queries: bool) -> Fault:
        self._busy_since = time.monotonic()
        with boundary() as fault:
            vectors = self._embed([text for text, _ in batch], as_queries)
        self._busy_since = None
        if not fault:
            if not as_queries:
                self._keep(batch)
            for (_, future), vector in zip(batch, vectors, strict=True):
                future.set_result(vector)
        return fault

    def _keep(self, batch: list[tuple[str, Future[Floats]]]) -> None:
        with self._changed:
            self._made |= {_digest(text): future for text, future in batch}
            for oldest in list(islice(self._made, max(len(self._made) - _KEPT, 0))):
                del self._made[oldest]

    def _fail(self, requests: dict[str, Future[Floats]], fault: Fault) -> None:
        """Waiting passages fail too: their batch is lost already, and would only fail again."""
        with self._changed:
            failed = [
                *(f for f in requests.values() if not f.done()),
                *self._waiting[False].values(),
            ]
            self._waiting[False].clear()
        error = fault.error
        for future in failed:
            future.set_exception(
                error if isinstance(error, OutageError) else UnavailableError(str(fault))
            )

    def _next_job(self) -> tuple[bool, dict[str, Future[Floats]]] | None:
        with self._changed:
            self._changed.wait_for(
                lambda: self._closed or any(self._waiting.values()), _IDLE_SECONDS
            )
            for as_queries, size in ((True, _QUERIES_AT_ONCE), (False, self._batch_size)):
                if waiting := self._waiting[as_queries]:
                    return as_queries, {t: waiting.pop(t) for t in list(islice(waiting, size))}
            self._worker = None
            return None


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=16).digest()
