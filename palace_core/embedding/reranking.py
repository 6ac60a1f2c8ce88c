"""Runs the reranker on a thread, so that a recall waits no longer than `model_wait` for it."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import cached_property

from palace_core.clock import time_left
from palace_core.embedding.downloads import install
from palace_core.errors import UnavailableError
from palace_core.failures import Failure, Failures
from palace_core.interfaces import Reranker
from palace_core.plugin_loader import boundary
from palace_core.settings import NO_MODEL, Settings

_FAILURE = "reranker"
_ENOUGH_COVERAGE = 0.8


class Reranking:
    """The chosen reranker, made when it is first needed."""

    def __init__(
        self, make: Callable[[], Reranker], settings: Settings, failures: Failures
    ) -> None:
        self._make = make
        self._settings = settings
        self._failures = failures
        self._busy = threading.Lock()
        self._installed = False

    @cached_property
    def _model(self) -> Reranker:
        return self._make()

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """Each text's log-odds of answering the query. `UnavailableError` says why not."""
        if self._settings.rerank_model.lower() == NO_MODEL:
            raise UnavailableError("there is no reranker")
        seconds = time_left(self._settings.model_wait)
        answer: Future[list[float] | None] = Future()
        job = (answer, query, texts, seconds)
        threading.Thread(target=self._work, args=job, name="palace-rerank", daemon=True).start()
        try:
            scores = answer.result(seconds)
        except TimeoutError:
            answer.cancel()
            raise UnavailableError("the reranker is not ready yet") from None
        except UnavailableError as error:
            self._failures.record(_FAILURE, error)
            raise UnavailableError(f"the reranker cannot be used: {error}") from error
        if scores is None:
            raise UnavailableError("the reranker does not know this language")
        self._failures.clear(_FAILURE)
        return scores

    def chosen(self) -> Reranker | None:
        """None if there is none, or it cannot be made."""
        with boundary():
            return None if self._settings.rerank_model.lower() == NO_MODEL else self._model
        return None

    def is_outdated(self, failure: Failure) -> bool:
        """With no reranker, no success would ever clear the failure of one that was."""
        return failure.name == _FAILURE and self._settings.rerank_model.lower() == NO_MODEL

    def close(self) -> None:
        if self._busy.acquire(timeout=1):
            self._busy.release()

    def _work(
        self, answer: Future[list[float] | None], query: str, texts: Sequence[str], seconds: float
    ) -> None:
        if not self._busy.acquire(timeout=seconds):
            return
        try:
            if answer.set_running_or_notify_cancel():
                with boundary() as fault:
                    answer.set_result(self._scores(query, texts))
                if fault:
                    answer.set_exception(UnavailableError(str(fault)))
        finally:
            self._busy.release()

    def _scores(self, query: str, texts: Sequence[str]) -> list[float] | None:
        model = self._model
        if model.coverage(query) < _ENOUGH_COVERAGE:
            return None
        if not self._installed:
            install(model, self._settings, self._failures, "palace recall --deep")
            self._installed = True
        scores = [float(score) for score in model.score(query, texts)]
        if len(scores) != len(texts) or not all(map(math.isfinite, scores)):
            raise UnavailableError(f"{model.name} did not return one score for each text.")
        return scores
