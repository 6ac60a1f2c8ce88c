"""Calls that may hang: a plugin's hook, or a folder on a network drive."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from palace_core.errors import UnavailableError
from palace_core.plugin_loader import boundary

Result = TypeVar("Result")


class Worker:
    """Makes one call at a time, on a thread that can be left behind."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._overdue: Future[Any] | None = None

    def run(self, call: Callable[[], Result], seconds: float | None) -> Result:
        if self._overdue and not wait([self._overdue], 0.1 if seconds else None).done:
            raise UnavailableError("it is not answering.")
        outcome: Future[Result] = Future()
        threading.Thread(
            target=self._work, args=(call, outcome), name="palace-worker", daemon=True
        ).start()
        if not wait([outcome], seconds).done:
            self._overdue = outcome
            raise UnavailableError("it did not answer in time.")
        return outcome.result()

    def _work(self, call: Callable[[], Result], outcome: Future[Result]) -> None:
        with boundary() as fault, self._lock:
            result = call()
        if fault:
            outcome.set_exception(fault.error)
        else:
            outcome.set_result(result)
