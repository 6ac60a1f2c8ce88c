"""Does several pieces of work side by side, a core for each. The work must release the GIL."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from palace_core.plugin import boundary

CORES = min(4, os.cpu_count() or 1)
"""As many as Palace may take."""

Piece = TypeVar("Piece", str, range)
Result = TypeVar("Result")


def side_by_side(work: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
    done: dict[Piece, Result] = {}
    waiting = iter(sorted(pieces, key=len, reverse=True))  # so that they finish together

    def take_turns() -> None:
        with boundary():  # what fails is done again below, where the caller hears of it
            for piece in waiting:
                done[piece] = work(piece)

    # Not an executor, which refuses all work once the main thread has ended.
    helpers = []
    with suppress(RuntimeError):  # no thread is to be had
        for _ in range(min(CORES, len(pieces)) - 1):
            helper = threading.Thread(target=take_turns, name="palace-helper")
            helper.start()
            helpers.append(helper)
    take_turns()
    for helper in helpers:
        helper.join()
    return [done[piece] if piece in done else work(piece) for piece in pieces]
