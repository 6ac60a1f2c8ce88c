"""Maps a function over items on several cores. The function must release the GIL."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from palace_core.plugin import boundary

CORES = min(4, os.cpu_count() or 1)
"""As many as Palace may take."""

Item = TypeVar("Item", str, range)
Result = TypeVar("Result")


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    done: dict[Item, Result] = {}
    waiting = iter(sorted(items, key=len, reverse=True))  # so that they finish together

    def worker() -> None:
        with boundary():  # what fails is done again below, where the caller hears of it
            for item in waiting:
                done[item] = work(item)

    # Not an executor, which refuses all work once the main thread has ended.
    threads = []
    with suppress(RuntimeError):  # no thread is to be had
        for _ in range(min(CORES, len(items)) - 1):
            thread = threading.Thread(target=worker, name="palace-helper")
            thread.start()
            threads.append(thread)
    worker()
    for thread in threads:
        thread.join()
    return [done[item] if item in done else work(item) for item in items]
