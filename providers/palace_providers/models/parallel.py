"""Runs a model on several texts side by side, a core for each."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from palace_core.plugin import boundary

CORES = min(4, os.cpu_count() or 1)
"""As many as a model may take."""

Result = TypeVar("Result")


def side_by_side(work: Callable[[str], Result], texts: Sequence[str]) -> list[Result]:
    """Sharing one short text between cores gains little, as they mostly wait for each other."""
    done: dict[str, Result] = {}
    waiting = iter(sorted(texts, key=len, reverse=True))  # so that they finish together

    def take_turns() -> None:
        with boundary():  # what fails is done again below, where the caller hears of it
            for text in waiting:
                done[text] = work(text)

    # Not an executor, which refuses all work once the main thread has ended.
    helpers = []
    with suppress(RuntimeError):  # no thread is to be had
        for _ in range(min(CORES, len(texts)) - 1):
            helper = threading.Thread(target=take_turns, name="palace-model-helper")
            helper.start()
            helpers.append(helper)
    take_turns()
    for helper in helpers:
        helper.join()
    return [done[text] if text in done else work(text) for text in texts]
