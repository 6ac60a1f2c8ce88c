"""One model's vectors for one store. As a system, it fills them in behind the writes."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from palace_core.clock import hurried, time_left
from palace_core.embedding.downloads import install
from palace_core.embedding.passages import passages
from palace_core.embedding.queue import EmbeddingQueue, RefusedError
from palace_core.embedding.rate_limit import RateLimit
from palace_core.errors import OutageError, StoreError, UnavailableError
from palace_core.failures import Failure, Failures, log
from palace_core.interfaces import Embedder, OutOfTime, System, Work
from palace_core.model import Memory
from palace_core.scopes import Area
from palace_core.settings import Settings
from palace_core.store import Query, Store

if TYPE_CHECKING:
    from palace_core.embedding.codec import Floats, Integers
    from palace_core.palace import Palace

CENTRE_SAMPLE = 1024
_CENTRE_DOUBT = 32
"""The centre is shrunk as if this many more vectors were zero: the mean of three is no centre."""
_LONGEST_WAIT = 65
"""Seconds. An allowance for each minute is waited for, and one for each day is not."""
_KEPT_CENTRES = 256


class Vectors(System):
    """Makes the vectors of memories and of queries."""

    batch_size = 128

    def __init__(
        self,
        model: Embedder,
        store: Store,
        failures: Failures,
        settings: Settings,
        queue: EmbeddingQueue | None = None,
    ) -> None:
        self.model = model
        self.name = f"model:{model.name}"
        self._refusals = f"refused:{model.name!r}:"
        self._checksum_mark = f"checksum:{self.name}"
        self._store = store
        self._failures = failures
        self._settings = settings
        self._queue = queue or EmbeddingQueue(self._embed, model.batch_size)
        self.rate_limit = RateLimit(store, model.name)
        self._may_wait = True
        """False from a wait for the rate limit until the next vector, so that waiting ends."""
        self._resume_at = 0.0
        self._installed = self._loaded = False
        self._width: int | None = None
        self._unfinished: dict[str, list[Future[Floats]]] = {}
        """By memory id, what the last turn asked for. A long text takes several turns."""
        self._just_embedded: dict[str, Future[Floats]] = {}
        """A prompt is classified and then searched for, and need not be embedded twice."""
        self._centre: tuple[int, Floats] | None = None
        self._centres: dict[tuple[Area, ...], tuple[list[int], Floats]] = {}
        """For parts of the store, each with the serials that it is the mean of."""

    def for_store(self, store: Store, failures: Failures) -> Vectors:
        """Another store's vectors, made by the same model on the same thread."""
        return Vectors(self.model, store, failures, self._settings, self._queue)

    # Reading

    def of(self, serials: Collection[int]) -> tuple[list[int], Floats, Integers] | None:
        """Those serials that have vectors, all their passages, and how many each has."""
        from palace_core.embedding.codec import decode

        found = self._store.vectors(self.model.name, serials)
        return (list(found), *decode(list(found.values()))) if found else None

    def centre(self) -> Floats | None:
        """What all the store's vectors have in common, which tells none of them apart.

        It is the mean of the first 2ⁿ, so it changes only while the store is small.
        """
        if self._centre is None or self._has_outgrown(self._centre[0]):
            first = self._store.first_vectors(self.model.name, CENTRE_SAMPLE)
            if not first:
                return None
            size = 2 ** (len(first).bit_length() - 1)
            if self._centre is None or self._centre[0] != size:
                self._centre = size, _centre_of(first[:size])
        return self._centre[1]

    def centre_of(self, own: Query, listing: Callable[[], Collection[int] | None]) -> Floats | None:
        """As `centre`, for some areas alone. `listing` has their memories, if those are few."""
        sample, centre = self._centres.get(own.areas, ([], None))
        if len(sample) == CENTRE_SAMPLE:
            return centre
        if (serials := listing()) is None:
            serials = self._store.serials(replace(own, order="written", limit=CENTRE_SAMPLE))
        first = sorted(serials)[: min(2 ** len(serials).bit_length() // 2, CENTRE_SAMPLE)]
        if first and first == sample:
            return centre
        if not (found := self._store.vectors(self.model.name, first)):
            return None
        if len(self._centres) > _KEPT_CENTRES:
            self._centres = {}
        sample = sorted(found)
        self._centres[own.areas] = sample, (centre := _centre_of([*map(found.__getitem__, sample)]))
        return centre

    def _has_outgrown(self, size: int) -> bool:
        """Whether there are now fewer vectors than that, or twice as many."""
        nth = partial(self._store.first_vectors, self.model.name, 1)
        return size < CENTRE_SAMPLE and bool(nth(2 * size - 1) or not nth(size - 1))

    # Embedding

    @property
    def is_at_hand(self) -> bool:
        """The model is loaded in this process, and idle."""
        return self._loaded and not self._queue.busy_for and time.monotonic() >= self._resume_at

    def ask(self, query: str) -> Future[Floats]:
        if self._queue.busy_for > time_left(self._settings.model_wait):
            raise UnavailableError("it is not answering")
        return self._just_embedded.pop(query, None) or self._submit(query, as_queries=True)

    def _submit(self, text: str, *, as_queries: bool) -> Future[Floats]:
        return self._queue.submit(passages(text[:4000])[:1], as_queries=as_queries)[0]

    def answer(self, asked: Future[Floats]) -> Floats:
        vector = self._result(asked)
        self._failures.clear(self.name)
        return vector

    def _result(self, asked: Future[Floats]) -> Floats:
        try:
            return asked.result(time_left(self._settings.model_wait))
        except TimeoutError:
            raise UnavailableError("it is not ready yet") from None
        except UnavailableError as error:
            self._failures.record(self.name, error)
            raise

    def embed(self, items: Sequence[str | Memory], *, as_queries: bool) -> Floats:
        """A row for each. A memory's is the stored one, and is made now if it has none yet."""
        import numpy as np

        from palace_core.embedding.codec import decode, encode, unit

        serials = [each.serial for each in items if isinstance(each, Memory) and not each.linked]
        stored = self._store.vectors(self.model.name, serials) if serials else {}

        def fetch(item: str | Memory) -> bytes | list[Future[Floats]]:
            if isinstance(item, str):
                asked = self._submit(item, as_queries=as_queries)
                self._just_embedded = {item: asked} if as_queries else {}
                return [asked]
            if not item.linked and item.serial in stored:
                return stored[item.serial]
            return self._queue.submit(passages(item.indexed_text), as_queries=False)

        encoded, made, fetched = [], {}, [*map(fetch, items)]
        for item, vector in zip(items, fetched, strict=True):
            if not isinstance(vector, bytes):
                vector = encode([*map(self._result, vector)])
                if isinstance(item, Memory) and item.belongs_in_indexes and not item.linked:
                    made[item.serial] = vector
            encoded.append(vector)
        if any(isinstance(each, list) for each in fetched):
            self._failures.clear(self.name)
        if made:
            with suppress(StoreError), hurried(0):  # or else `run` makes them again
                self._store.put_vectors(self.model.name, made)
        rows, counts = decode(encoded)
        return unit(np.add.reduceat(rows, np.cumsum(counts) - counts))

    def run(self, palace: Palace, work: Work) -> None:
        while True:
            _sleep_until(self._resume_at, work)
            try:
                return self._fill_in(work)
            except OutageError as error:
                if not (self._may_wait and 0 < error.retry_after <= _LONGEST_WAIT):
                    raise
                self._may_wait, self._resume_at = False, time.monotonic() + error.retry_after

    def _fill_in(self, work: Work) -> None:
        from palace_core.embedding.codec import encode

        wanted = {memory.serial: memory for memory in work.memories if memory.belongs_in_indexes}
        made: dict[int, bytes] = {}
        refused: dict[str, str] = {}
        missing = sorted(wanted.keys() - self._store.vectors(self.model.name, wanted).keys())
        earlier, self._unfinished = self._unfinished, {}
        asked = {
            memory.id: earlier.get(memory.id)
            or self._queue.submit(passages(memory.indexed_text), as_queries=False)
            for memory in (wanted[serial] for serial in missing)
        }
        try:
            for serial, futures in zip(missing, _in_time(asked.values(), work), strict=True):
                try:
                    made[serial] = encode([future.result() for future in futures])
                    self._may_wait = True
                except RefusedError as error:
                    refused[f"{self._refusals}{serial}"] = wanted[serial].id
                    log.warning("%s failed on %s: %s", self.name, wanted[serial].id, error)
        except (OutOfTime, UnavailableError) as error:
            if isinstance(error, OutOfTime):
                self._unfinished = asked
            if made:
                self._store.put_vectors(self.model.name, made)
            raise
        with work.commit():
            self._store.put_vectors(self.model.name, made)
            self._store.put_marks(refused)

    def refused(self) -> dict[int, str]:
        """The serial and id of each memory that has no vector, as the model failed on its text."""
        marks = self._store.marks_under(self._refusals)
        found = {int(name.rpartition(":")[2]): id for name, id in marks.items()}
        embedded = self._store.vectors(self.model.name, found)
        return {serial: id for serial, id in found.items() if serial not in embedded}

    def is_outdated(self, failure: Failure) -> bool:
        """It is that of a model that is no longer chosen, so no success would ever clear it."""
        kind, _, name = failure.name.partition(":")
        reranker = self._settings.rerank_model
        chosen = (self.model.name, reranker, reranker.partition(":")[2])
        return kind in ("model", "download") and name not in chosen

    def close(self) -> None:
        self._queue.close()

    def _embed(self, texts: Sequence[str], as_queries: bool) -> Floats:
        import numpy as np

        from palace_core.embedding.codec import unit

        if not self._installed:
            install(self.model, self._settings, self._failures, "palace reindex")
            self._require_same_weights()
            self._installed = True
        with self.rate_limit.honoured():
            vectors = np.asarray(self.model.embed(texts, as_queries=as_queries), dtype=np.float32)
        is_whole = vectors.ndim == 2 and len(vectors) == len(texts) and vectors.size > 0
        if not is_whole or not np.isfinite(vectors).all():
            raise UnavailableError(f"{self.model.name} did not return one vector for each text.")
        self._require_width(vectors.shape[1])
        self._loaded = True
        return unit(vectors)

    def change_of_weights(self) -> str | None:
        """Says so, if the model's files are not those that made the stored vectors."""
        checksum = self.model.checksum()
        if checksum and self._store.mark(self._checksum_mark) not in (None, checksum):
            return f"The files of {self.model.name} are damaged, or have been changed."
        return None

    def _require_same_weights(self) -> None:
        if change := self.change_of_weights():
            raise UnavailableError(f"{change} Run `palace doctor`.")
        if (checksum := self.model.checksum()) and not self._store.mark(self._checksum_mark):
            with suppress(StoreError), hurried(0):  # or else the next process does
                self._store.put_marks({self._checksum_mark: checksum})

    def _require_width(self, width: int) -> None:
        """A server can put another model behind the same name."""
        from palace_core.embedding.codec import decode

        if self._width is None:
            first = self._store.first_vectors(self.model.name, 1)
            self._width = decode(first)[0].shape[1] if first else width
        if width != self._width:
            raise UnavailableError(
                f"{self.model.name} now gives vectors of {width} numbers, and gave {self._width} "
                "before. If it is another model, choose it by another name."
            )


def _sleep_until(moment: float, work: Work) -> None:
    renewed = time.monotonic()
    while (now := time.monotonic()) < moment:
        if not work.deadline.pause():
            raise OutOfTime
        if now - renewed > 10:
            work.keep_alive()
            renewed = now


def _centre_of(encoded: list[bytes]) -> Floats:
    from palace_core.embedding.codec import decode

    vectors, _ = decode(encoded)
    centre: Floats = vectors.sum(axis=0) / (len(vectors) + _CENTRE_DOUBT)
    return centre


def _in_time(asked: Iterable[list[Future[Floats]]], work: Work) -> Iterator[list[Future[Floats]]]:
    """Each memory's requests as they are answered, while the deadline allows."""
    renewed = time.monotonic()
    for futures in asked:
        while not all(future.done() for future in futures):
            if work.deadline.passed:
                raise OutOfTime
            wait(futures, timeout=0.05)
            if time.monotonic() - renewed > 10:
                work.keep_alive()
                renewed = time.monotonic()
        yield futures
